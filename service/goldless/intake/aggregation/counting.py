"""Counts subjects by population and pattern, and accounts for every record in the ledger."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from goldless import limits
from goldless.arrays import Bools, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import has_negatives
from goldless.intake.aggregation.covariates import assign_covariates
from goldless.intake.aggregation.deduplication import TestOutcomes, keep_one_visit, reject_conflicts
from goldless.intake.aggregation.job_table import Cells, build_table
from goldless.intake.aggregation.populations import find_margins, resolve_blank_populations
from goldless.intake.aggregation.subjects import GROUPING_LABELS, Subjects
from goldless.intake.aggregation.unknown_values import reject_unknown_values
from goldless.intake.column import combine_codes, factorize_small
from goldless.intake.context import ReadContext
from goldless.intake.errors import make_question, make_size_error, quote
from goldless.intake.layout import EQUIVOCAL_RULES
from goldless.intake.ledger import MAX_ROWS_LISTED, RecordDisposition
from goldless.intake.records import Records
from goldless.intake.vocabulary import EQUIVOCAL, MEANING_BY_NAME, NEGATIVE, POSITIVE, UNKNOWN

_MAX_EQUIVOCAL_FRACTION = 0.02
_TESTS_PER_KEY = 8
_SUPERSEDED = (
    RecordDisposition.REPLACED, RecordDisposition.RETRACTED, RecordDisposition.PRELIMINARY, RecordDisposition.NO_RESULT,
)  # fmt: skip


def count_subjects(records: Records, subjects: Subjects, context: ReadContext) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the keys of a job that hold the table, and the ledger's counts."""
    layout, tests, names = context.layout, subjects.tests, subjects.population_names
    unknown_masks = list(map(_find_unknown, tests))
    if any(mask.any() for mask in unknown_masks):
        uncoded_tests = {o.test.name for o in tests if not np.isin(o.meanings, (NEGATIVE, POSITIVE)).any()}
        reject_unknown_values(records, unknown_masks, uncoded_tests, context)
    reject_conflicts(records, tests, layout)
    if layout.get("group_by") == "patient":
        keep_one_visit(records, subjects.ids, tests, layout)
    resolve_blank_populations(records, subjects.population_codes, names, tests, layout)

    population_codes, subject_weights = _get_subject_weights(records, subjects)
    covariates, dropped_count = assign_covariates(records, subjects, subject_weights, context)
    results = subjects.build_results()
    ranks = {index: subjects.build_ranks(outcomes) for index, outcomes in enumerate(tests) if outcomes.grading}
    if layout.get("absent_results") == "negative":
        _fill_absent_results(results, ranks, subjects)
    other_keys = [*ranks.values(), *(covariate.codes for covariate in covariates)]
    examples, weights = _merge_equal_subjects(results, other_keys, population_codes, subject_weights)
    patterns, codes = results[:, examples], population_codes[examples]
    ranks = {index: subject_ranks[examples] for index, subject_ranks in ranks.items()}
    outcomes_by_cell = np.vstack([patterns, *ranks.values()])
    if (is_margin := find_margins(outcomes_by_cell, codes, weights, names, subjects.population_codes, context)).any():
        weights[is_margin[codes]] = 0
        is_total = is_margin[subjects.population_codes]
        for outcomes in tests:
            outcomes.dispositions[is_total[outcomes.indices]] = RecordDisposition.NOT_A_RESULT
        records.dispositions[is_total] = RecordDisposition.NOT_A_RESULT
        location = records.format_location(np.flatnonzero(is_total))
        context.notes["totals_left_out"] = f"A population that is the sum of others was left out: {location}."
    result_counts = _resolve_equivocal_results(records, tests, patterns, weights, context)
    covariates = [replace(covariate, codes=covariate.codes[examples]) for covariate in covariates]
    is_kept = (patterns != MISSING).any(axis=0) & (weights > 0)
    table = build_table(tests, Cells(patterns, ranks, covariates, codes, weights).take(is_kept), names)
    if dropped_count:
        table["dropped_subjects"] = dropped_count
    is_unpaired = len(tests) > 1 and ((patterns[:, is_kept] != MISSING).sum(axis=0) == 1).all()
    if is_unpaired and "group_by" not in context.given_layout and records.counts is None:
        note = "No subject has results of two tests: check the ids. If that is right, confirm it by setting `group_by`."
        context.add_doubt(make_question("unpaired", note, "group_by", GROUPING_LABELS), note)
    subject_count = int(weights[is_kept].sum())
    return table, {**_count_dispositions(records, tests), "subjects": subject_count, "tests": result_counts}


def _find_unknown(outcomes: TestOutcomes) -> Bools:
    is_unknown: Bools = outcomes.meanings == UNKNOWN
    return is_unknown & ~np.isin(outcomes.dispositions, _SUPERSEDED) if is_unknown.any() else is_unknown


def _fill_absent_results(results: Patterns, ranks: dict[int, Ints], subjects: Subjects) -> None:
    """For a test that lists only positives, count each subject without a record of it as negative."""
    has_result = (results != MISSING).any(axis=0)
    for index, (row, outcomes) in enumerate(zip(results, subjects.tests, strict=True)):
        if not has_negatives(outcomes.grading, row):
            is_absent = has_result.copy()
            is_absent[subjects.ids[outcomes.indices]] = False
            row[is_absent] = NEGATIVE
            if index in ranks:
                ranks[index][is_absent] = 0


def _get_subject_weights(records: Records, subjects: Subjects) -> tuple[Ints, Ints]:
    """Return each subject's population code and weight. A subject with no record of a selected test has weight 0."""
    is_selected = np.zeros(len(subjects.ids), dtype=bool)
    for test in records.tests:
        is_selected[test.selection] = True
    if subjects.has_one_record_each:
        return subjects.population_codes, is_selected.astype(np.int64) if records.counts is None else records.counts
    codes, weights = np.zeros((2, int(subjects.ids.max()) + 1), dtype=np.int64)
    codes[subjects.ids], weights[subjects.ids[is_selected]] = subjects.population_codes, 1
    return codes, weights


def _merge_equal_subjects(
    results: Patterns, other_keys: list[Ints], population_codes: Ints, weights: Ints
) -> tuple[Ints, Ints]:
    """Return the index of one subject in each distinct cell, and the cell's total weight."""
    cell_codes = reduce(combine_codes, other_keys, population_codes)
    for start in range(0, len(results), _TESTS_PER_KEY):
        packed = np.zeros(len(cell_codes), dtype=np.uint16)
        for row in results[start : start + _TESTS_PER_KEY]:
            packed = (packed << 2) | (row.view(np.uint8) & 3)
        cell_codes, example_indices = factorize_small(cell_codes * (int(packed.max()) + 1) + packed)
    totals = np.bincount(cell_codes) if weights.min() == weights.max() == 1 else np.bincount(cell_codes, weights)
    if totals.sum() > limits.MAX_SUBJECTS:
        raise make_size_error("subjects", limits.MAX_SUBJECTS)
    return example_indices, totals.astype(np.int64)


def _resolve_equivocal_results(
    records: Records, tests: list[TestOutcomes], patterns: Patterns, weights: Ints, context: ReadContext
) -> dict[str, dict[str, Any]]:
    """Return each test's counts by meaning, and replace EQUIVOCAL in `patterns` according to the `equivocal` rule."""
    counts_by_test, excesses = {}, []
    for outcomes, row in zip(tests, patterns, strict=True):
        counts: dict[str, Any] = {name: int(weights[row == meaning].sum()) for name, meaning in MEANING_BY_NAME.items()}
        if outcomes.grading:
            counts = {"graded": counts["positive"] + counts["negative"], "missing": counts["missing"]}
        counts_by_test[outcomes.test.name] = counts
        if not (row == EQUIVOCAL).any():
            continue
        is_equivocal = outcomes.is_used & (outcomes.meanings == EQUIVOCAL)
        indices = outcomes.indices[is_equivocal]
        rule = outcomes.test.layout.get("equivocal", context.layout.get("equivocal"))
        total = counts["positive"] + counts["negative"] + counts["equivocal"]
        if rule is None and counts["equivocal"] > _MAX_EQUIVOCAL_FRACTION * total:
            excesses.append(
                f"{counts['equivocal']:,} of the {total:,} results of {quote(outcomes.test.name)} "
                f"({records.format_location(indices)})"
            )
        counts |= {"equivocal_as": rule or "missing", "equivocal_rows": records.get_first_rows(indices)}
        if rule != "middle":
            row[row == EQUIVOCAL] = MEANING_BY_NAME[counts["equivocal_as"]]
        if counts["equivocal_as"] == "missing":
            outcomes.dispositions[is_equivocal] = RecordDisposition.EQUIVOCAL
    if excesses:
        message = (
            f"More than {_MAX_EQUIVOCAL_FRACTION:.0%} of a test's results are equivocal: {'; '.join(excesses)}. "
            "Dropping them would overstate its accuracy, so set `equivocal` to middle, positive, negative or missing."
        )
        labels = [
            (rule, f"Count equivocal results as {'a level of their own' if rule == 'middle' else rule}")
            for rule in EQUIVOCAL_RULES
        ]
        raise make_question("equivocal_results", message, "equivocal", labels, tests=counts_by_test)
    return counts_by_test


def _count_dispositions(records: Records, tests: list[TestOutcomes]) -> dict[str, Any]:
    dispositions = records.dispositions.copy()
    for outcomes in tests:
        selection = outcomes.test.selection
        dispositions[selection] = np.minimum(dispositions[selection], outcomes.dispositions)
    unused = np.flatnonzero(dispositions)
    rows = np.concatenate([records.rows[unused], *(rows for _, rows in records.skipped_rows)])
    reasons = np.concatenate(
        [dispositions[unused], *(np.full(len(rows), reason) for reason, rows in records.skipped_rows)]
    )
    rows_by_reason = {
        RecordDisposition(reason).name.lower(): np.sort(rows[reasons == reason])
        for reason in np.unique(reasons).tolist()
    }
    used_count = len(dispositions) - len(unused)
    return {
        "read": used_count + len(rows),
        "used": used_count,
        "left_out": {reason: len(numbers) for reason, numbers in rows_by_reason.items()},
        "rows": {reason: numbers[:MAX_ROWS_LISTED].tolist() for reason, numbers in rows_by_reason.items()},
    }
