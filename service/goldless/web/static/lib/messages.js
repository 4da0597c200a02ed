// Replaces the API keys (in backticks) and parameter names (sensitivity[PCR]) in a message with display labels.

import { createElement } from "./dom.js";
import { getEntry } from "./json.js";
import { formatInteger } from "./numbers.js";
import terms from "./terms.js";

const MAX_LISTED_NAMES = 8;
const { keys: KEY_LABELS, parameters: PARAMETER_LABELS } = terms;

/** Called only for the parameters that a finding lists, so a test name with the same syntax is left unchanged. */
function replaceParameterName(message, name) {
  const [, kind, label] = name.match(/^(\w+)\[(.*)\]$/) ?? [];
  if (!getEntry(PARAMETER_LABELS, kind)) return message;
  const replacement = `${PARAMETER_LABELS[kind]} ${label.replace(/,(diseased|healthy)$/, " in the $1")}`;
  return message.split(name).join(replacement);
}

export const renderMessage = (message, parameterNames = []) =>
  parameterNames
    .reduce(replaceParameterName, message)
    .split(/`([a-z_]+(?:\.[a-z_]+)*)`/)
    .map((part, index) =>
      index % 2 ? createElement("em", {}, getEntry(KEY_LABELS, part) ?? part.replaceAll("_", " ")) : part,
    );

// Right-to-left scripts, and the bidirectional embedding and override characters.
const BIDIRECTIONAL_TEXT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200f\u202a-\u202e\u2066-\u2069]/;

/** Isolates a right-to-left name, which would otherwise reorder the numbers beside it. */
export const isolateName = (name) =>
  BIDIRECTIONAL_TEXT.test(name) ? `\u2068${name.replace(/[\u202a-\u202e\u2066-\u2069]/g, "")}\u2069` : name;

export const quoteName = (name) => `“${isolateName(name)}”`;

export const formatList = (items) => new Intl.ListFormat("en-GB").format(items);

export function formatTruncatedList(names) {
  const omittedCount = names.length - MAX_LISTED_NAMES;
  const suffix = omittedCount > 0 ? ` and ${formatInteger(omittedCount)} more` : "";
  return names.slice(0, MAX_LISTED_NAMES).join(", ") + suffix;
}

/** Removes the final sentences that tell an API client which key to set, where the page has a control for it. */
export function removeInstructions(message) {
  const sentences = message.split(/(?<=[.?]) (?=[A-Z])/);
  const end = sentences.findIndex((sentence, index) => index > 0 && /`[a-z_]+`/.test(sentence));
  return end > 0 ? sentences.slice(0, end).join(" ") : message;
}
