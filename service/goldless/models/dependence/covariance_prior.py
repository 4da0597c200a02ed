"""The prior on covariances, and its transform; stan/functions/covariance.stan has the same one.

With several pairs in a block, only a polytope within the box of pairwise bounds gives every pattern a probability of at
least 0. The polytope contains 0, so the box is contracted onto it along rays and no point is rejected. The contraction
vanishes towards 0, where a uniform one would make the density non-differentiable.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.covariance_block import (
    CovarianceBlock,
    compute_covariance_bounds,
    find_connected_tests,
)
from goldless.models.dependence.intervals import Intervals
from goldless.models.priors import BetaPrior, Prior
from goldless.models.priors.base import Constrained, PriorGroup
from goldless.models.priors.beta import compute_beta_log_density
from goldless.models.priors.link import MARGIN, Logits, compute_clipped_logit

if TYPE_CHECKING:
    from goldless.models.model import Model

_MIN_DIVISOR = 1e-150


@dataclass(frozen=True)
class CovariancePrior(Prior):
    """Beta(a, b) on a covariance's position between its bounds. With `positive`, the lower bound is 0."""

    is_conditional = True

    tests: tuple[int, ...]
    class_name: ClassName
    positive: bool
    a: float
    b: float

    @property
    def suits_unit_cube(self) -> bool:
        return BetaPrior(self.a, self.b).suits_unit_cube

    @property
    def sd(self) -> float:
        """Of the position between the bounds."""
        return BetaPrior(self.a, self.b).sd

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        groups = []
        for name in CLASSES:
            for component in find_connected_tests(prior.tests for prior in priors if prior.class_name == name):
                members = [i for i, p in enumerate(priors) if p.class_name == name and p.tests[0] in component]
                groups.append(CovarianceGroup([priors[i] for i in members], rows[members], model))
        return groups


class CovarianceGroup:
    """The covariances of one block."""

    def __init__(self, priors: Sequence[CovariancePrior], rows: Ints, model: Model) -> None:
        self.rows, self.class_name, self._model = rows, priors[0].class_name, model
        no_patterns = np.zeros((0, len(model.tests)), dtype=np.int8)
        self.block = CovarianceBlock(dict(enumerate(prior.tests for prior in priors)), Intervals(no_patterns))
        self.may_be_negative = np.array([[not prior.positive] for prior in priors], dtype=np.float64)
        self.a, self.b = np.array([(prior.a, prior.b) for prior in priors], dtype=np.float64).T[:, :, None]

    def _compute_bounds(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the tests' probabilities of a positive result, and the lower and upper bounds of the covariances."""
        positive = self._model.family.evaluate(theta, self._model.layout, self.class_name)
        lower, upper = compute_covariance_bounds(positive[self.block.first], positive[self.block.second])
        return positive, lower * self.may_be_negative, upper

    def _pull_back_bounds(
        self, positive: Floats, grad_lower: Floats, grad_upper: Floats, grad_positive: Floats
    ) -> None:
        first, second = positive[self.block.first], positive[self.block.second]
        grad_lower = grad_lower * self.may_be_negative
        sum_exceeds_1, first_is_less = first + second > 1, first < second
        grad_first = grad_lower * (sum_exceeds_1 - second) + grad_upper * (first_is_less - second)
        grad_second = grad_lower * (sum_exceeds_1 - first) + grad_upper * (~first_is_less - first)
        np.add.at(grad_positive, self.block.first, grad_first)
        np.add.at(grad_positive, self.block.second, grad_second)

    def _compute_gauge_excess(
        self, positive: Floats, covariance: Floats
    ) -> tuple[Floats, Callable[[Floats, Floats, Floats], None]]:
        """Return the squared Minkowski gauge in the polytope minus that in the box. A gauge is 1 on the boundary."""
        ratios, pull_back_ratios = self.block.compute_ratios(positive, covariance)
        selection = self.block.complete_selection
        sums = selection @ ratios
        box, polytope = ratios.min(axis=0), sums.min(axis=0)

        def pull_back(grad_excess: Floats, grad_positive: Floats, grad_covariance: Floats) -> None:
            grad_ratios = selection[sums.argmin(axis=0)].T * (2 * grad_excess * polytope)
            grad_ratios[ratios.argmin(axis=0), np.arange(len(box))] -= 2 * grad_excess * box
            pull_back_ratios(grad_ratios, grad_positive, grad_covariance)

        return polytope**2 - box**2, pull_back

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        positive, lower, upper = self._compute_bounds(theta)
        covariance = lower + (upper - lower) * rng.beta(self.a, self.b, lower.shape)
        return np.where(self.block.is_feasible(positive, covariance), covariance, np.nan)

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        positive, lower, upper = self._compute_bounds(theta)
        position, width = MARGIN + (1 - 2 * MARGIN) * logits.unit, upper - lower
        covariance = in_box = lower + width * position
        log_value, log_complement = logits.log_unit, logits.log_complement
        log_jacobian = log_value + log_complement
        is_contracted, jacobian_power = len(position) > 1, len(position) + 2
        if is_contracted:
            excess, pull_back_excess = self._compute_gauge_excess(positive, in_box)
            contraction, origin = (1 + excess) ** -0.5, -lower / width
            covariance, contracted = contraction * in_box, origin + contraction * (position - origin)
            log_value = log_value + np.log(contracted / position)
            log_complement = log_complement + np.log((1 - contracted) / (1 - position))
            log_jacobian[0] += jacobian_power * np.log(contraction)

        def pull_back(grad_theta: Floats) -> Floats:
            grad_positive, grad_box = np.zeros_like(positive), grad_theta[self.rows]
            grad_position: Floats | float = 0.0
            grad_origin: Floats | float = 0.0
            if is_contracted:
                grad_contracted = (self.a - 1) / contracted - (self.b - 1) / (1 - contracted)
                grad_contraction = (grad_box * in_box + grad_contracted * (position - origin)).sum(axis=0)
                grad_box *= contraction
                grad_excess = -0.5 * contraction**2 * (grad_contraction * contraction + jacobian_power)
                pull_back_excess(grad_excess, grad_positive, grad_box)
                grad_origin = grad_contracted * (1 - contraction) / width**2
                grad_position = grad_contracted * contraction - (self.a - 1) / position + (self.b - 1) / (1 - position)
            grad_lower = grad_box * (1 - position) - grad_origin * upper
            self._pull_back_bounds(positive, grad_lower, grad_box * position + grad_origin * lower, grad_positive)
            self._model.family.add_gradient(grad_positive, grad_theta, self._model.layout, self.class_name)
            grad_unit = (grad_box * width + grad_position) * np.exp(logits.log_complement) - (self.a + self.b)
            return np.asarray(grad_unit * logits.unit + self.a)

        log_density = compute_beta_log_density(self.a, self.b, log_value, log_complement)
        return Constrained(covariance, log_density, log_jacobian, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        positive, lower, upper = self._compute_bounds(theta)
        excess, _ = self._compute_gauge_excess(positive, theta[self.rows])
        in_box = theta[self.rows] / np.sqrt(np.maximum(1 - excess, _MIN_DIVISOR))
        return compute_clipped_logit((in_box - lower) / np.maximum(upper - lower, _MIN_DIVISOR))
