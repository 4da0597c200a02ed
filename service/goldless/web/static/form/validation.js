// Validates the form with POST /v1/checks on each change, and shows the status beside the submit button.

import { buildFetchOptions } from "../import/upload.js";
import { createSignalSource, fetchJson, sleep } from "../lib/api.js";
import { createButton, createElement, getElement, setChildren } from "../lib/dom.js";
import { renderMessage } from "../lib/messages.js";
import { describeChecks, renderAdvice } from "./advice.js";
import { isFileSource } from "./data.js";
import { getManualDesign } from "./design.js";
import { findControl, focusControl, showFieldErrors } from "./errors.js";
import { buildPlaceholderRows } from "./grid.js";
import { RequestBuilder } from "./request-builder.js";
import { getFieldEntries, persistForm } from "./store.js";

const DEBOUNCE_MILLISECONDS = 250;
const nextSignal = createSignalSource();

// After a rejected submission, blank required fields are reported as errors too.
let isSubmitAttempted = false;

// The service's errors in priors, each with the `snapshot` of the prior's fields that caused it.
let priorErrors = [];

const getPriorSnapshot = (field) => String(getFieldEntries(field.slice(0, field.lastIndexOf("."))));

function recordPriorErrors(errors) {
  const newErrors = errors
    .filter(({ field }) => findControl(field)?.closest(".prior"))
    .map((error) => ({ ...error, snapshot: getPriorSnapshot(error.field) }));
  priorErrors = addPriorErrors(newErrors);
}

/** The service stops at its first error, so an earlier error remains valid for as long as its prior is unchanged. */
const addPriorErrors = (errors) => [
  ...errors,
  ...priorErrors.filter(
    ({ field, snapshot }) => snapshot === getPriorSnapshot(field) && !errors.some((error) => error.field === field),
  ),
];

function showStatus(severity, text) {
  const status = getElement("validation-status");
  const adviceLink =
    severity === "warning" &&
    createButton("See “Before you run”", () => focusControl(getElement("advice")), { class: "link" });
  status.className = `status ${severity}`;
  // Replacing identical text would make a screen reader announce it again.
  if (status.dataset.text !== text)
    setChildren(status, text && createElement("span", {}, renderMessage(text), adviceLink && [" ", adviceLink]));
  status.dataset.text = text;
}

function showErrors(errors) {
  showFieldErrors(addPriorErrors(errors));
  setChildren(getElement("advice"));
  const { field, detail } = errors[0];
  const label = findControl(field)?.getAttribute("aria-label");
  showStatus("error", label ? `${label}: ${detail}` : detail);
}

export function showSubmitErrors(errors) {
  nextSignal();
  isSubmitAttempted = true;
  showErrors(errors);
}

export function resetSubmitAttempt() {
  isSubmitAttempted = false;
}

/** Returns the job to check, with placeholder rows if counts are missing, or null if the design is incomplete. */
function buildCheckRequest({ analysis, builder, body }) {
  const isDataError = ({ field }) => field.includes(".count.") || field === "study.confirm";
  if (analysis.buildFitRequest) {
    builder = new RequestBuilder();
    body = analysis.buildFitRequest(builder);
  }
  if (!body || analysis.path !== "jobs" || !builder.errors.every(isDataError)) return null;
  const isPlaceholder = Boolean(analysis.buildFitRequest) || (!isFileSource() && builder.errors.length > 0);
  const data = isPlaceholder ? buildPlaceholderRows(builder.at("data"), getManualDesign(analysis.scope)) : body.data;
  return { builder, isPlaceholder, job: { ...body, data, ledger: undefined } };
}

export async function validateRequest(request) {
  const signal = nextSignal();
  const errors = request.builder.errors.filter(({ isMissing }) => isSubmitAttempted || !isMissing);
  if (isSubmitAttempted) showFieldErrors(addPriorErrors(errors));
  getElement("validation-status").classList.add("pending");
  await sleep(DEBOUNCE_MILLISECONDS, signal);
  persistForm();
  if (errors.length) return showErrors(errors);
  isSubmitAttempted = false;
  const { job, builder, isPlaceholder } = buildCheckRequest(request) ?? {};
  try {
    const response = job && (await fetchJson("checks", { ...buildFetchOptions(job), signal }));
    if (response) priorErrors = [];
    showFieldErrors(addPriorErrors([]));
    showStatus(...(response ? describeChecks(response, isPlaceholder, request.analysis.name) : ["", ""]));
    const focusedElement = document.activeElement;
    setChildren(getElement("advice"), response && renderAdvice(response, isPlaceholder));
    if (!focusedElement.isConnected) findControl(focusedElement.dataset.field)?.focus({ preventScroll: true });
  } catch (error) {
    const serviceErrors = builder.locateErrors(error);
    recordPriorErrors(serviceErrors);
    showErrors(serviceErrors);
  }
}
