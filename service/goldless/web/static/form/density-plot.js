// Plots the density of a prior as SVG.

import { createSvgElement, listIndices } from "../lib/dom.js";

const [WIDTH, BASELINE_Y, PEAK_HEIGHT, MARGIN, POINT_COUNT] = [220, 44, 38, 8, 120];

const scaleX = (proportion) => (MARGIN + proportion * (WIDTH - 2 * MARGIN)).toFixed(1);

/** Each returns the `center` of a distribution, and its log density up to a constant. */
const describeBeta = ([a, b]) => ({
  center: a / (a + b),
  getLogDensity: (proportion) => (a - 1) * Math.log(proportion) + (b - 1) * Math.log1p(-proportion),
});
const describeLogitNormal = ([mean, sd]) => ({
  center: 1 / (1 + Math.exp(-mean)),
  getLogDensity: (proportion) =>
    -0.5 * ((Math.log(proportion / (1 - proportion)) - mean) / sd) ** 2 - Math.log(proportion * (1 - proportion)),
});

function buildDensityPath({ center, getLogDensity }, [lower, upper] = [0, 1]) {
  // The center is included because a narrow peak could fall between the grid points.
  const proportions = [
    ...listIndices(POINT_COUNT).map((index) => lower + ((index + 0.5) / POINT_COUNT) * (upper - lower)),
    center,
  ]
    .filter((proportion) => proportion > lower && proportion < upper)
    .sort((first, second) => first - second);
  const logDensities = proportions.map(getLogDensity);
  const maxLogDensity = Math.max(...logDensities);
  const points = proportions.map(
    (proportion, index) =>
      `${scaleX(proportion)},${(BASELINE_Y - PEAK_HEIGHT * Math.exp(logDensities[index] - maxLogDensity)).toFixed(1)}`,
  );
  return `M${scaleX(lower)},${BASELINE_Y}L${points.join(" ")} ${scaleX(upper)},${BASELINE_Y}`;
}

export function renderDensityPlot({ beta, logit_normal: logitNormal, range: bounds, fixed }, description) {
  const path =
    fixed === undefined
      ? buildDensityPath(beta ? describeBeta(beta) : describeLogitNormal(logitNormal), bounds)
      : `M${scaleX(fixed)},${BASELINE_Y}v-${PEAK_HEIGHT}`;
  return createSvgElement(
    "svg",
    { class: "density-plot", viewBox: `0 0 ${WIDTH} 60`, role: "img", "aria-label": description },
    createSvgElement("line", { x1: scaleX(0), x2: scaleX(1), y1: BASELINE_Y, y2: BASELINE_Y }),
    createSvgElement("path", { d: path }),
    [0, 0.5, 1].map((proportion) => createSvgElement("text", { x: scaleX(proportion), y: 57 }, String(proportion))),
  );
}
