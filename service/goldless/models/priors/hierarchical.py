"""Hierarchical accuracies: logit(accuracy in a population) ~ Normal(logit(base value), sd).

If both accuracies of a test are hierarchical, their logits are bivariate normal with an LKJ(2) correlation.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats, Ints
from goldless.models.parameters import ParameterBlock
from goldless.models.priors.base import Constrained, Prior, PriorGroup
from goldless.models.priors.beta import BetaPrior
from goldless.models.priors.link import MARGIN, Logits, compute_clipped_logit
from goldless.models.priors.multilevel import MultilevelPrior
from goldless.models.priors.normal import HalfNormalPrior
from goldless.models.priors.shrinkage import Shrinkage

if TYPE_CHECKING:
    from goldless.models.model import Model

ACCURACY_SD_SCALE = 1.0
LKJ_SHAPE = 2.0


@dataclass(frozen=True)
class CorrelationPrior(Prior):
    """LKJ in two dimensions: (correlation + 1) / 2 ~ Beta(LKJ_SHAPE, LKJ_SHAPE)."""

    @property
    def support(self) -> tuple[float, float]:
        return -1.0, 1.0

    @property
    def suits_unit_cube(self) -> bool:
        return True

    @property
    def sd(self) -> float:
        return 2 * BetaPrior(LKJ_SHAPE, LKJ_SHAPE).sd

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [CorrelationGroup(rows)]


@dataclass(frozen=True, eq=False)
class CorrelationGroup:
    """Each value is twice its unit value, minus 1."""

    rows: Ints

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        return 2 * rng.beta(LKJ_SHAPE, LKJ_SHAPE, (len(self.rows), theta.shape[1])) - 1

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        log_jacobian = logits.log_unit + logits.log_complement

        def pull_back(grad_theta: Floats) -> Floats:
            return np.asarray(2 * grad_theta[self.rows] * np.exp(log_jacobian) + LKJ_SHAPE * (1 - 2 * logits.unit))

        values = (1 - MARGIN) * (2 * logits.unit - 1)
        return Constrained(values, (LKJ_SHAPE - 1) * log_jacobian, log_jacobian, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return compute_clipped_logit((theta[self.rows] + 1) / 2)


@dataclass(frozen=True)
class Hierarchy:
    """The names of a model's tests whose sensitivity, and whose specificity, is hierarchical. Make one for a model."""

    sensitivity: tuple[str, ...] = ()
    specificity: tuple[str, ...] = ()

    @cached_property
    def blocks(self) -> tuple[ParameterBlock, ...]:
        sd_prior = HalfNormalPrior(ACCURACY_SD_SCALE)
        blocks = (
            ("sensitivity_sd", self.sensitivity, sd_prior),
            ("specificity_sd", self.specificity, sd_prior),
            ("accuracy_correlation", [t for t in self.sensitivity if t in self.specificity], CorrelationPrior()),
        )
        return tuple(
            ParameterBlock.from_priors(name, "test", tests, [prior] * len(tests))
            for name, tests, prior in blocks
            if tests
        )


@dataclass(frozen=True)
class HierarchicalPrior(MultilevelPrior):
    """The prior of one test's accuracy in each population. Both accuracies list the same populations, in order."""

    hierarchy: Hierarchy
    accuracy: str
    """The block of the base value: "sensitivity" or "specificity"."""
    test: str

    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return self.hierarchy.blocks

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return _make_groups(priors, rows, model, has_base=True)


@dataclass(frozen=True)
class HierarchicalShiftPrior(Prior):
    """The same prior for a graded test, on each population's log odds ratio, whose mean is 0."""

    is_conditional = True
    is_linked = False

    hierarchy: Hierarchy
    accuracy: str
    test: str

    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return self.hierarchy.blocks

    @property
    def sd(self) -> float:
        return ACCURACY_SD_SCALE

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return _make_groups(priors, rows, model, has_base=False)


def _make_groups(
    priors: Sequence[HierarchicalPrior | HierarchicalShiftPrior], rows: Ints, model: Model, has_base: bool
) -> list[HierarchicalGroup]:
    row_by_name = {name: row for row, name in enumerate(model.layout.names)}
    rows_by_test: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for prior, row in zip(priors, rows.tolist(), strict=True):
        rows_by_test[prior.test][prior.accuracy].append(row)
    groups = []
    for test, rows_by_accuracy in rows_by_test.items():
        own_rows = np.array(list(rows_by_accuracy.values()))
        groups.append(
            HierarchicalGroup(
                own_rows.ravel(),
                tuple(row_by_name[f"{accuracy}[{test}]"] for accuracy in rows_by_accuracy if has_base),
                tuple(row_by_name[f"{accuracy}_sd[{test}]"] for accuracy in rows_by_accuracy),
                row_by_name.get(f"accuracy_correlation[{test}]"),
                *np.zeros((2, own_rows.size, 1)),
            )
        )
    return groups


class _Normal(NamedTuple):
    mean: Floats
    sd: Floats


@dataclass(frozen=True, eq=False)
class HierarchicalGroup:
    """One test's accuracies: the first in every population, then any second, whose prior is conditional on the first.

    `precision` and `weighted_mean` are those of a `Shrinkage`.
    """

    rows: Ints
    base_rows: tuple[int, ...]
    """Empty if the values are log odds ratios."""
    sd_rows: tuple[int, ...]
    correlation_row: int | None
    precision: Floats
    weighted_mean: Floats

    @property
    def _halves(self) -> tuple[slice, slice]:
        count = len(self.rows) // len(self.sd_rows)
        return slice(count), slice(count, None)

    def _get_mean(self, theta: Floats, index: int) -> Floats:
        return compute_clipped_logit(theta[self.base_rows[index]]) if self.base_rows else np.zeros(theta.shape[1])

    def _get_first_normal(self, theta: Floats) -> _Normal:
        return _Normal(self._get_mean(theta, 0), theta[self.sd_rows[0]])

    def _get_second_normal(self, theta: Floats, first_standardized: Floats) -> _Normal:
        sd, correlation = theta[self.sd_rows[1]], theta[self.correlation_row]
        mean = self._get_mean(theta, 1) + sd * correlation * first_standardized
        return _Normal(mean, sd * np.sqrt(1 - correlation**2))

    def _make_shrinkage(self, normal: _Normal, half: slice) -> Shrinkage:
        return Shrinkage(*normal, self.precision[half], self.weighted_mean[half], bool(self.base_rows))

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        standardized = rng.standard_normal((len(self.rows), theta.shape[1]))
        first, second = (standardized[half] for half in self._halves)
        mean, sd = self._get_first_normal(theta)
        logits = [mean + sd * first]
        if self.correlation_row is not None:
            mean, sd = self._get_second_normal(theta, first)
            logits.append(mean + sd * second)
        return np.asarray(expit(np.concatenate(logits)) if self.base_rows else np.concatenate(logits))

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        first_half, second_half = self._halves
        first = self._make_shrinkage(self._get_first_normal(theta), first_half).apply(logits.logit[first_half])
        parts = [first]
        if self.correlation_row is not None:
            shrinkage = self._make_shrinkage(self._get_second_normal(theta, first.standardized), second_half)
            parts.append(shrinkage.apply(logits.logit[second_half]))

        def add_base_gradient(grad_theta: Floats, index: int, grad_mean: Floats) -> None:
            if self.base_rows:
                row = self.base_rows[index]
                grad_theta[row] += grad_mean.sum(axis=0) / (theta[row] * (1 - theta[row]))

        def pull_back(grad_theta: Floats) -> Floats:
            grad_values = grad_theta[self.rows]
            grad_x = np.empty_like(grad_values)
            grad_first: Floats | float = 0.0
            if self.correlation_row is not None:
                sd, correlation = theta[self.sd_rows[1]], theta[self.correlation_row]
                grad_x[second_half], grad_mean, grad_sd = parts[1].pull_back(grad_values[second_half], 0.0)
                add_base_gradient(grad_theta, 1, grad_mean)
                root = np.sqrt(1 - correlation**2)
                grad_slope, grad_sd = (grad_mean * first.standardized).sum(axis=0), grad_sd.sum(axis=0)
                grad_theta[self.sd_rows[1]] += grad_slope * correlation + grad_sd * root
                grad_theta[self.correlation_row] += sd * (grad_slope - grad_sd * correlation / root)
                grad_first = grad_mean * sd * correlation
            grad_x[first_half], grad_mean, grad_sd = first.pull_back(grad_values[first_half], grad_first)
            add_base_gradient(grad_theta, 0, grad_mean)
            grad_theta[self.sd_rows[0]] += grad_sd.sum(axis=0)
            return grad_x

        return Constrained(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.log_density for part in parts]),
            np.concatenate([part.log_jacobian for part in parts]),
            pull_back,
        )

    def unconstrain(self, theta: Floats) -> Floats:
        first_half, second_half = self._halves
        values = theta[self.rows]
        x, standardized = self._make_shrinkage(self._get_first_normal(theta), first_half).invert(values[first_half])
        if self.correlation_row is None:
            return x
        shrinkage = self._make_shrinkage(self._get_second_normal(theta, standardized), second_half)
        return np.concatenate([x, shrinkage.invert(values[second_half])[0]])
