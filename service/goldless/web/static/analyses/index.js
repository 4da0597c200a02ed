// Registry of analyses. Each has a `title`, a `description`, a `submitLabel`, the store `scope` of its fields, and
// the API `path` if that is not `jobs`. `renderSimple` and `renderAdvanced` return its sections, `read(builder)`
// returns its request body, and `load(job)` populates its fields from an example or a stored job.

import { getSelectedValue } from "../form/controls.js";
import { isFileSource } from "../form/data.js";
import { RequestBuilder } from "../form/request-builder.js";
import { getTableVersion } from "../import/upload.js";
import { stringifyJson } from "../lib/json.js";
import bias from "./bias.js";
import classical from "./classical.js";
import compare from "./compare.js";
import fit from "./fit.js";
import plan from "./plan.js";

const ANALYSES = { fit, classical, compare, bias, plan };

export const ANALYSIS_OPTIONS = Object.entries(ANALYSES).map(([name, { title }]) => [name, title]);

export function getCurrentAnalysis() {
  const name = getSelectedValue("page.analysis", ANALYSIS_OPTIONS);
  return { name, path: "jobs", ...ANALYSES[name] };
}

/** Builds the request from the current form state. `signature` changes if and only if the request does. */
export function buildRequest() {
  const [analysis, builder] = [getCurrentAnalysis(), new RequestBuilder()];
  const body = analysis.read(builder);
  const signedBody = body.data && isFileSource() ? { ...body, data: getTableVersion(), ledger: undefined } : body;
  const signature = stringifyJson([signedBody, builder.errors]);
  return { analysis, builder, body, signature };
}
