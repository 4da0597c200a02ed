"""The likelihood of `partition` for results that are intervals: graded tests, and accuracies that vary.

A covariance is defined only for binary tests, so a pair with a graded test shares a random effect instead. Both of its
tests then have the pair's strength times GRADED_PAIR_SCALE, and the first takes its absolute value.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from goldless.arrays import TINY, Bools, Floats, Ints
from goldless.compilation import entry_point, kernel
from goldless.models.dependence.averaged import GRADED_PAIR_SCALE
from goldless.models.dependence.effect_nodes import NODE_COUNT, WEIGHTS, fill_conditionals, pull_back_conditionals
from goldless.models.dependence.intervals import Intervals

# Added to a result's probability at a node, so that it can be divided out of a product.
_MIN_CONDITIONAL = 1e-10


class IntervalTable(NamedTuple):
    """Intervals prepared for the kernels, with their scratch space. It must not be shared between threads."""

    upper: NDArray[np.uint32]
    """(tests, rows), as is `lower`: indices into the padded values."""
    lower: NDArray[np.uint32]
    value_test: Ints
    is_graded: Bools
    members: Ints
    """The tests of the current group."""
    conditionals: Floats
    """(padded values, NODE_COUNT), as is `adjoints`."""
    adjoints: Floats
    product: Floats
    """(NODE_COUNT,)."""


class Draws(NamedTuple):
    """Each array has one row for each draw, or is one such row."""

    values: Floats
    """The exceedance probabilities, padded."""
    group: Floats
    strength: Floats


def make_interval_table(intervals: Intervals, is_graded: Bools) -> IntervalTable:
    padded_count = len(intervals.value_test) + 2
    upper, lower = (
        np.array(each.T % padded_count, np.uint32, order="C") for each in (intervals.upper, intervals.lower)
    )
    conditionals = np.zeros((padded_count, NODE_COUNT))
    conditionals[-2] = 1
    members, product = np.empty(len(is_graded), dtype=np.int64), np.empty(NODE_COUNT)
    value_test = intervals.value_test.astype(np.int64)
    return IntervalTable(
        upper, lower, value_test, is_graded, members, conditionals, np.empty_like(conditionals), product
    )


@kernel
def _collect_members(table: IntervalTable, group: Floats, leader: int) -> int:
    count = 0
    for j in range(leader, len(group)):
        if group[j] == leader:
            table.members[count] = j
            count += 1
    return count


@kernel
def _shares_effect(table: IntervalTable, size: int) -> bool:
    return size > 2 or (size == 2 and bool(table.is_graded[table.members[0]] or table.is_graded[table.members[1]]))


@kernel
def _locate_strength(strength: Floats, leader: int, size: int, test: int) -> tuple[int, float]:
    """Return the index of the strength that sets the test's loading, and the factor that multiplies it."""
    if size > 2:
        return test, 1.0
    return leader, -GRADED_PAIR_SCALE if test == leader and strength[leader] < 0 else GRADED_PAIR_SCALE


@kernel
def _fill_group_conditionals(table: IntervalTable, draw: Draws, leader: int, size: int) -> None:
    for value, test in enumerate(table.value_test):
        if draw.group[test] == leader:
            index, factor = _locate_strength(draw.strength, leader, size, test)
            fill_conditionals(draw.values[value], factor * draw.strength[index], table.conditionals[value])


@kernel
def _integrate_row(table: IntervalTable, size: int, row: int) -> float:
    """Return the probability of the group's results, and leave its conditional values in `table.product`."""
    product, total = table.product, 0.0
    for q in range(NODE_COUNT):
        product[q] = 1.0
    for member in range(size):
        j = table.members[member]
        upper, lower = table.conditionals[table.upper[j, row]], table.conditionals[table.lower[j, row]]
        for q in range(NODE_COUNT):
            product[q] *= upper[q] - lower[q] + _MIN_CONDITIONAL
    for q in range(NODE_COUNT):
        total += WEIGHTS[q] * product[q]
    return total


@kernel
def _get_pair_bounds(table: IntervalTable, values: Floats, row: int, is_mirrored: bool) -> tuple[float, ...]:
    """Return the upper and lower bounds of both results. Under negative dependence the second is mirrored."""
    j, k = table.members[0], table.members[1]
    upper, lower = values[table.upper[k, row]], values[table.lower[k, row]]
    if is_mirrored:
        upper, lower = 1 - lower, 1 - upper
    return values[table.upper[j, row]], values[table.lower[j, row]], upper, lower


@kernel
def _compute_pair_probabilities(bounds: tuple[float, ...]) -> tuple[float, float]:
    """Return the probability of both results under independence, and at the Fréchet bound."""
    upper, lower, other_upper, other_lower = bounds
    overlap = max(min(upper, other_upper) - max(lower, other_lower), 0.0)
    return (upper - lower) * (other_upper - other_lower), overlap


@entry_point
def fill_row_probabilities(table: IntervalTable, draws: Draws, out: Floats) -> None:
    """Multiply `out` (draws, rows) by the probability of each row's results."""
    for index in range(len(out)):
        draw, probability = Draws(draws.values[index], draws.group[index], draws.strength[index]), out[index]
        for leader in range(len(draw.group)):
            size, strength = _collect_members(table, draw.group, leader), draw.strength[leader]
            if size == 1:
                upper, lower = table.upper[leader], table.lower[leader]
                for row in range(len(probability)):
                    probability[row] *= draw.values[upper[row]] - draw.values[lower[row]]
            elif _shares_effect(table, size):
                _fill_group_conditionals(table, draw, leader, size)
                for row in range(len(probability)):
                    probability[row] *= _integrate_row(table, size, row)
            elif size == 2:
                for row in range(len(probability)):
                    product, overlap = _compute_pair_probabilities(
                        _get_pair_bounds(table, draw.values, row, strength < 0)
                    )
                    probability[row] *= product + abs(strength) * (overlap - product)


@kernel
def _pull_back_effect(
    table: IntervalTable, draw: Draws, leader: int, size: int, grad_log: Floats, gradient: Draws
) -> None:
    _fill_group_conditionals(table, draw, leader, size)
    for value in range(len(table.adjoints)):
        for q in range(NODE_COUNT):
            table.adjoints[value, q] = 0.0
    product = table.product
    for row in range(len(grad_log)):
        weight = grad_log[row] / max(_integrate_row(table, size, row), TINY)
        for member in range(size):
            upper_value, lower_value = table.upper[table.members[member], row], table.lower[table.members[member], row]
            upper, lower = table.conditionals[upper_value], table.conditionals[lower_value]
            upper_adjoint, lower_adjoint = table.adjoints[upper_value], table.adjoints[lower_value]
            for q in range(NODE_COUNT):
                others = weight * product[q] / (upper[q] - lower[q] + _MIN_CONDITIONAL)
                upper_adjoint[q] += others
                lower_adjoint[q] -= others
    for value, test in enumerate(table.value_test):
        if draw.group[test] == leader:
            index, factor = _locate_strength(draw.strength, leader, size, test)
            gradient.values[value], grad_strength = pull_back_conditionals(
                draw.values[value], factor * draw.strength[index], table.adjoints[value]
            )
            gradient.strength[index] += factor * grad_strength


@kernel
def _pull_back_pair(table: IntervalTable, draw: Draws, grad_log: Floats, gradient: Draws) -> None:
    j, k, grad_values = table.members[0], table.members[1], gradient.values
    fraction, is_mirrored = abs(draw.strength[j]), draw.strength[j] < 0
    for row in range(len(grad_log)):
        bounds = _get_pair_bounds(table, draw.values, row, is_mirrored)
        (upper, lower, other_upper, other_lower), (product, overlap) = bounds, _compute_pair_probabilities(bounds)
        weight = grad_log[row] / (product + fraction * (overlap - product) + TINY)
        gradient.strength[j] += weight * (product - overlap if is_mirrored else overlap - product)
        own, other = weight * (1 - fraction) * (other_upper - other_lower), weight * (1 - fraction) * (upper - lower)
        bounded = weight * fraction * (overlap > 0)
        grad_values[table.upper[j, row]] += own + bounded * (upper < other_upper)
        grad_values[table.lower[j, row]] -= own + bounded * (lower > other_lower)
        is_top, is_bottom = upper >= other_upper, lower <= other_lower
        grad_values[table.upper[k, row]] += other + bounded * (is_bottom if is_mirrored else is_top)
        grad_values[table.lower[k, row]] -= other + bounded * (is_top if is_mirrored else is_bottom)


@entry_point
def fill_row_gradients(table: IntervalTable, draws: Draws, grad_logs: Floats, gradients: Draws) -> None:
    """Set `gradients`, which start at 0, from the gradient (draws, rows) by the logarithms of the probabilities."""
    for index in range(len(grad_logs)):
        draw, grad_log = Draws(draws.values[index], draws.group[index], draws.strength[index]), grad_logs[index]
        gradient = Draws(gradients.values[index], gradients.group[index], gradients.strength[index])
        for leader in range(len(draw.group)):
            size = _collect_members(table, draw.group, leader)
            if size == 1:
                upper, lower = table.upper[leader], table.lower[leader]
                for row in range(len(grad_log)):
                    weight = grad_log[row] / (draw.values[upper[row]] - draw.values[lower[row]] + TINY)
                    gradient.values[upper[row]] += weight
                    gradient.values[lower[row]] -= weight
            elif _shares_effect(table, size):
                _pull_back_effect(table, draw, leader, size, grad_log, gradient)
            elif size == 2:
                _pull_back_pair(table, draw, grad_log, gradient)
