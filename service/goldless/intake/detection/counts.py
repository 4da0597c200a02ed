"""Distinguishes a table of counts from a table of subjects. Confusing them changes the sample size."""

import math
from collections.abc import Sequence

import numpy as np

from goldless import limits
from goldless.arrays import Ints
from goldless.formatting import format_list
from goldless.intake.column import Column, are_rows_distinct, is_empty
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import (
    fill_labels,
    get_sample_values,
    holds_possible_counts,
    is_row_counter,
    parse_count,
)
from goldless.intake.detection.result_columns import ColumnSelection
from goldless.intake.detection.roles import Roles
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.raw_table import RawTable
from goldless.intake.vocabulary import is_result

_MAX_CELLS_PER_ROW = 16
_MAX_STRATA_BESIDE_IDS = 6
_MIN_ENUMERATED_ROWS = 7
_SUBJECT_ROWS_LABEL = "Each row is one subject"


def parse_counts(table: RawTable, index: int) -> Ints:
    counts = table.columns[index].map(parse_count, np.int64)
    if (counts < 0).any():
        message = (
            f"The count in column {quote(table.get_column_name(index))}, {table.format_location(counts < 0)}, is blank "
            "or not an integer: write it in digits, as 0 or 1250."
        )
        labels = [] if table.is_cross_table else [(None, f"{_SUBJECT_ROWS_LABEL}, and this column is no count")]
        raise make_question("bad_count", message, "count", labels)
    return counts


def check_wide_for_counts(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    table, id_index = roles.table, roles.indices.get("id")
    has_measurements = any(test.get("type") == "continuous" for test in selection.tests.values())
    # "No." and "obs" head counts as often as they head row numbers.
    row_numbers = [id_index] if id_index is not None and headings.names_row_number(table.headings[id_index]) else []
    indices = _find_count_candidates(table, [*selection.get_unused_indices(), *row_numbers])
    distinct = [] if has_measurements else [n for n in indices if _has_distinct_patterns(roles, selection, n)]
    if distinct and (id_index is None or not headings.names_subject_ids(table.headings[id_index])):
        raise _ask_for_count(table, distinct, "No two rows have the same results, so this may be a table of counts.")
    named = [index for index in indices if headings.names_count(table.headings[index])]
    if doubtful := distinct or named or _find_counts_by_values(roles, selection):
        context.add_doubt(
            _ask_for_count(table, doubtful, "Each row may be one subject, or stand for several."),
            f"Each row was read as one subject: if column {format_list([index + 1 for index in doubtful])} counts "
            "subjects, set `count` to it; if not, to null.",
        )


def _find_counts_by_values(roles: Roles, selection: ColumnSelection) -> list[int]:
    """If most possible patterns occur and none repeats, any integers may be counts, whatever their heading."""
    table = roles.table
    if not _MIN_ENUMERATED_ROWS <= len(table) <= limits.MAX_CELLS:
        return []
    keys = [table.columns[index] for index in selection.tests]
    keys += [fill_labels(table.columns[index]) for role, index in roles.indices.items() if role == "population"]
    if not len(table) <= math.prod(len(key.values) for key in keys) <= 2 * len(table) or not are_rows_distinct(keys):
        return []
    indices = [*selection.get_unused_indices(), *(index for role, index in roles.indices.items() if role == "id")]
    return [index for index in indices if _holds_counts(table.headings[index], table.columns[index])]


def check_counts(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """Check the count column against the patterns, and assign the column that separates repeated patterns."""
    table, layout = roles.table, context.given_layout
    if "shape" not in layout:
        _check_pivot_blanks(roles, selection, context)
    if roles.population_count_indices:
        return
    count_index = roles.indices["count"]
    is_detected = "count" not in layout and not table.is_cross_table
    if is_detected:
        _check_other_counts(roles, selection)
    if (
        is_detected
        and len(table) > 1
        and not _has_distinct_patterns(roles, selection, count_index)
        and (parse_counts(table, count_index) != 1).any()
    ):
        evidence = "The same results recur on several rows, so each row may be one subject."
        note = f"Column {count_index + 1} was read as counts of subjects, although patterns of results repeat."
        context.add_doubt(_ask_for_count(table, [count_index], evidence), note)
    elif "population" not in roles.indices and "population" not in layout:
        _assign_population(roles, selection, context)


def _check_other_counts(roles: Roles, selection: ColumnSelection) -> None:
    table, count_index = roles.table, roles.indices["count"]
    others = _find_count_candidates(table, selection.get_unused_indices())
    parts = [table.columns[index].map(parse_count, np.int64) for index in others]
    if len(parts) > 1 and np.array_equal(sum(parts), parse_counts(table, count_index)):
        raise _ask_for_count(table, [*others, count_index], "One column of counts is the sum of the others.")
    if rivals := [index for index in others if headings.names_count(table.headings[index])]:
        raise _ask_for_count(table, sorted([count_index, *rivals]), "Several columns are headed like counts.")


def _assign_population(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """If patterns repeat, the column that separates the repeats is the population."""
    table = roles.table
    tests = [table.columns[index] for index in (*selection.tests, *roles.covariate_indices)]
    labels = {index: fill_labels(table.columns[index]) for index in selection.get_unused_indices()}
    labels = {index: column for index, column in labels.items() if 1 < len(column.sample.values) < len(table)}
    groups = [index for index in labels if headings.names_group(table.headings[index])]
    if len(groups) != 1 and (are_rows_distinct(tests) or table.get_section_indices()):
        return
    keys = groups if len(groups) == 1 else [n for n, column in labels.items() if are_rows_distinct([*tests, column])]
    heading = table.headings[keys[0]] if keys else ""
    is_attribute = headings.names_attribute(heading) and not headings.names_group(heading)
    if keys and not is_attribute and headings.get_role_rank("test", heading) is None:
        roles.indices["population"] = keys[0]
    elif labels:
        names = [table.get_column_name(index) for index in keys or labels]
        question = make_question(
            "unused_grouping",
            f"The same patterns of results are counted separately by {quote_list(names)}. Set `population` to the "
            "column whose groups differ in prevalence, or to null to add the rows up.",
            "population",
            [*((name, f"Column {quote(name)} holds the populations") for name in names), (None, "Add the rows up")],
        )
        context.add_doubt(question, "Rows with the same results were added up as one population.")


def _holds_counts(heading: str, column: Column) -> bool:
    if all(map(is_result, get_sample_values(column))) or is_row_counter(column):
        return False
    return "%" in heading or holds_possible_counts(column)


def _find_count_candidates(table: RawTable, indices: Sequence[int]) -> list[int]:
    return [
        index
        for index in indices
        if not headings.excludes_count(table.headings[index])
        and _holds_counts(table.headings[index], table.columns[index])
    ]


def _has_distinct_patterns(roles: Roles, selection: ColumnSelection, count_index: int) -> bool:
    """Return whether all rows differ in their results, their population or another stratum."""
    table, row_count = roles.table, len(roles.table)
    if not 2 <= row_count <= limits.MAX_CELLS:
        return False
    key_indices = {*selection.tests, *table.get_section_indices()}
    key_indices |= {index for role, index in roles.indices.items() if role == "population"}
    keys = [fill_labels(table.columns[n]) if n not in selection.tests else table.columns[n] for n in key_indices]
    others = [*(index for role, index in roles.indices.items() if role == "time"), *selection.get_unused_indices()]
    others += roles.covariate_indices - key_indices
    # Enough columns distinguish any subjects, but a table of counts fills a large fraction of its possible cells.
    cell_count = np.prod([float(len(column.values)) for column in keys])
    for level_count, index in sorted((len(table.columns[n].sample.values), n) for n in others if n != count_index):
        max_levels = _MAX_STRATA_BESIDE_IDS if "id" in roles.indices else 0.75 * row_count
        if headings.names_group(table.headings[index]):
            max_levels = row_count - 1
        if cell_count * level_count <= _MAX_CELLS_PER_ROW * row_count and level_count <= min(max_levels, row_count - 1):
            cell_count *= level_count
            keys.append(fill_labels(table.columns[index]))
    return bool(cell_count >= row_count) and are_rows_distinct(keys)


def _ask_for_count(table: RawTable, indices: list[int], evidence: str) -> FileImportError:
    names = [table.get_column_name(index) for index in indices]
    parts = [table.get_column_name(index) for index in indices if not headings.names_total(table.headings[index])]
    by_population = [(parts, f"Each is a population: {format_list(parts)}")] if len(parts) > 1 else []
    message = (
        f"{evidence} Which column counts the subjects: {quote_list(names)}? Set `count` to it"
        f"{', to a list if each population has its own' if by_population else ''}, "
        "or to null if each row is one subject."
    )
    single = [(name, f"Column {quote(name)} counts the subjects") for name in names]
    return make_question("column_needed", message, "count", [*by_population, *single, (None, _SUBJECT_ROWS_LABEL)])


def _check_pivot_blanks(roles: Roles, selection: ColumnSelection, context: ReadContext) -> None:
    """A pivot table writes a result once, and leaves the cells below it empty."""
    table, indices = roles.table, sorted(selection.tests)
    is_blank = table.columns[indices[0]].where(is_empty)
    precedes_blank = is_blank[1:][~is_blank[:-1]]
    if precedes_blank.size < 2 or 2 * precedes_blank.sum() <= precedes_blank.size:
        return
    note = (
        f"The first test is blank in {table.format_location(is_blank)}, which was read as no result. If a blank "
        "repeats the result above, as in a pivot table, list its column in `fill_down`; if not, set `shape`."
    )
    names = [table.get_column_name(index) for index in indices[:-1] or indices]
    fill_option = Option("A blank repeats the result above", {"fill_down": names})
    labels = [(roles.shape, "A blank is a missing result")]
    context.add_doubt(make_question("doubtful_blanks", note, "shape", labels, fill_option), note)
