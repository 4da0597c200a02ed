"""Selects the sheets of a workbook that hold the study, and stacks them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from goldless.formatting import format_list
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import get_result_fraction, get_sample_values
from goldless.intake.detection.result_columns import classify_columns
from goldless.intake.detection.roles import Roles
from goldless.intake.detection.sections import SectionKind, classify_sections, list_section_options
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.layout import FileLayout
from goldless.intake.normalization import normalize_key
from goldless.intake.raw_table import SHEET_HEADING, RawTable, stack_tables

_MAX_LEGEND_ROWS = 8


class SheetIndex(Protocol):
    sheet_names: list[str]
    visible_sheet_names: list[str]

    def find_sheet(self, reference: str | int) -> str: ...


class _Sheet(NamedTuple):
    name: str
    table: RawTable
    reasons: dict[int, str]


def select_sheets(workbook: SheetIndex, load_table: Callable[[str], RawTable], context: ReadContext) -> RawTable:
    layout = context.given_layout
    if "sheet" in layout:
        references = layout["sheet"] if isinstance(layout["sheet"], list) else [layout["sheet"]]
        tables = {name: load_table(name) for name in dict.fromkeys(map(workbook.find_sheet, references))}
    else:
        tables = _detect_sheets(workbook, load_table, context)
    names = list(tables)
    context.layout["sheet"] = names[0] if len(names) == 1 else [*names]
    if len(names) < len(workbook.sheet_names):
        positions = format_list([workbook.sheet_names.index(name) + 1 for name in names])
        context.notes["other_sheets"] = (
            f"Only sheet {positions} of {len(workbook.sheet_names)} was read; the others were not counted."
        )
    return tables[names[0]] if len(names) == 1 else _stack_sheets(tables)


def _stack_sheets(tables: dict[str, RawTable]) -> RawTable:
    return stack_tables(
        [table.append_column(SHEET_HEADING, Column.from_constant(name, len(table))) for name, table in tables.items()]
    )


def _detect_sheets(
    workbook: SheetIndex, load_table: Callable[[str], RawTable], context: ReadContext
) -> dict[str, RawTable]:
    layout = context.given_layout
    sheets = _load_visible_sheets(workbook, load_table, layout)
    candidates = [sheet for sheet in sheets if _has_results(sheet, layout)] or sheets[:1]
    candidates = [sheet for sheet in candidates if not _is_legend(sheet)] or candidates
    if "tests" in layout:
        candidates = [sheet for sheet in candidates if _has_named_test(sheet, layout)] or candidates
    tables = {sheet.name: sheet.table for sheet in candidates}
    # A sheet about the same subjects may hold their herds, or a test under an unknown heading.
    related = {
        s.name: s.table
        for s in sheets
        if s.name in tables or (not _has_results(s, layout) and _has_same_ids(s.table, candidates[0].table))
    }
    if len(related) > len(tables) and _can_join(tables, layout) and _can_join(related, layout):
        return related
    if len(tables) == 1:
        return tables
    options: list[Option] = []
    try:
        roles = Roles(_stack_sheets(tables), layout)
        section_index = roles.table.headings.index(SHEET_HEADING)
        if classify_sections(roles, section_index, layout) is not SectionKind.AMBIGUOUS:
            return tables
        options += list_section_options(roles, section_index, layout)
    except FileImportError as error:
        if error.code == "too_large":
            raise
    question = make_question(
        "several_sheets",
        f"Sheets {quote_list(tables)} all hold results, and may be copies, repeats or separate populations. Name the "
        "one to read in `sheet`, or list several.",
        "sheet",
        [(name, f"Read only {quote(name)}") for name in tables],
        *(Option(label, {"sheet": list(tables), **changes}) for label, changes in options),
    )
    positions = format_list([workbook.sheet_names.index(sheet.name) + 1 for sheet in candidates[1:]])
    context.add_doubt(question, f"Sheet {positions} also holds results, which were not counted.")
    return {candidates[0].name: candidates[0].table}


def _has_same_ids(table: RawTable, other: RawTable) -> bool:
    if normalize_key(table.headings[0]) != normalize_key(other.headings[0]):
        return False
    ids, other_ids = set(table.columns[0].values), set(other.columns[0].values)
    return 2 * len(ids & other_ids) > max(len(table), len(other_ids), _MAX_LEGEND_ROWS) and 2 * len(other_ids) > len(
        other
    )


def _can_join(tables: dict[str, RawTable], layout: FileLayout) -> bool:
    if len(tables) == 1:
        return True
    try:
        roles = Roles(_stack_sheets(tables), layout)
    except FileImportError:
        return False
    kind = classify_sections(roles, roles.table.headings.index(SHEET_HEADING), layout)
    return kind is SectionKind.JOINED and roles.shape == "wide" and "id" in roles.indices


def _load_visible_sheets(
    workbook: SheetIndex, load_table: Callable[[str], RawTable], layout: FileLayout
) -> Sequence[_Sheet]:
    """Empty sheets are skipped."""
    sheets, errors = [], []
    for name in workbook.visible_sheet_names:
        try:
            table = load_table(name)
        except FileImportError as error:
            if error.code not in ("no_results", "no_header"):
                raise
            errors.append(error)
        else:
            sheets.append(_Sheet(name, table, classify_columns(table, range(len(table.columns)), layout)))
    if sheets:
        return sheets
    labels = [(name, f"Read {quote(name)}") for name in workbook.sheet_names]
    raise (
        errors[0]
        if errors
        else make_question("no_results", "The workbook has no visible sheet: name one.", "sheet", labels)
    )


def _has_results(sheet: _Sheet, layout: FileLayout) -> bool:
    def holds_measurements(heading: str) -> bool:
        return headings.names_assay(heading) or headings.get_role_rank("result", heading) is not None

    table = sheet.table
    return (
        any(
            reason == "results" and (len(table) > _MAX_LEGEND_ROWS or get_result_fraction(table.columns[index]) > 0)
            for index, reason in sheet.reasons.items()
        )
        or any(
            reason in ("numbers", "doubtful") and holds_measurements(table.headings[index])
            for index, reason in sheet.reasons.items()
        )
        or any(_is_named_test(heading, layout) for heading in table.headings)
    )


def _is_legend(sheet: _Sheet) -> bool:
    """A legend lists each result once, in a few rows, under headings that name no test."""
    table = sheet.table
    indices = [index for index, reason in sheet.reasons.items() if reason == "results"]
    return (
        len(table) <= _MAX_LEGEND_ROWS
        and bool(indices)
        and not any(
            headings.resembles_test_name(table.headings[index]) or len(table.columns[index].values) < len(table)
            for index in indices
        )
    )


def _is_named_test(text: str, layout: FileLayout) -> bool:
    key = normalize_key(text)
    references = (test.get("column", test.get("code", test["name"])) for test in layout.get("tests", ()))
    return any(key == normalize_key(reference) for reference in references if isinstance(reference, str))


def _has_named_test(sheet: _Sheet, layout: FileLayout) -> bool:
    table = sheet.table
    cells = (
        value for column in table.columns if not column.has_high_cardinality for value in get_sample_values(column)
    )
    return any(_is_named_test(text, layout) for text in (sheet.name, *table.headings, *cells))
