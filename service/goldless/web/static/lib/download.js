// File downloads and clipboard access.

import { createButton, createElement } from "./dom.js";

export function downloadFile(content, fileName) {
  const href = URL.createObjectURL(new Blob([content]));
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Copies the value of `input`. The Clipboard API is available only over HTTPS or on localhost. */
export function createCopyButton(label, input) {
  const statusMessage = createElement("span", { class: "hint", role: "status" });
  async function copyValue() {
    input.select();
    try {
      await navigator.clipboard.writeText(input.value);
      statusMessage.textContent = "Copied.";
    } catch {
      statusMessage.textContent = "Selected: press Ctrl+C to copy it.";
    }
  }
  return [createButton(label, copyValue), statusMessage];
}
