"""Mixtures of preconditioned Student t distributions."""

from dataclasses import dataclass
from math import lgamma, log, pi

import numpy as np

from goldless.arrays import Floats
from goldless.samplers.preconditioner import Preconditioner
from goldless.samplers.weights import compute_log_sum_exp

# Each component has a defensive part (Hesterberg 1995) with this weight and scale, to cover the target's tails.
_DEFENSIVE_WEIGHT = 0.05
_DEFENSIVE_SCALE = 1.8


@dataclass(frozen=True, eq=False)
class Mixture:
    components: tuple[Preconditioner, ...]
    weights: Floats

    @property
    def dimension(self) -> int:
        return len(self.components[0].mean)

    @property
    def _degrees_of_freedom(self) -> float:
        # In higher dimensions a heavy tail wastes a larger fraction of the draws.
        return 8.0 + 2 * self.dimension

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        scale = np.sqrt(self._degrees_of_freedom / rng.chisquare(self._degrees_of_freedom, count))
        scale[rng.random(count) < _DEFENSIVE_WEIGHT] *= _DEFENSIVE_SCALE
        sizes = rng.multinomial(count, self.weights)
        parts = np.split(rng.standard_normal((self.dimension, count)) * scale, np.cumsum(sizes)[:-1], axis=1)
        x = np.concatenate([each.apply(part) for each, part in zip(self.components, parts, strict=True)], axis=1)
        return x if len(self.components) == 1 else x.take(rng.permutation(count), axis=1)

    def compute_component_log_densities(self, x: Floats) -> Floats:
        """Return the logarithm of each component's weight times its density: (components, points)."""
        dimension, df = self.dimension, self._degrees_of_freedom
        radius, log_jacobian = np.empty((2, len(self.components), x.shape[1]))
        for index, component in enumerate(self.components):
            standard, log_jacobian[index] = component.invert(x)
            radius[index] = np.einsum("ij,ij->j", standard, standard) / df
        power = (df + dimension) / 2
        main = log(1 - _DEFENSIVE_WEIGHT) - power * np.log1p(radius)
        offset = log(_DEFENSIVE_WEIGHT) - dimension * log(_DEFENSIVE_SCALE)
        defensive = offset - power * np.log1p(radius / _DEFENSIVE_SCALE**2)
        constant = lgamma(power) - lgamma(df / 2) - dimension / 2 * log(df * pi) + np.log(self.weights)[:, None]
        return np.asarray(defensive + np.log1p(np.exp(main - defensive)) - log_jacobian + constant)

    def log_density(self, x: Floats) -> Floats:
        return compute_log_sum_exp(self.compute_component_log_densities(x))
