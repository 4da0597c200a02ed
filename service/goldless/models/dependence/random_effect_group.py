"""The likelihood of tests that share a normal effect per subject (Qu, Tan and Kutner 1996).

P(positive | effect) = Phi(intercept + loading * effect), and the effect is integrated out by quadrature.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from goldless.arrays import TINY, Floats, Ints
from goldless.models.dependence.base import Pullback
from goldless.models.dependence.counts import compute_poisson_binomial
from goldless.models.dependence.intervals import Intervals, ResultTable
from goldless.models.indexing import Gather
from goldless.quadrature import NODES_PER_SIDE, choose_quadrature_rules, compute_normal_density, get_quadrature_rule

_MIN_PROBABILITY = 1e-100
_OPEN_UNIT_INTERVAL = (TINY, 1 - 1e-16)
# An intermediate array with more elements than this does not fit in the CPU cache.
_BATCH_ELEMENTS = 100_000
# The forward pass keeps this many elements for the pullback, which recomputes the rest.
_MAX_SAVED_ELEMENTS = 4_000_000


class _Batch(NamedTuple):
    """Draws that share a quadrature rule."""

    draws: Ints
    nodes: Floats
    weights: Floats
    probits: Floats
    """(values, nodes, draws)."""


class RandomEffectGroup:
    """Tests that share one effect. `rows` gives each test's loading in `dependence`."""

    def __init__(self, tests: Sequence[int], rows: Sequence[int], intervals: Intervals) -> None:
        self.tests = np.array(tests)
        self.rows = np.array(rows)
        self._table = ResultTable(intervals, tests, merge=True)
        self.pattern_index = self._table.row_index
        self._value_rows = self.rows[self._table.value_test]

    @property
    def indicators(self) -> Floats:
        """(distinct patterns, results). For constant binary tests: each positive result, then each negative one."""
        return self._table.make_indicators()

    @cached_property
    def _gathers(self) -> tuple[Gather, Gather]:
        return Gather(self.pattern_index), Gather(self._value_rows)

    def _compute_intercepts(self, positive: Floats, loadings: Floats) -> Floats:
        """Return the intercepts under which `positive` holds the marginal probabilities."""
        return np.asarray(ndtri(np.clip(positive, *_OPEN_UNIT_INTERVAL)) * np.sqrt(1 + loadings**2))

    def _iterate_batches(self, intercepts: Floats, loadings: Floats, rules: Ints) -> Iterator[_Batch]:
        width = max(self._table.row_count, self._table.result_count, 1)
        for rule in np.flatnonzero(np.bincount(rules)):
            nodes, weights = get_quadrature_rule(NODES_PER_SIDE[rule])
            matching = np.flatnonzero(rules == rule)
            batch_size = max(_BATCH_ELEMENTS // (len(nodes) * width), 4)
            for start in range(0, len(matching), batch_size):
                draws = matching[start : start + batch_size]
                probits = intercepts[:, None, draws] + loadings[:, None, draws] * nodes[:, None]
                yield _Batch(draws, nodes, weights, probits)

    def _compute_conditionals(self, probits: Floats) -> tuple[Floats, Floats]:
        """Return the probability of each result and of each distinct pattern, conditional on each node."""
        results = self._table.compute_probabilities(ndtr(probits))
        np.maximum(results, _MIN_PROBABILITY, out=results)
        return results, self._table.products.multiply(results)

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        table, loadings = self._table, dependence[self._value_rows]
        intercepts = self._compute_intercepts(positive[table.values], loadings)
        rules = choose_quadrature_rules(dependence[self.rows])
        probability = np.empty((table.row_count, positive.shape[1]))
        saved, saved_elements = [], 0
        for batch in self._iterate_batches(intercepts, loadings, rules):
            conditionals = self._compute_conditionals(batch.probits)
            probability[:, batch.draws] = batch.weights @ conditionals[1]
            saved_elements += conditionals[1].size
            saved.append(conditionals if saved_elements < _MAX_SAVED_ELEMENTS else None)

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            patterns_gather, loadings_gather = self._gathers
            grad_probability = patterns_gather.sum(grad_log) / np.maximum(probability, TINY)
            grad_intercepts, grad_slopes = np.empty_like(intercepts), np.empty_like(intercepts)
            batches = self._iterate_batches(intercepts, loadings, rules)
            for (draws, nodes, weights, probits), conditionals in zip(batches, saved, strict=True):
                results, patterns = conditionals or self._compute_conditionals(probits)
                grad_probits = table.pull_back(patterns * grad_probability[:, None, draws], results)
                grad_probits *= compute_normal_density(probits)
                grad_intercepts[:, draws] = weights @ grad_probits
                grad_slopes[:, draws] = (weights * nodes) @ grad_probits
            scale = np.sqrt(1 + loadings**2)
            grad_positive[table.values] += grad_intercepts * scale / compute_normal_density(intercepts / scale)
            loadings_gather.add(grad_dependence, grad_slopes + grad_intercepts * intercepts * loadings / scale**2)

        return probability[self.pattern_index], pull_back

    def compute_count_distribution(self, positive: Floats, dependence: Floats, counted: frozenset[int]) -> Floats:
        is_counted, loadings = np.isin(self.tests, list(counted)), dependence[self.rows]
        distribution = np.empty((is_counted.sum() + 1, positive.shape[1]))
        intercepts = self._compute_intercepts(positive[self.tests], loadings)
        for batch in self._iterate_batches(intercepts, loadings, choose_quadrature_rules(loadings)):
            distribution[:, batch.draws] = batch.weights @ compute_poisson_binomial(ndtr(batch.probits[is_counted]))
        return distribution
