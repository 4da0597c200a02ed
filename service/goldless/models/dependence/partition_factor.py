"""The `Factor` of a class whose partition differs from draw to draw."""

from functools import cached_property

import numpy as np

from goldless.arrays import TINY, Bools, Floats, Ints
from goldless.models.dependence.base import Pullback
from goldless.models.dependence.effect_nodes import NODE_COUNT
from goldless.models.dependence.intervals import Intervals, pad_values
from goldless.models.dependence.partition import fill_count_distributions, fill_probabilities, make_pattern_table
from goldless.models.dependence.partition_intervals import (
    Draws,
    IntervalTable,
    fill_row_gradients,
    fill_row_probabilities,
    make_interval_table,
)


class PartitionFactor:
    """All the tests of one class. `group_rows` and `strength_rows` locate the partition in `dependence`."""

    def __init__(self, group_rows: slice, strength_rows: slice, intervals: Intervals) -> None:
        self.tests: Ints = np.arange(intervals.patterns.shape[1])
        self._group_rows, self._strength_rows, self._intervals = group_rows, strength_rows, intervals
        self._pattern_table = make_pattern_table(intervals.patterns) if intervals.is_plain else None

    @cached_property
    def _is_graded(self) -> Bools:
        return np.isin(self.tests, list(self._intervals.bounds.keys() - self._intervals.binary_values.keys()))

    @cached_property
    def _interval_table(self) -> IntervalTable:
        return make_interval_table(self._intervals, self._is_graded)

    def _arrange_by_draw(self, values: Floats, dependence: Floats) -> Draws:
        return Draws(values.T.copy(), dependence[self._group_rows].T.copy(), dependence[self._strength_rows].T.copy())

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        draws = self._arrange_by_draw(pad_values(positive), dependence)
        probability = np.ones((positive.shape[1], len(self._intervals.patterns)))
        if self._pattern_table:
            fill_probabilities(self._pattern_table, *draws, probability)
        else:
            fill_row_probabilities(self._interval_table, draws, probability)

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            gradients = Draws(*map(np.zeros_like, draws))
            fill_row_gradients(self._interval_table, draws, grad_log.T.copy(), gradients)
            grad_positive += gradients.values.T[: len(positive)]
            grad_dependence[self._strength_rows] += gradients.strength.T

        return np.maximum(probability.T, TINY, order="C"), pull_back

    def compute_count_distribution(self, positive: Floats, dependence: Floats, counted: frozenset[int]) -> Floats:
        scratch, own = np.empty((len(self.tests) + 2, NODE_COUNT)), np.empty(len(self.tests) + 1)
        distributions = np.empty((positive.shape[1], len(counted) + 1))
        is_counted = np.isin(self.tests, list(counted))
        fill_count_distributions(*self._arrange_by_draw(positive, dependence), is_counted, scratch, own, distributions)
        return distributions.T
