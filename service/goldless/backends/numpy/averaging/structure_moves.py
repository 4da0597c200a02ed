"""Local proposals of new dependence in one class. Each edits `state` and returns the log Hastings ratio."""

import numpy as np

from goldless.arrays import Floats
from goldless.backends.numpy.averaging.structure_prior import (
    PartitionPrior,
    Partitions,
    compute_strength_density,
    draw_strength,
)
from goldless.compilation import kernel
from goldless.models.dependence.partition import count_members

_MAX_STEP = 0.4
_LOG_STEP_RANGE = 3.0


@kernel
def draw_index(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@kernel
def _compute_replaced_density(group: Floats, strength: Floats, other_group: Floats) -> float:
    """Return the prior density of the strengths that have no counterpart under `other_group`."""
    density = 1.0
    for j in range(len(group)):
        size = count_members(group, int(group[j]))
        if not _is_retained(group, other_group, j) and (size > 2 or (size == 2 and group[j] == j)):
            density *= compute_strength_density(strength[j], size)
    return density


@kernel
def _is_retained(group: Floats, other_group: Floats, test: int) -> bool:
    """Return whether a test keeps its strength: its pair is unchanged, or it has a loading in both partitions."""
    size = other_size = common = 0
    for j in range(len(group)):
        size += group[j] == group[test]
        other_size += other_group[j] == other_group[test]
        common += group[j] == group[test] and other_group[j] == other_group[test]
    return min(size, other_size) > 2 or size == other_size == common


@kernel
def draw_new_strengths(rng: np.random.Generator, group: Floats, strength: Floats, old_group: Floats) -> None:
    """Draw from the prior each strength that has no counterpart under `old_group`."""
    for j in range(len(group)):
        if not _is_retained(group, old_group, j):
            size = count_members(group, int(group[j]))
            if size == 2 and group[j] != j:
                strength[j] = strength[int(group[j])]
            else:
                strength[j] = draw_strength(rng, size) if size > 1 else 0.0


@kernel
def _relabel(group: Floats) -> None:
    """Replace arbitrary labels by the lowest index in each group."""
    for j in range(len(group) - 1, -1, -1):
        first = 0
        while group[first] != group[j]:
            first += 1
        group[j] = first - len(group)
    for j in range(len(group)):
        group[j] += len(group)


@kernel
def propose_reassignment(
    prior: PartitionPrior, rng: np.random.Generator, class_index: int, current: Partitions, state: Partitions
) -> float:
    """Move one unit into the group of another, chosen uniformly, or out of its group if they share one."""
    units, old_group, group = prior.units[class_index], current.group[class_index], state.group[class_index]
    test_count = len(group)
    moved, other = draw_index(rng, test_count), draw_index(rng, test_count)
    if units[moved] != moved or units[other] != other:
        return -np.inf
    source_count = destination_count = 0
    for j in range(test_count):
        source_count += units[j] == j and j != moved and old_group[j] == old_group[moved]
        destination_count += units[j] == j and j != moved and old_group[j] == old_group[other]
    is_leaving = old_group[other] == old_group[moved]
    if is_leaving and not source_count:
        return -np.inf
    for j in range(test_count):
        if units[j] == moved:
            group[j] = test_count if is_leaving else old_group[other]
    _relabel(group)
    draw_new_strengths(rng, group, state.strength[class_index], old_group)
    # The numbers of choices of `other` that make this move, and its reverse.
    forward = source_count + 1 if is_leaving else destination_count
    reverse = source_count if source_count else destination_count + 1
    removed = _compute_replaced_density(old_group, current.strength[class_index], group)
    added = _compute_replaced_density(group, state.strength[class_index], old_group)
    return float(np.log(reverse * removed / (forward * added)))


@kernel
def propose_strength(rng: np.random.Generator, state: Partitions) -> float:
    """Take a random-walk step in one strength. In a large study the ridge is too long for one trajectory."""
    flat_count, test_count = state.group.size, state.group.shape[1]
    grouped_count = 0
    for index in range(flat_count):
        group = state.group[index // test_count]
        grouped_count += count_members(group, int(group[index % test_count])) > 1
    if not grouped_count:
        return -np.inf
    remaining = draw_index(rng, grouped_count)
    step = _MAX_STEP * np.exp(-_LOG_STEP_RANGE * rng.random()) * rng.standard_normal()
    for index in range(flat_count):
        group, strength, test = (
            state.group[index // test_count],
            state.strength[index // test_count],
            index % test_count,
        )
        size = count_members(group, int(group[test]))
        remaining -= size > 1
        if remaining < 0:
            for j in range(test_count):
                if j == test or (size == 2 and group[j] == group[test]):
                    strength[j] += step
            break
    return 0.0
