// Displays the result that the URL fragment identifies.

import { buildFetchOptions } from "../import/upload.js";
import { ApiError, createSignalSource, fetchJson, sleep } from "../lib/api.js";
import {
  createButton,
  createElement,
  createHint,
  createNotice,
  createRow,
  getElement,
  setChildren,
} from "../lib/dom.js";
import { parseJson, stringifyJson } from "../lib/json.js";
import { formatProportion } from "../lib/numbers.js";
import { renderBias } from "./bias.js";
import { createJobInfo, getDisplayedJob, recordRun, setDisplayedJob, setRunning } from "./displayed-job.js";
import { renderDeleteControl, renderExportControls } from "./export.js";
import { renderPredictionForm } from "./prediction.js";
import { renderAcknowledgeButton, renderFailure, renderSuggestionButton, showFormOfJob } from "./remedies.js";
import { hideReport, showBiasReport, showJobReport } from "./report.js";
import { renderLedgerSummary, renderSummary } from "./summary.js";
import { describeVerdict, renderNotes, renderVerdict } from "./verdict.js";

const RETRY_MILLISECONDS = 2000;
const nextSignal = createSignalSource();

function showContent(jobInfo, announcement, ...content) {
  const hadFocus = getElement("result-body").contains(document.activeElement);
  getElement("introduction").hidden = content.length > 0;
  getElement("announcement").textContent = announcement;
  setChildren(getElement("result-body"), content);
  setDisplayedJob(jobInfo);
  if (hadFocus) getElement("result-title").focus();
}

function resetPanel() {
  hideReport();
  setRunning(false);
  return nextSignal();
}

const showMessage = (severity, text) => showContent(null, text, createNotice(severity, text));

function setUrlHash(hash) {
  if (hash !== location.hash) history.pushState(null, "", location.pathname + hash);
}

function showFinishedJob(job, jobInfo) {
  const handleDeleted = () => {
    resetPanel();
    setUrlHash("");
    showMessage("info", "The job has been deleted.");
  };
  const prepareForm = () => showFormOfJob(job);
  if (job.status !== "succeeded") {
    const notice =
      job.status === "failed" ? renderFailure(job.error, prepareForm) : createNotice("info", "The run was cancelled.");
    return showContent(jobInfo, notice.textContent, notice, renderDeleteControl(job, handleDeleted));
  }
  const { result } = job;
  showContent(
    jobInfo,
    describeVerdict(result)[1],
    renderVerdict(result, prepareForm),
    renderAcknowledgeButton(result.verdict),
    job.analysis === "fit" && renderSuggestionButton(result.verdict),
    renderSummary(job),
    renderNotes(result),
    job.analysis === "fit" && result.estimates && renderPredictionForm(job),
    renderLedgerSummary(result),
    renderExportControls(job, handleDeleted),
  );
  showJobReport(job);
}

function showProgress(id, jobInfo) {
  const [progressBar, stageLabel] = [createElement("progress", { "aria-label": "Progress" }), createHint("Starting…")];
  const showStage = (text) => (stageLabel.textContent = text);
  const cancelJob = () => fetchJson(`jobs/${id}/cancel`, { method: "POST" }).catch((error) => showStage(error.message));
  showContent(jobInfo, "Running", progressBar, stageLabel, createRow(createButton("Cancel", cancelJob)));
  return { progressBar, showStage };
}

async function pollJob(id) {
  const signal = resetPanel();
  const jobInfo = createJobInfo(id, () => fetchJson(`jobs/${id}/request`));
  setRunning(true);
  const { progressBar, showStage } = showProgress(id, jobInfo);
  for (;;) {
    let job;
    try {
      job = await fetchJson(`jobs/${id}`, { headers: { Prefer: "wait=1" }, signal });
    } catch (error) {
      if (error.status === 0 || error.status >= 500) {
        showStage("The service is not responding. The job is not affected. Retrying…");
        await sleep(RETRY_MILLISECONDS, signal);
        continue;
      }
      setRunning(false);
      const notFoundMessage =
        "This result was not found. It may have been deleted or have expired, or belong to another API key.";
      return showMessage("error", error.status === 404 ? notFoundMessage : error.message);
    }
    if (job.finished_at) {
      setRunning(false);
      return showFinishedJob(job, jobInfo);
    }
    progressBar.value = job.progress;
    showStage(job.status === "queued" ? "Queued…" : `${formatProportion(job.progress, 0)}: ${job.stage ?? "starting"}`);
    await sleep(50, signal);
  }
}

const getBiasHash = (request) => `#bias=${encodeURIComponent(stringifyJson(request))}`;

function showBias(request, response) {
  const jobInfo = createJobInfo(getBiasHash(request), () => ({ ...request, analysis: "bias" }));
  showContent(jobInfo, "The bias has been calculated.", renderBias(request, response));
  showBiasReport(request);
}

/** Reference bias is not stored, so its URL contains the whole request. */
async function loadBias(encodedRequest) {
  const signal = resetPanel();
  try {
    const request = parseJson(decodeURIComponent(encodedRequest));
    showBias(request, await fetchJson("reference-bias", { json: request, signal }));
  } catch (error) {
    const isInvalidLink = !(error instanceof ApiError) || [400, 422].includes(error.status);
    showMessage("error", isInvalidLink ? "This link is incomplete or has been altered." : error.message);
  }
}

/** Throws an ApiError if the request is rejected. The previous result stays visible until it is accepted. */
export async function submitRequest({ analysis, body, signature }) {
  setRunning(true);
  const response = await fetchJson(analysis.path, buildFetchOptions(body)).finally(() => setRunning(false));
  if (analysis.path === "jobs") {
    recordRun(response.id, signature);
    setUrlHash(`#job=${response.id}`);
    pollJob(response.id);
  } else {
    recordRun(getBiasHash(body), signature);
    setUrlHash(getBiasHash(body));
    resetPanel();
    showBias(body, response);
  }
  getElement("result-title").focus({ preventScroll: true });
  const { top } = getElement("result").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) getElement("result").scrollIntoView();
}

export function loadJobFromUrl() {
  if (location.hash.startsWith("#bias=")) return loadBias(location.hash.slice("#bias=".length));
  const [, id] = location.hash.match(/^#job=([\w-]+)/) ?? [];
  if (!id) {
    resetPanel();
    return showContent(null, "");
  }
  pollJob(id);
  if (!getDisplayedJob().signature) getElement("result-title").focus();
}
