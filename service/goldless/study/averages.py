"""Prevalences and accuracies averaged over a study's subjects, which is how varying ones are reported."""

from collections.abc import Iterator

import numpy as np

from goldless.arrays import Floats, iterate_chunks
from goldless.data.subjects import Subjects
from goldless.models.classes import Accuracy, ClassName
from goldless.models.indexing import Gather
from goldless.study.composition import compute_population_weights
from goldless.study.effects import PopulationEffect
from goldless.study.study import Study

# Every subject has at least this weight, so that the mean is defined in a population that is free of disease.
_MIN_WEIGHT = 1e-100


def _iterate_profiles(study: Study, elements_per_profile: int) -> Iterator[tuple[Subjects, Floats]]:
    """Yield chunks of the distinct subjects, with their counts (profiles, 1)."""
    representatives, profile = study.subjects.find_profiles()
    counts = np.bincount(profile, study.dataset.counts)[:, None]
    # Each chunk prepares a regression, which is worth more than staying in the CPU cache.
    for chunk in iterate_chunks(len(representatives), elements_per_profile // 16):
        yield study.subjects.take(representatives[chunk]), counts[chunk]


def compute_mean_prevalence(study: Study, theta: Floats) -> Floats:
    """Return each population's mean over its subjects: (populations, draws)."""
    model, sizes = study.model, study.dataset.population_sizes[:, None]
    if not model.prevalence_predictor.coefficients:
        return model.get_prevalence(theta)
    totals = np.zeros((len(sizes), theta.shape[1]))
    for subjects, counts in _iterate_profiles(study, theta.shape[1]):
        Gather(subjects.population).add(totals, counts * model.compute_prevalence(theta, subjects))
    return np.divide(totals, sizes, out=model.get_prevalence(theta).copy(), where=sizes > 0)


def compute_mean_accuracy(
    study: Study, theta: Floats, accuracy: Accuracy, test: int, *, by_population: bool = False
) -> Floats:
    """Return the mean at each threshold, with subjects weighted by their probability of being in the class.

    The shape is (thresholds, draws), or (thresholds, populations, draws), with NaN for a population of no subjects.
    """
    model = study.model
    class_name: ClassName = "diseased" if accuracy == "sensitivity" else "healthy"
    shape = len(model.threshold_rows[test]), len(study.dataset.populations) if by_population else 1, theta.shape[1]
    if test in model.accuracy_predictors[class_name]:
        is_included = np.ones(len(study.dataset.populations), dtype=bool)
        if not by_population and PopulationEffect(accuracy, study.dataset.tests[test]) in study.effects:
            # Where the test was never run, a separate accuracy is only its prior.
            is_included = compute_population_weights(study.dataset, test) > 0
        totals, weights = np.zeros(shape), np.zeros(shape[1:])
        for subjects, counts in _iterate_profiles(study, shape[0] * shape[2]):
            prevalence = model.compute_prevalence(theta, subjects)
            weight = counts * np.maximum(prevalence if class_name == "diseased" else 1 - prevalence, _MIN_WEIGHT)
            weight *= is_included[subjects.population, None]
            groups = Gather(subjects.population * by_population)
            groups.add(weights, weight)
            for total, exceedance in zip(
                totals, model.compute_exceedances(theta, class_name, subjects, test), strict=True
            ):
                groups.add(total, weight * exceedance)
        positive = np.divide(totals, weights, out=np.full(shape, np.nan), where=weights > 0)
    else:
        base = model.get_positive_probability(theta, class_name)[model.threshold_rows[test]]
        positive = np.repeat(base[:, None], shape[1], axis=1)
    values: Floats = positive if class_name == "diseased" else 1 - positive
    return values if by_population else values[:, 0]
