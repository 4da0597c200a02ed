// Imports files that are dropped on the page or pasted into it.

import { getCurrentAnalysis } from "../analyses/index.js";
import { isFileSource } from "../form/data.js";
import { setField } from "../form/store.js";
import { importFiles } from "./upload.js";

const isStudyForm = () => getCurrentAnalysis().scope === "study";

function handleDrop(event) {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (!isStudyForm()) setField("page.analysis", "fit");
  importFiles(event.dataTransfer.files);
}

function handlePaste(event) {
  const isTextInput = event.target.matches?.("input[type=text], input[type=password], textarea");
  if (isTextInput || !isStudyForm() || !isFileSource()) return;
  // A spreadsheet puts both text and an image of the cells on the clipboard. A file manager adds the name as text.
  const files = [...event.clipboardData.files].filter(({ type }) => !type.startsWith("image/"));
  const text = event.clipboardData.getData("text/plain");
  if (!files.length && !text) return;
  event.preventDefault();
  importFiles(files.length ? files : [new File([text], "Pasted table")]);
}

/** Drops are accepted anywhere on the page, because the browser's default action navigates to the file. */
export function addImportListeners() {
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  addEventListener("drop", handleDrop);
  addEventListener("paste", handlePaste);
}
