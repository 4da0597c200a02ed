"""Chooses the bins of a continuous test. The work is on scores: values signed so that higher suggests disease."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import floor, log10

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import Floats
from goldless.data.scales import MAX_LEVELS, ContinuousScale, Direction, Distribution, compute_strict_edge

MAX_CUTOFFS = 10
BIN_COUNTS: dict[Distribution, int] = {"binormal": 12, "normal": 36}
# Every threshold of the binormal model is a parameter, so a small study gets fewer bins.
_MIN_BIN_SIZES: dict[Distribution, int] = {"binormal": 5, "normal": 1}
# The most frequent limits of censoring become edges. A result with another limit is the union of the bins it overlaps.
_MAX_LIMITS = 8
_MAX_TAIL_HALVINGS = 4
_MIN_TAIL_SIZE = 50
_MAX_SHORT_DIGITS = 6
# Under `normal`, a gap between values counts towards a bin's size as at most this fraction of the mean bin.
_MAX_GAP_WEIGHT = 0.5


def make_continuous_scale(
    lower: Floats,
    upper: Floats,
    counts: ArrayLike = 1,
    *,
    direction: Direction = "higher",
    distribution: Distribution = "binormal",
    cutoffs: Sequence[float] = (),
) -> ContinuousScale:
    """Return bins of about equal size for results with the bounds from `to_bounds`, each of `counts` subjects.

    The edges include the `cutoffs` and the limits of censoring, and never separate equal values.
    """
    sign = 1 if direction == "higher" else -1
    weights = np.broadcast_to(np.asarray(counts, dtype=np.float64), len(lower))
    if sign < 0:
        lower, upper = -upper, -lower
    is_exact, is_above, is_below = (
        (weights > 0) & mask
        for mask in (lower == upper, np.isfinite(lower) & (upper > lower), np.isfinite(upper) & (lower == -np.inf))
    )
    limits = _select_limits(np.r_[lower[is_above], upper[is_below]], np.r_[weights[is_above], weights[is_below]])
    required = np.union1d(sign * np.array(cutoffs), limits)
    scores, index = np.unique(lower[is_exact], return_inverse=True)
    sizes = np.bincount(index, weights[is_exact], len(scores))
    if distribution == "binormal":
        required = np.union1d(required, _find_strict_edges(scores, sizes, np.intersect1d(limits, lower[is_above])))
    # Each censored end is a bin of its own, whatever its size.
    max_bin_count = BIN_COUNTS[distribution] - int(is_above.any()) - int(is_below.any())
    bin_count = int(np.clip(sizes.sum() // _MIN_BIN_SIZES[distribution], 3, max_bin_count))
    choose_edge: Callable[[float, float], float] = _choose_short_edge
    min_size = min(_MIN_BIN_SIZES[distribution], sizes.sum() / bin_count)
    if distribution == "normal" and len(scores) > 1:
        sizes = _add_widths(scores, sizes, bin_count)
        # An edge on a rounded value is half a step from where the rounding changes. If one must be, they all are, so
        # that the healthy mean absorbs the offset.
        choose_edge = max if np.isin(required, scores).any() else _choose_middle_edge
    while True:
        gaps = _choose_gaps(scores, sizes, required, bin_count, min_size)
        if distribution == "binormal" and gaps:
            gaps |= _choose_tail_gaps(sizes, max(gaps), weights[is_above].sum())
        edges = sorted({*required.tolist(), *(choose_edge(*scores[gap : gap + 2].tolist()) for gap in gaps)})
        if len(edges) < MAX_LEVELS or bin_count == 1:
            break
        bin_count -= 1
    edges = edges or scores[:1].tolist() or [0.0]
    return ContinuousScale(tuple(sign * edge + 0.0 for edge in edges), direction, distribution, tuple(cutoffs))


def _select_limits(limits: Floats, weights: Floats) -> Floats:
    distinct, index = np.unique(limits, return_inverse=True)
    return distinct[np.argsort(-np.bincount(index, weights), kind="stable")[:_MAX_LIMITS]]


def _find_strict_edges(scores: Floats, sizes: Floats, limits: Floats) -> list[float]:
    """A titre of ">1280" lies beyond those of 1280, so a large tie at one of these `limits` is a bin of its own."""
    tied = np.flatnonzero(np.isin(scores, limits) & (sizes >= _MIN_BIN_SIZES["binormal"]))
    edges = {index: compute_strict_edge(float(scores[index])) for index in tied.tolist()}
    return [edge for index, edge in edges.items() if np.searchsorted(scores, edge) == index + 1]


def _add_widths(scores: Floats, sizes: Floats, bin_count: int) -> Floats:
    """Give sparse regions more weight. A rare class would otherwise share one or two bins, which hide its shape."""
    quantiles = scores[np.searchsorted(np.cumsum(sizes), np.array([0.005, 0.995]) * sizes.sum())]
    span = quantiles[1] - quantiles[0] or scores[-1] - scores[0]
    widths = np.minimum(np.gradient(scores) / span, _MAX_GAP_WEIGHT / bin_count)
    return np.asarray(sizes + widths * sizes.sum())


def _choose_gaps(scores: Floats, sizes: Floats, required: Floats, bin_count: int, min_size: float) -> set[int]:
    """Divide each segment between the `required` edges in proportion to its size. Gap i follows `scores[i]`."""
    if len(scores) < 2:
        return set()
    bin_size, gaps = max(_find_bin_size(sizes, bin_count), min_size), set[int]()
    for start, stop in pairwise([0, *np.searchsorted(scores, required).tolist(), len(scores)]):
        if stop - start > 1:
            cumulative = np.cumsum(np.minimum(sizes[start:stop], bin_size))
            targets = np.linspace(0, cumulative[-1], max(round(cumulative[-1] / bin_size), 1) + 1)[1:-1]
            gaps.update(start + int(np.abs(cumulative[:-1] - target).argmin()) for target in targets)
    return gaps


def _choose_tail_gaps(sizes: Floats, last_gap: int, censored_size: float) -> set[int]:
    """Halve the most positive bin repeatedly. It would otherwise hold all of a rare class, and the best cut-off."""
    tail_sizes = censored_size + np.cumsum(sizes[:0:-1])[::-1]
    targets = tail_sizes[last_gap] / 2 ** np.arange(1, _MAX_TAIL_HALVINGS + 1)
    targets = targets[targets >= max(_MIN_TAIL_SIZE, tail_sizes[-1])]
    return {int(np.abs(tail_sizes - target).argmin()) for target in targets}


def _find_bin_size(sizes: Floats, bin_count: int) -> float:
    """Return the size of the bins that remain when each tie too large for a bin has one of its own."""
    largest = np.sort(sizes)[::-1][:bin_count]
    remaining = (sizes.sum() - np.cumsum(largest) + largest) / (bin_count - np.arange(len(largest)))
    return float(min(remaining.min(), largest[-1]) if len(sizes) <= bin_count else remaining.min())


def _choose_short_edge(below: float, above: float) -> float:
    """Return the reported cut-off: `above` if it is short, as a titre is, or else a short number in the gap."""
    if float(f"{above:.{_MAX_SHORT_DIGITS}g}") == above:
        return above
    candidates = (round((below + above) / 2, digits) for digits in _list_digits(below, above))
    return next((edge for edge in candidates if below < edge <= above), above)


def _choose_middle_edge(below: float, above: float) -> float:
    """Return the middle of the gap, which is where rounded values change, without floating-point noise."""
    middle = (below + above) / 2
    candidates = (round(middle, digits) for digits in _list_digits(below, above))
    return next((edge for edge in candidates if edge > below and abs(edge - middle) <= (above - below) / 200), above)


def _list_digits(below: float, above: float) -> range:
    """Return the arguments of `round` that keep from 0 to 17 significant digits."""
    first_digit = -floor(log10(max(abs(below), abs(above))))
    return range(first_digit - 1, first_digit + 17)
