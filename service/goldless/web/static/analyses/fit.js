// The fit form. `index.js` documents the interface that every analysis implements.

import { getSelectedValue } from "../form/controls.js";
import { getStudyDesign, readData, renderData, setData } from "../form/data.js";
import { ALL_MODEL_TYPES, ESTIMATED_TERM_FIELDS, readModel, renderModel, setModel } from "../form/dependence.js";
import { readStudyEffects, renderExtensions, setExtensions } from "../form/extensions.js";
import { renderMechanisms } from "../form/mechanisms.js";
import { readPriorSets, renderPriorSets, setPriorSets } from "../form/prior-sets.js";
import { readPriors, renderPriors, setPriors } from "../form/priors.js";
import {
  readReporting,
  readSampler,
  renderReporting,
  renderSampler,
  setReporting,
  setSampler,
} from "../form/sampler.js";
import { renderScales } from "../form/scales.js";
import { createCard, createHint } from "../lib/dom.js";

export default {
  title: "Estimate accuracy",
  description: "Sensitivity, specificity and prevalence, with no test taken as perfect.",
  submitLabel: "Estimate accuracy",
  scope: "study",

  renderSimple() {
    const isAutomatic = getSelectedValue("study.model.type", ALL_MODEL_TYPES) === "auto";
    const design = getStudyDesign();
    return [
      ...renderData(),
      renderScales(design),
      renderMechanisms("study", design.tests, isAutomatic),
      renderExtensions(design),
    ];
  },

  renderAdvanced() {
    const design = getStudyDesign();
    return [
      renderPriors("study.priors", design),
      createCard("Alternative priors", renderPriorSets(design)),
      createCard(
        "Dependence between tests",
        createHint("Tests that work on the same principle tend to be wrong about the same subjects."),
        renderModel("study.model", design.tests, ALL_MODEL_TYPES, ESTIMATED_TERM_FIELDS),
      ),
      renderSampler("study", design),
      renderReporting(),
    ];
  },

  read(builder) {
    const design = getStudyDesign();
    return {
      ...readData(builder),
      model: readModel(builder.at("model"), "study.model", design.tests, ALL_MODEL_TYPES, ESTIMATED_TERM_FIELDS),
      priors: readPriors(builder.at("priors"), "study.priors", design),
      effects: readStudyEffects(builder, design),
      alternative_priors: readPriorSets(builder, design),
      sampler: readSampler(builder.at("sampler"), "study", design),
      ...readReporting(builder, design),
    };
  },

  load(job) {
    const design = setData(job);
    setModel("study.model", design.tests, job.model);
    setPriors("study.priors", design, job.priors);
    setExtensions(design, job);
    setPriorSets(design, job);
    setSampler("study", design, job.sampler);
    setReporting(job);
  },
};
