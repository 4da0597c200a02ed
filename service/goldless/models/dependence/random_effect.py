"""The term of the random-effect model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from goldless.arrays import Floats
from goldless.models.classes import ClassName
from goldless.models.dependence.intervals import Intervals
from goldless.models.dependence.random_effect_group import RandomEffectGroup
from goldless.models.priors import HalfNormalPrior, NormalPrior, Prior

Loadings = Literal["shared", "per_test", "signed"]

_DIFFERENCE_STEP = 1e-5


@dataclass(frozen=True)
class RandomEffect:
    """Tests that share one standard normal effect per subject in one class."""

    block_name: ClassVar[str] = "loading"

    tests: tuple[int, ...]
    class_name: ClassName
    loadings: Loadings = "shared"
    loading_sd: float = 1.0

    @property
    def parameter_tests(self) -> tuple[tuple[int, ...], ...]:
        return (self.tests,) if self.loadings == "shared" else tuple((j,) for j in self.tests)

    def make_priors(self, active_tests: tuple[int, ...]) -> Sequence[Prior]:
        # Negating every loading leaves the likelihood unchanged, so the first one that matters is positive.
        signed_tests = active_tests[1:] if self.loadings == "signed" else ()
        return [
            NormalPrior(self.loading_sd) if tests[0] in signed_tests else HalfNormalPrior(self.loading_sd)
            for tests in self.parameter_tests
        ]

    def with_vague_prior(self) -> Self:
        return replace(self, loading_sd=RandomEffect.loading_sd)

    def describe(self) -> dict[str, Any]:
        return {"loadings": self.loadings, "loading_sd": self.loading_sd}

    def draw_interior_values(
        self, positive: Floats, term_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        values = rng.uniform(0.6, 1.6, len(self.parameter_tests))
        return values, np.full_like(values, _DIFFERENCE_STEP)

    def compute_quantities(self, positive: Floats, values: Floats) -> Mapping[str, Floats]:
        return {}

    def get_loading_index(self, test: int) -> int:
        """Return the index of the test's loading among the term's parameters."""
        return 0 if self.loadings == "shared" else self.tests.index(test)

    @classmethod
    def make_factors(
        cls, terms: Sequence[tuple[Self, range, tuple[int, ...]]], intervals: Intervals
    ) -> Sequence[RandomEffectGroup]:
        return [
            RandomEffectGroup(tests, [rows[term.get_loading_index(j)] for j in tests], intervals)
            for term, rows, tests in terms
        ]
