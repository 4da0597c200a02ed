"""The posterior of a study with many pooled populations, with their prevalences integrated out.

Its dimension does not grow with the populations, and its cost grows only with their distinct tables of counts.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from goldless.arrays import Floats, Ints, compact_index
from goldless.geometry.target import Target, make_sampled_likelihood
from goldless.models.freedom import IndicatorPrior
from goldless.models.likelihood import PatternModel
from goldless.models.pooled_integral import Conditions, TableGroup
from goldless.models.priors.base import PriorGroup
from goldless.models.priors.pooled import POOLING_THRESHOLD, PooledGroup
from goldless.samplers.proposal import MAX_DIMENSION
from goldless.study import Study

_TYPICAL_POOLED_SD = 1.5
# Integration is faster than sampling the prevalences up to this many terms for each cell and coordinate.
_MAX_COST_RATIO = 10.0
# A prevalence that may be 0 can be bimodal, which makes it slower to sample.
_MAX_COST_RATIO_WITH_FREEDOM = 30.0
_CELLS_PER_COORDINATE = 6
# Tables whose sizes differ by more than this factor get separate quadrature rules.
_SIZE_RATIO = 6.0
_MIN_GROUP_SIZE = 100.0


class CollapsedLikelihood:
    def __init__(self, study: Study) -> None:
        dataset, pooled = study.dataset, study.priors.pooled
        self._layout, self._patterns = study.layout, PatternModel(study.model, dataset.patterns)
        self._mean_row, self._sd_row = study.layout.get_rows("pooled_mean", "pooled_sd").tolist()
        other_counts = dataset.counts * ~pooled[dataset.cell_population]
        self._others = make_sampled_likelihood(study, dataset.with_counts(other_counts)) if other_counts.any() else None
        self._groups = _group_tables(study)
        self.cost = sum(group.estimate_cost(_TYPICAL_POOLED_SD) for _, group in self._groups)

    def _make_conditions(self, group: TableGroup, theta: Floats, diseased: Floats, healthy: Floats) -> Conditions:
        shape = theta.shape[1], len(group.multiplicities)
        log_priors = (np.broadcast_to(each.T, shape) for each in group.prior.compute_log_probabilities(theta))
        return Conditions(diseased.T, healthy.T, theta[self._mean_row], theta[self._sd_row], *log_priors)

    def compute_log_likelihood(self, theta: Floats) -> Floats:
        classes = self._patterns.compute_class_probabilities(theta)
        total = self._others.compute_log_likelihood(theta) if self._others else np.zeros(theta.shape[1])
        for _, group in self._groups:
            total += group.compute_log_likelihood(self._make_conditions(group, theta, *classes))
        return total

    def compute_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        diseased, healthy, pull_back = self._patterns.evaluate_classes(theta)
        total, grad_theta = np.zeros(theta.shape[1]), np.zeros(theta.shape)
        if self._others:
            total, grad_theta = self._others.compute_gradient(theta)
        expected_counts = np.zeros((2, *diseased.shape))
        for _, group in self._groups:
            log_likelihood, gradient = group.compute_gradient(self._make_conditions(group, theta, diseased, healthy))
            total += log_likelihood
            expected_counts += gradient.diseased.T, gradient.healthy.T
            grad_theta[self._mean_row] += gradient.mean
            grad_theta[self._sd_row] += gradient.sd
            free_counts = (gradient.free * group.multiplicities).T
            group.prior.add_gradient(theta, group.multiplicities[:, None] - free_counts, free_counts, grad_theta)
        return total, grad_theta + pull_back(*expected_counts)

    def compute_profile_log_likelihoods(self, theta: Floats) -> Floats:
        raise TypeError("A collapsed likelihood does not factorize over its coordinates.")

    def draw_prevalences(self, theta: Floats, rng: np.random.Generator) -> None:
        """Draw the pooled prevalences given the other rows of `theta`, in place."""
        classes = self._patterns.compute_class_probabilities(theta)
        for rows, group in self._groups:
            theta[compact_index(rows)] = group.draw_prevalences(self._make_conditions(group, theta, *classes), rng).T


def _group_tables(study: Study) -> list[tuple[Ints, TableGroup]]:
    """Return each group with the rows of its populations' prevalences."""
    dataset, prior = study.dataset, IndicatorPrior.from_model(study.model)
    entries = dataset.counts.astype(np.float64), (dataset.cell_population, dataset.cell_pattern)
    counts = csr_array(entries, shape=(len(dataset.populations), len(dataset.patterns)))
    first_equal: dict[tuple[bytes, ...], int] = {}
    representatives = np.array([
        first_equal.setdefault((counts.indices[a:b].tobytes(), counts.data[a:b].tobytes(), zero.tobytes()), population)
        for population, ((a, b), zero) in enumerate(zip(pairwise(counts.indptr), prior.zero_probabilities, strict=True))
    ])  # fmt: skip
    size_classes = np.ceil(np.log(np.maximum(dataset.population_sizes / _MIN_GROUP_SIZE, 1)) / np.log(_SIZE_RATIO))
    groups = []
    for size_class in np.unique(size_classes[study.priors.pooled]):
        populations = np.flatnonzero(study.priors.pooled & (size_classes == size_class))
        tables, table_of_population = np.unique(representatives[populations], return_inverse=True)
        own_prior = IndicatorPrior(prior.zero_probabilities[tables], prior.herd_rows)
        rows = study.layout.get_rows("prevalence")[populations]
        groups.append((rows, TableGroup(counts[tables], table_of_population, own_prior)))
    return groups


class CollapsedTarget(Target):
    """The pooled prevalences have no coordinates. `theta_of` puts them at their median, and `draw_theta` draws them."""

    def __init__(self, study: Study, likelihood: CollapsedLikelihood) -> None:
        super().__init__(study)
        self._likelihood = self._collapsed = likelihood
        self._pooled_rows = compact_index(study.layout.get_rows("prevalence")[study.priors.pooled])
        self.is_factorized, self.cost = False, likelihood.cost / 3
        self._elements_per_point = max(len(study.layout), len(study.dataset.patterns))

    def _make_groups(self) -> Sequence[PriorGroup]:
        return [group for group in self._make_unfitted_groups() if not isinstance(group, PooledGroup)]

    def theta_of(self, x: Floats) -> Floats:
        theta = super().theta_of(x)
        theta[self._pooled_rows] = expit(theta[self.study.layout["pooled_mean"]])
        return theta

    def draw_theta(self, x: Floats, rng: np.random.Generator) -> Floats:
        theta = super().theta_of(x)
        for chunk in self._iterate_chunks(x):
            self._collapsed.draw_prevalences(theta[:, chunk], rng)
        return theta


def make_fastest_target(study: Study) -> Target:
    """Return the collapsed target if it exists and is expected to be faster."""
    model, pooled_count = study.model, int(study.priors.pooled.sum())
    has_effects = model.has_varying_accuracy or bool(model.coefficients)
    if has_effects or pooled_count < POOLING_THRESHOLD or len(study.layout.free) - pooled_count > MAX_DIMENSION:
        return Target(study)
    likelihood = CollapsedLikelihood(study)
    max_ratio = _MAX_COST_RATIO_WITH_FREEDOM if study.priors.may_be_free.any() else _MAX_COST_RATIO
    is_faster = likelihood.cost <= max_ratio * (len(study.dataset.counts) + _CELLS_PER_COORDINATE * pooled_count)
    return CollapsedTarget(study, likelihood) if is_faster else Target(study)
