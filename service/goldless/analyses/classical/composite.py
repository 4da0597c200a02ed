"""Accuracy against a composite reference standard (Alonzo and Pepe 1999), or against one test taken as perfect."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from goldless.analyses.classical.estimates import EstimateLayout, divide
from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.results.classical import Classified, CrossTable
from goldless.study.rules import Rule

UNDECIDED = MISSING


def classify_patterns(patterns: Patterns, rule: Rule) -> Ints:
    """Return 1 or 0 where no missing result could change the rule's classification, and UNDECIDED elsewhere."""
    results = patterns[:, list(rule.tests)]
    min_positives, max_positives = (results == 1).sum(axis=1), (results != 0).sum(axis=1)
    return np.where(min_positives >= rule.threshold, 1, np.where(max_positives < rule.threshold, 0, UNDECIDED))


class CompositeReference:
    """A rule applied to a dataset. Its estimates are ratios of sums of counts: one sparse product for a resample."""

    def __init__(self, layout: EstimateLayout, rule: Rule, exclude_judged_test: bool = False) -> None:
        self.layout = layout
        self.dataset = dataset = layout.dataset
        test_count, population_count = len(dataset.tests), len(dataset.populations)
        self._rule_by_test = [
            replace(rule, tests=tuple(k for k in rule.tests if k != j)) if exclude_judged_test else rule
            for j in range(test_count)
        ]
        statuses = {
            each: classify_patterns(dataset.patterns, each)[dataset.cell_pattern]
            for each in {rule, *self._rule_by_test}
        }
        self.status = statuses[rule]
        """The classification of each cell."""
        self.status_for_test = np.array([statuses[each] for each in self._rule_by_test])
        """(tests, cells): the classification that each test is compared with."""
        self._group_count = population_count if layout.has_predictive_values else 1
        results = dataset.cell_results.T
        test, cell = np.nonzero((results != MISSING) & (self.status_for_test != UNDECIDED))
        entry = 2 * self.status_for_test[test, cell] + results[test, cell]
        row = (entry * test_count + test) * self._group_count + dataset.cell_population[cell] % self._group_count
        self._cross_table_sums = self._make_summation_matrix(row, cell, 4 * test_count * self._group_count)
        decided = np.flatnonzero(self.status != UNDECIDED)
        row = self.status[decided] * population_count + dataset.cell_population[decided]
        self._status_sums = self._make_summation_matrix(row, decided, 2 * population_count)

    def _make_summation_matrix(self, row: Ints, cell: Ints, row_count: int) -> csr_array[np.float64]:
        return csr_array((np.ones(len(cell)), (row, cell)), shape=(row_count, len(self.dataset.counts)))

    def _count_successes_and_trials(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the numerator and the denominator of each estimate, for each column of `counts`."""
        tables = np.asarray(self._cross_table_sums @ counts).reshape(4, len(self.dataset.tests), self._group_count, -1)
        true_negative, false_positive, false_negative, true_positive = tables
        negative, positive = np.split(np.asarray(self._status_sums @ counts), 2)
        stack = self.layout.stack
        successes = stack(positive, true_positive.sum(1), true_negative.sum(1), true_positive, true_negative)
        failures = stack(negative, false_negative.sum(1), false_positive.sum(1), false_positive, false_negative)
        return successes, successes + failures

    def count_observed(self) -> tuple[Floats, Floats]:
        """Return the numerator and the denominator of each estimate in the dataset itself."""
        successes, trials = self._count_successes_and_trials(self.dataset.counts[:, None].astype(np.float64))
        return successes[:, 0], trials[:, 0]

    def compute_estimates(self, counts: Floats) -> Floats:
        return divide(*self._count_successes_and_trials(counts))

    def find_perfect_by_construction(self) -> Bools:
        """Return the mask of estimates that are 100% for any data, because the test alone can decide the reference."""
        rules = list(enumerate(self._rule_by_test))
        no_false_positives = np.array([[j in rule.tests and rule.threshold == 1] for j, rule in rules])
        no_false_negatives = np.array([[j in rule.tests and rule.threshold == len(rule.tests)] for j, rule in rules])
        population_count = len(self.dataset.populations)
        ppv, npv = (
            np.repeat(mask, population_count, axis=1)[..., None] for mask in (no_false_positives, no_false_negatives)
        )
        prevalence = np.zeros((population_count, 1))
        return self.layout.stack(prevalence, no_false_negatives, no_false_positives, ppv, npv)[:, 0] > 0

    def count_cross_tables(self) -> dict[str, CrossTable]:
        """Return each test's 2x2 table against the reference, summed over populations."""
        tables = (self._cross_table_sums @ self.dataset.counts).reshape(4, len(self.dataset.tests), -1).sum(axis=2)
        return {test: CrossTable(*map(int, counts)) for test, counts in zip(self.dataset.tests, tables.T, strict=True)}

    def count_classified(self) -> dict[str, Classified]:
        """Return how many subjects of each population the reference classifies as positive, negative or neither."""
        negative, positive = (self._status_sums @ self.dataset.counts).astype(np.int64).reshape(2, -1)
        undecided = self.dataset.population_sizes - positive - negative
        counts = map(Classified, positive.tolist(), negative.tolist(), undecided.tolist(), strict=False)
        return dict(zip(self.dataset.populations, counts, strict=True))
