"""Results as intervals, whose probability in a class is the difference of two exceedance probabilities.

The exceedance probabilities are the rows of one array, `positive` (values, draws). Row j is that of test j's first
threshold at the base values, which for a binary test is its probability of a positive result. The other thresholds
follow, and then, for tests whose accuracy varies, one row for each threshold and profile of subjects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from goldless.arrays import Floats, Ints, Patterns, compact_index, find_distinct_rows
from goldless.data.patterns import MISSING, find_distinct_patterns
from goldless.models.dependence.products import ProductTree, make_binary_leaves
from goldless.models.indexing import Matrix, make_sum_matrix

ONE, ZERO = -2, -1
"""The indices of the constant probabilities, once `pad_values` has appended them."""


def pad_values(values: Floats) -> Floats:
    padded = np.empty((len(values) + 2, *values.shape[1:]))
    padded[:ONE], padded[ONE], padded[ZERO] = values, 1.0, 0.0
    return padded


@dataclass(frozen=True, eq=False)
class Intervals:
    """The probability of a result is `positive[upper] - positive[lower]`."""

    patterns: Patterns
    bounds: Mapping[int, tuple[Ints, Ints]] = field(default_factory=dict)
    """The columns of `upper` and `lower` for each test that is graded or varies."""
    binary_values: Mapping[int, Ints] = field(default_factory=dict)
    """For each binary test that varies, every row's index in `positive`, even where its result is missing."""
    added_value_tests: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    """The test of each row of `positive` after the first of each test."""

    @property
    def is_plain(self) -> bool:
        """Whether every test is binary and constant, so that `positive` has one row for each."""
        return not self.bounds

    def are_plain(self, tests: Sequence[int]) -> bool:
        return self.bounds.keys().isdisjoint(tests)

    @cached_property
    def value_test(self) -> Ints:
        """The test of each row of `positive`."""
        return np.concatenate([np.arange(self.patterns.shape[1]), self.added_value_tests])

    @cached_property
    def upper(self) -> Ints:
        """(rows, tests)."""
        return self._fill_bound(0, np.where(self.patterns == 1, np.arange(self.patterns.shape[1]), ONE))

    @cached_property
    def lower(self) -> Ints:
        """(rows, tests)."""
        return self._fill_bound(1, np.where(self.patterns == 0, np.arange(self.patterns.shape[1]), ZERO))

    def _fill_bound(self, side: int, bound: Ints) -> Ints:
        for test, bounds in self.bounds.items():
            bound[:, test] = bounds[side]
        return bound


class ResultTable:
    """The distinct results of some tests, and their product in each row.

    With `merge`, equal rows are merged, and `row_index` gives each original row's index among those that remain.
    """

    def __init__(self, intervals: Intervals, tests: Sequence[int], *, merge: bool = False) -> None:
        self._is_plain = intervals.are_plain(tests)
        self.row_index: Ints = np.zeros(0, dtype=np.int64)
        if self._is_plain:
            patterns, values = intervals.patterns[:, tests], np.array(tests, dtype=np.int64)
            if merge:
                patterns, self.row_index = find_distinct_patterns(patterns)
            self.result_count, self._leaves = 2 * len(tests), make_binary_leaves(patterns)
            self.value_test: Ints = np.arange(len(tests))
            """The index in `tests` of each row of `positive[self.values]`."""
        else:
            values = self._index_results(intervals, tests)
            if merge:
                representatives, self.row_index = find_distinct_rows(self._leaves.T)
                self._leaves = self._leaves[representatives]
            self.value_test = (intervals.value_test[values, None] == np.array(tests)).argmax(axis=1)
        self.values = compact_index(values)
        """The rows of `positive` that the results depend on."""
        self.row_count = len(self._leaves)
        self.products = ProductTree(self._leaves, self.result_count)

    def _index_results(self, intervals: Intervals, tests: Sequence[int]) -> Ints:
        upper, lower = intervals.upper[:, tests], intervals.lower[:, tests]
        is_known = intervals.patterns[:, tests] != MISSING
        upper, lower = upper[is_known], lower[is_known]
        representatives, result = find_distinct_rows([upper * (len(intervals.value_test) + 2) + lower])
        self.result_count = len(representatives)
        self._leaves = np.full(is_known.shape, self.result_count)
        self._leaves[is_known] = result
        bounds = np.array([upper[representatives], lower[representatives]])
        values = np.unique(bounds[bounds >= 0])
        self._upper, self._lower = np.where(bounds >= 0, np.searchsorted(values, bounds), bounds)
        return values

    def compute_probabilities(self, values: Floats) -> Floats:
        """Return the probability of each distinct result, given `positive[self.values]` with any further axes."""
        if self._is_plain:
            return np.concatenate([values, 1 - values])
        padded = pad_values(values)
        probabilities: Floats = padded.take(self._upper, axis=0)
        probabilities -= padded.take(self._lower, axis=0)
        return probabilities

    def pull_back(self, grad_log_products: Floats, probabilities: Floats) -> Floats:
        """Map the gradient by the logarithm of each row's product to that by `positive[self.values]`."""
        if probabilities.ndim > 2:
            width = prod(probabilities.shape[1:])
            flat = self.pull_back(grad_log_products.reshape(-1, width), probabilities.reshape(-1, width))
            return flat.reshape(-1, *probabilities.shape[1:])
        return np.asarray(self._differences @ (self._occurrences @ grad_log_products / probabilities))

    def make_indicators(self) -> Floats:
        """Return (rows, results): 1 where the row has the result."""
        return np.asarray(np.eye(self.result_count + 1)[self._leaves].sum(axis=1)[:, :-1])

    @cached_property
    def _occurrences(self) -> Matrix:
        """(results, rows): 1 where the row has the result."""
        rows, columns = np.nonzero(self._leaves != self.result_count)
        return make_sum_matrix(self._leaves[rows, columns], rows, 1.0, (self.result_count, self.row_count))

    @cached_property
    def _differences(self) -> Matrix:
        """(values, results): the derivative of each result's probability."""
        if self._is_plain:
            identity = np.eye(len(self.value_test))
            return np.hstack([identity, -identity])
        bounds = np.array([self._upper, self._lower])
        side, result = np.nonzero(bounds >= 0)
        return make_sum_matrix(bounds[side, result], result, 1.0 - 2 * side, (len(self.value_test), self.result_count))
