"""Quantiles and thinning of draws, which are the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import Floats


def interpolate_quantiles(sorted_draws: Floats, levels: ArrayLike) -> Floats:
    """Return (..., levels), by linear interpolation (definition 7 of Hyndman and Fan 1996)."""
    last = sorted_draws.shape[-1] - 1
    whole, fraction = np.divmod(np.asarray(levels, dtype=np.float64) * last, 1)
    lower = whole.astype(np.int64)
    below, above = sorted_draws[..., lower], sorted_draws[..., np.minimum(lower + 1, last)]
    return np.asarray(below + fraction * (above - below))


def compute_quantiles(draws: Floats, levels: ArrayLike) -> Floats:
    """Return (..., levels)."""
    return interpolate_quantiles(np.sort(draws), levels)


def get_interval_levels(level: float) -> tuple[float, float, float]:
    """Return the quantile levels of the lower limit, the median and the upper limit of an equal-tailed interval."""
    return (1 - level) / 2, 0.5, (1 + level) / 2


def thin_draws(theta: Floats, max_count: float) -> Floats:
    """Return at most `max_count` draws, evenly spaced over all the chains."""
    draw_count, count = theta.shape[1], int(min(max_count, theta.shape[1]))
    return theta if count == draw_count else theta.take(np.arange(count) * draw_count // count, axis=1)
