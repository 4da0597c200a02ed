"""The term of the fixed-effect model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from goldless.arrays import Floats
from goldless.models.classes import ClassName
from goldless.models.dependence.covariance_block import CovarianceBlock, find_connected_tests
from goldless.models.dependence.covariance_prior import CovariancePrior
from goldless.models.dependence.intervals import Intervals
from goldless.models.dependence.varying_covariance import VaryingCovarianceBlock


@dataclass(frozen=True)
class Covariance:
    """The covariance of two tests in one class."""

    block_name: ClassVar[str] = "covariance"

    tests: tuple[int, ...]
    class_name: ClassName
    positive: bool = False
    beta: tuple[float, float] = (1.0, 1.0)
    """The shapes of the prior on the covariance's position between its bounds."""

    @property
    def parameter_tests(self) -> tuple[tuple[int, ...], ...]:
        return (self.tests,)

    def make_priors(self, active_tests: tuple[int, ...]) -> Sequence[CovariancePrior]:
        return [CovariancePrior(self.tests, self.class_name, self.positive, *self.beta)]

    def with_vague_prior(self) -> Self:
        return replace(self, beta=Covariance.beta)

    def describe(self) -> dict[str, Any]:
        return {"positive": self.positive, "beta": list(self.beta)}

    def draw_interior_values(
        self, positive: Floats, term_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        pair = positive[list(self.tests)]
        # Small enough that all the pairs together leave every pattern a positive probability.
        values = rng.uniform(0.6, 1.6, 1) * np.minimum(pair, 1 - pair).prod() / (2 * term_count)
        return values, values / 10

    def compute_quantities(self, positive: Floats, values: Floats) -> Mapping[str, Floats]:
        pair = positive[list(self.tests)]
        with np.errstate(divide="ignore", invalid="ignore"):
            return {"correlation": values[0] / np.sqrt((pair * (1 - pair)).prod(axis=0))}

    @classmethod
    def make_factors(
        cls, terms: Sequence[tuple[Self, range, tuple[int, ...]]], intervals: Intervals
    ) -> Sequence[CovarianceBlock]:
        pairs = {rows.start: tests for _, rows, tests in terms}
        return [
            (CovarianceBlock if intervals.are_plain(component) else VaryingCovarianceBlock)(
                {row: pair for row, pair in pairs.items() if pair[0] in component}, intervals
            )
            for component in find_connected_tests(pairs.values())
        ]
