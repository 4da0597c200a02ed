"""The `covariates` of rows. Only those that a job names are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from math import nan
from typing import Any

import numpy as np
from marshmallow import fields
from numpy.typing import NDArray

from goldless import limits
from goldless.arrays import Bools, Ints
from goldless.intake.cutoffs import parse_number
from goldless.intake.identifying_values import classify_levels, classify_numbers, explain_rejection
from goldless.schemas.base import Name, Number, format_label
from goldless.schemas.errors import FieldPath, format_quoted_list, format_value, make_validation_error
from goldless.schemas.requests.columns import NA, convert_numbers, load_column, unbox_column

_MISSING_VALUES = (None, "")
_MAX_NUMBERS_AMONG_LEVELS = 10
_NUMBER = Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE)
_LEVEL = Name(max_length=limits.MAX_LEVEL_LENGTH)


class CovariateValue(fields.Field[Any]):
    """Only documents a value. `load_covariate` validates it, given the covariate's other values."""

    def __init__(self) -> None:
        super().__init__(allow_none=True, metadata={"type": ["number", "string", "boolean"]})


@dataclass(frozen=True)
class Covariate:
    name: str
    values: NDArray[Any]
    """Of each row: floats, with NaN if missing; or indices into `levels`, with -1 if missing."""
    levels: tuple[str, ...] | None
    """None if the covariate is numeric."""

    @property
    def is_missing(self) -> Bools:
        return np.isnan(self.values) if self.levels is None else self.values < 0

    def to_array(self) -> NDArray[Any]:
        """Return the values as a `Dataset` holds them. A missing level is arbitrary."""
        return self.values if self.levels is None else np.array(self.levels)[self.values]


def load_covariate(name: str, rows: Sequence[dict[str, Any]], *, is_numeric: bool | None = None) -> Covariate:
    """Load one covariate from each row's `covariates`. By default it is numeric if all its values are numbers."""
    values = unbox_column(list(map(dict.get, rows, repeat(name))))

    def get_path(row: int) -> FieldPath:
        return row, "covariates", name

    value_types = set(map(type, values))
    has_numbers = not value_types.isdisjoint((int, float))
    texts = dict.fromkeys(value for value in values if type(value) is str) if str in value_types else {}
    is_inferred = is_numeric is None
    if is_inferred:
        is_numeric = has_numbers and bool not in value_types and texts.keys() <= {"", NA}
    if is_numeric:
        if (numbers := convert_numbers(values)) is None:
            numbers = load_column(values, _load_number, get_path, np.float64)
        return Covariate(name, numbers, None)
    if bool in value_types:  # True and 1 would be one key in `load_column`.
        values = [format_label(value) if type(value) is bool else value for value in values]
    codes: dict[str, int] = {}

    def load_level(value: Any) -> int:
        if value in _MISSING_VALUES:
            return -1
        if type(value) not in (str, int, float):
            raise make_validation_error(f"Give a number, text, true or false, not {format_value(value)}.")
        label = _LEVEL.deserialize(value) if type(value) is str else format_label(_NUMBER.deserialize(value))
        return codes.setdefault(label, len(codes))

    covariate = Covariate(name, load_column(values, load_level, get_path), tuple(codes))
    if is_inferred and has_numbers and len(codes) - len(texts) > _MAX_NUMBERS_AMONG_LEVELS:
        row = next(row for row, value in enumerate(values) if type(value) is str and value not in ("", NA))
        raise make_validation_error(
            f"The other values of {format_value(name)} are numbers, but this one is {format_value(values[row])}. Give "
            "a number, or null if it is missing.",
            *get_path(row),
        )
    return covariate


def _load_number(value: Any) -> float:
    return nan if value in (*_MISSING_VALUES, NA) else _NUMBER.deserialize(value) + 0.0


def validate_covariate(covariate: Covariate, counts: Ints) -> None:
    """Reject a covariate that may not be stored, or whose levels cannot be estimated.

    `counts` holds each row's number of subjects, and 0 for a row that lacks a covariate.
    """
    name, levels, subject_count = format_value(covariate.name), covariate.levels, int(counts.sum())
    occurring = np.unique(covariate.values[counts > 0])
    if levels is None:
        kind = classify_numbers(covariate.name, occurring, subject_count)
    else:
        kind = classify_levels(levels, subject_count)
    if kind:
        raise make_validation_error(explain_rejection(name, kind))
    if levels is None:
        return
    decimals = list(islice((level for level in levels if parse_number(level) % 1 > 0), _MAX_NUMBERS_AMONG_LEVELS + 1))
    if len(decimals) > _MAX_NUMBERS_AMONG_LEVELS:
        raise make_validation_error(
            f"The covariate {name} holds numbers as text, such as {format_value(decimals[0])}, so each would be a "
            "category. Give them without quotes."
        )
    if len(levels) > limits.MAX_COVARIATE_LEVELS:
        raise make_validation_error(
            f"The covariate {name} has {len(levels):,} levels, and the limit is {limits.MAX_COVARIATE_LEVELS}. Merge "
            "some, give numbers without quotes, or make the groups populations."
        )
    if empty := [level for code, level in enumerate(levels) if code not in occurring]:
        raise make_validation_error(
            f"The covariate {name} has no subjects at the level {format_quoted_list(empty)}, whose rows have a count "
            "of 0 or lack another covariate. Remove those rows, or merge the level with another."
        )
