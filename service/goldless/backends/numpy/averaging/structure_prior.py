"""The prior of a state's dependence, which `AveragedDependence` defines."""

from typing import NamedTuple, Protocol

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.compilation import kernel
from goldless.models.classes import CLASSES
from goldless.models.dependence import averaged
from goldless.models.dependence.partition import count_members
from goldless.study import Study

_INITIAL_STRENGTH = 0.1


class Partitions(Protocol):
    """The dependence of a state. Both arrays are (classes, tests)."""

    @property
    def group(self) -> Floats: ...

    @property
    def strength(self) -> Floats: ...


class PartitionPrior(NamedTuple):
    units: Ints
    """(classes, tests), from `find_units`."""
    has_mechanism: Bools
    group_log_odds: Floats
    """(classes, number of units in the group)."""
    mechanism_log_factor: float


def make_partition_prior(study: Study) -> PartitionPrior:
    structure, family = study.structure, study.model.family
    assert isinstance(structure, averaged.AveragedDependence)
    mechanisms = [study.mechanisms.get(test) for test in study.dataset.tests]
    units = np.array([averaged.find_units(mechanisms, family.find_degenerate_tests(name)) for name in CLASSES])
    unit_counts = (units == np.arange(len(mechanisms))).sum(axis=1).tolist()
    log_odds = [
        [averaged.compute_group_log_odds(name, n, size, structure.is_testable) for size in range(len(mechanisms) + 1)]
        for name, n in zip(CLASSES, unit_counts, strict=True)
    ]
    has_mechanism = np.array([mechanism is not None for mechanism in mechanisms])
    return PartitionPrior(units, has_mechanism, np.array(log_odds), float(np.log(averaged.DISTINCT_MECHANISM_FACTOR)))


def make_initial_partitions(prior: PartitionPrior, count: int) -> tuple[Floats, Floats]:
    """Return groups and strengths, each (count, classes, tests).

    Successive states have weak dependence among all the tests in neither class, in each, and in both: a large group
    dissolves more readily than it forms.
    """
    units, tests = prior.units, np.arange(prior.units.shape[1])
    is_merged = (np.arange(count)[:, None, None] >> np.arange(len(units))[:, None]) & 1
    group = np.where(units < 0, tests, np.where(is_merged, (units >= 0).argmax(axis=1)[:, None], units)).astype(float)
    return group, np.where(averaged.count_group_sizes(group) > 1, _INITIAL_STRENGTH, 0.0)


@kernel
def compute_partition_log_prior(prior: PartitionPrior, class_index: int, group: Floats) -> float:
    log_prior = 0.0
    for leader in range(len(group)):
        if group[leader] == leader:
            unit_count = mechanism_count = 0
            for j in range(leader, len(group)):
                if group[j] == leader and prior.units[class_index, j] == j:
                    unit_count += 1
                    mechanism_count += prior.has_mechanism[j]
            log_prior += prior.group_log_odds[class_index, unit_count]
            log_prior += max(mechanism_count - 1, 0) * prior.mechanism_log_factor
    return log_prior


@kernel
def get_magnitude_range(size: int) -> tuple[float, float]:
    """Return the range in which the absolute value of a strength is uniform, in a group of `size` tests."""
    return averaged.PAIR_STRENGTH_RANGE if size == 2 else averaged.GROUP_STRENGTH_RANGE


@kernel
def compute_strength_density(strength: float, size: int) -> float:
    lower, upper = get_magnitude_range(size)
    sign_probability = averaged.NEGATIVE_PROBABILITY if strength < 0 else 1 - averaged.NEGATIVE_PROBABILITY
    return sign_probability / (upper - lower) if lower < abs(strength) < upper else 0.0


@kernel
def draw_strength(rng: np.random.Generator, size: int) -> float:
    lower, upper = get_magnitude_range(size)
    magnitude = lower + (upper - lower) * rng.random()
    return -magnitude if rng.random() < averaged.NEGATIVE_PROBABILITY else magnitude


@kernel
def compute_dependence_log_prior(prior: PartitionPrior, state: Partitions) -> float:
    log_prior = 0.0
    for c in range(len(state.group)):
        group, density = state.group[c], 1.0
        for j in range(len(group)):
            size = count_members(group, int(group[j]))
            if size > 2 or (size == 2 and group[j] == j):
                density *= compute_strength_density(state.strength[c, j], size)
        log_prior += np.log(density) + compute_partition_log_prior(prior, c, group)
    return log_prior
