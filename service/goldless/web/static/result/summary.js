// The main estimates of a result; the report has the rest. Unreliable estimates are never read here.

import { DISEASE_CLASSES } from "../form/dependence.js";
import { createElement, createHint, createTable } from "../lib/dom.js";
import { getEntries, getEntry } from "../lib/json.js";
import { formatList, isolateName, quoteName, renderMessage } from "../lib/messages.js";
import { formatCount, formatInteger, formatNumber, formatProportion } from "../lib/numbers.js";
import { renderAccuracyByPopulation, renderGradeCheck, renderOddsRatios, renderPrevalence } from "./effects.js";
import { renderAccuracy, renderLabel } from "./estimate.js";
import { describeCutoff, renderRocSummary } from "./roc.js";

const CLASS_LABELS = new Map(DISEASE_CLASSES);
const MAX_TERMS = 5;
const MIN_TERM_PROBABILITY = 0.25;

/** Results stored before `auto` averaged have no `selection.terms`, and their findings describe the selection. */
function renderDependence({ outcome, terms }) {
  if (outcome !== "averaged") return null;
  const likelyTerms = terms
    .filter(({ probability }) => probability >= MIN_TERM_PROBABILITY)
    .toSorted((first, second) => second.probability - first.probability)
    .slice(0, MAX_TERMS);
  const renderRow = (term) => [
    formatList(term.tests.map(isolateName)),
    CLASS_LABELS.get(term.class),
    formatProportion(term.probability, 0),
  ];
  const headings = ["Most probably dependent", "Among", "Probability"];
  return (
    likelyTerms.length > 0 && createTable("Most probable dependence", headings, likelyTerms.map(renderRow), "numeric")
  );
}

/** Says at which cut-off a test's accuracy holds, and what it stands for if it varies. */
function describeScope(name, test, effects) {
  const describeAccuracy = (accuracy) => {
    const ownEffects = effects.filter((effect) => effect.test === name && effect.on === accuracy);
    if (ownEffects.some(({ hierarchical }) => hierarchical)) return "in a typical population";
    return ownEffects.length > 0 && "averaged over the subjects";
  };
  const [sensitivity, specificity] = ["sensitivity", "specificity"].map(describeAccuracy);
  const variations =
    sensitivity === specificity
      ? [sensitivity]
      : [sensitivity && `sensitivity ${sensitivity}`, specificity && `specificity ${specificity}`];
  return [describeCutoff(test), ...variations].filter(Boolean).join("; ");
}

function renderFit({ estimates, level, selection, effects = [] }) {
  if (!estimates) return null;
  const tests = getEntries(estimates.tests);
  const renderRow = ([name, test]) => [renderLabel(name, describeScope(name, test, effects)), ...renderAccuracy(test)];
  return [
    renderRocSummary(tests),
    createTable("Accuracy", ["Test", "Sensitivity", "Specificity"], tests.map(renderRow), "estimates"),
    tests.map(renderAccuracyByPopulation),
    renderPrevalence(estimates),
    renderOddsRatios(estimates),
    getEntries(estimates.by_covariate).map(renderGradeCheck),
    createHint(
      "Sensitivity is the proportion of diseased subjects who test positive; specificity, the proportion of healthy " +
        "subjects who test negative. " +
        `Each estimate is a median, with the interval that contains the true value with ` +
        `${formatNumber(100 * level)}% probability.`,
    ),
    selection && renderDependence(selection),
  ];
}

function renderComparison({ verdict, best, models, ranking }) {
  if (!verdict.usable || best === null) return null;
  const supportedModels = ranking
    .filter(({ name, supported }) => supported && name !== best)
    .map(({ name }) => quoteName(name));
  return [
    createElement("p", { class: "lead" }, `The model that ranks first is ${quoteName(best)}.`),
    supportedModels.length > 0 && createHint(`The data do not rule out ${formatList(supportedModels)}.`),
    renderFit(getEntry(models, best)),
  ];
}

function renderPlan({ verdict, size_needed: size, target_width: width }) {
  if (!verdict.usable) return null;
  if (size === null) return createHint("The report below gives the width of the intervals at each size.");
  return [
    createElement("p", { class: "lead" }, `${formatInteger(size)} subjects in each population`),
    createHint(
      `This is the smallest simulated size at which the intervals are typically no wider than ` +
        `${formatNumber(100 * width)} percentage points.`,
    ),
  ];
}

const renderClassical = ({ methods }) =>
  Object.values(methods).some(Boolean) && createHint("The report below compares the methods.");

export const renderSummary = ({ analysis, result }) =>
  ({ fit: renderFit, compare: renderComparison, plan: renderPlan, classical: renderClassical })[analysis](result);

/** Only the result of a file has a `ledger`. */
export function renderLedgerSummary({ ledger }) {
  if (!ledger) return null;
  const sentences = [...ledger.summary, ...ledger.notes.map(({ message }) => message)];
  const title = `How the file was read: ${formatInteger(ledger.used)} of ${formatCount(ledger.read, "record")} used`;
  const items = sentences.map((sentence) => createElement("li", {}, renderMessage(sentence)));
  return createElement(
    "details",
    {},
    createElement("summary", {}, title),
    createElement("ul", { class: "hint" }, items),
  );
}
