"""The ridge of the likelihood as a regression of the other coordinates on the correlations of pairs of tests.

Any function of the dependence makes a valid translation, so its accuracy affects only the efficiency of sampling.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from goldless.arrays import Bools, Floats
from goldless.backends.numpy.averaging.ridge_fitting import MAX_RIDGE_TESTS
from goldless.models.dependence.averaged import count_group_sizes
from goldless.models.priors.link import Link, invert_link

# The penalty on a coefficient equals the evidence of one state with a correlation of 0.3.
_PENALTY = 0.1
_STATES_PER_CENTRE = 16
_RADIAL_WIDTH = 0.6
_RADIAL_HEIGHT = 0.5


class Correlations:
    """The features of some states' partitions (states, classes, tests), as functions of their strengths.

    Each pair of tests has, in each class, the strength of its own group or the latent correlation in a larger one. The
    features are those, and their squares.
    """

    def __init__(self, group: Floats) -> None:
        test_count = group.shape[2]
        self._first, self._second = np.triu_indices(test_count if test_count <= MAX_RIDGE_TESTS else 0, 1)
        self._first_indicators, self._second_indicators = np.eye(test_count)[[self._first, self._second]]
        sizes = count_group_sizes(group)[..., self._first] * (group[..., self._first] == group[..., self._second])
        self._is_pair, self._is_effect = sizes == 2, sizes > 2

    def evaluate(self, strength: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return the features (features, states), and the map from a gradient by them to that by `strength`."""
        square = strength * strength
        loading = 2 * strength / (1 + square)
        first, second = loading[..., self._first], loading[..., self._second]
        linear = np.stack([self._is_pair * strength[..., self._first], self._is_effect * first * second], axis=1)

        def pull_back(grad_features: Floats) -> Floats:
            grad_linear, grad_squares = grad_features.T.reshape(len(linear), 2, *linear.shape[1:]).swapaxes(0, 1)
            grad_pair, grad_effect = (grad_linear + 2 * linear * grad_squares).swapaxes(0, 1)
            grad_effect = grad_effect * self._is_effect
            grad_loading = (grad_effect * second) @ self._first_indicators
            grad_loading += (grad_effect * first) @ self._second_indicators
            grad_strength = (grad_pair * self._is_pair) @ self._first_indicators
            return np.asarray(grad_strength + grad_loading * 2 * (1 - square) / (1 + square) ** 2)

        return np.stack([linear, linear * linear], axis=1).reshape(len(linear), -1).T, pull_back


@dataclass(frozen=True, eq=False)
class LinearRidge:
    coefficients: Floats
    """(coordinates, features). The intercept is left to the preconditioner."""

    @classmethod
    def fit(cls, features: Floats, points: Floats) -> Self:
        """Both arrays have a column for each state."""
        centred = features - features.mean(axis=1, keepdims=True)
        return cls(points @ np.linalg.solve(centred @ centred.T + _PENALTY * np.eye(len(centred)), centred).T)


def _stabilize(x: Floats, is_linked: Bools) -> tuple[Floats, Floats]:
    """Replace the linked coordinates by unit values of nearly constant variance. Also return the log Jacobian."""
    link, points = Link(x[is_linked]), x.copy()
    points[is_linked] = unit = expit(link.logit / 2)
    return points, np.log(unit * (1 - unit) * link.slope).sum(axis=0)


@dataclass(frozen=True, eq=False)
class CurvedRidge:
    """Adds radial basis functions, and regresses stabilized coordinates. It has no gradient, and serves only jumps."""

    is_linked: Bools
    centres: Floats
    """(features, centres)."""
    regression: LinearRidge

    @classmethod
    def fit(cls, features: Floats, x: Floats, is_linked: Bools) -> Self:
        """The states, which are the columns, must be in random order."""
        centres = np.unique(features[:, : len(features.T) // _STATES_PER_CENTRE], axis=1)
        return cls(is_linked, centres, LinearRidge.fit(_expand(features, centres), _stabilize(x, is_linked)[0]))

    @np.errstate(divide="ignore", invalid="ignore")
    def translate(self, x: Floats, old_features: Floats, new_features: Floats) -> tuple[Floats, Floats]:
        """Return `x` moved along the ridge, and the move's log Jacobian, which is not finite outside the support."""
        points, old_log_jacobian = _stabilize(x, self.is_linked)
        points += self.regression.coefficients @ (
            _expand(new_features, self.centres) - _expand(old_features, self.centres)
        )
        points[self.is_linked] = invert_link(2 * logit(points[self.is_linked]))
        return points, old_log_jacobian - _stabilize(points, self.is_linked)[1]


def _expand(features: Floats, centres: Floats) -> Floats:
    distances = (centres**2).sum(axis=0)[:, None] - 2 * centres.T @ features + (features**2).sum(axis=0)
    return np.vstack([features, _RADIAL_HEIGHT * np.exp(distances / (-2 * _RADIAL_WIDTH**2))])
