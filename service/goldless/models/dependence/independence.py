"""Tests that are conditionally independent given the class (Hui and Walter 1980)."""

from collections.abc import Sequence

import numpy as np

from goldless.arrays import TINY, Floats
from goldless.models.dependence.base import Pullback
from goldless.models.dependence.counts import compute_poisson_binomial
from goldless.models.dependence.intervals import Intervals, ResultTable


class IndependentTests:
    def __init__(self, tests: Sequence[int], intervals: Intervals) -> None:
        self.tests = np.array(tests, dtype=np.int64)
        self._table = ResultTable(intervals, tests)

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        table = self._table
        results = table.compute_probabilities(positive[table.values])
        probability = table.products.multiply(np.maximum(results, TINY, out=results))
        # Arithmetic on subnormal numbers is slow.
        np.maximum(probability, TINY, out=probability)

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            grad_positive[table.values] += table.pull_back(grad_log, results)

        return probability, pull_back

    def compute_count_distribution(self, positive: Floats, dependence: Floats, counted: frozenset[int]) -> Floats:
        return compute_poisson_binomial(positive[[j for j in self.tests if j in counted]])
