"""Transposes a table that has a column for each subject and a row for each test."""

from goldless import limits
from goldless.intake.column import Column
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_result_fraction
from goldless.intake.errors import make_size_error
from goldless.intake.layout import FileLayout
from goldless.intake.limits import MAX_COLUMNS
from goldless.intake.normalization import normalize_whitespace
from goldless.intake.raw_table import Header, RawTable
from goldless.intake.vocabulary import is_result

_MIN_SUBJECTS = 8


def orient_table(table: RawTable, layout: FileLayout) -> RawTable:
    """Return `table` with a row for each subject. If it is transposed, `rows` holds the original column numbers."""
    if not layout.get("transposed", _is_transposed(table)):
        return table
    if len(table) >= MAX_COLUMNS:
        raise make_size_error("rows to transpose", MAX_COLUMNS)
    labels, *cells = (
        [heading, *column.to_list()] for heading, column in zip(table.headings, table.columns, strict=True)
    )
    header = Header(1, 1, list(map(normalize_whitespace, labels)), is_transposed=True)
    return RawTable.from_columns(header, [Column.from_cells(row) for row in zip(*cells, strict=True)])


def _is_transposed(table: RawTable) -> bool:
    """Return whether the headings are numbered like subjects, and the first column names tests."""
    subject_headings = table.headings[1:]
    if len(subject_headings) < max(_MIN_SUBJECTS, 2 * len(table)) or len(table) > limits.MAX_TESTS:
        return False
    labels = table.columns[0].values
    if len(labels) < len(table) or any(map(is_result, labels)) or get_result_fraction(table.columns[1]) < 0.3:
        return False
    are_numbered = all(
        any(map(str.isdecimal, heading)) and not headings.names_assay(heading) for heading in subject_headings
    )
    return are_numbered and (
        len(subject_headings) > limits.MAX_TESTS or any(map(headings.names_specific_assay, labels))
    )
