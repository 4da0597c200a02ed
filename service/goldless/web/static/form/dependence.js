// Conditional dependence between tests: terms to estimate, or terms of assumed strength.

import { createHint, createRow } from "../lib/dom.js";
import {
  createAddButton,
  createBoundCheckbox,
  createBoundSelect,
  createFieldRow,
  createFieldset,
  createLabelledField,
  createNumberField,
  createRemoveButton,
  getListItems,
  getSelectedValue,
  setListItems,
  setNumber,
} from "./controls.js";
import { getNames } from "./design.js";
import { getField, setField } from "./store.js";

export const NAMED_MODEL_TYPES = [
  ["independence", "None: errors are unrelated"],
  ["fixed_effect", "Between pairs of tests (covariance)"],
  ["random_effect", "Within groups of tests (random effect)"],
];
export const ALL_MODEL_TYPES = [["auto", "Automatic: average over the possibilities"], ...NAMED_MODEL_TYPES];
export const DISEASE_CLASSES = [
  ["diseased", "the diseased"],
  ["healthy", "the healthy"],
  ["both", "both"],
];
const LOADINGS = [
  ["shared", "one for the group"],
  ["per_test", "one for each test"],
  ["signed", "one for each test, positive or negative"],
];

/** The fields of an estimated term, other than its tests and class, by model type. */
export const ESTIMATED_TERM_FIELDS = {
  fixed_effect: {
    render: (termPrefix) => [
      createNumberField("Prior shape a", `${termPrefix}.a`, "1"),
      createNumberField("Prior shape b", `${termPrefix}.b`, "1"),
      createBoundCheckbox(`${termPrefix}.positive`, "Never negative"),
    ],
    read(builder, termPrefix) {
      const shapes = ["a", "b"].map((name, index) => builder.at("beta", index).readNumber(`${termPrefix}.${name}`));
      const beta = shapes.some((shape) => shape !== undefined) ? shapes.map((shape) => shape ?? 1) : undefined;
      return { beta, positive: getField(`${termPrefix}.positive`) || undefined };
    },
  },
  random_effect: {
    render: (termPrefix) => [
      createLabelledField("Loadings", createBoundSelect(`${termPrefix}.loadings`, LOADINGS)),
      createNumberField("Prior scale", `${termPrefix}.loading_sd`, "1"),
    ],
    read: (builder, termPrefix) => ({
      loadings: getSelectedValue(`${termPrefix}.loadings`, LOADINGS),
      loading_sd: builder.at("loading_sd").readNumber(`${termPrefix}.loading_sd`),
    }),
  },
};

const createStrengthField = (key, label) => ({
  render: (termPrefix) => createNumberField(label, `${termPrefix}.${key}`),
  read: (builder, termPrefix) => ({ [key]: builder.at(key).readRequiredNumber(`${termPrefix}.${key}`) }),
});

/** The fields of a term whose strength is assumed, by model type. */
export const ASSUMED_TERM_FIELDS = {
  fixed_effect: createStrengthField("covariance", "Covariance"),
  random_effect: createStrengthField("loading", "Loading"),
};

export function renderModel(prefix, tests, types, termFields) {
  const type = getSelectedValue(`${prefix}.type`, types);
  const [list, noun] = [`${prefix}.terms`, type === "fixed_effect" ? "Pair" : "Group"];
  const renderTerm = ({ id, prefix: termPrefix }, index) =>
    createFieldset(
      termPrefix,
      `${noun} ${index + 1}`,
      createRow(tests.map((test) => createBoundCheckbox(`${termPrefix}.test.${test.id}`, test.name))),
      createRow(
        createLabelledField("Among", createBoundSelect(`${termPrefix}.class`, DISEASE_CLASSES)),
        termFields[type].render(termPrefix),
        getListItems(list).length > 1 && createRemoveButton(`Remove ${noun.toLowerCase()} ${index + 1}`, list, id),
      ),
    );
  return [
    createFieldRow(createLabelledField("Dependence", createBoundSelect(`${prefix}.type`, types))),
    type === "auto" &&
      createHint(
        "The estimates are averaged over the ways in which the tests could be dependent, each weighted by its " +
          "probability, so the intervals include that uncertainty. " +
          "A study of two tests is fitted without dependence, unless they work on the same principle.",
      ),
    type in termFields && [
      getListItems(list).map(renderTerm),
      createRow(createAddButton(`Add a ${noun.toLowerCase()}`, list)),
    ],
  ];
}

export function readModel(builder, prefix, tests, types, termFields) {
  const type = getSelectedValue(`${prefix}.type`, types);
  builder.bindField(`${prefix}.type`);
  if (!(type in termFields)) return type === "auto" ? undefined : { type };
  const dependence = getListItems(`${prefix}.terms`).map(({ prefix: termPrefix }, index) => {
    const testNames = getNames(tests.filter((test) => getField(`${termPrefix}.test.${test.id}`)));
    if (testNames.length < 2)
      builder.addMissingError(termPrefix, "Select at least two tests whose errors are correlated.");
    const termSettings = termFields[type].read(builder.at("dependence", index).bindField(termPrefix), termPrefix);
    return { tests: testNames, class: getSelectedValue(`${termPrefix}.class`, DISEASE_CLASSES), ...termSettings };
  });
  return { type, dependence };
}

export function setModel(prefix, tests, { type, dependence } = {}) {
  setField(`${prefix}.type`, type);
  if (!dependence?.length) return;
  setListItems(`${prefix}.terms`, dependence, (termPrefix, entry) => {
    for (const test of tests) setField(`${termPrefix}.test.${test.id}`, entry.tests.includes(test.name));
    for (const key of ["class", "positive", "loadings"]) setField(`${termPrefix}.${key}`, entry[key]);
    ["a", "b"].forEach((name, index) => setNumber(`${termPrefix}.${name}`, entry.beta?.[index]));
    for (const key of ["loading_sd", "covariance", "loading"]) setNumber(`${termPrefix}.${key}`, entry[key]);
  });
}

export function setAssumedDependence(prefix, tests, dependence = []) {
  if (!dependence.length) return;
  setModel(prefix, tests, { type: "covariance" in dependence[0] ? "fixed_effect" : "random_effect", dependence });
}
