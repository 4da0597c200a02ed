"""Simulates results, at a cost proportional to the number of patterns that occur, not of subjects."""

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import TINY, Bools, Floats, Ints, Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.subjects import Subjects, as_subjects
from goldless.models.likelihood import compute_row_probabilities
from goldless.models.model import Model


def simulate_dataset(
    model: Model, template: Dataset, point: Floats, sizes: ArrayLike, rng: np.random.Generator
) -> Dataset:
    """Run every test on `sizes` subjects (one number, or one for each population), given one column of `theta`.

    `template` gives the populations and scales, and the covariates, which are resampled within each population.
    """
    counts = np.broadcast_to(np.asarray(sizes, dtype=np.int64), len(template.populations))
    subjects = Subjects(np.arange(len(counts)))
    if template.covariates:
        subjects, counts = _resample_subjects(template, counts, rng)
    return _simulate_rows(model, template, point, subjects, np.ones((len(counts), len(model.tests)), bool), counts, rng)


def simulate_replicate(model: Model, dataset: Dataset, point: Floats, rng: np.random.Generator) -> Dataset:
    """Run the same tests again on the dataset's subjects, given one column of `theta`."""
    return _simulate_rows(model, dataset, point, dataset.subjects, dataset.cell_results != MISSING, dataset.counts, rng)


def _resample_subjects(dataset: Dataset, sizes: Ints, rng: np.random.Generator) -> tuple[Subjects, Ints]:
    representatives, profile = dataset.subjects.find_profiles()
    subjects, weights = dataset.subjects.take(representatives), np.bincount(profile, dataset.counts)
    populations, starts = np.unique(subjects.population, return_index=True)
    if np.delete(sizes, populations).any():
        raise ValueError("Cannot resample the covariates of a population that has no subjects.")
    by_population = zip(sizes[populations], np.split(weights, starts[1:]), strict=True)
    counts = np.concatenate([rng.multinomial(size, own / own.sum()) for size, own in by_population])
    return subjects.take(counts > 0), counts[counts > 0]


def _simulate_rows(
    model: Model,
    template: Dataset,
    point: Floats,
    subjects: Subjects,
    is_run: Bools,
    sizes: Ints,
    rng: np.random.Generator,
) -> Dataset:
    no_results = np.full(is_run.shape, MISSING, dtype=np.int8)
    group, patterns, counts = simulate_results(model, point, subjects, no_results, is_run, sizes, rng)
    subjects = subjects.take(group)
    columns = model.tests, template.populations, subjects.population, patterns, counts
    return Dataset.from_rows(*columns, scales=template.scales, covariates=subjects.covariates)


def simulate_results(
    model: Model,
    point: Floats,
    subjects: Subjects | Ints,
    given: Patterns,
    is_run: Bools,
    sizes: Ints,
    rng: np.random.Generator,
) -> tuple[Ints, Patterns, Ints]:
    """Run the tests in the mask `is_run` on groups of subjects that already have the results in `given`.

    Returns the group, the pattern and the count of each outcome that occurred. Each test in turn splits every count
    among its levels, by their probabilities conditional on the earlier results.
    """
    theta, subjects = point.reshape(-1, 1), as_subjects(subjects)
    group, patterns, counts = np.arange(len(sizes)), given.copy(), sizes.copy()
    probability = compute_row_probabilities(model, subjects, patterns, theta)[:, 0]
    for test in np.flatnonzero(is_run.any(axis=0)):
        rows = np.flatnonzero(is_run[group, test])
        if test in model.graded:
            source = np.repeat(rows, model.level_counts[test])
            outcomes = patterns[source]
            outcomes[:, test] = np.tile(np.arange(model.level_counts[test]), len(rows))
            joint = compute_row_probabilities(model, subjects.take(group[source]), outcomes, theta)
            joint = joint.reshape(len(rows), model.level_counts[test])
            level_sizes = rng.multinomial(counts[rows], joint / joint.sum(axis=1, keepdims=True)).ravel()
            occurs, is_kept = level_sizes > 0, ~is_run[group, test]
            patterns = np.concatenate([patterns[is_kept], outcomes[occurs]])
            counts = np.concatenate([counts[is_kept], level_sizes[occurs]])
            probability = np.concatenate([probability[is_kept], joint.ravel()[occurs]])
            group = np.concatenate([group[is_kept], group[source[occurs]]])
            continue
        patterns[rows, test] = 1
        if_positive = compute_row_probabilities(model, subjects.take(group[rows]), patterns[rows], theta)[:, 0]
        if_negative = np.maximum(probability[rows] - if_positive, TINY)
        positives = rng.binomial(counts[rows], if_positive / (if_positive + if_negative))
        negatives = counts[rows] - positives

        # A row keeps its positives, or its negatives if it has no positives. A row with both is split in two.
        has_positives = positives > 0
        patterns[rows, test] = has_positives
        counts[rows] = np.where(has_positives, positives, negatives)
        probability[rows] = np.where(has_positives, if_positive, if_negative)
        is_split = has_positives & (negatives > 0)
        added = patterns[rows[is_split]]
        added[:, test] = 0
        patterns = np.concatenate([patterns, added])
        group = np.concatenate([group, group[rows[is_split]]])
        counts = np.concatenate([counts, negatives[is_split]])
        probability = np.concatenate([probability, if_negative[is_split]])
    return group, patterns, counts
