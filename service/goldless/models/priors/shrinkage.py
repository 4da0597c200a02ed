"""A partially non-centred parameterization of normal logits (Papaspiliopoulos, Roberts and Sköld 2003).

Each logit's likelihood is approximated as exp(weighted_mean * logit - precision * logit^2 / 2), and its coordinate is
the logit standardized by the resulting conditional posterior. The change of variables is exact for any approximation.
A good one removes the funnel for small and large populations alike. See also stan/functions/pooling.stan.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats
from goldless.models.priors.link import MARGIN, compute_clipped_logit
from goldless.models.priors.normal import compute_normal_log_density


class Shrunk(NamedTuple):
    values: Floats
    standardized: Floats
    """(logit - mean) / sd."""
    log_density: Floats
    """Of the logits."""
    log_jacobian: Floats
    pull_back: Callable[[Floats, Floats | float], tuple[Floats, Floats, Floats]]
    """Maps a total's gradients by `values` and `standardized` to those by the coordinates, the means and the sds, of
    that total plus `log_density` and `log_jacobian`."""


class Shrinkage:
    """The map from coordinates to logits with the prior Normal(`mean`, `sd`), and on to probabilities if requested."""

    def __init__(
        self, mean: Floats, sd: Floats, precision: Floats, weighted_mean: Floats, is_probability: bool = True
    ) -> None:
        self._is_probability = is_probability
        self._mean, self._sd, self._precision = mean, np.maximum(sd, MARGIN), precision
        # The conditional variance of the standardized logit, and its conditional mean divided by `sd`.
        self._variance = 1 / (1 + self._sd**2 * precision)
        self._shift = (weighted_mean - mean * precision) * self._variance

    def apply(self, x: Floats) -> Shrunk:
        sd, variance, shift = self._sd, self._variance, self._shift
        scale = np.sqrt(variance)
        standardized = sd * shift + scale * x
        values = self._mean + sd * standardized
        if self._is_probability:
            unit = expit(values)
            values = MARGIN + (1 - 2 * MARGIN) * unit

        def pull_back(grad_values: Floats, grad_dependents: Floats | float) -> tuple[Floats, Floats, Floats]:
            grad_logit = grad_values * unit * (1 - unit) if self._is_probability else grad_values
            grad_standardized = grad_logit * sd - standardized + grad_dependents
            rate = sd * self._precision * variance
            slope_by_sd = shift * (2 * variance - 1) - rate * scale * x
            grad_sd = grad_logit * standardized + grad_standardized * slope_by_sd - rate
            return grad_standardized * scale, grad_logit - grad_standardized * rate, grad_sd

        log_density = compute_normal_log_density(standardized) - np.log(sd)
        return Shrunk(values, standardized, log_density, np.log(scale * sd), pull_back)

    def invert(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the coordinates and the standardized logits."""
        standardized = ((compute_clipped_logit(values) if self._is_probability else values) - self._mean) / self._sd
        return (standardized - self._sd * self._shift) / np.sqrt(self._variance), standardized
