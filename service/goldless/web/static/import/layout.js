// Controls for the layout of a file: its sheets and headings, the use of each column, and the aggregation rules.

import {
  createCheckbox,
  createCommitInput,
  createDisclosure,
  createFieldset,
  createLabelledField,
  createLazyDisclosure,
  createSelect,
} from "../form/controls.js";
import { setField } from "../form/store.js";
import { createButton, createElement, createRow, createTable } from "../lib/dom.js";
import { parseJson, stringifyJson } from "../lib/json.js";
import { renderMessage } from "../lib/messages.js";
import { formatInteger } from "../lib/numbers.js";
import { renderRowFilter } from "./filter.js";
import { editLayout, getFileState, getUpload } from "./upload.js";

const ROLE_LABELS = {
  population: "Population",
  id: "Specimen or subject id",
  patient: "Patient id",
  count: "Count of subjects",
  test: "Name of the test",
  result: "Result",
  status: "Status",
  time: "Date",
  method: "Method",
  device: "Device",
};
const RULES = {
  equivocal: ["Count equivocal results as", ["positive", "negative", "missing", "middle"]],
  group_by: ["One subject is a", ["specimen", "patient"]],
  conflicts: ["Where results disagree, take", ["first", "last", "positive", "negative", "missing"]],
  revisits: ["Of several visits, take the", ["first", "last"]],
  no_population: ["Subjects with no population", ["leave_out", "separate"]],
  missing_covariates: ["Subjects with a missing covariate", ["drop", "separate"]],
  absent_results: ["A test with no record counts as", ["negative", "missing"]],
};
const CHOICE_LABELS = { middle: "a middle level", drop: "leave out" };
const RULES_BY_FORMAT = {
  hl7: { id_scope: ["An id is unique within the", ["sender", "file"]] },
  fhir: { modifier_extensions: ["Results with a modifier extension", ["leave_out", "ignore"]] },
};
// Changing one of these settings invalidates every other, except those listed for it and the meanings of values.
const PRESERVED_SETTINGS = {
  sheet: [],
  transposed: ["sheet"],
  header_row: ["sheet", "transposed"],
  header_rows: ["sheet", "transposed", "header_row"],
  shape: ["sheet", "transposed", "header_row", "header_rows"],
};

export const getColumnName = ({ heading, position }) => heading || `Column ${position}`;

export const matchesColumn = (reference, { position, heading }) =>
  [reference].flat().some((item) => item === position || item === heading);

export const findCovariate = ({ covariates = [] }, column) =>
  covariates.find((entry) => matchesColumn(entry.column ?? entry.name ?? entry, column));

/** Returns `layout` with `column` as a covariate that has `settings`, or without it if `settings` is false. */
export function withCovariate(layout, column, settings) {
  const current = findCovariate(layout, column);
  const others = (layout.covariates ?? []).filter((entry) => entry !== current);
  const covariates = settings
    ? [...others, { name: getColumnName(column), column: column.position, ...settings }]
    : others;
  return { ...layout, covariates: covariates.length ? covariates : undefined };
}

const assayToTest = ({ name, code, method, device }) => ({ name, code, method, device });

/** Returns the tests of the layout or, if it lists none, those that the service detected. */
export function getLayoutTests() {
  const { tests } = getFileState().layout;
  if (tests) return tests.map((test) => (typeof test === "string" ? { name: test } : structuredClone(test)));
  const { columns = [], assays } = getUpload().structure;
  const detected = (assays ?? columns).filter(({ use }) => use === "results");
  return detected.map(assays ? assayToTest : (column) => ({ name: getColumnName(column), column: column.position }));
}

/** An empty list is omitted, so that the service detects the tests again. */
const withTests = (layout, tests) => ({ ...layout, tests: tests.length ? tests : undefined });

/** `transform` maps a copy of the list of tests to the next list. */
export const editTests = (transform) => editLayout((layout) => withTests(layout, transform(getLayoutTests())));

function withSetting(layout, setting, value) {
  if (setting in PRESERVED_SETTINGS) {
    const keys = [...PRESERVED_SETTINGS[setting], "values", "test_values"];
    return { ...Object.fromEntries(keys.map((key) => [key, layout[key]])), [setting]: value };
  }
  if (["count", "test", "result"].includes(setting) && value !== null) layout.shape = undefined;
  if (["test", "result"].includes(setting)) layout.tests = undefined;
  return { ...layout, [setting]: value };
}

const applySetting = (setting, value) => editLayout((layout) => withSetting(layout, setting, value));

function renderSetting(layout, setting, label, choices, unsetLabel = "ask if needed") {
  const toOption = (choice) => [choice, CHOICE_LABELS[choice] ?? String(choice).replaceAll("_", " ")];
  const options = [[undefined, unsetLabel], ...choices.map(toOption)];
  const onSelect = (value) => applySetting(setting, value);
  return createLabelledField(label, createSelect(`layout.${setting}`, options, layout[setting] ?? undefined, onSelect));
}

function renderIntegerSetting(layout, setting, label) {
  // Text that is not a number is sent as it is, so that the service's error quotes it.
  const onCommit = (text) => applySetting(setting, text ? (/^\d+$/.test(text) ? Number(text) : text) : undefined);
  return createLabelledField(
    label,
    createCommitInput(`layout.${setting}`, layout[setting], onCommit, { class: "number" }),
  );
}

/** The population column is the setting that headings most often leave undetermined, so it is always visible. */
export function renderPopulationSelect({ population_columns: candidates = [], columns = [] }, layout) {
  if (!candidates.length || Array.isArray(layout.count)) return null;
  const reference =
    "population" in layout ? layout.population : columns.find(({ use }) => use === "population")?.position;
  const selected = candidates.find((column) => matchesColumn(reference, column))?.position ?? reference;
  const options = [
    ...(selected === undefined ? [[undefined, "choose…"]] : []),
    [null, "none: all are one population"],
    ...candidates.map((column) => [column.position, getColumnName(column)]),
  ];
  const select = createSelect("layout.populations", options, selected, (position) =>
    applySetting("population", position),
  );
  return createRow(createLabelledField("Column of herds, sites or other populations", select));
}

function renderColumns({ columns, assays }, layout) {
  const useOptions = [
    ["left", "Not used"],
    ["covariate", "A covariate"],
    ...(assays ? [] : [["results", "A test"]]),
    ...Object.entries(ROLE_LABELS),
  ];
  const tests = assays ? [] : getLayoutTests();
  const renderRow = (column) => {
    const [name, { position }] = [getColumnName(column), column];
    const matchesTest = (test) => matchesColumn(test.column ?? test.name, column);
    // The layout omits a role that an open question is about.
    const hasRole = (key) => (key in layout ? matchesColumn(layout[key], column) : column.use === key);
    const role = Object.keys(ROLE_LABELS).find(hasRole);
    const otherUse = findCovariate(layout, column) ? "covariate" : "left";
    const use = role ?? (tests.some(matchesTest) ? "results" : otherUse);
    const applyUse = (nextUse) =>
      editLayout((next) => {
        const countColumns = Array.isArray(next.count) && next.count.filter((item) => !matchesColumn(item, column));
        if (role) next[role] = role === "count" && countColumns.length ? countColumns : null;
        if ([use, nextUse].includes("results")) {
          const otherTests = tests.filter((test) => !matchesTest(test));
          next = withTests(next, nextUse === "results" ? [...otherTests, { name, column: position }] : otherTests);
        }
        if ([use, nextUse].includes("covariate")) next = withCovariate(next, column, nextUse === "covariate" && {});
        if (nextUse === "count" && countColumns) return withSetting(next, nextUse, [...countColumns, position]);
        return nextUse in ROLE_LABELS ? withSetting(next, nextUse, position) : next;
      });
    const toggleFillDown = (isChecked) => {
      const otherColumns = (layout.fill_down ?? []).filter((item) => !matchesColumn(item, column));
      applySetting("fill_down", isChecked ? [...otherColumns, position] : otherColumns);
    };
    const fillDownLabel = createElement("span", { class: "visually-hidden" }, `Fill blanks in ${name} from above`);
    return [
      [name, createElement("small", {}, use === "left" && column.why && renderMessage(column.why))],
      createSelect(`layout.column.${position}`, useOptions, use, applyUse, { "aria-label": `Use of ${name}` }),
      createCheckbox(
        `layout.fill_down.${position}`,
        fillDownLabel,
        matchesColumn(layout.fill_down, column),
        toggleFillDown,
      ),
    ];
  };
  const headings = ["Column", "Used as", "Fill blanks from above"];
  return createTable("Columns of the file", headings, columns.map(renderRow), "settings");
}

function renderAssays(assays) {
  const tests = getLayoutTests();
  const renderRow = (assay, index) => {
    const matchesTest = (test) =>
      "code" in test ? ["code", "method", "device"].every((key) => test[key] === assay[key]) : test.name === assay.name;
    const toggleAssay = (isChecked) =>
      editTests((next) => (isChecked ? [...next, assayToTest(assay)] : next.filter((test) => !matchesTest(test))));
    const checkbox = createCheckbox(`layout.assay.${index}`, assay.name, tests.some(matchesTest), toggleAssay);
    return [checkbox, formatInteger(assay.records)];
  };
  return createTable("Tests in the file", ["Test", "Records"], assays.map(renderRow));
}

function renderSheets(sheets, layout) {
  const selected = [layout.sheet].flat();
  const renderSheet = (sheet) =>
    createCheckbox(`layout.sheet.${sheet}`, sheet, selected.includes(sheet), (isChecked) => {
      const next = sheets.filter((other) => (other === sheet ? isChecked : selected.includes(other)));
      applySetting("sheet", next.length > 1 ? next : next[0]);
    });
  return createFieldset("layout.sheets", "Sheets to read", createRow(sheets.map(renderSheet)));
}

function renderJsonEditor(layout) {
  const attributes = { rows: 8, spellcheck: "false", "data-field": "layout.json", "data-uncommitted": true };
  const textarea = createElement("textarea", attributes, stringifyJson(layout, 2));
  const errorMessage = createElement("p", { class: "error-message", role: "alert" });
  function applyJson() {
    try {
      const input = parseJson(textarea.value);
      editLayout(() => ({ ...input }));
    } catch (error) {
      errorMessage.textContent = `This is not valid JSON: ${error.message}`;
    }
  }
  const applyButton = createButton("Read the file with this layout", applyJson, { "data-field": "layout.text" });
  const children = [createLabelledField("Layout", textarea), errorMessage, createRow(applyButton)];
  return createDisclosure("layout-text", "The layout as JSON", children);
}

export function renderLayout({ structure, error }, layout) {
  const { format, sheets, columns, assays } = structure;
  const isMessageFormat = ["hl7", "fhir"].includes(format);
  const renderContent = () => [
    sheets?.length > 1 && renderSheets(sheets, layout),
    createRow(
      isMessageFormat
        ? renderSetting(layout, "population", "Populations by", ["sender", "performer", "location"], "none")
        : [
            renderIntegerSetting(layout, "header_row", "Row of headings"),
            renderSetting(layout, "header_rows", "Number of heading rows", [1, 2], "detect"),
            renderSetting(layout, "shape", "Shape", ["wide", "long", "counts", "cross_table"], "detect"),
            createCheckbox("layout.transposed", "Each column is a subject", layout.transposed, (isChecked) =>
              applySetting("transposed", isChecked),
            ),
          ],
    ),
    columns && renderColumns(structure, layout),
    assays && renderAssays(assays),
    columns && renderRowFilter(layout, columns),
    createRow(
      Object.entries({ ...RULES, ...RULES_BY_FORMAT[format] }).map(([setting, [label, choices]]) =>
        renderSetting(layout, setting, label, choices),
      ),
      layout.group_by === "patient" && renderIntegerSetting(layout, "visit_days", "Days in one visit"),
    ),
    renderJsonEditor(layout),
  ];
  // These controls are the only way to answer a question that has no options and is not about a value.
  const question = error?.question;
  if (question && !question.options?.length && !question.words) setField("page.open.layout", true);
  return createLazyDisclosure("layout", "Change how the file is read", renderContent);
}
