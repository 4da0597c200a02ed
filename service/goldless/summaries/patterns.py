"""For each pattern of results: its observed and expected counts, and the probability of disease given it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betainc, ndtr

from goldless.arrays import Floats, Ints, Patterns, iterate_chunks
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import compute_joint_probabilities
from goldless.results.estimates import Summary
from goldless.results.fit import PatternCheck
from goldless.study import Study
from goldless.study.requests import Reporting
from goldless.summaries.estimates import is_reported_by_population
from goldless.summaries.profiles import find_profiles
from goldless.summaries.reported import has_covariate_effects
from goldless.summaries.statistics import summarize

# Limits on patterns times tests in a result. Above them, only the most frequent patterns are listed.
MAX_LISTED_RESULTS = 10_000
MAX_LISTED_RESULTS_ON_REQUEST = 200_000

_MAX_OUTCOMES_WITH_UNOBSERVED = 256
# The limit on patterns times profiles of subjects, where probabilities depend on covariates.
_MAX_PROFILE_ROWS = 512
_MAX_DRAWS = 2000
_MIN_DRAWS = 500
_TARGET_ELEMENTS = 500_000
_MIN_PROBABILITY = 1e-250
# A count's tail probability is averaged over bins of the sorted draws, which are narrower in both tails.
_BIN_START_LEVELS = ndtr(np.linspace(-3, 3, 25))


def find_pattern_obstacle(study: Study) -> str | None:
    """Return why the study's model gives no table of patterns, or None if it gives one."""
    dataset = study.dataset
    if dataset.graded_tests:
        return "With ordinal or continuous tests the patterns are too many to list. See each test's `histogram`."
    if not has_covariate_effects(study):
        return None
    profile_count = len(find_profiles(study, dataset.design.cell_stratum)[0])
    if dataset.design.reflex.any() or profile_count * 2 ** len(dataset.tests) > _MAX_PROFILE_ROWS:
        return "A pattern's probability depends on the subject's covariates. Request predictions for given subjects."
    return None


def summarize_patterns(
    study: Study, theta: Floats, reporting: Reporting, *, include_disease_probability: bool
) -> tuple[PatternCheck, ...]:
    """Return the most frequent patterns. For a small design, this includes those that were not observed."""
    dataset, design = study.dataset, study.dataset.design
    if not is_reported_by_population(study, reporting.per_population) or find_pattern_obstacle(study):
        return ()
    max_results = MAX_LISTED_RESULTS_ON_REQUEST if reporting.per_population else MAX_LISTED_RESULTS
    stratum, patterns, observed = _list_outcomes(dataset)
    most_frequent = np.argsort(-observed, kind="stable")[: max_results // len(dataset.tests)]
    population = design.strata.population[stratum]
    order = most_frequent[np.lexsort([*-patterns[most_frequent].T[::-1], population[most_frequent]])]
    theta = thin_draws(theta, np.clip(_TARGET_ELEMENTS / len(order), _MIN_DRAWS, _MAX_DRAWS))

    expected, p_values = np.empty((2, len(order)))
    disease_probabilities: list[Summary | None] = [None] * len(order)
    for chunk in iterate_chunks(len(order), theta.shape[1] // 4):
        rows = order[chunk]
        diseased, probability = _compute_mean_probabilities(study, stratum[rows], patterns[rows], theta)
        probability += diseased
        if include_disease_probability:
            defined = np.where(probability > _MIN_PROBABILITY, probability, np.nan)
            disease_probabilities[chunk] = summarize(diseased / defined, reporting.level)
        probability *= design.strata.fraction[stratum[rows], None]
        trials = design.strata.trials[stratum[rows]]
        expected[chunk] = trials * probability.mean(axis=1)
        p_values[chunk] = _compute_upper_tail(observed[rows], trials, probability)
    is_unordered = design.unordered[population[order]]
    expected[is_unordered] = p_values[is_unordered] = np.nan

    results = ([None if code == MISSING else code for code in pattern] for pattern in patterns[order].tolist())
    return tuple(
        map(
            PatternCheck,
            [dataset.populations[k] for k in population[order].tolist()],
            (dict(zip(dataset.tests, pattern, strict=True)) for pattern in results),
            observed[order].tolist(),
            expected.tolist(),
            p_values.tolist(),
            disease_probabilities,
            strict=False,
        )
    )


def _compute_mean_probabilities(study: Study, strata: Ints, patterns: Patterns, theta: Floats) -> tuple[Floats, Floats]:
    """Return P(pattern, diseased) and P(pattern, healthy), averaged over the subjects of each row's stratum."""
    design = study.dataset.design
    if not has_covariate_effects(study):
        return compute_joint_probabilities(study.model, design.strata.population[strata], patterns, theta)
    cells, sizes = find_profiles(study, design.cell_stratum)
    row, profile = np.nonzero(strata[:, None] == design.cell_stratum[cells])
    weights = csr_array((sizes[profile] / design.strata.size[strata[row]], (row, np.arange(len(row)))))
    diseased, healthy = compute_joint_probabilities(
        study.model, study.subjects.take(cells[profile]), patterns[row], theta
    )
    return weights @ diseased, weights @ healthy


def merge_covariates(dataset: Dataset) -> tuple[Ints, Ints]:
    """Return one cell and the number of subjects of each distinct population and pattern."""
    # Cells that differ only in their covariates are adjacent.
    starts = np.flatnonzero(np.diff(dataset.cell_population * len(dataset.patterns) + dataset.cell_pattern, prepend=-1))
    return starts, np.add.reduceat(dataset.counts, starts)


def _list_outcomes(dataset: Dataset) -> tuple[Ints, Patterns, Ints]:
    """Return the stratum, pattern and count of each outcome that can be listed."""
    design = dataset.design
    cells, observed = merge_covariates(dataset)
    stratum, patterns = design.cell_stratum[cells], dataset.patterns[dataset.cell_pattern[cells]]
    if design.outcome_count <= _MAX_OUTCOMES_WITH_UNOBSERVED and (possible := design.possible):
        is_unobserved = (possible.counts == 0) & ~design.unordered[design.strata.population[possible.stratum]]
        stratum = np.concatenate([stratum, possible.stratum[is_unobserved]])
        patterns = np.concatenate([patterns, possible.patterns[is_unobserved]])
        observed = np.concatenate([observed, possible.counts[is_unobserved]])
    return stratum, patterns, observed


def _compute_upper_tail(observed: Ints, trials: Ints, probability: Floats) -> Floats:
    """Return P(count >= observed) as the mean binomial tail over the draws, which is more precise than simulation."""
    draw_count = probability.shape[1]
    starts = np.unique(np.append(0, (_BIN_START_LEVELS * draw_count).astype(np.int64)))
    sizes = np.diff(starts, append=draw_count)
    means = np.minimum(np.add.reduceat(np.sort(probability), starts, axis=1) / sizes, 1)
    tails = betainc(np.maximum(observed, 1)[:, None], (trials - observed + 1)[:, None], means)
    return np.where(observed > 0, tails @ sizes / draw_count, 1)
