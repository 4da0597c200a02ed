// Shows the HTML report in a sandboxed iframe. It is fetched because an iframe request cannot carry the API key.

import { createSignalSource, fetchBlob } from "../lib/api.js";
import { createButton, createElement, createHint, createRow, getElement, setChildren } from "../lib/dom.js";
import { downloadFile } from "../lib/download.js";
import { getEntries, getEntry } from "../lib/json.js";

const nextSignal = createSignalSource();

export function hideReport() {
  nextSignal();
  getElement("report").hidden = true;
  setChildren(getElement("report"));
}

function createFrame(html) {
  const frame = createElement("iframe", {
    title: "Report",
    src: "report-frame",
    sandbox: "allow-same-origin allow-modals",
  });
  function writeDocument() {
    const root = frame.contentDocument.documentElement;
    root.innerHTML = html;
    new ResizeObserver(() => (frame.style.height = `${root.offsetHeight + 2}px`)).observe(root);
  }
  frame.addEventListener("load", writeDocument, { once: true });
  return frame;
}

/** The name of each control is the query parameter that it sets. */
function renderOptions({ analysis, result, usable }) {
  const renderOption = (...content) => createElement("label", { class: "checkbox hint" }, content);
  if (!usable) {
    const checkbox = createElement("input", { type: "checkbox", name: "unreliable", value: "true" });
    return (
      analysis !== "plan" &&
      renderOption(checkbox, "Show the unreliable numbers too. They are for troubleshooting, and are not results.")
    );
  }
  const fit = analysis === "compare" ? getEntry(result.models, result.best) : result;
  const tests = getEntries(fit.estimates?.tests)
    .filter(([, { auc }]) => !auc)
    .map(([name]) => createElement("option", { value: name }, name));
  const referenceSelect = createElement(
    "select",
    { name: "reference" },
    createElement("option", { value: "" }, "chosen automatically"),
    tests,
  );
  return tests.length > 1 && renderOption("Compare with this test taken as perfect:", referenceSelect);
}

/** `optionControls` set the query parameters of the request for `path`, whose body is `json` if that is given. */
function showReport(path, fileName, { optionControls, json }) {
  const [toolbar, options, body] = [
    createElement("div"),
    createElement("form", { onchange: loadReport }, optionControls),
    createElement("div"),
  ];

  async function loadReport() {
    const query = new URLSearchParams([...new FormData(options)].filter(([, value]) => value));
    setChildren(toolbar);
    setChildren(body, createHint("Loading the report…"));
    try {
      const report = await fetchBlob(`${path}?${query}`, { json, signal: nextSignal() });
      const frame = createFrame(await report.text());
      const downloadReport = () => downloadFile(report, fileName);
      setChildren(
        toolbar,
        createRow(
          createButton("Download the report", downloadReport),
          createButton("Print", () => frame.contentWindow.print()),
        ),
      );
      setChildren(body, frame);
    } catch (error) {
      setChildren(
        body,
        createElement("p", { class: "error-message", role: "alert" }, error.message),
        createRow(createButton("Try again", loadReport)),
      );
    }
  }

  setChildren(
    getElement("report"),
    createElement("div", { class: "card-header" }, createElement("h2", {}, "Full report"), toolbar),
    options,
    body,
  );
  getElement("report").hidden = false;
  loadReport();
}

export const showJobReport = (job) =>
  showReport(`jobs/${job.id}/report`, `${job.usable ? "" : "unreliable-"}report-${job.id}.html`, {
    optionControls: renderOptions(job),
  });

export const showBiasReport = (request) =>
  showReport("reference-bias/report", "reference-bias.html", { json: request });
