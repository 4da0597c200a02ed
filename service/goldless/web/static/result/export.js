// Controls to share, download or delete a job.

import { fetchBlob, fetchJson } from "../lib/api.js";
import { createButton, createElement, createRow, getElement } from "../lib/dom.js";
import { createCopyButton, downloadFile } from "../lib/download.js";

function scrollToReport() {
  getElement("report").focus({ preventScroll: true });
  getElement("report").scrollIntoView();
}

/** Returns an element for error messages, and a function that wraps an async action to report its errors there. */
function createErrorReporter() {
  const errorMessage = createElement("p", { class: "error-message", role: "alert" });
  const catchErrors = (action) => () => {
    errorMessage.textContent = "";
    action().catch((error) => (errorMessage.textContent = error.message));
  };
  return { errorMessage, catchErrors };
}

function createDeleteButton(job, onDeleted, catchErrors) {
  const deleteJob = catchErrors(async () => {
    if (!confirm("Delete this job and its data from the service? Its link will stop working.")) return;
    await fetchJson(`jobs/${job.id}`, { method: "DELETE" });
    onDeleted();
  });
  return createButton("Delete", deleteJob, { class: "link" });
}

/** A cancelled or failed job has nothing to download, but the service still stores its data. */
export function renderDeleteControl(job, onDeleted) {
  const { errorMessage, catchErrors } = createErrorReporter();
  return createElement(
    "div",
    { class: "export-controls" },
    createRow(createDeleteButton(job, onDeleted, catchErrors)),
    errorMessage,
  );
}

export function renderLinkRow() {
  const attributes = { type: "text", readonly: true, value: location.href, "aria-label": "Link to this result" };
  const link = createElement("input", attributes);
  return createRow(link, createCopyButton("Copy link", link));
}

export const createReportButton = () => createButton("Go to the report", scrollToReport);

export function renderExportControls(job, onDeleted) {
  const { errorMessage, catchErrors } = createErrorReporter();
  const createDownloadHandler = (path, name) =>
    catchErrors(async () =>
      downloadFile(await fetchBlob(`jobs/${job.id}${path}`), `${job.usable ? "" : "unreliable-"}${name}`),
    );
  const hasDraws = job.analysis === "fit" || (job.analysis === "compare" && job.usable);
  return createElement(
    "div",
    { class: "export-controls" },
    renderLinkRow(),
    createRow(
      createReportButton(),
      createButton("JSON", createDownloadHandler("", `result-${job.id}.json`), { "aria-label": "Download JSON" }),
      job.usable &&
        createButton("CSV", createDownloadHandler("/estimates", `estimates-${job.id}.csv`), {
          "aria-label": "Download the estimates as CSV",
        }),
      hasDraws &&
        createButton(
          job.usable ? "Draws" : "Unreliable draws",
          createDownloadHandler(`/draws${job.usable ? "" : "?unreliable=true"}`, `draws-${job.id}.csv`),
          {
            "aria-label": `Download ${job.usable ? "draws" : "unreliable draws"}`,
          },
        ),
      createDeleteButton(job, onDeleted, catchErrors),
    ),
    errorMessage,
  );
}
