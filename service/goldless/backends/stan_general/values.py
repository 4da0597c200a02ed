"""Indices into the vector `values` of stan/general.stan, which start at 1, and the layout of ragged data."""

from collections.abc import Iterable, Sequence, Sized
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goldless.arrays import Ints

ZERO, ONE = 1, 2
"""The indices of those constants."""


class ValueAllocator:
    def __init__(self) -> None:
        self.count = 0

    def allocate(self, count: int) -> Ints:
        """Return the indices of the next `count` elements."""
        self.count += count
        return np.arange(self.count - count, self.count) + 1


def join_indices(parts: Iterable[Ints | Sequence[int]]) -> Ints:
    """Concatenate any number of arrays, including none."""
    return np.concatenate([np.zeros(0, dtype=np.int64), *(np.asarray(part, dtype=np.int64) for part in parts)])


def compute_starts(parts: Iterable[Sized]) -> list[int]:
    """Return the index at which each part starts in their concatenation, and the index after the last."""
    return list(accumulate(map(len, parts), initial=1))


def pad_rows(rows: Sequence[NDArray[Any]], length: int) -> NDArray[Any]:
    """Return (rows, length). The padding is 1, which is a valid index, and is never read."""
    padded = np.ones((len(rows), length), dtype=rows[0].dtype if rows else np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded
