// The priors section of a job.

import { createCard, createHint } from "../lib/dom.js";
import { getEntry, stringifyJson } from "../lib/json.js";
import { formatCount } from "../lib/numbers.js";
import {
  createBoundSelect,
  createFieldRow,
  createFieldset,
  createLabelledField,
  createSelect,
  getSelectedValue,
} from "./controls.js";
import { MAX_POPULATIONS } from "./design.js";
import { listParameters, readParameters } from "./parameters.js";
import { hasPrior, isInherited, readPrior, renderPrior, setPrior } from "./prior.js";
import { omitIfEmpty } from "./request-builder.js";
import { getField, setField, updateField } from "./store.js";

const POOLING_OPTIONS = [
  [undefined, "if there are many"],
  [true, "yes"],
  [false, "no"],
];
const INHERITED_POOLING_OPTIONS = [
  ["inherited", "as in the main priors"],
  ["auto", "if there are many"],
  ...POOLING_OPTIONS.slice(1),
];

/** The priors that belong to no one test or population. `kind` is the key in the job's `priors`. */
const listSharedPriors = (prefix, { populations }) => [
  { kind: "default", field: `${prefix}.default`, label: "All parameters left at Default" },
  ...(populations.length > 1
    ? [
        {
          kind: "herd_prevalence",
          field: `${prefix}.herd_prevalence`,
          label: "Share of the populations that are infected",
          defaultLabel: "All are infected",
        },
      ]
    : []),
];

/** Above MAX_POPULATIONS, only the populations that have a prior are listed. */
export function renderPriorList(prefix, design, canInherit = false) {
  const parameters = listParameters(prefix, design);
  const isListed = ({ kind, field }) =>
    kind !== "prevalence" || design.populations.length <= MAX_POPULATIONS || hasPrior(field);
  const unlisted = parameters.filter((parameter) => !isListed(parameter)).map(({ field, name }) => [field, name]);
  const addPrior = (field) => field && updateField(`${field}.kind`, "statement");
  return createFieldset(
    prefix,
    "",
    [...parameters.filter(isListed), ...listSharedPriors(prefix, design)].map((prior) =>
      renderPrior(prior, canInherit),
    ),
    design.populations.length > 2 &&
      createFieldRow(
        unlisted.length > 0 &&
          createLabelledField(
            "Add a prior for the population",
            createSelect(`${prefix}.add`, [["", "choose…"], ...unlisted], "", addPrior),
          ),
        createLabelledField(
          "Pool the populations with no prior",
          createBoundSelect(`${prefix}.pooling`, canInherit ? INHERITED_POOLING_OPTIONS : POOLING_OPTIONS),
        ),
      ),
  );
}

export const renderPriors = (prefix, design) =>
  createCard(
    "Priors",
    createHint("What is known from outside this study. The default is vague. Type 0.9 or 90%."),
    renderPriorList(prefix, design),
  );

/** A set of priors takes from the fields at `mainPrefix` every prior that it does not change. */
export function readPriors(builder, prefix, design, mainPrefix) {
  const readMember = (memberBuilder, field) =>
    readPrior(memberBuilder, mainPrefix && isInherited(field) ? mainPrefix + field.slice(prefix.length) : field);
  const isPoolingInherited = mainPrefix && getField(`${prefix}.pooling`, "inherited") === "inherited";
  const pooling = getSelectedValue(`${isPoolingInherited ? mainPrefix : prefix}.pooling`, POOLING_OPTIONS);
  builder.bindField(prefix).at("pooling").bindField(`${prefix}.pooling`);
  return omitIfEmpty({
    ...Object.fromEntries(
      listSharedPriors(prefix, design).map(({ kind, field }) => [kind, readMember(builder.at(kind), field)]),
    ),
    ...readParameters(builder, prefix, design, readMember),
    pooling: design.populations.length > 2 ? pooling : undefined,
  });
}

/** With `mainPriors`, `priors` is a set of priors, and only its differences from them are stored. */
export function setPriors(prefix, design, priors = {}, mainPriors) {
  for (const { kind, name, field } of [...listSharedPriors(prefix, design), ...listParameters(prefix, design)]) {
    const [prior, mainPrior] = [priors, mainPriors].map((set) => (name ? getEntry(set?.[kind], name) : set?.[kind]));
    if (stringifyJson([prior]) === stringifyJson([mainPrior])) continue;
    if (prior) setPrior(field, prior);
    else setField(`${field}.kind`, "none");
  }
  if (priors.pooling !== mainPriors?.pooling) setField(`${prefix}.pooling`, priors.pooling ?? "auto");
}

export function describePriors({ default: defaultPrior, pooling, herd_prevalence: _, ...priorsByKind } = {}) {
  const priorCount = Object.values(priorsByKind).flatMap((byName) => Object.keys(byName ?? {})).length;
  return [
    priorCount > 0 && formatCount(priorCount, "prior"),
    defaultPrior && "a custom default prior",
    pooling !== undefined && "a pooling setting",
  ];
}
