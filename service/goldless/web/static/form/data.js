// The study data, from the grid or from a file, shared by the fit, classical and comparison forms.

import { getFileDesign, getTableVersion, importFile, readImportedTable, setTableFromJob } from "../import/upload.js";
import { renderFileImport } from "../import/view.js";
import { createElement } from "../lib/dom.js";
import { stringifyJson } from "../lib/json.js";
import { getAcknowledgedCodes, setAcknowledgedCodes } from "./acknowledgements.js";
import { createToggleGroup } from "./controls.js";
import { getManualDesign, readTests, renderDesign } from "./design.js";
import { MAX_TESTS, fitsInGrid, readGrid, renderGrid, setGrid } from "./grid.js";
import { getTestName, setMechanisms } from "./mechanisms.js";
import { RequestBuilder, omitIfEmpty } from "./request-builder.js";
import { setScales } from "./scales.js";
import { getField } from "./store.js";

const SOURCES = [
  ["grid", "Type counts"],
  ["file", "Use a file"],
];

export const isFileSource = () => getField("study.source") === "file";

export const getStudyDesign = () => (isFileSource() ? getFileDesign() : getManualDesign("study"));

/** The name inputs are a separate section, so editing one re-renders the grid but not the focused input. */
export function renderData() {
  const sourceToggle = createToggleGroup("study.source", SOURCES, { "aria-label": "Source of the data" });
  const header = createElement("div", { class: "card-header" }, createElement("h2", {}, "Data"), sourceToggle);
  if (isFileSource()) return [createElement("section", { class: "card" }, header, renderFileImport()), null];
  return [
    createElement("section", { class: "card attached" }, header, renderDesign("study", MAX_TESTS)),
    createElement("section", { class: "card" }, renderGrid(getStudyDesign(), importFile)),
  ];
}

function readRows(builder) {
  return isFileSource() ? readImportedTable(builder) : { data: readGrid(builder.at("data"), getStudyDesign()) };
}

/** Returns a value that changes whenever the tests or the counts do. */
export const getDataVersion = () =>
  isFileSource() ? getTableVersion() : stringifyJson(readRows(new RequestBuilder()).data);

export function readData(builder) {
  const tests = readTests(builder, "study", getStudyDesign());
  return { tests, ...readRows(builder), acknowledge: omitIfEmpty(getAcknowledgedCodes()) };
}

/** Loads the data of `job` into the form, and returns the design. */
export function setData(job) {
  if (!job.ledger && !job.dropped_subjects && fitsInGrid(job)) setGrid({ ...job, tests: job.tests.map(getTestName) });
  else setTableFromJob(job);
  const design = getStudyDesign();
  setMechanisms("study", design.tests, job.tests);
  setScales(design, job);
  setAcknowledgedCodes(job.acknowledge);
  return design;
}
