// The classical methods form.

import {
  createBoundCheckbox,
  createBoundSelect,
  createFieldRow,
  createFieldset,
  createLabelledField,
  createNumberField,
  getSelectedValue,
  setNumber,
} from "../form/controls.js";
import { getStudyDesign, readData, renderData, setData } from "../form/data.js";
import { getNames } from "../form/design.js";
import { hasExtensions } from "../form/extensions.js";
import { readPriors, renderPriors, setPriors } from "../form/priors.js";
import { omitIfEmpty } from "../form/request-builder.js";
import { readLevel, renderLevel } from "../form/sampler.js";
import { getField, setField } from "../form/store.js";
import { createCard, createHint, createNotice, createRow } from "../lib/dom.js";
import { formatList, isolateName } from "../lib/messages.js";

export const COMPOSITE_RULES = [
  ["any_positive", "Positive if any test is"],
  ["all_positive", "Positive if all tests are"],
  ["majority", "Positive if most tests are"],
  ["at_least_k", "Positive if at least k tests are"],
];
export const TIE_RULES = [
  ["positive", "positive"],
  ["negative", "negative"],
];
const METHODS = [
  ["latent_class", "Latent class, by maximum likelihood"],
  ["map", "Latent class, with priors (posterior mode)"],
  ["reference", "One test taken as perfect"],
  ...COMPOSITE_RULES,
];
const DEFAULT_METHODS = ["latent_class", "any_positive", "all_positive", "majority"];

const getFieldName = (name) => `study.classical.${name}`;
const isMethodSelected = (method) => getField(getFieldName(method), DEFAULT_METHODS.includes(method));
const isCompositeSelected = () => COMPOSITE_RULES.some(([method]) => isMethodSelected(method));
const getReferenceOptions = (tests) => [["", "choose…"], ...tests.map(({ id, name }) => [id, name])];

function renderMethods() {
  const { tests } = getStudyDesign();
  const checkboxes = createFieldset(
    getFieldName("methods"),
    "",
    METHODS.map(([method, label]) =>
      createBoundCheckbox(getFieldName(method), label, DEFAULT_METHODS.includes(method)),
    ),
  );
  checkboxes.classList.add("columns");
  return createCard(
    "Methods",
    checkboxes,
    createFieldRow(
      isMethodSelected("reference") &&
        createLabelledField(
          "The test taken as perfect",
          createBoundSelect(getFieldName("test"), getReferenceOptions(tests)),
        ),
      isMethodSelected("at_least_k") && createNumberField("k", getFieldName("k")),
      isMethodSelected("majority") &&
        createLabelledField("A tie counts as", createBoundSelect(getFieldName("tie"), TIE_RULES)),
    ),
    isCompositeSelected() &&
      createFieldset(
        getFieldName("components"),
        "Tests in the composite reference",
        createRow(tests.map((test) => createBoundCheckbox(getFieldName(`component.${test.id}`), test.name, true))),
        createBoundCheckbox(getFieldName("exclude"), "Judge each test by a composite of the others"),
      ),
  );
}

const renderIgnoredExtensions = () =>
  hasExtensions() &&
  createNotice(
    "warning",
    "The classical methods cannot use effects or freedom from disease, which are set under “Estimate accuracy”.",
  );

function readComposite(builder, tests) {
  const components = tests.filter((test) => getField(getFieldName(`component.${test.id}`), true));
  for (const key of ["components", "exclude_judged_test"]) builder.at(key).bindField(getFieldName("components"));
  return {
    components: components.length < tests.length ? getNames(components) : undefined,
    exclude_judged_test: getField(getFieldName("exclude")) || undefined,
    k: isMethodSelected("at_least_k")
      ? builder.at("k").readCount(getFieldName("k"), "Enter the minimum number of positive results.")
      : undefined,
    tie: isMethodSelected("majority") ? getSelectedValue(getFieldName("tie"), TIE_RULES) : undefined,
  };
}

export default {
  title: "Classical methods",
  description: "The same data judged by composite references, by one test, and by maximum likelihood.",
  submitLabel: "Apply the methods",
  scope: "study",
  renderSimple: () => [...renderData(), renderMethods(), renderIgnoredExtensions()],

  renderAdvanced: () => [
    isMethodSelected("map") && renderPriors("study.priors", getStudyDesign()),
    createCard(
      "Intervals",
      createHint("Bootstrap intervals: subjects are resampled within each population."),
      createFieldRow(
        createNumberField("Resamples", getFieldName("resamples"), "auto"),
        createNumberField("Seed", getFieldName("seed"), "random"),
        renderLevel("study"),
      ),
    ),
  ],

  read(builder) {
    const design = getStudyDesign();
    const methods = METHODS.map(([method]) => method).filter(isMethodSelected);
    const reference = design.tests.find(({ id }) => id === getField(getFieldName("test")))?.name;
    builder.at("methods").bindField(getFieldName("methods"));
    builder.at("priors").bindField(getFieldName("map"));
    builder.at("bootstrap").bindField(getFieldName("resamples"));
    if (!methods.length) builder.addMissingError(getFieldName("methods"), "Select at least one method.");
    if (isMethodSelected("reference") && reference === undefined)
      builder.addMissingError(getFieldName("test"), "Choose the test to take as perfect.");
    const gradedNames = getNames(design.tests.filter(({ scale }) => scale)).map(isolateName);
    if (gradedNames.length)
      builder.addError(
        "study.file",
        `The classical methods need positive or negative results. Change how ${formatList(gradedNames)} ${gradedNames.length > 1 ? "are" : "is"} read, or use “Estimate accuracy”.`,
      );
    const readBootstrapCount = (key) => builder.at("bootstrap", key).readCount(getFieldName(key));
    return {
      analysis: "classical",
      ...readData(builder),
      methods,
      reference: isMethodSelected("reference") ? reference : undefined,
      ...(isCompositeSelected() && readComposite(builder, design.tests)),
      priors: isMethodSelected("map") ? readPriors(builder.at("priors"), "study.priors", design) : undefined,
      bootstrap: omitIfEmpty({ resamples: readBootstrapCount("resamples"), seed: readBootstrapCount("seed") }),
      level: readLevel(builder, "study"),
    };
  },

  load(job) {
    const design = setData(job);
    for (const [method] of METHODS) setField(getFieldName(method), job.methods?.includes(method));
    setField(getFieldName("test"), design.tests.find(({ name }) => name === job.reference)?.id);
    for (const { id, name } of design.tests) setField(getFieldName(`component.${id}`), job.components?.includes(name));
    setField(getFieldName("exclude"), job.exclude_judged_test);
    setField(getFieldName("tie"), job.tie);
    for (const [key, number] of Object.entries({ k: job.k, ...job.bootstrap })) setNumber(getFieldName(key), number);
    setPriors("study.priors", design, job.priors);
    setNumber("study.level", job.level);
  },
};
