// The model comparison form.

import { createBoundCheckbox, createFieldset } from "../form/controls.js";
import { getStudyDesign, readData, renderData, setData } from "../form/data.js";
import { ESTIMATED_TERM_FIELDS, NAMED_MODEL_TYPES, readModel, renderModel, setModel } from "../form/dependence.js";
import { readReplacementEffects, renderReplacementEffects, setReplacementEffects } from "../form/effects.js";
import { readStudyEffects, renderExtensions, setExtensions } from "../form/extensions.js";
import { getListMembers, readNamedList, renderNamedList, setNamedList } from "../form/named-list.js";
import { readPriorSets, renderPriorSets, setPriorSets } from "../form/prior-sets.js";
import { readPriors, renderPriors, setPriors } from "../form/priors.js";
import { omitIfEmpty } from "../form/request-builder.js";
import {
  readReporting,
  readSampler,
  renderReporting,
  renderSampler,
  setReporting,
  setSampler,
} from "../form/sampler.js";
import { renderScales } from "../form/scales.js";
import { getField, setField } from "../form/store.js";
import { createCard, createHint } from "../lib/dom.js";

const MODELS = { list: "study.models", noun: "Model", plural: "models", defaultCount: 2 };
const LEAVE_OUT_OPTIONS = [
  ["tests", "Without each test in turn"],
  ["populations", "Without each population in turn"],
];

/** Every model after the first defaults to a dependent pair, because two independence models would be identical. */
function getModelTypes(prefix) {
  const [independence, ...dependent] = NAMED_MODEL_TYPES;
  return prefix === `${MODELS.list}.0` ? NAMED_MODEL_TYPES : [...dependent, independence];
}

function renderComparedModel(prefix) {
  const design = getStudyDesign();
  return [
    renderModel(prefix, design.tests, getModelTypes(prefix), ESTIMATED_TERM_FIELDS),
    renderReplacementEffects(prefix, design, "Give this model its own effects, in place of the shared ones"),
  ];
}

const readComparedModel = (builder, prefix, design) => ({
  ...readModel(builder, prefix, design.tests, getModelTypes(prefix), ESTIMATED_TERM_FIELDS),
  effects: readReplacementEffects(builder, prefix, design),
});

export default {
  title: "Compare models",
  description: "Which dependence between the tests fits best, and how much the estimates depend on that choice.",
  submitLabel: "Compare the models",
  scope: "study",

  renderSimple: () => [
    ...renderData(),
    renderScales(getStudyDesign()),
    createCard(
      "Models",
      createHint("Each model states which tests tend to be wrong about the same subjects."),
      renderNamedList(MODELS, "Add a model", renderComparedModel),
    ),
    renderExtensions(getStudyDesign()),
  ],

  renderAdvanced() {
    const design = getStudyDesign();
    return [
      renderPriors("study.priors", design),
      createCard(
        "Refit the best model",
        createFieldset(
          "study.leave_out",
          "",
          LEAVE_OUT_OPTIONS.map(([kind, label]) => createBoundCheckbox(`study.leave_out.${kind}`, label)),
        ),
        renderPriorSets(design),
      ),
      renderSampler("study", design),
      renderReporting(),
    ];
  },

  read(builder) {
    const design = getStudyDesign();
    const readNamedModel = (modelBuilder, prefix) => readComparedModel(modelBuilder, prefix, design);
    builder.at("leave_out").bindField("study.leave_out");
    if (!getListMembers(MODELS).length) builder.addMissingError(`${MODELS.list}.add`, "Add the models to compare.");
    return {
      analysis: "compare",
      ...readData(builder),
      models: readNamedList(builder.at("models"), MODELS, readNamedModel),
      priors: readPriors(builder.at("priors"), "study.priors", design),
      effects: readStudyEffects(builder, design),
      alternative_priors: readPriorSets(builder, design),
      leave_out: omitIfEmpty(
        LEAVE_OUT_OPTIONS.map(([kind]) => kind).filter((kind) => getField(`study.leave_out.${kind}`)),
      ),
      sampler: readSampler(builder.at("sampler"), "study", design),
      ...readReporting(builder, design),
    };
  },

  load(job) {
    const design = setData(job);
    setNamedList(MODELS, job.models, (prefix, model) => {
      setModel(prefix, design.tests, model);
      setReplacementEffects(prefix, design, model.effects);
    });
    setExtensions(design, job);
    setPriors("study.priors", design, job.priors);
    setPriorSets(design, job);
    for (const kind of job.leave_out ?? []) setField(`study.leave_out.${kind}`, true);
    setSampler("study", design, job.sampler);
    setReporting(job);
  },
};
