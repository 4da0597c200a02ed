// Spreadsheet-style keyboard navigation and paste. `cells` is the matrix of field names, in row-major order.

import { formatCount, parseCount } from "../lib/numbers.js";
import { setDesign } from "./design.js";
import { findControl } from "./errors.js";
import { MAX_TESTS, setPatternCounts } from "./grid.js";
import { notifyListeners, setField } from "./store.js";

const RESULTS_BY_LABEL = new Map([
  ...["+", "1", "pos", "positive"].map((label) => [label, 1]),
  ...["-", "−", "0", "neg", "negative"].map((label) => [label, 0]),
]);

function findCellIndex(input, cells) {
  const rowIndex = cells.findIndex((row) => row.includes(input.dataset?.field));
  return rowIndex < 0 ? null : [rowIndex, cells[rowIndex].indexOf(input.dataset.field)];
}

/** Enter and the arrow keys move focus in column-major order. */
export function handleGridKeydown(event, cells) {
  const cellIndex = findCellIndex(event.target, cells);
  const step = { ArrowUp: -1, ArrowDown: 1, Enter: event.shiftKey ? -1 : 1 }[event.key];
  if (!cellIndex || !step || event.isComposing) return;
  event.preventDefault();
  const nextIndex = cellIndex[1] * cells.length + cellIndex[0] + step;
  const nextCell = findControl(cells[nextIndex % cells.length]?.[Math.floor(nextIndex / cells.length)]);
  nextCell?.focus();
  nextCell?.select();
  if (!nextCell && step > 0 && event.key === "Enter") event.target.form.querySelector("#run").focus();
}

const parseResult = (text) => RESULTS_BY_LABEL.get(text.toLowerCase());

const isCount = (text) => text === "" || !Number.isNaN(parseCount(text));

/**
 * Returns the number of leading result columns if `rows` have the layout of the grid: optionally a distinct pattern,
 * then a count for each population. Otherwise returns null, and the service has to interpret the table.
 */
function countPatternColumns(headings, rows, cells) {
  const testCount = headings.findIndex((_, column) => rows.some((row) => parseResult(row[column] ?? "") === undefined));
  const isCountRow = (row) => row.length === headings.length && row.slice(testCount).every(isCount);
  if (testCount < 0 || !rows.every(isCountRow)) return null;
  const countColumns = headings.length - testCount;
  if (testCount === 0) return countColumns <= cells[0].length && rows.length === cells.length ? 0 : null;
  const patterns = new Set(rows.map((row) => String(row.slice(0, testCount).map(parseResult))));
  const hasAllPatterns = rows.length === 2 ** testCount && patterns.size === rows.length;
  return hasAllPatterns && testCount <= MAX_TESTS && [1, cells[0].length].includes(countColumns) ? testCount : null;
}

/** Loads a table of patterns and counts as the design and the counts of the grid. */
function pastePatterns(headings, rows, testCount) {
  const countHeadings = headings.slice(testCount);
  const populationNames = countHeadings.length > 1 ? countHeadings : [""];
  const design = setDesign("study", { tests: headings.slice(0, testCount), populations: populationNames });
  for (const row of rows) setPatternCounts(design, row.slice(0, testCount).map(parseResult), row.slice(testCount));
  notifyListeners();
}

/** Pastes counts atomically at the focused cell. A table in another layout is passed to `onTable` as a file. */
export function handleGridPaste(event, cells, onTable, onError) {
  const cellIndex = findCellIndex(event.target, cells);
  const text = event.clipboardData.getData("text/plain");
  const block = text
    .replace(/(\r\n|\r|\n)$/, "")
    .split(/\r\n|\r|\n/)
    .map((row) => row.split("\t").map((cell) => cell.trim()));
  if (!cellIndex || block.flat().length < 2) return;
  event.preventDefault();
  const headings = block.length > 1 && /\p{L}/u.test(block[0].join("")) ? block.shift() : [];
  if (headings.length) {
    const testCount = countPatternColumns(headings, block, cells);
    if (testCount === null) return onTable(new File([text], "Pasted table"));
    if (testCount > 0) return pastePatterns(headings, block, testCount);
  }

  const [rowIndex, columnIndex] = cellIndex;
  const width = block.reduce((maxWidth, row) => Math.max(maxWidth, row.length), 0);
  if (rowIndex + block.length > cells.length || columnIndex + width > cells[0].length) {
    const formatSize = (rowCount, columnCount) =>
      `${formatCount(rowCount, "row")} and ${formatCount(columnCount, "column")}`;
    return onError(
      `Nothing was pasted: you copied ${formatSize(block.length, width)}, and from this cell the grid has only ` +
        `${formatSize(cells.length - rowIndex, cells[0].length - columnIndex)}. ` +
        "Paste into the first cell, or change the number of tests or populations.",
    );
  }
  if (cells[0].length > 1)
    headings.forEach((name, offset) => setField(`study.populations.${columnIndex + offset}`, name));
  block.forEach((row, rowOffset) =>
    row.forEach((count, columnOffset) => setField(cells[rowIndex + rowOffset][columnIndex + columnOffset], count)),
  );
  notifyListeners();
}
