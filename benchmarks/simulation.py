"""Simulated studies with known parameters, and missingness mechanisms."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import Bools, Floats, Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.models.dependence import INDEPENDENCE, Structure
from goldless.study import Priors, SamplerSettings, Study

Missingness = Callable[[Patterns, np.random.Generator], Bools]
"""Maps the complete results (subjects, tests) to the mask of those that are missing."""


def make_blank_study(
    test_count: int, population_count: int, structure: Structure = INDEPENDENCE, priors: Priors | None = None
) -> Study:
    """Return a study of tests A, B, ... and populations 1, 2, ... that has no data yet."""
    names = [chr(ord("A") + j) for j in range(test_count)], [str(k + 1) for k in range(population_count)]
    dataset = Dataset.from_rows(*names, np.zeros(0), np.zeros((0, test_count)))
    return Study(dataset, priors or Priors.make_default(test_count, population_count), structure)


def simulate_study(
    prevalence: ArrayLike,
    sensitivity: ArrayLike,
    specificity: ArrayLike,
    size: ArrayLike,
    rng: np.random.Generator,
    structure: Structure = INDEPENDENCE,
    dependence: Sequence[float] = (),
) -> tuple[Study, Floats]:
    """Return a study with the default priors and `size` subjects in each population, and its true parameters."""
    study = make_blank_study(np.size(sensitivity), np.size(prevalence), structure)
    truth = np.full(len(study.layout), np.nan)
    truth[study.model.likelihood_rows] = np.concatenate([prevalence, sensitivity, specificity, dependence])
    return replace(study, dataset=study.simulate(truth, size, rng)), truth


def remove_results(study: Study, missingness: Missingness, rng: np.random.Generator) -> Study:
    dataset = study.dataset
    cells = np.repeat(np.arange(len(dataset.counts)), dataset.counts)
    results = dataset.cell_results[cells]
    results[missingness(results, rng)] = MISSING
    return replace(
        study, dataset=Dataset.from_rows(dataset.tests, dataset.populations, dataset.cell_population[cells], results)
    )


def make_random_missingness(fraction: float) -> Missingness:
    return lambda results, rng: rng.random(results.shape) < fraction


def make_reflex_missingness(is_indicated: Callable[[Patterns], Bools], verified_fraction: float = 0.0) -> Missingness:
    """Run the last test on the subjects that `is_indicated` selects, and on `verified_fraction` of the others."""

    def find_missing(results: Patterns, rng: np.random.Generator) -> Bools:
        missing = np.zeros(results.shape, dtype=bool)
        missing[:, -1] = ~is_indicated(results) & (rng.random(len(results)) >= verified_fraction)
        return missing

    return find_missing


def make_sparse_missingness(result_count: int) -> Missingness:
    """Keep `result_count` results of each subject, chosen at random."""
    return lambda results, rng: rng.random(results.shape).argsort(axis=1) >= result_count


def is_first_positive(results: Patterns) -> Bools:
    return np.asarray(results[:, 0] == 1)


def do_first_two_disagree(results: Patterns) -> Bools:
    return np.asarray(results[:, 0] != results[:, 1])


def make_short_settings(rng: np.random.Generator, backend: str) -> SamplerSettings:
    return SamplerSettings(seed=int(rng.integers(2**32)), backend=backend, target_ess=500)
