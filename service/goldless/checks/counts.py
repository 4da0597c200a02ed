"""Tables of counts that several checks share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import get_level_bounds


def sum_by_group(group: Ints, values: Floats, group_count: int) -> Floats:
    """Sum the rows of `values` (rows, columns) in each group: (groups, columns)."""
    summation = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), shape=(group_count, len(group)))
    return np.asarray(summation @ values)


def count_tested(dataset: Dataset) -> Floats:
    """Return the number of subjects with a result: (populations, tests)."""
    counts = (dataset.cell_results != MISSING) * dataset.counts[:, None].astype(np.float64)
    return sum_by_group(dataset.cell_population, counts, len(dataset.populations))


def get_middle_levels(codes: Patterns, level_count: int) -> Ints:
    """Return the level of each result, or the middle one of a censored result's; MISSING stays so."""
    return np.where(codes == MISSING, MISSING, np.add(*get_level_bounds(level_count))[codes] // 2)


def count_levels(dataset: Dataset, test: int) -> Floats:
    """Return the number of results at each of a test's levels."""
    levels = get_middle_levels(dataset.patterns[:, test], dataset.level_counts[test])
    return np.bincount(levels - MISSING, dataset.pattern_counts, dataset.level_counts[test] - MISSING)[1:].astype(float)


def merge_levels(dataset: Dataset, patterns: Patterns, quantiles: Iterable[float]) -> Patterns:
    """Return `patterns` with each graded test's levels merged, keeping the thresholds nearest to the `quantiles`."""
    if not dataset.graded_tests:
        return patterns
    merged, fractions = patterns.copy(), np.array(list(quantiles))
    for test in dataset.graded_tests:
        cumulative = np.cumsum(count_levels(dataset, test))
        distances = np.abs(cumulative[:-1, None] - fractions * cumulative[-1])
        # A threshold with no results on one side separates nothing.
        distances[(cumulative[:-1] == 0) | (cumulative[:-1] == cumulative[-1])] = np.inf
        levels = get_middle_levels(patterns[:, test], dataset.level_counts[test])
        merged_levels = np.searchsorted(np.unique(distances.argmin(axis=0)), levels)
        merged[:, test] = np.where(levels == MISSING, MISSING, merged_levels)
    return merged


def group_by_covariate(values: NDArray[Any], counts: Ints, group_count: int) -> Ints:
    """Return each row's level of a categorical covariate, or its quantile group of a numeric one."""
    distinct, index = np.unique(values, return_inverse=True)
    if not np.issubdtype(values.dtype, np.number) or len(distinct) <= group_count:
        return index
    return (compute_mid_ranks(values, counts) * group_count).astype(np.int64)


def compute_mid_ranks(values: NDArray[Any], counts: Ints) -> Floats:
    """Return each row's rank among the subjects, from 0 to 1."""
    _, index = np.unique(values, return_inverse=True)
    fractions = np.bincount(index, counts) / counts.sum()
    return np.asarray((np.cumsum(fractions) - fractions / 2)[index])
