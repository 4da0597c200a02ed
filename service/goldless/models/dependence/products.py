"""The product, over tests, of the probabilities of each pattern's results.

Factors are multiplied up a binary tree over the tests, and patterns share the subtrees that they have in common. That
is several times faster than summing logarithms.
"""

from functools import cached_property

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.patterns import MISSING


def make_binary_leaves(patterns: Patterns) -> Ints:
    """Index the rows of each test's probability of a positive result, then of each test's of a negative one."""
    test_count = patterns.shape[1]
    leaves: Ints = np.arange(test_count) + test_count * (patterns == 0)
    leaves[patterns == MISSING] = 2 * test_count
    return leaves


class ProductTree:
    """`leaves` (rows, tests) indexes `result_count` probabilities, and is `result_count` for a missing result."""

    def __init__(self, leaves: Ints, result_count: int) -> None:
        # The last row of each level is 1. It stands for a missing result, and pads an odd number of subtrees.
        self._leaves, self._identity_row = leaves, result_count

    @cached_property
    def levels(self) -> list[tuple[Ints, Ints]]:
        """For each level of the tree, the two rows of the level below whose product gives each row."""
        levels, nodes, identity = [], self._leaves, self._identity_row
        while nodes.shape[1] > 2:
            keys = nodes[:, ::2] * (identity + 1)
            keys[:, : nodes.shape[1] // 2] += nodes[:, 1::2]
            keys[:, nodes.shape[1] // 2 :] += identity
            distinct, inverse = np.unique(np.append(keys, identity * (identity + 2)), return_inverse=True)
            levels.append(np.divmod(distinct, identity + 1))
            nodes, identity = inverse[:-1].reshape(keys.shape), len(distinct) - 1
        root = np.full((2, len(nodes)), identity)
        root[: nodes.shape[1]] = nodes.T
        return [*levels, (root[0], root[1])]

    def multiply(self, result_probabilities: Floats) -> Floats:
        """Return each row's product. The results are the first axis."""
        products = np.empty((len(result_probabilities) + 1, *result_probabilities.shape[1:]))
        products[:-1], products[-1] = result_probabilities, 1.0
        if products[0].size == 1:  # For one draw, building the tree costs more than it saves.
            return np.asarray(products.take(self._leaves.T, axis=0).prod(axis=0))
        for left, right in self.levels:
            factors = products.take(right, axis=0)
            products = products.take(left, axis=0)
            products *= factors
        return products


class PatternProducts(ProductTree):
    """The tree of binary tests whose accuracies are constant."""

    def __init__(self, patterns: Patterns) -> None:
        super().__init__(make_binary_leaves(patterns), 2 * patterns.shape[1])
