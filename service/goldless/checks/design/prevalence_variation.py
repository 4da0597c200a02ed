"""Tests whether the rate of positive results differs between populations, or with a covariate of the prevalence."""

import numpy as np
from scipy.special import chdtrc

from goldless.arrays import TINY, Floats, Ints
from goldless.checks.counts import group_by_covariate, merge_levels, sum_by_group
from goldless.data.patterns import make_result_indicators
from goldless.study import Study

_SIGNIFICANCE_LEVEL = 0.01
# A smaller standard deviation of the groups' log odds of a positive result must meet the stricter level.
_SMALL_LOG_ODDS_SD = 0.1
_STRICT_SIGNIFICANCE_LEVEL = 1e-9
_NUMERIC_GROUP_COUNT = 3
# A rare class shows only at the top of a graded test's scale.
_SPLIT_QUANTILES = (0.5, 0.85)


def does_prevalence_vary(study: Study) -> bool:
    dataset = study.dataset
    names = dict.fromkeys(each.covariate for each in study.model.prevalence_predictor.coefficients)
    groupings = [
        dataset.cell_population,
        *(group_by_covariate(dataset.covariates[name], dataset.counts, _NUMERIC_GROUP_COUNT) for name in names),
    ]
    for quantile in _SPLIT_QUANTILES if dataset.graded_tests else _SPLIT_QUANTILES[:1]:
        indicators = make_result_indicators(merge_levels(dataset, dataset.patterns, [quantile]))
        cell_counts = indicators[dataset.cell_pattern] * dataset.counts[:, None]
        if any(_do_groups_differ(group, cell_counts) for group in groupings):
            return True
    return False


def _do_groups_differ(group: Ints, cell_counts: Floats) -> bool:
    """Return whether Pearson's chi-squared test rejects an equal rate of positives in all groups, for any test."""
    positives, negatives = np.hsplit(sum_by_group(group, cell_counts, int(group.max()) + 1), 2)
    tested = positives + negatives
    subject_counts = np.maximum(tested.sum(axis=0), 1)
    rate = positives.sum(axis=0) / subject_counts
    variance = np.maximum(rate * (1 - rate), TINY)
    statistic = ((positives - tested * rate) ** 2 / np.maximum(tested, 1)).sum(axis=0) / variance
    degrees_of_freedom = np.maximum((tested > 0).sum(axis=0) - 1, 1)
    is_small = statistic - degrees_of_freedom < _SMALL_LOG_ODDS_SD**2 * subject_counts * variance
    level = np.where(is_small, _STRICT_SIGNIFICANCE_LEVEL, _SIGNIFICANCE_LEVEL)
    return bool((chdtrc(degrees_of_freedom, statistic) < level).any())
