"""Opens a workbook of any format, and converts its sheets to raw tables."""

import io
import struct
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import numpy as np
import xlrd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum
from xlrd.biffh import XLRDError
from xlrd.compdoc import CompDocError

from goldless.intake.column import Column, factorize
from goldless.intake.detection.header import count_top_rows, find_header
from goldless.intake.errors import FileImportError, make_question, make_size_error, quote, quote_list
from goldless.intake.formats.workbooks.archive import (
    CellIndex,
    MergedRange,
    check_archive_size,
    check_cell_count,
    scan_ods,
    scan_xlsx,
)
from goldless.intake.layout import FileLayout
from goldless.intake.limits import MAX_SHEETS
from goldless.intake.normalization import normalize_key
from goldless.intake.raw_table import RawTable
from goldless.intake.vocabulary import UNCALCULATED_FORMULA, is_missing, is_result

ZIP_SIGNATURE, OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARSER_ERRORS = (
    CalamineError, zipfile.BadZipFile, zlib.error, ExpatError, ParseError, XLRDError, CompDocError,
    struct.error, ArithmeticError, AssertionError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError,
)  # fmt: skip


class SheetCells(NamedTuple):
    rows: Sequence[Sequence[Any]]
    """A rectangle from A1."""
    merged_ranges: Sequence[MergedRange]
    uncalculated_cells: Sequence[CellIndex] = ()


@contextmanager
def _translate_parser_errors() -> Iterator[None]:
    try:
        yield
    except _PARSER_ERRORS:
        message = "The workbook is damaged, truncated or password-protected: open it and save it again as xlsx."
        raise FileImportError("malformed", message) from None


class Workbook(ABC):
    format: str
    sheet_names: list[str]
    visible_sheet_names: list[str]

    @abstractmethod
    def _load_cells(self, sheet_name: str) -> SheetCells: ...

    def find_sheet(self, reference: str | int) -> str:
        for position, name in enumerate(self.sheet_names, 1):
            if reference == position or (
                isinstance(reference, str) and normalize_key(reference) == normalize_key(name)
            ):
                return name
        message = f"There is no sheet {quote(reference)}. The workbook has {quote_list(self.sheet_names)}."
        raise make_question(
            "unknown_sheet", message, "sheet", [(name, f"Read {quote(name)}") for name in self.sheet_names]
        )

    def load_table(self, sheet_name: str, layout: FileLayout) -> RawTable:
        with _translate_parser_errors():
            sheet = self._load_cells(sheet_name)
        cells = _to_array(sheet)
        header = find_header([list(map(_format_cell, row)) for row in cells[: count_top_rows(layout)]], layout)
        for (top, left), (bottom, right) in sheet.merged_ranges:
            if header.last_row <= top < cells.shape[0] and left < cells.shape[1]:
                # A value merged downward belongs to each row. Merged across, only a result does: other text is a title.
                text = _format_cell(cells[top, left])
                last_column = right if is_result(text) or is_missing(text) else left
                cells[top : bottom + 1, left : last_column + 1] = cells[top, left]
        return RawTable.from_columns(header, [_to_column(values) for values in cells[header.last_row :].T])


class _ZipWorkbook(Workbook):
    """xlsx and ods, read by calamine."""

    def __init__(self, content: bytes) -> None:
        archive = zipfile.ZipFile(io.BytesIO(content))
        part_names = {name.lower().replace("\\", "/") for name in archive.namelist()}
        if not part_names & {"xl/workbook.xml", "content.xml"}:
            message = "This archive is not an xlsx or ods workbook: unpack it, or save it as xlsx or CSV."
            raise FileImportError("unknown_format", message)
        check_archive_size(archive)
        self.format = "xlsx" if "xl/workbook.xml" in part_names else "ods"
        # Calamine tries each format in turn, so every part that it could read is scanned.
        self._scan = scan_xlsx(archive) if self.format == "xlsx" else None
        if "content.xml" in part_names:
            self._scan = scan_ods(archive)
        self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.sheet_names = [sheet.name for sheet in sheets]
        self.visible_sheet_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def _load_cells(self, sheet_name: str) -> SheetCells:
        assert self._scan is not None
        sheet = self._book.get_sheet_by_name(sheet_name, load_merged_cells=self.format == "xlsx")
        return SheetCells(
            sheet.to_python(skip_empty_area=False, preserve_errors=True),
            sheet.merged_cell_ranges or [] if self.format == "xlsx" else self._scan.merged_ranges[sheet_name],
            self._scan.uncalculated_cells[sheet_name],
        )


class _XlsWorkbook(Workbook):
    """Read by xlrd, which loads one sheet at a time. Calamine would allocate all of them before any size check."""

    format = "xls"

    def __init__(self, content: bytes) -> None:
        self._book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
        self.sheet_names = self._book.sheet_names()
        visibilities = zip(self.sheet_names, self._book._sheet_visibility, strict=True)  # type: ignore[attr-defined]
        self.visible_sheet_names = [name for name, is_hidden in visibilities if not is_hidden]
        self._cell_count = 0

    def _load_cells(self, sheet_name: str) -> SheetCells:
        sheet = self._book.sheet_by_name(sheet_name)
        self._cell_count += sheet.nrows * sheet.ncols
        check_cell_count(self._cell_count)
        rows = [
            [
                *map(self._convert_cell, sheet.row_types(row), sheet.row_values(row), strict=True),
                *[""] * (sheet.ncols - sheet.row_len(row)),
            ]
            for row in range(sheet.nrows)
        ]
        merged_ranges = [((top, left), (bottom - 1, right - 1)) for top, bottom, left, right in sheet.merged_cells]
        self._book.unload_sheet(sheet_name)
        return SheetCells(rows, merged_ranges)

    def _convert_cell(self, cell_type: int, value: Any) -> Any:
        if cell_type == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(value, self._book.datemode)
        if cell_type == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[value]
        return bool(value) if cell_type == xlrd.XL_CELL_BOOLEAN else value


def open_workbook(content: bytes) -> Workbook:
    with _translate_parser_errors():
        workbook = _XlsWorkbook(content) if content.startswith(OLE_SIGNATURE) else _ZipWorkbook(content)
    if len(workbook.sheet_names) > MAX_SHEETS:
        raise make_size_error("sheets", MAX_SHEETS)
    return workbook


def _to_array(sheet: SheetCells) -> np.ndarray:
    height, width = len(sheet.rows), len(sheet.rows[0]) if sheet.rows else 0
    corners = [(height, width), *((row + 1, column + 1) for row, column in sheet.uncalculated_cells)]
    cells = np.full(tuple(map(max, zip(*corners, strict=True))), "", dtype=np.object_)
    if height and width:
        cells[:height, :width] = sheet.rows
    for index in sheet.uncalculated_cells:
        cells[index] = UNCALCULATED_FORMULA
    return cells


def _to_column(values: np.ndarray) -> Column:
    if CellError in set(map(type, values)):
        return Column.from_cells(map(_format_cell, values))
    codes, example_indices = factorize(values)
    texts = Column.from_cells(map(_format_cell, values[example_indices]))
    return Column(texts.codes[codes], texts.values)


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}" if cell % 1 else f"{cell:.0f}"
    if isinstance(cell, date):
        return cell.isoformat()
    return cell.value if isinstance(cell, CellError) else str(cell)
