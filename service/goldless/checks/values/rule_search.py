"""Searches for a threshold rule of other tests that reproduces a test's results.

All subsets of up to 8 other tests are tried. With more tests, the search covers all subsets of the 8 with the largest
regression coefficients, every prefix of that ranking, and the largest sets that an OR and an AND allow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from math import comb, log

import numpy as np

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.checks.values.identical_tests import AGREEMENTS_PER_EXCEPTION
from goldless.checks.values.rule_evidence import compute_class_evidence, compute_upper_tail
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.randomness import make_rng

_SIGNIFICANCE_LEVEL = 0.05
_EXHAUSTIVE_INPUT_COUNT = 8
_EVALUATED_RULE_COUNT = 3
_FIRST_CHUNK_SIZE = 32
# A dataset with more distinct patterns is searched on a random sample of this many subjects.
_MAX_PATTERNS = 4000
_MIN_CLASS_SIZE = 5
# One error of any input is an exception to an OR or an AND, and separate tests are assumed to make at least these.
_MIN_FALSE_POSITIVE_RATE, _MIN_FALSE_NEGATIVE_RATE = 0.002, 0.02
_MAX_ASSUMED_ERRORS_PER_DISAGREEMENT = 0.2
# With more of the inputs missing, rules of the available results are tried too.
_SPARSE_FRACTION = 0.2
_MAX_UNTESTED_FRACTION = 0.05


@dataclass(frozen=True)
class Derivation:
    target: int
    inputs: tuple[int, ...]
    negated_inputs: frozenset[int]
    quantifier: str
    """How many inputs must be positive, such as "all" or "at least 2"."""
    subject_count: int
    exception_count: int


@dataclass(frozen=True, eq=False)
class _Rule:
    inputs: Bools
    quantifier: str
    min_positives: Ints
    """For each row, the number of positive inputs from which the rule is positive."""
    min_negatives: Ints
    """For each row, the number of negative inputs from which the rule is negative."""
    skips_missing: bool = False
    """Whether the rule applies to the available results. Otherwise a missing input is an unknown result."""


def find_derivations(dataset: Dataset, targets: Sequence[int]) -> Iterator[Derivation]:
    """Return the best supported derivation of each of `targets` that has a significant one."""
    patterns, counts = dataset.patterns, dataset.pattern_counts
    if len(dataset.tests) < 3:
        return
    if len(patterns) > _MAX_PATTERNS:
        counts = make_rng(0, "derived tests").binomial(counts, _MAX_PATTERNS / dataset.subject_count)
        patterns, counts = patterns[counts > 0], counts[counts > 0]
    has_result = patterns != MISSING
    residuals = has_result * (patterns - counts @ (patterns == 1) / np.maximum(counts @ has_result, 1))
    covariance = (residuals.T * counts) @ residuals
    # Row j of the precision matrix gives the regression of test j on all the others. The ridge keeps it finite.
    precision = np.linalg.inv(covariance + np.eye(len(covariance)))
    misfit = counts[:, None] * (residuals @ precision) ** 2
    for target in targets:
        rows = np.flatnonzero(has_result[:, target])
        rows = rows[np.argsort(-misfit[rows, target])]
        is_negated = covariance[target] < 0
        search = _Search(
            np.where(is_negated & has_result[rows], 1 - patterns[rows], patterns[rows]), counts[rows], target
        )
        if search.class_sizes.min() < _MIN_CLASS_SIZE:
            continue
        ranking = np.argsort(np.where(is_negated, -1, 1) * precision[target])
        rules = [
            *search.find_subset_rules(ranking[ranking != target]),
            *search.find_sparse_rules(dataset.design.reflex),
        ]
        scores = {rule: search.score_rule(rule) for rule in rules if not _is_selective(dataset, target, rule.inputs)}
        if scores and scores[best := max(scores, key=scores.__getitem__)] > -log(_SIGNIFICANCE_LEVEL):
            yield Derivation(
                target,
                tuple(np.flatnonzero(best.inputs).tolist()),
                frozenset(np.flatnonzero(best.inputs & is_negated).tolist()),
                best.quantifier,
                *search.count_subjects_and_exceptions(best),
            )


def _is_selective(dataset: Dataset, target: int, inputs: Bools) -> bool:
    """Return whether `target` is a reflex test, whose subjects were selected in a way that can exclude exceptions."""
    if not dataset.design.reflex[target]:
        return False
    counts = dataset.pattern_counts * (dataset.patterns[:, inputs] != MISSING).all(axis=1)
    return bool(counts @ (dataset.patterns[:, target] == MISSING) >= _MAX_UNTESTED_FRACTION * counts.sum())


@cache
def _enumerate_subsets(size: int) -> Bools:
    return enumerate_patterns(size).astype(bool)


@cache
def _compute_penalty(test_count: int, input_count: int) -> float:
    """Return the logarithm of the number of sets of 2 to `input_count` other tests."""
    return log(sum(comb(test_count - 1, size) for size in range(2, input_count + 1)))


class _Search:
    """The subjects with a result of the target test, with the rows that are most likely to refute a rule first."""

    def __init__(self, patterns: Patterns, counts: Ints, target: int) -> None:
        self._counts, self._target = counts, target
        self._is_positive = patterns[:, target] == 1
        self._class_counts = np.array([~self._is_positive, self._is_positive]) * counts
        self.class_sizes = self._class_counts.sum(axis=1)
        self._max_exceptions = self.class_sizes.min() // AGREEMENTS_PER_EXCEPTION
        self._has_result = patterns != MISSING
        # 1 where a test differs from the target, 0 where it agrees, or MISSING.
        self._errors = np.where(self._has_result, patterns != patterns[:, [target]], MISSING).astype(np.int8)
        self._error_counts = self._class_counts @ (self._errors == 1).astype(np.float64)
        self._result_counts = self._class_counts @ self._has_result.astype(np.float64)
        self._is_other = np.arange(patterns.shape[1]) != target
        # The inputs that an OR, then an AND, could have.
        self._nested_inputs = (self._error_counts <= self._max_exceptions) & self._is_other

    def find_subset_rules(self, ranking: Ints) -> Iterator[_Rule]:
        """Return the most promising of the k-of-n rules that have few enough exceptions."""
        subsets = self._list_subsets(ranking)
        sizes = subsets.sum(axis=1)
        subset_index, min_positives = np.nonzero(np.arange(sizes.max()) < sizes[:, None])
        # The number of errors that makes an exception: (negative then positive target, rules).
        thresholds = np.array([min_positives + 1, sizes[subset_index] - min_positives])
        surviving = self._filter_rules(subsets, subset_index, thresholds)
        inputs, thresholds = subsets[subset_index[surviving]], thresholds[:, surviving]
        if not len(inputs):
            return
        # The expected exceptions, ignoring missing results, approximate the evidence at a fraction of its cost.
        rates = self._error_counts / np.maximum(self._result_counts, 1)
        coverage = self._result_counts / self.class_sizes[:, None]
        expected = sum(
            size * (inputs @ coverage[c] / inputs.sum(axis=1)) * compute_upper_tail(rates[c] * inputs, thresholds[c])
            for c, size in enumerate(self.class_sizes)
        )
        penalties = np.array([_compute_penalty(len(self._is_other), size) for size in inputs.sum(axis=1).tolist()])
        for index in np.argsort(penalties - 2 * expected)[:_EVALUATED_RULE_COUNT]:
            k, min_negatives = thresholds[:, index].tolist()
            quantifier = "any" if k == 1 else "all" if min_negatives == 1 else f"at least {k}"
            yield _Rule(inputs[index], quantifier, *np.outer([k, min_negatives], np.ones_like(self._counts)))

    def find_sparse_rules(self, is_reflex: Bools) -> Iterator[_Rule]:
        """Return the rules of the available results, such as a consensus of raters, that have few enough exceptions."""
        for quantifier, inputs in zip(("any", "all", "most"), (*self._nested_inputs, self._is_other), strict=True):
            available = self._has_result[:, inputs].sum(axis=1)
            is_sparse = self._counts @ available < (1 - _SPARSE_FRACTION) * self._counts.sum() * inputs.sum()
            if not is_sparse or is_reflex[inputs].any():
                continue
            one, every, majority = np.ones_like(available), np.maximum(available, 1), available // 2 + 1
            thresholds = {"any": (one, every), "all": (every, one), "most": (majority, majority)}[quantifier]
            rule = _Rule(inputs, quantifier, *thresholds, skips_missing=True)
            if self.count_subjects_and_exceptions(rule)[1] <= self._max_exceptions:
                yield rule

    def count_subjects_and_exceptions(self, rule: _Rule) -> tuple[int, int]:
        thresholds = np.where(self._is_positive, rule.min_negatives, rule.min_positives)
        is_exception = (self._errors[:, rule.inputs] == 1).sum(axis=1) >= thresholds
        return int(self._counts.sum()), int(self._counts @ is_exception)

    def score_rule(self, rule: _Rule) -> float:
        """Return the log likelihood ratio, less a Bonferroni penalty for the search."""
        input_count, errors = int(rule.inputs.sum()), self._errors[:, rule.inputs]
        evidence = assumed_errors = 0.0
        for rows, thresholds, min_error_rate in (
            (~self._is_positive, rule.min_positives, _MIN_FALSE_POSITIVE_RATE),
            (self._is_positive, rule.min_negatives, _MIN_FALSE_NEGATIVE_RATE),
        ):
            is_input = errors[rows] != MISSING if rule.skips_missing else np.ones((1, input_count), dtype=bool)
            evidence += compute_class_evidence(errors[rows], self._counts[rows], thresholds[rows], is_input)
            decisive_results = (thresholds[rows] == 1) * (errors[rows] != MISSING).sum(axis=1)
            assumed_errors += min_error_rate * float(self._counts[rows] @ decisive_results)
        if not self.count_subjects_and_exceptions(rule)[1]:
            # Capped, because tests that almost never disagree may really have a lower error rate.
            disagreements = self._error_counts.sum(axis=0)[rule.inputs].min()
            evidence += min(assumed_errors, _MAX_ASSUMED_ERRORS_PER_DISAGREEMENT * disagreements)
        if rule.skips_missing:
            return evidence - log(len(rule.inputs) * comb(len(rule.inputs) - 1, input_count))
        return evidence - _compute_penalty(len(rule.inputs), input_count)

    def _list_subsets(self, ranking: Ints) -> Bools:
        """Return the masks (subsets, tests) of the sets of at least two inputs to try."""
        leading = ranking[:_EXHAUSTIVE_INPUT_COUNT]
        subsets = np.zeros((2 ** len(leading), len(self._is_other)), dtype=bool)
        subsets[:, leading] = _enumerate_subsets(len(leading))
        if len(ranking) > len(leading):
            prefixes = np.zeros((len(ranking), len(self._is_other)), dtype=bool)
            prefixes[:, ranking] = np.tri(len(ranking), dtype=bool)
            subsets = np.concatenate([subsets, prefixes[len(leading) :], self._nested_inputs])
        return subsets[subsets.sum(axis=1) > 1]

    def _filter_rules(self, subsets: Bools, subset_index: Ints, thresholds: Ints) -> Ints:
        """Return the indices of the rules with few enough exceptions. Most are refuted by the first chunk of rows."""
        surviving = np.arange(len(subset_index))
        exception_counts: Floats = np.zeros(len(surviving))
        start, stop = 0, _FIRST_CHUNK_SIZE
        while start < len(self._counts) and len(surviving):
            rows = slice(start, stop)
            used, inverse = np.unique(subset_index[surviving], return_inverse=True)
            error_counts = (subsets[used].astype(np.float32) @ (self._errors[rows] == 1).T).astype(np.int8)
            row_thresholds = thresholds.T[surviving].astype(np.int8)[:, self._is_positive[rows].astype(np.int64)]
            exception_counts[surviving] += (error_counts[inverse] >= row_thresholds) @ self._counts[rows].astype(float)
            surviving = surviving[exception_counts[surviving] <= self._max_exceptions]
            start, stop = stop, 4 * stop
        return surviving
