// The mechanism of each test. Tests with the same mechanism are expected to have correlated errors.

import { createCard, createElement, createHint } from "../lib/dom.js";
import { formatList, isolateName } from "../lib/messages.js";
import { createBoundSelect, createLabelledField } from "./controls.js";
import { getNames } from "./design.js";
import { getField, setField } from "./store.js";

const MECHANISMS = [
  ["", "not stated"],
  ["pathogen", "the pathogen (culture, smear, PCR)"],
  ["antibodies", "antibodies (serology)"],
  ["cellular immunity", "cellular immunity (skin test, IGRA)"],
  ["clinical signs", "clinical signs or imaging"],
];

const getMechanismField = (scope, test) => `${scope}.mechanism.${test.id}`;

const getMechanism = (scope, test) => getField(getMechanismField(scope, test));

export const getTestName = (entry) => entry.name ?? entry;

export function readMechanism(builder, scope, test) {
  builder.bindField(getMechanismField(scope, test));
  return getMechanism(scope, test) || undefined;
}

export function setMechanisms(scope, tests, entries) {
  tests.forEach((test, index) => setField(getMechanismField(scope, test), entries[index].mechanism));
}

/** A select rather than free text, because two spellings of one mechanism would declare the tests unrelated. */
function getMechanismOptions(usedMechanisms) {
  const options = new Map(MECHANISMS);
  for (const mechanism of usedMechanisms) if (!options.has(mechanism)) options.set(mechanism, mechanism);
  let number = 1;
  while (options.has(`other principle ${number}`)) number++;
  return [...options, [`other principle ${number}`, `other principle ${number}`]];
}

export function renderMechanisms(scope, tests, isAutomatic) {
  if (tests.length < 2) return null;
  const testsByMechanism = Map.groupBy(tests, (test) => getMechanism(scope, test));
  const options = getMechanismOptions(testsByMechanism.keys());
  const renderSelect = (test) =>
    createLabelledField(
      test.name,
      createBoundSelect(getMechanismField(scope, test), options, { "aria-label": `${test.name} detects` }),
    );
  const groups = [...testsByMechanism].filter(([mechanism, members]) => mechanism && members.length > 1);
  return createCard(
    "What does each test detect?",
    createHint(
      "Optional. Tests that work on the same principle tend to be wrong about the same subjects. " +
        "Give those tests the same answer.",
      !isAutomatic && " The answers have no effect while a dependence model is selected in the advanced view.",
    ),
    createElement("div", { class: "mechanisms", "data-errors": true }, tests.map(renderSelect)),
    groups.map(([, members]) => createHint(`Same principle: ${formatList(getNames(members).map(isolateName))}.`)),
  );
}
