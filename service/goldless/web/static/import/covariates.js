// The choice of the columns of a file that are read as covariates.

import { createLazyDisclosure, createSelect } from "../form/controls.js";
import { createHint, createTable } from "../lib/dom.js";
import { formatTruncatedList, isolateName } from "../lib/messages.js";
import { formatInteger, formatNumber } from "../lib/numbers.js";
import { renderLabel } from "../result/estimate.js";
import { findCovariate, getColumnName, withCovariate } from "./layout.js";
import { editLayout } from "./upload.js";

const UNUSED_OPTION = [undefined, "not used"];
const NUMERIC_OPTION = ["numeric", "a number"];
const CATEGORICAL_OPTION = ["categorical", "categories"];

function describeValues({ levels, range, missing }) {
  const values = range
    ? `${formatNumber(range[0])} to ${formatNumber(range[1])}`
    : formatTruncatedList(levels.map((level) => isolateName(String(level))));
  return missing ? `${values}; ${formatInteger(missing)} missing` : values;
}

function renderCovariateRow(column, layout) {
  const name = getColumnName(column);
  const entry = findCovariate(layout, column);
  const applyType = (type) => editLayout((next) => withCovariate(next, column, type ? { type } : false));
  const options = [UNUSED_OPTION, ...(column.range ? [NUMERIC_OPTION] : []), CATEGORICAL_OPTION];
  const selectedType = entry && (entry.type ?? column.type);
  return [
    renderLabel(name, describeValues(column)),
    createSelect(`layout.covariate.${column.position}`, options, selectedType, applyType, {
      "aria-label": `Covariate ${name}`,
    }),
  ];
}

export function renderCovariates(structure, layout) {
  const isAvailable = ({ position }) =>
    ["left", "covariate", undefined].includes(structure.columns?.find((other) => other.position === position)?.use);
  const columns = structure.covariate_columns?.filter(isAvailable) ?? [];
  const names = formatTruncatedList(columns.map(getColumnName).map(isolateName));
  const renderContent = () => [
    createHint(
      "A covariate, such as age, may change the prevalence or a test's accuracy. The service stores the values " +
        "of the covariates that the analysis uses, so leave out any that could identify a person.",
    ),
    createTable(
      "Covariates",
      ["Column", "Used as"],
      columns.map((column) => renderCovariateRow(column, layout)),
    ),
  ];
  return columns.length > 0 && createLazyDisclosure("covariates", `Use a covariate: ${names}`, renderContent);
}
