"""The section on the data: how the file was read, the flow of subjects, the counts and the tests' agreement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from goldless.analyses.classical.agreement import compute_agreement
from goldless.arrays import Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.formatting import format_count, format_list, format_number, format_p_value
from goldless.presentation.ledger import describe_reading, list_exclusions
from goldless.presentation.stored_job import EquivocalTally, StoredJob, StoredLedger
from goldless.results.classical import Agreement
from goldless.results.fit import ModelFit
from goldless.summaries.patterns import merge_covariates
from goldless.web.report.agreement import build_agreement_blocks
from goldless.web.report.blocks import (
    MAX_TABLE_ROWS,
    Block,
    BulletList,
    Cell,
    FlowChart,
    FlowNode,
    Paragraph,
    Row,
    Section,
    Table,
)
from goldless.web.report.cells import format_percentage
from goldless.web.report.descriptions import RESULT_SYMBOLS, format_label, format_pattern
from goldless.web.report.dichotomization import dichotomize_dataset
from goldless.web.report.findings import replace_api_names
from goldless.web.report.patterns import encode_pattern, list_pattern_checks
from goldless.web.report.scale_descriptions import format_cutoff, format_result, list_graded_tests

_MAX_TEST_COLUMNS = 7
_MAX_GRADED_ROWS = 200
_COLLAPSE_ABOVE = 64
_MAX_FLOW_POPULATIONS = 8


def build_data_section(
    job: StoredJob, agreement: Sequence[Agreement] | None, level: float, fit: ModelFit | None = None
) -> Section:
    """With `fit`, the table of counts includes the expected counts. `agreement` is computed if it is None."""
    dataset = job.dataset
    blocks: list[Block] = []
    if sentences := describe_reading(job):
        blocks.append(BulletList("How the file was read", [replace_api_names(sentence) for sentence in sentences]))
    blocks += [
        FlowChart(
            [*_build_record_nodes(job.ledger, dataset), *_build_dropped_nodes(job), *_build_subject_nodes(dataset)]
        ),
        *_build_test_tables(dataset, job.ledger),
        *_build_graded_tables(dataset),
        *_build_covariate_tables(dataset),
        _build_count_table(dataset, fit),
        *(
            _compute_agreement_blocks(dataset, level)
            if agreement is None
            else build_agreement_blocks(dataset.tests, agreement, level)
        ),
    ]
    return Section("data", "Subjects and results", blocks)


def _compute_agreement_blocks(dataset: Dataset, level: float) -> Iterator[Block]:
    """A graded test is split at the first of the job's cut-offs, and omitted if it has none."""
    scales = {name: dataset.scales[name] for name in list_graded_tests(dataset)}
    omitted = [name for name, scale in scales.items() if not scale.cutoffs]
    if omitted and len(dataset.tests) > 1:
        yield Paragraph(f"Percent agreement needs a cut-off, and the job gives none for {format_list(omitted)}.")
    if len(dataset.tests) - len(omitted) > 1:
        cutoffs = {name: scale.cutoffs[0] for name, scale in scales.items() if scale.cutoffs}
        binary = dichotomize_dataset(dataset, cutoffs)
        labels = {name: f"{name} ({format_cutoff(scales[name], cutoff)})" for name, cutoff in cutoffs.items()}
        binary = replace(binary, tests=tuple(labels.get(name, name) for name in binary.tests))
        yield from build_agreement_blocks(binary.tests, compute_agreement(binary, level), level)


def get_dropped_count(job: StoredJob) -> int:
    """Return the number of subjects that were left out because they lack a covariate."""
    return int(job.document.get("dropped_subjects", 0))


def _build_dropped_nodes(job: StoredJob) -> Iterator[FlowNode]:
    """A ledger accounts for these subjects among its records."""
    if job.ledger is None and (dropped_count := get_dropped_count(job)):
        yield FlowNode(f"{format_count(job.dataset.subject_count + dropped_count, 'subject')} in the data")
        details = ["a covariate is missing"]
        yield FlowNode(f"{format_count(dropped_count, 'subject')} left out", details, is_exclusion=True)


def count_incomplete_subjects(dataset: Dataset) -> int:
    return int(dataset.pattern_counts[(dataset.patterns == MISSING).any(axis=1)].sum())


def _build_record_nodes(ledger: StoredLedger | None, dataset: Dataset) -> Iterator[FlowNode]:
    if ledger is None:
        return
    yield FlowNode(f"{format_count(ledger.read, 'record')} in the file")
    if exclusions := list_exclusions(ledger):
        yield FlowNode(f"{format_count(ledger.read - ledger.used, 'record')} left out", exclusions, is_exclusion=True)
    if ledger.subjects is not None and ledger.subjects != dataset.subject_count:
        details = ["the counts were changed after it was read"]
        yield FlowNode(f"{format_count(ledger.subjects, 'subject')} in the file", details)
    elif ledger.used != dataset.subject_count:
        yield FlowNode(f"{format_count(ledger.used, 'record')} used")


def _build_subject_nodes(dataset: Dataset) -> Iterator[FlowNode]:
    details = ["all with every result"]
    if incomplete_count := count_incomplete_subjects(dataset):
        complete_count = dataset.subject_count - incomplete_count
        details = [f"{complete_count:,} with every result", f"{incomplete_count:,} with some results missing"]
    yield FlowNode(f"{format_count(dataset.subject_count, 'subject')} analysed", details)
    if len(sizes := dataset.population_sizes) > 1:
        if len(sizes) <= _MAX_FLOW_POPULATIONS:
            details = [f"{k}: {format_count(n, 'subject')}" for k, n in zip(dataset.populations, sizes, strict=True)]
        elif np.ptp(sizes):
            details = [f"{sizes.min():,} to {sizes.max():,} subjects, median {np.median(sizes):,.0f}"]
        else:
            details = [f"{format_count(int(sizes.min()), 'subject')} each"]
        yield FlowNode(format_count(len(sizes), "population"), details)
    details = [f"{format_count(len(dataset.patterns), 'pattern')} of results"]
    yield FlowNode(format_count(len(dataset.tests), "test"), details)


def _build_test_tables(dataset: Dataset, ledger: StoredLedger | None) -> Iterator[Table]:
    counts = np.array([dataset.pattern_counts @ (dataset.patterns == result) for result in (1, 0, MISSING)]).T.tolist()
    tallies = [(ledger.tests if ledger else {}).get(test, EquivocalTally()) for test in dataset.tests]
    has_equivocal = any(tally.equivocal for tally in tallies)
    rows: list[Row] = []
    graded_tests = list_graded_tests(dataset)
    for test, (positive, negative, missing), tally in zip(dataset.tests, counts, tallies, strict=True):
        if test in graded_tests:
            continue
        percentage = format_percentage(positive / (positive + negative) if positive + negative else None)
        equivocal = [_make_equivocal_cell(tally)] if has_equivocal else []
        rows.append([test, f"{positive:,}", f"{negative:,}", f"{missing:,}", percentage, *equivocal])
    columns = ("Test", "Positive", "Negative", "Missing", "Positive, % of tested", *["Equivocal"] * has_equivocal)
    if rows:
        yield Table("Results by test", columns, rows, collapse_above=_COLLAPSE_ABOVE)


def _build_graded_tables(dataset: Dataset) -> Iterator[Table]:
    rows: list[Row] = []
    for test, name in zip(dataset.graded_tests, list_graded_tests(dataset), strict=True):
        missing_count = int(dataset.pattern_counts @ (dataset.patterns[:, test] == MISSING))
        counts = dataset.level_counts[test], dataset.subject_count - missing_count, missing_count
        rows.append([name, dataset.scales[name].type, *(f"{count:,}" for count in counts)])
    if rows:
        columns = ("Test", "Type", "Levels or bins", "With a result", "Missing")
        yield Table("Results of ordinal and continuous tests", columns, rows, label_count=2)


def _describe_covariate(dataset: Dataset, name: str) -> str:
    values = dataset.covariates[name]
    if levels := dataset.covariate_levels.get(name):
        counts = np.bincount(np.unique(values, return_inverse=True)[1], dataset.counts).tolist()
        return "; ".join(f"{level} ({count:,.0f})" for level, count in zip(levels, counts, strict=True))
    statistics = np.average(values, weights=dataset.counts), values.min(), values.max()
    return "Mean {}, from {} to {}".format(*(format_label(float(value), 4) for value in statistics))


def _build_covariate_tables(dataset: Dataset) -> Iterator[Table]:
    if rows := [[name, _describe_covariate(dataset, name)] for name in dataset.covariates]:
        yield Table("Covariates of the subjects", ("Covariate", "Values (subjects)"), rows, label_count=2)


def _make_equivocal_cell(tally: EquivocalTally) -> Cell:
    rule = f"(counted as {tally.equivocal_as})" if tally.equivocal_as else "(rule not recorded)"
    return Cell(f"{tally.equivocal:,}", rule if tally.equivocal else "")


def _build_count_table(dataset: Dataset, fit: ModelFit | None) -> Table:
    """List every cell or, if there are too many, the most frequent patterns of the combined populations."""
    has_test_columns = len(dataset.tests) <= _MAX_TEST_COLUMNS
    has_population_column = len(dataset.populations) > 1
    note = f"{RESULT_SYMBOLS[1]} positive, {RESULT_SYMBOLS[0]} negative"
    if count_incomplete_subjects(dataset):
        note += f", {RESULT_SYMBOLS[MISSING]} missing"
    note += "." if has_test_columns else f", in the order {', '.join(dataset.tests)}."
    if dataset.scales:
        note += " An ordinal result is given as its level, and a continuous one as the limits of its bins."
    if dataset.covariates:
        note += " The counts are summed over the covariates."
    scales, max_rows = (
        list(map(dataset.scales.get, dataset.tests)),
        _MAX_GRADED_ROWS if dataset.graded_tests else MAX_TABLE_ROWS,
    )
    cells, counts = merge_covariates(dataset)

    def make_row(population: str | None, pattern: Patterns, *values: str) -> Row:
        symbols = list(map(format_result, scales, pattern.tolist(), strict=True))
        if not has_test_columns:
            symbols = ["; ".join(symbols) if dataset.scales else format_pattern(pattern)]
        labels = [population] if population is not None and has_population_column else []
        return [*labels, *(Cell(symbol, monospace=not dataset.scales) for symbol in symbols), *values]

    value_columns: tuple[str, ...] = ("Subjects",)
    if fit and 0 < len(checks := list_pattern_checks(fit)) <= max_rows:
        value_columns = ("Observed", "Expected", "p")
        note += " p is the model's probability of a count at least as large as the one observed."
        rows = [
            make_row(
                check.population,
                encode_pattern(check),
                f"{check.observed:,}",
                format_number(check.expected),
                format_p_value(check.p_value),
            )
            for check in checks
        ]
    elif len(cells) <= max_rows:
        populations, patterns = dataset.cell_population[cells], dataset.cell_pattern[cells]
        rows = [
            make_row(dataset.populations[populations[index]], dataset.patterns[patterns[index]], f"{counts[index]:,}")
            for index in np.lexsort([-patterns, populations])
        ]
    else:
        indices = np.argsort(-dataset.pattern_counts, kind="stable")[:max_rows]
        if len(indices) <= _COLLAPSE_ABOVE:
            indices = np.sort(indices)[::-1]
        rows = [make_row(None, dataset.patterns[index], f"{dataset.pattern_counts[index]:,}") for index in indices]
        if has_population_column:
            note += " The populations are combined."
        if omitted_count := len(dataset.patterns) - len(indices):
            subjects = format_count(dataset.subject_count - int(dataset.pattern_counts[indices].sum()), "subject")
            note += f" Not listed: {format_count(omitted_count, 'rarer pattern')}, of {subjects}."
        has_population_column = False
    labels = (*["Population"] * has_population_column, *(dataset.tests if has_test_columns else ["Results"]))
    columns = (*labels, *value_columns)
    return Table("Cross-classified counts", columns, rows, note, len(labels), collapse_above=_COLLAPSE_ABOVE)
