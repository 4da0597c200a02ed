"""Converts tables whose headings or labels hold results to one column for each test.

This covers cross-tables, TP/FP/FN/TN tables, patterns as headings, and a column of patterns.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from goldless.intake.column import Column, are_rows_distinct
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import fill_labels, get_result_fraction, holds_possible_counts, parse_count
from goldless.intake.detection.patterns import Pattern, get_test_names, parse_pattern
from goldless.intake.errors import FileImportError, quote_list
from goldless.intake.layout import FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.raw_table import BLOCK_HEADING, COUNT_HEADING, RawTable, check_table_size
from goldless.intake.vocabulary import NEGATIVE, POSITIVE, get_meaning, is_missing

_MAX_PATTERN_VALUES = 200

NamedColumn = tuple[str, Column]


def expand_patterns(table: RawTable, layout: FileLayout) -> RawTable:
    is_allowed = layout.get("shape") == "cross_table" or (
        "shape" not in layout and layout.get("count", COUNT_HEADING) == COUNT_HEADING
    )
    if is_allowed and (patterns := _find_count_columns(table)) and (expanded := _unpivot(table, patterns)):
        return expanded
    return _split_pattern_column(table)


def _select_consistent(patterns: Sequence[Pattern]) -> tuple[str, ...] | None:
    """Return the test names that most of `patterns` share, if each test has a positive and a negative result."""
    counts = Counter(get_test_names(pattern) for pattern in patterns if pattern)
    if not counts:
        return None
    names = max(counts, key=lambda names: (counts[names], len(names)))
    selected = [pattern for pattern in patterns if pattern and get_test_names(pattern) == names]
    meanings = [{get_meaning(value, {}) for _, value in pairs} for pairs in zip(*selected, strict=True)]
    # Totals for each of several tests (PCR +, PCR -, ELISA +, ELISA -) are not a cross-classification.
    has_rival = sum(count > 1 for count in counts.values()) > 1
    return names if not has_rival and all({POSITIVE, NEGATIVE} <= found for found in meanings) else None


def _find_count_columns(table: RawTable) -> dict[int, Pattern]:
    patterns = {
        index: pattern
        for index, heading in enumerate(table.headings)
        if (pattern := parse_pattern(heading)) and holds_possible_counts(table.columns[index])
    }
    names = _select_consistent(list(patterns.values()))
    patterns = {index: pattern for index, pattern in patterns.items() if get_test_names(pattern) == names}
    has_counts = any(get_result_fraction(table.columns[index]) < 1 for index in patterns)
    return patterns if has_counts and len(set(patterns.values())) == len(patterns) else {}


def _unpivot(table: RawTable, patterns: dict[int, Pattern]) -> RawTable | None:
    """Return a table of counts with one row for each cell of the columns in `patterns`."""
    check_table_size(len(table) * len(patterns), len(table.columns))
    table = _drop_total_rows(table, list(patterns))
    first_pattern = next(iter(patterns.values()))
    if len(first_pattern) > 1:
        _check_all_patterns_present(table, patterns)
    row_totals = sum(table.columns[index].map(parse_count, np.int64) for index in patterns)
    row_tests: list[NamedColumn] = []
    labels: list[NamedColumn] = []
    for index, (heading, column) in enumerate(zip(table.headings, table.columns, strict=True)):
        if index in patterns or all(map(is_missing, column.sample.values)):
            continue
        if (
            len(first_pattern) == 1
            and index > min(patterns)
            and heading != BLOCK_HEADING
            and holds_possible_counts(column)
        ):
            if not np.array_equal(column.map(parse_count, np.int64), row_totals):
                # Its heading becomes an unknown result, so that its subjects are asked about and not lost.
                patterns[index] = ((first_pattern[0][0], heading.removeprefix(first_pattern[0][0]).strip() or "?"),)
        elif heading != BLOCK_HEADING and (tests := _split_labels(heading, column, len(first_pattern) == 1)):
            row_tests += tests
        elif heading != COUNT_HEADING:
            labels.append((heading, fill_labels(column)))
    if len(row_tests) + len(first_pattern) < 2:
        return None
    if row_tests and len(table) > 2 and any(are_rows_distinct([column]) for heading, column in labels if heading):
        return None  # A distinct label on each row identifies subjects.

    column_test_names = [name for name, _ in first_pattern]
    if len(row_tests) == 1:
        row_name, column_test_names[0] = _find_axis_names(row_tests[0][0], column_test_names[0], labels)
        row_tests = [(row_name, row_tests[0][1])]
    column_codes, row_indices = np.divmod(np.arange(len(patterns) * len(table)), len(table))
    column_tests = [
        (name, Column.from_cells(pattern[position][1] for pattern in patterns.values()).take(column_codes))
        for position, name in enumerate(column_test_names)
    ]
    tests = _name_tests([*((name, column.take(row_indices)) for name, column in row_tests), *column_tests])
    named_columns = [
        *((heading, column.take(row_indices)) for heading, column in labels),
        *tests,
        (COUNT_HEADING, Column.concatenate([table.columns[index] for index in patterns])),
    ]
    return RawTable(
        table.header,
        [heading for heading, _ in named_columns],
        [column for _, column in named_columns],
        table.rows[row_indices],
        table.skipped_rows,
        cross_table_tests=tuple(name for name, _ in tests),
    )


def _check_all_patterns_present(table: RawTable, patterns: dict[int, Pattern]) -> None:
    """A pattern that is absent or written differently would lose its subjects. Only rare patterns are ever omitted."""
    test_count = len(next(iter(patterns.values())))
    present = {tuple(get_meaning(value, {}) for _, value in pattern) for pattern in patterns.values()}
    required = product((NEGATIVE, POSITIVE), repeat=2) if test_count == 2 else [(NEGATIVE,) * test_count]
    absent = ["".join("-+"[meaning] for meaning in meanings) for meanings in required if meanings not in present]
    irregular = [
        heading
        for index, heading in enumerate(table.headings)
        if index not in patterns
        and min(patterns) < index
        and (parse_pattern(heading) or index < max(patterns))
        and holds_possible_counts(table.columns[index])
        and "%" not in heading
        and not (headings.names_total(heading) or headings.names_count(heading))
    ]
    if absent or irregular:
        cause = (
            f"no column counts the pattern {quote_list(absent)}" if absent else f"{quote_list(irregular)} is not one"
        )
        message = (
            f"The headings are patterns of {test_count} results, but {cause}. Give each pattern a column, with 0 if no "
            "subject has it, and write NA for a test that was not done, as in -/NA."
        )
        raise FileImportError("incomplete_patterns", message)


def _drop_total_rows(table: RawTable, count_indices: list[int]) -> RawTable:
    counts = np.array([table.columns[index].map(parse_count, np.int64) for index in count_indices])
    totals = [len(table) - 1] if len(table) > 2 and np.array_equal(counts[:, :-1].sum(axis=1), counts[:, -1]) else []
    if BLOCK_HEADING in table.headings:
        block_codes = table.columns[table.headings.index(BLOCK_HEADING)].codes
        ends = (np.flatnonzero(np.diff(block_codes, append=-1)) + 1).tolist()
        totals = [
            end - 1
            for start, end in pairwise([0, *ends])
            if end - start > 2 and np.array_equal(counts[:, start : end - 1].sum(axis=1), counts[:, end - 1])
        ] or totals
    return table.drop_rows(np.array(totals), RecordDisposition.NOT_A_RESULT) if totals else table


def _split_labels(heading: str, column: Column, allows_digits: bool = True) -> list[NamedColumn]:
    """Return a column for each test, if most cells of `column` are patterns of the same tests."""
    if column.has_high_cardinality or len(column.values) > _MAX_PATTERN_VALUES:
        return []
    patterns = [parse_pattern(value) for value in column.values]
    names = _select_consistent(patterns)
    matching = [pattern for pattern in patterns if pattern and get_test_names(pattern) == names]
    if 2 * len(matching) <= len(patterns) or (not allows_digits and all(map(str.isdecimal, column.values))):
        return []
    # Any other cell is kept as it is, and is then reported as an unknown result.
    results = {value: pattern for value, pattern in zip(column.values, patterns, strict=True) if pattern in matching}
    tests = []
    for position, (name, _) in enumerate(matching[0]):
        cells = Column.from_cells(results[value][position][1] if value in results else value for value in column.values)
        tests.append((name or (heading if len(matching[0]) == 1 else ""), cells.take(column.codes)))
    return tests


def _find_axis_names(row_name: str, column_name: str, labels: list[NamedColumn]) -> tuple[str, str]:
    """Take missing test names from a corner cell such as "PCR \\ ELISA", or from a label beside the rows."""
    if not column_name and len(parts := re.split(r"\s*[\\/]\s*| vs?\.? ", row_name)) == 2:
        return parts[0], parts[1]
    for heading, column in labels:
        names = [value.strip() for value in column.sample.values if value.strip()]
        if not row_name and not heading and len(names) == 1:
            return names[0], column_name
    return row_name, column_name


def _name_tests(tests: list[NamedColumn]) -> list[NamedColumn]:
    return [(name or f"test {position}", column) for position, (name, column) in enumerate(tests, 1)]


def _split_pattern_column(table: RawTable) -> RawTable:
    """A table with no result column may hold each row's results in one cell, such as +-+."""
    if any(get_result_fraction(column) > 0.9 and len(column.sample.values) > 1 for column in table.columns):
        return table
    for index, (heading, column) in enumerate(zip(table.headings, table.columns, strict=True)):
        if not headings.names_count(heading) and len(tests := _name_tests(_split_labels(heading, column))) > 1:
            return replace(
                table,
                headings=[*table.headings[:index], *(name for name, _ in tests), *table.headings[index + 1 :]],
                columns=[*table.columns[:index], *(test for _, test in tests), *table.columns[index + 1 :]],
                presence_masks={},
            )
    return table
