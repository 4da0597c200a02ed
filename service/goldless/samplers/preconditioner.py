"""Changes of variables under which a density is close to a standard normal.

A preconditioner is a linear map followed by a hyperbola in each coordinate, which supplies skewness. The change of
variables is exact, so it affects only the efficiency of sampling. stan/functions/transforms.stan applies it too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from goldless.arrays import Floats
from goldless.quadrature import get_quadrature_rule

_SMOOTHING = 4.0
_MAX_SKEW = 0.85
_MIN_VARIANCE = 1e-24
# The logarithm of a product is faster than a sum of logarithms, and this many terms cannot underflow or overflow.
_MAX_PRODUCT_TERMS = 22


@cache
def _get_moment_table() -> tuple[Floats, Floats, Floats, Floats]:
    """Return values of `skew`, and the mean, sd and skewness that each gives a standard normal when `slope` is 1."""
    z, weights = get_quadrature_rule(48)
    skews = np.linspace(-_MAX_SKEW, _MAX_SKEW, 35)
    x = z + skews[:, None] * np.sqrt(z**2 + _SMOOTHING)
    mean = x @ weights
    sd = np.sqrt((x - mean[:, None]) ** 2 @ weights)
    return skews, mean, sd, (x - mean[:, None]) ** 3 @ weights / sd**3


@dataclass(frozen=True, eq=False)
class SkewTransform:
    """x = centre + slope * z + skew * sqrt(z^2 + 4). Each field is (coordinates, 1)."""

    centre: Floats
    slope: Floats
    skew: Floats

    @classmethod
    def fit(cls, x: Floats, weights: Floats) -> Self:
        """Match each coordinate's first three moments. `weights` sum to 1."""
        mean = x @ weights
        centred = x - mean[:, None]
        square = centred * centred
        variance = np.maximum(square @ weights, _MIN_VARIANCE)
        skewness = (square * centred) @ weights / variance**1.5
        # Shrink the skewness by its sampling variance, 6 / n.
        skewness *= skewness**2 / (skewness**2 + 6 * (weights @ weights))
        skews, means, sds, skewnesses = _get_moment_table()
        skew = np.interp(skewness, skewnesses, skews)
        slope = np.sqrt(variance) / np.interp(skew, skews, sds)
        return cls((mean - slope * np.interp(skew, skews, means))[:, None], slope[:, None], (slope * skew)[:, None])

    def apply(self, z: Floats) -> tuple[Floats, Floats]:
        """Return x, and sqrt(z^2 + 4), which the derivatives reuse."""
        root = np.sqrt(z * z + _SMOOTHING)
        return self.centre + self.slope * z + self.skew * root, root

    def differentiate(self, z: Floats, root: Floats) -> Floats:
        return np.asarray(self.slope + self.skew * z / root)

    def invert(self, x: Floats) -> tuple[Floats, Floats]:
        """Return z, and its derivative by x."""
        offset = x - self.centre
        scale = self.slope**2 - self.skew**2
        slope, skew = self.slope / scale, self.skew / scale
        root = np.sqrt(offset * offset + _SMOOTHING * scale)
        return slope * offset - skew * root, slope - skew * offset / root

    def pull_back(self, root: Floats, derivative: Floats, grad_x: Floats) -> Floats:
        """Convert the gradient of the log density of x into the gradient of the log density of z."""
        return np.asarray(grad_x * derivative + _SMOOTHING * self.skew / (root * root * root * derivative))


def _sum_logarithms(derivatives: Floats) -> Floats:
    if len(derivatives) > _MAX_PRODUCT_TERMS:
        return np.asarray(np.log(derivatives).sum(axis=0))
    return np.asarray(np.log(derivatives.prod(axis=0)))


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """z = mean + shared_factor @ standard[:shared_count] + local_scale * standard, and x = marginal.apply(z)."""

    marginal: SkewTransform
    mean: Floats
    shared_factor: Floats
    local_scale: Floats
    """(coordinates, 1), and 0 for the shared coordinates."""

    @classmethod
    def from_normal(cls, centre: Floats, shared_factor: Floats, local_scale: Floats) -> Self:
        zeros = np.zeros((len(centre), 1))
        return cls(SkewTransform(centre[:, None], zeros + 1, zeros), zeros, shared_factor, local_scale[:, None])

    @classmethod
    def fit(cls, x: Floats, weights: Floats) -> Self:
        """Match the moments of a weighted sample, treating every coordinate as shared."""
        marginal = SkewTransform.fit(x, weights)
        z, _ = marginal.invert(x)
        mean = (z @ weights)[:, None]
        z -= mean
        factor = np.linalg.cholesky((z * weights) @ z.T + 1e-10 * np.eye(len(x)))
        return cls(marginal, mean, np.asarray(factor, dtype=np.float64), np.zeros_like(mean))

    @classmethod
    def fit_with_gradients(cls, x: Floats, gradient: Floats, shared_count: int) -> Self:
        """Fit to draws and the gradients at them, which determine the covariance of a normal density without noise."""
        draw_count, shared = x.shape[1], shared_count
        marginal = SkewTransform.fit(x, np.full(draw_count, 1 / draw_count))
        z, inverse_derivative = marginal.invert(x)
        score = marginal.pull_back(marginal.apply(z)[1], 1 / inverse_derivative, gradient)
        mean = z.mean(axis=1, keepdims=True)
        z, score = z - mean, score - score.mean(axis=1, keepdims=True)

        covariance = z[:shared] @ z[:shared].T / draw_count + 1e-10 * np.eye(shared)
        projection = np.linalg.solve(covariance, z[:shared]).T / draw_count
        z_slopes, score_slopes = z[shared:] @ projection, score[shared:] @ projection
        z_residual, score_residual = z[shared:] - z_slopes @ z[:shared], score[shared:] - score_slopes @ z[:shared]
        local_variance = np.sqrt((z_residual.var(axis=1) + 1e-12) / (score_residual.var(axis=1) + 1e-12))[:, None]
        shear = z_slopes + local_variance * score_slopes

        # The geometric mean of the draws' covariance and the inverse of the gradients' covariance.
        marginal_score = score[:shared] + shear.T @ score[shared:]
        root = np.linalg.cholesky(covariance)
        whitened = root.T @ marginal_score
        values, vectors = np.linalg.eigh(whitened @ whitened.T / draw_count)
        root = root @ vectors * np.maximum(values, 1e-2) ** -0.25
        local_scale = np.concatenate([np.zeros((shared, 1)), np.sqrt(local_variance)])
        return cls(marginal, mean, np.concatenate([root, shear @ root]), local_scale)

    def scale(self, factor: float) -> Preconditioner:
        return Preconditioner(self.marginal, self.mean, factor * self.shared_factor, factor * self.local_scale)

    @property
    def centre(self) -> Floats:
        """The mean (coordinates, 1) of a preconditioner made by `from_normal`."""
        return self.marginal.centre

    @property
    def marginal_sd(self) -> Floats:
        """Of each coordinate, for a preconditioner made by `from_normal`."""
        return np.asarray(np.sqrt((self.shared_factor**2).sum(axis=1) + self.local_scale[:, 0] ** 2))

    @property
    def shared_count(self) -> int:
        return int(self.shared_factor.shape[1])

    @cached_property
    def _shared_inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.shared_factor[: self.shared_count]))

    @cached_property
    def log_determinant(self) -> float:
        shared_part = np.linalg.slogdet(self.shared_factor[: self.shared_count])[1]
        return float(shared_part + np.log(self.local_scale[self.shared_count :]).sum())

    def _apply_linear(self, standard: Floats) -> Floats:
        shared = self.shared_count
        z = self.shared_factor @ standard[:shared] + self.mean
        z[shared:] += self.local_scale[shared:] * standard[shared:]
        return z

    def apply(self, standard: Floats) -> Floats:
        return self.marginal.apply(self._apply_linear(standard))[0]

    def apply_with_jacobians(self, standard: Floats) -> tuple[Floats, Floats]:
        """Return x, and each coordinate's term of the log Jacobian, up to a constant."""
        z = self._apply_linear(standard)
        x, root = self.marginal.apply(z)
        return x, np.log(self.marginal.differentiate(z, root))

    def invert(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the standard variables, and the log Jacobian of x by them."""
        (standard, inverse_derivative), shared = self.marginal.invert(x), self.shared_count
        standard -= self.mean
        standard[:shared] = self._shared_inverse @ standard[:shared]
        standard[shared:] -= self.shared_factor[shared:] @ standard[:shared]
        standard[shared:] /= self.local_scale[shared:]
        return standard, self.log_determinant - _sum_logarithms(inverse_derivative)

    def pull_back(
        self, standard: Floats, with_gradient: Callable[[Floats], tuple[Floats, Floats]]
    ) -> tuple[Floats, Floats]:
        """Return the log density of the standard variables and its gradient, given a function for those of x."""
        z = self._apply_linear(standard)
        x, root = self.marginal.apply(z)
        derivative = self.marginal.differentiate(z, root)
        log_density, grad_x = with_gradient(x)
        grad_z = self.marginal.pull_back(root, derivative, grad_x)
        gradient = self.local_scale * grad_z
        gradient[: self.shared_count] = self.shared_factor.T @ grad_z
        return log_density + _sum_logarithms(derivative) + self.log_determinant, gradient
