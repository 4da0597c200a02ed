"""Normal and half-normal priors centred at 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, pi
from typing import TYPE_CHECKING, Self

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.models.priors.base import Constrained, Prior, PriorGroup
from goldless.models.priors.link import Logits, invert_softplus

if TYPE_CHECKING:
    from goldless.models.model import Model


def compute_normal_log_density[T: (float, Floats)](standardized: T) -> T:
    """Return the standard normal log density up to a constant."""
    return -0.5 * standardized * standardized


@dataclass(frozen=True)
class NormalPrior(Prior):
    scale: float

    @property
    def sd(self) -> float:
        return self.scale

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [NormalGroup(rows, np.array([[prior.scale] for prior in priors]))]


@dataclass(frozen=True)
class HalfNormalPrior(Prior):
    scale: float

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, inf

    @property
    def suits_unit_cube(self) -> bool:
        return True

    @property
    def sd(self) -> float:
        return float(self.scale * (1 - 2 / pi) ** 0.5)

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [HalfNormalGroup(rows, np.array([[prior.scale] for prior in priors]))]


@dataclass(frozen=True, eq=False)
class NormalGroup:
    """Each value is its logit."""

    rows: Ints
    scale: Floats

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return self.scale * rng.standard_normal((len(self.rows), theta.shape[1]))

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        standardized = logits.logit / self.scale

        def pull_back(grad_theta: Floats) -> Floats:
            return np.asarray(grad_theta[self.rows] - standardized / self.scale)

        return Constrained(logits.logit, compute_normal_log_density(standardized), 0.0, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return theta[self.rows]


@dataclass(frozen=True, eq=False)
class HalfNormalGroup:
    """Each value is `scale` times the softplus of its logit."""

    rows: Ints
    scale: Floats

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return self.scale * np.abs(rng.standard_normal((len(self.rows), theta.shape[1])))

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        softplus = -logits.log_complement

        def pull_back(grad_theta: Floats) -> Floats:
            return np.asarray((grad_theta[self.rows] * self.scale - softplus - 1) * logits.unit + 1)

        return Constrained(self.scale * softplus, compute_normal_log_density(softplus), logits.log_unit, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return invert_softplus(theta[self.rows] / self.scale)
