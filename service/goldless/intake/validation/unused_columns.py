"""Checks that no unused column holds a test's results or the populations."""

import re
from collections.abc import Collection
from string import ascii_lowercase

import numpy as np
import pandas as pd

from goldless.arrays import Floats
from goldless.intake.column import NO_ID, Column, count_distinct, get_sample_indices
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import parse_number
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_sample_values, holds_codes, holds_dates, holds_labels_written_once
from goldless.intake.detection.result_columns import ask_about_columns
from goldless.intake.errors import make_question, quote, quote_list
from goldless.intake.normalization import normalize_value
from goldless.intake.statistics import Correlation, compute_anova_p_value, compute_correlation
from goldless.intake.validation.evidence import ColumnSample, TableEvidence

_MIN_MEASUREMENT_LEVELS = 6
_MIN_Z, _MIN_ABBREVIATION_Z = 3.5, 2.5
_MIN_TEST_CORRELATION, _MIN_MEASUREMENT_CORRELATION = 0.3, 0.4
_MIN_AUC = 0.99
_MIN_SUBJECTS_FOR_TESTING = 30
_MIN_SUBJECTS_PER_GROUP = 3
_MIN_SUBJECTS_FOR_GROUPING = 20
# Under an unknown heading. A number is more often a measurement than a herd.
_MAX_TEXT_P_VALUE, _MAX_NUMBER_P_VALUE = 0.02, 1e-4
_MIN_GROUP_NAMES = 4
"""So many names, none of which has a majority, may be herds even if their results are alike."""
_ENUMERATED_LABEL = re.compile(r"([^\W\d_]+)\W*\d+|(?:(\w+)\W+)?([a-z])")
_MAX_ATTRIBUTE_P_VALUE = 0.005
_GENERIC_WORDS = frozenset({"result", "results", "test", "dx", "value"})


def check_unused_results(evidence: TableEvidence, skipped_indices: Collection[int], context: ReadContext) -> list[int]:
    """Ask about the unused columns that vary with the tests as another test would. Return their indices."""
    table, selection = evidence.table, evidence.selection
    lacks_population = "population" not in evidence.roles.indices and "population" not in context.given_layout
    indices, unnamed_indices, has_source_column = [], [], False
    for index in selection.get_unused_indices():
        heading, is_examined = table.headings[index], selection.reasons[index] not in ("doubtful", "empty", "grouping")
        if (
            index in skipped_indices
            or not is_examined
            or len((sample := evidence.sample_column(index)).cells.values) < 2
        ):
            continue
        numbers = sample.cells.map(parse_number, np.float64)
        if not _is_measurement(numbers, heading):
            if not _names_used_test(evidence, heading) and _resembles_binary_test(
                evidence, sample, index, lacks_population
            ):
                indices.append(index)
            continue
        # The second feature is whether there is a number at all, since a negative often has no Ct.
        features: list[Floats] = [
            pd.Series(numbers).rank().to_numpy().astype(np.float64),
            (~np.isnan(numbers)).astype(np.float64),
        ]
        if _names_used_test(evidence, heading) or any(_determines(x, row) for x in features for row in sample.scores):
            has_source_column = True
        elif not headings.names_attribute(heading):
            correlations = (compute_correlation(feature, sample.mean_scores) for feature in features)
            strongest = max(correlations, key=lambda correlation: abs(correlation.z_score))
            min_z = _MIN_ABBREVIATION_Z if headings.resembles_test_name(heading) else _MIN_Z
            if _is_named_measurement(heading, strongest):
                indices.append(index)
            elif _is_strong(strongest, _MIN_MEASUREMENT_CORRELATION, min_z):
                unnamed_indices.append(index)
    # If the table holds the measurements behind a test, its other numbers are probably intermediate values.
    indices = sorted(indices if has_source_column else indices + unnamed_indices)
    if indices:
        names = quote_list(map(table.get_column_name, indices))
        text = (
            f"Column {names} was left out, but resembles the results of a test; numbers need a `cutoff` or a `type`. "
        )
        ask_about_columns(table, selection.tests, indices, text, context, "unused_results")
    return indices


def _is_named_measurement(heading: str, correlation: Correlation) -> bool:
    """Return whether the heading names an assay, unless enough values show no association with the tests."""
    if not headings.names_assay(heading) and headings.get_role_rank("result", heading) is None:
        return False
    is_abbreviated = heading.isupper() or headings.has_abbreviation(heading)
    return is_abbreviated or correlation.sample_size < _MIN_SUBJECTS_FOR_TESTING or abs(correlation.z_score) >= 2


def _is_measurement(numbers: Floats, heading: str) -> bool:
    level_count = len(np.unique(numbers[~np.isnan(numbers)]))
    return level_count >= (1 if headings.names_assay(heading) else _MIN_MEASUREMENT_LEVELS)


def _names_used_test(evidence: TableEvidence, heading: str) -> bool:
    """True for "PCR Ct" and "ELISAvalue" beside the tests PCR and ELISA, but not for "ELISA 2"."""
    compact = "".join(headings.split_words(heading))
    for test in evidence.selection.tests.values():
        stem = "".join(word for word in headings.split_words(test["name"]) if word not in _GENERIC_WORDS)
        remainder = compact.replace(stem, "", 1)
        if len(stem) > 1 and stem in compact and not remainder.isdecimal() and (len(remainder) > 1 or not remainder):
            return True
    return False


def _determines(feature: Floats, results: Floats) -> bool:
    """Return whether a threshold on `feature` reproduces `results`, by its AUC in either direction."""
    is_complete = ~np.isnan(feature + results)
    positives, negatives = (np.sort(feature[is_complete & (results == result)]) for result in (1, 0))
    if not positives.size or not negatives.size:
        return False
    ranks = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    auc = ranks.mean() / (2 * len(negatives))
    return bool(max(auc, 1 - auc) >= _MIN_AUC)


def _is_strong(correlation: Correlation, min_coefficient: float, min_z: float = _MIN_Z) -> bool:
    return bool(abs(correlation.coefficient) >= min_coefficient and abs(correlation.z_score) >= min_z)


def _resembles_binary_test(evidence: TableEvidence, sample: ColumnSample, index: int, may_be_population: bool) -> bool:
    cells = sample.cells.map_text(normalize_value)
    if len(cells.values) > _MIN_MEASUREMENT_LEVELS + 2 or _is_sorted_by_group(cells.codes):
        return False
    is_commonest = cells.codes == np.argmax(cells.frequencies)
    correlation = compute_correlation(is_commonest.astype(np.float64), sample.mean_scores)
    needs_strong_evidence = may_be_population  # It is then asked about as a grouping first.
    if evidence.selection.reasons[index] == "describes_subject":
        # A symptom is also correlated with the tests, so it needs stronger evidence unless it is coded like them.
        test_values = {normalize_value(value) for test in evidence.records.tests for value in test.values.sample.values}
        needs_strong_evidence = not set(cells.values) <= test_values | {""}
    margin = 0.1 + 1.5 / np.sqrt(max(correlation.sample_size, 1))
    return _is_strong(correlation, _MIN_TEST_CORRELATION + margin * needs_strong_evidence)


def _is_sorted_by_group(codes: np.ndarray) -> bool:
    run_count = 1 + np.count_nonzero(np.diff(codes))
    return bool(run_count <= 1.1 * count_distinct(codes) and np.bincount(codes + 1).max() <= 0.9 * len(codes))


def check_unused_groups(evidence: TableEvidence, skipped_indices: Collection[int], context: ReadContext) -> None:
    """Pooling populations that differ in prevalence changes the estimates, so ask about columns that may name them."""
    table = evidence.table
    ranks = {
        index: rank
        for index in evidence.selection.get_unused_indices()
        if index not in skipped_indices and (rank := _rank_grouping(evidence, index)) is not None
    }
    if not ranks:
        return
    indices = sorted(ranks, key=ranks.__getitem__)
    names = [table.get_column_name(index) for index in indices]
    labels = [
        (name, f"Column {quote(name)} holds the populations ({len(table.columns[index].values):,} values)")
        for index, name in zip(indices, names, strict=True)
    ]
    question = make_question(
        "unused_grouping",
        f"Column {quote_list(names)} divides the subjects into groups, but was not used. If the groups are herds, "
        "sites or other populations, set `population` to that column; for one population, set it to null.",
        "population",
        [*labels, (None, "All subjects are one population")],
    )
    context.add_doubt(question, f"Column {indices[0] + 1} may hold populations; all subjects were counted as one.")


def _rank_grouping(evidence: TableEvidence, index: int) -> tuple[bool, float] | None:
    """Return a sort key if the heading names a group, the rows are ordered by it, or its groups differ."""
    column, heading = evidence.table.columns[index], evidence.table.headings[index]
    is_group_heading = headings.names_group(heading)
    is_excluded = headings.names_assay(heading) or headings.names_measurement(heading)
    is_attribute = not is_group_heading and headings.names_attribute(headings.remove_label_words(heading))
    if (is_excluded and not is_group_heading) or evidence.selection.reasons[index] == "doubtful":
        return None
    sample = evidence.sample_column(index)
    subject_count = len(sample.cells)
    if (
        subject_count < _MIN_SUBJECTS_FOR_GROUPING
        or 2 * len(sample.cells.values) > subject_count
        or holds_dates(column)
    ):
        return None
    if holds_labels_written_once(column) and not is_attribute:
        return False, 0
    codes = sample.cells.ids
    level_count = count_distinct(codes[codes != NO_ID])
    numbers = sample.cells.map(parse_number, np.float64)
    is_numeric = np.isnan(numbers).mean() < 0.5
    if (
        not 1 < level_count <= subject_count / _MIN_SUBJECTS_PER_GROUP
        or (codes == NO_ID).mean() > 0.2
        or np.nanmax(numbers % 1, initial=0)
    ):
        return None
    p_value = compute_anova_p_value(codes, sample.mean_scores)
    is_sorted = _is_sorted_by_group(codes) or _is_sorted_by_id(evidence, column)
    if is_attribute:  # Only both kinds of evidence together override the heading.
        return (True, p_value) if is_sorted and p_value < _MAX_ATTRIBUTE_P_VALUE else None
    if evidence.selection.reasons[index] == "not_named":  # It resembles a test, which explains any association.
        return (False, p_value) if is_sorted else None
    max_p_value = _MAX_NUMBER_P_VALUE if is_numeric else _MAX_TEXT_P_VALUE
    # A trend over the numbers, or a negative one, indicates a measurement: herd numbers have no order.
    has_trend = abs(compute_correlation(numbers, sample.mean_scores).z_score) >= _MIN_Z
    may_be_measurement = (
        is_numeric and not is_group_heading and not is_sorted and level_count >= _MIN_MEASUREMENT_LEVELS
    )
    if may_be_measurement and (has_trend or np.nanmin(numbers) < 0):
        return None
    is_group = is_group_heading or is_sorted or p_value < max_p_value or _holds_group_labels(sample.cells)
    is_group |= not is_numeric and level_count >= _MIN_GROUP_NAMES and 2 * max(sample.cells.frequencies) < subject_count
    return (not is_sorted, p_value) if is_group else None


def _is_sorted_by_id(evidence: TableEvidence, column: Column) -> bool:
    """Return whether each group has its own range or prefix of ids, whatever the order of the rows."""
    table, row_indices = evidence.table, get_sample_indices(len(column))
    for index in {evidence.roles.indices.get("id", 0), *evidence.selection.get_unused_indices()[:1]}:
        ids = table.columns[index].take(row_indices)
        if 4 * len(ids.values) < len(ids) or table.columns[index] is column:
            continue
        if index == evidence.roles.indices.get("id") or holds_codes(ids):
            keys = ids.map(lambda value: re.sub(r"\d+", lambda digits: digits[0].zfill(20), value), object)
            if _is_sorted_by_group(column.take(row_indices[np.argsort(keys, kind="stable")]).ids):
                return True
    return False


def _holds_group_labels(cells: Column) -> bool:
    """True for labels that only enumerate (Stal 1, Stal 2; A, B, C) or that name a group (Hill Farm)."""
    labels = {normalize_value(value) for value in get_sample_values(cells)}
    if 2 * sum(map(headings.names_group, labels)) > len(labels):
        return True
    matches = [match for label in labels if (match := _ENUMERATED_LABEL.fullmatch(label))]
    letters = "".join(sorted(match[3] or "" for match in matches))
    has_one_stem = len({match[1] or match[2] for match in matches}) == 1
    return len(matches) == len(labels) and has_one_stem and ascii_lowercase.startswith(letters)
