// The reference bias result. It is calculated in the request, and is not a job.

import { createButton, createElement, createHint, createRow, createTable } from "../lib/dom.js";
import { downloadFile } from "../lib/download.js";
import { stringifyJson } from "../lib/json.js";
import { formatDecimal, formatInteger, formatPercentagePoints, formatProportion } from "../lib/numbers.js";
import { createReportButton, renderLinkRow } from "./export.js";

const METRIC_LABELS = { sensitivity: "Sensitivity", specificity: "Specificity", prevalence: "Prevalence" };

function renderSeries(title, heading, series, formatLabel) {
  const renderRow = (entry) => [
    formatLabel(entry),
    ...Object.keys(METRIC_LABELS).map((key) => formatProportion(entry.apparent[key])),
  ];
  return createElement(
    "details",
    {},
    createElement("summary", {}, title),
    createTable(title, [heading, ...Object.values(METRIC_LABELS)], series.map(renderRow), "numeric"),
  );
}

export function renderBias(request, response) {
  const trueValues = { ...request.test, prevalence: request.prevalence };
  const { apparent, bias, reference, misclassified, subjects, by_components: byComponents } = response;
  const renderRow = ([key, label]) => [
    label,
    formatProportion(trueValues[key]),
    createElement("strong", {}, formatProportion(apparent[key])),
    formatPercentagePoints(bias[key]),
  ];
  return [
    createElement("p", { class: "lead" }, "Apparent values against this reference"),
    createTable(
      "Bias",
      ["Parameter", "True", "Apparent", "Bias, in points"],
      Object.entries(METRIC_LABELS).map(renderRow),
      "numeric",
    ),
    createHint(
      `The reference itself has a sensitivity of ${formatProportion(reference.sensitivity)} and a specificity of ` +
        `${formatProportion(reference.specificity)}. Of ${formatInteger(subjects)} subjects it would give ` +
        `${formatDecimal(misclassified.false_negatives)} false negatives and ` +
        `${formatDecimal(misclassified.false_positives)} false positives.`,
    ),
    byComponents.length > 1 &&
      renderSeries(
        "Apparent values by number of tests in the reference",
        "Tests",
        byComponents,
        (entry) => entry.components,
      ),
    renderSeries("Apparent values at other prevalences", "True prevalence", response.by_prevalence, (entry) =>
      formatProportion(entry.prevalence),
    ),
    createElement(
      "div",
      { class: "export-controls" },
      renderLinkRow(),
      createRow(
        createReportButton(),
        createButton("JSON", () => downloadFile(stringifyJson(response, 2), "reference-bias.json"), {
          "aria-label": "Download JSON",
        }),
      ),
    ),
  ];
}
