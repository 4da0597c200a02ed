// The row filter of the layout.

import {
  createBoundSelect,
  createFieldset,
  createLabelledField,
  createTextInput,
  getSelectedValue,
} from "../form/controls.js";
import { getField, setField } from "../form/store.js";
import { createButton, createElement, createRow } from "../lib/dom.js";
import { getColumnName } from "./layout.js";
import { editLayout } from "./upload.js";

const OPERATORS = [
  ["exclude", "Leave out rows where"],
  ["include", "Keep only rows where"],
  ["exclude_like", "Leave out rows where"],
];

// `exclude_like` comes only from the answer to a question.
const OPERATOR_OPTIONS = OPERATORS.slice(0, 2);

function describeRule(rule, columns) {
  const column = columns.find(({ position }) => position === rule.column);
  const columnName = column ? getColumnName(column) : rule.column;
  const clauses = OPERATORS.filter(([operator]) => operator in rule).map(([operator, label]) => {
    const values = rule[operator].map((value) => `“${value}”`).join(" or ");
    return `${label} ${columnName} ${operator === "exclude_like" ? "is formatted like" : "is"} ${values}`;
  });
  return clauses.join(". ") || `Keep rows with any value of ${columnName}`;
}

function renderRule(rule, index, columns) {
  const removeRule = () => editLayout((layout) => ({ ...layout, filter: layout.filter.toSpliced(index, 1) }));
  const attributes = {
    class: "link",
    "aria-label": `Remove filter ${index + 1}`,
    "data-focus-fallback": "layout.filter",
  };
  return createElement("li", {}, describeRule(rule, columns), " ", createButton("Remove", removeRule, attributes));
}

export function renderRowFilter({ filter = [] }, columns) {
  const columnOptions = columns.map((column) => [column.position, getColumnName(column)]);
  function addValue() {
    const column = getSelectedValue("page.filter.column", columnOptions);
    const operator = getSelectedValue("page.filter.operator", OPERATOR_OPTIONS);
    const value = getField("page.filter.value").trim();
    const references = [column, columns.find(({ position }) => position === column).heading];
    setField("page.filter.value", "");
    editLayout((layout) => {
      // A row must pass every rule, so two `include` rules for one column would exclude all rows.
      const rules = layout.filter ?? [];
      const rule = rules.find((other) => references.includes(other.column) && operator in other);
      if (rule) rule[operator].push(value);
      else rules.push({ column, [operator]: [value] });
      return { ...layout, filter: rules };
    });
  }
  const onkeydown = (event) => event.key === "Enter" && !event.isComposing && addValue();
  return createFieldset(
    "layout.filters",
    "Row filter",
    filter.length > 0 &&
      createElement(
        "ul",
        {},
        filter.map((rule, index) => renderRule(rule, index, columns)),
      ),
    createRow(
      createLabelledField("Filter", createBoundSelect("page.filter.operator", OPERATOR_OPTIONS)),
      createLabelledField("Column", createBoundSelect("page.filter.column", columnOptions)),
      createLabelledField(
        "Value",
        createTextInput("page.filter.value", { class: "number", placeholder: "(blank)", onkeydown }),
      ),
      createButton("Add the filter", addValue, { "data-field": "layout.filter" }),
    ),
  );
}
