// The form header: the analysis description, its example datasets, and the view toggle.

import { fetchJson } from "../lib/api.js";
import { createButton, createElement, createHint, createRow } from "../lib/dom.js";
import { createSelect, createToggleGroup } from "./controls.js";
import { isFileSource } from "./data.js";
import { getBackups, getField, notifyListeners, resetScope, restoreBackup, setField } from "./store.js";

const VIEWS = [
  ["simple", "Simple"],
  ["advanced", "Advanced"],
];
const SHORT_TITLES = {
  "hui-walter": "Hui and Walter",
  "walter-irwig": "Walter and Irwig",
  melioidosis: "Melioidosis",
  pregnancy: "Pregnancy",
  "meta-analysis": "Meta-analysis",
  freedom: "Freedom from disease",
};

let examples = [];

export async function loadExamples() {
  ({ examples } = await fetchJson("examples"));
  notifyListeners("others");
}

/** The newest backups of own input and of a modified example each have a button; older ones are in a select. */
function renderRestoreControls(scope) {
  const backups = getBackups(scope);
  const describeBackup = ({ value }) => (value[`${scope}.example`] ? "the modified example" : "your previous input");
  const newestBackups = [...Map.groupBy(backups, describeBackup).values()].map(([backup]) => backup);
  const attributes = { "data-focus-fallback": "page.clear" };
  const renderButton = (backup) =>
    createButton(`Restore ${describeBackup(backup)}`, () => restoreBackup(scope, backup), {
      class: "link",
      ...attributes,
    });
  const toOption = (backup) => {
    const name = backup.value["study.file"]?.name ?? describeBackup(backup);
    return [backup, `${new Date(backup.savedAt).toLocaleTimeString("en-GB")}: ${name}`];
  };
  const olderOptions = backups.filter((backup) => !newestBackups.includes(backup)).map(toOption);
  const options = [[null, "Restore older input…"], ...olderOptions];
  const onSelect = (backup) => restoreBackup(scope, backup);
  return [
    newestBackups.map(renderButton),
    olderOptions.length > 0 &&
      createSelect("page.restore", options, null, onSelect, { "aria-label": "Restore older input", ...attributes }),
  ];
}

export function renderFormHeader({ name: analysis, title, description: analysisDescription, scope, load }) {
  const renderExampleButton = ({ name, title: fullTitle, description, citation, job }) => {
    const loadExample = () => {
      load(job);
      setField(`${scope}.example`, `${description} ${citation}.`);
    };
    return createButton(SHORT_TITLES[name] ?? fullTitle, () => resetScope(scope, loadExample), {
      class: "chip",
      "data-field": `example.${name}`,
    });
  };
  const matchingExamples = examples.filter(({ job }) => (job.analysis ?? "fit") === analysis);
  const attribution = !(scope === "study" && isFileSource()) && getField(`${scope}.example`);
  return createElement(
    "section",
    { class: "form-header" },
    createElement(
      "div",
      { class: "card-header" },
      createElement("h2", {}, title),
      createToggleGroup("page.view", VIEWS, { "aria-label": "View" }),
    ),
    createHint(analysisDescription),
    createRow(
      matchingExamples.length > 0 && [
        createElement("span", { class: "hint" }, "Example data"),
        matchingExamples.map(renderExampleButton),
      ],
      createButton("Clear", () => resetScope(scope), { class: "link", "data-field": "page.clear" }),
      renderRestoreControls(scope),
    ),
    attribution &&
      createElement(
        "p",
        { class: "hint attribution" },
        getField(`${scope}.edited`) && "Modified from the example data. ",
        attribution,
      ),
  );
}
