// The number and names of the tests and populations. Priors are keyed by member id, so they survive a rename.

import { createElement, listIndices } from "../lib/dom.js";
import { createLabelledField, createSelect, createTextInput } from "./controls.js";
import { readMechanism } from "./mechanisms.js";
import { readScale } from "./scales.js";
import { getField, setField, updateField } from "./store.js";

export const MAX_POPULATIONS = 12;
const KINDS = {
  tests: { noun: "test", getDefaultName: (index) => `Test ${String.fromCharCode(65 + index)}` },
  populations: { noun: "population", getDefaultName: (index) => `Population ${index + 1}` },
};

function getMembers(scope, kind) {
  return listIndices(getField(`${scope}.${kind}`, 2)).map((index) => {
    const field = `${scope}.${kind}.${index}`;
    return { id: `#${index}`, field, name: getField(field).trim() || KINDS[kind].getDefaultName(index) };
  });
}

export const getManualDesign = (scope) => ({
  tests: getMembers(scope, "tests"),
  populations: getMembers(scope, "populations"),
  covariates: [],
});

export const getNames = (members) => members.map(({ name }) => name);

function renderMembers(scope, kind, maxCount) {
  const { noun, getDefaultName } = KINDS[kind];
  const [field, members] = [`${scope}.${kind}`, getMembers(scope, kind)];
  const countOptions = listIndices(maxCount).map((index) => [index + 1, String(index + 1)]);
  const renderNameInput = (member, index) =>
    createTextInput(
      member.field,
      { placeholder: getDefaultName(index), "aria-label": `Name of ${noun} ${index + 1}` },
      "others",
    );
  return createElement(
    "div",
    { class: "design", "data-errors": true },
    createLabelledField(
      `Number of ${kind}`,
      createSelect(field, countOptions, members.length, (count) => updateField(field, count)),
    ),
    createElement(
      "div",
      { class: "field" },
      createElement("span", {}, "Their names"),
      createElement("div", { class: "names" }, members.map(renderNameInput)),
    ),
  );
}

export const renderDesign = (scope, maxTests) => [
  renderMembers(scope, "tests", maxTests),
  renderMembers(scope, "populations", MAX_POPULATIONS),
];

/** Returns the entry of `test` in a job's `tests`: its name, or an object if it has a mechanism or a scale. */
function readTestEntry(builder, scope, test) {
  const mechanism = readMechanism(builder.at("mechanism"), scope, test);
  return mechanism || test.scale ? { name: test.name, mechanism, ...readScale(builder, test) } : test.name;
}

export function readTests(builder, scope, { tests, populations }) {
  builder.requireUniqueNames(tests, "tests");
  builder.requireUniqueNames(populations, "populations");
  builder.at("tests").bindField(tests[0]?.field);
  return tests.map((test, index) => readTestEntry(builder.at("tests", index).bindField(test.field), scope, test));
}

export function setDesign(scope, namesByKind) {
  for (const [kind, names] of Object.entries(namesByKind)) {
    setField(`${scope}.${kind}`, names.length);
    names.forEach((name, index) => setField(`${scope}.${kind}.${index}`, name));
  }
  return getManualDesign(scope);
}
