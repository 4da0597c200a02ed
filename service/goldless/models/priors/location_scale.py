"""Normal priors on a value or on its logarithm, for parameters whose posterior is itself close to normal."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, expm1, inf, log
from typing import TYPE_CHECKING, Self

import numpy as np

from goldless.arrays import TINY, Floats, Ints
from goldless.models.priors.base import INFORMATIVE_SD, Constrained, Prior, PriorGroup
from goldless.models.priors.link import Logits
from goldless.models.priors.normal import compute_normal_log_density

if TYPE_CHECKING:
    from goldless.models.model import Model

# In standard deviations of all the results, and on the log scale.
HEALTHY_MEAN_SCALE = 2.5
HEALTHY_LOG_SD_SCALE = 1.5


@dataclass(frozen=True)
class LocationScalePrior(Prior):
    """Normal(`location`, `scale`), for a coefficient or a mean."""

    is_linked = False

    location: float
    scale: float
    unit: float = 1.0
    """A large but plausible difference, such as 1 / sd of a coefficient's covariate. It affects only efficiency."""

    @property
    def sd(self) -> float:
        return self.scale

    @property
    def is_informative(self) -> bool:
        return self.scale < INFORMATIVE_SD * self.unit

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        fields = np.array([(prior.location, prior.scale, min(prior.unit, prior.scale)) for prior in priors])
        location, scale, unit = fields.T[:, :, None]
        return [LocationScaleGroup(rows, location, scale, unit, is_logarithmic=False)]


@dataclass(frozen=True)
class LogNormalPrior(Prior):
    """log(value) ~ Normal(`location`, `scale`)."""

    is_linked = False

    location: float
    scale: float

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, inf

    @property
    def sd(self) -> float:
        return float(exp(self.location + self.scale**2 / 2) * expm1(self.scale**2) ** 0.5)

    @property
    def is_informative(self) -> bool:
        return self.scale < INFORMATIVE_SD

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        fields = np.array([(prior.location, prior.scale, min(prior.scale, 0.5)) for prior in priors])
        location, scale, unit = fields.T[:, :, None]
        return [LocationScaleGroup(rows, location, scale, unit, is_logarithmic=True)]


BINORMAL_SD_PRIOR = LogNormalPrior(0.0, 0.5)
"""Of the diseased score's standard deviation, where the healthy one's is 1."""
NORMAL_SD_PRIOR = LogNormalPrior(0.0, 1.0)
"""Of the same ratio, for a test whose results are themselves normal."""


def make_healthy_priors(mean: float, sd: float) -> tuple[LocationScalePrior, LogNormalPrior]:
    """Return weak priors on a normal test's healthy mean and sd, given the `mean` and `sd` of all its results."""
    return LocationScalePrior(mean, HEALTHY_MEAN_SCALE * sd, sd), LogNormalPrior(log(sd), HEALTHY_LOG_SD_SCALE)


@dataclass(frozen=True, eq=False)
class LocationScaleGroup:
    """Each value, or its logarithm, is `location + unit * coordinate`. The density is that of this sum."""

    rows: Ints
    location: Floats
    scale: Floats
    unit: Floats
    is_logarithmic: bool

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        values = rng.normal(self.location, self.scale, (len(self.rows), theta.shape[1]))
        return np.exp(values) if self.is_logarithmic else values

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        offset = self.unit * logits.logit
        values = np.exp(self.location + offset) if self.is_logarithmic else self.location + offset

        def pull_back(grad_theta: Floats) -> Floats:
            grad_offset = grad_theta[self.rows] * (values if self.is_logarithmic else 1)
            return np.asarray((grad_offset - offset / self.scale**2) * self.unit)

        return Constrained(values, compute_normal_log_density(offset / self.scale), 0.0, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        values = np.log(np.maximum(theta[self.rows], TINY)) if self.is_logarithmic else theta[self.rows]
        return np.asarray((values - self.location) / self.unit)
