"""Tests of association between the diagnostic tests, from the counts alone and over all populations together."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, xlogy

from goldless.arrays import TINY, Bools, Floats, Ints, Patterns
from goldless.checks.counts import merge_levels
from goldless.checks.tails import compute_two_sided_p_values
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING, make_result_indicators
from goldless.data.reflex import UNORDERED

MIN_REFLEX_EXCEPTIONS = 5
"""Fewer exceptions than this to a reflex testing algorithm carry almost no information."""

_SIGNIFICANCE_LEVEL = 0.01
# Stricter, so that this third test adds little to the rate at which unrelated tests pass.
_POOLED_SIGNIFICANCE_LEVEL = 0.001
# A test counts as unrelated only if none of its p-values is below this.
_UNRELATED_LEVEL = 0.1


def arrange_pair_tables(products: Floats) -> Floats:
    """Arrange the cross products of `make_result_indicators` as 2x2 tables (2, 2, tests, tests), positives first."""
    test_count = len(products) // 2
    return products.reshape(2, test_count, 2, test_count).transpose(0, 2, 1, 3)


def count_pair_tables(dataset: Dataset) -> Floats:
    """Return each pair's 2x2 table of subjects, in the layout of `arrange_pair_tables`."""
    return _count_tables(dataset.patterns, dataset.pattern_counts)


def _count_tables(patterns: Patterns, counts: Ints) -> Floats:
    indicators = make_result_indicators(patterns)
    return arrange_pair_tables((indicators.T * counts) @ indicators)


@dataclass(frozen=True, eq=False)
class Association:
    tables: Floats
    """From `count_pair_tables`."""
    is_testable: Bools
    """(tests, tests): whether the design could show an association between the two."""
    statistic: Floats
    """(tests, tests): each pair's G², negated where the two tests tend to disagree."""
    pooled_p_value: float
    """Of the covariances of all pairs together, which has power even if each pair has only a few subjects."""
    test_p_values: Floats
    """The same for the pairs of each test."""

    @classmethod
    def from_dataset(cls, dataset: Dataset, quantile: float = 0.5) -> Self:
        """Each graded test is split near its `quantile`."""
        patterns = merge_levels(dataset, dataset.patterns, [quantile])
        tables = _count_tables(patterns, dataset.pattern_counts)
        first, second, total = tables.sum(axis=1), tables.sum(axis=0), tables.sum(axis=(0, 1))
        expected = first[:, None] * second[None] / np.maximum(total, 1)
        excess = tables - expected
        # Half of Yates's (1934) correction approximates the mid-p value; all of it would refuse small studies.
        corrected = expected + np.sign(excess) * np.maximum(np.abs(excess) - 0.25, 0)
        g_squared = 2 * xlogy(corrected, corrected / np.maximum(expected, TINY)).sum(axis=(0, 1))

        # If B is run only when A is positive, A is almost constant among the subjects with both results. If each
        # triggers the other, no subject has two negative results.
        stages = np.unique(dataset.design.stages, axis=0)
        precedes = ((stages[:, :, None] < stages[:, None, :]) | (stages[:, :, None] == UNORDERED)).any(axis=0)
        is_selected = precedes & (precedes.T | (first.min(axis=0) < MIN_REFLEX_EXCEPTIONS))
        is_testable = (total > 0) & ~is_selected & ~is_selected.T & ~np.eye(len(total), dtype=bool)
        statistic = np.sign(excess[0, 0]) * np.maximum(g_squared, 0) * is_testable
        return cls(
            tables, is_testable, statistic, *_test_pooled_covariances(patterns, dataset.pattern_counts, is_testable)
        )

    @property
    def is_absent(self) -> bool:
        """Whether some pair is testable, but neither any one pair nor all of them together are associated."""
        statistic = np.abs(self.statistic[np.triu(self.is_testable)])
        if not len(statistic):
            return False
        strongest_pair = chdtrc(1, statistic.max()) * len(statistic)
        all_pairs = chdtrc(len(statistic), statistic.sum())
        is_pairwise_absent = min(strongest_pair, all_pairs) > _SIGNIFICANCE_LEVEL
        return bool(is_pairwise_absent and self.pooled_p_value > _POOLED_SIGNIFICANCE_LEVEL)

    @property
    def unrelated_tests(self) -> list[int]:
        """The tests that are testable against at least two others, and associated with none."""
        p_values = np.minimum(chdtrc(1, np.abs(self.statistic).max(axis=1)), self.test_p_values)
        return np.flatnonzero((p_values > _UNRELATED_LEVEL) & (self.is_testable.sum(axis=1) > 1)).tolist()


def _test_pooled_covariances(patterns: Patterns, counts: Ints, is_testable: Bools) -> tuple[float, Floats]:
    """Return the p-values of the sum of products of residuals over all testable pairs, and over each test's pairs.

    This is the score test for a random effect that all tests share (Commenges and Jacqmin-Gadda 1997). Residuals are
    taken from each test's overall rate of positives, so a pair with a single subject still contributes.
    """
    has_result = patterns != MISSING
    rate = counts @ (patterns == 1) / np.maximum(counts @ has_result, 1)
    variances = has_result * rate * (1 - rate)

    def sum_products(values: Floats) -> Floats:
        return np.asarray((((values.T * counts) @ values) * is_testable).sum(axis=1))

    moments = [sum_products(each) for each in (has_result * (patterns - rate), variances, variances * (1 - 2 * rate))]
    # Each three results of one subject add 6 times the product of their variances to the third moment of the total.
    first, second, third = ((variances**power).sum(axis=1) for power in (1, 2, 3))
    triple_moment = counts @ (first**3 - 3 * first * second + 2 * third)
    totals = np.sum(moments, axis=1) / 2 + [0, 0, triple_moment]
    excess, variance, third_moment = np.column_stack([totals, moments])
    with np.errstate(all="ignore"):
        p_values = np.nan_to_num(compute_two_sided_p_values(excess, variance, third_moment, variance), nan=1.0)
    return float(p_values[0]), p_values[1:]
