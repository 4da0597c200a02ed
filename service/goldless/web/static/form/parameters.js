// The parameters of a design, and the job objects keyed by parameter: priors, initial values and assumed values.

import { createTable } from "../lib/dom.js";
import { fromEntries, getEntry } from "../lib/json.js";
import { createNumberInput } from "./controls.js";
import { MAX_POPULATIONS } from "./design.js";
import { omitIfEmpty } from "./request-builder.js";

export function listParameters(prefix, { tests, populations }) {
  const createParameterFactory =
    (kind, labelPrefix) =>
    ({ id, name }) => ({ kind, name, label: `${labelPrefix} ${name}`, field: `${prefix}.${kind}.${id}` });
  const testFactories = [
    createParameterFactory("sensitivity", "Sensitivity of"),
    createParameterFactory("specificity", "Specificity of"),
  ];
  const listTestParameters = (test) =>
    (test.isGraded ? [createParameterFactory("auc", "AUC of")] : testFactories).map((create) => create(test));
  return [
    ...tests.flatMap(listTestParameters),
    ...populations.map(createParameterFactory("prevalence", "Prevalence in")),
  ];
}

/** `readValue(builder, field)` returns a parameter's value, or undefined to omit it. */
export function readParameters(builder, prefix, design, readValue) {
  const entriesByKind = { prevalence: [], sensitivity: [], specificity: [], auc: [] };
  for (const { kind, name, field } of listParameters(prefix, design)) {
    const value = readValue(builder.at(kind, name), field);
    if (value !== undefined) entriesByKind[kind].push([name, value]);
  }
  return Object.fromEntries(
    Object.entries(entriesByKind).map(([kind, entries]) => [kind, omitIfEmpty(fromEntries(entries))]),
  );
}

export function setParameters(prefix, design, values, setValue) {
  for (const { kind, name, field } of listParameters(prefix, design)) setValue(field, getEntry(values[kind], name));
}

/** Renders one numeric input per parameter. */
export function renderParameterInputs(prefix, { tests, populations }, labelSuffix) {
  const renderRow = (member, kind) => [
    member.name,
    ...listParameters(prefix, { tests: [], populations: [], [kind]: [member] }).map(({ field, label }) =>
      createNumberInput(field, { "aria-label": `${label}, ${labelSuffix}` }),
    ),
  ];
  return [
    createTable(
      `Accuracy, ${labelSuffix}`,
      ["Test", "Sensitivity", "Specificity"],
      tests.map((test) => renderRow(test, "tests")),
      "parameter-inputs",
    ),
    populations.length <= MAX_POPULATIONS &&
      createTable(
        `Prevalence, ${labelSuffix}`,
        ["Population", "Prevalence", ""],
        populations.map((item) => [...renderRow(item, "populations"), ""]),
        "parameter-inputs",
      ),
  ];
}
