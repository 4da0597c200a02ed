"""Composes the model of a study from its dataset, priors, effects and dependence."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale
from goldless.models.classes import CLASS_ACCURACY, Accuracy
from goldless.models.dependence import Dependence
from goldless.models.families import Binary, Binormal, Graded, NormalValues
from goldless.models.model import Model
from goldless.models.parameters import Parameter, format_label
from goldless.models.priors import (
    FixedPrior,
    HierarchicalPrior,
    HierarchicalShiftPrior,
    Hierarchy,
    LocationScalePrior,
    Prior,
)
from goldless.study.effects import COEFFICIENT_SCALE, CovariateEffect, Effect, PopulationEffect
from goldless.study.priors import Priors

_PopulationEffects = Mapping[tuple[Accuracy, int], PopulationEffect]


def compose_model(dataset: Dataset, priors: Priors, effects: Sequence[Effect], dependence: Dependence) -> Model:
    tests = dataset.tests
    by_population = {(e.on, tests.index(e.test)): e for e in effects if isinstance(e, PopulationEffect)}
    by_population = dict(sorted(by_population.items()))
    hierarchy = Hierarchy(
        *(
            tuple(e.test for e in by_population.values() if e.hierarchical and e.on == accuracy)
            for accuracy in CLASS_ACCURACY.values()
        )
    )
    prevalences = tuple(
        Parameter("prevalence", name, prior, population=k)
        for k, (name, prior) in enumerate(zip(dataset.populations, priors.prevalence, strict=True))
    )
    weights = {
        key: compute_population_weights(dataset, key[1])
        for key, effect in by_population.items()
        if not effect.hierarchical and key[1] not in dataset.graded_tests
    }
    return Model(
        tests,
        prevalences,
        Binary(len(tests), tuple(_make_accuracies(dataset, priors, by_population, hierarchy)), weights),
        dependence,
        {j: _make_graded_family(dataset, priors, j) for j in dataset.graded_tests},
        tuple(each for e in effects if isinstance(e, CovariateEffect) for each in e.make_coefficients(dataset)),
        tuple(_make_shifts(dataset, by_population, hierarchy)),
    )


def compute_population_weights(dataset: Dataset, test: int) -> Floats:
    """Return each population's fraction of the subjects that have a result of the test."""
    has_result = dataset.patterns[dataset.cell_pattern, test] != MISSING
    sizes = np.bincount(dataset.cell_population, dataset.counts * has_result, len(dataset.populations))
    return sizes / sizes.sum() if sizes.any() else np.full(len(sizes), 1 / len(sizes))


def _make_accuracies(
    dataset: Dataset, priors: Priors, by_population: _PopulationEffects, hierarchy: Hierarchy
) -> Iterator[Parameter]:
    for accuracy in CLASS_ACCURACY.values():
        for j, (test, prior) in enumerate(zip(dataset.tests, getattr(priors, accuracy), strict=True)):
            if j in dataset.graded_tests:
                continue
            effect = by_population.get((accuracy, j))
            if effect is None or effect.hierarchical:
                yield Parameter(accuracy, test, prior, test=j)
            if effect is not None:
                own_prior = HierarchicalPrior(hierarchy, accuracy, test) if effect.hierarchical else prior
                for k, population in enumerate(dataset.populations):
                    label = format_label([test, population])
                    yield Parameter(f"population_{accuracy}", label, own_prior, test=j, population=k)


def _make_shifts(dataset: Dataset, by_population: _PopulationEffects, hierarchy: Hierarchy) -> Iterator[Parameter]:
    """Separate populations are a categorical covariate, whose reference is the first in which the test was run."""
    for (accuracy, j), effect in by_population.items():
        if j not in dataset.graded_tests:
            continue
        prior: Prior = HierarchicalShiftPrior(hierarchy, accuracy, effect.test)
        reference = None
        if not effect.hierarchical:
            prior = LocationScalePrior(0.0, COEFFICIENT_SCALE)
            reference = int(np.flatnonzero(compute_population_weights(dataset, j))[0])
        for k, population in enumerate(dataset.populations):
            label = format_label([accuracy, effect.test, population])
            yield Parameter(
                "population_shift", label, FixedPrior(0.0) if k == reference else prior, test=j, population=k
            )


def _make_graded_family(dataset: Dataset, priors: Priors, test: int) -> Graded:
    name = dataset.tests[test]
    scale, auc_prior = dataset.scales[name], priors.get_auc(name)
    if isinstance(scale, ContinuousScale) and scale.distribution == "normal":
        return NormalValues(test, name, scale.level_count, auc_prior, scale)
    return Binormal(test, name, scale.level_count, auc_prior)
