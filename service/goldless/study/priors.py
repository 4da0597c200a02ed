"""The priors of a study's prevalences and accuracies."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from goldless.arrays import Bools
from goldless.models.priors import DEFAULT_PRIOR, FLAT_PRIOR, POOLED_PRIOR, FreedomPrior, HerdPrior, ProbabilityPrior
from goldless.models.priors.pooled import POOLING_THRESHOLD


@dataclass(frozen=True)
class Priors:
    """One prior for each population and test, in the dataset's order. A graded test uses only its `auc`."""

    prevalence: tuple[ProbabilityPrior, ...]
    sensitivity: tuple[ProbabilityPrior, ...]
    specificity: tuple[ProbabilityPrior, ...]
    auc: Mapping[str, ProbabilityPrior] = field(default_factory=dict)
    """By the test's name. A graded test that is absent has FLAT_PRIOR."""

    @classmethod
    def make_default(cls, test_count: int, population_count: int) -> Self:
        prevalence = POOLED_PRIOR if population_count >= POOLING_THRESHOLD else DEFAULT_PRIOR
        return cls((prevalence,) * population_count, (DEFAULT_PRIOR,) * test_count, (DEFAULT_PRIOR,) * test_count)

    def map(self, function: Callable[[ProbabilityPrior], ProbabilityPrior]) -> Priors:
        return Priors(
            tuple(map(function, self.prevalence)),
            tuple(map(function, self.sensitivity)),
            tuple(map(function, self.specificity)),
            {test: function(prior) for test, prior in self.auc.items()},
        )

    def get_auc(self, test: str) -> ProbabilityPrior:
        return self.auc.get(test, FLAT_PRIOR)

    @cached_property
    def pooled(self) -> Bools:
        """The mask of populations whose prevalences are pooled."""
        return np.array([prior.sampled == POOLED_PRIOR for prior in self.prevalence])

    @cached_property
    def may_be_free(self) -> Bools:
        """The mask of populations whose prevalences may be exactly 0."""
        return np.array([isinstance(prior, FreedomPrior) for prior in self.prevalence])

    @cached_property
    def herd_prevalence(self) -> ProbabilityPrior | None:
        """The prior on the probability that a population with a `HerdPrior` is infected."""
        return next((prior.herd_prevalence for prior in self.prevalence if isinstance(prior, HerdPrior)), None)
