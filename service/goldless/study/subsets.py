"""A study without one of its tests or populations. Effects keep the references and priors of the whole study."""

from dataclasses import replace

import numpy as np

from goldless.data.dataset import Dataset
from goldless.study.effects import CovariateEffect, Effect
from goldless.study.study import Study


def drop_test(study: Study, test: int) -> Study:
    """Keep every subject, and each dependence term that still has two tests."""
    dataset, priors, name = study.dataset, study.priors, study.dataset.tests[test]
    reindexed = (
        replace(term, tests=tuple(j - (j > test) for j in term.tests if j != test)) for term in study.structure.terms
    )
    return replace(
        study,
        dataset=Dataset.from_rows(
            _delete(dataset.tests, test),
            dataset.populations,
            dataset.cell_population,
            np.delete(dataset.cell_results, test, axis=1),
            dataset.counts,
            scales=dataset.scales,
            covariates=dataset.covariates,
        ),
        priors=replace(
            priors,
            sensitivity=_delete(priors.sensitivity, test),
            specificity=_delete(priors.specificity, test),
            auc={other: prior for other, prior in priors.auc.items() if other != name},
        ),
        structure=study.structure.with_terms(tuple(term for term in reindexed if len(term.tests) > 1)),
        effects=tuple(effect for effect in study.effects if effect.test != name),
    )


def drop_population(study: Study, population: int) -> Study:
    dataset = study.dataset
    remaining = dataset.with_counts(dataset.counts * (dataset.cell_population != population))
    reindexed = remaining.cell_population - (remaining.cell_population > population)
    return replace(
        study,
        dataset=replace(remaining, populations=_delete(dataset.populations, population), cell_population=reindexed),
        priors=replace(study.priors, prevalence=_delete(study.priors.prevalence, population)),
        effects=tuple(_keep_reference(effect.resolve(dataset), remaining) for effect in study.effects),
    )


def _keep_reference(effect: Effect, dataset: Dataset) -> Effect:
    """Return the effect, with the default reference if its reference level is no longer in the dataset."""
    if isinstance(effect, CovariateEffect) and effect.covariate in dataset.covariate_levels:
        is_present = effect.reference in dataset.covariate_levels[effect.covariate]
        return effect if is_present else replace(effect, reference=None)
    return effect


def _delete[T](items: tuple[T, ...], index: int) -> tuple[T, ...]:
    return items[:index] + items[index + 1 :]
