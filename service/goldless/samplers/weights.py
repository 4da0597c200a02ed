"""Importance weights and resampling."""

import numpy as np

from goldless.arrays import TINY, Floats, Ints


def compute_log_sum_exp(log_values: Floats) -> Floats:
    """Reduce the first axis. It has less overhead than SciPy's `logsumexp`."""
    if len(log_values) == 1:
        return np.asarray(log_values[0])
    maximum = log_values.max(axis=0)
    return np.asarray(maximum + np.log(np.exp(log_values - maximum).sum(axis=0)))


def normalize_weights(log_weights: Floats) -> Floats:
    """Return weights that sum to 1, or zeros if no point has any weight."""
    maximum = log_weights.max()
    if maximum == -np.inf:
        return np.zeros_like(log_weights)
    weights = np.exp(log_weights - maximum)
    return np.asarray(weights / weights.sum())


def compute_effective_size(weights: Floats) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum()) ** 2 / max(float(weights @ weights), TINY)


def temper_weights(log_weights: Floats, min_effective_size: float) -> Floats:
    """Flatten the weights until they reach `min_effective_size`, so that a few points cannot dominate a fit."""
    for power in 0.75 ** np.arange(40):
        weights = normalize_weights(power * log_weights)
        if compute_effective_size(weights) >= min_effective_size:
            break
    return weights


def resample_systematic(rng: np.random.Generator, weights: Floats, count: int) -> Ints:
    """Return `count` indices, by systematic resampling (Kitagawa 1996)."""
    indices = np.searchsorted(np.cumsum(weights), (rng.random() + np.arange(count)) / count * weights.sum(), "right")
    return np.asarray(np.minimum(indices, np.flatnonzero(weights)[-1]))
