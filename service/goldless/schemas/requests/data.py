"""A job's `data`. Rows are validated a column at a time, and each distinct value only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import indexOf
from typing import Any, NoReturn

import numpy as np
from marshmallow import ValidationError, fields

from goldless import limits
from goldless.arrays import Ints
from goldless.schemas.base import ByName, Integer, ListOf, NameOrInteger, StrictSchema
from goldless.schemas.errors import make_validation_error
from goldless.schemas.requests.columns import load_column
from goldless.schemas.requests.covariates import CovariateValue
from goldless.schemas.requests.results import Result, Results, load_results
from goldless.schemas.shapes import ROW_NAME_KEY, normalize_list, normalize_object

DEFAULT_POPULATION = "all"


class RowSchema(StrictSchema):
    """One subject, or all the subjects of a population that have the same covariates and results."""

    population = NameOrInteger("Where the subjects come from.", load_default=DEFAULT_POPULATION)
    results = ByName(Result(), limits.MAX_TESTS, "Each test's result; an omitted test is missing.", required=True)
    covariates = ByName(
        CovariateValue(),
        limits.MAX_ROWS,
        "By name. Only those that `effects` or `reporting.by_covariate` names are read and stored.",
    )
    count = Integer(0, limits.MAX_SUBJECTS, "Subjects with these results.", load_default=1)


_ROW = RowSchema()
_ROW_KEYS = frozenset({*_ROW.fields, ROW_NAME_KEY})
_ROW_HINT = (
    'A row is {"population": "farm", "results": {"PCR": 1, "ELISA": 0}, "covariates": {"age": 4}, "count": 3}. '
    "In R, nest the tests' columns: rows$results <- frame[tests]."
)


@dataclass(frozen=True)
class LoadedRows:
    """Rows in their order, unmerged."""

    rows: Sequence[dict[str, Any]]
    populations: tuple[str, ...]
    row_population: Ints
    results: Results
    counts: Ints

    def get_covariates(self) -> Sequence[dict[str, Any]]:
        """Return each row's `covariates`, whose values are not yet validated."""
        return _load_objects(list(map(dict.get, self.rows, repeat("covariates"), repeat({}))), self.rows)


class RowList(ListOf):
    def __init__(self, max_length: int, description: str, **options: Any) -> None:
        super().__init__(fields.Nested(RowSchema), 1, max_length, description, **options)

    def normalize(self, value: Any) -> Any:
        """Only the list itself: the rows are normalized a column at a time, as they are loaded."""
        return value if isinstance(value, dict) and "results" not in value else normalize_list(value)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        """Return the rows unchanged, for `load_rows`."""
        if isinstance(value, dict):
            raise make_validation_error(f"Give a list of rows, not an object of columns. {_ROW_HINT}")
        self.validate_length(value)
        return value


class Rows(RowList):
    """Loads as the `LoadedRows` of the sibling field `tests`."""

    def __init__(self, **options: Any) -> None:
        description = "Rows of results, a subject or a count of subjects each. Identical rows are merged."
        super().__init__(limits.MAX_ROWS, description, **options)

    def _deserialize(self, value: Any, attr: str | None, data: Mapping[str, Any] | None, **kwargs: Any) -> Any:
        assert isinstance(self.parent, StrictSchema) and data is not None
        rows = super()._deserialize(value)
        try:
            tests: Any = self.parent.fields["tests"].deserialize(data.get("tests"))
        except ValidationError:
            return None  # `tests` reports its own error, and the rows cannot be interpreted without it.
        return load_rows(rows, tests)


def load_rows(rows: Sequence[Any], tests: Mapping[str, Mapping[str, Any]]) -> LoadedRows:
    """`tests` is as `DeclaredTests` loads it. Error paths start with the row's index."""
    rows = _load_objects(rows, rows)
    if not _ROW_KEYS.issuperset(chain.from_iterable(rows)):
        index = indexOf(map(_ROW_KEYS.issuperset, rows), False)
        if "results" not in rows[index] and not rows[index].keys().isdisjoint(tests):
            raise make_validation_error(f"Put the tests' results in `results`. {_ROW_HINT}", index)
        _raise_row_error(rows, index)
    results = _load_objects(list(map(dict.get, rows, repeat("results"))), rows)

    populations: dict[str, int] = {}
    row_population = load_column(
        list(map(dict.get, rows, repeat("population"), repeat(DEFAULT_POPULATION))),
        lambda name: _index_population(name, populations),
        lambda row: (row, "population"),
    )
    counts = load_column(
        list(map(dict.get, rows, repeat("count"), repeat(1))),
        _ROW.fields["count"].deserialize,
        lambda row: (row, "count"),
    )
    if counts.sum() > limits.MAX_SUBJECTS:
        raise make_validation_error(
            f"The counts add up to {counts.sum():,}; give at most {limits.MAX_SUBJECTS:,} subjects."
        )
    # `load_column` visits one value of each type first, which may differ from the order of the rows.
    order = np.argsort(np.unique(row_population, return_index=True)[1])
    names = list(populations)
    ordered_names = tuple(names[index] for index in order)
    return LoadedRows(rows, ordered_names, np.argsort(order)[row_population], load_results(results, tests), counts)


def _load_objects(values: Sequence[Any], rows: Sequence[Any]) -> Sequence[dict[str, Any]]:
    """Return `values`, of which each row has one, as objects."""
    if set(map(type, values)) != {dict}:
        values = list(map(normalize_object, values))
        if set(map(type, values)) != {dict}:
            _raise_row_error(rows, indexOf((type(value) is dict for value in values), False))
    return values


def _raise_row_error(rows: Sequence[Any], index: int) -> NoReturn:
    """Raise the row schema's error for a malformed row."""
    raise ValidationError({index: _ROW.validate(rows[index]) or ["Give a plain JSON object."]})


def _index_population(name: Any, populations: dict[str, int]) -> int:
    index = populations.setdefault(_ROW.fields["population"].deserialize(name), len(populations))
    if index == limits.MAX_POPULATIONS:
        raise make_validation_error(
            f"There are more than {limits.MAX_POPULATIONS:,} populations: merge some, or split the study."
        )
    return index
