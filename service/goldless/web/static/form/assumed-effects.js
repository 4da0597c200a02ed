// A plan's assumed covariates, and the assumed size of each of its effects.

import { createHint, createRow } from "../lib/dom.js";
import { fromEntries, getEntry } from "../lib/json.js";
import { createBoundSelect, createLabelledField, createNumberField, getSelectedValue, setNumber } from "./controls.js";
import { getReferenceLevel, renderReference } from "./effects.js";
import { getListMembers, readNamedList, renderNamedList, setNamedList } from "./named-list.js";
import { omitIfEmpty } from "./request-builder.js";
import { setField } from "./store.js";

const COVARIATES = { list: "plan.covariates", noun: "Covariate", plural: "covariates", defaultCount: 0 };
const DISTRIBUTIONS = [
  ["normal", "numbers, normally distributed"],
  ["levels", "categories"],
];
const NORMAL_PARAMETERS = [
  ["mean", "Mean"],
  ["sd", "Standard deviation"],
];

const isCategorical = (prefix) => getSelectedValue(`${prefix}.distribution`, DISTRIBUTIONS) === "levels";
const getLevelList = (prefix) => ({ list: `${prefix}.levels`, noun: "Level", plural: "levels", defaultCount: 2 });

export const getAssumedCovariates = () =>
  getListMembers(COVARIATES).map(({ name, prefix }) => ({
    name,
    levels: isCategorical(prefix)
      ? getListMembers(getLevelList(prefix))
          .map((level) => level.name)
          .sort()
      : undefined,
  }));

const renderCovariate = (prefix) => [
  createRow(
    createLabelledField("Its values are", createBoundSelect(`${prefix}.distribution`, DISTRIBUTIONS)),
    !isCategorical(prefix) && NORMAL_PARAMETERS.map(([key, label]) => createNumberField(label, `${prefix}.${key}`)),
  ),
  isCategorical(prefix) &&
    renderNamedList(getLevelList(prefix), "Add a level", (levelPrefix) =>
      createRow(createNumberField("Fraction of the subjects", `${levelPrefix}.fraction`)),
    ),
];

export const renderAssumedCovariates = () => renderNamedList(COVARIATES, "Add a covariate", renderCovariate);

function readCovariate(builder, prefix) {
  const readFraction = (levelBuilder, levelPrefix) => levelBuilder.readRequiredNumber(`${levelPrefix}.fraction`);
  const readParameter = ([key], index) => builder.at("normal", index).readRequiredNumber(`${prefix}.${key}`);
  return isCategorical(prefix)
    ? { levels: readNamedList(builder.at("levels"), getLevelList(prefix), readFraction) }
    : { normal: NORMAL_PARAMETERS.map(readParameter) };
}

export const readAssumedCovariates = (builder) => omitIfEmpty(readNamedList(builder, COVARIATES, readCovariate));

export const setAssumedCovariates = (covariates) =>
  setNamedList(COVARIATES, covariates, (prefix, { normal = [], levels }) => {
    setField(`${prefix}.distribution`, levels && "levels");
    NORMAL_PARAMETERS.forEach(([key], index) => setNumber(`${prefix}.${key}`, normal[index]));
    if (levels)
      setNamedList(getLevelList(prefix), levels, (levelPrefix, fraction) =>
        setNumber(`${levelPrefix}.fraction`, fraction),
      );
  });

/** Returns the `key` that holds the size of an effect, and its `inputs`. Each has a `name` if there are several. */
function describeSize({ prefix, design, covariate, predictorId }) {
  const describeScalar = (key, label) => ({ key, inputs: [{ label, field: `${prefix}.size.${key}` }] });
  if (predictorId === "hierarchical") return describeScalar("sd", "Standard deviation of the logit");
  if (covariate && !covariate.levels) return describeScalar("odds_ratio", "Odds ratio per unit");
  if (!covariate) {
    const toInput = ({ id, name }) => ({ name, label: `In ${name}`, field: `${prefix}.values.${id}` });
    return { key: "values", inputs: design.populations.map(toInput) };
  }
  const reference = getReferenceLevel(prefix, covariate) ?? covariate.levels[0];
  const toInput = (name) => ({ name, label: `Odds ratio of ${name}`, field: `${prefix}.odds_ratios.=${name}` });
  return { key: "odds_ratios", inputs: covariate.levels.filter((level) => level !== reference).map(toInput) };
}

/** The fields of an effect whose size is assumed. */
export const ASSUMED_EFFECT_FIELDS = {
  render: (effect) => [
    createRow(
      effect.covariate && renderReference(effect.prefix, effect.covariate),
      describeSize(effect).inputs.map(({ label, field }) => createNumberField(label, field)),
    ),
    effect.covariate && createHint("The assumed true values apply at the reference."),
  ],
  read(builder, effect) {
    const { key, inputs } = describeSize(effect);
    const readInput = ({ name, field }) => (name ? builder.at(key, name) : builder.at(key)).readRequiredNumber(field);
    const isScalar = ["sd", "odds_ratio"].includes(key);
    return {
      [key]: isScalar ? readInput(inputs[0]) : fromEntries(inputs.map((input) => [input.name, readInput(input)])),
    };
  },
  set(effect, entry) {
    const { key, inputs } = describeSize(effect);
    for (const { name, field } of inputs) setNumber(field, name ? getEntry(entry[key], name) : entry[key]);
  },
};
