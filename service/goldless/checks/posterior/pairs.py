"""Residual dependence between pairs of tests.

For each pair and class, the statistic is the score for a covariance (Oberski et al. 2013): the sum over
subjects of the product of the two tests' residuals, weighted by the subject's probability of belonging to the class.
Its reference distribution is the posterior predictive one, less the variance that fitting absorbs. Without that
correction the check is very conservative (Robins et al. 2000), because the accuracies absorb much of any dependence.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.checks.counts import merge_levels
from goldless.checks.design.association import arrange_pair_tables
from goldless.checks.posterior.residuals import compute_membership, compute_residual_sds, compute_residuals
from goldless.checks.tails import compute_two_sided_p_values
from goldless.data.design import Outcomes, Strata
from goldless.data.patterns import MISSING, make_result_indicators
from goldless.data.subjects import Subjects
from goldless.models.classes import CLASSES
from goldless.results.fit import ClassResidual, PairCheck
from goldless.study import Study

FALSE_ALARM_RATE = 0.05
"""For all the pairs and both classes together."""

# Where fitting absorbs nearly all the variance, the remaining residual is mostly due to the priors.
_ABSORBED_WEIGHT = 0.8
_MIN_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class PairSums:
    """Sums over subjects, which are additive over datasets."""

    tables: Floats
    """(2, 2, tests, tests): each pair's 2x2 table, with a graded test split near its median."""
    powers: Floats
    """(classes, 4, tests, tests): the class size, then the sums of the statistic's terms, squares and cubes."""

    def __add__(self, other: PairSums) -> PairSums:
        return PairSums(self.tables + other.tables, self.powers + other.powers)

    def __truediv__(self, count: float) -> PairSums:
        return PairSums(self.tables / count, self.powers / count)


class PairTerms:
    """Each outcome's term in the statistics, with the accuracies and class memberships evaluated at `centre`."""

    def __init__(self, study: Study, centre: Floats, subjects: Subjects, strata: Strata, outcomes: Outcomes) -> None:
        """`subjects` are those of the `strata`."""
        rows = study.model, subjects.take(outcomes.stratum), outcomes.patterns, centre
        self._patterns = merge_levels(study.dataset, outcomes.patterns, [0.5])
        self._is_given = strata.given[outcomes.stratum] != MISSING
        self._membership = compute_membership(*rows)
        self._residuals = [compute_residuals(*rows, name) for name in CLASSES]

    def _sum_products(self, values: Floats, weights: Floats) -> Floats:
        """Sum the products of each two columns over the outcomes; `weights` is (..., outcomes).

        A pair counts once, at the stage at which its later test was run.
        """
        total = (weights[..., None, :] * values.T) @ values
        if self._is_given.any():
            earlier = values * np.tile(self._is_given, values.shape[1] // self._is_given.shape[1])
            total -= (weights[..., None, :] * earlier.T) @ earlier
        return np.asarray(total)

    def compute_sums(self, outcome_counts: Floats | Ints) -> PairSums:
        counts = outcome_counts.astype(np.float64)
        has_result = (self._patterns != MISSING).astype(np.float64)
        powers = [
            [
                self._sum_products(has_result, counts * weight),
                self._sum_products(residuals, counts * weight),
                self._sum_products(squares := residuals**2, counts * weight**2),
                self._sum_products(squares * residuals, counts * weight**2 * weight),
            ]
            for weight, residuals in zip(self._membership, self._residuals, strict=True)
        ]
        return PairSums(
            arrange_pair_tables(self._sum_products(make_result_indicators(self._patterns), counts)), np.array(powers)
        )

    def compute_statistics(self, counts: Floats) -> Floats:
        """Return the statistics (classes, draws, tests, tests) of the `counts` (outcomes, draws)."""
        by_class = zip(self._membership, self._residuals, strict=True)
        return np.array([self._sum_products(values, counts.T * weight) for weight, values in by_class])


def compute_absorbed_variance(expected_statistics: Floats) -> Floats:
    """Return the variance over draws of each statistic's expectation, less one Monte Carlo standard error."""
    return np.asarray(expected_statistics.var(axis=1) * max(1 - np.sqrt(2 / expected_statistics.shape[1]), 0))


def check_pairs(
    study: Study, centre: Floats, observed: PairSums, expected: PairSums, absorbed: Floats | float, replicate_count: int
) -> tuple[PairCheck, ...]:
    """Compare the `observed` sums with the `expected` ones, which are an average over `replicate_count` replicates."""
    class_sizes, mean, variance, third_moment = expected.powers.swapaxes(0, 1)
    excess = observed.powers[:, 1] - mean
    sd = compute_residual_sds(study.model, centre)
    net_variance = variance - _ABSORBED_WEIGHT * np.minimum(absorbed, variance) + variance / replicate_count
    with np.errstate(all="ignore"):
        p_values = compute_two_sided_p_values(excess, variance, third_moment, net_variance)
        p_values[variance <= _MIN_VARIANCE] = np.nan
        residuals = np.clip(excess / (class_sizes * sd[:, :, None] * sd[:, None, :]), -1, 1)
        residuals[np.isnan(p_values)] = np.nan
        observed_phi, expected_phi = _compute_phi(observed.tables).tolist(), _compute_phi(expected.tables).tolist()
    checked_class_counts = np.isfinite(p_values).sum(axis=0)
    min_p_values = np.fmin(*p_values)
    fails = min_p_values * np.triu(checked_class_counts, 1).sum() < FALSE_ALARM_RATE
    is_paired = observed.tables.sum(axis=(0, 1)) > 0.5
    return tuple(
        PairCheck(
            tests=(study.dataset.tests[j], study.dataset.tests[k]),
            observed_correlation=observed_phi[j][k],
            expected_correlation=expected_phi[j][k],
            residual_correlation=observed_phi[j][k] - expected_phi[j][k],
            p_value=float(min(min_p_values[j, k] * checked_class_counts[j, k], 1)),
            fails=bool(fails[j, k]),
            diseased=ClassResidual(float(residuals[0, j, k]), float(p_values[0, j, k])),
            healthy=ClassResidual(float(residuals[1, j, k]), float(p_values[1, j, k])),
        )
        for j, k in combinations(range(len(is_paired)), 2)
        if is_paired[j, k]
    )


def _compute_phi(tables: Floats) -> Floats:
    """Return the correlation coefficient of each 2x2 table."""
    (both, first_only), (second_only, neither) = tables
    margins = tables.sum(axis=0).prod(axis=0) * tables.sum(axis=1).prod(axis=0)
    return np.asarray((both * neither - first_only * second_only) / np.sqrt(margins))
