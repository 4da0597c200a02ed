// The study planning form.

import {
  ASSUMED_EFFECT_FIELDS,
  getAssumedCovariates,
  readAssumedCovariates,
  renderAssumedCovariates,
  setAssumedCovariates,
} from "../form/assumed-effects.js";
import {
  createFieldRow,
  createLabelledField,
  createNumberField,
  createTextInput,
  setNumber,
} from "../form/controls.js";
import {
  ASSUMED_TERM_FIELDS,
  NAMED_MODEL_TYPES,
  readModel,
  renderModel,
  setAssumedDependence,
} from "../form/dependence.js";
import { getManualDesign, readTests, renderDesign, setDesign } from "../form/design.js";
import {
  readEffects,
  readReplacementEffects,
  renderEffects,
  renderReplacementEffects,
  setEffects,
  setReplacementEffects,
} from "../form/effects.js";
import { getTestName, setMechanisms } from "../form/mechanisms.js";
import { readParameters, renderParameterInputs, setParameters } from "../form/parameters.js";
import { readPriors, renderPriors, setPriors } from "../form/priors.js";
import { omitIfEmpty } from "../form/request-builder.js";
import { readLevel, readSampler, renderLevel, renderSampler, setSampler } from "../form/sampler.js";
import { getField, setField } from "../form/store.js";
import { createCard, createElement, createHint } from "../lib/dom.js";
import { getEntries } from "../lib/json.js";
import { parseCount } from "../lib/numbers.js";

const MAX_TESTS = 12;

/** Accepts a thousands separator only where it cannot be a list separator: "1,500" and "20,000", but not "100,200". */
function parseSize(text) {
  const isAmbiguous = text.includes(",") && !/^(\d,\d{3}|\d+,0\d\d)$/.test(text);
  return isAmbiguous ? NaN : parseCount(text);
}

function readSizes(builder) {
  const [splitNumber] = getField("plan.sizes").match(/(?<![\d,])(\d\s\d{3}|\d+\s0\d\d)(?!\d)/) ?? [];
  if (!splitNumber) return builder.readList("plan.sizes", parseSize);
  const digits = splitNumber.replace(/\s/, "");
  builder.addError(
    "plan.sizes",
    `“${splitNumber}” could be one size or two. Type ${digits} for one, or put a semicolon between two.`,
  );
}

const getPlanDesign = () => ({ ...getManualDesign("plan"), covariates: getAssumedCovariates() });

const readAssumedEffects = (builder, design) =>
  omitIfEmpty(readEffects(builder, "plan.effects", design, ASSUMED_EFFECT_FIELDS));

const renderAssumedEffects = (design) =>
  createCard(
    "Assumed effects",
    createHint("Optional. How the true values differ between subjects or populations."),
    renderAssumedCovariates(),
    renderEffects("plan.effects", design, ASSUMED_EFFECT_FIELDS),
    renderReplacementEffects("plan.fit", design, "Fit other effects than the assumed ones"),
    createFieldRow(createNumberField("Share of the populations that are infected", "plan.herd_prevalence", "all")),
  );

const readDependence = (builder) =>
  readModel(builder, "plan.model", getManualDesign("plan").tests, NAMED_MODEL_TYPES, ASSUMED_TERM_FIELDS);

export default {
  title: "Plan a study",
  description: "How many subjects are needed, found by simulating studies of several sizes.",
  submitLabel: "Simulate the study",
  scope: "plan",

  renderSimple: () => [
    createCard("Design", renderDesign("plan", MAX_TESTS)),
    createCard(
      "Assumed true values",
      createHint("Your best estimate of each parameter. Type 0.9 or 90%."),
      createElement(
        "div",
        { "data-errors": true, "data-field": "plan.assume", tabindex: -1 },
        renderParameterInputs("plan.assume", getManualDesign("plan"), "assumed"),
      ),
    ),
    createCard(
      "Required precision",
      createHint("The width is the upper limit minus the lower limit: 0.2 is about ±10 percentage points."),
      createFieldRow(
        createNumberField("Widest interval", "plan.target_width", "none"),
        createLabelledField(
          "Sizes to try, in each population",
          createTextInput("plan.sizes", { placeholder: "100 200 500 1000 2000" }),
        ),
        createNumberField("Simulations per size", "plan.simulations", "200"),
      ),
    ),
  ],

  renderAdvanced() {
    const design = getPlanDesign();
    return [
      createCard("Assumed dependence", renderModel("plan.model", design.tests, NAMED_MODEL_TYPES, ASSUMED_TERM_FIELDS)),
      renderAssumedEffects(design),
      renderPriors("plan.priors", design),
      renderSampler("plan", design),
      createCard("Reporting", createFieldRow(renderLevel("plan"))),
    ];
  },

  read(builder) {
    const design = getPlanDesign();
    const tests = readTests(builder, "plan", design);
    const { dependence } = readDependence(builder.at("assume"));
    const values = readParameters(
      builder.at("assume").bindField("plan.assume"),
      "plan.assume",
      design,
      (valueBuilder, field) => valueBuilder.readRequiredNumber(field),
    );
    return {
      analysis: "plan",
      tests,
      assume: {
        ...values,
        dependence,
        covariates: readAssumedCovariates(builder.at("assume", "covariates")),
        effects: readAssumedEffects(builder.at("assume", "effects"), design),
        herd_prevalence: builder.at("assume", "herd_prevalence").readNumber("plan.herd_prevalence"),
      },
      effects: readReplacementEffects(builder, "plan.fit", design),
      sizes: readSizes(builder.at("sizes")),
      simulations: builder.at("simulations").readCount("plan.simulations"),
      target_width: builder.at("target_width").readNumber("plan.target_width"),
      priors: readPriors(builder.at("priors"), "plan.priors", design),
      sampler: readSampler(builder.at("sampler"), "plan", design),
      level: readLevel(builder, "plan"),
    };
  },

  /** A plan has no data, so its design is validated as the equivalent fit request. With covariates it has none. */
  buildFitRequest(builder) {
    const design = getPlanDesign();
    const effects =
      readReplacementEffects(builder, "plan.fit", design) ?? readEffects(builder.at("effects"), "plan.effects", design);
    if (effects.some(({ covariate }) => covariate)) return null;
    const { type, dependence } = readDependence(builder.at("model"));
    return {
      tests: readTests(builder, "plan", design),
      model: { type, dependence: dependence?.map((term) => ({ tests: term.tests, class: term.class })) },
      priors: readPriors(builder.at("priors"), "plan.priors", design),
      effects: omitIfEmpty(effects),
    };
  },

  load(job) {
    const design = setDesign("plan", {
      tests: job.tests.map(getTestName),
      populations: getEntries(job.assume.prevalence).map(([name]) => name),
    });
    setMechanisms("plan", design.tests, job.tests);
    setParameters("plan.assume", design, job.assume, setNumber);
    setField("plan.sizes", job.sizes?.join(" "));
    for (const key of ["simulations", "target_width", "level"]) setNumber(`plan.${key}`, job[key]);
    setAssumedDependence("plan.model", design.tests, job.assume.dependence);
    setAssumedCovariates(job.assume.covariates);
    setEffects("plan.effects", getPlanDesign(), job.assume.effects, ASSUMED_EFFECT_FIELDS);
    setReplacementEffects("plan.fit", getPlanDesign(), job.effects);
    setNumber("plan.herd_prevalence", job.assume.herd_prevalence);
    setPriors("plan.priors", design, job.priors);
    setSampler("plan", design, job.sampler);
  },
};
