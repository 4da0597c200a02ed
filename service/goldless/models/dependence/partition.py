"""The compiled likelihood of one class whose tests are partitioned into independent groups.

`group[j]` is the lowest index among the tests in test j's group. A group of two has a covariance, which is the fraction
`strength` of its upper bound, or if negative of its lower bound. A larger group shares a random effect, and a test
of strength s has the loading 2s / (1 - s^2). The partition differs from draw to draw, which NumPy cannot vectorize.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from goldless.arrays import TINY, Bools, Floats, Patterns
from goldless.compilation import entry_point, kernel
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.models.dependence.effect_nodes import NODE_COUNT, WEIGHTS, fill_conditionals, pull_back_conditionals
from goldless.models.dependence.products import PatternProducts

kernel(compute_covariance_bounds)

Operands = NDArray[np.uint32]
ClassInputs = tuple[Floats, Floats, Floats]
"""Each test's probability of a positive result, its group and its strength."""
ClassGradients = tuple[Floats, Floats]
"""By the probabilities of a positive result, and by the strengths."""


class PatternTable(NamedTuple):
    """Patterns prepared for the kernels, with their scratch space. It must not be shared between threads."""

    signs: Floats
    """(tests, patterns): 1 for a positive result, -1 for a negative one and 0 for a missing one."""
    operands: Operands
    """The two rows of `products` that each inner node of the product tree multiplies, and then each pattern's."""
    products: Floats
    """(classes, leaves and inner nodes, NODE_COUNT), from the last random effect evaluated in each class."""
    grad_products: Floats
    """(leaves and inner nodes, NODE_COUNT)."""


def make_pattern_table(patterns: Patterns) -> PatternTable:
    levels, start, end = [], 0, 2 * patterns.shape[1] + 1
    for level in PatternProducts(patterns).levels:
        levels.append(np.column_stack(level) + start)
        start, end = end, end + len(levels[-1])
    signs = np.ascontiguousarray((patterns == 1).astype(np.float64).T - (patterns == 0).T)
    return PatternTable(
        signs, np.concatenate(levels).astype(np.uint32), np.ones((2, start, NODE_COUNT)), np.ones((start, NODE_COUNT))
    )


@kernel
def count_members(group: Floats, leader: int) -> int:
    count = 0
    for j in range(leader, len(group)):
        count += group[j] == leader
    return count


@kernel
def _find_partner(group: Floats, leader: int) -> int:
    partner = leader + 1
    while group[partner] != leader:
        partner += 1
    return partner


@kernel
def _compute_covariance(first: Floats, second: Floats, strength: float) -> Floats:
    lower, upper = compute_covariance_bounds(first, second)
    return strength * (upper if strength > 0 else -lower)


@kernel
def _select_result(sign: float, positive: float) -> float:
    return sign * positive + (1 - sign * (sign + 1) / 2)


@kernel
def _add_scaled(total: Floats, factor: float, values: Floats) -> None:
    for q in range(NODE_COUNT):
        total[q] += factor * values[q]


@kernel
def _add_product(total: Floats, first: Floats, second: Floats) -> None:
    for q in range(NODE_COUNT):
        total[q] += first[q] * second[q]


@kernel
def _fill_products(
    operands: Operands, positive: Floats, group: Floats, strength: Floats, leader: int, products: Floats
) -> None:
    """Evaluate the leaves and inner nodes of the product tree for one group. Other tests contribute 1."""
    test_count = len(group)
    for j in range(test_count):
        if group[j] == leader:
            fill_conditionals(positive[j], strength[j], products[j])
            for q in range(NODE_COUNT):
                products[test_count + j, q] = 1 - products[j, q]
        else:
            for q in range(NODE_COUNT):
                products[j, q] = products[test_count + j, q] = 1.0
    for node in range(len(products) - 2 * test_count - 1):
        left, right, row = products[operands[node, 0]], products[operands[node, 1]], products[2 * test_count + 1 + node]
        for q in range(NODE_COUNT):
            row[q] = left[q] * right[q]


@kernel
def _integrate(left: Floats, right: Floats) -> float:
    total = 0.0
    for q in range(NODE_COUNT):
        total += WEIGHTS[q] * left[q] * right[q]
    return total


@kernel
def fill_class_probabilities(
    table: PatternTable, class_index: int, positive: Floats, group: Floats, strength: Floats, out: Floats
) -> None:
    """Set `out` to each pattern's probability, given one draw."""
    products, roots = table.products[class_index], table.operands[len(table.operands) - len(out) :]
    for u in range(len(out)):
        out[u] = 1.0
    for j in range(len(group)):
        size, signs, probability = count_members(group, j) if group[j] == j else 0, table.signs[j], positive[j]
        if size == 1:
            for u in range(len(out)):
                out[u] *= _select_result(signs[u], probability)
        elif size == 2:
            k = _find_partner(group, j)
            other_signs, other_probability = table.signs[k], positive[k]
            covariance = _compute_covariance(probability, other_probability, strength[j])
            for u in range(len(out)):
                product = _select_result(signs[u], probability) * _select_result(other_signs[u], other_probability)
                out[u] *= product + signs[u] * other_signs[u] * covariance
        elif size > 2:
            _fill_products(table.operands, positive, group, strength, j, products)
            for u in range(len(out)):
                out[u] *= _integrate(products[roots[u, 0]], products[roots[u, 1]])


@kernel
def _pull_back_random_effect(
    table: PatternTable, products: Floats, grad_log: Floats, inputs: ClassInputs, leader: int, gradients: ClassGradients
) -> None:
    (positive, group, strength), (grad_positive, grad_strength) = inputs, gradients
    test_count, operands, adjoints = len(group), table.operands, table.grad_products
    inner_count = len(operands) - len(grad_log)
    for row in range(len(adjoints)):
        for q in range(NODE_COUNT):
            adjoints[row, q] = 0.0
    for u in range(len(grad_log)):
        left, right = operands[inner_count + u, 0], operands[inner_count + u, 1]
        weight = grad_log[u] / max(_integrate(products[left], products[right]), TINY)
        _add_scaled(adjoints[left], weight, products[right])
        _add_scaled(adjoints[right], weight, products[left])
    for node in range(inner_count - 1, -1, -1):
        left, right, adjoint = operands[node, 0], operands[node, 1], adjoints[2 * test_count + 1 + node]
        _add_product(adjoints[left], adjoint, products[right])
        _add_product(adjoints[right], adjoint, products[left])
    for j in range(leader, test_count):
        if group[j] == leader:
            _add_scaled(adjoints[j], -1.0, adjoints[test_count + j])
            grad_positive[j], grad_strength[j] = pull_back_conditionals(positive[j], strength[j], adjoints[j])


@kernel
def _pull_back_pair(
    table: PatternTable, grad_log: Floats, inputs: ClassInputs, j: int, gradients: ClassGradients
) -> None:
    (positive, group, strength), (grad_positive, grad_strength) = inputs, gradients
    k = _find_partner(group, j)
    signs, other_signs, first, second = table.signs[j], table.signs[k], positive[j], positive[k]
    covariance = _compute_covariance(first, second, strength[j])
    grad_first = grad_second = grad_covariance = 0.0
    for u in range(len(grad_log)):
        own, other, sign = (
            _select_result(signs[u], first),
            _select_result(other_signs[u], second),
            signs[u] * other_signs[u],
        )
        weight = grad_log[u] / (own * other + sign * covariance + TINY)
        grad_first += weight * signs[u] * other
        grad_second += weight * other_signs[u] * own
        grad_covariance += weight * sign
    # The covariance is |strength| * (P(both positive) at the Fréchet bound - first * second).
    is_upper, grad_bound = strength[j] > 0, grad_covariance * abs(strength[j])
    grad_positive[j] = grad_first + grad_bound * ((first < second if is_upper else first + second > 1) - second)
    grad_positive[k] = grad_second + grad_bound * ((first >= second if is_upper else first + second > 1) - first)
    grad_strength[j] = grad_covariance * covariance / strength[j]


@kernel
def pull_back_class(
    table: PatternTable, class_index: int, grad_log: Floats, inputs: ClassInputs, gradients: ClassGradients
) -> None:
    """Set `gradients` from the gradient by the logarithms of the last result of `fill_class_probabilities`."""
    (positive, group, strength), products, is_current = inputs, table.products[class_index], True
    for j in range(len(group) - 1, -1, -1):
        size = count_members(group, j) if group[j] == j else 0
        if size == 1:
            signs, total, difference = table.signs[j], 0.0, 0.0
            for u in range(len(grad_log)):
                total += grad_log[u] * signs[u] * signs[u]
                difference += grad_log[u] * signs[u]
            gradients[0][j] = (total + difference) / (2 * positive[j] + TINY) - (total - difference) / (
                2 - 2 * positive[j] + TINY
            )
        elif size == 2:
            _pull_back_pair(table, grad_log, inputs, j, gradients)
        elif size > 2:
            if not is_current:
                _fill_products(table.operands, positive, group, strength, j, products)
            _pull_back_random_effect(table, products, grad_log, inputs, j, gradients)
            is_current = False


@entry_point
def fill_probabilities(table: PatternTable, positive: Floats, group: Floats, strength: Floats, out: Floats) -> None:
    for draw in range(len(out)):
        fill_class_probabilities(table, 0, positive[draw], group[draw], strength[draw], out[draw])


@kernel
def _convolve(distribution: Floats, length: int, other: Floats, other_length: int) -> None:
    """Convolve the first `length` elements of `distribution` with `other`, in place."""
    for count in range(length + other_length - 2, -1, -1):
        total = 0.0
        for added in range(max(count - length + 1, 0), min(count + 1, other_length)):
            total += distribution[count - added] * other[added]
        distribution[count] = total


@entry_point
def fill_count_distributions(
    positive: Floats, group: Floats, strength: Floats, is_counted: Bools, scratch: Floats, own: Floats, out: Floats
) -> None:
    """`scratch` is (tests + 2, NODE_COUNT), and `own` has room for the distribution of one group."""
    conditional = scratch[-1]
    for draw in range(len(out)):
        out[draw, 0], length = 1.0, 1
        for leader in range(len(is_counted)):
            size, member_count = count_members(group[draw], leader), 0
            scratch[0] = 1.0
            for j in range(leader, len(is_counted) if size else 0):
                if group[draw, j] == leader and is_counted[j]:
                    if size > 2:
                        fill_conditionals(positive[draw, j], strength[draw, j], conditional)
                    else:
                        conditional[:] = positive[draw, j]
                    member_count += 1
                    scratch[member_count] = 0.0
                    for count in range(member_count - 1, -1, -1):
                        for q in range(NODE_COUNT):
                            scratch[count + 1, q] += scratch[count, q] * conditional[q]
                            scratch[count, q] *= 1 - conditional[q]
            if not member_count:
                continue
            for count in range(member_count + 1):
                own[count] = 0.0
                for q in range(NODE_COUNT):
                    own[count] += WEIGHTS[q] * scratch[count, q]
            if size == member_count == 2:
                partner = _find_partner(group[draw], leader)
                covariance = _compute_covariance(
                    positive[draw, leader], positive[draw, partner], strength[draw, leader]
                )
                own[0], own[1], own[2] = own[0] + covariance, own[1] - 2 * covariance, own[2] + covariance
            _convolve(out[draw], length, own, member_count + 1)
            length += member_count
