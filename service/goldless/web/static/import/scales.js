// Whether a column of a file is read as a binary, an ordinal or a continuous test.

import { createLabelledField, createSelect } from "../form/controls.js";
import { fromEntries, getEntries } from "../lib/json.js";
import { editTests, getLayoutTests } from "./layout.js";
import { editLayout } from "./upload.js";

const BINARY_OPTION = ["binary", "positive or negative"];
const UNUSED_OPTION = ["unused", "not a test"];
const ORDINAL_OPTION = ["ordinal", "grades, in order"];
// The direction is part of the choice, so that it never has a default.
const CONTINUOUS_OPTIONS = [
  ["higher", "numbers, high in disease"],
  ["lower", "numbers, low in disease"],
];

const SCALE_KEYS = ["type", "levels", "direction", "cutoff", "unit_cutoffs", "equivocal"];

/** Only "missing" means the same on every scale: as a grade, a value marked "positive" would be the highest level. */
function omitMeanings(meaningsByTest, testName) {
  const keepMissing = (meanings) => fromEntries(getEntries(meanings).filter(([, meaning]) => meaning === "missing"));
  return fromEntries(
    getEntries(meaningsByTest).map(([name, meanings]) => [name, name === testName ? keepMissing(meanings) : meanings]),
  );
}

export const findLayoutTest = (name, tests = getLayoutTests()) => tests.find((test) => test.name === name);

export const setDirection = (name, direction) =>
  editTests((tests) => tests.map((test) => (test.name === name ? { ...test, direction } : test)));

function getScaleChoice(test) {
  if (!test) return UNUSED_OPTION[0];
  return test.type === "continuous" ? (test.direction ?? "higher") : (test.type ?? BINARY_OPTION[0]);
}

/**
 * `newTest` is added to the layout if it has no test with that name. `levels` are those of an ordinal reading, or
 * undefined if there is none.
 */
export function renderScaleSelect(newTest, { levels, isNumeric }) {
  const { name } = newTest;
  const choice = getScaleChoice(findLayoutTest(name));
  const options = [
    choice === UNUSED_OPTION[0] ? UNUSED_OPTION : BINARY_OPTION,
    ...(levels || choice === ORDINAL_OPTION[0] ? [ORDINAL_OPTION] : []),
    ...(isNumeric ? CONTINUOUS_OPTIONS : []),
  ];
  const applyChoice = (nextChoice) =>
    editLayout((layout) => {
      const tests = getLayoutTests();
      if (!findLayoutTest(name, tests)) tests.push(newTest);
      const test = findLayoutTest(name, tests);
      for (const key of SCALE_KEYS) delete test[key];
      if (nextChoice === ORDINAL_OPTION[0]) Object.assign(test, { type: "ordinal", levels });
      else if (nextChoice !== BINARY_OPTION[0]) Object.assign(test, { type: "continuous", direction: nextChoice });
      return { ...layout, tests, test_values: omitMeanings(layout.test_values, name) };
    });
  const select = createSelect(`layout.scale.${name}`, options, choice, applyChoice, {
    "aria-label": `Read ${name} as`,
  });
  return options.length > 1 && createLabelledField("Read as", select);
}
