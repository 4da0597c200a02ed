"""Totals of the subjects' probabilities of disease given their results: by covariate, and by a graded result."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import nan

import numpy as np
from scipy.sparse import csr_array

from goldless.arrays import TINY, Floats, iterate_chunks
from goldless.data.scales import OrdinalScale, Scale, get_level_bounds
from goldless.draws.quantiles import thin_draws
from goldless.models.likelihood import compute_joint_probabilities
from goldless.results.effects import CovariateLevel
from goldless.results.roc import HistogramBin
from goldless.study import Study
from goldless.summaries.cutoffs import describe_cutoffs, format_result_value
from goldless.summaries.reported import ReportedValues
from goldless.summaries.statistics import summarize_defined

_DRAW_LIMITS = (500, 2000)
_TARGET_ELEMENTS = 1_500_000
# A histogram needs only posterior means.
_HISTOGRAM_DRAWS = 200


def _iterate_disease_probabilities(study: Study, theta: Floats) -> Iterator[tuple[slice, Floats]]:
    """Yield chunks of the cells, each with P(diseased | results): (cells, draws)."""
    dataset = study.dataset
    for cells in iterate_chunks(len(dataset.counts), theta.shape[1] // 4):
        patterns = dataset.patterns[dataset.cell_pattern[cells]]
        diseased, healthy = compute_joint_probabilities(study.model, study.subjects.take(cells), patterns, theta)
        yield cells, diseased / np.maximum(diseased + healthy, TINY)


def summarize_by_covariate(
    study: Study, theta: Floats, covariates: Sequence[str], level: float
) -> dict[str, dict[str, CovariateLevel]]:
    dataset = study.dataset
    theta = thin_draws(theta, np.clip(_TARGET_ELEMENTS / len(dataset.counts), *_DRAW_LIMITS))
    labels, summations, totals = {}, {}, {}
    for name in covariates:
        distinct, group = np.unique(dataset.covariates[name], return_inverse=True)
        labels[name] = list(map(format_result_value, distinct.tolist()))
        summations[name] = csr_array((dataset.counts.astype(np.float64), (np.arange(len(group)), group)))
        totals[name] = np.zeros((len(labels[name]), theta.shape[1]))
    for cells, probability in _iterate_disease_probabilities(study, theta):
        for name, summation in summations.items():
            totals[name] += summation[cells].T @ probability
    result = {}
    for name, summation in summations.items():
        sizes: Floats = np.asarray(summation.sum(axis=0))
        entries = map(
            CovariateLevel, map(int, sizes), summarize_defined(totals[name] / sizes[:, None], level), strict=True
        )
        result[name] = dict(zip(labels[name], entries, strict=True))
    return result


def summarize_histograms(values: ReportedValues) -> Mapping[int, tuple[HistogramBin, ...]]:
    """Return the histogram of each graded test."""
    study, dataset = values.study, values.study.dataset
    if not dataset.graded_tests:
        return {}
    chunks = _iterate_disease_probabilities(study, thin_draws(values.theta, _HISTOGRAM_DRAWS))
    diseased_counts = dataset.counts * np.concatenate([probability.mean(axis=1) for _, probability in chunks])
    histograms = {}
    for test in dataset.graded_tests:
        codes = dataset.patterns[dataset.cell_pattern, test]
        diseased = _distribute_counts(codes, diseased_counts, values.get_accuracy("sensitivity", test))
        healthy = _distribute_counts(
            codes, dataset.counts - diseased_counts, 1 - values.get_accuracy("specificity", test)
        )
        bins = _describe_bins(dataset.scales[dataset.tests[test]])
        histograms[test] = tuple(
            HistogramBin(*each, *counts) for each, *counts in zip(bins, diseased, healthy, strict=True)
        )
    return histograms


def _distribute_counts(codes: np.ndarray, counts: Floats, exceedances: Floats) -> list[float]:
    """Total `counts` by level. A censored result is divided in proportion to its levels' probabilities."""
    probability = np.maximum(-np.diff([1, *exceedances.mean(axis=1), 0]), TINY)
    levels = np.arange(len(probability))
    lowest, highest = get_level_bounds(len(levels))
    fractions = probability * ((lowest[:, None] <= levels) & (levels <= highest[:, None]))
    fractions /= fractions.sum(axis=1, keepdims=True)
    totals: list[float] = (np.bincount(codes[codes >= 0], counts[codes >= 0], len(fractions)) @ fractions).tolist()
    return totals


def _describe_bins(scale: Scale) -> list[tuple[str, float, float]]:
    """Return the label, the lower edge and the upper edge of each level."""
    if isinstance(scale, OrdinalScale):
        return [(format_result_value(level), nan, nan) for level in scale.levels]
    texts = list(map(format_result_value, scale.edges))
    if scale.direction == "higher":
        labels = [f"< {texts[0]}", *(f"{lower} to < {upper}" for lower, upper in pairwise(texts))]
    else:
        labels = [f"> {texts[0]}", *(f"> {lower} to {upper}" for upper, lower in pairwise(texts))]
    labels.append(describe_cutoffs(scale)[-1])
    for level in scale.tied_levels:
        labels[level] = texts[level - 1]
    lower, upper = ([nan, *scale.edges], [*scale.edges, nan])[:: scale.sign]
    return list(zip(labels, lower, upper, strict=True))
