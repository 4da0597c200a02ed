// The optional parts of a study's model: effects, freedom from disease, and the check against an outside grade.

import { createButton, createElement, createHint, createNotice, createRow } from "../lib/dom.js";
import { formatList, isolateName } from "../lib/messages.js";
import { createBoundCheckbox, createCheckbox, createDisclosure, createFieldset } from "./controls.js";
import { getNames } from "./design.js";
import { appendEffects, hasEffects, readEffects, renderEffects, setEffects } from "./effects.js";
import { hasPrior, setPrior } from "./prior.js";
import { RequestBuilder, omitIfEmpty } from "./request-builder.js";
import { getField, notifyListeners, setField } from "./store.js";

export const EFFECT_LIST = "study.effects";
const HERD_PREVALENCE = "study.priors.herd_prevalence";

export const hasExtensions = () => hasEffects(EFFECT_LIST) || hasPrior(HERD_PREVALENCE);

const getGradeField = (name) => `study.by_covariate.=${name}`;

const getGradeNames = ({ covariates }) => getNames(covariates).filter((name) => getField(getGradeField(name)));

function renderUnusedCovariates(design) {
  const effects = readEffects(new RequestBuilder(), EFFECT_LIST, design);
  const usedNames = [...effects.map(({ covariate }) => covariate), ...getGradeNames(design)];
  const unusedNames = getNames(design.covariates).filter((name) => !usedNames.includes(name));
  const renderButton = (covariate) => {
    function addEffect() {
      appendEffects(EFFECT_LIST, design, [{ on: "prevalence", covariate }]);
      notifyListeners();
    }
    const attributes = { "data-focus-fallback": `${EFFECT_LIST}.add` };
    return createButton(`Let the prevalence vary with ${isolateName(covariate)}`, addEffect, attributes);
  };
  return (
    unusedNames.length > 0 &&
    createNotice(
      "info",
      createElement("p", {}, `No effect uses ${formatList(unusedNames.map(isolateName))} yet.`),
      createRow(unusedNames.map(renderButton)),
    )
  );
}

function renderFreedom() {
  function toggleFreedom(isChecked) {
    if (isChecked) setPrior(HERD_PREVALENCE, { beta: [1, 1] });
    else setField(`${HERD_PREVALENCE}.kind`, "none");
    notifyListeners();
  }
  const label = "Some populations may be free of disease";
  return [
    createElement("h3", {}, "Freedom from disease"),
    createCheckbox("study.freedom", label, hasPrior(HERD_PREVALENCE), toggleFreedom),
    createHint("Estimates the probability that each herd or site is free, and the share that is infected."),
  ];
}

const renderGrades = ({ covariates }) => [
  createElement("h3", {}, "Check against an outside grade"),
  createHint(
    "Gives the mean probability of disease at each level of a column, such as a clinical grade. " +
      "The column does not enter the model.",
  ),
  createFieldset(
    "study.by_covariate",
    "",
    createRow(covariates.map(({ name }) => createBoundCheckbox(getGradeField(name), `Report by ${name}`))),
  ),
];

/** The section is collapsed until one of its settings is used, and absent if none can be. */
export function renderExtensions(design) {
  const [hasCovariates, hasPopulations] = [design.covariates.length > 0, design.populations.length > 1];
  if (hasCovariates || hasExtensions()) setField("page.open.extensions", true);
  else if (!hasPopulations) return null;
  const disclosure = createDisclosure(
    "extensions",
    "Covariates, meta-analysis and freedom from disease",
    createElement("h3", {}, "Effects"),
    createHint(
      "Without an effect, each test has the same accuracy in every subject and population.",
      !hasCovariates && " To use a covariate such as age, load a file that has a column of it.",
    ),
    renderUnusedCovariates(design),
    renderEffects(EFFECT_LIST, design),
    hasPopulations && renderFreedom(),
    hasCovariates && renderGrades(design),
  );
  return createElement("section", { class: "card extensions" }, disclosure);
}

export const readStudyEffects = (builder, design) =>
  omitIfEmpty(readEffects(builder.at("effects"), EFFECT_LIST, design));

export function readGradeNames(builder, design) {
  builder.bindField("study.by_covariate");
  return omitIfEmpty(getGradeNames(design));
}

export function setExtensions(design, { effects, reporting }) {
  setEffects(EFFECT_LIST, design, effects);
  for (const name of reporting?.by_covariate ?? []) setField(getGradeField(name), true);
}
