"""Converts Python, NumPy and pandas values to the JSON values of a job."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from goldless.data.patterns import MISSING
from goldless.intake.vocabulary import EQUIVOCAL, NEGATIVE, POSITIVE, get_meaning, is_missing
from goldless.sdk.errors import make_argument_error

type Scalar = bool | int | float | str

_MAX_EXACT_INTEGER = 2**53


class CellError(ValueError):
    """Its message completes the sentence "column X has the value Y in row Z: ..."."""


def convert_scalar(value: object) -> Scalar:
    """A whole float becomes an integer, because pandas stores integers as floats in a column that has a NaN."""
    if isinstance(value, np.bool_ | np.number):
        # str() gives the shortest decimal, so a float32 35.1 does not become 35.09999847.
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, float | Decimal):
        number = float(value)
        if not isfinite(number):
            raise CellError("give a finite number.")
        return int(number) if number.is_integer() and abs(number) <= _MAX_EXACT_INTEGER else number
    return value if isinstance(value, int) else str(value)


def convert_name(value: object) -> str:
    scalar = convert_scalar(value)
    # A job names the levels of a boolean covariate in lower case.
    return str(scalar).lower() if isinstance(scalar, bool) else str(scalar).strip()


def convert_argument(value: Any, name: str) -> Any:
    """Return the JSON value of the argument `name`. Unlike a JSON encoder, it accepts any key, and rejects NaN."""
    if value is None:
        return None
    if isinstance(value, pd.DataFrame):
        raise make_argument_error(name, "Give dicts, lists, numbers and strings, not a DataFrame.")
    if isinstance(value, Mapping | pd.Series):
        return {_convert_key(key, name): convert_argument(item, name) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = [convert_argument(item, name) for item in value]
        # The order of a set differs between processes, and so would the result for a given seed.
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    try:
        return convert_scalar(value)
    except CellError:
        raise make_argument_error(name, f"Give a finite number, not {value}.") from None


def _convert_key(key: object, argument: str) -> str:
    return str(key) if isinstance(key, str) else convert_name(convert_argument(key, argument))


def convert_label(value: object) -> str | None:
    return convert_name(value) or None


def convert_count(value: object) -> int:
    count = convert_scalar(value)
    if isinstance(count, str) and count.strip().isdecimal():
        count = int(count)
    if type(count) is not int or count < 0:
        raise CellError("give a whole number of subjects, 0 or more.")
    return count


def convert_binary_result(value: object) -> int | None:
    result = convert_scalar(value)
    if not isinstance(result, str):
        if result in (0, 1):
            return int(result)
    elif (meaning := get_meaning(result, {})) in (POSITIVE, NEGATIVE, MISSING):
        return None if meaning == MISSING else meaning
    elif meaning == EQUIVOCAL:
        raise CellError("replace equivocal results by 1, 0 or NaN, or make the column an ordered Categorical.")
    raise CellError(
        'a binary result is 1 or 0, True or False, or a word such as "positive". For an ordinal test, make the column '
        'an ordered Categorical; for a measurement, give the test as {"name": ..., "type": "continuous"}.'
    )


def convert_ordinal_result(value: object, levels: Mapping[str, Scalar]) -> Scalar | None:
    """`levels` maps each level's `convert_name` to the level."""
    if (name := convert_name(value)) in levels:
        return levels[name]
    if is_missing(name):
        return None
    raise CellError(f"the test's levels are {list(levels.values())}.")


def convert_continuous_result(value: object) -> Any:
    if isinstance(value, tuple):
        # A censored result, as `make_hashable` left it.
        return {key: convert_scalar(limit) for key, limit in value}
    result = convert_scalar(value)
    # The job's schema parses text such as ">40" or "1:160".
    return None if isinstance(result, str) and is_missing(result) else result


def convert_covariate(value: object) -> Scalar | None:
    covariate = convert_scalar(value)
    return (covariate.strip() or None) if isinstance(covariate, str) else covariate


def make_hashable(value: object) -> object:
    if isinstance(value, Mapping):
        return tuple((key, make_hashable(item)) for key, item in value.items())
    return str(value) if isinstance(value, list | set | tuple | np.ndarray) else value


def infer_levels(categories: Sequence[object]) -> list[Scalar] | None:
    """Return the levels of an ordered Categorical, or None if they are just the results of a binary test."""
    levels = [convert_scalar(category) for category in categories]
    levels = [level for level in levels if not (isinstance(level, str) and is_missing(level))]
    meanings = [get_meaning(str(level), {}) for level in levels]
    if len(levels) <= 2 and {POSITIVE, NEGATIVE}.issuperset(meanings):
        return None
    words = [level for level, meaning in zip(levels, meanings, strict=True) if meaning == NEGATIVE and level != 0]
    if words and levels[0] not in words and "0" not in words:
        raise CellError(
            f"its categories {levels} do not start with {words[0]!r}. Order them from the most negative to the most "
            'positive, or confirm their order as the test\'s "levels".'
        )
    return levels
