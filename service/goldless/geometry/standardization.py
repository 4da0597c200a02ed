"""Adapts the priors' transforms to the data. Each transform stays exact, so this affects only efficiency."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats, Ints
from goldless.data.scales import get_level_bounds
from goldless.models.freedom import FreedomLikelihood
from goldless.models.likelihood import Likelihood
from goldless.models.priors.base import PriorGroup
from goldless.models.priors.hierarchical import HierarchicalGroup
from goldless.models.priors.link import compute_clipped_logit
from goldless.models.priors.pooled import PooledGroup
from goldless.models.priors.thresholds import ThresholdGroup
from goldless.study import Study

_EMPIRICAL_BAYES_ROUNDS = 8
_MIN_SD = 0.2
_MAX_SD = 2.0
_MAX_STEP = 1.5
_MAX_LOGIT = 12.0
# If a population is free with more than this probability, its coordinate must span the prior.
_MAX_FREE_PROBABILITY = 0.005


@dataclass(eq=False)
class _ExchangeableLogits:
    """Parameters of different populations with one normal prior, and a normal approximation to each likelihood."""

    rows: Ints
    is_probability: bool
    logits: Floats
    sd: float
    precision: Floats
    weighted_mean: Floats

    @classmethod
    def from_theta(cls, theta: Floats, rows: Ints, is_probability: bool) -> _ExchangeableLogits:
        logits = compute_clipped_logit(theta[rows]).clip(-4, 4) if is_probability else theta[rows]
        return cls(rows, is_probability, logits, 1.0, np.full_like(logits, 3.0), np.zeros_like(logits))

    def update(self, likelihood: Likelihood, theta: Floats) -> None:
        """Take one step of empirical Bayes, and write the new values to `theta`, which is one point.

        The slope and the curvature are secants across each posterior, which also suits a one-sided likelihood.
        """
        half_width = (self.precision + self.sd**-2) ** -0.5
        points = theta.repeat(2, axis=1)
        points[self.rows] = values = self._constrain(self.logits + half_width * [-1, 1])
        with np.errstate(all="ignore"):
            slopes = np.nan_to_num(likelihood.compute_gradient(points)[1][self.rows], posinf=0, neginf=0)
        slopes *= values * (1 - values) if self.is_probability else 1
        slope = slopes.mean(axis=1, keepdims=True)
        self.precision = np.maximum(-np.diff(slopes) / (2 * half_width), 0)
        self.weighted_mean = slope + self.precision * self.logits
        mean, variance = self.logits.mean() * self.is_probability, 1 / (self.precision + self.sd**-2)
        step = ((slope - (self.logits - mean) / self.sd**2) * variance).clip(-_MAX_STEP, _MAX_STEP)
        self.logits = (self.logits + step).clip(-_MAX_LOGIT, _MAX_LOGIT)
        self.sd = float(np.clip(((self.logits - mean) ** 2 + variance).mean() ** 0.5, _MIN_SD, _MAX_SD))
        theta[self.rows] = self._constrain(self.logits)

    def _constrain(self, logits: Floats) -> Floats:
        return np.asarray(expit(logits)) if self.is_probability else logits


def has_shrinkage(groups: Sequence[PriorGroup]) -> bool:
    return any(isinstance(group, PooledGroup | HierarchicalGroup) for group in groups)


def fit_shrinkage(study: Study, groups: Sequence[PriorGroup], point: Floats) -> list[PriorGroup]:
    """Fit each `Shrinkage` near `point`, one column of the `theta` of `study.independent`."""
    theta, likelihood = point.copy(), study.independent.likelihood
    parts: dict[PriorGroup, list[_ExchangeableLogits]] = {}
    for group in groups:
        if isinstance(group, PooledGroup):
            parts[group] = [_ExchangeableLogits.from_theta(theta, group.rows, is_probability=True)]
        elif isinstance(group, HierarchicalGroup):
            halves = np.split(group.rows, len(group.sd_rows))
            parts[group] = [_ExchangeableLogits.from_theta(theta, rows, bool(group.base_rows)) for rows in halves]
    for _ in range(_EMPIRICAL_BAYES_ROUNDS):
        for part in (part for own_parts in parts.values() for part in own_parts):
            part.update(likelihood, theta)

    is_informed = np.ones_like(theta)
    if study.priors.may_be_free.any():
        theta[study.independent.layout["herd_prevalence"]] = 0.5
        free = FreedomLikelihood(likelihood).compute_free_probabilities(theta)
        is_informed[study.layout["prevalence"]] = free < _MAX_FREE_PROBABILITY

    def standardize(group: PriorGroup) -> PriorGroup:
        if not isinstance(group, PooledGroup | HierarchicalGroup):
            return group
        fields = np.concatenate([(part.precision, part.weighted_mean) for part in parts[group]], axis=1)
        precision, weighted_mean = fields * is_informed[group.rows]
        return replace(group, precision=precision, weighted_mean=weighted_mean)

    return list(map(standardize, groups))


def anchor_thresholds(study: Study, group: ThresholdGroup) -> ThresholdGroup:
    """Anchor each test's thresholds at the one nearest to the median result, which the data determine best."""
    dataset, anchors = study.dataset, []
    for row, size in zip(group.auc_rows.tolist(), group.sizes.tolist(), strict=True):
        codes = dataset.patterns[:, study.layout.parameters[row].test]
        lowest, highest = (bounds[codes] for bounds in get_level_bounds(size + 1))
        thresholds = np.arange(size)[:, None]
        below, above = (highest <= thresholds) @ dataset.pattern_counts, (lowest > thresholds) @ dataset.pattern_counts
        anchors.append(np.minimum(below, above).argmax())
    return group.with_anchors(np.array(anchors))
