// Entry point: connects the form, its validation and the result panel.

import { buildRequest } from "./analyses/index.js";
import { renderCommand } from "./form/command.js";
import { focusControl } from "./form/errors.js";
import { loadExamples } from "./form/examples.js";
import { revealControl } from "./form/links.js";
import { renderForm } from "./form/render.js";
import { loadBackends } from "./form/sampler.js";
import { addChangeListener, notifyListeners } from "./form/store.js";
import { resetSubmitAttempt, showSubmitErrors, validateRequest } from "./form/validation.js";
import { addImportListeners } from "./import/events.js";
import { getElement } from "./lib/dom.js";
import { isRunning, restoreDisplayedJob, updateMismatchNotice } from "./result/displayed-job.js";
import { loadJobFromUrl, submitRequest } from "./result/panel.js";

addChangeListener((renderMode) => {
  if (renderMode !== "none") renderForm(renderMode);
  const request = buildRequest();
  updateMismatchNotice(request);
  renderCommand(request);
  validateRequest(request);
});

function reportSubmitErrors(errors) {
  const control = revealControl(errors[0].field);
  showSubmitErrors(errors);
  if (control) focusControl(control);
}

/** An accepted request makes an earlier error obsolete, such as a network error. */
function clearSubmitErrors() {
  if (getElement("validation-status").matches(".error")) validateRequest(buildRequest());
}

getElement("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (isRunning()) return;
  const request = buildRequest();
  if (request.builder.errors.length) reportSubmitErrors(request.builder.errors);
  else
    submitRequest(request).then(clearSubmitErrors, (error) => reportSubmitErrors(request.builder.locateErrors(error)));
});

// Enter in an input would submit the form implicitly, and start a job before the user has finished editing.
getElement("form").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input:not([type=file])")) event.preventDefault();
});

const reportError = (error) => showSubmitErrors([{ detail: error.message }]);

getElement("restore-inputs").addEventListener("click", () => restoreDisplayedJob().catch(reportError));
getElement("analyses").addEventListener("click", resetSubmitAttempt, { capture: true });
getElement("command").addEventListener("toggle", () => renderCommand(buildRequest()));
addEventListener("hashchange", loadJobFromUrl);
addImportListeners();

notifyListeners();
loadJobFromUrl();
Promise.all([loadExamples(), loadBackends()]).catch(reportError);
