"""The link from a sampler's coordinate to a logit; stan/functions/transforms.stan has the same one.

The logit grows as the square of the coordinate, as it does under a probit link. A posterior concentrated near 0 or 1
then has a normal tail instead of an exponential one, and only fast, numerically stable operations are needed.
"""

from typing import NamedTuple, Self

import numpy as np

from goldless.arrays import Floats, Ints

MARGIN = 1e-13
"""A free probability stays this far inside its range, so that its complement keeps significant digits."""

_SLOPE_SQUARED = 2.56


class Link:
    """The link and its slope at the coordinates `x`."""

    def __init__(self, x: Floats) -> None:
        self._x = x
        quarter_square = 0.25 * x * x
        self._root_squared = quarter_square + _SLOPE_SQUARED
        root = np.sqrt(self._root_squared)
        self.logit: Floats = x * root
        self.slope: Floats = root + quarter_square / root

    def pull_back(self, grad_logit: Floats) -> Floats:
        """Return the gradient by `x`, including that of the log Jacobian."""
        root_squared = self._root_squared
        curvature = self._x * (1 / (2 * root_squared - _SLOPE_SQUARED) - 0.25 / root_squared)
        return np.asarray(grad_logit * self.slope + curvature)


def invert_link(logit: Floats) -> Floats:
    return np.asarray(logit * np.sqrt(2 / (np.sqrt(_SLOPE_SQUARED**2 + logit * logit) + _SLOPE_SQUARED)))


class Logits(NamedTuple):
    """Logits with their inverse logits, the unit values. Only `logit` is set for a prior that is not linked."""

    logit: Floats
    unit: Floats
    log_unit: Floats
    log_complement: Floats

    @classmethod
    def from_logit(cls, logit: Floats) -> Self:
        log_unit = np.minimum(logit, 0) - np.log1p(np.exp(-np.abs(logit)))
        return cls(logit, np.exp(log_unit), log_unit, log_unit - logit)

    def select(self, rows: slice | Ints) -> Logits:
        return Logits(self.logit[rows], self.unit[rows], self.log_unit[rows], self.log_complement[rows])


def compute_clipped_logit(unit: Floats) -> Floats:
    unit = np.clip(unit, MARGIN, 1 - MARGIN)
    return np.asarray(np.log(unit) - np.log1p(-unit))


def invert_softplus(softplus: Floats) -> Floats:
    softplus = np.maximum(softplus, MARGIN)
    return np.asarray(softplus + np.log(-np.expm1(-softplus)))
