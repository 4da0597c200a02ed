// Uploads a file to POST /v1/tables, and keeps the state of the import.
//
// The field `study.file` has the `id` and `name` of the file, its `layout` and the `table` of counts. The `file`, its
// `structure`, the last `error` and the layout `history` stay in memory, in the upload with that id.

import { getTestName } from "../form/mechanisms.js";
import {
  addBackup,
  getBackups,
  getField,
  notifyListeners,
  removeBackup,
  setField,
  updateField,
} from "../form/store.js";
import { createSignalSource, fetchJson } from "../lib/api.js";
import { getEntries, stringifyJson } from "../lib/json.js";

const MAX_STORED_TABLE_LENGTH = 1_000_000; // Characters of JSON.
// The parts of a ledger that quote the file. They are not sent with a job.
const QUOTING_KEYS = ["sheets", "assays", "values", "population_columns", "covariate_columns", "graded_columns"];
const STRUCTURE_KEYS = ["format", "shape", "columns", "notes", ...QUOTING_KEYS];

const uploads = new Map();
const nextImportSignal = createSignalSource();

export const getFileState = () => getField("study.file", {});

/** Returns undefined after a reload, and for the table of a stored job. */
export const getUpload = () => uploads.get(getFileState().id);

/** The attempt to replace the current file: null, or its `upload` and whether it is loading, or the `files` dropped. */
export const getImportAttempt = () => getField("study.attempt", null);

// toJSON omits the attempt from session storage.
const setImportAttempt = (attempt) => updateField("study.attempt", attempt && Object.assign(attempt, { toJSON() {} }));

export const isImportPending = () => Boolean(getImportAttempt()?.upload?.isLoading || getUpload()?.isLoading);

export const getOpenQuestions = ({ table }) => table?.ledger?.questions ?? [];

function buildFormData(file, parts) {
  const form = new FormData();
  form.append("file", file);
  for (const [name, value] of Object.entries(parts)) form.append(name, stringifyJson(value));
  return form;
}

/** Returns the `name` of each covariate in `data`, with its sorted `levels` unless all its values are numbers. */
function listCovariates(data) {
  const valuesByName = new Map();
  for (const row of data)
    for (const [name, value] of getEntries(row.covariates))
      if (value !== null) valuesByName.set(name, (valuesByName.get(name) ?? new Set()).add(value));
  return [...valuesByName].map(([name, [...values]]) => ({
    name,
    levels: values.every((value) => typeof value === "number") ? undefined : values.map(String).sort(),
  }));
}

function getScale(entry) {
  const { name, mechanism, ...scale } = entry;
  return ["ordinal", "continuous"].includes(entry.type) ? scale : null;
}

function buildTable({ tests, data, ledger, dropped_subjects: droppedCount }) {
  const populations = new Map();
  for (const { population, count } of data) populations.set(population, (populations.get(population) ?? 0) + count);
  const table = {
    tests: tests.map(getTestName),
    scales: tests.map(getScale),
    covariates: listCovariates(data),
    populations: [...populations],
    data,
    ledger,
    droppedCount,
  };
  // A large table would exceed the storage quota, so toJSON omits it. It can be parsed again from the file.
  const isLarge = data.length * stringifyJson(data[0] ?? {}).length > MAX_STORED_TABLE_LENGTH;
  return isLarge ? { ...table, large: true, toJSON() {} } : table;
}

const pickStructure = (source = {}) =>
  Object.fromEntries(STRUCTURE_KEYS.filter((key) => key in source).map((key) => [key, source[key]]));

/** Updates `upload`, and returns the new value of `study.file`. */
async function parseUpload(upload, layout) {
  const { id, file } = upload;
  const state = { id, name: file.name, size: file.size };
  try {
    const body = buildFormData(file, { layout });
    const response = await fetchJson("tables", { body, signal: upload.nextSignal() });
    const { layout: usedLayout, ...ledger } = response.ledger;
    for (const key of QUOTING_KEYS) delete ledger[key];
    Object.assign(upload, { structure: pickStructure(response.ledger), error: null, isLoading: false });
    return { ...state, layout: usedLayout, table: buildTable({ ...response, ledger }), version: Math.random() };
  } catch (error) {
    // An error may omit part of the structure. The previous part keeps the controls that can correct the layout.
    const structure = { ...upload.structure, ...pickStructure(error.question) };
    Object.assign(upload, { structure, error, isLoading: false });
    return { ...state, layout: error.question?.layout ?? layout };
  }
}

/** Parses the current file again with `layout`, which defaults to the current one. */
export async function applyLayout(layout = getFileState().layout) {
  const [upload, state] = [getUpload(), getFileState()];
  if (
    ["sheet", "transposed", "header_row", "header_rows"].some(
      (key) => String(layout[key]) !== String(state.layout[key]),
    )
  )
    upload.structure = { format: upload.structure.format, sheets: upload.structure.sheets };
  if (!layout.tests) upload.closedQuestions = [];
  upload.isLoading = true;
  updateField("study.file", { ...state, layout, confirmed: false, reading: true });
  const nextState = await parseUpload(upload, layout);
  if (getUpload() === upload) updateField("study.file", nextState);
}

/** Applies the complete layout of a question's option. */
export function answerQuestion(layout) {
  getUpload().history.push(getFileState().layout);
  applyLayout(layout);
}

/** `transform` maps a copy of the layout to the next layout. */
export function editLayout(transform) {
  const state = getFileState();
  const layout = transform(structuredClone(state.layout));
  // A cut-off needs an explicit list of tests, which also closes the questions about other columns.
  if (layout.tests && !state.layout.tests)
    getUpload().closedQuestions = getOpenQuestions(state).filter(({ setting }) => setting === "tests");
  answerQuestion(layout);
}

export const undoLayoutEdit = () => applyLayout(getUpload().history.pop());

const hasUserInput = ({ id, confirmed }) => confirmed || uploads.get(id)?.history.length > 0;

/** Makes `state` the current file. The one that it replaces is backed up if it was confirmed or has answers. */
export function activateFile(state) {
  if (hasUserInput(getFileState())) addBackup("study.file", getFileState());
  setField("study.file", state);
  setImportAttempt(null);
}

export function restoreFile(backup) {
  removeBackup("study.file", backup);
  activateFile(backup.value);
}

/** Frees the memory of the files that no state or backup refers to. */
function pruneUploads() {
  const states = [
    getFileState(),
    ...getBackups("study.file").map(({ value }) => value),
    ...getBackups("study").map(({ value }) => value["study.file"]),
  ];
  for (const id of uploads.keys()) if (!states.some((state) => state?.id === id)) uploads.delete(id);
}

/** The current file stays in use unless tests are found in `selectedFile`. */
export async function importFile(selectedFile) {
  const signal = nextImportSignal();
  // Copied, because the browser refuses to upload a file that has changed on disk. A directory reads as empty.
  const file = new File([await selectedFile.arrayBuffer().catch(() => "")], selectedFile.name);
  if (signal.aborted) return;
  const upload = {
    id: Math.random(),
    file,
    structure: {},
    history: [],
    isLoading: true,
    nextSignal: createSignalSource(),
  };
  const current = getFileState();
  const isReselected = !getUpload() && current.name === file.name && current.size === file.size;
  pruneUploads();
  uploads.set(upload.id, upload);
  const attempt = { upload };
  setField("study.source", "file");
  setImportAttempt(attempt);

  attempt.state = await parseUpload(upload, isReselected ? current.layout : {});
  if (getImportAttempt() !== attempt) return;
  const hasTests = attempt.state.table || upload.structure.values?.length > 0;
  if (isReselected) setField("study.file", {});
  if (hasTests || !getFileState().name) activateFile(attempt.state);
  else notifyListeners();
}

/** Several files cannot be combined, so the user is asked to choose one. */
export function importFiles(files) {
  if (files.length === 1) return importFile(files[0]);
  setField("study.source", "file");
  setImportAttempt({ files: [...files] });
}

/** Uses the table of a stored job in place of an uploaded file. */
export function setTableFromJob(job) {
  setField("study.source", "file");
  setField("study.file", {
    name: "The counts of an earlier job",
    table: buildTable(job),
    confirmed: true,
    version: Math.random(),
  });
}

export function getFileDesign() {
  const { tests = [], scales = [], populations = [], covariates = [] } = getFileState().table ?? {};
  const toMember = (name) => ({ id: `=${name}`, field: "study.file", name });
  // A scale of two levels is binary to the model.
  const toTest = (name, scale) => ({
    ...toMember(name),
    scale,
    isGraded: Boolean(scale) && scale.levels?.length !== 2,
  });
  return {
    tests: tests.map((name, index) => toTest(name, scales[index])),
    populations: populations.map(([name]) => toMember(name)),
    covariates,
  };
}

export function readImportedTable(builder) {
  const state = getFileState();
  const { table, confirmed, reading } = state;
  for (const key of ["data", "file", "layout", "ledger"]) builder.at(key).bindField("study.file");
  if (isImportPending()) builder.addMissingError("study.file", "Wait until the file has been read.");
  else if (getUpload()?.error?.question || getOpenQuestions(state).length)
    builder.addMissingError("study.questions", "The file cannot be used until this is resolved.");
  else if (!table || reading) builder.addMissingError("study.file", "Choose a file.");
  else if (!confirmed) builder.addMissingError("study.confirm", "Check how the file was read, and confirm it.");
  return { data: table?.data, ledger: table?.ledger, dropped_subjects: table?.droppedCount };
}

/** Returns the fetch options for `request`. A large table is sent as its source file, which is smaller. */
export function buildFetchOptions(request) {
  const { table, layout } = getFileState();
  if (!table?.large || request.data !== table.data || !getUpload()) return { json: request };
  const { data, ledger, dropped_subjects, ...job } = request;
  return { body: buildFormData(getUpload().file, { job, layout }) };
}

export const getTableVersion = () => getFileState().version;
