// The summary of an imported table: its sizes, the excluded records, and the result counts of each test.

import { createElement, createTable } from "../lib/dom.js";
import { getEntry } from "../lib/json.js";
import { formatTruncatedList, isolateName } from "../lib/messages.js";
import { formatCount, formatInteger } from "../lib/numbers.js";

const MAX_LISTED_ROWS = 5;
const RECORD_NOUNS = { hl7: "segment", fhir: "resource" };
const EXCLUSION_LABELS = {
  duplicate: "duplicate",
  replaced: "replaced by a correction",
  retracted: "retracted",
  conflicting: "in conflict with another result",
  other_visit: "from another visit",
  preliminary: "preliminary",
  equivocal: "equivocal",
  no_population: "with no population",
  no_covariate: "with a missing covariate",
  no_result: "with no result",
  other_test: "of another test",
  question: "questionnaire answer",
  not_a_result: "not a result",
  control: "control or calibration specimen",
  filtered: "excluded by a row filter",
  not_production: "training or debugging message",
};

function renderResultCounts(tests, resultCounts) {
  const renderRow = (test) => {
    const { positive, negative, equivocal = 0, missing, equivocal_as: equivocalAs } = getEntry(resultCounts, test);
    const equivocalText = formatInteger(equivocal) + (equivocal ? ` (as ${equivocalAs})` : "");
    return [test, formatInteger(positive), formatInteger(negative), equivocalText, formatInteger(missing)];
  };
  const renderGradedRow = (test) => {
    const { graded, missing } = getEntry(resultCounts, test);
    return [test, formatInteger(graded), formatInteger(missing)];
  };
  const testsByType = Object.groupBy(tests, (test) => ("graded" in getEntry(resultCounts, test) ? "graded" : "binary"));
  const headings = ["Test", "Positive", "Negative", "Equivocal", "Missing"];
  const gradedHeadings = ["Test with no cut-off", "Results", "Missing"];
  return [
    testsByType.binary && createTable("Results in the file", headings, testsByType.binary.map(renderRow), "numeric"),
    testsByType.graded &&
      createTable("Graded results in the file", gradedHeadings, testsByType.graded.map(renderGradedRow), "numeric"),
  ];
}

function renderLedger({
  read: recordCount,
  used: usedCount,
  left_out: exclusionCounts,
  rows = {},
  columns = [],
  format,
}) {
  const renderExclusion = ([reason, count]) => {
    const firstRows = rows[reason]?.slice(0, MAX_LISTED_ROWS).join(", ");
    const ellipsis = count > MAX_LISTED_ROWS ? ", …" : "";
    const location = firstRows ? ` (${RECORD_NOUNS[format] ?? "row"} ${firstRows}${ellipsis})` : "";
    const label = EXCLUSION_LABELS[reason] ?? reason.replaceAll("_", " ");
    return count > 0 && createElement("li", {}, `${formatInteger(count)} left out: ${label}${location}`);
  };
  const unusedHeadings = columns.filter(({ use, heading }) => use === "left" && heading).map(({ heading }) => heading);
  return [
    createElement("li", {}, `${formatCount(recordCount, "record")} read, ${formatInteger(usedCount)} used`),
    Object.entries(exclusionCounts).map(renderExclusion),
    unusedHeadings.length > 0 &&
      createElement("li", {}, `Columns not used: ${formatTruncatedList(unusedHeadings.map(isolateName))}`),
  ];
}

export function renderTableSummary({ tests, ledger, populations, covariates = [] }) {
  const subjectCount = populations.reduce((sum, [, size]) => sum + size, 0);
  const sizes = [
    formatCount(subjectCount, "subject"),
    formatCount(tests.length, "test"),
    formatCount(populations.length, "population"),
  ];
  const names = formatTruncatedList(populations.map(([name, size]) => `${isolateName(name)} (${formatInteger(size)})`));
  return [
    createElement("p", { class: "lead" }, ledger?.questions?.length > 0 && "Provisionally: ", sizes.join(", ")),
    createElement(
      "ul",
      { class: "hint" },
      ledger && renderLedger(ledger),
      populations.length > 1 && createElement("li", {}, `Populations: ${names}`),
      covariates.length > 0 &&
        createElement("li", {}, `Covariates: ${formatTruncatedList(covariates.map(({ name }) => isolateName(name)))}`),
    ),
    tests.every((test) => getEntry(ledger?.tests, test)) && renderResultCounts(tests, ledger.tests),
  ];
}
