"""One class of a model, prepared for rows of subjects and their results."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from goldless.arrays import Bools, Floats, Ints, Patterns, find_distinct_rows
from goldless.data.patterns import MISSING
from goldless.data.scales import get_level_bounds
from goldless.data.subjects import Subjects
from goldless.models.classes import ClassName
from goldless.models.dependence.class_model import ClassModel
from goldless.models.dependence.intervals import ONE, ZERO, Intervals
from goldless.models.indexing import Gather
from goldless.models.predictors import Regression

if TYPE_CHECKING:
    from goldless.models.model import Model


class VaryingExceedances:
    """A varying test's probabilities of exceeding a threshold in one class: one for each of `subjects`.

    With `results`, they are the probabilities of those results of a binary test. `positive` holds the base values.
    """

    def __init__(
        self,
        model: Model,
        class_name: ClassName,
        test: int,
        subjects: Subjects,
        thresholds: Ints,
        results: Patterns | None = None,
    ) -> None:
        predictor = model.accuracy_predictors[class_name][test]
        self._sign = 1 if class_name == "diseased" else -1
        self._is_by_population = len(predictor.population_rows) > 0
        base_rows = (
            predictor.population_rows[subjects.population]
            if self._is_by_population
            else model.threshold_rows[test][thresholds]
        )
        self._regression = Regression(predictor, subjects, base_rows, self._sign, results)

    def _get_base(self, theta: Floats, positive: Floats) -> Floats:
        rows = self._regression.base.used
        return positive[rows] if not self._is_by_population else theta[rows] if self._sign > 0 else 1 - theta[rows]

    def evaluate(self, theta: Floats, positive: Floats) -> Floats:
        return self._regression.evaluate(self._get_base(theta, positive), theta)

    def compute_reciprocals(self, theta: Floats, positive: Floats) -> Floats:
        return self._regression.compute_reciprocals(self._get_base(theta, positive), theta)

    def pull_back(
        self, grad_log_odds: Floats, theta: Floats, positive: Floats, grad_theta: Floats, grad_positive: Floats
    ) -> None:
        grad_base = self._regression.pull_back(grad_log_odds, self._get_base(theta, positive), grad_theta)
        if self._is_by_population:
            grad_theta[self._regression.base.used] += self._sign * grad_base
        else:
            grad_positive[self._regression.base.used] += grad_base


def _find_thresholds(codes: Patterns, level_count: int) -> Ints:
    """Return (2, rows): the thresholds below and above each result, or ONE and ZERO at the ends of the scale."""
    lowest, highest = (bound[codes] for bound in get_level_bounds(level_count))
    return np.array([np.where(lowest > 0, lowest - 1, ONE), np.where(highest < level_count - 1, highest, ZERO)])


def make_intervals(
    model: Model,
    class_name: ClassName,
    patterns: Patterns,
    profiles: Sequence[tuple[int, Subjects, Ints]] = (),
) -> tuple[Intervals, Sequence[VaryingExceedances]]:
    """Return the rows' results as intervals, and the sources of the values that follow the base values.

    `profiles` has each varying test, its distinct subjects, and each row's index among them.
    """
    if not (profiles or model.graded):
        return Intervals(patterns), ()
    bounds, binary_values, varying = {}, {}, []
    value_tests = [model.threshold_tests[len(model.tests) :]]
    for test, family in model.graded.items():
        thresholds = _find_thresholds(patterns[:, test], family.level_count)
        bounds[test] = np.where(thresholds >= 0, model.threshold_rows[test][thresholds], thresholds)
    for test, subjects, profile in profiles:
        start, threshold_count = len(model.tests) + sum(map(len, value_tests)), model.level_counts[test] - 1
        thresholds = _find_thresholds(patterns[:, test], threshold_count + 1)
        keys = profile * threshold_count + thresholds
        if test in model.graded:
            used = np.unique(keys[thresholds >= 0])
        else:
            used, binary_values[test] = np.arange(len(subjects)), start + profile
        bounds[test] = np.where(thresholds >= 0, start + np.searchsorted(used, keys), thresholds)
        used_profile, used_threshold = np.divmod(used, threshold_count)
        varying.append(VaryingExceedances(model, class_name, test, subjects.take(used_profile), used_threshold))
        value_tests.append(np.full(len(used), test))
    pairs = {test: (upper, lower) for test, (upper, lower) in bounds.items()}
    return Intervals(patterns, pairs, binary_values, np.concatenate(value_tests)), varying


class ClassRows:
    """Row i has the results `patterns[pattern_index[i]]`, or `patterns[i]` without an index.

    A binary test that varies, and is in no dependence term, is a logistic regression of each row's result. The other
    tests are the factors of `class_model`, which evaluates once the rows that they cannot tell apart.
    """

    def __init__(
        self, model: Model, class_name: ClassName, subjects: Subjects, patterns: Patterns, pattern_index: Ints | None
    ) -> None:
        self._model, self._class_name, self._index = model, class_name, pattern_index
        self._independent: list[VaryingExceedances] = []
        profiles = []
        for test, predictor in model.accuracy_predictors[class_name].items():
            if test in model.graded or model.may_covary(test, class_name):
                profiles.append((test, *predictor.find_profiles(subjects)))
                continue
            results = patterns[:, test] if pattern_index is None else patterns[pattern_index, test]
            thresholds = np.zeros(len(subjects), dtype=np.int64)
            self._independent.append(VaryingExceedances(model, class_name, test, subjects, thresholds, results))
            patterns = np.where(np.arange(len(model.tests)) == test, np.int8(MISSING), patterns)
        if profiles and pattern_index is not None:
            rows, self._index = find_distinct_rows([pattern_index, *(profile for _, _, profile in profiles)])
            if len(rows) == len(subjects):
                rows, self._index = np.arange(len(rows)), None
            patterns = patterns[pattern_index[rows]]
            profiles = [(test, distinct, profile[rows]) for test, distinct, profile in profiles]
        intervals, self._varying = make_intervals(model, class_name, patterns, profiles)
        degenerate = model.family.find_degenerate_tests(class_name)
        self.class_model = ClassModel(model.dependence, class_name, intervals, degenerate)

    @cached_property
    def _gather(self) -> Gather | None:
        return None if self._index is None else Gather(self._index)

    def _compute_positive(self, theta: Floats) -> tuple[Floats, list[Floats]]:
        """Return the `positive` of the factors, and its parts: the base values, then those of each varying test."""
        base = self._model.get_positive_probability(theta, self._class_name)
        if not self._varying:
            return base, [base]
        parts = [base, *(each.evaluate(theta, base) for each in self._varying)]
        return np.concatenate(parts), parts

    def evaluate(self, theta: Floats) -> tuple[Floats, Callable[[Floats, Floats], None]]:
        """Return a new array of the rows' probabilities, and a pullback from their logarithms to `grad_theta`."""
        model = self._model
        positive, (base, *parts) = self._compute_positive(theta)
        probability, pull_back_class = self.class_model.evaluate(positive, theta[model.dependence_rows])
        if self._index is not None:
            probability = probability.take(self._index, axis=0)
        reciprocals = [each.compute_reciprocals(theta, base) for each in self._independent]
        for reciprocal in reciprocals:
            probability /= reciprocal

        def pull_back(grad_log: Floats, grad_theta: Floats) -> None:
            grad_positive, start = np.zeros(positive.shape), len(base)
            grad_distinct = self._gather.sum(grad_log) if self._gather else grad_log
            pull_back_class(grad_distinct, grad_positive, grad_theta[model.dependence_rows])
            for each, reciprocal in zip(self._independent, reciprocals, strict=True):
                each.pull_back(grad_log - grad_log / reciprocal, theta, base, grad_theta, grad_positive)
            for each, values in zip(self._varying, parts, strict=True):
                grad_log_odds = grad_positive[start : start + len(values)] * values * (1 - values)
                each.pull_back(grad_log_odds, theta, base, grad_theta, grad_positive)
                start += len(values)
            model.add_positive_gradient(grad_positive[: len(base)], theta, grad_theta, self._class_name)

        return probability, pull_back

    def is_feasible(self, theta: Floats) -> Bools:
        """Return, for each draw, whether the `constraints` of the class model hold for every row."""
        positive, dependence = self._compute_positive(theta)[0], theta[self._model.dependence_rows]
        return np.all([block.are_rows_feasible(positive, dependence) for block in self.class_model.constraints], axis=0)
