"""The `results` of rows: binary, ordinal or continuous."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from math import inf, nan
from typing import Any

import numpy as np
from marshmallow import fields

from goldless import limits
from goldless.arrays import Floats, Ints, Patterns
from goldless.data.binning import make_continuous_scale
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale, Level, OrdinalScale, Scale
from goldless.intake.cutoffs import parse_bounds
from goldless.schemas.base import Number, find_index, format_label
from goldless.schemas.errors import (
    FieldPath,
    format_quoted_list,
    format_unknown_name,
    format_value,
    make_validation_error,
)
from goldless.schemas.requests.columns import NA, PathGetter, convert_numbers, load_column, unbox_column
from goldless.schemas.shapes import unbox

_MISSING_VALUES = (None, NA)
_END_SCORES = {"negative": -inf, "positive": inf}
"""Results that lie beyond every number and every cut-off of a continuous test."""
_LIMIT_KEYS = ("above", "below")
_CENSORED_HINT = (
    'For a result beyond a limit, such as a Ct with no amplification, give {"above": 40} or {"below": 0.5}; '
    'or "negative", if the limit is not known.'
)
_NUMBER = Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE)


class Result(fields.Field[Any]):
    """Only documents a result. `load_results` validates it, given its test's type."""

    def __init__(self) -> None:
        description = (
            "Binary: 1 or true is positive, 0 or false is negative. Ordinal: one of the test's `levels`. Continuous: "
            'a number, {"above": x}, {"below": x}, text such as "<0.5" or "1:160", or "negative" or '
            '"positive" if it lies beyond every number. null is missing.'
        )
        limit_schemas = {key: {"type": "number"} for key in _LIMIT_KEYS}
        metadata = {"type": ["number", "boolean", "string", "object"], "properties": limit_schemas}
        super().__init__(allow_none=True, metadata={**metadata, "description": description})


@dataclass(frozen=True)
class Results:
    """The results of each row, before continuous ones are put in bins."""

    tests: Mapping[str, Mapping[str, Any]]
    """As `DeclaredTests` loads them."""
    codes: Patterns
    """(rows, tests). MISSING for a continuous test."""
    bounds: Mapping[str, tuple[Floats, Floats]]
    """The lower and upper bounds of each continuous test's results: equal for a number, and NaN for a missing one."""

    def make_scales(self, counts: Ints) -> dict[str, Scale]:
        """Return the scale of each test that has one. `counts` holds each row's number of subjects."""
        scales: dict[str, Scale] = {}
        for name, test in self.tests.items():
            if test.get("type") == "ordinal":
                scales[name] = OrdinalScale(tuple(test["levels"]), tuple(test.get("cutoffs", ())))
            elif name in self.bounds:
                options = {key: test[key] for key in ("direction", "distribution") if key in test}
                options["cutoffs"] = tuple(test.get("cutoffs", ()))
                if "edges" in test:
                    scales[name] = ContinuousScale(tuple(test["edges"]), **options)
                else:
                    scales[name] = make_continuous_scale(*self.bounds[name], counts, **options)
        return scales

    def encode(self, scales: Mapping[str, Scale]) -> Patterns:
        """Return the code of each result, as (rows, tests)."""
        codes = self.codes.copy()
        for index, name in enumerate(self.tests):
            if isinstance(scale := scales.get(name), ContinuousScale):
                codes[:, index] = scale.encode(*self.bounds[name])
        return codes


def load_results(results: Sequence[dict[str, Any]], tests: Mapping[str, Mapping[str, Any]]) -> Results:
    """Load each row's `results`. Error paths start with the row's index."""
    row_indices = np.repeat(np.arange(len(results)), np.fromiter(map(len, results), np.int64, len(results)))
    names, test_names = list(chain.from_iterable(results)), tuple(tests)
    test_indices = load_column(
        names,
        lambda name: find_index("test", name, test_names),
        lambda index: (int(row_indices[index]), "results", names[index]),
    )
    values = list(chain.from_iterable(map(dict.values, results)))
    graded = {index: name for index, name in enumerate(tests) if tests[name].get("type", "binary") != "binary"}

    def select(indices: Ints) -> tuple[list[Any], PathGetter]:
        selected = values if len(indices) == len(values) else list(map(values.__getitem__, indices.tolist()))
        return selected, lambda offset: (int(row_indices[indices[offset]]), "results", names[indices[offset]])

    codes = np.full((len(results), len(tests)), MISSING, dtype=np.int8)
    indices = np.flatnonzero(~np.isin(test_indices, list(graded)))
    selected, get_path = select(indices)
    codes[row_indices[indices], test_indices[indices]] = load_column(selected, _load_binary_result, get_path)
    bounds = {}
    for test_index, name in graded.items():
        indices = np.flatnonzero(test_indices == test_index)
        selected, get_path = select(indices)
        if tests[name]["type"] == "ordinal":
            load_level = _make_level_loader(tests[name]["levels"])
            codes[row_indices[indices], test_index] = load_column(selected, load_level, get_path)
        else:
            lower, upper = pair = np.full((2, len(results)), nan)
            pair[:, row_indices[indices]] = _load_bounds(selected, tests[name], get_path)
            bounds[name] = lower, upper
    return Results(tests, codes, bounds)


def _load_binary_result(value: Any) -> int:
    if value in _MISSING_VALUES:
        return MISSING
    if value not in (0, 1):
        raise make_validation_error(
            f"Give 1 or true (positive), 0 or false (negative) or null (missing), not {format_value(value)}. "
            'For grades or measurements, give the test the type "ordinal" or "continuous".'
        )
    return int(value)


def _make_level_loader(levels: Sequence[Level]) -> Callable[[Any], int]:
    codes = {format_label(level): code for code, level in enumerate(levels)}

    def load_level(value: Any) -> int:
        if type(value) in (str, int, float) and (label := format_label(value)) in codes:
            return codes[label]
        if value in _MISSING_VALUES:
            return MISSING
        if isinstance(value, str):
            raise make_validation_error(format_unknown_name("level", value, codes))
        raise make_validation_error(
            f"Give one of the test's levels ({format_quoted_list(codes, 'or')}) or null, not {format_value(value)}."
        )

    return load_level


def _load_bounds(values: Sequence[Any], test: Mapping[str, Any], get_path: PathGetter) -> Floats:
    """Return the lower and upper bounds of continuous results, as (2, values)."""
    values = unbox_column(values)
    objects = np.flatnonzero(np.fromiter(map(isinstance, values, repeat(dict)), bool, len(values)))
    scalars = [None if isinstance(value, dict) else value for value in values] if objects.size else values
    if (numbers := convert_numbers(scalars)) is None:
        bounds = load_column(scalars, _load_continuous_result, get_path, np.dtype((np.float64, 2))).T
    else:
        bounds = np.array([numbers, numbers])
    if objects.size:
        intervals = list(map(values.__getitem__, objects.tolist()))
        bounds[:, objects] = _load_intervals(
            intervals, test.get("edges"), lambda offset: get_path(int(objects[offset]))
        )
    if (is_end := np.isinf(bounds[0]) & (bounds[0] == bounds[1])).any():
        if "direction" not in test:
            raise make_validation_error(
                "This result lies beyond the test's numbers, so give the test its `direction`: higher or lower.",
                *get_path(int(is_end.argmax())),
            )
        known = [*bounds[np.isfinite(bounds)], *test.get("cutoffs", ()), *test.get("edges", ())] or [0.0]
        is_above = (bounds[0, is_end] > 0) == (test["direction"] == "higher")
        bounds[:, is_end] = np.where(is_above, [[max(known)], [inf]], [[-inf], [min(known)]])
    return bounds


def _load_continuous_result(value: Any) -> tuple[float, float]:
    if value in _MISSING_VALUES:
        return nan, nan
    if isinstance(value, str):
        if value in _END_SCORES:
            return (_END_SCORES[value],) * 2
        if (bounds := parse_bounds(value)) is None:
            raise make_validation_error(
                f"{format_value(value)} is not a number with only one reading. Give it without quotes. {_CENSORED_HINT}"
            )
        return bounds
    number = _NUMBER.deserialize(value)
    return number, number


def _load_intervals(intervals: Sequence[dict[str, Any]], edges: Sequence[float] | None, get_path: PathGetter) -> Floats:
    def reject(is_invalid: Any, message: str) -> None:
        if np.any(is_invalid):
            raise make_validation_error(message, *get_path(int(np.argmax(is_invalid))))

    def load_limits(key: str, default: float) -> Floats:
        def get_limit_path(offset: int) -> FieldPath:
            return *get_path(offset), key

        return load_column(
            list(map(dict.get, intervals, repeat(key))),
            lambda limit: default if unbox(limit) in _MISSING_VALUES else _NUMBER.deserialize(limit),
            get_limit_path,
            np.float64,
        )

    known_keys = frozenset(_LIMIT_KEYS)
    reject([not known_keys.issuperset(interval) for interval in intervals], f"Unknown key. {_CENSORED_HINT}")
    lower, upper = load_limits("above", -inf), load_limits("below", inf)
    reject(np.isinf(lower) & np.isinf(upper), f"The limit is missing. {_CENSORED_HINT} For no result, give null.")
    reject(lower >= upper, "`above` must be less than `below`.")
    is_two_sided = np.isfinite(lower) & np.isfinite(upper)
    if edges is None:
        reject(is_two_sided, "Give `above` or `below`, not both. For results in classes, make the test ordinal.")
    else:
        ascending = np.sort(edges)
        spans_an_edge = np.searchsorted(ascending, upper) > np.searchsorted(ascending, lower, side="right")
        reject(is_two_sided & spans_an_edge, "A result with both `above` and `below` must lie within one bin.")
    return np.array([lower, upper])
