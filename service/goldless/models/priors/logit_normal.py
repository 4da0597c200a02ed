"""The logit-normal prior on a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats, Ints
from goldless.models.priors.base import Constrained, PriorGroup, ProbabilityPrior
from goldless.models.priors.beta import BetaPrior
from goldless.models.priors.link import MARGIN, Logits, compute_clipped_logit
from goldless.models.priors.normal import compute_normal_log_density
from goldless.quadrature import NODES_PER_SIDE, get_quadrature_rule

if TYPE_CHECKING:
    from goldless.models.model import Model


@dataclass(frozen=True)
class LogitNormalPrior(ProbabilityPrior):
    """logit(value) ~ Normal(`location`, `scale`)."""

    location: float
    scale: float

    @cached_property
    def _moments(self) -> tuple[float, float]:
        nodes, weights = get_quadrature_rule(NODES_PER_SIDE[-1])
        values = expit(self.location + self.scale * nodes)
        mean = float(weights @ values)
        return mean, float(weights @ (values - mean) ** 2) ** 0.5

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def sd(self) -> float:
        return self._moments[1]

    @property
    def beta_shapes(self) -> tuple[float, float]:
        """Of the beta distribution whose logit has the same mode and curvature."""
        a, b = (1 + np.exp(np.clip([self.location, -self.location], -30, 30))) / self.scale**2
        return float(a), float(b)

    def with_beta_shapes(self, a: float, b: float) -> BetaPrior:
        return BetaPrior(a, b)

    def describe(self) -> dict[str, Any]:
        return {"logit_normal": [self.location, self.scale]}

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [LogitNormalGroup(rows, *np.array([(prior.location, prior.scale) for prior in priors]).T[:, :, None])]


@dataclass(frozen=True, eq=False)
class LogitNormalGroup:
    """Each value is its unit value. The density is that of the logit."""

    rows: Ints
    location: Floats
    scale: Floats

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return np.asarray(expit(rng.normal(self.location, self.scale, (len(self.rows), theta.shape[1]))))

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        standardized = (logits.logit - self.location) / self.scale

        def pull_back(grad_theta: Floats) -> Floats:
            slope = logits.unit * np.exp(logits.log_complement)
            return np.asarray(grad_theta[self.rows] * slope - standardized / self.scale)

        values = MARGIN + (1 - 2 * MARGIN) * logits.unit
        return Constrained(values, compute_normal_log_density(standardized), 0.0, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return compute_clipped_logit(theta[self.rows])
