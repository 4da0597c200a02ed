"""The likelihood of tests that pairwise covariances link (Dendukuri and Joseph 2001).

A block's probability is the independent product times 1 + the sum over pairs of s * c / (f_j * f_k). Each pair has four
such ratios, one for each outcome of its two tests.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from goldless.arrays import TINY, Bools, Floats, Patterns, iterate_chunks
from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.models.dependence.base import Pullback
from goldless.models.dependence.independence import IndependentTests
from goldless.models.dependence.intervals import Intervals

MAX_BLOCK_TESTS = 12
"""Every pattern of a block must have a probability of at least 0, so its patterns are enumerated."""

# The four outcomes of a pair, and the sign of the covariance in each.
FIRST_RESULT = np.array([1, 1, 0, 0])
SECOND_RESULT = np.array([1, 0, 1, 0])
SIGN = np.array([1.0, -1.0, -1.0, 1.0])[:, None, None]

# Keeps a ratio finite where a probability is exactly 0 or 1, and the covariance is therefore 0.
MIN_PROBABILITY = 1e-100


def compute_covariance_bounds(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Return the Fréchet bounds on the covariance of two tests with these probabilities of a positive result."""
    lower = -np.minimum(first * second, (1 - first) * (1 - second))
    upper = np.minimum(first * (1 - second), (1 - first) * second)
    return lower, upper


def find_connected_tests(pairs: Iterable[Iterable[int]]) -> list[tuple[int, ...]]:
    """Return the connected components of the graph whose edges are `pairs`."""
    components: list[set[int]] = []
    for pair in map(set, pairs):
        merged = pair.union(*(component for component in components if component & pair))
        components = [component for component in components if not component & pair] + [merged]
    return sorted(tuple(sorted(component)) for component in components)


class CovarianceBlock:
    """One connected component. `pairs` maps a row of `dependence` to the two tests of its covariance."""

    def __init__(self, pairs: Mapping[int, tuple[int, ...]], intervals: Intervals) -> None:
        self.rows = np.array(list(pairs))
        self.first, self.second = np.array(list(pairs.values())).T
        self.tests = np.union1d(self.first, self.second)
        self._pairs = pairs
        self._patterns = intervals.patterns
        self._independent = IndependentTests(self.tests.tolist(), intervals)

    @cached_property
    def selection(self) -> Floats:
        return self._select_ratios(self._patterns)

    def _select_ratios(self, patterns: Patterns) -> Floats:
        """Return (patterns, 4 * pairs): 1 for each ratio that enters the pattern's probability."""
        first, second = patterns[:, None, self.first], patterns[:, None, self.second]
        is_outcome = (first == FIRST_RESULT[:, None]) & (second == SECOND_RESULT[:, None])
        return np.asarray(is_outcome.reshape(len(patterns), 4 * len(self.rows)), dtype=np.float64)

    @cached_property
    def _complete_patterns(self) -> Patterns:
        """Every pattern of the block, with the other tests missing."""
        patterns = np.full((2 ** len(self.tests), self._patterns.shape[1]), MISSING, dtype=np.int8)
        patterns[:, self.tests] = enumerate_patterns(len(self.tests))
        return patterns

    @cached_property
    def complete_selection(self) -> Floats:
        return self._select_ratios(self._complete_patterns)

    def compute_ratios(self, positive: Floats, covariance: Floats) -> tuple[Floats, Pullback]:
        """Return (4 * pairs, draws), and a pullback from the ratios. `covariance` has a row for each of the pairs."""
        first, second = positive[self.first], positive[self.second]
        first_probability = np.maximum([first, first, 1 - first, 1 - first], MIN_PROBABILITY)
        second_probability = np.maximum([second, 1 - second, second, 1 - second], MIN_PROBABILITY)
        slopes = SIGN / (first_probability * second_probability)
        ratios = slopes * covariance

        def pull_back(grad_ratios: Floats, grad_positive: Floats, grad_covariance: Floats) -> None:
            grad_ratios = grad_ratios.reshape(ratios.shape)
            grad_covariance += (grad_ratios * slopes).sum(axis=0)
            grad_log_ratios = grad_ratios * ratios
            grad_first, grad_second = grad_log_ratios / first_probability, grad_log_ratios / second_probability
            np.add.at(grad_positive, self.first, grad_first[2] + grad_first[3] - grad_first[0] - grad_first[1])
            np.add.at(grad_positive, self.second, grad_second[1] + grad_second[3] - grad_second[0] - grad_second[2])

        return ratios.reshape(4 * len(self.rows), -1), pull_back

    def is_feasible(self, positive: Floats, covariance: Floats) -> Bools:
        """Return, for each draw, whether every pattern of the block has a probability of at least 0."""
        ratios, _ = self.compute_ratios(positive, covariance)
        return np.asarray((self.complete_selection @ ratios).min(axis=0) >= -1 - 1e-9)

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        independent, pull_back_independent = self._independent.evaluate(positive, dependence)
        ratios, pull_back_ratios = self.compute_ratios(positive, dependence[self.rows])
        adjustment = np.maximum(1 + self.selection @ ratios, TINY)

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            pull_back_independent(grad_log, grad_positive, grad_dependence)
            grad_covariance = np.zeros((len(self.rows), grad_log.shape[1]))
            pull_back_ratios(self.selection.T @ (grad_log / adjustment), grad_positive, grad_covariance)
            grad_dependence[self.rows] += grad_covariance

        return independent * adjustment, pull_back

    def compute_count_distribution(self, positive: Floats, dependence: Floats, counted: frozenset[int]) -> Floats:
        tests = [j for j in self.tests if j in counted]
        complete = CovarianceBlock(self._pairs, Intervals(self._complete_patterns))
        has_count = self._complete_patterns[:, tests].sum(axis=1) == np.arange(len(tests) + 1)[:, None]
        chunks = iterate_chunks(positive.shape[1], len(self._complete_patterns) // 16)
        return np.hstack([has_count @ complete.evaluate(positive[:, each], dependence[:, each])[0] for each in chunks])
