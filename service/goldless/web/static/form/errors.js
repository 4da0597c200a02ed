// Displays each validation error beside its field.

import { createElement } from "../lib/dom.js";
import { renderMessage } from "../lib/messages.js";

const MAX_ERRORS_PER_CONTAINER = 3;

export const findControl = (field) => (field ? document.querySelector(`[data-field="${CSS.escape(field)}"]`) : null);

let displayedErrors = [];

/** Without an argument, shows the current errors again, as is needed after the form is re-rendered. */
export function showFieldErrors(errors = displayedErrors) {
  displayedErrors = errors;
  for (const message of document.querySelectorAll("[data-errors] > .error-message")) message.remove();
  for (const control of document.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  errors.forEach(({ field, detail }, index) => {
    const control = findControl(field);
    const container = control?.closest("[data-errors]");
    if (!container) return;
    const existingMessages = [...container.querySelectorAll(":scope > .error-message")];
    const message =
      existingMessages.find((existing) => existing.dataset.detail === detail) ??
      createElement(
        "p",
        { class: "error-message", id: `error-${index}`, "data-detail": detail },
        renderMessage(detail),
      );
    message.hidden ||= !message.isConnected && existingMessages.length >= MAX_ERRORS_PER_CONTAINER;
    if (!message.isConnected) container.append(message);
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", message.id);
  });
}

export function focusControl(control) {
  for (let details = control.closest("details"); details; details = details.parentElement.closest("details"))
    details.open = true;
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: "center" });
}
