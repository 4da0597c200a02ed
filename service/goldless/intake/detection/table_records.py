"""Converts a raw table (wide, long, counts or cross-table) to records."""

import re
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from goldless import limits
from goldless.arrays import Ints
from goldless.intake.column import Column, combine_codes, count_distinct, separate_null_ids
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.blocks import stack_blocks
from goldless.intake.detection.cell_types import get_sample_values, holds_labels_written_once
from goldless.intake.detection.counts import check_counts, check_wide_for_counts, parse_counts
from goldless.intake.detection.cross_tables import expand_patterns
from goldless.intake.detection.long_tables import check_long_shape, check_wide_shape, detect_long_roles, split_by_test
from goldless.intake.detection.non_data_rows import drop_non_data_rows
from goldless.intake.detection.result_columns import (
    ColumnSelection,
    classify_columns,
    describe_tests,
    select_test_columns,
)
from goldless.intake.detection.roles import ROLES_BY_SHAPE, Roles
from goldless.intake.detection.row_filter import apply_row_filter, drop_controls
from goldless.intake.detection.sections import assign_section_roles
from goldless.intake.detection.statuses import check_unused_status, parse_statuses
from goldless.intake.detection.suggestions import MAX_SUGGESTED_COLUMNS, suggest_covariate, suggest_graded_test
from goldless.intake.detection.transposition import orient_table
from goldless.intake.errors import make_question, make_size_error
from goldless.intake.layout import CovariateLayout, FileLayout
from goldless.intake.ledger import RecordDisposition, describe_use
from goldless.intake.limits import MAX_RECORDS
from goldless.intake.normalization import normalize_value
from goldless.intake.raw_table import RawTable
from goldless.intake.records import Records, TestRecords
from goldless.intake.timestamps import parse_table_times

_ROUNDED_NUMBER = re.compile(r"\d[.,]\d{1,5}E\+\d\d")
_DITTO_MARK = re.compile(r"-?(?:[\"\u201d\u3003]|'')-?|ditt?o|idem", re.IGNORECASE)
_NON_TEST_REASONS = ("describes_subject", "grouping", "empty")
_UNIT = re.compile(r"[^\d\s].*/\S+|.*\blog.*|%|copies|[iu]{2}|ct|cq|mm|od")


class TableReading(NamedTuple):
    """How the columns were used, for the checks against the values."""

    roles: Roles
    selection: ColumnSelection


def prepare_table(table: RawTable, layout: FileLayout) -> RawTable:
    """Reduce one sheet to data rows under a single header."""
    return expand_patterns(drop_non_data_rows(stack_blocks(orient_table(table, layout), layout)), layout)


def extract_records(table: RawTable, context: ReadContext) -> tuple[Records, TableReading]:
    layout = context.given_layout
    if table.header.is_transposed:
        context.layout["transposed"] = True
        context.notes["transposed"] = (
            "Each column of the file was read as a subject, so row numbers refer to its columns."
        )
    elif not isinstance(context.layout.get("sheet"), list):  # Each sheet has its own header row.
        context.layout["header_row"] = table.header.row
        if table.header.row_count > 1:
            context.layout["header_rows"] = table.header.row_count
    context.ledger_entries["columns"] = _describe_columns(table, {})
    roles = assign_section_roles(Roles(apply_row_filter(table, layout), layout), context)
    roles = detect_long_roles(roles, layout)
    selection = ColumnSelection({}, {})
    _update_context(roles, selection, context)
    roles.table = drop_controls(roles, context)

    dispositions = np.full(len(roles.table), RecordDisposition.NO_RESULT, dtype=np.int8)
    if roles.shape == "long":
        tests = split_by_test(roles, dispositions, context)
        reasons = classify_columns(roles.table, roles.get_unassigned_indices(), layout)
        selection = ColumnSelection(
            {}, {n: "not_named" if r in ("results", "doubtful") else r for n, r in reasons.items()}
        )
        check_long_shape(roles, context)
    else:
        selection = select_test_columns(roles, context)
        _update_context(roles, selection, context)
        tests = [_get_column_records(roles.table, index, selection) for index in selection.tests]
        if tests and roles.has_counts:
            check_counts(roles, selection, context)
        elif tests:
            if layout.keys().isdisjoint({"shape", "count"}):
                check_wide_for_counts(roles, selection, context)
            check_wide_shape(roles, selection, context)
    selection = selection._replace(
        reasons={n: r for n, r in selection.reasons.items() if n not in roles.indices.values()}
    )
    _fill_population(roles, context)
    _update_context(roles, selection, context)
    if "status" not in layout and not roles.has_counts:
        check_unused_status(roles.table, selection.get_unused_indices(), context)
    tests = _attach_units(roles, selection, tests)
    covariates = [(entry, roles.table.columns[roles.find_covariate(entry)]) for entry in context.get_covariates()]
    if context.is_preview:
        _suggest_uses(roles, selection, context)
    if tests and roles.population_count_indices:
        return _stack_count_columns(roles, tests, covariates), TableReading(roles, selection)

    table = roles.table
    specimen_ids, patient_ids = _identify_rows(roles, tests, context)
    time, status = roles.get_column("time"), roles.get_column("status")
    get_times = None if time is None else cache(partial(parse_table_times, time))
    records = Records(
        "row",
        table.rows,
        dispositions,
        tests,
        specimen_ids,
        table.skipped_rows,
        patient_ids=patient_ids,
        population=roles.get_column("population"),
        counts=parse_counts(table, roles.indices["count"]) if tests and "count" in roles.indices else None,
        statuses=None if status is None else parse_statuses(table, status),
        get_collection_times=get_times,
        issue_time_getters=[get_times] if get_times else [],
        covariates=covariates,
    )
    return records, TableReading(roles, selection)


def _describe_columns(table: RawTable, uses: dict[int, dict[str, str]]) -> list[dict[str, object]]:
    return [
        {"position": index + 1, "heading": heading, **uses.get(index, describe_use("left", "not_named"))}
        for index, heading in enumerate(table.headings)
    ]


def _update_context(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """Record the roles in the layout, and each column's use in the ledger."""
    table = roles.table
    context.layout["shape"] = context.ledger_entries["shape"] = roles.shape
    for role in ROLES_BY_SHAPE[roles.shape]:
        context.layout[role] = table.get_column_name(roles.indices[role]) if role in roles.indices else None
    uses = {
        index: describe_use("results" if index in selection.tests else "left", reason)
        for index, reason in selection.reasons.items()
    }
    if roles.population_count_indices:
        context.layout["count"] = [table.get_column_name(index) for index in roles.population_count_indices]
        uses |= dict.fromkeys(roles.population_count_indices, describe_use("count", "named"))
    uses |= dict.fromkeys(roles.covariate_indices, describe_use("covariate", "named"))
    for role, index in roles.indices.items():
        has_heading = headings.get_role_rank(role, table.headings[index]) is not None
        reason = "heading" if has_heading else "codes" if (role, index) == ("id", 0) else "values"
        uses[index] = describe_use(role, "named" if role in context.given_layout else reason)
    context.ledger_entries["columns"] = _describe_columns(table, uses)
    context.ledger_entries["population_columns"] = [
        {"position": index + 1, "heading": heading, "levels": level_count}
        for index, (heading, column) in enumerate(zip(table.headings, table.columns, strict=True))
        if uses.get(index, {}).get("use") in (None, "left", "results", "population", "covariate")
        and not roles.population_count_indices
        and (level_count := _count_levels(column, index == roles.indices.get("population")))
    ]


def _suggest_uses(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """List in the ledger the columns that could be covariates, and those that could be graded tests."""
    table, entries = roles.table, context.ledger_entries
    indices = {*selection.reasons, *roles.covariate_indices}
    indices |= {index for role, index in roles.indices.items() if role == "population"}
    entries["covariate_columns"] = [
        {"position": index + 1, "heading": table.headings[index], **suggestion}
        for index in sorted(index for index in indices if selection.reasons.get(index) != "named")[
            :MAX_SUGGESTED_COLUMNS
        ]
        if (suggestion := suggest_covariate(table.headings[index], table.columns[index]))
    ]
    if roles.shape != "long":
        indices = {index for index, reason in selection.reasons.items() if reason not in _NON_TEST_REASONS}
        entries["graded_columns"] = [
            {"position": index + 1, **suggestion}
            for index, test in zip(
                sorted(indices)[:MAX_SUGGESTED_COLUMNS], describe_tests(table, indices), strict=False
            )
            if (suggestion := suggest_graded_test(test, table.columns[index]))
        ]


def _count_levels(column: Column, is_population: bool) -> int:
    """Return the number of distinct names, or 0 if there are too few or too many for populations."""
    if not is_population and 4 * len(column.sample.values) > 3 * len(column.sample) + 4:
        return 0
    level_count = len(column.values) - ("" in column.values)
    return level_count if is_population or 1 < level_count <= limits.MAX_POPULATIONS else 0


def _get_column_records(table: RawTable, index: int, selection: ColumnSelection) -> TestRecords:
    test, column, heading = selection.tests[index], table.columns[index], table.headings[index]
    if index not in table.presence_masks:
        return TestRecords(test, slice(None), column, heading)
    indices = np.flatnonzero(table.presence_masks[index])
    return TestRecords(test, indices, column.take(indices), heading)


def _fill_population(roles: Roles, context: ReadContext) -> None:
    if (population := roles.get_column("population")) is None:
        return
    if "no_population" not in context.given_layout and holds_labels_written_once(population):
        filled = population.fill_down()
    elif not population.has_high_cardinality and any(map(_is_ditto_mark, population.values)):
        filled = population.fill_down(_is_ditto_mark)
    else:
        return
    roles.table = roles.table.replace_column(roles.indices["population"], filled)
    context.notes["population_filled"] = "Each population is written once, and was applied to the rows below it."


def _is_ditto_mark(cell: str) -> bool:
    return bool(_DITTO_MARK.fullmatch(cell.strip()))


def _attach_units(roles: Roles, selection: ColumnSelection, tests: list[TestRecords]) -> list[TestRecords]:
    """Give each numeric test the nearest column of units to its right, or the table's only one."""
    numeric_count = sum("cutoff" in test.layout or test.layout.get("type") == "continuous" for test in tests)
    if not numeric_count and not any("unit_cutoffs" in test.layout for test in tests):
        return tests
    table = roles.table
    unit_indices = [
        index
        for index in selection.get_unused_indices()
        if not table.columns[index].has_high_cardinality
        and (values := get_sample_values(table.columns[index]))
        and (
            headings.split_words(table.headings[index])[-1:] in (["unit"], ["units"])
            or 2 * sum(bool(_UNIT.fullmatch(normalize_value(value))) for value in values) > len(values)
        )
    ]
    result_indices = list(selection.tests) or [roles.indices["result"]] * len(tests)
    with_units = []
    for test, result_index in zip(tests, result_indices, strict=True):
        limit = min((index for index in result_indices if index > result_index), default=len(table.columns))
        candidates = [index for index in unit_indices if result_index < index < limit]
        if not candidates and (roles.shape == "long" or numeric_count == 1):
            candidates = unit_indices if len(unit_indices) == 1 else []
        units = table.columns[candidates[0]].take(np.arange(len(table))[test.selection]) if candidates else None
        with_units.append(replace(test, units=units))
    return with_units


def _stack_count_columns(
    roles: Roles, tests: list[TestRecords], covariates: list[tuple[CovariateLayout, Column]]
) -> Records:
    """With a count column for each population, each count is one record."""
    table, count_indices = roles.table, roles.population_count_indices
    if (record_count := len(count_indices) * len(table)) > MAX_RECORDS:
        raise make_size_error("counts", MAX_RECORDS)
    population_codes, row_indices = np.divmod(np.arange(record_count), len(table))
    columns = [table.columns[table.find_column(test.layout["column"], "tests")] for test in tests]
    return Records(
        "row",
        table.rows[row_indices],
        np.full(record_count, RecordDisposition.NO_RESULT, dtype=np.int8),
        [
            TestRecords(test.layout, slice(None), column.take(row_indices), test.heading)
            for test, column in zip(tests, columns, strict=True)
        ],
        np.arange(record_count),
        table.skipped_rows,
        population=Column(population_codes, [table.get_label(index) for index in count_indices]),
        counts=np.concatenate([parse_counts(table, index) for index in count_indices]),
        covariates=[(layout, column.take(row_indices)) for layout, column in covariates],
    )


def _identify_rows(roles: Roles, tests: list[TestRecords], context: ReadContext) -> tuple[Ints, Ints | None]:
    """Return each row's specimen id, and its patient id if the aggregation needs one."""
    row_count = len(roles.table)
    id_column, time = roles.get_subject_id_column(), roles.get_column("time")
    specimen_ids = np.arange(row_count) if id_column is None else separate_null_ids(id_column.ids)
    has_repeats = specimen_ids.max() + 1 < row_count
    if id_column is not None and has_repeats and any(map(_ROUNDED_NUMBER.fullmatch, id_column.sample.values)):
        message = (
            "A spreadsheet has rounded the ids, as in 1.23457E+15, so they no longer distinguish subjects. Export "
            "them as text, or set `id` to null if each row is a subject."
        )
        raise make_question("rounded_ids", message, "id", [(None, "Each row is one subject")])
    # If the only id is the patient's, a result on another date is another visit and not a duplicate.
    id_heading = roles.table.headings[roles.indices["id"]] if "id" in roles.indices else None
    has_only_patient_ids = id_heading is None or headings.get_role_rank("patient", id_heading) is not None
    visit_ids = specimen_ids
    if has_only_patient_ids and has_repeats and time is not None and "status" not in roles.indices:
        visit_ids = combine_codes(specimen_ids, time.ids)
    has_revisits = visit_ids is not specimen_ids and any(
        count_distinct(visit_ids[test.selection]) > count_distinct(specimen_ids[test.selection]) for test in tests
    )
    if not roles.has_counts:
        context.layout.setdefault("group_by", "patient" if has_revisits else "specimen")
    if context.layout.get("group_by") != "patient":
        patient = roles.get_column("patient") if roles.shape == "long" else None
        return visit_ids if has_revisits else specimen_ids, None if patient is None else patient.ids
    uses_id = "patient" not in roles.indices and has_only_patient_ids and "id" in roles.indices
    return visit_ids, roles.require_column("id" if uses_id else "patient").ids
