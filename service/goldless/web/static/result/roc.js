// The AUC and the best cut-off of each ordinal or continuous test.

import { createElement, createHint, createTable } from "../lib/dom.js";
import { isolateName } from "../lib/messages.js";
import { formatDecimal, formatProportion } from "../lib/numbers.js";
import { renderEstimate, renderLabel } from "./estimate.js";

const CRITERION_LABELS = {
  youden: "best by Youden's index",
  cost: "best by cost",
  sensitivity: "best for the required sensitivity",
  specificity: "best for the required specificity",
};

const getCutoffLabel = ({ cutoffs }, value) =>
  cutoffs.find(({ cutoff }) => cutoff === value).label.replace(" ", "\u00a0");

function describePlausibleCutoffs(plausible) {
  const ends = [plausible[0], plausible.at(-1)];
  if (typeof ends[0] === "number") ends.sort((first, second) => first - second);
  return `could be from ${ends.map((end) => isolateName(String(end))).join(" to ")}`;
}

/** Returns the cut-off at which the sensitivity and specificity of `test` hold, or undefined for a binary test. */
export const describeCutoff = (test) => test.cutoffs && `positive if ${getCutoffLabel(test, test.cutoff)}`;

function renderBestCutoff(test) {
  if (!test.best_cutoff) return "None meets the requirement";
  const { label, cutoff, plausible, sensitivity, specificity } = test.best_cutoff;
  const details = [
    plausible.length > 1 && describePlausibleCutoffs(plausible),
    cutoff !== test.cutoff &&
      `sensitivity ${formatProportion(sensitivity.median)}, specificity ${formatProportion(specificity.median)}`,
  ];
  return [
    createElement("strong", {}, label),
    details.map((detail) => detail && [" ", createElement("small", {}, detail)]),
  ];
}

/** `tests` are the [name, estimates] of all tests. */
export function renderRocSummary(tests) {
  const renderRow = ([name, test]) => [
    renderLabel(name, CRITERION_LABELS[test.best_cutoff?.criterion]),
    renderEstimate(test.auc, (value) => formatDecimal(value, 3)),
    renderBestCutoff(test),
  ];
  const rows = tests.filter(([, { auc }]) => auc).map(renderRow);
  return (
    rows.length > 0 && [
      createTable("AUC and best cut-off", ["Test", "AUC", "Best cut-off"], rows, "estimates"),
      createHint(
        "The area under the ROC curve (AUC) is 0.5 for a useless test and 1 for a perfect one. " +
          "The report has the curve, and the accuracy at every cut-off.",
      ),
    ]
  );
}
