// One estimate: its median and its interval.

import { createElement, createSvgElement } from "../lib/dom.js";
import { formatProportion } from "../lib/numbers.js";

/** Above this number, the summary leaves the estimates of each population to the report. */
export const MAX_POPULATIONS = 8;

export const renderInterval = ({ median, lower, upper }, formatValue) => [
  createElement("strong", {}, formatValue(median)),
  " ",
  createElement("small", {}, `${formatValue(lower)} to ${formatValue(upper)}`),
];

/** Renders the summary of a quantity from 0 to 1, with a bar for its interval. */
export function renderEstimate(summary, formatValue = formatProportion) {
  const { median, lower, upper, fixed } = summary;
  if (fixed)
    return [createElement("strong", {}, formatValue(median)), createElement("small", {}, "fixed, not estimated")];
  const toCssPercent = (proportion) => `${100 * proportion}%`;
  const intervalBar = createSvgElement(
    "svg",
    { class: "interval", "aria-hidden": "true" },
    createSvgElement("rect", { class: "track", y: 2, width: toCssPercent(1), height: 6 }),
    createSvgElement("rect", { x: toCssPercent(lower), y: 2, width: toCssPercent(upper - lower), height: 6 }),
    createSvgElement("line", { x1: toCssPercent(median), x2: toCssPercent(median), y1: 0, y2: 10 }),
  );
  return [renderInterval(summary, formatValue), intervalBar];
}

export const renderAccuracy = ({ sensitivity, specificity }) => [
  renderEstimate(sensitivity),
  renderEstimate(specificity),
];

/** Renders a row header with a smaller second line. */
export const renderLabel = (name, detail) => [name, detail && [" ", createElement("small", {}, detail)]];
