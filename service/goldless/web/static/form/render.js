// Renders the form from the store, preserving focus and scroll offsets.

import { ANALYSIS_OPTIONS, buildRequest } from "../analyses/index.js";
import { createButton, createElement, createNotice, getElement, setChildren } from "../lib/dom.js";
import { formatList } from "../lib/messages.js";
import { createToggleGroup } from "./controls.js";
import { findControl, showFieldErrors } from "./errors.js";
import { renderFormHeader } from "./examples.js";
import { describePriors } from "./priors.js";
import { getField, updateField } from "./store.js";

const MODEL_LABELS = {
  independence: "a model without dependence between tests",
  fixed_effect: "dependent pairs of tests",
  random_effect: "dependent groups of tests",
};

/** Advanced settings apply in both views, so the simple view lists those that are set. */
function renderHiddenSettings(body) {
  const settings = [
    ...describePriors(body.priors),
    MODEL_LABELS[body.model?.type],
    (body.dependence ?? body.assume?.dependence) && "dependence between tests",
    (body.assume?.effects ?? body.assume?.covariates ?? (body.assume && body.effects)) && "effects",
    body.assume &&
      (body.assume.herd_prevalence ?? body.priors?.herd_prevalence) !== undefined &&
      "freedom from disease",
    (body.alternative_priors ?? body.leave_out) && "refits",
    (body.sampler ?? body.bootstrap) && "sampling settings",
    (body.level ?? body.reporting?.at_prevalence) !== undefined && "reporting settings",
  ].filter(Boolean);
  const showButton = createButton("Show in the advanced view", () => updateField("page.view", "advanced"), {
    class: "link",
    "data-focus-fallback": "page.view.advanced",
  });
  return settings.length > 0 && createNotice("info", `This analysis also uses ${formatList(settings)}. `, showButton);
}

/** Returns a function that gives the element's replacement its selection and any text that is not yet committed. */
function saveTextState(element) {
  if (!element.matches("input[type=text], textarea")) return () => {};
  const { value, defaultValue, selectionStart, selectionEnd } = element;
  const isUncommitted = "uncommitted" in element.dataset && value !== defaultValue;
  // Removing the element fires blur, which would commit the incomplete text.
  if (isUncommitted) element.defaultValue = value;
  return (replacement) => {
    if (isUncommitted) replacement.value = value;
    replacement.setSelectionRange?.(selectionStart, selectionEnd);
  };
}

export function renderForm(renderMode) {
  const { analysis, body } = buildRequest();
  const focusedElement = document.activeElement;
  const advancedSections =
    getField("page.view") === "advanced" ? analysis.renderAdvanced() : [renderHiddenSettings(body)];
  const sections = [renderFormHeader(analysis), ...analysis.renderSimple(), ...advancedSections].map(
    (section) => section || createElement("div"),
  );
  const focusedTop = focusedElement.getBoundingClientRect().top;
  const oldSections = [...getElement("sections").children];
  const scrollOffsets = [...getElement("sections").querySelectorAll(".scroll-container")].map(
    (container) => container.scrollLeft,
  );

  // The focused text input stays in the DOM, to preserve its caret and any IME composition.
  const preservedSection =
    renderMode === "others" &&
    focusedElement.matches("input[type=text]") &&
    oldSections.find((section) => section.contains(focusedElement));
  const restoreTextState = preservedSection ? null : saveTextState(focusedElement);
  if (preservedSection)
    oldSections.forEach((section, index) => section === preservedSection || section.replaceWith(sections[index]));
  else setChildren(getElement("sections"), sections);
  getElement("sections")
    .querySelectorAll(".scroll-container")
    .forEach((container, index) => scrollOffsets[index] && (container.scrollLeft = scrollOffsets[index]));
  setChildren(getElement("analyses"), createToggleGroup("page.analysis", ANALYSIS_OPTIONS, { class: "tabs" }));
  getElement("run").textContent = analysis.submitLabel;

  showFieldErrors();

  if (focusedElement.isConnected) return;
  const focusTarget = findControl(focusedElement.dataset.field) || findControl(focusedElement.dataset.focusFallback);
  if (!focusTarget) return;
  focusTarget.focus({ preventScroll: true });
  restoreTextState(focusTarget);
  // The browser's scroll anchoring does not survive the replacement of its anchor.
  if (focusTarget.dataset.field === focusedElement.dataset.field && focusedTop > 0 && focusedTop < innerHeight)
    scrollBy(0, focusTarget.getBoundingClientRect().top - focusedTop);
}
