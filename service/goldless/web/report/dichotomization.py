"""Reduces a dataset to binary tests, for the classical estimates that a report shows beside a fit."""

from collections.abc import Mapping

import numpy as np

from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import Level, get_level_bounds


def dichotomize_dataset(dataset: Dataset, cutoffs: Mapping[str, Level | None]) -> Dataset:
    """Split each graded test at its entry in `cutoffs`, or remove it if it has none. The covariates are removed.

    A censored result that spans the cut-off becomes missing. At least one test must remain.
    """
    if not (dataset.scales or dataset.covariates):
        return dataset
    columns = {}
    for test, (name, codes) in enumerate(zip(dataset.tests, dataset.patterns.T, strict=True)):
        if test not in dataset.graded_tests:
            columns[name] = codes
        elif (cutoff := cutoffs.get(name)) is not None:
            threshold = dataset.scales[name].threshold_cutoffs.index(cutoff)
            lowest, highest = (bounds[codes] for bounds in get_level_bounds(dataset.level_counts[test]))
            columns[name] = np.select([lowest > threshold, highest <= threshold], [1, 0], MISSING)
    results = np.column_stack(list(columns.values()))[dataset.cell_pattern]
    return Dataset.from_rows(list(columns), dataset.populations, dataset.cell_population, results, dataset.counts)
