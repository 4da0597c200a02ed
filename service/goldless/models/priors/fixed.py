"""A parameter whose value is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from goldless.arrays import Ints
from goldless.models.priors.base import PriorGroup, ProbabilityPrior

if TYPE_CHECKING:
    from goldless.models.model import Model


@dataclass(frozen=True)
class FixedPrior(ProbabilityPrior):
    value: float

    @property
    def fixed(self) -> float:
        return self.value

    @property
    def support(self) -> tuple[float, float]:
        return self.value, self.value

    @property
    def mean(self) -> float:
        return self.value

    @property
    def sd(self) -> float:
        return 0.0

    def with_beta_shapes(self, a: float, b: float) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        return {"fixed": self.value}

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return ()
