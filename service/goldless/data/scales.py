"""The scales of ordinal and continuous tests, and the codes of their results in a pattern.

A scale has K levels, from 0 (the most negative), and K - 1 thresholds: threshold t separates level t from level t + 1.
A result is an interval of levels. Its code is the level if it has one, K + t for all the levels above threshold t,
2K - 1 + t for all those below it, and MISSING for every level.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from math import floor, inf, log10, nan
from typing import Any, ClassVar, Literal

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.patterns import MISSING

Direction = Literal["higher", "lower"]
Distribution = Literal["binormal", "normal"]
Level = str | int | float
ContinuousResult = float | Mapping[str, float] | None

MAX_LEVELS = 42
"""The 3K - 2 codes of a scale must fit in the 8-bit integers of a pattern."""


@cache
def get_level_bounds(level_count: int) -> tuple[Ints, Ints]:
    """Return the lowest and the highest level of each code. Both arrays may be indexed by MISSING."""
    levels, top = np.arange(level_count), level_count - 1
    lowest = np.concatenate([levels, levels[1:], np.zeros(level_count, dtype=np.int64)])
    return lowest, np.concatenate([levels, np.full(top, top), levels])


def encode_intervals(lowest: Ints, highest: Ints, level_count: int) -> Patterns:
    """Return the code of each interval of levels. One of several levels must reach an end of the scale."""
    conditions = [lowest == highest, (lowest == 0) & (highest == level_count - 1), highest == level_count - 1]
    if not (np.any(conditions, axis=0) | (lowest == 0)).all():
        raise ValueError("A result with both `above` and `below` must lie within one bin.")
    codes = np.select(conditions, [lowest, MISSING, level_count + lowest - 1], 2 * level_count - 1 + highest)
    return codes.astype(np.int8)


def compute_strict_edge(limit: float) -> float:
    """Return the edge that separates the score `limit` from all above it: the next number of six significant digits."""
    digits = 5 - floor(log10(abs(limit) or 1))
    return round(limit + 10.0**-digits, digits)


def to_bounds(results: Iterable[ContinuousResult]) -> tuple[Floats, Floats]:
    """Return the lower and upper bounds of a job's results: equal for a number, and NaN for a missing one."""
    bounds = [
        (result.get("above", -inf), result.get("below", inf))
        if isinstance(result, Mapping)
        else (nan if result is None else result,) * 2
        for result in results
    ]
    lower, upper = np.array(bounds, dtype=np.float64).reshape(-1, 2).T
    return lower, upper


@dataclass(frozen=True)
class OrdinalScale:
    type: ClassVar[str] = "ordinal"
    direction: ClassVar[Direction] = "higher"
    distribution: ClassVar[Distribution] = "binormal"

    levels: tuple[Level, ...]
    """From the most negative to the most positive."""
    cutoffs: tuple[Level, ...] = ()
    """The job's own cut-offs, each the lowest level that counts as positive."""

    @property
    def level_count(self) -> int:
        return len(self.levels)

    @property
    def threshold_cutoffs(self) -> tuple[Level, ...]:
        """The cut-off at each threshold: the lowest level that counts as positive."""
        return self.levels[1:]

    def label(self, code: int) -> Level | None:
        """Return the result as a job gives it."""
        return None if code == MISSING else self.levels[code]

    def describe(self) -> dict[str, Any]:
        """Return the keys of the test's entry in a job's `tests`."""
        return {"type": self.type, "levels": list(self.levels), **_describe_cutoffs(self.cutoffs)}


@dataclass(frozen=True)
class ContinuousScale:
    type: ClassVar[str] = "continuous"

    edges: tuple[float, ...]
    """In the order of the thresholds, so descending if `direction` is lower. A value on an edge is on its positive
    side."""
    direction: Direction = "higher"
    distribution: Distribution = "binormal"
    cutoffs: tuple[float, ...] = ()
    """The job's own cut-offs, which are among the edges."""

    @property
    def level_count(self) -> int:
        return len(self.edges) + 1

    @property
    def sign(self) -> int:
        """The factor that turns a value into one that increases with the level."""
        return 1 if self.direction == "higher" else -1

    @property
    def threshold_cutoffs(self) -> tuple[float, ...]:
        """The cut-off at each threshold: the least extreme value that counts as positive."""
        return self.edges

    @cached_property
    def tied_levels(self) -> tuple[int, ...]:
        """The levels that hold only the value of their first edge, so that a result censored at it lies beyond them."""
        scores = pairwise(self.sign * edge for edge in self.edges)
        return tuple(level for level, (low, high) in enumerate(scores, 1) if high == compute_strict_edge(low))

    def encode(self, lower: Floats, upper: Floats) -> Patterns:
        """Return the code of each result, given the bounds from `to_bounds`."""
        if self.direction == "lower":
            lower, upper = -upper, -lower
        edges, is_missing = self.sign * np.array(self.edges), np.isnan(lower)
        lowest = np.where(is_missing, 0, np.searchsorted(edges, lower, side="right"))
        for level in self.tied_levels:
            lowest[(lower == edges[level - 1]) & (upper == inf)] = level + 1
        highest = np.maximum(np.searchsorted(edges, upper, side="left"), lowest)
        return encode_intervals(lowest, highest, self.level_count)

    def label(self, code: int) -> dict[str, float] | None:
        """Return the result as a job gives it: the edges of its bins."""
        if code == MISSING:
            return None
        lowest, highest = (int(bound[code]) for bound in get_level_bounds(self.level_count))
        ends = [self.edges[lowest - 1] if lowest else None, self.edges[highest] if highest < len(self.edges) else None]
        return {key: end for key, end in zip(("above", "below"), ends[:: self.sign], strict=True) if end is not None}

    def describe(self) -> dict[str, Any]:
        """Return the keys of the test's entry in a job's `tests`."""
        options = {"direction": self.direction, "distribution": self.distribution, "edges": list(self.edges)}
        return {"type": self.type, **options, **_describe_cutoffs(self.cutoffs)}


Scale = OrdinalScale | ContinuousScale


def restore_scale(entry: Mapping[str, Any]) -> Scale | None:
    """Invert `describe`. Return None for a binary test."""
    cutoffs = tuple(entry.get("cutoffs", ()))
    match entry.get("type"):
        case "ordinal":
            return OrdinalScale(tuple(entry["levels"]), cutoffs)
        case "continuous":
            return ContinuousScale(tuple(entry["edges"]), entry["direction"], entry["distribution"], cutoffs)
    return None


def _describe_cutoffs(cutoffs: tuple[Level, ...]) -> dict[str, Any]:
    return {"cutoffs": list(cutoffs)} if cutoffs else {}
