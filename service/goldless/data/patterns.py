"""Patterns: rows with one result for each test. A result is a level from 0 (the most negative), or MISSING."""

import numpy as np

from goldless.arrays import Floats, Ints, Patterns

MISSING = -1


def find_distinct_patterns(results: Patterns) -> tuple[Patterns, Ints]:
    """Return the distinct rows in sorted order, and each row's index among them."""
    radix = int(results.max(initial=1)) - MISSING + 1
    if radix ** results.shape[1] > np.iinfo(np.int64).max:
        patterns, inverse = np.unique(results, axis=0, return_inverse=True)
        return patterns, inverse.ravel()
    keys = np.zeros(len(results), dtype=np.int64)
    for column in results.T:
        keys *= radix
        keys += column
    distinct_keys, inverse = np.unique(keys, return_inverse=True)
    source_rows = np.empty(len(distinct_keys), dtype=np.int64)
    source_rows[inverse] = np.arange(len(results))
    return results[source_rows], inverse


def enumerate_patterns(test_count: int) -> Patterns:
    """Return all 2^test_count complete binary patterns."""
    return ((np.arange(2**test_count)[:, None] >> np.arange(test_count - 1, -1, -1)) & 1).astype(np.int8)


def make_result_indicators(patterns: Patterns) -> Floats:
    """Return (patterns, 2 * tests): 1 where a binary test is positive, then 1 where it is negative."""
    return np.concatenate([patterns == 1, patterns == 0], axis=1).astype(np.float64)
