"""The probability of patterns within one class."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from goldless.arrays import Floats, Patterns
from goldless.models.classes import ClassName
from goldless.models.dependence.base import Dependence, Factor, Pullback
from goldless.models.dependence.counts import convolve_counts
from goldless.models.dependence.independence import IndependentTests
from goldless.models.dependence.intervals import Intervals
from goldless.models.dependence.varying_covariance import VaryingCovarianceBlock


class ClassModel:
    """One class of a dependence structure, prepared for a set of patterns. Arguments are as for a `Factor`."""

    def __init__(
        self,
        dependence: Dependence,
        class_name: ClassName,
        results: Intervals | Patterns,
        degenerate: frozenset[int] = frozenset(),
    ) -> None:
        intervals = results if isinstance(results, Intervals) else Intervals(results)
        self.dependent_factors = dependence.make_factors(class_name, intervals, degenerate)
        self.constraints = [
            each for each in self.dependent_factors if isinstance(each, VaryingCovarianceBlock) and len(each.rows) > 1
        ]
        """The factors whose parameters may be feasible at the base values, but not for every row."""
        dependent_tests = {j for factor in self.dependent_factors for j in factor.tests.tolist()}
        independent_tests = [j for j in range(intervals.patterns.shape[1]) if j not in dependent_tests]
        self._factors: Sequence[Factor] = self.dependent_factors
        if independent_tests:
            self._factors = [IndependentTests(independent_tests, intervals), *self.dependent_factors]

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        """Return each pattern's probability: (patterns, draws)."""
        if len(self._factors) == 1:
            return self._factors[0].evaluate(positive, dependence)
        evaluations = [factor.evaluate(positive, dependence) for factor in self._factors]

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            for _, pull_back_factor in evaluations:
                pull_back_factor(grad_log, grad_positive, grad_dependence)

        return reduce(np.multiply, (probability for probability, _ in evaluations)), pull_back

    def compute_count_distribution(self, positive: Floats, dependence: Floats, tests: Iterable[int]) -> Floats:
        """Return the probability that exactly 0, 1, ... of `tests` are positive, without enumerating their patterns."""
        counted = frozenset(tests)
        distributions = (factor.compute_count_distribution(positive, dependence, counted) for factor in self._factors)
        return reduce(convolve_counts, distributions)
