"""Tests of association, by which the values confirm or contradict a reading."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from goldless.arrays import Floats, Ints


class Correlation(NamedTuple):
    coefficient: float
    sample_size: float

    @property
    def z_score(self) -> float:
        return self.coefficient * math.sqrt(self.sample_size)


def compute_correlation(x: Floats, y: Floats, weights: Ints | None = None) -> Correlation:
    """Return Pearson's coefficient over the pairs without NaN, or 0 if either input is constant."""
    is_complete = ~np.isnan(x + y)
    pair_weights = np.ones(is_complete.sum()) if weights is None else weights[is_complete].astype(np.float64)
    if not (sample_size := float(pair_weights.sum())):
        return Correlation(0, 0)
    x, y = (values - np.average(values, weights=pair_weights) for values in (x[is_complete], y[is_complete]))
    scale = math.sqrt((pair_weights * x * x).sum() * (pair_weights * y * y).sum())
    return Correlation(float((pair_weights * x * y).sum() / scale) if scale > 1e-9 else 0, sample_size)


def compute_anova_p_value(group_codes: Ints, values: Floats) -> float:
    """Return the one-way ANOVA p-value for equal group means. NaN values and negative codes are ignored."""
    is_complete = ~np.isnan(values) & (group_codes >= 0)
    group_codes, values = group_codes[is_complete], values[is_complete]
    sizes = np.bincount(group_codes)
    group_count = np.count_nonzero(sizes)
    if not 1 < group_count < len(values) or not np.ptp(values):
        return 1
    centered = values - values.mean()
    between = float((np.bincount(group_codes, centered) ** 2 / np.maximum(sizes, 1)).sum())
    within = max(float((centered**2).sum()) - between, 0)
    # Binary results may have no variance within groups; the added term keeps small samples from reaching p = 0.
    f_statistic = between / (group_count - 1) / ((within + centered.var()) / (len(values) - group_count))
    return float(fdtrc(group_count - 1, len(values) - group_count, f_statistic))
