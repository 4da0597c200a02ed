"""A table of text cells under headings, independent of the spreadsheet format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from goldless.arrays import Bools, Ints
from goldless.formatting import format_list
from goldless.intake.column import Column, find_empty_rows
from goldless.intake.errors import FileImportError, make_size_error, quote, quote_list
from goldless.intake.layout import ColumnName
from goldless.intake.ledger import RecordDisposition
from goldless.intake.limits import MAX_COLUMNS, MAX_RECORDS, MAX_TEXT_CELLS
from goldless.intake.normalization import normalize_key
from goldless.intake.records import SkippedRows, format_location

SHEET_HEADING, BLOCK_HEADING = "(sheet)", "(block)"
"""Headings of the generated columns that name each row's section."""
COUNT_HEADING = "count"
"""Heading of the generated count column of a cross-table."""
_MAX_HEADING_LENGTH = 200


@dataclass(frozen=True)
class Header:
    row: int
    """The 1-based number of the first header row."""
    row_count: int
    headings: list[str]
    group_headings: list[str] = field(default_factory=list)
    subheadings: list[str] = field(default_factory=list)
    """In a two-row header, the upper and lower heading of each column."""
    title_rows: list[list[str]] = field(default_factory=list)
    """The non-empty rows above the header, nearest first."""
    is_transposed: bool = False
    """Whether the headings were the first column of the file."""

    @property
    def title_cells(self) -> list[str]:
        return self.title_rows[0] if self.title_rows else []

    @property
    def last_row(self) -> int:
        return self.row + self.row_count - 1


@dataclass(frozen=True)
class RawTable:
    header: Header
    headings: list[str]
    columns: list[Column]
    rows: Ints
    """The row numbers that a spreadsheet shows."""
    skipped_rows: SkippedRows = ()
    presence_masks: Mapping[int, Bools] = field(default_factory=dict)
    """For each column that some stacked sections lack, the rows of the sections that have it."""
    cross_table_tests: tuple[str, ...] = ()
    """The headings of the test columns, if this table of counts was derived from a cross-table."""
    has_untitled_blocks: bool = False
    """Whether only a repeated header separates the blocks, so that they may also be pages."""

    @classmethod
    def from_columns(cls, header: Header, columns: list[Column]) -> RawTable:
        """`columns` start below the header. Empty rows are dropped."""
        row_count = len(columns[0]) if columns else 0
        check_table_size(row_count, len(columns))
        empty_indices = find_empty_rows(columns) if row_count else np.zeros(0, dtype=np.int64)
        if len(empty_indices) == row_count:
            raise FileImportError("no_results", "The file has headings, but no rows below them: export it again.")
        headings = header.headings + [""] * (len(columns) - len(header.headings))
        table = cls(header, headings, columns, np.arange(row_count) + header.last_row + 1)
        return table.drop_rows(empty_indices)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_cross_table(self) -> bool:
        return bool(self.cross_table_tests)

    def take(self, indices: Ints) -> RawTable:
        return replace(
            self,
            columns=[column.take(indices) for column in self.columns],
            rows=self.rows[indices],
            presence_masks={index: mask[indices] for index, mask in self.presence_masks.items()},
        )

    def drop_rows(self, indices: Ints, disposition: RecordDisposition | None = None) -> RawTable:
        """With a `disposition`, the rows are counted in the ledger."""
        if not len(indices):
            return self
        table = self.take(np.delete(np.arange(len(self)), indices))
        if not len(table):
            raise FileImportError("no_results", "No row of results is left: check the export and any `filter`.")
        if disposition is None:
            return table
        return replace(table, skipped_rows=(*self.skipped_rows, (disposition, self.rows[indices])))

    def append_column(self, heading: str, column: Column) -> RawTable:
        return replace(self, headings=[*self.headings, heading], columns=[*self.columns, column])

    def replace_column(self, index: int, column: Column) -> RawTable:
        return replace(self, columns=[*self.columns[:index], column, *self.columns[index + 1 :]])

    def get_section_indices(self) -> list[int]:
        return [index for index, heading in enumerate(self.headings) if heading in (SHEET_HEADING, BLOCK_HEADING)]

    def find_column(self, name: ColumnName, setting: str) -> int:
        """Return the index of the column that the layout key `setting` names."""
        if isinstance(name, int):
            indices = [name - 1] if name <= len(self.columns) else []
        else:
            indices = [index for index, heading in enumerate(self.headings) if heading == name]
            key = normalize_key(name)
            indices = indices or [index for index, heading in enumerate(self.headings) if normalize_key(heading) == key]
        if len(indices) > 1:
            positions = [index + 1 for index in indices]
            message = f"Columns {format_list(positions)} are all headed {quote(name)}. Name one by its position."
            raise FileImportError("ambiguous_column", message, setting, positions)
        if not indices:
            choices = [heading for heading in self.headings if heading]
            message = f"There is no column {quote(name)}. Row {self.header.row} has {quote_list(choices)}."
            raise FileImportError("unknown_column", message, setting, choices)
        return indices[0]

    def get_column_name(self, index: int) -> ColumnName:
        """Return the name by which a layout refers to the column."""
        heading = self.headings[index]
        return heading if 0 < len(heading) <= _MAX_HEADING_LENGTH and self.headings.count(heading) == 1 else index + 1

    def get_label(self, index: int) -> str:
        """Return a non-empty name for the column as a test or a population."""
        name = self.get_column_name(index)
        return name if isinstance(name, str) else f"Column {name}"

    def format_location(self, selection: Ints | Bools) -> str:
        return format_location("row", self.rows[selection])


def check_table_size(row_count: int, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise make_size_error("columns", MAX_COLUMNS)
    if row_count > MAX_RECORDS:
        raise make_size_error("rows", MAX_RECORDS)
    if row_count * column_count > MAX_TEXT_CELLS:
        raise make_size_error("cells", MAX_TEXT_CELLS)


def stack_tables(tables: Sequence[RawTable]) -> RawTable:
    """Concatenate the rows of `tables`, aligning columns by heading."""
    headings: dict[tuple[str, int], str] = {}
    columns_by_table = []
    for table in tables:
        columns_by_key: dict[tuple[str, int], Column] = {}
        occurrences: dict[str, int] = {}
        for heading, column in zip(table.headings, table.columns, strict=True):
            name = normalize_key(heading)
            occurrences[name] = occurrences.get(name, 0) + 1
            columns_by_key[name, occurrences[name]] = column
            headings.setdefault((name, occurrences[name]), heading)
        columns_by_table.append(columns_by_key)
    keys = sorted(headings, key=lambda key: headings[key] in (SHEET_HEADING, BLOCK_HEADING))
    sizes = [len(table) for table in tables]
    check_table_size(sum(sizes), len(keys))

    columns, presence_masks = [], {}
    for index, key in enumerate(keys):
        parts = [
            columns_by_key.get(key) or Column.from_constant("", size)
            for columns_by_key, size in zip(columns_by_table, sizes, strict=True)
        ]
        columns.append(Column.concatenate(parts))
        masks = [
            table.presence_masks.get(list(columns_by_key).index(key), np.ones(len(table), dtype=bool))
            if key in columns_by_key
            else np.zeros(len(table), dtype=bool)
            for table, columns_by_key in zip(tables, columns_by_table, strict=True)
        ]
        if not (mask := np.concatenate(masks)).all():
            presence_masks[index] = mask
    return RawTable(
        tables[0].header,
        [headings[key] for key in keys],
        columns,
        np.concatenate([table.rows for table in tables]),
        tuple(skipped for table in tables for skipped in table.skipped_rows),
        presence_masks,
        tuple(name for table in tables for name in table.cross_table_tests) * all(t.is_cross_table for t in tables),
        any(table.has_untitled_blocks for table in tables),
    )
