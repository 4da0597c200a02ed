"""Recognizes a long table from its values, and splits its rows by test."""

from itertools import product
from typing import NamedTuple

import numpy as np

from goldless import limits
from goldless.arrays import Floats, Ints, Patterns
from goldless.formatting import format_list
from goldless.intake.column import NO_ID, combine_codes, count_distinct, factorize
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.assays import Assay, select_assays
from goldless.intake.detection.cell_types import get_result_fraction, holds_dates, to_binary_scores
from goldless.intake.detection.result_columns import ColumnSelection, classify_columns
from goldless.intake.detection.roles import Roles
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.layout import FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.records import TestRecords
from goldless.intake.statistics import compute_anova_p_value
from goldless.intake.vocabulary import is_missing, is_result

_MAX_CANDIDATES = 6
_MIN_DISTINCT_KEY_FRACTION = 0.8
_MAX_P_VALUE = 0.01


class _LongKey(NamedTuple):
    p_value: float
    """For equal results across subjects. It is small if the rows of one id belong to one subject."""
    test_index: int
    id_index: int


def detect_long_roles(roles: Roles, layout: FileLayout) -> Roles:
    """Return the roles of a long table if one column holds results, and two others identify each of its rows."""
    if roles.has_counts or layout.get("shape") == "wide" or ("test" in roles.indices and "id" in roles.indices):
        return roles
    table = roles.table
    if (result_index := roles.indices.get("result")) is None:
        reasons = classify_columns(table, roles.get_unassigned_indices(), layout)
        # A heading such as "conclusion" is doubtful only beside other results.
        expected_reason = "results" if "results" in reasons.values() else "doubtful"
        result_indices = [
            index
            for index, reason in reasons.items()
            if reason == expected_reason and get_result_fraction(table.columns[index]) > 0.5
        ]
        if len(result_indices) != 1 or headings.names_specific_assay(table.headings[result_indices[0]]):
            return roles
        result_index = result_indices[0]
    keys = _find_long_keys(roles, result_index)
    if not keys or (roles.shape != "long" and min(keys).p_value > _MAX_P_VALUE and len(keys) > 1):
        return roles
    key = min(keys)
    # Without evidence from the results, the test column may be a herd in which the ids restart.
    if roles.shape != "long" and key.p_value > _MAX_P_VALUE and not _holds_assay_names(roles, key.test_index):
        return roles
    test, result, subject_id = map(table.get_column_name, (key.test_index, result_index, key.id_index))
    return Roles(table, FileLayout(test=test, result=result, id=subject_id) | layout)


def _holds_assay_names(roles: Roles, index: int) -> bool:
    return any(map(headings.names_specific_assay, roles.table.columns[index].sample.values))


def _find_test_candidates(roles: Roles, result_index: int) -> list[int]:
    table = roles.table
    return [
        index
        for index in roles.get_unassigned_indices()
        if index != result_index
        and 1 < len(table.columns[index].sample.values) <= min(limits.MAX_TESTS, len(table) // 2)
    ][:_MAX_CANDIDATES]


def _find_long_keys(roles: Roles, result_index: int) -> list[_LongKey]:
    table = roles.table
    factor_indices = _find_test_candidates(roles, result_index)
    test_indices = (
        [roles.indices["test"]]
        if "test" in roles.indices
        else [
            index
            for index in factor_indices
            if not headings.names_group(table.headings[index])
            and not headings.names_repetition(table.headings[index])
            and not holds_dates(table.columns[index])
        ]
    )
    if not test_indices:
        return []
    others = [index for index in roles.get_unassigned_indices() if index != result_index]
    others.sort(key=lambda index: -len(table.columns[index].sample.values))
    id_indices = [*(roles.indices[role] for role in ("id", "patient") if role in roles.indices), *others[:3]]
    column = table.columns[result_index]
    scores = np.full(len(table), np.nan) if column.has_high_cardinality else to_binary_scores(column)
    keys = []
    for test_index, id_index in product(test_indices, id_indices):
        if test_index == id_index:
            continue
        subject_keys = roles.combine_with_roles(table.columns[id_index].ids, "population")
        p_value = _test_key(subject_keys, table.columns[test_index].ids, scores)
        for group_index in factor_indices:  # The ids may restart in each group.
            if p_value is None and group_index not in (test_index, id_index):
                grouped_keys = combine_codes(subject_keys, table.columns[group_index].ids)
                p_value = _test_key(grouped_keys, table.columns[test_index].ids, scores)
        if p_value is not None:
            keys.append(_LongKey(p_value, test_index, id_index))
    return keys


def _test_key(subject_keys: Ints, test_codes: Ints, scores: Floats) -> float | None:
    """Return the p-value of _LongKey, or None unless subjects have several tests, and each test about once."""
    pair_count = count_distinct(combine_codes(subject_keys, test_codes))
    if pair_count < _MIN_DISTINCT_KEY_FRACTION * len(subject_keys) or 1.3 * count_distinct(subject_keys) > pair_count:
        return None
    return compute_anova_p_value(subject_keys, scores)


def check_wide_shape(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """A wide table with one test may be a long table."""
    if len(selection.tests) != 1 or context.given_layout.keys() & {"shape", "tests"}:
        return
    table, (result_index,) = roles.table, selection.tests
    indices = [index for index in _find_test_candidates(roles, result_index) if selection.reasons[index] == "text"]
    keys = {key.test_index: key for key in sorted(_find_long_keys(roles, result_index), reverse=True)}
    if not (indices := sorted({*indices, *keys})):
        return
    names = [table.get_column_name(index) for index in indices]
    options = [
        Option(
            f"Column {quote(name)} names the test of each row",
            {"test": name, "result": table.get_column_name(result_index)}
            | ({"id": table.get_column_name(keys[index].id_index)} if index in keys else {}),
        )
        for index, name in zip(indices, names, strict=True)
    ]
    message = (
        f"There is only one column of results. If {quote_list(names)} names the test of each row, "
        "set `test`, `result` and `id` in the layout; if each row is a subject, set `shape` to wide."
    )
    options.append(Option("Each row is a subject", {"shape": "wide"}))
    context.add_doubt(
        FileImportError("doubtful_shape", message, "test", names, options=options),
        "There is only one column of results: if another names the test of each row, set `test` and `result`.",
    )


def check_long_shape(roles: Roles, context: ReadContext) -> None:
    """A long table with further result columns may be a wide table."""
    table = roles.table
    if context.given_layout.keys() & {"shape", "test", "result"}:
        return
    positions = [
        index + 1
        for index in roles.get_unassigned_indices()
        if headings.get_role_rank("result", table.headings[index]) is None
        and not headings.names_attribute(table.headings[index])
        and not (column := table.columns[index]).has_high_cardinality
        and sum(map(is_result, column.sample.values)) > 1
        and get_result_fraction(column) > 0.5
        and (headings.resembles_test_name(table.headings[index]) or _shares_values(roles, index))
    ]
    if positions:
        note = (
            f"Each row was read as one result, but column {format_list(positions)} holds results too. "
            "Set `shape` in the layout: long to leave it out, or wide if each row is a subject."
        )
        labels = [("wide", "Each row is a subject"), ("long", "Each row is one result: leave those columns out")]
        context.add_doubt(make_question("doubtful_shape", note, "shape", labels), note)


def _shares_values(roles: Roles, index: int) -> bool:
    values = {value for value in roles.table.columns[index].sample.values if len(value) > 1 and is_result(value)}
    return len(values & set(roles.require_column("result").sample.values)) > 1


def split_by_test(roles: Roles, dispositions: Patterns, context: ReadContext) -> list[TestRecords]:
    """Return the records of each selected test, and mark the rows of all tests as OTHER_TEST in `dispositions`."""
    table, values = roles.table, roles.require_column("result")
    id_role = "patient" if "id" not in roles.indices and "patient" in roles.indices else "id"
    ids = roles.require_column(id_role).ids  # type: ignore[arg-type]
    test_codes, test_names = roles.require_column("test").factorize_names()
    parts, keys = [(test_codes, test_names)], test_codes
    for column in (roles.get_column("method"), roles.get_column("device")):
        codes, names = (test_codes[:0], []) if column is None else column.factorize_names()
        parts.append((codes, names))
        keys = combine_codes(keys, codes) if names else keys
    has_test = test_codes != NO_ID
    if (is_incomplete := ~has_test | (ids == NO_ID)).any():
        _reject_incomplete_rows(roles, np.flatnonzero(is_incomplete & ~values.where(is_missing)))
    indices = np.flatnonzero(has_test)
    assay_codes = np.full(len(table), NO_ID)
    assay_codes[indices], example_indices = factorize(keys[indices])
    assays = [
        Assay(*((names[codes[row]] if names and codes[row] != NO_ID else "",) for codes, names in parts))
        for row in indices[example_indices]
    ]
    dispositions[has_test] = RecordDisposition.OTHER_TEST
    return select_assays(assays, assay_codes, values, None, context, asks_about_numbers=True)


def _reject_incomplete_rows(roles: Roles, indices: Ints) -> None:
    if not indices.size:
        return
    table = roles.table
    key_indices = [roles.indices[role] for role in ("id", "patient", "test") if role in roles.indices]
    names = [table.get_column_name(n) for n in key_indices if (table.columns[n].take(indices).ids == NO_ID).any()]
    raise FileImportError(
        "incomplete_rows",
        f"There is a result but no id or no test in {table.format_location(indices)}: fill in both on every row, or "
        "list the column in `fill_down` if a blank repeats the cell above.",
        "id",
        options=[Option(f"A blank in {quote_list(names)} repeats the cell above", {"fill_down": names})],
    )
