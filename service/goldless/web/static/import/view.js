// The file import section: the file picker, the service's questions, the table and its confirmation.

import { createDisclosure, createLazyDisclosure } from "../form/controls.js";
import { getBackups, updateField } from "../form/store.js";
import { createButton, createElement, createHint, createNotice, createRow } from "../lib/dom.js";
import { formatList, removeInstructions, renderMessage } from "../lib/messages.js";
import { renderCovariates } from "./covariates.js";
import { renderLayout, renderPopulationSelect } from "./layout.js";
import { renderTableSummary } from "./summary.js";
import {
  activateFile,
  answerQuestion,
  applyLayout,
  getFileState,
  getImportAttempt,
  getOpenQuestions,
  getUpload,
  importFile,
  isImportPending,
  restoreFile,
  undoLayoutEdit,
} from "./upload.js";
import { renderValues } from "./values.js";

const RETRYABLE_STATUSES = [0, 408, 429, 500, 502, 503, 504];

const renderErrorText = (error) => renderMessage(error.question?.message ?? error.errors[0]?.detail ?? error.message);

const createActionButton = (label, onclick) => createButton(label, onclick, { "data-focus-fallback": "study.file" });

function renderFilePicker({ name }) {
  function onchange({ target }) {
    if (target.files.length) importFile(target.files[0]);
  }
  const hint = name
    ? "Drop, paste or choose another file"
    : "CSV, text, Excel, ods, HL7 v2 or FHIR. The service does not store the file.";
  return createElement(
    "label",
    { class: "dropzone" },
    createElement("input", { type: "file", class: "visually-hidden", "data-field": "study.file", onchange }),
    createElement("strong", {}, name ?? "Drop a file here, paste a table, or choose a file"),
    createElement("span", { class: "hint", role: "status" }, isImportPending() ? "Reading the file…" : hint),
  );
}

const createAlert = (...children) => createElement("div", { class: "notice warning", role: "alert" }, children);

/** Explains why a file did not replace the current one. */
function renderImportAttempt({ files, upload, state }) {
  if (files) {
    return createAlert(
      createElement(
        "p",
        {},
        `${files.length} files were added, but a study is read from one file. Choose one, or combine them.`,
      ),
      createRow(files.map((file) => createActionButton(`Read ${file.name}`, () => importFile(file)))),
    );
  }
  const { error, file, structure } = upload;
  return (
    error &&
    createAlert(
      createElement("p", {}, createElement("strong", {}, `${file.name} was not loaded. `), renderErrorText(error)),
      createElement("p", {}, `Still in use: ${getFileState().name}.`),
      createRow(
        RETRYABLE_STATUSES.includes(error.status) && createActionButton("Try again", () => importFile(file)),
        (structure.format || error.question?.options?.length > 0) &&
          createActionButton(`Continue with ${file.name}`, () => activateFile(state)),
      ),
    )
  );
}

/** The service's message lists every value with its rows, which is too long to show in full. */
function renderUnknownValuesPrompt({ message, words }) {
  const testNames = formatList(new Set(words.map(({ test }) => test)));
  return [
    createElement(
      "p",
      {},
      `Some values of ${testNames} have no meaning yet. Choose each one below, or change how measurements and grades are read.`,
    ),
    createDisclosure("words", "Where they are in the file", createElement("p", {}, renderMessage(message))),
  ];
}

/** Each option has the complete layout that answers the question, so no question needs code of its own. */
function renderQuestion(question) {
  const { message, options = [], words } = question;
  const renderOption = ({ label, layout }) =>
    createButton(label, () => answerQuestion(layout), {
      // The layout of an option predates a pending edit, and would revert it.
      disabled: isImportPending(),
      "data-focus-fallback": "study.questions",
    });
  const text = renderMessage(options.length ? removeInstructions(message) : message);
  return createAlert(
    words ? renderUnknownValuesPrompt(question) : createElement("p", {}, text),
    createRow(options.map(renderOption)),
  );
}

function renderQuestions(state, upload) {
  const { error, isLoading } = upload ?? {};
  const questions = error?.question ? [error.question] : getOpenQuestions(state);
  const isInterrupted = upload && !isLoading && state.reading;
  const retryButton = createRow(createActionButton("Try again", () => applyLayout()));
  return createElement(
    "div",
    { class: "questions", "data-field": "study.questions", "data-errors": true, tabindex: -1 },
    upload && questions.map(renderQuestion),
    upload?.closedQuestions?.map(({ message }) =>
      createNotice(
        "info",
        "Your change also answered this question, so check the tests below: ",
        renderMessage(removeInstructions(message)),
      ),
    ),
    error &&
      !error.question &&
      createAlert(
        createElement("p", {}, renderErrorText(error)),
        RETRYABLE_STATUSES.includes(error.status) && retryButton,
      ),
    isInterrupted && !error && createAlert(createElement("p", {}, "Reading this file was interrupted."), retryButton),
  );
}

function renderConfirmation(state) {
  if (state.confirmed)
    return createElement("p", { class: "status success", "data-field": "study.confirm", tabindex: -1 }, "Confirmed.");
  const confirmTable = () => updateField("study.file", { ...state, confirmed: true });
  const button = createButton("Yes, use this table", confirmTable, { class: "primary", "data-field": "study.confirm" });
  return createElement(
    "div",
    { "data-errors": true },
    createRow(createElement("strong", {}, "Was the file read as you expect?"), button),
  );
}

function renderHistoryButtons(upload) {
  const renderRestoreButton = (backup) =>
    createButton(`Go back to ${backup.value.name}`, () => restoreFile(backup), {
      class: "link",
      "data-focus-fallback": "study.file",
    });
  const undoAttributes = { class: "link", "data-field": "study.undo", "data-focus-fallback": "study.file" };
  return createRow(
    upload?.history.length > 0 && createButton("Undo the last answer or change", undoLayoutEdit, undoAttributes),
    getBackups("study.file").map(renderRestoreButton),
  );
}

export function renderFileImport() {
  const [state, upload, attempt] = [getFileState(), getUpload(), getImportAttempt()];
  const { table, confirmed } = state;
  const isReady = table && !state.reading && !getOpenQuestions(state).length;
  const notes = table?.ledger?.notes ?? upload?.structure.notes ?? [];
  const questionCodes = getOpenQuestions(state).map(({ code }) => code);
  const renderEditors = () => [renderPopulationSelect(upload.structure, state.layout), renderValues(upload.structure)];
  return [
    createElement("div", { "data-errors": true }, renderFilePicker(state)),
    attempt && renderImportAttempt(attempt),
    renderQuestions(state, upload),
    table && renderTableSummary(table),
    notes
      .filter(({ code }) => !questionCodes.includes(code))
      .map(({ message }) => createNotice("warning", renderMessage(message))),
    upload &&
      (confirmed ? createLazyDisclosure("values", "Values and their meanings", renderEditors) : renderEditors()),
    upload && renderCovariates(upload.structure, state.layout),
    isReady && renderConfirmation(state),
    upload?.structure.format && renderLayout(upload, state.layout),
    !upload && state.id && createHint(`Choose the file again to ${isReady ? "change how it is read" : "continue"}.`),
    renderHistoryButtons(upload),
  ];
}
