"""Score tests for an accuracy that differs between populations (Liang 1987; Commenges et al. 1994).

A subject's term is the test's residual in the class, weighted by the probability of belonging to it, less its
regression on the score of the prevalence. A pattern's probability is linear in the prevalence, so the term has mean 0
in both classes, and a population's sum does not depend on how well its prevalence is known. The statistic is a weighted
sum of the squares of those sums. Its moments come from the terms of all the populations together.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from goldless.arrays import TINY, Floats, Ints
from goldless.checks.counts import count_tested
from goldless.checks.parameter_roles import list_targets
from goldless.checks.posterior.reference_rows import ReferenceRows
from goldless.checks.posterior.residuals import compute_residuals
from goldless.checks.tails import compute_gamma_tail
from goldless.data.patterns import MISSING, find_distinct_patterns
from goldless.draws.quantiles import thin_draws
from goldless.models.classes import CLASS_ACCURACY, CLASSES, Accuracy
from goldless.models.likelihood import RowModel
from goldless.models.model import ACCURACIES
from goldless.study import Study

# The weights are the most powerful against log odds with this variance between populations.
_ALTERNATIVE_VARIANCE = 0.5
# Populations that ran the same tests share their moments. Smaller sets of them are merged.
_MIN_GROUP_SIZE = 50
_MIN_WORKING_PREVALENCE = 1e-3
_MIN_VARIANCE = 1e-9
# What remains of a score that others span is rounding error.
_MIN_SCORE_VARIANCE = 1e-24
# Fitting absorbs at most two degrees of freedom in a group, which matter only with few populations.
_MAX_ABSORPTION_POPULATIONS = 30
_MAX_ABSORPTION_P_VALUE = 0.25
_ABSORPTION_ELEMENTS = 300_000
_ABSORPTION_DRAWS = (50, 1000)
_ABSORBED_WEIGHT = 0.8


@dataclass(frozen=True)
class Heterogeneity:
    accuracy: Accuracy
    test: int
    p_value: float
    """Not corrected for multiplicity."""
    sd: float
    """A rough estimate of the accuracy's standard deviation between populations."""


@dataclass(frozen=True, eq=False)
class _PopulationSums:
    """Each array has one entry for each population that has information."""

    total: Floats
    squares: Floats
    variance: Floats
    third_moment: Floats
    slope: Floats
    """The derivative of the expected total by the accuracy."""
    size: Floats


def measure_heterogeneity(study: Study, theta: Floats, centre: Floats, reference: ReferenceRows) -> list[Heterogeneity]:
    """Test each accuracy that the model holds equal in populations that could show a difference."""
    return list(_HeterogeneityTests(study, theta, centre, reference).run())


class _HeterogeneityTests:
    """The rows are the observed cells, then the simulated ones, which supply patterns too rare to have occurred."""

    def __init__(self, study: Study, theta: Floats, centre: Floats, reference: ReferenceRows) -> None:
        dataset = study.dataset
        self._study, self._theta, self._centre = study, theta, centre
        self._subjects = study.subjects.take(np.concatenate([np.arange(len(dataset.counts)), reference.cells]))
        self._population = self._subjects.population
        self._patterns = np.concatenate([dataset.cell_results, reference.patterns])
        self._counts = np.pad(dataset.counts.astype(np.float64), (0, len(reference.counts)))
        simulated_counts = reference.counts * min(dataset.subject_count / reference.counts.sum(), 1.0)
        self._all_counts: Floats = np.concatenate([dataset.counts, simulated_counts], dtype=np.float64)
        is_tested = count_tested(dataset) > 0
        # A single test's results can always be explained by the prevalence.
        self._is_informative = is_tested & (is_tested.sum(axis=1, keepdims=True) > 1)
        group = find_distinct_patterns(is_tested.astype(np.int8))[1]
        is_large = np.bincount(group, dataset.population_sizes)[group] >= _MIN_GROUP_SIZE
        self._population_group = np.unique(np.where(is_large, group, -1), return_inverse=True)[1]
        self._group = self._population_group[self._population]

        self._rows = RowModel(study.model, self._subjects, self._patterns)
        class_probabilities = np.hstack(self._rows.compute_class_probabilities(centre)).T
        prevalence = self._rows.compute_prevalence(centre)[:, 0]
        working = self._average(self._group, prevalence, self._counts).clip(
            _MIN_WORKING_PREVALENCE, 1 - _MIN_WORKING_PREVALENCE
        )
        joint, working_joint = (np.array([each, 1 - each]) * class_probabilities for each in (prevalence, working))
        self._working_probability = np.maximum(working_joint.sum(axis=0), TINY)
        self._membership = joint / np.maximum(joint.sum(axis=0), TINY)
        self._working_membership = working_joint / self._working_probability
        self._prevalence_score = self._working_membership[0] - working

    @staticmethod
    def _average(group: Ints, values: Floats, weights: Floats) -> Floats:
        """Return, for each cell, the weighted mean of `values` in its group."""
        return np.asarray((np.bincount(group, weights * values) / np.maximum(np.bincount(group, weights), TINY))[group])

    def _regress(self, group: Ints, values: Floats, predictor: Floats, weights: Floats) -> Floats:
        """Return, for each row, the slope of `values` on `predictor` in its group."""
        covariance, variance = (self._average(group, each * predictor, weights) for each in (values, predictor))
        return np.divide(covariance, variance, out=np.zeros_like(variance), where=variance > _MIN_SCORE_VARIANCE)

    def _remove_scores(self, values: Floats, scores: list[Floats], weights: Floats) -> Floats:
        """Return the residuals of `values` from the `scores`, which are orthogonal within each group."""
        for score in scores:
            values = values - score * self._regress(self._group, values, score, weights)
        return values

    def run(self) -> Iterator[Heterogeneity]:
        model, accuracies = self._study.model, list(CLASS_ACCURACY.values())
        residuals = [compute_residuals(model, self._subjects, self._patterns, self._centre, name) for name in CLASSES]
        varying = [
            (ACCURACIES.index(target.on), target.test)
            for target in list_targets(self._study)
            if target.test is not None and len(target.local_rows)
        ]
        # The scores of all that already differs between populations.
        local_scores = [self._prevalence_score]
        for index, test in varying:
            score = self._working_membership[index] * residuals[index][:, test]
            local_scores.append(self._remove_scores(score, local_scores, self._all_counts))
        for index, test in product(range(len(CLASSES)), range(len(model.tests))):
            if (index, test) not in varying and (
                result := self._test(index, test, residuals[index][:, test], local_scores)
            ):
                yield Heterogeneity(accuracies[index], test, *result)

    def _test(
        self, class_index: int, test: int, residual: Floats, local_scores: list[Floats]
    ) -> tuple[float, float] | None:
        is_informative = self._is_informative[self._population, test]
        counts, all_counts = self._counts * is_informative, self._all_counts * is_informative
        has_result = self._patterns[:, test] != MISSING
        category = 2 * self._group + has_result

        def compute_expectation(values: Floats, weights: Floats) -> Floats:
            by_class = [self._average(category, values, weights * each) * each for each in self._membership]
            return np.asarray(by_class[0] + by_class[1])

        terms = self._remove_scores(self._working_membership[class_index] * residual, local_scores, all_counts)
        membership = self._membership[class_index]
        slope = membership * self._regress(category, terms, residual, all_counts * membership)
        variances = [compute_expectation(terms**2, weights) for weights in (counts, all_counts - counts)]
        variance = max(variances, key=lambda each: float(counts @ each))
        # The squares are scaled to the same total, so that subtracting them only moves variance between populations.
        squares = terms**2 * (counts @ variance) / max(counts @ terms**2, TINY)
        columns = [terms, squares, variance, compute_expectation(terms**3, all_counts), slope, has_result]
        totals = np.array([np.bincount(self._population, counts * each, len(self._is_informative)) for each in columns])
        is_used = totals[2] > _MIN_VARIANCE
        sums = _PopulationSums(*totals[:, is_used])
        if is_used.sum() < 2 or not sums.slope.any():
            return None
        result = _test_sums(sums, np.zeros((len(sums.total), 1)))
        if result[0] < _MAX_ABSORPTION_P_VALUE and len(is_used) <= _MAX_ABSORPTION_POPULATIONS:
            return _test_sums(sums, self._compute_expected_totals(terms, counts, all_counts)[is_used])
        return result

    @cached_property
    def _importance_weights(self) -> list[Floats]:
        """For each class, the ratio of each cell's probability to its working one: (cells, the centre and draws)."""
        draws = thin_draws(self._theta, np.clip(_ABSORPTION_ELEMENTS / len(self._counts), *_ABSORPTION_DRAWS))
        probabilities = self._rows.compute_class_probabilities(np.hstack([self._centre, draws]))
        return [np.divide(each, self._working_probability[:, None], out=each) for each in probabilities]

    def _compute_expected_totals(self, terms: Floats, counts: Floats, all_counts: Floats) -> Floats:
        """Return each population's expected total under each draw, less that at the centre: (populations, draws)."""
        is_in_group = self._group == np.arange(self._population_group.max() + 1)[:, None]
        expected = np.zeros((len(self._is_informative), self._importance_weights[0].shape[1]))
        for membership, ratios in zip(self._membership, self._importance_weights, strict=True):
            means = (is_in_group * all_counts * terms) @ ratios / np.maximum((is_in_group * all_counts) @ ratios, TINY)
            expected += (
                np.bincount(self._population, counts * membership, len(expected))[:, None]
                * means[self._population_group]
            )
        return expected[:, 1:] - expected[:, :1]


def _test_sums(sums: _PopulationSums, expected: Floats) -> tuple[float, float]:
    """Return the p-value, and the standard deviation of the accuracy, given the `expected` totals under each draw.

    The standardized totals have the covariance I - F F', where F holds a shift of the accuracy in all populations,
    which is no heterogeneity, and the directions that fitting the other parameters absorbs.
    """
    sd = np.sqrt(sums.variance)
    shift = sums.slope / sd / np.linalg.norm(sums.slope / sd)
    standardized = np.column_stack([sums.total, expected]) / sd[:, None]
    standardized -= np.outer(shift, shift @ standardized)
    mean = standardized[:, 1:].mean(axis=1)
    directions, singular_values, _ = np.linalg.svd(standardized[:, 1:] - mean[:, None], full_matrices=False)
    absorbed = _ABSORBED_WEIGHT * np.minimum(singular_values**2 / expected.shape[1], 1)
    factor = np.column_stack([shift, directions * np.sqrt(absorbed)])
    remaining = 1 - (factor**2).sum(axis=1)

    # The weights depend on the sizes alone: a small population's own variance follows its results.
    weights = 1 / (sums.size * sums.variance.sum() / sums.size.sum() + 1 / _ALTERNATIVE_VARIANCE)
    scale = weights * sums.variance
    # Without each subject's own square, one unusual subject cannot make a population unusual.
    statistic = scale @ (standardized[:, 0] - mean) ** 2 - (weights * remaining) @ (sums.squares - sums.variance)
    first, second, third = ((factor.T * scale**power) @ factor for power in (1, 2, 3))
    excess = statistic - scale.sum() + np.trace(first)
    variance = 2 * ((scale**2).sum() - 2 * np.trace(second) + np.trace(first @ first))
    third_moment = 8 * ((scale**3).sum() - 3 * np.trace(third - first @ second) - np.trace(first @ first @ first))
    third_moment += 4 * (weights * remaining) ** 3 @ sums.third_moment**2
    if variance <= _MIN_VARIANCE**2:
        return 1.0, 0.0
    p_value = compute_gamma_tail(excess / np.sqrt(variance), third_moment / variance**1.5)
    return float(p_value), float(np.sqrt(max(excess, 0) / (weights @ sums.slope**2)))
