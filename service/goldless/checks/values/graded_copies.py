"""Finds a test that is a recoding of a graded one: another unit, a transformation, or a cut-off."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.counts import get_middle_levels
from goldless.checks.design.context import DesignContext
from goldless.checks.names import get_display_names
from goldless.checks.values.acknowledgement import make_acknowledgeable_finding
from goldless.checks.values.identical_tests import AGREEMENTS_PER_EXCEPTION, MIN_AGREEMENTS
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale
from goldless.formatting import format_list
from goldless.results.common import Finding

_MIN_CONCORDANT_PAIRS = 400


def _count_table(dataset: Dataset, first: int, second: int) -> Floats:
    rows, columns = (get_middle_levels(dataset.patterns[:, j], dataset.level_counts[j]) for j in (first, second))
    has_both = (rows != MISSING) & (columns != MISSING)
    table = np.zeros((dataset.level_counts[first], dataset.level_counts[second]))
    np.add.at(table, (rows[has_both], columns[has_both]), dataset.pattern_counts[has_both])
    return table


def _is_cutoff(table: Floats, is_binned: bool) -> bool:
    """Return whether a threshold of the graded test (rows) gives the binary one. A cut-off may fall inside a bin."""
    below = np.cumsum(table, axis=0) - table
    above = table.sum(axis=0) - below - is_binned * table
    agreements = np.minimum(below[:, 0], above[:, 1])
    return bool(
        ((agreements >= MIN_AGREEMENTS) & ((below[:, 1] + above[:, 0]) * AGREEMENTS_PER_EXCEPTION <= agreements)).any()
    )


def _is_monotone(table: Floats) -> bool:
    """Return whether two graded tests have equal levels, or put almost every two subjects in the same order."""
    if table.shape[0] == table.shape[1]:
        agreements = np.trace(table) - np.diag(table).max()
        if agreements >= MIN_AGREEMENTS and (table.sum() - np.trace(table)) * AGREEMENTS_PER_EXCEPTION <= agreements:
            return True
    # Accurate but separate tests also agree on the subjects at either end of both scales.
    inner = table.copy()
    inner[0, 0] = inner[-1, -1] = 0
    concordant, discordant = (
        (each[1:, 1:] * each.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]).sum() for each in (inner, inner[::-1])
    )
    return bool(concordant >= _MIN_CONCORDANT_PAIRS and discordant * 2 * AGREEMENTS_PER_EXCEPTION <= concordant)


def _is_recoding(dataset: Dataset, graded: int, other: int) -> bool:
    table = _count_table(dataset, graded, other)
    if other in dataset.graded_tests:
        return _is_monotone(table) or _is_monotone(table[::-1])
    is_binned = isinstance(dataset.scales[dataset.tests[graded]], ContinuousScale)
    return _is_cutoff(table, is_binned) or _is_cutoff(table[::-1], is_binned)


def _find_recoded_tests(context: DesignContext) -> Iterator[Finding]:
    dataset = context.study.dataset
    ordered = [*dataset.graded_tests, *context.study.model.binary_tests]
    pairs = [(j, k) for j, k in combinations(ordered, 2) if j in dataset.graded_tests and _is_recoding(dataset, j, k)]
    if pairs:
        names = get_display_names(context.study)
        descriptions = [f"{names[k]} from {names[j]}" for j, k in pairs]
        yield make_acknowledgeable_finding(
            context.study,
            "derived_test",
            f"These results follow from another test's in all or almost all subjects: {format_list(descriptions)}. "
            "The model takes that for near-perfect accuracy, and judges the other tests against them.",
            "Remove a column that is a cut-off, a transformation or a copy of another.",
            np.unique(pairs).tolist(),
        )


CHECK = Check(_find_recoded_tests)
