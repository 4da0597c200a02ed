// Buttons that lead from a finding to the controls that its remedy would change.

import { buildRequest } from "../analyses/index.js";
import { createButton, createRow } from "../lib/dom.js";
import { findControl, focusControl } from "./errors.js";
import { updateField } from "./store.js";

// The label of the control at each JSON pointer into a job. The first match applies.
const CONTROL_LABELS = [
  [/^\/priors/, "Priors"],
  [/^\/alternative_priors/, "Sets of priors"],
  [/^\/effects/, "Effects"],
  [/^\/models/, "Models"],
  [/^\/model\b/, "Dependence"],
  [/^\/tests(\/\d+)?\/mechanism/, "What each test detects"],
  [/^\/tests\/\d+\/direction/, "Direction"],
  [/^\/tests\/\d+\/levels/, "Order of the levels"],
  [/^\/tests\/\d+\/distribution/, "Distribution"],
  [/^\/tests\/\d+\/cutoffs/, "Your own cut-offs"],
  [/^\/(tests|data)/, "Data"],
  [/^\/sampler\/backend/, "Backend"],
  [/^\/sampler\/chains/, "Chains"],
  [/^\/sampler\/warmup/, "Warm-up"],
  [/^\/sampler\/draws/, "Draws per chain"],
  [/^\/sampler\/inits/, "Starting values"],
  [/^\/sampler\/target_ess/, "Effective draws"],
  [/^\/sampler\/time_limit/, "Time limit"],
  [/^\/methods/, "Methods"],
  [/^\/(components|exclude_judged_test)/, "Tests in the composite reference"],
  [/^\/bootstrap/, "Resamples"],
  [/^\/leave_out/, "Refits"],
  [/^\/sizes/, "Sizes to try"],
  [/^\/simulations/, "Simulations per size"],
  [/^\/target_width/, "Widest interval"],
];

const getControlLabel = (pointer) => CONTROL_LABELS.find(([pattern]) => pattern.test(pointer))?.[1];

/** Returns the control of `field`, and switches to the advanced view if the simple view lacks it. */
export function revealControl(field) {
  if (field && !findControl(field)) updateField("page.view", "advanced");
  return findControl(field);
}

function focusSetting(pointer) {
  const control = revealControl(buildRequest().builder.findField(pointer));
  if (control) focusControl(control);
}

/** Renders a button for each distinct control among `pointers`. `prepareForm` is awaited before focus moves. */
export function renderSettingLinks(pointers = [], prepareForm) {
  const renderLink = ([label, [pointer]]) =>
    label &&
    createButton(
      `Go to “${label}”`,
      async () => {
        await prepareForm?.();
        focusSetting(pointer);
      },
      { class: "link" },
    );
  return createRow([...Map.groupBy(pointers, getControlLabel)].map(renderLink));
}
