"""A transform of graded tests' thresholds that follows the distribution of the scores.

The data fix the fraction of all results below each threshold, so a threshold itself moves along a curve as the AUC and
the sd change. Here the coordinates give the probits of those fractions, which are nearly independent of both.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from goldless.arrays import TINY, Floats
from goldless.models.priors.base import Constrained
from goldless.models.priors.link import Logits
from goldless.models.priors.normal import compute_normal_log_density
from goldless.models.priors.thresholds import ThresholdGroup
from goldless.quadrature import compute_normal_density

_MAX_ITERATIONS = 60
# Halley's method converges cubically, so after a step this short the error is that of rounding.
_STEP_TOLERANCE = 3e-5


@np.errstate(all="ignore")
def compute_mixture_quantiles(probits: Floats, mean: Floats, sd: Floats, weight: float) -> Floats:
    """Return the quantiles at Phi(`probits`) of (1 - `weight`) Normal(0, 1) + `weight` Normal(`mean`, `sd`)."""
    # An upper quantile is reflected, because small probabilities keep their precision.
    sign = np.where(probits > 0, -1.0, 1.0)
    z, mean, sd = (sign * probits).ravel(), (sign * mean).ravel(), sd.ravel()
    log_level, diseased = np.log(ndtr(z)), mean + sd * z
    lower, upper, t = np.minimum(z, diseased), np.maximum(z, diseased), z + weight * (diseased - z)
    quantiles, active = np.empty_like(t), np.arange(len(t))
    for _ in range(_MAX_ITERATIONS):
        s = (t - mean) / sd
        level = (1 - weight) * ndtr(t) + weight * ndtr(s)
        healthy, diseased = (1 - weight) * compute_normal_density(t), weight / sd * compute_normal_density(s)
        excess, slope = np.log(level) - log_level, (healthy + diseased) / level
        relative_curvature = -(healthy * t + diseased * s / sd) / (healthy + diseased) - slope
        lower, upper = np.where(excess < 0, t, lower), np.where(excess > 0, t, upper)
        step = excess / np.maximum(slope - excess * relative_curvature / 2, slope / 2)
        t = t - step
        is_active = ~(np.abs(step) < _STEP_TOLERANCE)
        t = np.where(is_active & ~((lower < t) & (t < upper)), (lower + upper) / 2, t)
        quantiles[active] = t
        # The bracket closes only where the classes are so far apart that the level is flat between them.
        kept = np.flatnonzero(is_active & (upper - lower > 1e-9))
        if not len(kept):
            break
        if 2 * len(kept) < len(t):
            active = active[kept]
            t, mean, sd, log_level, lower, upper = (each[kept] for each in (t, mean, sd, log_level, lower, upper))
    return np.asarray(sign * quantiles.reshape(sign.shape))


class QuantileThresholdGroup:
    """The ordered values of a `ThresholdGroup` are the probits, in a mixture whose fraction diseased is `weight`."""

    def __init__(self, ordered: ThresholdGroup, weight: float) -> None:
        self.rows, self._ordered, self._weight = ordered.rows, ordered, weight

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return self._ordered.draw(theta, rng)

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        probits, log_jacobian, pull_back_order = self._ordered.accumulate(logits)
        mean, sd, pull_back_scores = self._ordered.compute_diseased_scores(theta)
        values = compute_mixture_quantiles(probits, mean, sd, self._weight)
        standardized = (values - mean) / sd
        log_healthy = compute_normal_log_density(values)
        log_diseased = compute_normal_log_density(standardized) - np.log(sd)
        scale = np.maximum(log_healthy, log_diseased)
        healthy, diseased = np.exp(log_healthy - scale), np.exp(log_diseased - scale)
        mixture = (1 - self._weight) * healthy + self._weight * diseased
        log_slope = compute_normal_log_density(probits) - scale - np.log(mixture)

        def pull_back(grad_theta: Floats) -> Floats:
            membership = self._weight * diseased / mixture
            # The prior's mixture and this one differ only in their weights.
            difference = diseased / (healthy + diseased) - membership
            pull = difference * standardized / sd
            grad_values = grad_theta[self.rows] - pull + difference * values
            grad_mean = grad_values * membership + pull
            pull_back_scores(grad_mean, grad_mean * standardized - difference / sd, grad_theta)
            return pull_back_order(grad_values * np.exp(log_slope) - probits)

        return Constrained(values, scale + np.log(healthy + diseased), log_jacobian + log_slope, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        mean, sd, _ = self._ordered.compute_diseased_scores(theta)
        scores = np.array([theta[self.rows], (theta[self.rows] - mean) / sd])
        below, above = np.tensordot(ndtr([scores, -scores]), [1 - self._weight, self._weight], (1, 0))
        probits = ndtri(np.maximum(np.minimum(below, above), TINY))
        return self._ordered.invert_accumulation(np.where(below < above, probits, -probits))
