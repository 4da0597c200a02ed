// A job's `effects`: how a prevalence or an accuracy varies with a covariate or between populations.

import { createHint, createRow } from "../lib/dom.js";
import {
  addListItem,
  createAddButton,
  createBoundCheckbox,
  createBoundSelect,
  createDisclosure,
  createFieldset,
  createLabelledField,
  createNumberField,
  createRemoveButton,
  getListItems,
  getSelectedValue,
  setListItems,
  setNumber,
} from "./controls.js";
import { getField, setField } from "./store.js";

// The first option is empty, so that an effect whose test or covariate is removed is an error, and not another effect.
const NO_SELECTION = ["", "choose…"];
const ACCURACIES = [
  [["sensitivity"], "Sensitivity"],
  [["specificity"], "Specificity"],
  [["sensitivity", "specificity"], "Sensitivity and specificity"],
];
const POPULATION_PREDICTORS = [
  ["separate", "population, with a separate value in each"],
  ["hierarchical", "population, around a common value (meta-analysis)"],
];
const PREDICTOR_HINTS = {
  separate: "Each population's value is estimated from its own subjects alone.",
  hierarchical:
    "The populations or studies are taken as a sample. The result has their common value, their spread, and a " +
    "prediction for a new one.",
};

const getTargetId = (blockNames, test) => (test ? `${blockNames}.${test.id}` : String(blockNames));
const getCovariateId = (name) => `=${name}`;

/** Returns the options of "What varies", each as [id, label, the keys that it sets in `effects` entries]. */
const listTargets = ({ tests }) => [
  NO_SELECTION,
  ["prevalence", "Prevalence", [{ on: "prevalence" }]],
  ...tests.flatMap((test) =>
    ACCURACIES.map(([blockNames, label]) => [
      getTargetId(blockNames, test),
      `${label} of ${test.name}`,
      blockNames.map((on) => ({ on, test: test.name })),
    ]),
  ),
];

const listPredictors = ({ covariates, populations }, targetId) => [
  NO_SELECTION,
  ...covariates.map(({ name }) => [getCovariateId(name), name]),
  ...(populations.length > 1 && targetId !== "prevalence" ? POPULATION_PREDICTORS : []),
];

function getEffect(prefix, design) {
  const targets = listTargets(design);
  const [targetId, , entries = []] = targets.find(([id]) => id === getField(`${prefix}.target`)) ?? NO_SELECTION;
  const predictors = listPredictors(design, targetId);
  const predictorId = getSelectedValue(`${prefix}.predictor`, predictors);
  const covariate = design.covariates.find(({ name }) => getCovariateId(name) === predictorId);
  return { prefix, design, targets, entries, predictors, predictorId, covariate };
}

const getReferenceField = (prefix, { name }) => `${prefix}.reference.${getCovariateId(name)}`;
const listReferenceLevels = ({ levels }) => [["", "first in sorted order"], ...levels.map((level) => [level, level])];

export const getReferenceLevel = (prefix, covariate) =>
  getSelectedValue(getReferenceField(prefix, covariate), listReferenceLevels(covariate)) || undefined;

export function renderReference(prefix, covariate) {
  const field = getReferenceField(prefix, covariate);
  return covariate.levels
    ? createLabelledField("Reference level", createBoundSelect(field, listReferenceLevels(covariate)))
    : createNumberField("Reference value", field, "mean");
}

function readReference(builder, prefix, covariate) {
  const field = getReferenceField(prefix, covariate);
  builder.bindField(field);
  return covariate.levels ? getReferenceLevel(prefix, covariate) : builder.readNumber(field);
}

/** The fields of an effect that is estimated, other than what varies and with what. */
const ESTIMATED_EFFECT_FIELDS = {
  render({ prefix, covariate, predictorId }) {
    if (!covariate) return createHint(PREDICTOR_HINTS[predictorId]);
    return createDisclosure(
      prefix,
      "Reference and prior",
      createRow(
        renderReference(prefix, covariate),
        createNumberField("Prior mean", `${prefix}.mean`, "0"),
        createNumberField("Prior standard deviation", `${prefix}.sd`, "auto"),
      ),
      createHint("The prior is normal, on the log odds ratio. The priors of the analysis apply at the reference."),
    );
  },
  read(builder, { prefix, covariate }) {
    if (!covariate) return {};
    const priorBuilder = builder.at("prior").bindField(`${prefix}.sd`).at("normal");
    const mean = priorBuilder.at(0).readNumber(`${prefix}.mean`);
    const missingMessage = mean === undefined ? undefined : "A prior mean needs a standard deviation.";
    const sd = priorBuilder.at(1).readNumber(`${prefix}.sd`, missingMessage);
    return { prior: sd === undefined ? undefined : { normal: [mean ?? 0, sd] } };
  },
  set({ prefix }, { prior }) {
    ["mean", "sd"].forEach((name, index) => setNumber(`${prefix}.${name}`, prior?.normal[index]));
  },
};

export function renderEffects(list, design, effectFields = ESTIMATED_EFFECT_FIELDS) {
  const renderEffect = ({ id, prefix }, index) => {
    const effect = getEffect(prefix, design);
    const { targets, predictors, predictorId } = effect;
    return createFieldset(
      prefix,
      `Effect ${index + 1}`,
      createRow(
        createLabelledField("What varies", createBoundSelect(`${prefix}.target`, targets)),
        createLabelledField("With", createBoundSelect(`${prefix}.predictor`, predictors)),
        createRemoveButton(`Remove effect ${index + 1}`, list, id, 0),
      ),
      predictorId && effectFields.render(effect),
    );
  };
  return [getListItems(list, 0).map(renderEffect), createRow(createAddButton("Add an effect", list, 0))];
}

export function readEffects(builder, list, design, effectFields = ESTIMATED_EFFECT_FIELDS) {
  const effects = [];
  builder.bindField(`${list}.add`);
  for (const { prefix } of getListItems(list, 0)) {
    const effect = getEffect(prefix, design);
    const { entries, predictorId, covariate } = effect;
    if (!entries.length) builder.addMissingError(`${prefix}.target`, "Choose what varies, or remove this effect.");
    else if (!predictorId)
      builder.addMissingError(`${prefix}.predictor`, "Choose what it varies with, or remove this effect.");
    for (const entry of predictorId ? entries : []) {
      const effectBuilder = builder.at(effects.length).bindField(`${prefix}.predictor`);
      const predictor = covariate
        ? { covariate: covariate.name, reference: readReference(effectBuilder.at("reference"), prefix, covariate) }
        : { by: "population", hierarchical: predictorId === "hierarchical" || undefined };
      effects.push({ ...entry, ...predictor, ...effectFields.read(effectBuilder, effect) });
    }
  }
  return effects;
}

function setEffect(prefix, design, entry, effectFields = ESTIMATED_EFFECT_FIELDS) {
  const { on, test: testName, covariate, hierarchical, reference } = entry;
  const test = design.tests.find(({ name }) => name === testName);
  const populationPredictor = hierarchical ? "hierarchical" : "separate";
  setField(`${prefix}.target`, getTargetId([on], test));
  setField(`${prefix}.predictor`, covariate ? getCovariateId(covariate) : populationPredictor);
  if (covariate) setNumber(getReferenceField(prefix, { name: covariate }), reference);
  effectFields.set(getEffect(prefix, design), entry);
}

export const setEffects = (list, design, effects = [], effectFields) =>
  setListItems(list, effects, (prefix, effect) => setEffect(prefix, design, effect, effectFields));

export function appendEffects(list, design, effects) {
  for (const effect of effects) setEffect(addListItem(list, 0), design, effect);
}

export const hasEffects = (list) => getListItems(list, 0).length > 0;

// A model may replace the effects that it would otherwise have, with other effects or with none.
const hasReplacement = (prefix) => getField(`${prefix}.has_effects`, false);

export function renderReplacementEffects(prefix, design, label) {
  const isPossible = hasReplacement(prefix) || design.covariates.length > 0 || design.populations.length > 1;
  return [
    isPossible && createBoundCheckbox(`${prefix}.has_effects`, label),
    hasReplacement(prefix) && [
      createHint("Add none for a model without effects."),
      renderEffects(`${prefix}.effects`, design),
    ],
  ];
}

export const readReplacementEffects = (builder, prefix, design) =>
  hasReplacement(prefix) ? readEffects(builder.at("effects"), `${prefix}.effects`, design) : undefined;

export function setReplacementEffects(prefix, design, effects) {
  setField(`${prefix}.has_effects`, effects !== undefined);
  setEffects(`${prefix}.effects`, design, effects);
}
