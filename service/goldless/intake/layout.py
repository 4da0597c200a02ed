"""The layout: the caller's settings for reading a file. An absent key is detected from the file."""

from collections.abc import Mapping
from typing import Any, Literal, TypedDict, cast

FORMATS = ("csv", "xlsx", "xls", "ods", "hl7", "fhir")
SHAPES = ("wide", "long", "counts", "cross_table")
MEANINGS = ("positive", "negative", "equivocal", "missing")
LAYOUT_MEANINGS = (*MEANINGS, "number")
"""The last confirms that a doubtful number of a continuous test, such as 999, is a measurement."""
EQUIVOCAL_RULES = ("positive", "negative", "missing", "middle")
COVARIATE_TYPES = ("numeric", "categorical")
MISSING_COVARIATE_RULES = ("drop", "separate")
DECIMAL_MARKS = (".", ",")
SCALE_KEYS = ("type", "levels", "direction")
"""The keys that a test has both in a layout and in a job."""
CONFLICT_RULES = ("first", "last", "positive", "negative", "missing")
REVISIT_RULES = ("first", "last")
GROUPINGS = ("specimen", "patient")
NO_POPULATION_RULES = ("leave_out", "separate")
ABSENT_RESULT_RULES = ("negative", "missing")
ID_SCOPES = ("sender", "file")
MODIFIER_EXTENSION_RULES = ("leave_out", "ignore")
FEED_POPULATIONS = ("sender", "performer", "location")

Role = Literal["id", "patient", "population", "count", "test", "result", "status", "method", "device", "time"]
ROLES: tuple[Role, ...] = (
    "id", "patient", "population", "count", "test", "result", "status", "method", "device", "time",
)  # fmt: skip

ColumnName = str | int
"""A column's heading, or its 1-based position."""

_APPENDED_KEYS = ("confirmed", "filter", "fill_down", "population_names")


class CutoffLayout(TypedDict, total=False):
    positive: str
    negative: str


class TestLayout(TypedDict, total=False):
    name: str
    column: ColumnName
    code: str
    method: str
    device: str
    pool: bool
    values: dict[str, str]
    cutoff: CutoffLayout
    unit_cutoffs: dict[str, CutoffLayout | None]
    equivocal: str
    type: str
    levels: list[Any]
    direction: str


class CovariateLayout(TypedDict, total=False):
    name: str
    column: ColumnName
    code: str
    type: str
    missing: list[str]


class FilterRule(TypedDict, total=False):
    column: ColumnName
    include: list[str]
    exclude: list[str]
    exclude_like: list[str]


class FileLayout(TypedDict, total=False):
    """A role that is None has no column; an absent role is detected."""

    shape: str
    sheet: str | int | list[str | int]
    header_row: int
    header_rows: int
    transposed: bool
    id: ColumnName | None
    patient: ColumnName | None
    population: ColumnName | None
    count: ColumnName | list[ColumnName] | None
    test: ColumnName | None
    result: ColumnName | None
    status: ColumnName | None
    method: ColumnName | None
    device: ColumnName | None
    time: ColumnName | None
    filter: list[FilterRule]
    fill_down: list[ColumnName]
    tests: list[TestLayout]
    covariates: list[CovariateLayout]
    missing_covariates: str
    decimal_mark: str
    values: dict[str, str]
    test_values: dict[str, dict[str, str]]
    equivocal: str
    absent_results: str
    group_by: str
    id_scope: str
    conflicts: str
    revisits: str
    visit_days: int
    no_population: str
    population_names: list[str]
    modifier_extensions: str
    confirmed: list[str]


def is_graded(test: TestLayout) -> bool:
    return test.get("type", "binary") != "binary"


def change_test(layout: FileLayout, name: str, changes: TestLayout) -> FileLayout:
    """Return the layout's `tests`, with `changes` applied to the one called `name`."""
    return {"tests": [test | changes if test["name"] == name else test for test in layout["tests"]]}


def merge_layout(layout: FileLayout, changes: Mapping[str, Any]) -> FileLayout:
    """Return `layout` with `changes` applied. `test_values` and `_APPENDED_KEYS` accumulate; the rest is replaced."""
    merged: dict[str, Any] = dict(layout)
    for key, value in changes.items():
        if key in _APPENDED_KEYS:
            previous = merged.get(key, [])
            merged[key] = [*previous, *(item for item in value if item not in previous)]
        elif key == "test_values":
            previous = merged.get(key, {})
            merged[key] = previous | {test: previous.get(test, {}) | meanings for test, meanings in value.items()}
        else:
            merged[key] = value
    return cast(FileLayout, merged)
