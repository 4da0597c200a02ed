"""Covariances among binary tests whose accuracies vary.

A covariance is defined at the base values, and is the same fraction of its bound for every subject.
"""

from collections.abc import Mapping

import numpy as np

from goldless.arrays import TINY, Bools, Floats, find_distinct_rows, iterate_chunks
from goldless.data.patterns import MISSING
from goldless.models.dependence.base import Pullback
from goldless.models.dependence.covariance_block import MIN_PROBABILITY, CovarianceBlock
from goldless.models.dependence.intervals import Intervals
from goldless.models.indexing import Gather


class _Bound:
    """The absolute value of the bound on a covariance of the given `sign`."""

    def __init__(self, first: Floats, second: Floats, sign: Floats) -> None:
        self._first, self._second, self._sign = first, (sign < 0) + sign * second, sign
        value = np.minimum(first * (1 - self._second), (1 - first) * self._second)
        self.value: Floats = np.maximum(value, TINY, out=value)

    def compute_slopes(self) -> tuple[Floats, Floats]:
        first_is_less = self._first < self._second
        return first_is_less - self._second, (~first_is_less - self._first) * self._sign


class VaryingCovarianceBlock(CovarianceBlock):
    def __init__(self, pairs: Mapping[int, tuple[int, ...]], intervals: Intervals) -> None:
        super().__init__(pairs, intervals)
        patterns = intervals.patterns
        self._value_index = np.tile(np.arange(patterns.shape[1]), (len(patterns), 1))
        for test, values in intervals.binary_values.items():
            self._value_index[:, test] = values
        self._gathers = {j: Gather(self._value_index[:, j]) for j in self.tests.tolist()}
        self._signs = np.where(patterns == MISSING, 0.0, 2.0 * patterns - 1).T[:, :, None]

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        independent, pull_back_independent = self._independent.evaluate(positive, dependence)
        own = {j: gather.take(positive) for j, gather in self._gathers.items()}
        signs = self._signs
        results = {j: np.maximum((signs[j] <= 0) + signs[j] * own[j], MIN_PROBABILITY) for j in own}
        adjustment, terms = np.ones_like(independent), []
        for row, (j, k) in self._pairs.items():
            sign = np.where(dependence[row] < 0, -1.0, 1.0)
            base, bound = _Bound(positive[j], positive[k], sign), _Bound(own[j], own[k], sign)
            slope = signs[j] * signs[k] * bound.value / (results[j] * results[k])
            adjustment += slope * (dependence[row] / base.value)
            terms.append((row, j, k, base, bound, slope))
        np.maximum(adjustment, TINY, out=adjustment)

        def pull_back(grad_log: Floats, grad_positive: Floats, grad_dependence: Floats) -> None:
            pull_back_independent(grad_log, grad_positive, grad_dependence)
            grad_adjustment = grad_log / adjustment
            for row, j, k, base, bound, slope in terms:
                fraction, grad_fraction = dependence[row] / base.value, grad_adjustment * slope
                grad_covariance = grad_fraction.sum(axis=0) / base.value
                grad_dependence[row] += grad_covariance
                grad_log_ratio = grad_fraction * fraction
                for test, base_slope, own_slope in zip(
                    (j, k), base.compute_slopes(), bound.compute_slopes(), strict=True
                ):
                    grad_positive[test] -= grad_covariance * fraction * base_slope
                    log_slope = own_slope / bound.value - signs[test] / results[test]
                    self._gathers[test].add(grad_positive, grad_log_ratio * log_slope)

        return independent * adjustment, pull_back

    def are_rows_feasible(self, positive: Floats, dependence: Floats) -> Bools:
        """Return, for each draw, whether every pattern has a probability of at least 0 for every row's subjects."""
        covariance = dependence[self.rows]
        sign = np.where(covariance < 0, -1.0, 1.0)
        fraction = covariance / _Bound(positive[self.first], positive[self.second], sign).value
        is_feasible = np.ones(positive.shape[1], dtype=bool)
        # Up to this sum, the block is a mixture of independence and of single pairs at their bounds.
        draws = np.flatnonzero(np.abs(fraction).sum(axis=0) > 1)
        if len(draws):
            profiles = self._value_index[find_distinct_rows(self._value_index[:, self.tests].T)[0]].T
            positive, sign, fraction = positive[:, draws], sign[:, None, draws], fraction[:, None, draws]
            for chunk in iterate_chunks(profiles.shape[1], len(draws) << len(self.tests)):
                own = positive[profiles[:, chunk]]
                covariance = fraction * _Bound(own[self.first], own[self.second], sign).value
                feasible = self.is_feasible(own.reshape(len(own), -1), covariance.reshape(len(covariance), -1))
                is_feasible[draws] &= feasible.reshape(-1, len(draws)).all(axis=0)
        return is_feasible
