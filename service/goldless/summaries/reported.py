"""Draws of the prevalences and accuracies as they are reported.

Where an effect makes a value vary, the parameter in `theta` is only its base value. What is reported is then the mean
over the subjects, or for a hierarchical accuracy, the central value.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.data.patterns import MISSING
from goldless.models.classes import CLASS_ACCURACY, Accuracy, Estimand
from goldless.study import CovariateEffect, PopulationEffect, Study
from goldless.study.averages import compute_mean_accuracy, compute_mean_prevalence
from goldless.summaries.profiles import compute_class_weights

ACCURACY_CLASS = {accuracy: class_name for class_name, accuracy in CLASS_ACCURACY.items()}

# Up to this many populations, one pass over the subjects gives both their means and the overall one.
_MAX_CACHED_POPULATIONS = 50


def find_population_effect(study: Study, accuracy: Accuracy, test: int) -> PopulationEffect | None:
    key = accuracy, study.dataset.tests[test]
    return next((e for e in study.effects if isinstance(e, PopulationEffect) and (e.on, e.test) == key), None)


def is_hierarchical(study: Study, accuracy: Accuracy, test: int) -> bool:
    return (effect := find_population_effect(study, accuracy, test)) is not None and effect.hierarchical


def is_varying(study: Study, quantity: Estimand, test: int | None = None) -> bool:
    """Return whether any effect applies to the prevalence, or to an accuracy of `test`."""
    key = quantity, None if test is None else study.dataset.tests[test]
    return any((effect.on, effect.test) == key for effect in study.effects)


def is_subject_mean(study: Study, quantity: Estimand, test: int | None = None) -> bool:
    """Return whether the reported value is a mean over the subjects, rather than a base value."""
    if quantity != "prevalence" and test is not None and is_hierarchical(study, quantity, test):
        return False
    return is_varying(study, quantity, test)


def has_covariate_effects(study: Study) -> bool:
    return any(isinstance(effect, CovariateEffect) for effect in study.effects)


def count_tested(study: Study, test: int) -> Ints:
    """Return each population's number of subjects with a result of `test`."""
    dataset = study.dataset
    is_tested = (dataset.patterns[:, test] != MISSING)[dataset.cell_pattern]
    return np.bincount(dataset.cell_population, dataset.counts * is_tested, len(dataset.populations)).astype(np.int64)


def find_estimated_populations(study: Study, accuracy: Accuracy, test: int) -> Bools:
    """Return a mask that excludes the populations where an accuracy is separate, and has no results."""
    effect = find_population_effect(study, accuracy, test)
    return (count_tested(study, test) > 0) | (effect is None or effect.hierarchical)


@dataclass(frozen=True, eq=False)
class ReportedValues:
    study: Study
    theta: Floats
    _accuracies: dict[tuple[Accuracy, int], Floats] = field(default_factory=dict, init=False)
    _population_means: dict[tuple[Accuracy, int], Floats] = field(default_factory=dict, init=False)
    roc_cache: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False)
    """By test, for `roc_curve`."""

    @cached_property
    def prevalence(self) -> Floats:
        """(populations, draws)."""
        if is_varying(self.study, "prevalence"):
            return compute_mean_prevalence(self.study, self.theta)
        return self.study.model.get_prevalence(self.theta)

    @cached_property
    def overall_prevalence(self) -> Floats:
        """(draws,)."""
        dataset = self.study.dataset
        return np.asarray(dataset.population_sizes / dataset.subject_count @ self.prevalence)

    def get_accuracy(self, accuracy: Accuracy, test: int) -> Floats:
        """Return (the test's thresholds, draws)."""
        study, key = self.study, (accuracy, test)
        if key in self._accuracies:
            return self._accuracies[key]
        if not is_subject_mean(study, accuracy, test):
            values = self.get_base_accuracy(accuracy, test)
        elif len(study.dataset.populations) > _MAX_CACHED_POPULATIONS:
            values = compute_mean_accuracy(study, self.theta, accuracy, test)
        else:
            sizes = study.dataset.population_sizes * find_estimated_populations(study, accuracy, test)
            weights = sizes[:, None] * compute_class_weights(self.prevalence, ACCURACY_CLASS[accuracy])
            values = (self._get_population_means(accuracy, test) * weights).sum(axis=1) / weights.sum(axis=0)
        return self._accuracies.setdefault(key, values)

    def _get_population_means(self, accuracy: Accuracy, test: int) -> Floats:
        """Return (the test's thresholds, populations, draws)."""
        if (values := self._population_means.get((accuracy, test))) is None:
            values = compute_mean_accuracy(self.study, self.theta, accuracy, test, by_population=True)
            if values.shape[1] <= _MAX_CACHED_POPULATIONS:
                self._population_means[accuracy, test] = values
        return values

    def get_base_accuracy(self, accuracy: Accuracy, test: int) -> Floats:
        """Return (the test's thresholds, draws), at the covariates' references."""
        model = self.study.model
        if test not in model.graded:
            return model.family.get_accuracy(self.theta, model.layout, accuracy)[[test]]
        positive = model.get_positive_probability(self.theta, ACCURACY_CLASS[accuracy])[model.threshold_rows[test]]
        return positive if accuracy == "sensitivity" else 1 - positive

    def compute_population_accuracy(self, accuracy: Accuracy, test: int, threshold: int) -> Floats:
        """Return (populations, draws). It is NaN where a separate accuracy has no results, and so only its prior."""
        study, draw_count = self.study, self.theta.shape[1]
        if not is_varying(study, accuracy, test):
            shape = len(study.dataset.populations), draw_count
            return np.broadcast_to(self.get_accuracy(accuracy, test)[threshold], shape)
        values = self._get_population_means(accuracy, test)[threshold]
        return np.where(find_estimated_populations(study, accuracy, test)[:, None], values, np.nan)
