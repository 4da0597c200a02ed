"""Pooled prevalences: logit(prevalence) ~ Normal(pooled_mean, pooled_sd). See also stan/functions/pooling.stan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats, Ints
from goldless.models.parameters import ParameterBlock
from goldless.models.priors.base import Constrained, PriorGroup
from goldless.models.priors.link import Logits
from goldless.models.priors.multilevel import MultilevelPrior
from goldless.models.priors.normal import HalfNormalPrior, NormalPrior
from goldless.models.priors.shrinkage import Shrinkage

if TYPE_CHECKING:
    from goldless.models.model import Model

POOLING_THRESHOLD = 10
"""Populations without a prior of their own are pooled by default if there are at least this many."""
POOLED_MEAN_SCALE = 2.0
POOLED_SD_SCALE = 2.0

_HYPERPARAMETERS = (
    ParameterBlock.from_scalar("pooled_mean", NormalPrior(POOLED_MEAN_SCALE)),
    ParameterBlock.from_scalar("pooled_sd", HalfNormalPrior(POOLED_SD_SCALE)),
)


@dataclass(frozen=True)
class PooledPrior(MultilevelPrior):
    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return _HYPERPARAMETERS

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        mean_row, sd_row = model.layout.get_rows("pooled_mean", "pooled_sd").tolist()
        return [PooledGroup(rows, mean_row, sd_row, *np.zeros((2, len(rows), 1)))]


POOLED_PRIOR = PooledPrior()


@dataclass(frozen=True, eq=False)
class PooledGroup:
    """`precision` and `weighted_mean` are those of a `Shrinkage`."""

    rows: Ints
    mean_row: int
    sd_row: int
    precision: Floats
    weighted_mean: Floats

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        shape = len(self.rows), theta.shape[1]
        return np.asarray(expit(rng.normal(theta[self.mean_row], theta[self.sd_row], shape)))

    def _make_shrinkage(self, theta: Floats) -> Shrinkage:
        return Shrinkage(theta[self.mean_row], theta[self.sd_row], self.precision, self.weighted_mean)

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        shrunk = self._make_shrinkage(theta).apply(logits.logit)

        def pull_back(grad_theta: Floats) -> Floats:
            grad_x, grad_mean, grad_sd = shrunk.pull_back(grad_theta[self.rows], 0.0)
            grad_theta[self.mean_row] += grad_mean.sum(axis=0)
            grad_theta[self.sd_row] += grad_sd.sum(axis=0)
            return grad_x

        return Constrained(shrunk.values, shrunk.log_density, shrunk.log_jacobian, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return self._make_shrinkage(theta).invert(theta[self.rows])[0]
