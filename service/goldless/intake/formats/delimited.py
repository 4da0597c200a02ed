"""Delimited text: CSV, TSV and space-separated tables."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from goldless.formatting import format_list
from goldless.intake.column import Column, is_empty
from goldless.intake.cutoffs import is_number
from goldless.intake.detection.header import HEADER_SEARCH_ROWS, count_top_rows, find_header
from goldless.intake.errors import FileImportError
from goldless.intake.formats.packed_column import PackedColumn
from goldless.intake.layout import FileLayout
from goldless.intake.limits import MAX_HEADER_ROW
from goldless.intake.raw_table import RawTable, check_table_size
from goldless.intake.vocabulary import is_result

_SEPARATORS = "\t;,|"
_PREVIEW_BYTES = 2**19
_SEPARATOR_SEARCH_CHARACTERS = 2**16
_SEPARATOR_SEARCH_ROWS = 60
_MAX_PACKED_WIDTH = 48
_MAX_PACKED_BYTES = 400 * 2**20
_QUOTING_HINT = "Put quotes around every cell that holds the separator, or save the file again from a spreadsheet."


def read_delimited(text: bytes, layout: FileLayout) -> RawTable:
    """`text` is UTF-8 with LF line ends."""
    separator = _detect_separator(text[:_SEPARATOR_SEARCH_CHARACTERS].decode(errors="ignore"))
    if separator == " ":
        text = _normalize_spaces(text)
    preview = text[:_PREVIEW_BYTES].decode(errors="ignore")
    top_rows = _parse_rows(preview, separator, max(MAX_HEADER_ROW, count_top_rows(layout)))
    header = find_header(top_rows[: count_top_rows(layout)], layout)
    data_rows = top_rows[header.last_row :]
    column_count = max(map(len, top_rows[header.row - 1 :]))
    line_count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) + (not text.endswith(b"\n"))
    check_table_size(line_count - min(header.last_row, HEADER_SEARCH_ROWS), column_count)

    header_reader = csv.reader(source := io.StringIO(preview), delimiter=separator, skipinitialspace=True)
    for _ in range(header.last_row):
        next(header_reader)
    # After a first line of full width, the parser pads short rows and rejects long ones.
    data = memoryview(text)[len(preview[: source.tell()].encode()) :]
    body = b"\n".join([separator.join("0" * max(column_count, 1)).encode(), data])
    columns = _parse_columns(body, separator, _estimate_widths(data_rows, column_count, line_count), header.last_row)
    if len(columns[0]) < line_count - header_reader.line_num:
        _check_quotes(body, separator, column_count, header.last_row)

    heading_count = len(header.headings)
    if heading_count + 1 == column_count and _has_row_names(data_rows, separator):
        header = replace(header, headings=["", *header.headings])
    elif not any(row[:1] == header.headings[:1] and len(row) == column_count > heading_count for row in data_rows):
        # The exception above is a later block that has its own, wider header.
        for column in columns[heading_count:]:
            if (indices := np.flatnonzero(column.where(str.strip))).size:
                raise _make_long_row_error(
                    format_list((indices[:20] + header.last_row + 1).tolist(), total=len(indices))
                )
    table = RawTable.from_columns(header, columns)
    if separator == " ":
        _check_no_short_rows(table)
    return table


def _parse_rows(text: str, separator: str, max_rows: int) -> list[list[str]]:
    try:
        return list(islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), max_rows))
    except csv.Error:
        message = f"A quote near the top of the file is never closed. {_QUOTING_HINT}"
        raise FileImportError("malformed", message) from None


def _detect_separator(preview: str) -> str:
    separator = max(_SEPARATORS, key=partial(_score_separator, preview))
    lines = [line for line in preview.split("\n", _SEPARATOR_SEARCH_ROWS)[:_SEPARATOR_SEARCH_ROWS] if line.strip()]
    # A single column of "not detected" also splits at spaces.
    if not re.search("[ \u00a0]", preview) or 5 * sum(map(is_result, lines)) > len(lines):
        return separator
    value_count = _count_values(preview, separator)
    # Tabs may be mixed with spaces, which shows in that splitting at the tabs alone yields hardly any values.
    if 2 * sum(separator in line for line in lines) >= len(lines) and (
        separator != "\t" or 4 * value_count > len(lines)
    ):
        return separator
    spaced_value_count = _count_values(_normalize_spaces(preview.encode()).decode(), " ")
    return " " if spaced_value_count > max(1.2 * value_count, len(lines) / 2) else separator


def _count_values(preview: str, separator: str) -> int:
    rows = _parse_rows(preview, separator, _SEPARATOR_SEARCH_ROWS)
    return sum(is_result(cell) or cell.isdecimal() for row in rows if len(row) > 1 for cell in row[:50])


def _score_separator(preview: str, separator: str) -> int:
    """The correct separator splits the most rows and yields the most result values."""
    if separator not in preview:
        return 0
    rows = [row for row in _parse_rows(preview, separator, _SEPARATOR_SEARCH_ROWS) if len(row) > 1]
    return sum(3 + len(row) + sum(map(is_result, row[:50])) for row in rows)


def _normalize_spaces(text: bytes) -> bytes:
    """Convert tabs and no-break spaces, and remove trailing spaces and the END line of WinBUGS data."""
    text = text.replace(b"\t", b" ").replace("\u00a0".encode(), b" ").rstrip().removesuffix(b"\nEND") + b"\n"
    return b"\n".join(map(bytes.rstrip, text.split(b"\n"))) if b" \n" in text else text


def _has_row_names(data_rows: list[list[str]], separator: str) -> bool:
    """R writes row names without a heading: 1, 2, 3 by default, and any names in its space-separated format."""
    rows = list(filter(None, data_rows[:50]))
    if separator == " " and len({row[0] for row in rows}) == len(rows) > 2:
        return len(set(map(len, rows))) == 1
    return all(row[0] == str(number) and row[-1] for number, row in enumerate(rows, 1))


def _check_no_short_rows(table: RawTable) -> None:
    """Spaces cannot mark an empty cell, so the cells of a short row cannot be assigned to columns."""
    indices = np.flatnonzero(table.columns[-1].where(is_empty))
    has_result = np.logical_or.reduce([column.take(indices).where(is_result) for column in table.columns])
    if has_result.any():
        raise FileImportError(
            "malformed",
            f"The file is separated by spaces, and there are fewer cells than headings in "
            f"{table.format_location(indices[has_result])}. Write NA for each missing value, or save the file as CSV.",
        )


def _estimate_widths(rows: list[list[str]], column_count: int, line_count: int) -> list[int]:
    """Return the byte width of each packed column, from the longest cell in `rows`."""
    lengths = [
        max(len(cell.encode()) for cell in set(cells))
        for cells in zip_longest([""] * column_count, *rows, fillvalue="")
    ]
    widths = [4 if length == 1 else min((length + 3) // 8 * 8 + 8, _MAX_PACKED_WIDTH) for length in lengths]
    return widths if sum(widths) * line_count <= _MAX_PACKED_BYTES else [8] * column_count


def _parse_columns(body: bytes, separator: str, widths: list[int], last_header_row: int) -> list[Column]:
    def parse_frame(**options: Any) -> pd.DataFrame:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **options,
        )
        return frame

    def load_untruncated(index: int) -> Column:
        codes, values = pd.factorize(parse_frame(usecols=[index], dtype=object)[index].to_numpy()[1:])
        return Column(codes, values.tolist())

    try:
        frame = parse_frame(dtype={index: f"S{width}" for index, width in enumerate(widths)})
    except pd.errors.ParserError as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise _make_long_row_error(str(int(match[1]) + last_header_row - 1)) from None
        raise FileImportError("malformed", f"A quote in the file is never closed. {_QUOTING_HINT}") from None
    return [
        PackedColumn(frame[index].to_numpy()[1:], partial(load_untruncated, index)) for index in range(frame.shape[1])
    ]


def _make_long_row_error(row_numbers: str) -> FileImportError:
    message = f"Row {row_numbers} has more cells than there are headings, so they may be shifted. {_QUOTING_HINT}"
    return FileImportError("malformed", message)


def _check_quotes(body: bytes, separator: str, column_count: int, last_header_row: int) -> None:
    """A quoted cell may span lines, but an unmatched quote must not absorb the following rows."""
    row_number = last_header_row
    lines = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="\n")
    with suppress(csv.Error):  # Raised for a cell longer than csv.field_size_limit().
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if any(
                "\n" in cell and cell.count(separator) >= max(column_count - 1, 1) and _contains_result(cell, separator)
                for cell in cells
            ):
                break
            row_number += 1
        else:
            return
    raise FileImportError("malformed", f"A quote in row {row_number} extends over other rows. {_QUOTING_HINT}")


def _contains_result(cell: str, separator: str) -> bool:
    return any(is_result(part) or is_number(part) for part in cell.replace("\n", separator).split(separator))
