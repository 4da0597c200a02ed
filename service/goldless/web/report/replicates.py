"""Posterior predictive replicates of the number of subjects with one response pattern."""

import numpy as np

from goldless.arrays import Floats, Ints, Patterns, iterate_chunks
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import compute_row_probabilities
from goldless.study import Study
from goldless.summaries.profiles import find_profiles

_MIN_REPLICATES, _MAX_REPLICATES = 200, 20_000
_MAX_DRAWS = 2000
_MAX_PROFILES = 2000


def find_replication_obstacle(study: Study) -> str | None:
    """Return why the counts of patterns are not replicated, or None if they are."""
    if study.dataset.graded_tests:
        return "ordinal and continuous tests have too many patterns of results"
    if study.subjects.covariates and len(find_profiles(study)[0]) > _MAX_PROFILES:
        return f"the subjects have over {_MAX_PROFILES:,} distinct combinations of population and covariates"
    return None


def count_observed(dataset: Dataset, pattern: Patterns, population: int | None) -> int:
    """`population` is an index, or None for all populations."""
    matches = (dataset.patterns == pattern).all(axis=1)[dataset.cell_pattern]
    if population is not None:
        matches &= dataset.cell_population == population
    return int(dataset.counts[matches].sum())


def find_strata(study: Study, pattern: Patterns, population: int | None) -> Ints:
    """Return the last-stage strata that can produce `pattern`, including its missing results."""
    design = study.design
    strata, indices = design.strata, np.unique(design.cell_stratum)
    given, populations = strata.given[indices], strata.population[indices]
    matches = np.where(given == MISSING, strata.run[indices] == (pattern != MISSING), given == pattern).all(axis=1)
    if population is not None:
        matches &= populations == population
    # No count can be predicted where the order of testing is unknown, and a partial total would mislead.
    return indices[:0] if design.unordered[populations[matches]].any() else indices[matches]


def replicate_counts(
    study: Study, theta: Floats, pattern: Patterns, stratum_indices: Ints, rng: np.random.Generator, budget: int
) -> Ints:
    """Return replicates of the pattern's total count in the given strata, using about `budget` binomial draws."""
    strata, stratum_count = study.design.strata, len(stratum_indices)
    replicate_count = int(np.clip(budget / stratum_count, _MIN_REPLICATES, _MAX_REPLICATES))
    theta = thin_draws(theta, min(replicate_count, _MAX_DRAWS))
    subjects = study.subjects.take(strata.cell[stratum_indices])
    patterns = np.broadcast_to(pattern, (stratum_count, len(pattern)))
    trials, fractions = strata.trials[stratum_indices, None], strata.fraction[stratum_indices, None]
    totals = np.empty((replicate_count // theta.shape[1], theta.shape[1]), dtype=np.int64)
    for chunk in iterate_chunks(theta.shape[1], stratum_count):
        probabilities = compute_row_probabilities(study.model, subjects, patterns, theta[:, chunk])
        probabilities = np.minimum(probabilities * fractions, 1)
        totals[:, chunk] = rng.binomial(trials, probabilities, (len(totals), *probabilities.shape)).sum(axis=1)
    return totals.ravel()
