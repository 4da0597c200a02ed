"""Priors on a prevalence that may be exactly 0. `goldless.models.freedom` sums out the indicators."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from goldless.arrays import Ints
from goldless.models.parameters import ParameterBlock
from goldless.models.priors.base import PriorGroup, ProbabilityPrior

if TYPE_CHECKING:
    from goldless.models.model import Model


@dataclass(frozen=True)
class FreedomPrior(ProbabilityPrior):
    """A mixture of 0 and `infected`. Samplers see the prevalence that the population has if it is infected."""

    infected: ProbabilityPrior
    """Any prior but a fixed one."""

    def __post_init__(self) -> None:
        if self.infected.fixed is not None:
            raise ValueError("A prevalence that may be 0 cannot have a fixed value.")

    @property
    @abstractmethod
    def infected_probability(self) -> float:
        """Marginal over any hyperparameter."""

    @property
    def sampled(self) -> ProbabilityPrior:
        return self.infected

    @property
    def support(self) -> tuple[float, float]:
        """Apart from 0."""
        return self.infected.support

    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return self.infected.hyperparameters

    @property
    def mean(self) -> float:
        return self.infected_probability * self.infected.mean

    @property
    def sd(self) -> float:
        second_moment = self.infected_probability * (self.infected.sd**2 + self.infected.mean**2)
        return float(max(second_moment - self.mean**2, 0.0) ** 0.5)

    @property
    def beta_shapes(self) -> tuple[float, float]:
        return self.infected.beta_shapes

    def with_beta_shapes(self, a: float, b: float) -> ProbabilityPrior:
        return self.infected.with_beta_shapes(a, b)

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        raise TypeError("The groups of a FreedomPrior are those of its `sampled` prior.")


@dataclass(frozen=True)
class ZeroInflatedPrior(FreedomPrior):
    zero_probability: float

    @property
    def infected_probability(self) -> float:
        return 1 - self.zero_probability

    def describe(self) -> dict[str, Any]:
        return {**(self.infected.describe() or {}), "zero_probability": self.zero_probability}


@dataclass(frozen=True)
class HerdPrior(FreedomPrior):
    """The population is infected with probability `herd_prevalence`, a parameter that such populations share."""

    herd_prevalence: ProbabilityPrior

    @property
    def infected_probability(self) -> float:
        return self.herd_prevalence.mean

    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return *self.infected.hyperparameters, _get_herd_block(self.herd_prevalence)

    def describe(self) -> None:
        """A population with a prior of its own is exempt from `herd_prevalence`."""
        return


@cache
def _get_herd_block(prior: ProbabilityPrior) -> ParameterBlock:
    """A layout merges hyperparameter blocks by identity."""
    return ParameterBlock.from_scalar("herd_prevalence", prior)
