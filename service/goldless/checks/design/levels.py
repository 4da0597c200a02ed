"""Reports levels of graded tests that have few results, or that seem to be out of order."""

from collections.abc import Iterator

import numpy as np
from scipy.special import stdtr

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.counts import compute_mid_ranks, count_levels, get_middle_levels
from goldless.checks.design.context import DesignContext
from goldless.checks.fields import make_pointer, make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import get_accuracy_names
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import OrdinalScale
from goldless.formatting import format_count, format_list, isolate_direction
from goldless.results.common import Finding

_MIN_LEVEL_SIZE = 5
_SIGNIFICANCE_LEVEL = 0.005


def _find_sparse_levels(context: DesignContext) -> Iterator[Finding]:
    dataset = context.study.dataset
    descriptions: list[str] = []
    fields: dict[int, str] = {}
    for test in dataset.graded_tests:
        name, sizes = dataset.tests[test], count_levels(dataset, test).astype(np.int64)
        if isinstance(scale := dataset.scales[name], OrdinalScale):
            key, parts = (
                "levels",
                {
                    f"at level {isolate_direction(str(level))}": size
                    for level, size in zip(scale.levels, sizes, strict=True)
                },
            )
        else:
            negatives = dict(zip(scale.edges, np.cumsum(sizes), strict=False))
            key, parts = (
                "cutoffs",
                {
                    f"on one side of {cutoff:g}": min(negatives[cutoff], sizes.sum() - negatives[cutoff])
                    for cutoff in scale.cutoffs
                },
            )
        for text, size in parts.items():
            if size < _MIN_LEVEL_SIZE:
                descriptions.append(f"{isolate_direction(name)} has {format_count(size, 'result')} {text}")
                fields[test] = make_pointer("tests", test, key)
    if descriptions:
        message = (
            f"{format_list(descriptions)}. The accuracies at the neighbouring cut-offs come more from the model than "
            "from the data. Check the spelling and units of the levels and cut-offs, and merge rare levels."
        )
        yield make_finding(
            "sparse_levels", message, get_accuracy_names(context.study, list(fields)), fields=fields.values()
        )


def _compute_rank_scores(dataset: Dataset) -> Floats:
    """Return each result's standardized rank, and 0 if it is missing: (patterns, tests)."""
    scores = np.zeros(dataset.patterns.shape)
    for test, codes in enumerate(dataset.patterns.T):
        if (has_result := codes != MISSING).any():
            counts = dataset.pattern_counts[has_result]
            ranks = compute_mid_ranks(get_middle_levels(codes[has_result], dataset.level_counts[test]), counts) - 0.5
            scores[has_result, test] = ranks / (np.sqrt(np.average(ranks**2, weights=counts)) or 1)
    return scores


def _find_inverted_levels(dataset: Dataset, test: int, scores: Floats) -> tuple[int, int] | None:
    """Return two levels of which the lower has clearly more positive results on the other tests (Welch's test)."""
    codes, other_counts = dataset.patterns[:, test], (np.delete(dataset.patterns, test, axis=1) != MISSING).sum(axis=1)
    is_used = (codes != MISSING) & (other_counts > 0)
    anchor = (scores.sum(axis=1) - scores[:, test])[is_used] / other_counts[is_used]
    counts, levels = dataset.pattern_counts[is_used], codes[is_used]
    sizes, sums, squares = (np.bincount(levels, counts * anchor**power) for power in range(3))
    compared = np.flatnonzero(sizes >= _MIN_LEVEL_SIZE)
    if len(compared) < 3:
        return None
    sizes, means = sizes[compared], sums[compared] / sizes[compared]
    variances = (squares[compared] - sizes * means**2) / (sizes - 1)
    # A small level in which the other tests happen to be constant would otherwise seem precise.
    errors = np.maximum(variances, np.average(variances, weights=sizes) + 1e-12) / sizes
    lower, higher = np.triu_indices(len(compared), 1)
    statistics = (means[higher] - means[lower]) / np.sqrt(errors[lower] + errors[higher])
    p_values = stdtr(sizes[lower] + sizes[higher] - 2, -np.abs(statistics)) * len(statistics)
    is_significant = p_values < _SIGNIFICANCE_LEVEL
    # If no pair is clearly in order, the whole scale is reversed, which `reversed_test` reports.
    if not (is_significant & (statistics > 0)).any() or not (is_significant & (statistics < 0)).any():
        return None
    return int(compared[lower[statistics.argmin()]]), int(compared[higher[statistics.argmin()]])


def _find_misordered_levels(context: DesignContext) -> Iterator[Finding]:
    dataset = context.study.dataset
    scales = {
        j: scale for j in dataset.graded_tests if isinstance(scale := dataset.scales[dataset.tests[j]], OrdinalScale)
    }
    if not scales:
        return
    scores = _compute_rank_scores(dataset)
    pairs = {test: pair for test in scales if (pair := _find_inverted_levels(dataset, test, scores))}
    if pairs:
        descriptions = [
            f"at level {scales[test].levels[lower]} of {dataset.tests[test]} than at {scales[test].levels[higher]}"
            for test, (lower, higher) in pairs.items()
        ]
        message = (
            f"The other tests are clearly more positive {format_list(descriptions)}. Check that `levels` run from the "
            "most negative to the most positive: the ROC curve and its area follow that order."
        )
        names = get_accuracy_names(context.study, list(pairs))
        yield make_finding("misordered_levels", message, names, fields=make_test_pointers(pairs, "levels"))


CHECKS = Check(_find_sparse_levels), Check(_find_misordered_levels)
