// The distinct values of each test with their counts and editable meanings, and the cut-offs of numeric tests.

import {
  createCommitInput,
  createFieldset,
  createLabelledField,
  createLazyDisclosure,
  createSelect,
} from "../form/controls.js";
import { createElement, createHint, createRow, createTable } from "../lib/dom.js";
import { fromEntries, getEntry } from "../lib/json.js";
import { formatCount, formatInteger } from "../lib/numbers.js";
import { editTests, getLayoutTests, matchesColumn } from "./layout.js";
import { findLayoutTest, renderScaleSelect } from "./scales.js";
import { editLayout, getFileState } from "./upload.js";

const MAX_VISIBLE_VALUES = 10;
const MAX_LEVELS = 42;
const toOptions = (meanings) => meanings.map((meaning) => [meaning, meaning]);
const MEANING_OPTIONS = {
  binary: toOptions(["positive", "negative", "equivocal", "missing"]),
  ordinal: [["level", "a level"], ...toOptions(["missing"])],
  continuous: toOptions(["positive", "negative", "missing"]),
};

const formatValue = (value) => value || "(blank)";

const withEntry = (object, key, value) => ({ ...object, ...fromEntries([[key, value]]) });

/** The meaning "level" is not an override: it is membership of the test's `levels`. */
function withMeaning(layout, testName, value, meaning) {
  const isLevel = meaning === "level";
  const test = findLayoutTest(testName, layout.tests ?? []);
  if (test?.levels)
    test.levels = [...test.levels.filter((level) => String(level) !== value), ...(isLevel ? [value] : [])];
  const meanings = withEntry(getEntry(layout.test_values, testName), value, isLevel ? undefined : meaning);
  return { ...layout, test_values: withEntry(layout.test_values, testName, meanings) };
}

function renderValueTable(test, values, caption) {
  const overrides = getEntry(getFileState().layout.test_values, test);
  const { type = "binary" } = findLayoutTest(test) ?? {};
  const renderRow = ({ value, count, meaning }) => {
    // The layout is ahead of `meaning` while a request is pending.
    const selected = getEntry(overrides, value) ?? meaning;
    const setMeaning = (nextMeaning) => editLayout((layout) => withMeaning(layout, test, value, nextMeaning));
    const options = [...MEANING_OPTIONS[type]];
    if (type === "continuous" && /\d/.test(value)) options.unshift(["number", "a number"]);
    if (!options.some(([option]) => option === selected))
      options.unshift(selected ? [selected, selected] : [null, "choose…"]);
    const select = createSelect(`layout.value.${test}.${value}`, options, selected, setMeaning, {
      "aria-label": `Meaning of ${formatValue(value)} in ${test}`,
      class: !selected && "unanswered",
    });
    return [formatValue(value), formatInteger(count), select];
  };
  return createTable(caption, ["Value", "Count", "Meaning"], values.map(renderRow), "value-meanings");
}

/** `newTest` is added to the layout if it has no test with that name. */
function renderCutoff(newTest, side, isRequired = false) {
  const { name } = newTest;
  const findTest = (tests) => findLayoutTest(name, tests);
  const applyCutoff = (text) =>
    editTests((tests) => {
      if (!findTest(tests)) tests.push(newTest);
      const cutoff = { ...findTest(tests).cutoff, [side]: text || undefined };
      findTest(tests).cutoff = cutoff.positive ? cutoff : undefined;
      return tests;
    });
  const input = createCommitInput(
    `layout.cutoff.${side}.${name}`,
    findTest(getLayoutTests())?.cutoff?.[side],
    applyCutoff,
    {
      placeholder: side === "positive" ? "e.g. <= 35" : "otherwise",
      class: isRequired ? "number unanswered" : "number",
      "aria-label": `${name} is ${side} when`,
    },
  );
  return createLabelledField(side === "positive" ? "Cut-off: positive when" : "Negative when", input);
}

/** Unknown words may be grades whose order the service cannot suggest. The user then sets it under "Cut-offs". */
function listUnrankedLevels(values) {
  const levels = values.filter(({ meaning }) => meaning !== "missing").map(({ value }) => value);
  const mayBeGrades = values.some(({ meaning }) => !meaning) && levels.length > 2 && levels.length <= MAX_LEVELS;
  return mayBeGrades ? levels.sort(new Intl.Collator("en", { numeric: true }).compare) : undefined;
}

function renderTestValues({ test, values, omitted }, gradedColumn) {
  const { cutoff, type = "binary" } = findLayoutTest(test) ?? {};
  const isNumeric =
    cutoff || type === "continuous" || values.some(({ value }) => /\d/.test(value) && !["0", "1"].includes(value));
  const isUnknownNumber = ({ value, meaning }) => !meaning && /^[-<>=\s]*[\d.,:]+$/.test(value);
  const needsCutoff = type === "binary" && !cutoff && values.filter(isUnknownNumber).length > MAX_VISIBLE_VALUES;
  const isClassifiedNumber = ({ source, meaning }) =>
    (meaning === "number" && source !== "layout") || (meaning && source === "cutoff");
  const candidates = values.filter((value) => !(needsCutoff ? isUnknownNumber : isClassifiedNumber)(value));
  const unknownValues = candidates.filter(({ meaning }) => !meaning).slice(0, MAX_VISIBLE_VALUES);
  const visibleValues = candidates.filter(
    (value, index) => index < MAX_VISIBLE_VALUES || unknownValues.includes(value),
  );
  const otherValues = values.filter((value) => !visibleValues.includes(value));
  const renderOtherValues = () => [
    renderValueTable(test, otherValues, `More values of ${test}`),
    omitted > 0 && createHint(`${formatCount(omitted, "rarer value")} not listed.`),
  ];
  return createFieldset(
    `layout.values.${test}`,
    test,
    createRow(
      renderScaleSelect({ name: test }, { levels: gradedColumn?.values ?? listUnrankedLevels(values), isNumeric }),
    ),
    isNumeric &&
      type === "binary" &&
      createRow(
        renderCutoff({ name: test }, "positive", needsCutoff),
        cutoff && renderCutoff({ name: test }, "negative"),
      ),
    visibleValues.length > 0 && renderValueTable(test, visibleValues, `Values of ${test}`),
    type === "continuous" &&
      visibleValues.length > 0 &&
      createHint("A negative word, such as Undetermined, ranks beyond every number on the negative side."),
    otherValues.length > 0 &&
      createLazyDisclosure(
        `values.${test}`,
        formatCount(otherValues.length + omitted, "other value"),
        renderOtherValues,
      ),
  );
}

function renderUnusedColumn({ heading, position, reason }, gradedColumn) {
  const [newTest, isNumeric] = [{ name: heading, column: position }, reason === "numbers"];
  return createFieldset(
    `layout.values.${heading}`,
    heading,
    createRow(renderScaleSelect(newTest, { levels: gradedColumn?.values, isNumeric })),
    isNumeric && createRow(renderCutoff(newTest, "positive")),
    createHint(`If this column is a test, choose how to read it${isNumeric ? ", or enter a cut-off" : ""}.`),
  );
}

export function renderValues({ values = [], columns = [], graded_columns: gradedColumns = [] }) {
  const findGradedColumn = (name) =>
    gradedColumns.find((column) => matchesColumn(findLayoutTest(name)?.column ?? name, column));
  const unusedColumns = columns.filter(
    ({ use, reason, heading }) => use === "left" && heading && (reason === "numbers" || findGradedColumn(heading)),
  );
  const children = [
    ...values.map((entry) => renderTestValues(entry, findGradedColumn(entry.test))),
    ...unusedColumns.map((column) => renderUnusedColumn(column, findGradedColumn(column.heading))),
  ];
  return children.length > 0 && createElement("div", { class: "test-values" }, children);
}
