"""Scans the XML of an xlsx or ods archive before calamine reads it.

Calamine allocates each sheet as a full rectangle and aborts the process if that fails, so the size is checked first.
The same pass finds what calamine does not report: formulas without a cached value, and merged cells in ods.
"""

import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

from goldless.intake.errors import make_size_error
from goldless.intake.limits import MAX_UNPACKED_BYTES, MAX_WORKBOOK_CELLS, MAX_WORKBOOK_PARTS

CellIndex = tuple[int, int]
"""The 0-based row and column."""
MergedRange = tuple[CellIndex, CellIndex]
"""The first and last cell, inclusive."""

# A cell that is only formatted has a self-closing tag, and is not allocated.
_FILLED_CELL_ADDRESS = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,7})(\d{1,10})["'][^>]*+(?<!/)>""")
_CELL = re.compile(rb"<(?:\w+:)?c[\s/>]")
_CELL_WITHOUT_ADDRESS = re.compile(rb"<(?:\w+:)?c(?! r=)(?:\s(?![^>]*\br\s*=)[^>]*)?>")
_ROW_NUMBER = re.compile(rb"""row\s[^>]*?\br\s*=\s*["'](\d{1,10})""")
_ROW_END = re.compile(rb"</(?:\w+:)?row>")
_SHARED_STRING_COUNT = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,30})""")
_FORMULA_START = re.compile(rb"[<:]f[\s>/]")
# With t="str", an empty <v> is a cached empty string.
_UNCALCULATED_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?![^>]*\bt=["']str["'][^>]*>[^<]*<[^>]*>(?:[^<]*</[^>]*>)?\s*<(?:\w+:)?v)"""
    rb"""[^>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^>]*+(?<!/)>\s*+"""
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^>]*+>[^<]*+</[^>]*>)\s*+(?:<(?:\w+:)?v\s*(?:/>|></[^>]*>))?\s*+</"
)
_CHUNK_BYTES = 2**22
_OVERLAP_BYTES = 2**14  # A formula has at most 8,192 characters.


@dataclass
class ArchiveScan:
    """Both are keyed by sheet name."""

    uncalculated_cells: defaultdict[str, list[CellIndex]] = field(default_factory=lambda: defaultdict(list))
    merged_ranges: defaultdict[str, list[MergedRange]] = field(default_factory=lambda: defaultdict(list))


def check_archive_size(archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    if len(parts) > MAX_WORKBOOK_PARTS:
        raise make_size_error("parts", MAX_WORKBOOK_PARTS)
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise make_size_error("bytes when unpacked", MAX_UNPACKED_BYTES)


def check_cell_count(cell_count: int) -> None:
    if cell_count > MAX_WORKBOOK_CELLS:
        raise make_size_error("cells between A1 and the last non-empty cell of its sheets", MAX_WORKBOOK_CELLS)


def scan_xlsx(archive: zipfile.ZipFile) -> ArchiveScan:
    cells_by_part, cell_count = {}, 0
    for part in archive.infolist():
        part_cell_count, uncalculated_cells = _scan_xlsx_part(archive, part)
        check_cell_count(cell_count := cell_count + part_cell_count)
        if uncalculated_cells:
            cells_by_part[PurePosixPath(part.filename).name] = uncalculated_cells
    scan = ArchiveScan()
    if cells_by_part:
        for sheet_name, part_name in _get_sheet_parts(archive).items():
            scan.uncalculated_cells[sheet_name] = cells_by_part.get(part_name, [])
    return scan


def _scan_xlsx_part(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> tuple[int, list[CellIndex]]:
    """Return an upper bound of the part's cell count, and its uncalculated cells."""
    height = width = implied_height = implied_width = cell_count = 0
    uncalculated_cells: list[CellIndex] = []
    overlap = b""
    # Reading to the end verifies the checksum, which detects a part that is larger than its declared size.
    with archive.open(part) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            chunk, overlap = overlap + chunk, chunk[-_OVERLAP_BYTES:]
            if addresses := _FILLED_CELL_ADDRESS.findall(chunk):
                letters, numbers = map(set, zip(*addresses, strict=True))
                height = max(height, *map(int, numbers))
                width = max(width, *map(_parse_column_letters, letters))
            if _CELL_WITHOUT_ADDRESS.search(chunk):
                # A cell or row without an address follows the previous one.
                rows = _ROW_END.split(chunk)
                implied_height += len(rows)
                implied_width = max(implied_width, *(len(_CELL.findall(row)) for row in rows))
                height = max([height, *map(int, _ROW_NUMBER.findall(chunk))])
            if any(int(count) > MAX_WORKBOOK_CELLS for count in _SHARED_STRING_COUNT.findall(chunk)):
                raise make_size_error("cells", MAX_WORKBOOK_CELLS)
            check_cell_count(cell_count := max(height, implied_height) * (width + implied_width))
            if _FORMULA_START.search(chunk):
                matches = _UNCALCULATED_CELL.findall(chunk)
                uncalculated_cells += [(int(row) - 1, _parse_column_letters(column) - 1) for column, row in matches]
    return cell_count, uncalculated_cells


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**exponent for exponent, letter in enumerate(reversed(letters.upper())))


def _get_sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the file name of each sheet's part, by sheet name."""
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {element.get("Id"): PurePosixPath(element.get("Target", "")).name for element in relationships}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        sheet.attrib["name"]: targets[value]
        for sheet in sheets
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


class _OdsScanner:
    """Tracks the cell position through the start tags of content.xml, in which rows and cells have repeat counts."""

    def __init__(self) -> None:
        self.scan = ArchiveScan()
        self._sheet_name = ""
        self._previous_cell_count = self._height = self._width = self._row = self._next_row = self._column = 0

    def handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self._handle_cell(attributes)
        elif tag == "table:table-row":
            self._row, self._column = self._next_row, 0
            self._next_row += abs(int(attributes.get("table:number-rows-repeated", 1)))
        elif tag == "table:table":
            self._previous_cell_count += self._height * self._width
            self._sheet_name = attributes.get("table:name", "")
            self._height = self._width = self._next_row = 0

    def _handle_cell(self, attributes: dict[str, str]) -> None:
        start = (self._row, self._column)
        self._column += abs(int(attributes.get("table:number-columns-repeated", 1)))
        has_value = any(key.startswith("office:") for key in attributes)
        if not has_value and "table:formula" not in attributes:
            return
        self._height, self._width = self._next_row, max(self._width, self._column)
        check_cell_count(self._previous_cell_count + self._height * self._width)
        if not has_value:
            self.scan.uncalculated_cells[self._sheet_name].append(start)
        row_span = int(attributes.get("table:number-rows-spanned", 1))
        column_span = int(attributes.get("table:number-columns-spanned", 1))
        if row_span > 1 or column_span > 1:
            end = (start[0] + row_span - 1, start[1] + column_span - 1)
            self.scan.merged_ranges[self._sheet_name].append((start, end))


def scan_ods(archive: zipfile.ZipFile) -> ArchiveScan:
    scanner, parser = _OdsScanner(), expat.ParserCreate()
    parser.StartElementHandler = scanner.handle_start_tag
    with archive.open("content.xml") as stream:
        parser.ParseFile(stream)
    return scanner.scan
