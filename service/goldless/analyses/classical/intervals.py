"""Confidence intervals for proportions. Each function returns (2, rows): the lower and the upper limits."""

import numpy as np
from scipy.special import betaincinv, ndtri

from goldless.analyses.classical.estimates import divide
from goldless.arrays import Bools, Floats
from goldless.draws.quantiles import get_interval_levels, interpolate_quantiles


def compute_exact_interval(successes: Floats, trials: Floats, level: float) -> Floats:
    """Clopper and Pearson 1934."""
    (lower_level, _, upper_level), failures = get_interval_levels(level), trials - successes
    lower = np.where(successes > 0, betaincinv(successes, failures + 1, lower_level), 0.0)
    upper = np.where(failures > 0, betaincinv(successes + 1, failures, upper_level), 1.0)
    return np.stack([lower, upper])


def compute_wilson_interval(successes: Floats, trials: Floats, level: float) -> Floats:
    """Wilson 1927."""
    z = ndtri((1 + level) / 2)
    half_width = z * np.sqrt(divide(successes * (trials - successes), trials) + z**2 / 4)
    return np.asarray(np.clip((successes + z**2 / 2 + np.array([[-1], [1]]) * half_width) / (trials + z**2), 0, 1))


def compute_percentile_interval(resampled: Floats, level: float) -> Floats:
    """The bootstrap percentile interval (Efron 1979), over the resamples in which each row is not NaN."""
    lower_level, _, upper_level = get_interval_levels(level)
    ordered = np.sort(resampled)
    defined_counts = (~np.isnan(ordered)).sum(axis=1)
    interval = np.full((len(ordered), 2), np.nan)
    for count in np.unique(defined_counts[defined_counts > 0]):
        rows = defined_counts == count
        interval[rows] = interpolate_quantiles(ordered[rows, :count], [lower_level, upper_level])
    return interval.T


def is_on_boundary(estimate: Floats) -> Bools:
    return np.isin(estimate, (0, 1))


def compute_bootstrap_interval(estimate: Floats, trials: Floats, resampled: Floats, level: float) -> Floats:
    """The percentile interval, widened for an estimate of 0 or 1 to the exact interval for that many trials.

    No resample contains a misclassification that the data do not, so the percentile interval there has zero width.
    """
    lower, upper = compute_percentile_interval(resampled, level)
    exact_lower, exact_upper = compute_exact_interval(estimate * trials, trials, level)
    widened = [np.minimum(lower, exact_lower), np.maximum(upper, exact_upper)]
    return np.where(is_on_boundary(estimate), widened, [lower, upper])
