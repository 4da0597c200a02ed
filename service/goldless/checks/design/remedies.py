"""Changes that would identify a study. A change is suggested only after its rank has been computed."""

from dataclasses import replace
from itertools import compress

import numpy as np

from goldless.arrays import Ints, Patterns
from goldless.checks.design.identifiability import RankAnalysis, compute_identifiability
from goldless.checks.design.sufficient_priors import format_prior_remedy
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.formatting import format_list
from goldless.models.priors import DEFAULT_PRIOR
from goldless.study import Study


def find_remedies(study: Study, identifiability: RankAnalysis) -> tuple[str, ...]:
    """Return changes to the study, any one of which would identify it."""
    if identifiability.identified:
        return ()
    dataset, unresolved = study.dataset, identifiability.unresolved
    remedies = list(filter(None, [format_prior_remedy(study)]))
    if set(unresolved) <= set(study.layout.get_names(study.layout.get_rows("prevalence")[dataset.untested])):
        names = format_list(list(compress(dataset.populations, dataset.untested)))
        return f"Remove the rows of population {names}, where no subject has any result.", *remedies
    if (dataset.patterns == MISSING).any() and _is_identified(_complete_results(study)):
        remedies.append("Run every test on a sample of subjects from each population, whatever their other results.")
    if _is_identified(_add_population(study)):
        remedies.append("Add a population whose prevalence differs clearly, tested in the same way.")
    if _is_identified(extended := _add_test(study)):
        remedies.append("Run one more test, whose errors are unrelated to the others', on the same subjects.")
    elif _is_identified(_add_test(extended)):
        remedies.append("Run two more tests, whose errors are unrelated to any other's, on the same subjects.")
    if study.structure.terms and _is_identified(study.independent):
        remedies.append("Model fewer dependence terms, if the tests' errors can be assumed to be independent.")
    if study.effects and _is_identified(replace(study, effects=())):
        remedies.append("Remove `effects`, if the accuracies can be assumed to be the same for all subjects.")
    return tuple(remedies)


def format_remedies(remedies: tuple[str, ...]) -> str:
    return " ".join(remedies if len(remedies) < 2 else ("Any one of these changes is sufficient.", *remedies))


def _is_identified(study: Study) -> bool:
    return compute_identifiability(study).identified


def _complete_results(study: Study) -> Study:
    """Return the study with a result of every test for every subject."""
    dataset = study.dataset
    return _with_rows(
        study,
        dataset.populations,
        np.arange(len(dataset.counts)),
        dataset.cell_population,
        np.zeros_like(dataset.cell_results),
    )


def _add_population(study: Study) -> Study:
    """Return the study with a copy of its largest population."""
    dataset = study.dataset
    copied_cells = np.flatnonzero(dataset.cell_population == dataset.population_sizes.argmax())
    cells = np.concatenate([np.arange(len(dataset.counts)), copied_cells])
    population = np.concatenate([dataset.cell_population, np.full(len(copied_cells), len(dataset.populations))])
    extended = replace(study, priors=replace(study.priors, prevalence=(*study.priors.prevalence, DEFAULT_PRIOR)))
    return _with_rows(extended, (*dataset.populations, ""), cells, population, dataset.cell_results[cells])


def _with_rows(study: Study, populations: tuple[str, ...], cells: Ints, population: Ints, results: Patterns) -> Study:
    """Return the study with rows that have the counts and covariates of its `cells`."""
    dataset = study.dataset
    columns = dataset.tests, populations, population, results, dataset.counts[cells]
    covariates = dataset.subjects.take(cells).covariates
    return replace(study, dataset=Dataset.from_rows(*columns, scales=dataset.scales, covariates=covariates))


def _add_test(study: Study) -> Study:
    dataset, priors = study.dataset, study.priors
    # No test of a job has a name with a control character.
    tests = *dataset.tests, f"\0{len(dataset.tests)}"
    return replace(
        study,
        dataset=replace(dataset, tests=tests, patterns=np.pad(dataset.patterns, ((0, 0), (0, 1)))),
        priors=replace(
            priors, sensitivity=(*priors.sensitivity, DEFAULT_PRIOR), specificity=(*priors.specificity, DEFAULT_PRIOR)
        ),
    )
