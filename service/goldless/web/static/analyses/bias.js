// The reference bias form.

import {
  createAddButton,
  createBoundSelect,
  createFieldRow,
  createLabelledField,
  createNumberField,
  createNumberInput,
  createRemoveButton,
  getListItems,
  getSelectedValue,
  setListItems,
  setNumber,
} from "../form/controls.js";
import {
  ASSUMED_TERM_FIELDS,
  NAMED_MODEL_TYPES,
  readModel,
  renderModel,
  setAssumedDependence,
} from "../form/dependence.js";
import { setField } from "../form/store.js";
import { createCard, createElement, createHint, createRow, createTable } from "../lib/dom.js";
import { COMPOSITE_RULES, TIE_RULES } from "./classical.js";

const COMPONENT_LIST = "bias.components";
const NEW_TEST = { id: "new", prefix: "bias.test", name: "New test" };

const getComponents = () =>
  getListItems(COMPONENT_LIST).map((item, index) => ({ ...item, name: `Reference test ${index + 1}` }));
const getRule = () =>
  getComponents().length > 1 ? getSelectedValue("bias.rule", COMPOSITE_RULES) : COMPOSITE_RULES[0][0];

function renderTestRow({ id, prefix, name }) {
  const renderInput = (kind) => createNumberInput(`${prefix}.${kind}`, { "aria-label": `${name}: ${kind}` });
  const isRemovable = id !== NEW_TEST.id && getComponents().length > 1;
  return [
    name,
    renderInput("sensitivity"),
    renderInput("specificity"),
    isRemovable && createRemoveButton(`Remove ${name}`, COMPONENT_LIST, id),
  ];
}

const readTest = (builder, { prefix, name }) => ({
  name,
  sensitivity: builder.at("sensitivity").readRequiredNumber(`${prefix}.sensitivity`),
  specificity: builder.at("specificity").readRequiredNumber(`${prefix}.specificity`),
});

function setTest(prefix, test) {
  for (const kind of ["sensitivity", "specificity"]) setNumber(`${prefix}.${kind}`, test[kind]);
}

export default {
  title: "Reference bias",
  description:
    "The apparent accuracy of a new test, with an assumed true accuracy, against an imperfect or composite reference.",
  submitLabel: "Calculate the bias",
  scope: "bias",
  path: "reference-bias",

  renderSimple: () => [
    createCard(
      "Assumed true values",
      createHint("Type 0.9 or 90%."),
      createFieldRow(createNumberField("Prevalence", "bias.prevalence")),
      createElement(
        "div",
        { "data-errors": true },
        createTable(
          "True accuracy",
          ["Test", "Sensitivity", "Specificity", ""],
          [NEW_TEST, ...getComponents()].map(renderTestRow),
          "parameter-inputs",
        ),
      ),
      createRow(createAddButton("Add a test to the reference", COMPONENT_LIST)),
      getComponents().length > 1 &&
        createFieldRow(
          createLabelledField("The reference is", createBoundSelect("bias.rule", COMPOSITE_RULES)),
          getRule() === "at_least_k" && createNumberField("k", "bias.k"),
          getRule() === "majority" && createLabelledField("A tie counts as", createBoundSelect("bias.tie", TIE_RULES)),
        ),
    ),
  ],

  renderAdvanced: () => [
    createCard(
      "Dependence between tests",
      renderModel("bias.model", [NEW_TEST, ...getComponents()], NAMED_MODEL_TYPES, ASSUMED_TERM_FIELDS),
    ),
  ],

  read: (builder) => ({
    prevalence: builder.at("prevalence").readRequiredNumber("bias.prevalence"),
    test: readTest(builder.at("test"), NEW_TEST),
    components: getComponents().map((test, index) =>
      readTest(builder.at("components").bindField(`${COMPONENT_LIST}.add`).at(index), test),
    ),
    rule: getRule(),
    k:
      getRule() === "at_least_k"
        ? builder.at("k").readCount("bias.k", "Enter the minimum number of positive results.")
        : undefined,
    tie: getRule() === "majority" ? getSelectedValue("bias.tie", TIE_RULES) : undefined,
    dependence: readModel(builder, "bias.model", [NEW_TEST, ...getComponents()], NAMED_MODEL_TYPES, ASSUMED_TERM_FIELDS)
      .dependence,
  }),

  load(request) {
    for (const key of ["prevalence", "k"]) setNumber(`bias.${key}`, request[key]);
    for (const key of ["rule", "tie"]) setField(`bias.${key}`, request[key]);
    setTest(NEW_TEST.prefix, request.test);
    setListItems(COMPONENT_LIST, request.components, setTest);
    setAssumedDependence("bias.model", [NEW_TEST, ...getComponents()], request.dependence);
  },
};
