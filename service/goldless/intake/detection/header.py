"""Finds the header, of one or two rows, among the first rows of a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, zip_longest

import numpy as np

from goldless.intake.cutoffs import is_number
from goldless.intake.detection import headings
from goldless.intake.errors import FileImportError
from goldless.intake.layout import FileLayout
from goldless.intake.normalization import normalize_key, normalize_value, normalize_whitespace
from goldless.intake.raw_table import Header
from goldless.intake.vocabulary import VOCABULARY, is_missing, is_result

HEADER_SEARCH_ROWS = 200
_MAX_DATA_ROWS_SCORED = 4
_PREVIEW_ROWS = 50

Row = Sequence[str]


def count_top_rows(layout: FileLayout) -> int:
    """Return how many leading rows `find_header` needs."""
    return layout.get("header_row", HEADER_SEARCH_ROWS) + _PREVIEW_ROWS


def find_header(top_rows: Sequence[Row], layout: FileLayout) -> Header:
    rows = [[normalize_whitespace(cell) for cell in row] for row in top_rows]
    index = layout["header_row"] - 1 if "header_row" in layout else _find_best_row(rows[:HEADER_SEARCH_ROWS])
    row_count = layout.get("header_rows", 1)
    if index + row_count > len(rows):
        raise FileImportError("no_header", f"The file has no row {index + row_count}.", "header_row")
    if "header_rows" not in layout:
        if index + 2 < len(rows) and _is_subheader(rows[index], rows[index + 1], rows[index + 2]):
            row_count = 2
        elif index and "header_row" not in layout and _is_group_header(rows[index - 1], rows[index]):
            index, row_count = index - 1, 2
    title_rows = [row for row in reversed(rows[:index]) if any(row)]
    if row_count == 1:
        # WinBUGS writes "[]" after the name of each vector.
        return Header(index + 1, 1, [heading.removesuffix("[]") for heading in rows[index]], title_rows=title_rows)
    groups, subheadings = _align_rows(rows[index], rows[index + 1])
    merged = _merge_headings(groups, subheadings, rows[index + 2 : index + 2 + _PREVIEW_ROWS])
    return Header(index + 1, 2, merged, groups, subheadings, title_rows)


def _is_label(cell: str) -> bool:
    return normalize_value(cell) not in VOCABULARY and not is_number(cell)


def _find_best_row(rows: Sequence[Row]) -> int:
    """Return the index of the row with the most labels, above the first rows of results."""
    filled_rows = {index: cells for index, row in enumerate(rows) if (cells := [cell for cell in row if cell])}
    if not filled_rows:
        raise FileImportError("no_results", "The file is empty: export it again.")
    median_width = np.median([len(cells) for cells in filled_rows.values()])
    scores: dict[int, int] = {}
    data_row_count = 0
    for index, cells in filled_rows.items():
        if 2 * len(cells) < median_width or (len(cells) == 1 < median_width):
            continue
        labels = list(filter(_is_label, cells))
        scores[index] = len(labels) + sum(map(headings.is_known_heading, labels))
        # In a cross-table, the headings are results and every row below holds counts.
        if (result_count := sum(map(is_result, cells))) > 1 and _has_only_counts_below(rows, index):
            scores[index] += 2 * result_count
        if len(labels) < len(cells) and result_count:
            scores[index] -= data_row_count
            data_row_count += 1
            if data_row_count == _MAX_DATA_ROWS_SCORED:
                break
    return max(scores, key=scores.__getitem__)


def _has_only_counts_below(rows: Sequence[Row], index: int) -> bool:
    if index + 1 == len(rows):
        return False
    pairs = [pair for pair in zip_longest(*rows[index : index + 2], fillvalue="") if is_result(pair[0])]
    return all(below.isdecimal() and not cell.isdecimal() for cell, below in pairs)


def _align_rows(upper: Row, lower: Row) -> tuple[list[str], list[str]]:
    """Pad both rows to one width, and extend each upper cell over the subheadings to its right."""
    groups: list[str] = []
    subheadings: list[str] = []
    for group, subheading in zip_longest(upper, lower, fillvalue=""):
        is_continued = not group and subheading and subheadings and subheadings[-1]
        groups.append(groups[-1] if is_continued else group)
        subheadings.append(subheading)
    return groups, subheadings


def _is_subheader(header: Row, row: Row, next_row: Row) -> bool:
    """Return whether `row` holds subheadings, such as Ct and Result, or units."""
    cells = [cell for cell in row if cell]
    if len(cells) < 2 or not all(map(_is_label, cells)) or all(map(_is_label, filter(None, next_row))):
        return False
    has_span = any(below and not above for above, below in zip_longest(header, row, fillvalue=""))
    has_repeats = len(set(filter(None, header))) < len(list(filter(None, header)))
    return (has_span or has_repeats) and (not row[0] or _are_distinct(*_align_rows(header, row)))


def _is_group_header(row: Row, header: Row) -> bool:
    """Return whether `row` names groups of the columns in `header`, and is not a title."""
    if not any(row) or not all(map(_is_label, filter(None, row))):
        return False
    groups, subheadings = _align_rows(row, header)
    filled = [normalize_key(subheading) for subheading in subheadings if subheading]
    if len(set(filled)) < len(filled):
        return _are_distinct(groups, subheadings)
    is_title = row[0] and not any(row[1:])
    if sum(is_result(cell) and not cell.isdecimal() for cell in subheadings) > 1:
        return not is_title
    return not is_title and bool(row[0]) and not subheadings[0]


def _are_distinct(groups: Row, subheadings: Row) -> bool:
    pairs = [pair for pair in zip(groups, subheadings, strict=True) if any(pair)]
    return len(set(pairs)) == len(pairs)


def _merge_headings(groups: Row, subheadings: Row, data_rows: Sequence[Row]) -> list[str]:
    """The only result column of a group takes the group's name, which is the name of the test."""

    def holds_results(index: int) -> bool:
        cells = [row[index] for row in data_rows if index < len(row) and not is_missing(row[index])]
        return 2 * sum(map(is_result, cells)) > len(cells)

    occurrences = Counter(map(normalize_key, subheadings))
    merged = []
    for group, members in groupby(range(len(groups)), groups.__getitem__):
        indices = list(members)
        result_indices = list(filter(holds_results, indices))
        for index in indices:
            subheading = subheadings[index]
            names_role = headings.get_role_rank("result", subheading) is None and headings.is_known_heading(subheading)
            if not group or not subheading:
                merged.append(group or subheading)
            elif occurrences[normalize_key(subheading)] == 1 and names_role:
                merged.append(subheading)
            elif len(indices) == 1 or result_indices == [index]:
                merged.append(group)
            else:
                merged.append(f"{group} {subheading}")
    return merged
