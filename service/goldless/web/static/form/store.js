// The form state: raw input by field name. A name starts with its scope: `study`, `plan`, `bias`, or `page` for
// view state. Hidden fields keep their values. Field names are a storage format, so they must not be renamed.

import { readStorage, writeStorage } from "../lib/storage.js";

const values = readStorage("form") ?? {};
const listeners = [];

const getScope = (field) => field.split(".")[0];

export const getField = (field, fallback = "") => values[field] ?? fallback;

export function setField(field, value) {
  values[field] = value;
  values[`${getScope(field)}.edited`] = true;
}

export const addChangeListener = (listener) => listeners.push(listener);

/** `renderMode` is "all", "none", or "others" to re-render every section except the one that has focus. */
export function notifyListeners(renderMode = "all") {
  for (const listener of listeners) listener(renderMode);
}

export function updateField(field, value, renderMode) {
  const isFirstEdit = !getField(`${getScope(field)}.edited`);
  setField(field, value);
  notifyListeners(isFirstEdit && renderMode === "none" ? "others" : renderMode);
}

/** Returns the entries of the store whose field name starts with `prefix` and a dot. */
export const getFieldEntries = (prefix) => Object.entries(values).filter(([field]) => field.startsWith(`${prefix}.`));

/** Returns the backups of a scope or a field, newest first, each with its `value` and the time `savedAt`. */
export const getBackups = (name) => values.backups[name] ?? [];

export function addBackup(name, value) {
  values.backups[name] = [{ value, savedAt: Date.now() }, ...getBackups(name)];
}

export function removeBackup(name, backup) {
  values.backups[name] = getBackups(name).filter((other) => other !== backup);
}

function clearScope(scope) {
  const entries = getFieldEntries(scope);
  if (values[`${scope}.edited`]) addBackup(scope, Object.fromEntries(entries));
  for (const [field] of entries) delete values[field];
}

/** Clears `scope` and calls `populate`. Values that the user edited are saved as a backup. */
export function resetScope(scope, populate) {
  clearScope(scope);
  populate?.();
  delete values[`${scope}.edited`];
  notifyListeners();
}

export function restoreBackup(scope, backup) {
  removeBackup(scope, backup);
  clearScope(scope);
  Object.assign(values, backup.value);
  notifyListeners();
}

/** If the storage quota is exceeded, the current input takes priority over the backups. */
export const persistForm = () => writeStorage("form", values) || writeStorage("form", { ...values, backups: {} });

// Storage format 1 has at most one backup per scope, in the field `aside.<scope>`.
values.backups ??= {};
for (const [field, value] of getFieldEntries("aside")) {
  if (value) addBackup(field.replace("aside.", ""), value);
  delete values[field];
}

addEventListener("pagehide", persistForm);
