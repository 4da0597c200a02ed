// The estimates of effects, freedom from disease and the check against an outside grade.

import { createHint, createTable } from "../lib/dom.js";
import { getEntries, getEntry } from "../lib/json.js";
import { isolateName } from "../lib/messages.js";
import { formatCount, formatInteger, formatNumber, formatProportion } from "../lib/numbers.js";
import { MAX_POPULATIONS, renderAccuracy, renderEstimate, renderInterval, renderLabel } from "./estimate.js";

const MAX_ODDS_RATIOS = 12;
const MIN_FREEDOM_PROBABILITY = 0.95;

/** An odds ratio per unit can be close to 1, so it has enough digits to tell the limits of its interval apart. */
function renderOddsRatio(summary) {
  const relativeWidth = (summary.upper - summary.lower) / summary.median;
  const digitCount = Math.min(Math.max(3, 2 - Math.floor(Math.log10(relativeWidth))), 15) || 3;
  return renderInterval(summary, (value) => formatNumber(value, digitCount));
}

export function renderOddsRatios({ effects = [] }) {
  if (!effects.length) return null;
  if (effects.length > MAX_ODDS_RATIOS) return createHint(`The report has the ${effects.length} odds ratios.`);
  const renderRow = ({ on, test, covariate, level, reference, odds_ratio: oddsRatio }) => [
    test === null ? "Prevalence" : `${on === "sensitivity" ? "Sensitivity" : "Specificity"} of ${test}`,
    renderLabel(
      covariate,
      level === null ? "per unit" : `${isolateName(level)} against ${isolateName(String(reference))}`,
    ),
    renderOddsRatio(oddsRatio),
  ];
  return createTable("Odds ratios", ["Effect on", "Covariate", "Odds ratio"], effects.map(renderRow), "estimates");
}

export function renderAccuracyByPopulation([name, { by_population: byPopulation, predicted }]) {
  if (!byPopulation) return null;
  const populations = getEntries(byPopulation).filter(([, { subjects }]) => subjects > 0);
  const isListed = populations.length <= MAX_POPULATIONS;
  const rows = [
    ...(isListed ? populations : []).map(([population, accuracy]) => [population, ...renderAccuracy(accuracy)]),
    ...(predicted ? [[renderLabel("A new population", "predicted"), ...renderAccuracy(predicted)]] : []),
  ];
  const headings = [`${isolateName(name)} in`, "Sensitivity", "Specificity"];
  return [
    rows.length > 0 && createTable(`Accuracy of ${name} by population`, headings, rows, "estimates"),
    !isListed && createHint(`The report has the accuracy of ${name} in each of the ${populations.length} populations.`),
  ];
}

export function renderPrevalence({ prevalence, overall_prevalence: overall, freedom, herd_prevalence: infectedShare }) {
  const populations = getEntries(prevalence);
  const isListed = populations.length <= MAX_POPULATIONS;
  const renderFreedom = (name) =>
    getEntry(freedom, name) === undefined ? "" : formatProportion(getEntry(freedom, name));
  const rows = isListed
    ? populations.map(([name, summary]) => [name, renderEstimate(summary), renderFreedom(name)])
    : [[`All ${formatCount(populations.length, "population")}`, renderEstimate(overall), ""]];
  const headings = ["Population", "Prevalence", isListed && freedom ? "Probability that it is free of disease" : ""];
  const freeCount = Object.values(freedom ?? {}).filter((value) => value >= MIN_FREEDOM_PROBABILITY).length;
  return [
    createTable("Prevalence", headings, rows, "estimates"),
    infectedShare &&
      createTable(
        "Share of the populations",
        ["Populations", "Share", ""],
        [["Infected", renderEstimate(infectedShare), ""]],
        "estimates",
      ),
    freedom &&
      !isListed &&
      createHint(
        `Free of disease with a probability of at least ${formatProportion(MIN_FREEDOM_PROBABILITY, 0)}: ` +
          `${formatCount(freeCount, "population")}. The report has the probability for each.`,
      ),
  ];
}

export function renderGradeCheck([covariate, levels]) {
  const renderRow = ([level, { subjects, disease_probability: probability }]) => [
    level,
    renderEstimate(probability),
    formatInteger(subjects),
  ];
  const headings = [covariate, "Mean probability of disease", "Subjects"];
  return createTable(
    `Probability of disease by ${covariate}`,
    headings,
    getEntries(levels).map(renderRow),
    "estimates",
  );
}
