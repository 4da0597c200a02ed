"""A latent class model, composed of its parts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.subjects import Subjects, as_subjects
from goldless.models.class_rows import VaryingExceedances, make_intervals
from goldless.models.classes import CLASS_ACCURACY, CLASSES, ClassName, Estimand
from goldless.models.dependence.base import Dependence
from goldless.models.dependence.class_model import ClassModel
from goldless.models.families import Binary, Graded
from goldless.models.parameters import Layout, Parameter, ParameterBlock
from goldless.models.predictors import Coefficient, Predictor, Regression
from goldless.models.priors import LocationScalePrior
from goldless.models.priors.joint import JointPrior

ACCURACIES = ("sensitivity", "specificity")
ESTIMANDS = ("prevalence", *ACCURACIES)
"""The blocks of the base values that a study of binary tests sets out to estimate."""

_BLOCK_DIMS = {
    "prevalence": ("population",),
    **dict.fromkeys(ACCURACIES, ("test",)),
    **dict.fromkeys(["population_sensitivity", "population_specificity"], ("test", "population")),
    "population_shift": ("accuracy", "test", "population"),
    "coefficient": ("effect",),
    **dict.fromkeys(["auc", "diseased_sd"], ("test",)),
    "threshold": ("test", "threshold"),
    **dict.fromkeys(["healthy_mean", "healthy_sd"], ("test",)),
}
"""In the order of `theta`."""


def _make_blocks(parameters: Iterable[Parameter]) -> tuple[ParameterBlock, ...]:
    by_name: dict[str, list[Parameter]] = {name: [] for name in _BLOCK_DIMS}
    for parameter in parameters:
        by_name[parameter.block_name].append(parameter)
    return tuple(ParameterBlock(name, _BLOCK_DIMS[name], tuple(each)) for name, each in by_name.items() if each)


@dataclass(frozen=True, eq=False)
class Model:
    tests: tuple[str, ...]
    prevalences: tuple[Parameter, ...]
    family: Binary
    dependence: Dependence
    graded: Mapping[int, Graded] = field(default_factory=dict)
    """The family of each test that has more than two levels."""
    coefficients: tuple[Coefficient, ...] = ()
    """In the order of the block `coefficient`."""
    shifts: tuple[Parameter, ...] = ()
    """The block `population_shift`."""

    @cached_property
    def _dependence_blocks(self) -> tuple[ParameterBlock, ...]:
        return self.dependence.make_blocks(self.tests, self.family)

    @cached_property
    def _likelihood_blocks(self) -> tuple[ParameterBlock, ...]:
        coefficients = (
            Parameter(
                "coefficient",
                each.label,
                LocationScalePrior(each.prior_mean, each.prior_sd, each.unit),
                test=None if each.test is None else self.tests.index(each.test),
            )
            for each in self.coefficients
        )
        graded = (parameter for family in self.graded.values() for parameter in family.parameters)
        parameters = [*self.prevalences, *self.family.parameters, *self.shifts, *coefficients, *graded]
        return *_make_blocks(parameters), *self._dependence_blocks

    @cached_property
    def layout(self) -> Layout:
        priors = (parameter.prior for block in self._likelihood_blocks for parameter in block.parameters)
        hyperparameters = dict.fromkeys(block for prior in priors for block in prior.hyperparameters)
        return Layout([*self._likelihood_blocks, *hyperparameters])

    @cached_property
    def prior(self) -> JointPrior:
        return JointPrior(self)

    @cached_property
    def likelihood_rows(self) -> Ints:
        """The rows that the likelihood depends on: all but the hyperparameters."""
        return self.layout.get_rows(*(block.name for block in self._likelihood_blocks))

    @cached_property
    def estimand_rows(self) -> Ints:
        return self.layout.get_rows(*ESTIMANDS)

    @cached_property
    def monitored_rows(self) -> Ints:
        """The free rows whose convergence is diagnosed."""
        is_nuisance = np.array([parameter.prior.is_nuisance for parameter in self.layout.parameters])
        return np.flatnonzero(np.isnan(self.layout.fixed_values) & ~is_nuisance)

    @cached_property
    def accuracy_rows(self) -> Ints:
        return self.layout.get_rows(*ACCURACIES)

    @cached_property
    def dependence_rows(self) -> slice:
        rows = self.layout.get_rows(*(block.name for block in self._dependence_blocks))
        return slice(int(rows[0]), int(rows[-1]) + 1) if len(rows) else slice(0, 0)

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(self.graded[j].level_count if j in self.graded else 2 for j in range(len(self.tests)))

    @cached_property
    def binary_tests(self) -> tuple[int, ...]:
        return tuple(j for j in range(len(self.tests)) if j not in self.graded)

    @cached_property
    def threshold_tests(self) -> Ints:
        """The test of each row of `get_positive_probability`: every test's first threshold, then the others."""
        tests = np.arange(len(self.tests))
        return np.concatenate([tests, np.repeat(tests, np.array(self.level_counts) - 2)])

    @cached_property
    def threshold_rows(self) -> tuple[Ints, ...]:
        """Each test's rows of `get_positive_probability`, in the order of its thresholds."""
        return tuple(np.flatnonzero(self.threshold_tests == j) for j in range(len(self.tests)))

    def _make_predictor(self, on: Estimand, test: int | None) -> Predictor:
        layout, name = self.layout, None if test is None else self.tests[test]
        index = [i for i, each in enumerate(self.coefficients) if (each.on, each.test) == (on, name)]
        population_rows, shift_rows = layout.get_rows("prevalence"), layout.get_rows()
        if test is not None:
            population_rows = layout.get_test_rows(f"population_{on}", test)
            shift_rows, prefix = layout.get_test_rows("population_shift", test), f"population_shift[{on},"
            shift_rows = shift_rows[[layout.names[row].startswith(prefix) for row in shift_rows]]
        coefficients = tuple(self.coefficients[i] for i in index)
        return Predictor(coefficients, layout.get_rows("coefficient")[index], population_rows, shift_rows)

    @cached_property
    def prevalence_predictor(self) -> Predictor:
        return self._make_predictor("prevalence", None)

    @cached_property
    def accuracy_predictors(self) -> Mapping[ClassName, Mapping[int, Predictor]]:
        """For each class, the predictor of each test whose accuracy varies in it."""
        blocks = "coefficient", "population_sensitivity", "population_specificity", "population_shift"
        tests = sorted({test for block in blocks for test in self.layout.get_tests(block)})
        return {
            name: {j: each for j in tests if (each := self._make_predictor(CLASS_ACCURACY[name], j)).has_effects}
            for name in CLASSES
        }

    @cached_property
    def has_varying_accuracy(self) -> bool:
        return any(self.accuracy_predictors.values())

    @property
    def is_plain(self) -> bool:
        """Whether every test is binary, and there are no effects."""
        return not (self.graded or self.coefficients or self.has_varying_accuracy)

    def may_covary(self, test: int, class_name: ClassName) -> bool:
        terms = self.dependence.terms
        return self.dependence.type == "auto" or any(t.class_name == class_name and test in t.tests for t in terms)

    def get_prevalence(self, theta: Floats) -> Floats:
        """Return the base values, which hold where each covariate is at its reference: (populations, draws)."""
        return theta[self.layout["prevalence"]]

    def compute_prevalence(self, theta: Floats, subjects: Subjects | Ints) -> Floats:
        """Return each row's probability of disease before any test: (rows, draws)."""
        predictor = self.prevalence_predictor
        profiles, index = predictor.find_profiles(as_subjects(subjects))
        regression = Regression(predictor, profiles, predictor.population_rows[profiles.population])
        base = theta[regression.base.used]
        return (regression.evaluate(base, theta) if predictor.coefficients else regression.base.expand(base))[index]

    def get_positive_probability(self, theta: Floats, class_name: ClassName) -> Floats:
        """Return the marginal probability of exceeding each threshold, at the base values: (thresholds, draws).

        Row j is test j's first threshold, which for a binary test gives the probability of a positive result.
        """
        positive = self.family.evaluate(theta, self.layout, class_name)
        if self.graded:
            positive = positive[self.threshold_tests]
            for test, family in self.graded.items():
                positive[self.threshold_rows[test]] = family.evaluate(theta, self.layout, class_name)
        return positive

    def add_positive_gradient(self, grad_positive: Floats, theta: Floats, grad_theta: Floats, name: ClassName) -> None:
        """Back-propagate the gradient by the result of `get_positive_probability` into `grad_theta`."""
        self.family.add_gradient(grad_positive[: len(self.tests)], grad_theta, self.layout, name)
        for test, family in self.graded.items():
            family.add_gradient(grad_positive[self.threshold_rows[test]], theta, grad_theta, self.layout, name)

    def compute_exceedances(self, theta: Floats, class_name: ClassName, subjects: Subjects | Ints, test: int) -> Floats:
        """Return each row's probability of exceeding each of a test's thresholds: (thresholds, rows, draws).

        The result is read-only.
        """
        positive, rows = self.get_positive_probability(theta, class_name), self.threshold_rows[test]
        if test not in self.accuracy_predictors[class_name]:
            return np.broadcast_to(positive[rows, None], (len(rows), len(subjects), theta.shape[1]))
        profiles, index = self.accuracy_predictors[class_name][test].find_profiles(as_subjects(subjects))
        thresholds, profile = np.indices((len(rows), len(profiles))).reshape(2, -1)
        values = VaryingExceedances(self, class_name, test, profiles.take(profile), thresholds).evaluate(
            theta, positive
        )
        return values.reshape(len(rows), len(profiles), theta.shape[1])[:, index]

    def compute_log_odds_ratios(self, theta: Floats, class_name: ClassName, subjects: Subjects, test: int) -> Floats:
        """Return what the covariates and the block `population_shift` add to the log odds of an accuracy.

        The shape is (rows, draws).
        """
        total = np.zeros((len(subjects), theta.shape[1]))
        if predictor := self.accuracy_predictors[class_name].get(test):
            for coefficient, row in zip(predictor.coefficients, predictor.coefficient_rows, strict=True):
                total += np.outer(coefficient.make_column(subjects.covariates), theta[row])
            if len(predictor.shift_rows):
                total += theta[predictor.shift_rows[subjects.population]]
        return total

    def compute_youden(self, theta: Floats) -> Floats:
        """Return each test's Youden index at the base values, or 2 AUC - 1 if it is graded: (tests, draws)."""
        youden = self.family.compute_youden(theta, self.layout)
        if self.graded:
            youden[list(self.graded)] = 2 * theta[self.layout["auc"]] - 1
        return youden

    @cached_property
    def orientation_gradient(self) -> Floats:
        """The gradient of `compute_orientation`, which is linear in `theta`: (parameters, 1)."""
        gradient, ones = np.zeros((len(self.layout), 1)), np.ones((len(self.tests), 1))
        self.family.add_gradient(ones, gradient, self.layout, "diseased")
        self.family.add_gradient(-ones, gradient, self.layout, "healthy")
        gradient[self.layout["auc"]] = 2
        return gradient

    def compute_orientation(self, theta: Floats) -> Floats:
        """Return the sum of the tests' Youden indices, which the prior requires to be positive."""
        return np.asarray(self.compute_youden(theta).sum(axis=0))

    def swap_classes(self, theta: Floats) -> Floats:
        """Return `theta` with the class labels exchanged, in all but the dependence.

        An effect on an accuracy moves to the test's other accuracy if that has the same one, and is otherwise lost.
        """
        swapped, layout = theta.copy(), self.layout
        swapped[layout["prevalence"]] = 1 - theta[layout["prevalence"]]
        swapped[layout["pooled_mean"]] *= -1
        self.family.swap_classes(theta, swapped, layout)
        for family in self.graded.values():
            family.swap_classes(theta, swapped, layout)
        for block_name, sign in ("coefficient", -1), ("population_shift", -1), *((f"{a}_sd", 1) for a in ACCURACIES):
            rows = layout[block_name]
            if rows.stop:
                counterparts = self._counterparts[rows]
                unmatched = theta[rows] if sign > 0 else 0.0
                swapped[rows] = np.where(counterparts[:, None] >= 0, sign * theta[counterparts], unmatched)
        return swapped

    @cached_property
    def _counterparts(self) -> Ints:
        """For each row of an effect, the row of the same effect in the other class, or -1 if there is none."""
        layout = self.layout
        counterparts = np.full(len(layout), -1)
        counterparts[self.prevalence_predictor.coefficient_rows] = self.prevalence_predictor.coefficient_rows
        keys: dict[tuple[object, ...], list[int]] = {}
        for predictors in self.accuracy_predictors.values():
            for test, predictor in predictors.items():
                for each, row in zip(predictor.coefficients, predictor.coefficient_rows, strict=True):
                    keys.setdefault((test, each.covariate, each.level), []).append(row)
                for population, row in enumerate(predictor.shift_rows):
                    keys.setdefault((test, population), []).append(row)
        for row in layout.get_rows(*(f"{accuracy}_sd" for accuracy in ACCURACIES)):
            keys.setdefault((layout.parameters[row].label,), []).append(row)
        for rows in keys.values():
            if len(rows) == len(CLASSES):
                counterparts[rows] = rows[::-1]
        return counterparts

    def compute_centre(self, theta: Floats) -> Floats:
        """Return the point (parameters, 1) that represents the draws: the mean of those that can be averaged."""
        comparable = self.dependence.select_comparable_draws(theta[self.dependence_rows])
        return np.asarray(theta[:, comparable].mean(axis=1, keepdims=True))

    def make_class_model(self, class_name: ClassName, patterns: Patterns) -> ClassModel:
        """Return the class at the base values, to be evaluated at `get_positive_probability`."""
        intervals, _ = make_intervals(self, class_name, patterns)
        return ClassModel(self.dependence, class_name, intervals, self.family.find_degenerate_tests(class_name))

    def compute_count_distribution(self, theta: Floats, class_name: ClassName, tests: tuple[int, ...]) -> Floats:
        """Return the probability that exactly 0, 1, ... of `tests` are positive in the class: (counts, draws)."""
        if any(j in self.graded or j in self.accuracy_predictors[class_name] for j in tests):
            raise ValueError("The number of positive results needs binary tests whose accuracies are constant.")
        patterns = np.zeros((1, len(self.tests)), dtype=np.int8)
        class_model = ClassModel(self.dependence, class_name, patterns, self.family.find_degenerate_tests(class_name))
        positive = self.family.evaluate(theta, self.layout, class_name)
        return class_model.compute_count_distribution(positive, theta[self.dependence_rows], tests)
