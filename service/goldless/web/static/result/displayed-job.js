// Which job is displayed, and whether it matches the form.

import { buildRequest } from "../analyses/index.js";
import { restoreJob } from "../form/restore.js";
import { getElement } from "../lib/dom.js";
import { readStorage, writeStorage } from "../lib/storage.js";

const MAX_STORED_RUNS = 10;

// Null, or the `id` of the displayed result, its `loadRequest` function and, if it was submitted from this tab, the
// `signature` of its request.
let displayedJob = null;
let running = false;
let recentRuns = readStorage("runs") ?? [];

export const getDisplayedJob = () => displayedJob;

export function setDisplayedJob(jobInfo) {
  displayedJob = jobInfo;
  updateMismatchNotice(buildRequest());
}

export const isRunning = () => running;

export function setRunning(value) {
  running = value;
  getElement("run").setAttribute("aria-disabled", String(value));
}

export const isDisplayedJobInForm = () => displayedJob?.signature === buildRequest().signature;

function describeMismatch() {
  if (!displayedJob?.signature) return "This job was opened from a link. It is not for the inputs in the form.";
  if (running) return "The running job is for the earlier inputs. Wait for it or cancel it before you start another.";
  return "The form has changed since this job was run. Run again for a result with the current inputs.";
}

export function updateMismatchNotice({ signature }) {
  const isMismatch = displayedJob !== null && displayedJob.signature !== signature;
  const text = describeMismatch();
  getElement("mismatch").hidden = !isMismatch;
  if (getElement("mismatch-text").textContent !== text) getElement("mismatch-text").textContent = text;
  document.body.classList.toggle("stale", isMismatch && Boolean(displayedJob.signature));
}

export function recordRun(id, signature) {
  recentRuns = [[id, signature], ...recentRuns].slice(0, MAX_STORED_RUNS);
  writeStorage("runs", recentRuns);
}

export const createJobInfo = (id, loadRequest) => ({
  id,
  loadRequest,
  signature: recentRuns.find(([runId]) => runId === id)?.[1],
});

export async function restoreDisplayedJob() {
  const jobInfo = displayedJob;
  const unsupportedKeys = restoreJob(await jobInfo.loadRequest());
  jobInfo.isRestored = true;
  if (unsupportedKeys.length) {
    getElement("mismatch-text").textContent =
      "The inputs were loaded, but the form cannot represent all of this job's settings for: " +
      `${unsupportedKeys.join(", ")}.`;
    return;
  }
  jobInfo.signature = buildRequest().signature;
  recordRun(jobInfo.id, jobInfo.signature);
  updateMismatchNotice(buildRequest());
}
