"""The beta prior, optionally truncated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import betainc, betaincc, betainccinv, betaincinv

from goldless.arrays import Floats, Ints, compact_index
from goldless.models.priors.base import Constrained, PriorGroup, ProbabilityPrior
from goldless.models.priors.link import MARGIN, Logits, compute_clipped_logit

if TYPE_CHECKING:
    from goldless.models.model import Model


def compute_beta_mass(a: float, b: float, lower: float, upper: float) -> float:
    """Return the probability of a range under Beta(a, b), computed from the tail that avoids cancellation."""
    if betainc(a, b, lower) > 0.5:
        return float(betaincc(a, b, lower) - betaincc(a, b, upper))
    return float(betainc(a, b, upper) - betainc(a, b, lower))


def compute_beta_log_density[T: (float, Floats)](a: T, b: T, log_value: T, log_complement: T) -> T:
    """Return the log density of Beta(a, b) up to a constant. It takes logarithms, which stay exact near 0 and 1."""
    return (a - 1) * log_value + (b - 1) * log_complement


@dataclass(frozen=True)
class BetaPrior(ProbabilityPrior):
    """Beta(a, b) truncated to the range from `lower` to `upper`."""

    a: float = 0.5
    b: float = 0.5
    lower: float = 0.0
    upper: float = 1.0

    @property
    def support(self) -> tuple[float, float]:
        return self.lower, self.upper

    @property
    def suits_unit_cube(self) -> bool:
        return (self.a >= 0.5 or self.lower > 0) and (self.b >= 0.5 or self.upper < 1)

    @property
    def beta_shapes(self) -> tuple[float, float]:
        return self.a, self.b

    @cached_property
    def mass(self) -> float:
        """The probability of the range before truncation."""
        return compute_beta_mass(self.a, self.b, self.lower, self.upper)

    @cached_property
    def mean(self) -> float:
        return self.a / (self.a + self.b) * compute_beta_mass(self.a + 1, self.b, *self.support) / self.mass

    @cached_property
    def sd(self) -> float:
        a, b = self.a, self.b
        second_moment = a * (a + 1) / ((a + b) * (a + b + 1)) * compute_beta_mass(a + 2, b, *self.support) / self.mass
        return float(max(second_moment - self.mean**2, 0.0) ** 0.5)

    def with_beta_shapes(self, a: float, b: float) -> Self:
        return replace(self, a=a, b=b)

    def describe(self) -> dict[str, Any]:
        truncation = {} if self.support == (0, 1) else {"range": list(self.support)}
        return {"beta": [self.a, self.b], **truncation}

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        a, b = self.a, self.b
        if self.support == (0, 1):
            return rng.beta(a, b, count)
        if betainc(a, b, self.lower) > 0.5:
            return np.asarray(betainccinv(a, b, betaincc(a, b, self.upper) + self.mass * rng.random(count)))
        return np.asarray(betaincinv(a, b, betainc(a, b, self.lower) + self.mass * rng.random(count)))

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [BetaGroup(priors, rows)]


DEFAULT_PRIOR = BetaPrior()
FLAT_PRIOR = BetaPrior(1.0, 1.0)


class BetaGroup:
    """Each value is `offset + width * unit`."""

    def __init__(self, priors: Sequence[BetaPrior], rows: Ints) -> None:
        self.rows, self._priors, self._index = rows, priors, compact_index(rows)
        a, b, lower, upper = np.array([(p.a, p.b, p.lower, p.upper) for p in priors], dtype=np.float64).T[:, :, None]
        self.offset: Floats = lower + MARGIN * (upper - lower)
        self.width: Floats = (1 - 2 * MARGIN) * (upper - lower)
        # At an untruncated end the value is proportional to the unit value, whose logarithm is exact.
        self.unit_shapes: tuple[Floats, Floats] = np.where(lower == 0, a, 1), np.where(upper == 1, b, 1)
        self.truncated = np.flatnonzero((lower > 0) | (upper < 1))
        self.truncated_shapes: tuple[Floats, Floats] = (
            np.where(lower > 0, a, 1)[self.truncated],
            np.where(upper < 1, b, 1)[self.truncated],
        )
        self._shape_sum = self.unit_shapes[0] + self.unit_shapes[1]

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return np.array([prior.draw(rng, theta.shape[1]) for prior in self._priors])

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        values = self.offset + self.width * logits.unit
        log_density = compute_beta_log_density(*self.unit_shapes, logits.log_unit, logits.log_complement)
        a, b = self.truncated_shapes
        if len(self.truncated):
            truncated = values[self.truncated]
            log_density[self.truncated] += compute_beta_log_density(a, b, np.log(truncated), np.log1p(-truncated))

        def pull_back(grad_theta: Floats) -> Floats:
            grad_values = grad_theta[self._index]
            if len(self.truncated):
                grad_values[self.truncated] += (a - 1) / truncated - (b - 1) / (1 - truncated)
            grad_unit = grad_values * self.width * np.exp(logits.log_complement) - self._shape_sum
            return np.asarray(grad_unit * logits.unit + self.unit_shapes[0])

        return Constrained(values, log_density, logits.log_unit + logits.log_complement, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return compute_clipped_logit((theta[self._index] - self.offset) / self.width)
