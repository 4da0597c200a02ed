"""Distributions of the number of positive results. The count is the first axis."""

import numpy as np

from goldless.arrays import Floats


def compute_poisson_binomial(positive: Floats) -> Floats:
    """Return the distribution of the number of positives among independent tests, which are the first axis."""
    distribution = np.zeros((len(positive) + 1, *positive.shape[1:]))
    distribution[0] = 1
    for probability in positive:
        incremented = distribution[:-1] * probability
        distribution *= 1 - probability
        distribution[1:] += incremented
    return distribution


def convolve_counts(first: Floats, second: Floats) -> Floats:
    """Return the distribution of the sum of two independent counts."""
    distribution = np.zeros((len(first) + len(second) - 1, first.shape[1]))
    for count, probability in enumerate(second):
        distribution[count : count + len(first)] += first * probability
    return distribution
