"""Converts a DataFrame to a job's `tests` and `data`. Only the columns that the job names are read.

Each distinct value of a column is converted once, and equal rows are merged before any JSON is built.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from goldless import limits
from goldless.arrays import Ints
from goldless.formatting import format_list
from goldless.intake.detection.headings import excludes_count, names_count, names_row_number
from goldless.schemas.errors import format_unknown_name
from goldless.sdk import values
from goldless.sdk.errors import make_argument_error

type Test = str | Mapping[str, Any]


@dataclass(frozen=True)
class _Column:
    codes: Ints
    """For each row, an index into `values`."""
    values: list[Any]

    def get_values(self, rows: Ints) -> list[Any]:
        return [self.values[code] for code in self.codes[rows].tolist()]


@dataclass(frozen=True)
class FrameRows:
    rows: list[dict[str, Any]]
    """The distinct rows, as a job's `data` but without counts, in the order of their first occurrence."""
    row_indices: Ints
    """For each row of the frame, an index into `rows`."""
    labels: pd.Index
    """For each of `rows`, the index label of its first occurrence."""


def get_column(frame: pd.DataFrame, name: Hashable, argument: str) -> pd.Series:
    """Return the column, or else the index level, that is called `name`. The column 7 may be called "7"."""
    names = [str(label) for label in frame.columns]
    if names.count(str(name)) > 1:
        raise make_argument_error(argument, f"The frame has more than one column {name!r}: rename or drop the others.")
    if str(name) in names:
        return frame.iloc[:, names.index(str(name))]
    if name in frame.index.names:
        return pd.Series(frame.index.get_level_values(frame.index.names.index(name)), frame.index, name=name)
    raise make_argument_error(argument, format_unknown_name("column", str(name), names))


def _is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def has_levels(covariate: pd.Series) -> bool:
    """Whether to send the values as text, since a job takes a covariate as numeric if all its values are numbers."""
    return _is_categorical(covariate) or pd.api.types.infer_dtype(covariate) == "boolean"


def declare_tests(frame: pd.DataFrame, tests: Sequence[Any]) -> list[Test]:
    """Return a job's `tests`, in which an ordered Categorical is an ordinal test with its categories as levels."""
    declared: list[Test] = []
    for test in tests:
        entry = dict(test) if isinstance(test, Mapping) else {"name": test}
        if "name" not in entry:
            raise make_argument_error("tests", f'Give the "name" of the column in {entry}.')
        entry["name"] = str(entry["name"])
        column = get_column(frame, entry["name"], "tests")
        if "levels" not in entry and entry.get("type", "ordinal") == "ordinal":
            try:
                is_ordered = _is_categorical(column) and column.cat.ordered
                levels = values.infer_levels(list(column.cat.categories)) if is_ordered else None
            except values.CellError as error:
                raise make_argument_error("tests", f"Column {entry['name']!r} is ordered, but {error}") from None
            if levels:
                entry |= {"type": "ordinal", "levels": levels}
        declared.append(entry if len(entry) > 1 else entry["name"])
    return declared


def list_effects(job: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the effects of `job` and of any models that it compares."""
    models = job["models"].values() if isinstance(job.get("models"), dict) else ()
    owners = [owner for owner in (job, *models) if isinstance(owner, Mapping)]
    return [effect for owner in owners for effect in wrap_in_list(owner.get("effects")) if isinstance(effect, dict)]


def list_covariates(job: Mapping[str, Any]) -> list[str]:
    """Return the covariates that `job` names. A malformed entry is left for the job's schema to report."""
    names = [effect.get("covariate") for effect in list_effects(job)]
    if isinstance(reporting := job.get("reporting"), Mapping):
        names += wrap_in_list(reporting.get("by_covariate"))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def wrap_in_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def convert_rows(
    frame: pd.DataFrame,
    tests: Sequence[Test],
    population: Hashable | None,
    covariates: Mapping[str, bool],
    *,
    allow_missing_covariates: bool = False,
) -> FrameRows:
    """`covariates` tells for each whether to send its values as text."""
    entries = [{"name": test} if isinstance(test, str) else test for test in tests]
    results = {
        entry["name"]: _convert_column(get_column(frame, entry["name"], "tests"), _get_result_converter(entry))
        for entry in entries
    }
    covariate_columns = {
        name: _convert_covariate(get_column(frame, name, "data"), is_text, is_required=not allow_missing_covariates)
        for name, is_text in covariates.items()
    }
    populations = []
    if population is not None:
        column = get_column(frame, population, "population")
        populations.append(_convert_column(column, values.convert_label, is_required=True))

    row_indices = np.zeros(len(frame), np.int64)
    for converted in (*populations, *results.values(), *covariate_columns.values()):
        row_indices, _ = pd.factorize(row_indices * len(converted.values) + converted.codes)
    first_rows = np.unique(row_indices, return_index=True)[1]
    if len(first_rows) > limits.MAX_ROWS:
        detail = f"The frame has {len(first_rows):,} distinct rows; give at most {limits.MAX_ROWS:,}."
        raise make_argument_error("data", detail)

    def make_objects(columns: Mapping[str, _Column]) -> list[dict[str, Any]]:
        records = zip(*(column.get_values(first_rows) for column in columns.values()), strict=True)
        return [dict(zip(columns, record, strict=True)) for record in records]

    fields = {"population": populations[0].get_values(first_rows)} if populations else {}
    fields["results"] = make_objects(results)
    if covariates:
        fields["covariates"] = make_objects(covariate_columns)
    rows = [dict(zip(fields, record, strict=True)) for record in zip(*fields.values(), strict=True)]
    return FrameRows(rows, row_indices, frame.index[first_rows])


def add_counts(frame: pd.DataFrame, table: FrameRows, count: Hashable | None) -> list[dict[str, Any]]:
    """Return a job's `data`. If `count` is None, each row of the frame is one subject."""
    weights = None
    if count is not None:
        column = _convert_column(get_column(frame, count, "count"), values.convert_count, is_required=True)
        weights = np.array(column.values, np.float64)[column.codes]
    totals = np.bincount(table.row_indices, weights).tolist()
    return [{**row, "count": int(total)} for row, total in zip(table.rows, totals, strict=True)]


def find_count_column(
    frame: pd.DataFrame, table: FrameRows, used_columns: Sequence[Hashable], *, is_discrete: bool
) -> str | None:
    """Return the column of counts, if there evidently is one, and raise InvalidJobError if there may be one.

    A table of counts that is read as one subject in each row gives a plausible and wrong result. Rows that are all
    distinct suggest such a table, but only if `is_discrete`: measurements make the rows of subjects distinct too.
    """
    used = set(map(str, used_columns))
    candidates = [str(name) for name, column in frame.items() if str(name) not in used and _may_hold_counts(column)]
    named = [name for name in candidates if names_count(name)]
    resembles_count_table = is_discrete and len(table.rows) == len(frame)
    if resembles_count_table and len(named) == 1:
        return named[0]
    unnamed = [name for name in candidates if not (excludes_count(name) or names_row_number(name))]
    if doubtful := named or (unnamed if resembles_count_table else []):
        raise make_argument_error(
            "count",
            f"Column {doubtful[0]!r} may hold counts of subjects. If it does, pass count={doubtful[0]!r}; "
            "if each row is one subject, pass count=False.",
        )
    return None


def _may_hold_counts(column: pd.Series) -> bool:
    """Counts may have any dtype: a frame that was transposed, or read as text, has no numeric column."""
    if names_count(str(column.name)):
        return True
    if pd.api.types.is_any_real_numeric_dtype(column):
        return bool((column > 1).any())
    try:
        return any(int(str(values.convert_scalar(value))) > 1 for value in column.dropna().unique())
    except TypeError, ValueError:
        return False


def _get_result_converter(test: Mapping[str, Any]) -> Callable[[object], Any]:
    if test.get("type") == "continuous":
        return values.convert_continuous_result
    if isinstance(levels := test.get("levels"), list):
        return partial(values.convert_ordinal_result, levels={values.convert_name(level): level for level in levels})
    # The job's schema reports a `type` that is unknown or lacks its `levels`.
    return values.convert_binary_result if test.get("type", "binary") == "binary" else values.convert_scalar


def _convert_covariate(column: pd.Series, is_text: bool, *, is_required: bool) -> _Column:
    if column.dtype.kind in "mM":
        detail = f"Covariate {column.name!r} holds dates or durations: convert it to numbers, or to a Categorical."
        raise make_argument_error("data", detail)
    convert = values.convert_label if is_text else values.convert_covariate
    return _convert_column(column, convert, is_required=is_required)


def _convert_column(column: pd.Series, convert: Callable[[object], Any], *, is_required: bool = False) -> _Column:
    cells = column
    if column.dtype == object:
        cells = pd.Series(np.fromiter(map(values.make_hashable, column), object, len(column)), dtype=object)
    codes, distinct = pd.factorize(cells)
    converted = []
    for code, value in enumerate(distinct.array):
        try:
            converted.append(convert(value))
        except values.CellError as error:
            text = repr(value) if isinstance(value, str) else value
            rows = _format_rows(column, codes == code)
            raise make_argument_error("data", f"Column {column.name!r} has {text} in {rows}: {error}") from None
    converted.append(None)
    codes = np.where(codes < 0, len(distinct), codes)
    if is_required and (is_missing := np.array([value is None for value in converted])[codes]).any():
        detail = f"Column {column.name!r} has no value in {_format_rows(column, is_missing)}: fill in or drop them."
        raise make_argument_error("data", detail)
    return _Column(codes, converted)


def _format_rows(column: pd.Series, is_selected: Any) -> str:
    labels = column.index[is_selected]
    listed = format_list([repr(label) for label in labels[:5].tolist()], limit=None, total=len(labels))
    return f"{'the row' if len(labels) == 1 else 'the rows'} with index {listed}"
