"""Splits a sheet into blocks, such as one for each herd or test, and stacks them under common headings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from goldless.arrays import Ints
from goldless.intake.column import Column, find_empty_rows, get_prefix
from goldless.intake.cutoffs import is_number
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_result_fraction, holds_codes, to_binary_scores
from goldless.intake.detection.patterns import parse_pattern
from goldless.intake.layout import FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.normalization import normalize_key, normalize_whitespace
from goldless.intake.raw_table import BLOCK_HEADING, RawTable, stack_tables
from goldless.intake.statistics import compute_anova_p_value
from goldless.intake.vocabulary import is_result
from goldless.limits import MAX_POPULATIONS, MAX_TESTS

_PAGE_NUMBER = re.compile(r"\b(?:page|seite|p[aá]gina)\W*\d+(?:\W+(?:\w+\W+)?\d+)?", re.IGNORECASE)
_MAX_TITLE_CELLS = 2
_MAX_TITLE_LINES = 3
_MAX_P_VALUE = 0.02


def stack_blocks(table: RawTable, layout: FileLayout) -> RawTable:
    """Return `table` with a BLOCK_HEADING column if it has named blocks."""
    if not any(isinstance(test.get("column"), int) for test in layout.get("tests", ())):
        table = _stack_adjacent_blocks(table)
    if BLOCK_HEADING in table.headings or len(table.columns) < 2:
        return table
    if named := _label_by_corner_cells(table):
        return named
    header_rows = _find_header_rows(table)
    return _stack_headed_blocks(table, header_rows) if header_rows else _label_titled_rows(table)


def _stack_adjacent_blocks(table: RawTable) -> RawTable:
    """Blocks stand side by side if the first heading recurs, and each block has its own ids or repeats the tests."""
    header = table.header
    names = header.subheadings or header.headings
    keys = [normalize_key(name) for name in names]
    starts = [index for index, key in enumerate(keys) if key and key == keys[0]]
    if len(starts) < 2:
        return table
    spans = [[index for index in range(*bounds) if keys[index]] for bounds in pairwise([*starts, len(keys)])]
    has_ids = headings.get_role_rank("id", names[0]) is not None or holds_codes(table.columns[0])
    test_count = sum(
        get_result_fraction(table.columns[index]) > 0.5 and headings.names_specific_assay(names[index])
        for index in spans[0]
    )
    if min(map(len, spans)) < 2 or not (has_ids or test_count > 1):
        return table
    titles = header.group_headings or header.title_cells
    blocks = []
    for number, span in enumerate(spans, 1):
        columns = [table.columns[index] for index in span]
        indices = np.delete(np.arange(len(table)), find_empty_rows(columns))
        block = replace(table, headings=[names[index] for index in span], columns=columns).take(indices)
        title = next((titles[index] for index in span if index < len(titles) and titles[index]), f"Block {number}")
        blocks.append(block.append_column(BLOCK_HEADING, Column.from_constant(title, len(block))))
    return stack_tables(blocks)


def _label_by_corner_cells(table: RawTable) -> RawTable | None:
    """Stacked cross-tables may repeat their headings, each with its own name in the corner cell."""
    if len(table.headings) < 3 or not all(map(parse_pattern, table.headings[1:3])):
        return None
    indices = table.columns[1].find_equal(table.headings[1])
    rows = _get_rows(table, indices)
    names = [table.headings[0], *(cells[0] for cells in rows)]
    if not all(names) or len(set(names)) < 2 or any(list(cells[1:]) != table.headings[1:] for cells in rows):
        return None
    block_codes = np.searchsorted(indices, np.arange(len(table)), side="right")
    table = _append_block_names(replace(table, headings=["", *table.headings[1:]]), names, block_codes)
    return table.drop_rows(indices, RecordDisposition.NOT_A_RESULT)


def _get_rows(table: RawTable, indices: Ints) -> list[tuple[str, ...]]:
    return list(zip(*(column.take(indices).map(normalize_whitespace, object) for column in table.columns), strict=True))


def _find_header_rows(table: RawTable) -> dict[int, tuple[str, ...]]:
    """Return the headings of each row that starts another block, by row index."""
    first_index = next((index for index, heading in enumerate(table.headings) if heading), 0)
    indices = table.columns[first_index].find_equal(table.headings[first_index])
    if not table.headings[first_index] or len(indices) > min(MAX_POPULATIONS, len(table) // 2):
        return {}
    first_header = tuple(table.headings)
    upper_headings = set(table.header.group_headings)
    header_rows = {}
    for index, cells in zip(indices.tolist(), _get_rows(table, indices), strict=True):
        filled = list(filter(None, cells))
        if upper_headings:
            if upper_headings <= {"", *cells} or cells == tuple(table.header.subheadings):
                header_rows[index] = first_header
        elif tuple(map(normalize_key, cells)) == tuple(map(normalize_key, first_header)):
            header_rows[index] = first_header
        elif len(filled) > 1 and not any(is_result(cell) or is_number(cell) for cell in filled):
            header_rows[index] = cells
    return header_rows if len(set(header_rows.values())) <= MAX_TESTS else {}


def _parse_title(cells: Sequence[str]) -> str | None:
    """Return the text of a row that has at most _MAX_TITLE_CELLS leading cells and no result."""
    filled = list(filter(None, cells))
    if not filled or len(filled) > _MAX_TITLE_CELLS or list(cells[: len(filled)]) != filled:
        return None
    return None if any(is_result(cell) and not cell.isdecimal() for cell in filled) else " ".join(filled)


def _stack_headed_blocks(table: RawTable, header_rows: dict[int, tuple[str, ...]]) -> RawTable:
    header_indices, column_count = np.array(list(header_rows)), len(table.columns)
    block_codes = np.searchsorted(header_indices, np.arange(len(table)), side="right")
    removed = [header_indices]
    if table.header.row_count == 2:
        following = header_indices[header_indices + 1 < len(table)] + 1
        removed.append(following[[cells == tuple(table.header.subheadings) for cells in _get_rows(table, following)]])

    # Of several title lines, the nearest one that differs between the blocks names them.
    for distance, first_cells in enumerate(table.header.title_rows[: min(_MAX_TITLE_LINES, header_indices[0])], 1):
        title_rows = [first_cells, *(cells[:column_count] for cells in _get_rows(table, header_indices - distance))]
        titles = [_parse_title(cells) or "" for cells in title_rows]
        if not all(titles) or len({len(list(filter(None, cells))) for cells in title_rows}) > 1:
            break
        removed.append(header_indices - distance)
        if BLOCK_HEADING not in table.headings:
            table = _append_block_names(table, titles, block_codes)
    removed_indices = np.unique(np.concatenate(removed))
    follows_empty_row = np.diff(table.rows, prepend=table.header.last_row)[header_indices] > 1
    is_untitled = len(removed) == table.header.row_count
    block_codes = np.delete(block_codes, removed_indices)
    table = table.drop_rows(removed_indices, RecordDisposition.NOT_A_RESULT)

    block_headers = [tuple(table.headings[:column_count]), *header_rows.values()]
    numbered_titles = [f"Block {number}" for number in range(1, len(block_headers) + 1)]
    if len(distinct_headers := list(dict.fromkeys(block_headers))) == 1:
        if is_untitled and _may_be_groups(table, block_codes, bool(follows_empty_row.all())):
            return replace(_append_block_names(table, numbered_titles, block_codes), has_untitled_blocks=True)
        return table
    header_codes = np.array([distinct_headers.index(header) for header in block_headers])[block_codes]
    if BLOCK_HEADING not in table.headings:
        table = _append_block_names(table, numbered_titles, block_codes)
    blocks = [
        replace(table.take(indices), headings=[*header, BLOCK_HEADING], skipped_rows=())
        for code, header in enumerate(distinct_headers)
        if (indices := np.flatnonzero(header_codes == code)).size
    ]
    return replace(stack_tables(blocks), skipped_rows=table.skipped_rows)


def _may_be_groups(table: RawTable, block_codes: Ints, are_spaced: bool) -> bool:
    """Return whether blocks under a repeated header differ as herds do, and not as the pages of one table."""
    sizes = np.bincount(block_codes)
    if are_spaced and not (len(sizes) > 2 and len(set(sizes[1:-1])) == 1 and sizes[1] >= max(sizes[0], sizes[-1])):
        return True
    first_column = table.columns[0]
    if first_column.has_high_cardinality or len(first_column.values) >= sizes.max() > 2:
        first_cells = first_column.take(np.unique(block_codes, return_index=True)[1])
        if len(first_cells.values) == 1 and get_result_fraction(first_column) < 0.5:
            return True  # The ids restart.
    scores = [to_binary_scores(column) for column in table.columns if get_result_fraction(column) > 0.9]
    return bool(scores) and compute_anova_p_value(block_codes, np.nansum(scores, axis=0)) < _MAX_P_VALUE


def _append_block_names(table: RawTable, titles: list[str], block_codes: Ints) -> RawTable:
    """Titles that differ only in a page number name no blocks."""
    names = Column.from_cells(_PAGE_NUMBER.sub("", title).strip(" :#") for title in titles)
    return table.append_column(BLOCK_HEADING, names.take(block_codes)) if len(names.values) > 1 else table


def _label_titled_rows(table: RawTable) -> RawTable:
    """Under one header, a row with only a title in its first cell names the rows below it."""
    indices = find_empty_rows(table.columns[1:])
    indices = indices[(indices + 1 < len(table)) & ~np.isin(indices + 1, indices)]
    if not 0 < len(indices) <= MAX_POPULATIONS:
        return table
    # A subject with no results also fills only the first cell, but its id resembles the other ids.
    data_prefixes = set(table.columns[0].take(np.delete(np.arange(len(table)), indices)).sample.get_prefixes().values)
    is_title = (
        table.columns[0].take(indices).where(lambda cell: get_prefix(cell) not in data_prefixes and not is_result(cell))
    )
    if not (indices := indices[is_title]).size:
        return table
    titles = list(table.columns[0].take(indices).map(normalize_whitespace, object))
    if indices[0]:
        first_title = _parse_title(table.header.title_cells) or ""
        # A title above the header names the first block only if it resembles the other titles.
        word_lists = [title.split() for title in (first_title, *titles)]
        if len({tuple(words[:1]) for words in word_lists}) > 1 and set(map(len, word_lists)) != {1}:
            return table
        titles.insert(0, first_title)
    block_codes = np.searchsorted(indices, np.arange(len(table)), side="right") - (not indices[0])
    return _append_block_names(table, titles, block_codes).drop_rows(indices, RecordDisposition.NOT_A_RESULT)
