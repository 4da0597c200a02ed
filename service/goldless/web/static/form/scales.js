// The settings of ordinal and continuous tests: the order of their results, their cut-offs, and their distribution.

import { setDirection } from "../import/scales.js";
import { getUpload } from "../import/upload.js";
import { createButton, createCard, createElement, createHint, createRow } from "../lib/dom.js";
import { fromEntries, getEntry } from "../lib/json.js";
import { parseMeasurement } from "../lib/numbers.js";
import {
  createBoundCheckbox,
  createBoundSelect,
  createFieldset,
  createLabelledField,
  createNumberField,
  createSelect,
  createTextInput,
  getSelectedValue,
  setNumber,
} from "./controls.js";
import { omitIfEmpty } from "./request-builder.js";
import { getField, setField, updateField } from "./store.js";

const DIRECTIONS = [
  ["higher", "higher values suggest disease"],
  ["lower", "lower values suggest disease"],
];
const DISTRIBUTIONS = [
  [undefined, "binormal: only the ranks are used"],
  ["normal", "normal in each class"],
];
const CRITERIA = [
  ["youden", "has the highest sensitivity + specificity"],
  ["sensitivity", "reaches a required sensitivity"],
  ["specificity", "reaches a required specificity"],
  ["cost", "has the lowest cost of errors"],
];
// The [key, label, placeholder] of each setting of a criterion. One with no placeholder is required.
const CRITERION_SETTINGS = {
  youden: [],
  sensitivity: [["minimum", "Required sensitivity"]],
  specificity: [["minimum", "Required specificity"]],
  cost: [
    ["false_negative_cost", "Cost of a false negative", "1"],
    ["false_positive_cost", "Cost of a false positive", "1"],
    ["prevalence", "Prevalence where it is used", "as in the study"],
  ],
};

const getFieldName = (test, key) => `study.scale.${test.id}.${key}`;
const getCriterion = (test) => getSelectedValue(getFieldName(test, "criterion"), CRITERIA);

/** The user's order applies for as long as the test has the same levels. */
function getLevels(test) {
  const [{ levels }, orderedLevels] = [test.scale, getField(getFieldName(test, "levels"), [])];
  const isSameSet = orderedLevels.length === levels.length && levels.every((level) => orderedLevels.includes(level));
  return isSameSet ? orderedLevels : levels;
}

function renderOrdinalSettings(test) {
  const [field, levels] = [getFieldName(test, "levels"), getLevels(test)];
  const renderLevel = (level, index) => {
    const moveButton = createButton(
      "Move up",
      () => updateField(field, levels.toSpliced(index - 1, 2, level, levels[index - 1])),
      {
        class: "link",
        "aria-label": `Move up ${level}`,
        "data-field": `${field}.${level}`,
        "data-focus-fallback": field,
      },
    );
    const cutoffCheckbox = createBoundCheckbox(getFieldName(test, `cutoff.${level}`), "Cut-off");
    cutoffCheckbox.control.ariaLabel = `Cut-off at ${level}`;
    return createElement("li", {}, createElement("span", {}, String(level)), index > 0 && [moveButton, cutoffCheckbox]);
  };
  return [
    createHint(
      "The levels, from the most negative to the most positive. Mark a cut-off to get the accuracy with that level and those after it as positive.",
    ),
    createElement("ol", { class: "levels" }, levels.map(renderLevel)),
    createRow(
      createButton("Reverse the order", () => updateField(field, levels.toReversed()), {
        class: "link",
        "data-field": field,
      }),
    ),
  ];
}

/** The direction decides how words such as "Undetermined" are read, so changing it requires the file. */
function renderContinuousSettings(test) {
  const { direction = "higher", edges } = test.scale;
  const directionSelect = createSelect(
    getFieldName(test, "direction"),
    DIRECTIONS.filter(([value]) => getUpload() || value === direction),
    direction,
    (value) => setDirection(test.name, value),
  );
  const distributionField = getFieldName(test, "distribution");
  return [
    createRow(
      createLabelledField("Direction", directionSelect),
      createLabelledField(
        "Your own cut-offs",
        createTextInput(getFieldName(test, "cutoffs"), { placeholder: "optional, e.g. 35 38" }),
      ),
      (getField("page.view") === "advanced" || getField(distributionField)) &&
        createLabelledField("Distribution", createBoundSelect(distributionField, DISTRIBUTIONS)),
    ),
    !getUpload() && createHint(`Choose the file again to change the direction${edges ? " or to add a cut-off" : ""}.`),
  ];
}

function renderScale(test) {
  const renderSetting = ([key, label, placeholder]) => createNumberField(label, getFieldName(test, key), placeholder);
  return createFieldset(
    getFieldName(test, "whole"),
    test.name,
    test.scale.type === "ordinal" ? renderOrdinalSettings(test) : renderContinuousSettings(test),
    test.isGraded &&
      createRow(
        createLabelledField("The best cut-off", createBoundSelect(getFieldName(test, "criterion"), CRITERIA)),
        CRITERION_SETTINGS[getCriterion(test)].map(renderSetting),
      ),
  );
}

export function renderScales({ tests }) {
  const scaledTests = tests.filter(({ scale }) => scale);
  return (
    scaledTests.length > 0 &&
    createCard(
      "Cut-offs",
      createHint("The result has each test's ROC curve, its accuracy at every cut-off, and the best cut-off."),
      scaledTests.map(renderScale),
    )
  );
}

/** Returns the keys that the scale of `test` adds to its entry in a job's `tests`. */
export function readScale(builder, test) {
  if (!test.scale) return {};
  for (const key of ["levels", "cutoffs"]) builder.at(key).bindField(getFieldName(test, "whole"));
  if (test.scale.type === "ordinal") {
    const levels = getLevels(test);
    const cutoffs = levels.slice(1).filter((level) => getField(getFieldName(test, `cutoff.${level}`)));
    return { ...test.scale, levels, cutoffs: omitIfEmpty(cutoffs) };
  }
  for (const key of ["direction", "distribution"]) builder.at(key).bindField(getFieldName(test, key));
  const parseCutoff = (text) => (/^1:\d+$/.test(text) ? text : parseMeasurement(text));
  return {
    ...test.scale,
    distribution: getSelectedValue(getFieldName(test, "distribution"), DISTRIBUTIONS),
    cutoffs: builder.at("cutoffs").readList(getFieldName(test, "cutoffs"), parseCutoff),
  };
}

/** Returns the job's `reporting.best_cutoff`. */
export function readCutoffCriteria(builder, { tests }) {
  const readCriterion = (test) => {
    const testBuilder = builder.at(test.name).bindField(getFieldName(test, "criterion"));
    const readSetting = ([key, , placeholder]) => {
      const [settingBuilder, field] = [testBuilder.at(key), getFieldName(test, key)];
      return [key, placeholder ? settingBuilder.readNumber(field) : settingBuilder.readRequiredNumber(field)];
    };
    const criterion = getCriterion(test);
    return [test.name, { criterion, ...Object.fromEntries(CRITERION_SETTINGS[criterion].map(readSetting)) }];
  };
  const hasCriterion = (test) => test.isGraded && getCriterion(test) !== "youden";
  return omitIfEmpty(fromEntries(tests.filter(hasCriterion).map(readCriterion)));
}

export function setScales({ tests }, { reporting }) {
  for (const test of tests.filter(({ scale }) => scale)) {
    const { type, distribution, cutoffs = [] } = test.scale;
    const { criterion, ...settings } = getEntry(reporting?.best_cutoff, test.name) ?? {};
    if (distribution === "normal") setField(getFieldName(test, "distribution"), distribution);
    if (type === "continuous") setField(getFieldName(test, "cutoffs"), cutoffs.join(" "));
    else for (const level of cutoffs) setField(getFieldName(test, `cutoff.${level}`), true);
    setField(getFieldName(test, "criterion"), criterion);
    for (const [key, number] of Object.entries(settings)) setNumber(getFieldName(test, key), number);
  }
}
