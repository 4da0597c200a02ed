// The count grid: one row per result pattern and one column per population.
// Cells are keyed by the number of tests, so their counts are restored when that number is selected again.

import { createButton, createElement, createHint, createRow, listIndices } from "../lib/dom.js";
import { fromEntries, getEntry } from "../lib/json.js";
import { formatInteger, parseCount } from "../lib/numbers.js";
import {
  createAddButton,
  createBoundSelect,
  createRemoveButton,
  createTextInput,
  getListItems,
  getSelectedValue,
  setListItems,
} from "./controls.js";
import { MAX_POPULATIONS, setDesign } from "./design.js";
import { handleGridKeydown, handleGridPaste } from "./grid-events.js";
import { getField, notifyListeners, setField } from "./store.js";

export const MAX_TESTS = 6;
const HEADER_REPEAT_INTERVAL = 16;
const MAX_PINNED_FRACTION = 0.7;
const RESULT_OPTIONS = [
  [null, "not done"],
  [1, "positive"],
  [0, "negative"],
];
const RESULT_LABELS = new Map(RESULT_OPTIONS);

const getPartialListField = (tests) => `study.partial.${tests.length}`;
const getCellField = (row, population) => `${row.prefix}.count.${population.id}`;

/** Returns every complete pattern, from all positive to all negative, then the user's rows with missing results. */
function getGridRows(tests) {
  const completeRows = listIndices(2 ** tests.length).map((patternIndex) => ({
    prefix: `study.pattern.${tests.length}.${patternIndex}`,
    results: tests.map((_, index) => 1 - ((patternIndex >> (tests.length - 1 - index)) & 1)),
  }));
  const partialRows = getListItems(getPartialListField(tests), 0).map((item) => ({
    ...item,
    isPartial: true,
    results: tests.map((test) => getSelectedValue(`${item.prefix}.${test.id}`, RESULT_OPTIONS)),
  }));
  return [...completeRows, ...partialRows];
}

function renderRow(row, { tests, populations }) {
  const pattern = tests.map((test, index) => `${test.name} ${RESULT_LABELS.get(row.results[index])}`).join(", ");
  const renderResultCell = (test, index) => {
    if (row.isPartial)
      return createBoundSelect(`${row.prefix}.${test.id}`, RESULT_OPTIONS, { "aria-label": `Result of ${test.name}` });
    const [label, sign] = row.results[index] ? ["positive", "+"] : ["negative", "−"];
    return createElement("span", { class: `sign ${label}`, role: "img", "aria-label": label }, sign);
  };
  const renderCountInput = (population) =>
    createTextInput(getCellField(row, population), {
      inputmode: "numeric",
      class: "count",
      "aria-label": `${population.name}: ${pattern}`,
    });
  return createElement(
    "tr",
    {},
    tests.map((test, index) => createElement("td", { class: "result" }, renderResultCell(test, index))),
    populations.map((population) => createElement("td", {}, renderCountInput(population))),
    row.isPartial &&
      createElement("td", {}, createRemoveButton(`Remove the row ${pattern}`, getPartialListField(tests), row.id, 0)),
  );
}

/** Keeps the result columns visible while the counts scroll, unless they would cover most of the container. */
function pinResultColumns(grid) {
  const observer = new ResizeObserver(() => {
    if (!grid.isConnected) return observer.disconnect();
    const offsets = [0];
    for (const heading of grid.tHead.querySelectorAll(".result"))
      offsets.push(offsets.at(-1) + heading.getBoundingClientRect().width);
    const isPinned = offsets.at(-1) < MAX_PINNED_FRACTION * grid.parentElement.clientWidth;
    for (const cell of grid.querySelectorAll(".result"))
      cell.style.left = isPinned ? `${offsets[cell.cellIndex]}px` : "";
    grid.parentElement.style.scrollPaddingLeft = isPinned ? `${offsets.at(-1)}px` : "";
  });
  observer.observe(grid);
}

export function renderGrid(design, onTable) {
  const { tests, populations } = design;
  const rows = getGridRows(tests);
  const cells = rows.map((row) => populations.map((population) => getCellField(row, population)));
  const getBlankFields = () => cells.flat().filter((field) => !getField(field).trim());
  const totals = populations.map(() => createElement("td"));
  const pasteError = createElement("p", { class: "error-message", role: "alert" });

  function fillBlanks() {
    for (const field of getBlankFields()) setField(field, "0");
    notifyListeners();
  }
  const fillButton = createButton("Fill the blanks with 0", fillBlanks, { "data-focus-fallback": cells[0][0] });

  function updateTotals() {
    totals.forEach((total, column) => {
      total.textContent = formatInteger(cells.reduce((sum, row) => sum + (parseCount(getField(row[column])) || 0), 0));
    });
    fillButton.hidden = [0, cells.flat().length].includes(getBlankFields().length);
    pasteError.textContent = "";
  }
  updateTotals();

  const createHeaderRenderer =
    (className) =>
    ({ name }) =>
      createElement("th", { scope: "col", class: className }, name);
  const renderHeaderRow = (attributes) =>
    createElement("tr", attributes, tests.map(createHeaderRenderer("result")), populations.map(createHeaderRenderer()));
  const renderRepeatedHeader = (index) =>
    index > 0 &&
    index % HEADER_REPEAT_INTERVAL === 0 &&
    !rows[index].isPartial &&
    renderHeaderRow({ class: "repeated-header", "aria-hidden": "true" });
  const grid = createElement(
    "table",
    {
      class: "grid",
      "aria-label": "Counts",
      oninput: updateTotals,
      onkeydown: (event) => handleGridKeydown(event, cells),
      onpaste: (event) => handleGridPaste(event, cells, onTable, (text) => (pasteError.textContent = text)),
    },
    createElement("thead", {}, renderHeaderRow({})),
    createElement(
      "tbody",
      {},
      rows.map((row, index) => [renderRepeatedHeader(index), renderRow(row, design)]),
    ),
    createElement(
      "tfoot",
      {},
      createElement("tr", {}, createElement("th", { scope: "row", colspan: tests.length }, "Subjects"), totals),
    ),
  );
  pinResultColumns(grid);
  return [
    createHint("How many subjects had each combination of results? Type the counts, or paste them."),
    createElement(
      "div",
      { "data-errors": true, "data-field": "study.grid", tabindex: -1 },
      createElement("div", { class: "scroll-container" }, grid),
    ),
    pasteError,
    createRow(fillButton, createAddButton("Add a row with a missing result", getPartialListField(tests), 0)),
  ];
}

const buildDataRow = (tests, population, results, count) => ({
  population: population.name,
  results: fromEntries(tests.map((test, index) => [test.name, results[index]])),
  count,
});

export function readGrid(builder, { tests, populations }) {
  const missingMessage = "The count is blank. Type 0 where no subject had these results.";
  const cells = populations.flatMap((population) => getGridRows(tests).map((row) => [population, row]));
  builder.bindField("study.grid");
  return cells.map(([population, row], index) => {
    builder.at(index, "population").bindField(population.field);
    const count = builder.at(index, "count").readCount(getCellField(row, population), missingMessage);
    return buildDataRow(tests, population, row.results, count);
  });
}

/** Returns one complete row per population, so that identifiability can be checked before counts are entered. */
export function buildPlaceholderRows(builder, { tests, populations }) {
  return populations.map((population, index) => {
    builder.at(index, "population").bindField(population.field);
    return buildDataRow(
      tests,
      population,
      tests.map(() => 1),
      1,
    );
  });
}

const getPopulationNames = (data) => [...new Set(data.map((cell) => cell.population))];

export const fitsInGrid = ({ tests, data }) =>
  tests.length <= MAX_TESTS &&
  getPopulationNames(data).length <= MAX_POPULATIONS &&
  tests.every(({ type = "binary" }) => type === "binary") &&
  data.every(({ covariates = {} }) => Object.keys(covariates).length === 0);

/** Sets the text of each population's count for the complete pattern `results`. */
export function setPatternCounts({ tests, populations }, results, counts) {
  const row = getGridRows(tests).find((candidate) => String(candidate.results) === String(results));
  populations.forEach((population, index) => setField(getCellField(row, population), counts[index]));
}

export function setGrid({ tests, data }) {
  const design = setDesign("study", { tests, populations: getPopulationNames(data) });
  const getResults = (cell) => tests.map((test) => getEntry(cell.results, test) ?? null);
  const partialPatterns = new Map(
    data
      .map(getResults)
      .filter((results) => results.includes(null))
      .map((results) => [String(results), results]),
  );
  setListItems(getPartialListField(tests), [...partialPatterns.values()], (prefix, results) =>
    design.tests.forEach((test, index) => setField(`${prefix}.${test.id}`, results[index])),
  );
  for (const row of getGridRows(design.tests)) {
    const matchingCells = data.filter((cell) => String(getResults(cell)) === String(row.results));
    for (const population of design.populations) {
      setField(
        getCellField(row, population),
        String(matchingCells.find((cell) => cell.population === population.name)?.count ?? 0),
      );
    }
  }
}
