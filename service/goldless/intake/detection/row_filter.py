"""Row selection: the layout's `fill_down` and `filter`, and the removal of control specimens."""

import re

import numpy as np

from goldless.arrays import Bools
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.detection.roles import Roles
from goldless.intake.errors import FileImportError, quote, quote_list
from goldless.intake.layout import FileLayout, FilterRule
from goldless.intake.ledger import RecordDisposition
from goldless.intake.normalization import normalize_value, remove_diacritics
from goldless.intake.raw_table import RawTable

_CONTROL_NOUN = r"(?:[ck]ontrol+[eo]?s?|ctr?l|qc|temoins?)"
_POLARITY = r"(?:pos|poz|neg)\w*?"
_SIGNED_CONTROL = re.compile(
    rf"(?:(?:{_POLARITY}|no template)\W*{_CONTROL_NOUN}|{_CONTROL_NOUN}\W*(?:{_POLARITY}|[+-])|ntc|blank)\W*\d{{0,3}}"
)
_CONTROL_PREFIXES = ("pos", "poz", "neg", "no ", "ntc", "bla", "con", "kon", "ctr", "tem")
_UNSIGNED_CONTROL = re.compile(rf"(?:{_CONTROL_NOUN}|standard|std|[ck]alibrator|quality control)\W*\d{{0,3}}")
_MAX_CONTROL_FRACTION = 0.3


def _is_signed_control(value: str) -> bool:
    """True for "positive control" and NTC, which name no subject in any study."""
    return len(value) < 40 and bool(_SIGNED_CONTROL.fullmatch(remove_diacritics(normalize_value(value))))


def is_possible_control(value: str) -> bool:
    """Also true for "control", which may name the healthy subjects of a case-control study."""
    return _is_signed_control(value) or bool(
        _UNSIGNED_CONTROL.fullmatch(remove_diacritics(normalize_value(value[:40])))
    )


def get_id_template(value: str) -> str:
    """Return the form that `exclude_like` compares, in which # stands for any run of digits."""
    return re.sub(r"\d+", "#", normalize_value(value))


def get_filtered_indices(table: RawTable, layout: FileLayout) -> set[int]:
    return {table.find_column(rule["column"], "filter") for rule in layout.get("filter", ())}


def apply_row_filter(table: RawTable, layout: FileLayout) -> RawTable:
    for name in layout.get("fill_down", ()):
        index = table.find_column(name, "fill_down")
        table = table.replace_column(index, table.columns[index].fill_down())
    if not layout.get("filter"):
        return table
    masks = [
        _find_excluded(table.columns[table.find_column(rule["column"], "filter")], rule) for rule in layout["filter"]
    ]
    return table.drop_rows(np.flatnonzero(np.logical_or.reduce(masks)), RecordDisposition.FILTERED)


def _find_excluded(column: Column, rule: FilterRule) -> Bools:
    included, excluded = (
        set(map(normalize_value, values)) for values in (rule.get("include", ()), rule.get("exclude", ()))
    )
    templates = set(map(get_id_template, rule.get("exclude_like", ())))
    if not (included or excluded or templates):
        return np.zeros(len(column), dtype=bool)
    keys = [normalize_value(value) for value in column.values]
    if included and not included.intersection(keys):
        message = (
            f"`filter` includes {quote_list(rule['include'])}, but column {quote(rule['column'])} holds "
            f"{quote_list(column.values)}."
        )
        raise FileImportError("no_results", message, "filter")
    is_excluded = [
        key in excluded
        or bool(included and key not in included)
        or bool(templates and get_id_template(key) in templates)
        for key in keys
    ]
    return np.array(is_excluded, dtype=bool)[column.codes]


def drop_controls(roles: Roles, context: ReadContext) -> RawTable:
    """Remove the rows that an id or a label marks as controls. A `filter` rule on a column disables this for it."""
    table = roles.table
    filtered_indices = get_filtered_indices(table, context.given_layout)
    is_control = np.zeros(len(table), dtype=bool)
    for index, column in enumerate(table.columns):
        if index in filtered_indices or index == roles.indices.get("test") or roles.has_counts:
            continue
        if index == roles.indices.get("id"):
            candidates = column.find_prefixed(_CONTROL_PREFIXES)
            is_control[candidates[column.take(candidates).where(_is_signed_control)]] = True
        elif not column.has_high_cardinality and any(map(_is_signed_control, column.values)):
            # Beside NTC or "positive control", a standard is a control too. A lone "blank" may mean an empty cell.
            is_marked = column.where(is_possible_control)
            labels = {normalize_value(value) for value in column.values if is_possible_control(value)}
            if labels != {"blank"} and is_marked.mean() <= _MAX_CONTROL_FRACTION:
                is_control |= is_marked
    if not is_control.any() or is_control.all():
        return table
    context.notes["rows_set_aside"] = f"Controls were left out: {table.format_location(is_control)}."
    return table.drop_rows(np.flatnonzero(is_control), RecordDisposition.CONTROL)
