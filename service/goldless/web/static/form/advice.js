// The status line and the "Before you run" card, from the response of POST /v1/checks.

import { createCard, createElement, createNotice } from "../lib/dom.js";
import { getEntries } from "../lib/json.js";
import { formatList, quoteName, renderMessage } from "../lib/messages.js";
import { formatCount } from "../lib/numbers.js";
import { renderFindings } from "../result/verdict.js";
import { renderAcknowledgements } from "./acknowledgements.js";
import { renderSettingLinks } from "./links.js";
import { toJsonPointer } from "./request-builder.js";
import { getField } from "./store.js";

/** Returns the [name, checks] of each model. Only the models of a comparison have names. */
const listModels = (checks) => (checks.models ? getEntries(checks.models) : [["", checks]]);

/** The findings about placeholder rows say nothing about the user's data. */
const isEstimable = ({ identifiability, verdict }, isPlaceholder) =>
  identifiability.identified && (isPlaceholder || verdict.usable);

function describeRank({ parameters, degrees_of_freedom: degreesOfFreedom, rank }) {
  return ` ${formatCount(parameters, "unknown")}, ${formatCount(degreesOfFreedom, "degree")} of freedom, rank ${rank}.`;
}

/** Returns the severity and the text of the status line. */
export function describeChecks(checks, isPlaceholder, analysisName) {
  const models = listModels(checks);
  const failedModels = models.filter(([, model]) => !isEstimable(model, isPlaceholder));
  const isIdentified = failedModels.every(([, model]) => model.identifiability.identified);
  const problem = isIdentified ? "These data cannot support" : "This design is not enough for";
  const hasRankDetail = getField("page.view") === "advanced" && !checks.models;
  const detail = hasRankDetail ? describeRank(checks.identifiability) : "";
  const subject = { classical: "a latent class model", compare: "every model" }[analysisName] ?? "the estimates";
  if (!failedModels.length) {
    const needsPriors = models.some(([, { identifiability }]) => identifiability.rank < identifiability.parameters);
    return ["success", `This design is enough for ${subject}${needsPriors ? ", with your priors" : ""}.${detail}`];
  }
  if (!checks.models) return ["warning", `${problem} ${subject}.${detail}`];
  const consequence = models.length - failedModels.length < 2 ? ", so nothing would be compared" : "";
  return ["warning", `${problem} ${formatList(failedModels.map(([name]) => quoteName(name)))}${consequence}.`];
}

function renderRemedies([modelName, { identifiability }]) {
  const { identified, parameters, rank, remedies, undetermined } = identifiability;
  if (identified) return null;
  const [, blockName, name] = undetermined[0]?.match(/^(\w+)\[(.*)\]$/s) ?? [];
  return createNotice(
    "warning",
    createElement(
      "p",
      {},
      `${modelName ? `${quoteName(modelName)} has` : "There are"} ${formatCount(parameters, "unknown")}, ` +
        `and this design can determine only ${rank}. Any one of these would be enough:`,
    ),
    createElement(
      "ul",
      {},
      remedies.map((remedy) => createElement("li", {}, renderMessage(remedy, undetermined))),
    ),
    renderSettingLinks([toJsonPointer("priors", blockName ?? "", name ?? "")]),
  );
}

/** A finding that several models share is listed once. Any other starts with the names of its models. */
function listFindings(models) {
  const findings = models.flatMap(([modelName, { verdict }]) =>
    verdict.findings
      .filter(({ code, severity }) => severity !== "info" && code !== "not_identified")
      .map((finding) => ({ finding, modelName })),
  );
  return [...Map.groupBy(findings, ({ finding }) => finding.message).values()].map((group) => {
    const [{ finding }] = group;
    const names = formatList(group.map(({ modelName }) => quoteName(modelName)));
    return group.length < models.length ? { ...finding, message: `${names}: ${finding.message}` } : finding;
  });
}

/** Returns null if there is nothing to advise. */
export function renderAdvice(checks, isPlaceholder) {
  const models = listModels(checks);
  const remedies = models.map(renderRemedies).filter(Boolean);
  const findings = isPlaceholder ? [] : listFindings(models);
  if (!remedies.length && !findings.length) return null;
  return createCard("Before you run", remedies, renderFindings(findings), renderAcknowledgements(findings));
}
