"""Moves starting points into the prior's support."""

import numpy as np

from goldless.arrays import TINY, Floats, Ints
from goldless.models.model import Model

# An initial value keeps this fraction of its range's width from each end.
_MARGIN = 1e-3
_MIN_ORIENTATION = 0.05


class Projection:
    """Acts on the probabilities in `rows` of `theta`, which include all that the orientation depends on."""

    def __init__(self, model: Model, rows: Ints) -> None:
        self._model, self.rows = model, rows
        lower, upper = (bound[rows] for bound in model.layout.support)
        self._lower, self._upper = lower + _MARGIN * (upper - lower), upper - _MARGIN * (upper - lower)
        self._supremum = upper - 1e-9 * (upper - lower)
        self._slopes = model.orientation_gradient[rows]

    def clip(self, theta: Floats) -> Floats:
        theta = theta.copy()
        theta[self.rows] = np.clip(theta[self.rows], self._lower, self._upper)
        return theta

    def project(self, theta: Floats) -> Floats:
        """Clip to the priors' ranges, and raise the accuracies until the orientation is positive."""
        theta = self.clip(theta)
        headroom = (self._supremum - theta[self.rows]) * (self._slopes > 0)
        current, gain = self._model.compute_orientation(theta), (self._slopes * headroom).sum(axis=0)
        deficit = np.maximum(np.minimum(_MIN_ORIENTATION, (current + gain) / 4) - current, 0)
        theta[self.rows] += headroom * deficit / np.maximum(gain, TINY)
        return theta

    def orient(self, theta: Floats) -> Floats:
        """Swap the classes of points with a negative orientation, and project all."""
        is_negative = self._model.compute_orientation(theta) < 0
        return self.project(np.where(is_negative, self._model.swap_classes(theta), theta))
