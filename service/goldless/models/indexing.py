"""Gathers rows of an array, and sums gradients back into them."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from goldless.arrays import Floats, Ints, compact_index

type Matrix = csr_array[np.float64] | Floats

# A product with a matrix that has at most this many rows is faster dense than sparse.
_MAX_DENSE_ROWS = 48
# So is one with at most this many multiplications, which take less time than calling a sparse product.
_MAX_DENSE_PRODUCTS = 100_000


def make_sum_matrix(rows: Ints, columns: Ints, weights: ArrayLike, shape: tuple[int, int]) -> Matrix:
    """Return the matrix with `weights` at (`rows`, `columns`), in the format that multiplies faster."""
    if shape[0] > _MAX_DENSE_ROWS:
        return csr_array((np.broadcast_to(weights, rows.shape).astype(np.float64), (rows, columns)), shape=shape)
    matrix = np.zeros(shape)
    matrix[rows, columns] = weights
    return matrix


class Gather:
    """The operation `array[index]` and its adjoint. Its cost does not depend on the rows that it does not use."""

    def __init__(self, index: Ints) -> None:
        used, self.inverse = np.unique(index, return_inverse=True)
        self.used, self.used_count = compact_index(used), len(used)
        self._is_identity = np.array_equal(used, index)

    def expand(self, used_values: Floats) -> Floats:
        """Return `array[index]` given `array[used]`. The result may be `used_values` itself."""
        return used_values if self._is_identity else used_values.take(self.inverse, axis=0)

    def sum(self, values: Floats) -> Floats:
        """Return the adjoint of `expand`."""
        if self._is_identity:
            return values
        is_small = self.used_count * values.size <= _MAX_DENSE_PRODUCTS
        return np.asarray((self._dense_matrix if is_small else self._matrix) @ values)

    def take(self, array: Floats) -> Floats:
        return self.expand(array[self.used])

    def add(self, target: Floats, values: Floats) -> None:
        target[self.used] += self.sum(values)

    @cached_property
    def _dense_matrix(self) -> Floats:
        return np.asarray(np.arange(self.used_count)[:, None] == self.inverse, dtype=np.float64)

    @cached_property
    def _matrix(self) -> Matrix:
        length = len(self.inverse)
        return make_sum_matrix(self.inverse, np.arange(length), 1.0, (self.used_count, length))
