// Renders the request as a curl command.

import { getApiKey } from "../lib/api-key.js";
import { createButton, createElement, createHint, createRow, getElement, setChildren } from "../lib/dom.js";
import { createCopyButton, downloadFile } from "../lib/download.js";
import { stringifyJson } from "../lib/json.js";

const MAX_INLINE_LENGTH = 50_000;

/** Formats JSON with one top-level key, or one data row, per line. */
function formatBody(body) {
  const formatValue = (key) =>
    key === "data"
      ? `[\n    ${body.data.map((dataRow) => stringifyJson(dataRow)).join(",\n    ")}\n  ]`
      : stringifyJson(body[key]);
  const lines = Object.keys(body)
    .filter((key) => body[key] !== undefined)
    .map((key) => `  "${key}": ${formatValue(key)}`);
  return `{\n${lines.join(",\n")}\n}\n`;
}

/** A quoted here-document disables shell expansion, and no line of the JSON can equal its delimiter. */
function formatCommand(path, json) {
  const url = new URL(`v1/${path}`, location.origin + location.pathname).href.replaceAll("'", "%27");
  return [
    `curl -sS --fail-with-body --globoff '${url}'`,
    "-H 'Content-Type: application/json'",
    path === "jobs" && "-H 'Prefer: wait=60'",
    getApiKey() && '-H "Authorization: Bearer $API_KEY"',
    json.length > MAX_INLINE_LENGTH ? "--data-binary @job.json\n" : `--data-binary @- <<'JSON'\n${json}JSON\n`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

export function renderCommand({ analysis, builder, body }) {
  if (!getElement("command").open) return;
  if (builder.errors.length)
    return setChildren(getElement("command-body"), createHint("The command appears here once the form is complete."));
  const json = formatBody(body);
  const attributes = { readonly: true, rows: 10, wrap: "off", "aria-label": "curl command" };
  const textarea = createElement("textarea", attributes, formatCommand(analysis.path, json));
  setChildren(
    getElement("command-body"),
    createHint(
      "For bash or zsh.",
      getApiKey() && " Set API_KEY to your key first.",
      json.length > MAX_INLINE_LENGTH &&
        " This job is large, so download it to the directory where you run the command.",
    ),
    textarea,
    createRow(
      createButton("Download job.json", () => downloadFile(json, "job.json")),
      createCopyButton("Copy the command", textarea),
    ),
  );
}
