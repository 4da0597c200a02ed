// A new subject's probability of disease, from POST /v1/jobs/{id}/predictions. The inputs are never stored.

import { createLabelledField } from "../form/controls.js";
import { createSignalSource, fetchJson } from "../lib/api.js";
import { createElement, createHint, createRow, setChildren } from "../lib/dom.js";
import { fromEntries, getEntries, getEntry } from "../lib/json.js";
import { renderMessage } from "../lib/messages.js";
import { parseMeasurement } from "../lib/numbers.js";
import { renderEstimate } from "./estimate.js";

const NOT_DONE = [null, "not done"];
const NO_SELECTION = [undefined, "choose…"];
const BINARY_OPTIONS = [NOT_DONE, [1, "positive"], [0, "negative"]];

const toOptions = (values) => values.map((value) => [value, String(value)]);

/** Returns a labelled `element`, and a `read` function that throws if its value is missing or invalid. */
function createInput(name, control, getValue, requirement) {
  function read() {
    const value = getValue();
    if (value !== undefined && !Number.isNaN(value)) return value;
    control.focus();
    throw new Error(`${name}: ${requirement}`);
  }
  return { name, read, element: createLabelledField(name, control) };
}

function createChoiceInput(name, options) {
  const select = createElement(
    "select",
    {},
    options.map(([, label]) => createElement("option", {}, label)),
  );
  return createInput(name, select, () => options[select.selectedIndex][0], "choose a value.");
}

function createTypedInput(name, parseValue, attributes) {
  const input = createElement("input", { type: "text", class: "number", autocomplete: "off", ...attributes });
  return createInput(name, input, () => parseValue(input.value.trim()), "type a number.");
}

function createResultInput(name, scale) {
  if (scale?.type !== "continuous")
    return createChoiceInput(name, scale ? [NOT_DONE, ...toOptions(scale.levels)] : BINARY_OPTIONS);
  // The service parses the text, which may be a titre or a limit such as ">40".
  return createTypedInput(name, (text) => text || null, { placeholder: "not done" });
}

function createCovariateInputs({ curves = [], effects }) {
  const createCovariateInput = ([name, [{ values }]]) =>
    effects.some(({ covariate, level }) => covariate === name && level === null)
      ? createTypedInput(name, parseMeasurement)
      : createChoiceInput(name, [NO_SELECTION, ...toOptions(values)]);
  return [...Map.groupBy(curves, ({ covariate }) => covariate)].map(createCovariateInput);
}

function renderOutput({ disease_probability: probability, notes = [] }) {
  return [
    probability
      ? createElement("p", { class: "estimates" }, "Probability of disease: ", renderEstimate(probability))
      : createElement("p", {}, "The model considers these results impossible, so it gives no probability."),
    notes.map((note) => createHint(renderMessage(note))),
  ];
}

export function renderPredictionForm({ id, result: { estimates, scales } }) {
  const populations = toOptions(getEntries(estimates.prevalence).map(([name]) => name));
  const population = createChoiceInput(
    "Population",
    populations.length > 1 ? [NO_SELECTION, ...populations] : populations,
  );
  const covariates = createCovariateInputs(estimates);
  const results = getEntries(estimates.tests).map(([name]) => createResultInput(name, getEntry(scales, name)));
  const output = createElement("div", { role: "status" });
  const nextSignal = createSignalSource();
  const readValues = (inputs) => fromEntries(inputs.map(({ name, read }) => [name, read()]));

  // A probability must never stay beside the inputs of another subject.
  function clearOutput() {
    setChildren(output);
    return nextSignal();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const signal = clearOutput();
    try {
      const row = {
        population: population.read(),
        covariates: covariates.length ? readValues(covariates) : undefined,
        results: readValues(results),
      };
      const { predictions } = await fetchJson(`jobs/${id}/predictions`, { json: { data: [row] }, signal });
      setChildren(output, renderOutput(predictions[0]));
    } catch (error) {
      const message = error.errors?.[0]?.detail ?? error.message;
      setChildren(output, createElement("p", { class: "error-message" }, renderMessage(message)));
    }
  }

  const inputs = [...(populations.length > 1 ? [population] : []), ...covariates, ...results];
  return createElement(
    "details",
    {},
    createElement("summary", {}, "Probability of disease for a new patient"),
    createElement(
      "form",
      { class: "prediction", "aria-label": "New patient", onsubmit, oninput: clearOutput },
      createHint(
        "For a patient or animal like those in the study. Nothing that you enter here is stored.",
        Object.values(scales ?? {}).some(({ type }) => type === "continuous") &&
          " A measurement may be a limit such as >40, or “negative” if nothing was detected.",
      ),
      createRow(inputs.map(({ element }) => element)),
      createRow(createElement("button", {}, "Calculate the probability")),
      output,
    ),
  );
}
