"""Validates a column of JSON values at once, so that many rows cost about as much as parsing them did."""

from collections.abc import Callable, Sequence
from operator import countOf, indexOf
from types import NoneType
from typing import Any

import numpy as np
from marshmallow import ValidationError
from numpy.typing import DTypeLike, NDArray

from goldless.arrays import Floats
from goldless.limits import MAX_MAGNITUDE
from goldless.schemas.errors import FieldPath, nest_errors
from goldless.schemas.shapes import unbox

PathGetter = Callable[[int], FieldPath]
"""Returns the path of the value at an index of the column."""

NA = "NA"
"""How R's jsonlite writes a missing number."""


def unbox_column(values: Sequence[Any]) -> Sequence[Any]:
    return list(map(unbox, values)) if list in set(map(type, values)) else values


def convert_numbers(values: Sequence[Any]) -> Floats | None:
    """Return valid numbers and nulls as floats and NaN, or None if any value needs `load_column`.

    This is the fast path of measurements, nearly all of which are distinct.
    """
    if not {int, float, NoneType}.issuperset(map(type, values)):
        return None
    try:
        numbers = np.array(values, dtype=np.float64) + 0.0
    except OverflowError:
        return None
    is_valid = np.count_nonzero(np.abs(numbers) <= MAX_MAGNITUDE) == len(values) - countOf(values, None)
    return numbers if is_valid else None


def load_column(
    values: Sequence[Any], load: Callable[[Any], Any], get_path: PathGetter, dtype: DTypeLike = np.int64
) -> NDArray[Any]:
    """Load every value, calling `load` once for each distinct one. An error points at the value's first occurrence.

    `load` must reject lists and objects.
    """
    value_types = set(map(type, values))
    if list in value_types:
        values = list(map(unbox, values))
        value_types = set(map(type, values))

    def load_or_locate(value: Any) -> Any:
        try:
            return load(value)
        except ValidationError:
            with nest_errors(*get_path(indexOf((other is value for other in values), True))):
                raise

    # One value of each type first: a list is not hashable, and True and 1 are the same dict key.
    for value_type in sorted(value_types, key=str):
        load_or_locate(values[indexOf(map(type, values), value_type)])
    loaded = {value: load_or_locate(value) for value in dict.fromkeys(values)}
    return np.fromiter(map(loaded.__getitem__, values), dtype, len(values))
