// Controls bound to the store. `data-field` identifies a control; its errors go in the nearest `data-errors` element.

import { appendChildren, createButton, createElement } from "../lib/dom.js";
import { getField, notifyListeners, setField, updateField } from "./store.js";

export function createTextInput(field, attributes = {}, renderMode = "none") {
  const input = createElement("input", { type: "text", "data-field": field, autocomplete: "off", ...attributes });
  input.value = getField(field);
  input.addEventListener("input", () => updateField(field, input.value, renderMode));
  return input;
}

export const createNumberInput = (field, attributes) =>
  createTextInput(field, { inputmode: "decimal", class: "number", ...attributes });

/** A text input that is not bound to the store, and calls `onCommit` with its changed value on blur or Enter. */
export function createCommitInput(field, value, onCommit, attributes) {
  function commit({ target }) {
    if (target.value === target.defaultValue) return;
    target.defaultValue = target.value;
    // Deferred, so that focus has moved to the next control before the form is re-rendered.
    setTimeout(() => onCommit(target.value.trim()));
  }
  return createElement("input", {
    type: "text",
    "data-field": field,
    "data-uncommitted": true,
    autocomplete: "off",
    value,
    onblur: commit,
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && commit(event),
    ...attributes,
  });
}

/** `options` is an array of [value, label]. */
export function createSelect(field, options, selectedValue, onSelect, attributes = {}) {
  return createElement(
    "select",
    { "data-field": field, onchange: (event) => onSelect(options[event.target.selectedIndex][0]), ...attributes },
    options.map(([value, label]) => createElement("option", { selected: value === selectedValue }, label)),
  );
}

/** Falls back to the first option if the field is unset or its value is no longer among `options`. */
export const getSelectedValue = (field, options) =>
  (options.find(([value]) => value === getField(field)) ?? options[0])[0];

export const createBoundSelect = (field, options, attributes) =>
  createSelect(field, options, getSelectedValue(field, options), (value) => updateField(field, value), attributes);

export function createCheckbox(field, label, checked, onToggle) {
  const onchange = (event) => onToggle(event.target.checked);
  const input = createElement("input", { type: "checkbox", "data-field": field, checked, onchange });
  return createElement("label", { class: "checkbox" }, input, createElement("span", {}, label));
}

export const createBoundCheckbox = (field, label, defaultValue = false) =>
  createCheckbox(field, label, getField(field, defaultValue), (isChecked) => updateField(field, isChecked));

export function createLabelledField(label, control) {
  control.setAttribute("aria-label", control.getAttribute("aria-label") ?? label);
  return createElement("label", { class: "field" }, createElement("span", {}, label), control);
}

export const createNumberField = (label, field, placeholder) =>
  createLabelledField(label, createNumberInput(field, { placeholder }));

export const createFieldset = (field, legend, ...children) =>
  createElement(
    "fieldset",
    { "data-field": field, "data-errors": true, tabindex: -1 },
    createElement("legend", {}, legend),
    children,
  );

export const createFieldRow = (...children) =>
  createElement("div", { "data-errors": true }, createElement("div", { class: "row" }, children));

export function createToggleGroup(field, options, attributes = {}) {
  const renderOption = ([value, label]) =>
    createButton(label, () => updateField(field, value), {
      "data-field": `${field}.${value}`,
      "aria-pressed": String(value === getSelectedValue(field, options)),
    });
  return createElement("div", { class: "toggle-group", role: "group", ...attributes }, options.map(renderOption));
}

export function createDisclosure(name, summary, ...children) {
  const field = `page.open.${name}`;
  const ontoggle = (event) => setField(field, event.target.open);
  return createElement(
    "details",
    { open: getField(field, false), ontoggle },
    createElement("summary", { "data-field": field }, summary),
    children,
  );
}

/** A disclosure that calls `renderContent` only once it is open. */
export function createLazyDisclosure(name, summary, renderContent) {
  const details = createDisclosure(name, summary);
  const render = () => appendChildren(details, renderContent());
  if (details.open) render();
  else details.addEventListener("toggle", render, { once: true });
  return details;
}

/** Returns the `id` and the field `prefix` of each item in a user-extensible list. */
export const getListItems = (field, defaultCount = 1) =>
  getField(field, [...Array(defaultCount).keys()]).map((id) => ({ id, prefix: `${field}.${id}` }));

/** Appends an item to a list, and returns its field prefix. */
export function addListItem(field, defaultCount) {
  const id = getField(`${field}.next`, 100);
  setField(`${field}.next`, id + 1);
  setField(field, [...getListItems(field, defaultCount).map((item) => item.id), id]);
  return `${field}.${id}`;
}

export function createAddButton(label, field, defaultCount = 1) {
  function addItem() {
    addListItem(field, defaultCount);
    notifyListeners();
  }
  return createButton(label, addItem, { class: "link", "data-field": `${field}.add` });
}

export function createRemoveButton(label, field, id, defaultCount = 1) {
  const remainingIds = getListItems(field, defaultCount).flatMap((item) => (item.id === id ? [] : [item.id]));
  // Focus moves to the add button when this button is removed.
  return createButton("Remove", () => updateField(field, remainingIds), {
    class: "link",
    "aria-label": label,
    "data-focus-fallback": `${field}.add`,
  });
}

export function setListItems(field, list, setItem) {
  setField(field, [...list.keys()]);
  list.forEach((item, id) => setItem(`${field}.${id}`, item));
}

export function setNumber(field, number) {
  if (number !== undefined) setField(field, String(number));
}
