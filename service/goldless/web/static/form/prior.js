// The fields and the live density plot of one prior. The service converts an elicited prior to a beta distribution.

import { createSignalSource, fetchJson, sleep } from "../lib/api.js";
import { createElement, createHint, createRow, setChildren } from "../lib/dom.js";
import { formatNumber, formatProportion } from "../lib/numbers.js";
import { createBoundSelect, createLabelledField, createNumberField, getSelectedValue, setNumber } from "./controls.js";
import { renderDensityPlot } from "./density-plot.js";
import { RequestBuilder } from "./request-builder.js";
import { getField, setField } from "./store.js";

const KINDS = [
  ["none", "Default"],
  ["statement", "Expert's best guess"],
  ["interval", "Expert's interval"],
  ["beta", "Beta distribution"],
  ["range", "Uniform in a range"],
  ["fixed", "Known exactly"],
  ["logit_normal", "Logit-normal distribution"],
  ["truncated", "Default, within a range"],
  ["free", "May be free of disease"],
];
const INHERITED_KIND = ["inherited", "As in the main priors"];
const CENTRES = [
  ["mode", "most likely value"],
  ["median", "median"],
  ["mean", "mean"],
];
const SIDES = [
  ["above", "above"],
  ["below", "below"],
];
const DEFAULT_CONFIDENCE = 0.95;

const getPriorKind = (prefix) => getSelectedValue(`${prefix}.kind`, KINDS);

export const hasPrior = (prefix) => getPriorKind(prefix) !== "none";

/** Whether a member of a set of priors is taken from the main priors, which it is until a kind is selected. */
export const isInherited = (prefix) => getField(`${prefix}.kind`, INHERITED_KIND[0]) === INHERITED_KIND[0];

export function readPrior(builder, prefix) {
  const kind = getPriorKind(prefix);
  builder.bindField(`${prefix}.kind`);
  if (kind === "none") return undefined;
  if (kind === "fixed") return { fixed: builder.at("fixed").readRequiredNumber(`${prefix}.fixed`) };
  const missingMessage = kind === "free" ? "A value is required." : undefined;
  return {
    ...readDistribution(builder, prefix, kind),
    zero_probability: builder.at("zero_probability").readNumber(`${prefix}.zero_probability`, missingMessage),
  };
}

function readDistribution(builder, prefix, kind) {
  const readPair = (key, ...names) =>
    names.map((name, index) => builder.at(key, index).readRequiredNumber(`${prefix}.${name}`));
  const [lower, upper] = ["lower", "upper"].map((bound, index) =>
    builder.at("range", index).readNumber(`${prefix}.${bound}`),
  );
  builder.at("range").bindField(`${prefix}.lower`);
  const range = lower === undefined && upper === undefined ? undefined : [lower ?? 0, upper ?? 1];
  if (kind === "range") return { beta: [1, 1], range };
  if (kind === "truncated") return { range: range ?? [0, 1] };
  if (kind === "free") return { range };
  if (kind === "logit_normal") return { logit_normal: readPair(kind, "logit_mean", "logit_sd"), range };
  if (kind === "beta") return { beta: readPair("beta", "a", "b"), range };

  const confidence = builder.at("confidence").readNumber(`${prefix}.confidence`) ?? DEFAULT_CONFIDENCE;
  if (kind === "interval") {
    const interval = readPair("interval", "from", "to");
    builder.at("interval").bindField(`${prefix}.from`);
    return { interval, confidence, range };
  }
  const [centre, side] = [getSelectedValue(`${prefix}.centre`, CENTRES), getSelectedValue(`${prefix}.side`, SIDES)];
  return {
    [centre]: builder.at(centre).readRequiredNumber(`${prefix}.value`),
    [side]: builder.at(side).readRequiredNumber(`${prefix}.bound`),
    confidence,
    range,
  };
}

export function setPrior(prefix, prior) {
  const [centre, side] = [CENTRES, SIDES].map((options) => options.find(([key]) => key in prior)?.[0]);
  const { fixed, confidence, beta: [a, b] = [], interval: [from, to] = [], range: [lower, upper] = [] } = prior;
  const { logit_normal: [logitMean, logitSd] = [], zero_probability: zeroProbability } = prior;
  const namedKind = ["interval", "beta", "fixed", "logit_normal"].find((kind) => kind in prior);
  const defaultKind = zeroProbability === undefined ? "truncated" : "free";
  setField(`${prefix}.kind`, centre ? "statement" : (namedKind ?? defaultKind));
  setField(`${prefix}.centre`, centre);
  setField(`${prefix}.side`, side);
  const numbers = { fixed, confidence, a, b, from, to, lower, upper, value: prior[centre], bound: prior[side] };
  Object.assign(numbers, { logit_mean: logitMean, logit_sd: logitSd, zero_probability: zeroProbability });
  for (const [name, number] of Object.entries(numbers)) setNumber(`${prefix}.${name}`, number);
}

function renderFields(prefix, isPrevalence) {
  const renderNumberField = (label, name, placeholder) => createNumberField(label, `${prefix}.${name}`, placeholder);
  const confidenceField = renderNumberField("Confidence", "confidence", DEFAULT_CONFIDENCE);
  const boundFields = [
    renderNumberField("Minimum", "lower", "0"),
    renderNumberField("Maximum", "upper", "1"),
    isPrevalence && renderNumberField("Probability of no disease", "zero_probability", "0"),
  ];
  return {
    statement: () => [
      createRow(
        createLabelledField("The guess is the", createBoundSelect(`${prefix}.centre`, CENTRES)),
        renderNumberField("Best guess", "value"),
      ),
      createRow(
        confidenceField,
        createLabelledField("That it is", createBoundSelect(`${prefix}.side`, SIDES)),
        renderNumberField("Bound", "bound"),
      ),
      createRow(boundFields),
    ],
    interval: () => [
      createRow(confidenceField, renderNumberField("From", "from"), renderNumberField("To", "to")),
      createRow(boundFields),
    ],
    beta: () => [
      createRow(renderNumberField("Shape a", "a"), renderNumberField("Shape b", "b")),
      createRow(boundFields),
    ],
    logit_normal: () => [
      createRow(
        renderNumberField("Mean of the logit", "logit_mean"),
        renderNumberField("Standard deviation", "logit_sd"),
      ),
      createRow(boundFields),
    ],
    range: () => createRow(boundFields),
    truncated: () => createRow(boundFields),
    free: () => createRow(boundFields),
    fixed: () => createRow(renderNumberField("Value", "fixed")),
  }[getPriorKind(prefix)]();
}

/** A modified default is not plotted, because the default may be set elsewhere in the form. */
function isPlottable({ beta, logit_normal: logitNormal, fixed, range: [lower, upper] = [0, 1] }) {
  if (fixed !== undefined) return fixed >= 0 && fixed <= 1;
  const isValid = beta ? beta.every((shape) => shape > 0) : logitNormal?.[1] > 0;
  return isValid && lower >= 0 && lower < upper && upper <= 1;
}

function describePrior({ beta, logit_normal: logitNormal, fixed, range, achieved }) {
  if (fixed !== undefined) return `Fixed at ${formatProportion(fixed)}`;
  const truncation = range ? ` from ${formatNumber(range[0])} to ${formatNumber(range[1])}` : "";
  const median = achieved ? `; median ${formatProportion(achieved.median)}` : "";
  const parameters = (beta ?? logitNormal).map((value) => formatNumber(value)).join(", ");
  return `${beta ? "Beta" : "Logit-normal"}(${parameters})${truncation}${median}`;
}

/** Errors are ignored here, because validation of the whole job reports them. */
async function updatePreview(prefix, figure, signal) {
  const builder = new RequestBuilder();
  let prior = readPrior(builder, prefix);
  if (builder.errors.length) prior = null;
  if (prior?.confidence !== undefined) {
    const { zero_probability: _, ...statement } = prior;
    figure.classList.add("pending");
    await sleep(120, signal);
    prior = await fetchJson("priors", { json: statement, signal }).catch(() => null);
  }
  figure.classList.remove("pending");
  setChildren(
    figure,
    prior && isPlottable(prior) && [renderDensityPlot(prior, describePrior(prior)), createHint(describePrior(prior))],
  );
}

/** `defaultLabel` replaces "Default" where the lack of a prior means something else. */
export function renderPrior({ field: prefix, label, kind, defaultLabel = KINDS[0][1] }, canInherit) {
  const isPrevalence = kind === "prevalence";
  const kinds = [
    ...(canInherit ? [INHERITED_KIND] : []),
    [KINDS[0][0], defaultLabel],
    ...KINDS.slice(1).filter(([name]) => isPrevalence || name !== "free"),
  ];
  const figure = createElement("div", { class: "preview" });
  const nextSignal = createSignalSource();
  const oninput = () => updatePreview(prefix, figure, nextSignal());
  oninput();
  return createElement(
    "div",
    { class: "prior", role: "group", "aria-label": label, "data-errors": true, oninput },
    createElement(
      "div",
      { class: "prior-header" },
      createElement("span", {}, label),
      createBoundSelect(`${prefix}.kind`, kinds, { "aria-label": `Prior: ${label}` }),
    ),
    hasPrior(prefix) &&
      createElement(
        "div",
        { class: "prior-body" },
        createElement("div", {}, renderFields(prefix, isPrevalence)),
        figure,
      ),
  );
}
