"""The default model: Bayesian model averaging (Hoeting et al. 1999) over dependence structures.

In each class the tests are partitioned into independent groups; see `partition`. Tests with the same mechanism form one
unit, which is always in one group. The prior is a product partition model (Hartigan 1990) over the units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, inf
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.data.patterns import find_distinct_patterns
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.base import Factor, Term
from goldless.models.dependence.intervals import Intervals
from goldless.models.dependence.structure import format_term_label
from goldless.models.families import Family
from goldless.models.parameters import ParameterBlock
from goldless.models.priors.base import Constrained, Prior, PriorGroup
from goldless.models.priors.link import Logits

if TYPE_CHECKING:
    from goldless.models.model import Model

PAIR_STRENGTH_RANGE = (0.0, 1.0)
GROUP_STRENGTH_RANGE = (0.05, 0.75)
"""The absolute value of a strength is uniform in these. In a group, they are correlations of 0.1 to 0.96."""
GRADED_PAIR_SCALE = GROUP_STRENGTH_RANGE[1]
"""Converts the strength of a pair with a graded test to that of each test in their random effect."""
NEGATIVE_PROBABILITY = 0.1
"""The prior probability that a covariance or a loading is negative."""
PAIR_ODDS = {"diseased": 3.6, "healthy": 0.5}
"""Scales the prior odds of a pair of units. Severity makes tests covary among the diseased far more often."""
GROUP_ODDS = 0.5
"""Scales the prior odds of a group of three or more units; see `compute_group_log_odds`."""
FULL_GROUP_ODDS = {"diseased": 0.6, "healthy": 0.08}
"""Of one group of all the units. Much of its effect can be mistaken for higher accuracy, so low odds would prevail."""
UNTESTABLE_FULL_GROUP_ODDS = 0.0125
"""Replaces FULL_GROUP_ODDS where the design cannot test dependence, and such a group would only widen the intervals."""
DISTINCT_MECHANISM_FACTOR = 0.08
"""A group's odds are multiplied by this for each stated mechanism in it after the first."""


@dataclass(frozen=True)
class StructurePrior(Prior):
    """Marks the rows that hold the partitions. Their joint prior is that of `AveragedDependence`."""

    is_nuisance = True
    is_linked = False

    @property
    def sd(self) -> float:
        return inf

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        return [_StructureGroup(rows)]


@dataclass(frozen=True, eq=False)
class _StructureGroup:
    """Makes each row its own coordinate, with a flat density."""

    rows: Ints

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        raise TypeError("Partitions are drawn only by the averaged model's samplers.")

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        return Constrained(logits.logit, np.zeros_like(logits.logit), 0.0, lambda grad_theta: grad_theta[self.rows])

    def unconstrain(self, theta: Floats) -> Floats:
        return theta[self.rows]


@dataclass(frozen=True)
class AveragedDependence:
    type: ClassVar[Literal["auto"]] = "auto"
    terms: ClassVar[tuple[Term, ...]] = ()
    term_rows: ClassVar[tuple[range, ...]] = ()

    min_separation: float = 0.0
    min_youden: tuple[float, ...] = ()
    """With any dependence, the prior is truncated to these bounds, so that the classes keep their meaning."""
    is_testable: bool = True
    """Whether any dependence would change the distribution of the data."""

    def with_terms(self, terms: tuple[Term, ...]) -> Self:
        return self

    def make_blocks(self, tests: Sequence[str], family: Family) -> tuple[ParameterBlock, ...]:
        labels = [format_term_label([test], name) for name in CLASSES for test in tests]
        priors = [StructurePrior()] * len(labels)
        return tuple(ParameterBlock.from_priors(name, "term", labels, priors) for name in ("group", "strength"))

    def make_factors(self, class_name: ClassName, intervals: Intervals, degenerate: frozenset[int]) -> Sequence[Factor]:
        from goldless.models.dependence.partition_factor import PartitionFactor

        test_count = intervals.patterns.shape[1]
        start = CLASSES.index(class_name) * test_count
        group_rows, strength_rows = (slice(first, first + test_count) for first in (start, start + 2 * test_count))
        return [PartitionFactor(group_rows, strength_rows, intervals)]

    def select_comparable_draws(self, dependence: Floats) -> Bools:
        """Return the draws of the most frequent partitions and signs."""
        groups, strengths = np.split(dependence, 2)
        _, inverse = find_distinct_patterns(np.vstack([groups, strengths < 0]).T.astype(np.int8))
        return np.asarray(inverse == np.bincount(inverse).argmax())


def compute_separation[T: (float, Floats)](prevalence: T, orientation: T) -> T:
    """Return the standard deviation between the classes of the expected number of positive results."""
    separation: T = (prevalence * (1 - prevalence)) ** 0.5 * orientation
    return separation


def count_group_sizes(group: Floats) -> Ints:
    """Return the size of each test's group. Tests are the last axis."""
    return np.asarray(np.stack([(group == group[..., [j]]).sum(axis=-1) for j in range(group.shape[-1])], axis=-1))


def find_units(mechanisms: Sequence[str | None], degenerate: frozenset[int]) -> list[int]:
    """Return the lowest index in each test's unit, or -1 for a `degenerate` test, which is always alone."""
    leaders: dict[str | int, int] = {}
    return [
        -1 if j in degenerate else leaders.setdefault(j if mechanism is None else mechanism, j)
        for j, mechanism in enumerate(mechanisms)
    ]


def compute_group_log_odds(class_name: ClassName, unit_count: int, size: int, is_testable: bool) -> float:
    """Return the log prior odds of one given group of `size` units out of `unit_count`, against their independence."""
    if size < 2 or size > unit_count:
        return 0.0
    if size == 2:
        return float(np.log(PAIR_ODDS[class_name] / max(unit_count - 1, 2) ** 2))
    if size == unit_count:
        return float(np.log(FULL_GROUP_ODDS[class_name] if is_testable else UNTESTABLE_FULL_GROUP_ODDS))
    return float(np.log(GROUP_ODDS / (size - 2) / comb(unit_count + 1, size)))
