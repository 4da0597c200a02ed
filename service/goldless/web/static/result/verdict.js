// Renders the verdict and its findings. Severity is always stated in text as well as by colour.

import { renderSettingLinks } from "../form/links.js";
import { createElement } from "../lib/dom.js";
import { removeInstructions, renderMessage } from "../lib/messages.js";

const SEVERITY_LABELS = { error: "Problem", warning: "Caution", info: "Note" };

/** The page has its own controls for `acknowledge` and for suggested effects, so the sentences on their JSON go. */
function renderFindingMessage({ message, parameters, severity }) {
  if (!message.includes("`acknowledge`"))
    return renderMessage(message.replace(/ The entr(y|ies) for `effects`.*/s, ""), parameters);
  const suffix = severity === "error" ? "" : " These tests were confirmed to be separate.";
  return renderMessage(removeInstructions(message) + suffix, parameters);
}

/** `prepareForm` is awaited before a link moves focus to the form. */
export const renderFindings = (findings, prepareForm) =>
  findings.length > 0 &&
  createElement(
    "ul",
    { class: "findings" },
    findings.map((finding) =>
      createElement(
        "li",
        { class: finding.severity },
        createElement("strong", {}, `${SEVERITY_LABELS[finding.severity]}: `),
        renderFindingMessage(finding),
        finding.severity !== "info" && renderSettingLinks(finding.fields, prepareForm),
      ),
    ),
  );

/** Classical methods are withheld individually, so some may have results although the verdict is not usable. */
export function describeVerdict({ verdict, methods = {} }) {
  if (!verdict.usable && Object.values(methods).some(Boolean)) return ["warning", "Some methods gave no usable result"];
  if (!verdict.usable) return ["error", "No usable result"];
  if (verdict.findings.some(({ severity }) => severity === "warning")) return ["warning", "Usable, with cautions"];
  return ["success", "The result is usable"];
}

export function renderVerdict(result, prepareForm) {
  const [status, label] = describeVerdict(result);
  const explanation =
    status === "error" && createElement("p", {}, "No estimates are shown, because they are unreliable.");
  const errorsAndWarnings = result.verdict.findings.filter(({ severity }) => severity !== "info");
  return createElement(
    "div",
    { class: `verdict notice ${status}` },
    createElement("h3", { class: `status ${status}` }, label),
    explanation,
    renderFindings(errorsAndWarnings, prepareForm),
  );
}

export const renderNotes = ({ verdict }) =>
  renderFindings(verdict.findings.filter(({ severity }) => severity === "info"));
