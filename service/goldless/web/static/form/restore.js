// Restores the form from a stored job, so that an analysis opened by URL can be edited and run again.

import { buildRequest, getCurrentAnalysis } from "../analyses/index.js";
import { resetScope, setField } from "./store.js";

const IGNORED_KEYS = ["analysis", "data", "ledger", "client_reference", "missing_covariates"];
// Values that mean the same as an omitted setting.
const DEFAULT_VALUES = [false, "auto", "binary", "binormal", "youden"];

/** Whether `request` has every setting of `job`. */
function containsSettings(request, job) {
  if (typeof request === "string" && job?.name) request = { name: request };
  if (job === null || typeof job !== "object")
    return request === job || (request === undefined && DEFAULT_VALUES.includes(job));
  if (Array.isArray(job) && job.every((item) => typeof item === "string"))
    return request === undefined ? job.length === 0 : job.every((item) => request.includes(item));
  return Object.entries(job).every(([key, value]) => containsSettings(request?.[key], value));
}

/** Loads the job into the form, and returns the keys that the form cannot fully represent. */
export function restoreJob(job) {
  setField("page.analysis", job.analysis);
  const { scope, load } = getCurrentAnalysis();
  resetScope(scope, () => load(job));
  const { body } = buildRequest();
  return Object.keys(job).filter((key) => !IGNORED_KEYS.includes(key) && !containsSettings(body[key], job[key]));
}
