// The job's `alternative_priors`: sets of priors under which the model is fitted again.

import { createHint } from "../lib/dom.js";
import { readNamedList, renderNamedList, setNamedList } from "./named-list.js";
import { readPriors, renderPriorList, setPriors } from "./priors.js";
import { omitIfEmpty } from "./request-builder.js";

const PRIOR_SETS = { list: "study.alternatives", noun: "Set", plural: "sets of priors", defaultCount: 0 };

export const renderPriorSets = (design) => [
  createHint(
    "The report shows how far the estimates move under each set. A set keeps the priors that it does not change.",
  ),
  renderNamedList(PRIOR_SETS, "Add another set of priors", (prefix) => renderPriorList(prefix, design, true)),
];

export const readPriorSets = (builder, design) =>
  omitIfEmpty(
    readNamedList(builder.at("alternative_priors"), PRIOR_SETS, (setBuilder, prefix) =>
      readPriors(setBuilder, prefix, design, "study.priors"),
    ),
  );

export const setPriorSets = (design, job) =>
  setNamedList(PRIOR_SETS, job.alternative_priors, (prefix, priors) =>
    setPriors(prefix, design, priors, job.priors ?? {}),
  );
