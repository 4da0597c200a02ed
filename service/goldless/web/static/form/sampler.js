// Sampler and reporting settings.

import { fetchJson } from "../lib/api.js";
import { createCard, createElement, createHint } from "../lib/dom.js";
import { parseNumber } from "../lib/numbers.js";
import {
  createDisclosure,
  createFieldRow,
  createLabelledField,
  createNumberField,
  createSelect,
  createTextInput,
  setNumber,
} from "./controls.js";
import { readGradeNames } from "./extensions.js";
import { readParameters, renderParameterInputs, setParameters } from "./parameters.js";
import { omitIfEmpty } from "./request-builder.js";
import { readCutoffCriteria } from "./scales.js";
import { getField, notifyListeners, setField, updateField } from "./store.js";

const INTEGER_SETTINGS = {
  chains: "Chains",
  warmup: "Warm-up",
  draws: "Draws per chain",
  thin: "Thinning",
  target_ess: "Effective draws",
  seed: "Seed",
};

let backends = [];

export async function loadBackends() {
  ({ backends } = await fetchJson("backends"));
  if (getField("page.view") === "advanced") notifyListeners("others");
}

export const renderLevel = (scope) => createNumberField("Level of intervals", `${scope}.level`, "0.95");

export const readLevel = (builder, scope) => builder.at("level").readNumber(`${scope}.level`);

/** An ordinal or continuous test has no starting values. */
const omitGradedTests = (design) => ({ ...design, tests: design.tests.filter(({ isGraded }) => !isGraded) });

export function renderSampler(scope, design) {
  const field = `${scope}.sampler.backend`;
  const options = backends
    .filter(({ name, available }) => available && name !== "auto")
    .map(({ name }) => [name, name]);
  const backend = createSelect(field, [["", "automatic"], ...options], getField(field), (name) =>
    updateField(field, name),
  );
  const initialValues = createElement(
    "div",
    { "data-errors": true, "data-field": `${scope}.inits`, tabindex: -1 },
    createHint("A parameter that is left blank starts from a different point in each chain."),
    renderParameterInputs(`${scope}.inits`, omitGradedTests(design), "starting value"),
  );
  return createCard(
    "Sampling",
    createHint(
      "By default, sampling continues until the estimates are precise. The report gives the seed, to repeat a run.",
    ),
    createFieldRow(
      createLabelledField("Backend", backend),
      Object.entries(INTEGER_SETTINGS).map(([key, label]) =>
        createNumberField(label, `${scope}.sampler.${key}`, key === "seed" ? "random" : "auto"),
      ),
      createNumberField("Time limit, seconds", `${scope}.sampler.time_limit`, "none"),
    ),
    createDisclosure("inits", "Starting values", initialValues),
  );
}

export function readSampler(builder, scope, design) {
  const field = `${scope}.sampler.backend`;
  builder.bindField(field).at("inits").bindField(`${scope}.inits`);
  const readValue = (valueBuilder, valueField) => valueBuilder.readNumber(valueField);
  const inits = readParameters(builder.at("inits"), `${scope}.inits`, omitGradedTests(design), readValue);
  return omitIfEmpty({
    backend: getField(field) || undefined,
    ...Object.fromEntries(
      Object.keys(INTEGER_SETTINGS).map((key) => [key, builder.at(key).readCount(`${scope}.sampler.${key}`)]),
    ),
    time_limit: builder.at("time_limit").readNumber(`${scope}.sampler.time_limit`),
    inits: omitIfEmpty(inits),
  });
}

export function setSampler(scope, design, { backend, inits = {}, ...numbers } = {}) {
  setField(`${scope}.sampler.backend`, backend === "auto" ? undefined : backend);
  for (const key of [...Object.keys(INTEGER_SETTINGS), "time_limit"])
    setNumber(`${scope}.sampler.${key}`, numbers[key]);
  setParameters(`${scope}.inits`, design, inits, setNumber);
}

export const renderReporting = () =>
  createCard(
    "Reporting",
    createFieldRow(
      renderLevel("study"),
      createLabelledField(
        "Predictive values at these prevalences",
        createTextInput("study.at_prevalence", { placeholder: "e.g. 1% 10%" }),
      ),
    ),
  );

export const readReporting = (builder, design) => ({
  level: readLevel(builder, "study"),
  reporting: omitIfEmpty({
    at_prevalence: builder.at("reporting", "at_prevalence").readList("study.at_prevalence", parseNumber),
    by_covariate: readGradeNames(builder.at("reporting", "by_covariate"), design),
    best_cutoff: readCutoffCriteria(builder.at("reporting", "best_cutoff"), design),
  }),
});

export function setReporting({ level, reporting }) {
  setNumber("study.level", level);
  setField("study.at_prevalence", reporting?.at_prevalence?.join(" "));
}
