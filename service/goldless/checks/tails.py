"""The tail probability of a sum of products of residuals."""

import numpy as np
from scipy.special import gammaincc, ndtr

from goldless.arrays import Floats

_MAX_NORMAL_SKEWNESS = 1e-3


def compute_two_sided_p_values(excess: Floats, variance: Floats, third_moment: Floats, net_variance: Floats) -> Floats:
    """Return the p-values of statistics that exceed their means by `excess`.

    With accurate tests or rare positives such a statistic is in effect a count of rare coincidences, whose tail a
    normal distribution understates. The long tail is therefore that of a gamma distribution with the same skewness
    (Pearson 1959), less half a coincidence for continuity. `net_variance` is the part of `variance` left after fitting.
    """
    increment = third_moment / variance
    z = np.maximum(np.abs(excess) - np.abs(increment) / 2, 0) / np.sqrt(net_variance)
    skewness = np.maximum(increment * np.sign(excess), 0) / np.sqrt(variance)
    return np.asarray(np.minimum(2 * np.maximum(compute_gamma_tail(z, skewness), ndtr(-z)), 1))


def compute_gamma_tail(z: Floats, skewness: Floats) -> Floats:
    """Return the probability of exceeding `z` under the standardized gamma distribution with that skewness."""
    shape = 4 / np.maximum(skewness, _MAX_NORMAL_SKEWNESS) ** 2
    return np.where(
        skewness > _MAX_NORMAL_SKEWNESS, gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0)), ndtr(-z)
    )
