"""Detects reflex testing: tests that were run according to the results of others.

A dataset does not record the order of its tests, so the order is inferred from which results are missing. The first
stage holds the tests whose missingness is unrelated to any result. Stratifying by population and by those results gives
the next stage in the same way, and so on. A spurious stage costs the checks a little power, whereas a missed one causes
false alarms and a wrong rank.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.data.patterns import MISSING, find_distinct_patterns

if TYPE_CHECKING:
    from goldless.data.dataset import Dataset

UNORDERED = -1
"""The stage of tests that trigger each other, as when two testing algorithms are mixed in one population."""

_SIGNIFICANCE_LEVEL = 0.05
# Discrepant resolution is triggered by a disagreement of two tests, which need not show in either one's own result.
_MAX_TESTS_FOR_DISAGREEMENTS = 8


@dataclass(frozen=True)
class _Trigger:
    """The evidence that whether one test was run depends on other results."""

    evidence: float
    """The negative logarithm of a p-value with a Bonferroni correction."""
    is_deterministic: bool
    """Whether some result always led to the test being run, or never did."""

    @property
    def is_significant(self) -> bool:
        return bool(self.evidence > -np.log(_SIGNIFICANCE_LEVEL))


def group_rows(population: Ints, patterns: Patterns) -> tuple[Ints, Ints]:
    """Return a representative row of each distinct (population, pattern), in sorted order, and each row's group."""
    distinct, inverse = find_distinct_patterns(patterns)
    _, representatives, group = np.unique(population * len(distinct) + inverse, return_index=True, return_inverse=True)
    return representatives, group


def find_stages(dataset: Dataset) -> Ints:
    """Return (populations, tests): the stage, from 0, at which each test was run, or UNORDERED."""
    stages = np.zeros((len(dataset.populations), len(dataset.tests)), dtype=np.int64)
    if (dataset.patterns != MISSING).all():
        return stages
    population, results, counts = (
        dataset.cell_population,
        dataset.dichotomized_patterns[dataset.cell_pattern],
        dataset.counts,
    )
    stages[:] = _find_common_stages(population, results, counts)
    if (stages == UNORDERED).any() and len(stages) > 1:
        # Populations may follow different algorithms, each of which has an order.
        for k in np.unique(population):
            cells = population == k
            stages[k] = _find_common_stages(population[cells], results[cells], counts[cells])
    return stages


def _find_common_stages(population: Ints, results: Patterns, counts: Ints) -> Ints:
    """Return each test's stage, assuming that all the populations follow one algorithm."""

    def find_conditional_triggers(tests: Bools, given: Bools) -> list[_Trigger]:
        marginal = _find_triggers(population, results[:, tests], counts)
        if not given.any():
            return marginal
        # After many earlier tests the strata are tiny, but a deterministic rule is visible without stratifying.
        conditional = _find_triggers(group_rows(population, results[:, given])[1], results[:, tests], counts)
        return [
            trigger if trigger.is_significant and trigger.is_deterministic else stratified
            for trigger, stratified in zip(marginal, conditional, strict=True)
        ]

    stages = np.full(results.shape[1], UNORDERED)
    while len(remaining := np.flatnonzero(stages == UNORDERED)):
        triggers = find_conditional_triggers(stages == UNORDERED, given=stages != UNORDERED)
        is_next = [not trigger.is_significant for trigger in triggers]
        if not any(is_next):
            # Running B when A is positive or missing also makes A's missingness weakly related to B's results.
            max_evidence = max(trigger.evidence for trigger in triggers)
            is_next = [not trigger.is_deterministic and trigger.evidence < max_evidence / 2 for trigger in triggers]
        if not any(is_next):
            break
        previous = stages.max()
        stages[remaining[is_next]] = previous + 1
        if previous >= 0:
            # A test may have been deferred only because it seemed to depend on one that has proved to follow it.
            merged = find_conditional_triggers(stages >= previous, given=(stages != UNORDERED) & (stages < previous))
            if not any(trigger.is_significant for trigger in merged):
                stages[remaining[is_next]] = previous
    return stages


def _find_triggers(stratum: Ints, results: Patterns, counts: Ints) -> list[_Trigger]:
    """Test, within strata, whether each test's being run is associated with a condition on the other tests.

    A condition is that one test is positive, or that two tests disagree.
    """
    test_count = results.shape[1]
    is_run = results != MISSING
    conditions = [(j, j) for j in range(test_count)]
    if test_count <= _MAX_TESTS_FOR_DISAGREEMENTS:
        conditions += combinations(range(test_count), 2)
    first, second = np.array(conditions).T
    is_known = is_run[:, first] & is_run[:, second]
    is_met = is_known & np.where(first == second, results[:, first] == 1, results[:, first] != results[:, second])
    indicators = np.concatenate([is_met, is_known], axis=1).astype(np.float64)

    def count_by_stratum(cells: Bools) -> list[Floats]:
        summation = csr_array((counts * cells, (stratum, np.arange(len(counts)))))
        return np.hsplit(np.asarray(summation @ indicators), 2)

    totals = count_by_stratum(np.ones(len(counts), dtype=bool))
    is_partial = is_run.any(axis=0) & ~is_run.all(axis=0)
    triggers = []
    for j in range(test_count):
        is_other = (first != j) & (second != j)
        if not is_partial[j] or not is_other.any():
            triggers.append(_Trigger(0.0, is_deterministic=False))
            continue
        evidence, has_empty_cell = _test_tables(*(n[:, is_other] for n in [*totals, *count_by_stratum(is_run[:, j])]))
        best = evidence.argmax()
        triggers.append(
            _Trigger(evidence[best] - np.log(is_other.sum() * is_partial.sum()), bool(has_empty_cell[best]))
        )
    return triggers


def _test_tables(met: Floats, total: Floats, met_and_run: Floats, run: Floats) -> tuple[Floats, Bools]:
    """Test 2x2 tables of a condition against a test being run, given as counts (strata, conditions).

    Return each condition's -log p, and whether one of its four cells is empty in every stratum.
    """
    size = np.maximum(total, 1)
    excess = np.abs((met_and_run - met * run / size).sum(axis=0))
    variance = (met * (total - met) * run * (total - run) / (size**2 * np.maximum(total - 1, 1))).sum(axis=0)
    variance = np.maximum(variance, 1e-12)
    # Bennett's (1962) bound on the statistic of Mantel and Haenszel (1959): a normal tail overstates small counts.
    evidence = (variance + excess) * np.log1p(excess / variance) - excess

    # If a test was run for only one value of a condition, the exact hypergeometric probability is far smaller.
    for group, group_and_run in (met, met_and_run), (total - met, run - met_and_run):
        is_exclusive = (group_and_run == run).all(axis=0)
        n, m, r = total[:, is_exclusive], group[:, is_exclusive], run[:, is_exclusive]
        exact = (gammaln(n + 1) - gammaln(n - r + 1) - gammaln(m + 1) + gammaln(m - r + 1)).sum(axis=0)
        evidence[is_exclusive] = np.maximum(evidence[is_exclusive], exact)
    cells = [met_and_run, run - met_and_run, met - met_and_run, total - met - run + met_and_run]
    return evidence, (np.sum(cells, axis=1) == 0).any(axis=0)
