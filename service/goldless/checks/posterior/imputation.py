"""Completes censored results, so that observed and replicated results are outcomes of one multinomial."""

import numpy as np

from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.data.scales import get_level_bounds
from goldless.models.likelihood import compute_row_probabilities
from goldless.models.model import Model


def impute_censored_results(model: Model, dataset: Dataset, point: Floats, rng: np.random.Generator) -> Dataset:
    """Draw a level for each result that spans several, given the subject's other results."""
    for test in dataset.graded_tests:
        results, level_count = dataset.cell_results, dataset.level_counts[test]
        is_censored = results[:, test] >= level_count
        if not is_censored.any():
            continue
        source, levels = np.repeat(np.flatnonzero(is_censored), level_count), np.arange(level_count)
        outcomes = results[source]
        outcomes[:, test] = np.resize(levels, len(source))
        lowest, highest = (bound[results[is_censored, test], None] for bound in get_level_bounds(level_count))
        weights = compute_row_probabilities(model, dataset.subjects.take(source), outcomes, point).reshape(
            -1, level_count
        )
        weights *= (lowest <= levels) & (levels <= highest)
        counts = rng.multinomial(dataset.counts[is_censored], weights / weights.sum(axis=1, keepdims=True))
        subjects = dataset.subjects.take(np.concatenate([np.flatnonzero(~is_censored), source]))
        dataset = Dataset.from_rows(
            dataset.tests,
            dataset.populations,
            subjects.population,
            np.concatenate([results[~is_censored], outcomes]),
            np.concatenate([dataset.counts[~is_censored], counts.ravel()]),
            scales=dataset.scales,
            covariates=subjects.covariates,
        )
    return dataset
