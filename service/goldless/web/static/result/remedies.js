// Controls that apply a result's remedies to the form.

import { getAcknowledgeableCodes, getAcknowledgedCodes, setAcknowledgedCodes } from "../form/acknowledgements.js";
import { getStudyDesign } from "../form/data.js";
import { appendEffects } from "../form/effects.js";
import { EFFECT_LIST } from "../form/extensions.js";
import { renderSettingLinks } from "../form/links.js";
import { getField, notifyListeners, updateField } from "../form/store.js";
import { showSubmitErrors } from "../form/validation.js";
import { createButton, createHint, createNotice, createRow, getElement } from "../lib/dom.js";
import { formatList, isolateName, renderMessage } from "../lib/messages.js";
import { getDisplayedJob, isDisplayedJobInForm, restoreDisplayedJob } from "./displayed-job.js";

const reportError = (error) => showSubmitErrors([{ detail: error.message }]);

/** Shows the form of `job`. Its inputs are loaded only if it came from a link, so that later edits are kept. */
export async function showFormOfJob({ analysis }) {
  const { signature, isRestored } = getDisplayedJob();
  if (!signature && !isRestored) await restoreDisplayedJob().catch(reportError);
  else if (getField("page.analysis", "fit") !== analysis) updateField("page.analysis", analysis);
}

/** Loads the displayed job into the form if necessary, calls `editForm`, and submits the form. */
async function editAndSubmit(editForm) {
  if (!isDisplayedJobInForm()) await restoreDisplayedJob();
  if (!isDisplayedJobInForm()) return;
  editForm();
  notifyListeners();
  getElement("form").requestSubmit();
}

export function renderAcknowledgeButton({ findings }) {
  const codes = getAcknowledgeableCodes(findings.filter(({ severity }) => severity === "error"));
  const onclick = () =>
    editAndSubmit(() => setAcknowledgedCodes([...getAcknowledgedCodes(), ...codes])).catch(reportError);
  return (
    codes.length > 0 && [
      createHint("If you have checked that each test was performed and recorded separately, confirm that here."),
      createRow(createButton("The tests are separate: run again", onclick)),
    ]
  );
}

export function renderSuggestionButton({ findings }) {
  const effects = findings.flatMap((finding) => finding.suggested_effects ?? []);
  const testNames = formatList([...new Set(effects.map(({ test }) => test))].map(isolateName));
  const onclick = () => editAndSubmit(() => appendEffects(EFFECT_LIST, getStudyDesign(), effects)).catch(reportError);
  const label = `Let the accuracy of ${testNames} differ by population, and run again`;
  return effects.length > 0 && createRow(createButton(label, onclick));
}

export function renderFailure({ code, message }, prepareForm) {
  // Only a job's own time limit has a control. The service's limit is the operator's to change.
  const text = message.replace(/`?sampler\.time_limit`?/, "`sampler.time_limit`");
  const pointers = code === "time_limit" && text.includes("`") ? ["/sampler/time_limit"] : [];
  return createNotice("error", "The run failed. ", renderMessage(text), renderSettingLinks(pointers, prepareForm));
}
