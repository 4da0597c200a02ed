"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al. 2024).

ArviZ implements the same smoothing, and a test holds this equal to it. This version fits all the cells at once.
"""

from math import log10

import numpy as np

from goldless.arrays import Floats

_MIN_TAIL_LENGTH = 5
_MAX_PARETO_K = 0.7
# The weight, in draws, of the prior that shrinks k towards 0.5.
_PRIOR_DRAWS = 10


def get_pareto_k_threshold(draw_count: int) -> float:
    """Return the Pareto k above which an estimate from `draw_count` draws is unreliable."""
    return min(1 - 1 / log10(draw_count), _MAX_PARETO_K)


def compute_loo(probability: Floats) -> tuple[Floats, Floats]:
    """Return each cell's log predictive density with one of its subjects left out, and the Pareto k of its weights.

    `probability` is (cells, draws), sorted along the draws. k is NaN where there is no tail to fit.
    """
    draw_count = probability.shape[1]
    weights = probability[:, :1] / probability
    shape = np.full(len(weights), np.nan)
    tail_length = int(min(draw_count / 5, 3 * np.sqrt(draw_count)))
    if tail_length >= _MIN_TAIL_LENGTH:
        cutoff = weights[:, tail_length, None]
        exceedances = weights[:, tail_length - 1 :: -1] - cutoff
        with np.errstate(all="ignore"):
            shape, scale = _fit_generalized_pareto(exceedances)
            log_survival = np.log1p(-(np.arange(tail_length, 0, -1) - 0.5) / tail_length)
            smoothed = cutoff + np.expm1(-shape[:, None] * log_survival) * (scale / shape)[:, None]
        is_fitted = np.isfinite(smoothed).all(axis=1)
        weights[is_fitted, :tail_length] = np.minimum(smoothed[is_fitted], 1)
        shape[~is_fitted] = np.nan
    return np.log(np.vecdot(weights, probability) / weights.sum(axis=1)), shape


def _fit_generalized_pareto(exceedances: Floats) -> tuple[Floats, Floats]:
    """Estimate the shape and scale of each ascending row (Zhang and Stephens 2009)."""
    length = exceedances.shape[1]
    grid_size = 30 + int(length**0.5)
    offsets = 1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))
    grid = offsets / (3 * exceedances[:, int(length / 4 + 0.5) - 1, None]) + 1 / exceedances[:, -1:]
    shapes = np.log(1 - grid[:, :, None] * exceedances[:, None, :]).mean(axis=2)
    profile_likelihood = length * (np.log(-grid / shapes) - shapes - 1)
    weights = np.exp(profile_likelihood - profile_likelihood.max(axis=1, keepdims=True))
    rate = np.vecdot(weights, grid) / weights.sum(axis=1)
    shape = np.log1p(-rate[:, None] * exceedances).mean(axis=1)
    return (length * shape + _PRIOR_DRAWS / 2) / (length + _PRIOR_DRAWS), -shape / rate
