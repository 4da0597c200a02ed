"""NumPy array types, and helpers for indexing them efficiently."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Patterns = NDArray[np.int8]
Covariates = Mapping[str, NDArray[Any]]
"""Each covariate's value in each row: floats if it is numeric, and strings if it is categorical."""

TINY = 1e-300
"""The floor on a probability whose logarithm or reciprocal is taken."""

# An intermediate array with more elements than this does not fit in the CPU cache.
_CHUNK_ELEMENTS = 60_000

# glibc returns large freed blocks to the system, so every intermediate array would page-fault, which doubles the cost
# of the likelihood. It keeps blocks up to the size of the largest that it has freed (M_MMAP_THRESHOLD in mallopt(3)).
np.empty(2_000_000)


def iterate_chunks(length: int, elements_per_item: int) -> Iterator[slice]:
    """Split `range(length)` into slices small enough for their intermediate arrays to stay in the CPU cache."""
    chunk_size = max(_CHUNK_ELEMENTS // max(elements_per_item, 1), 16)
    return (slice(start, start + chunk_size) for start in range(0, length, chunk_size))


def compact_index(indices: Ints) -> slice | Ints:
    """Return consecutive `indices` as a slice, which indexes without copying."""
    is_consecutive = len(indices) and (np.diff(indices) == 1).all()
    return slice(int(indices[0]), int(indices[-1]) + 1) if is_consecutive else indices


def find_distinct_rows(columns: Iterable[NDArray[Any]]) -> tuple[Ints, Ints]:
    """Return a representative of each distinct row of `columns`, in sorted order, and each row's index among them."""
    first, *others = columns
    keys, inverse = np.unique(first, return_inverse=True)
    for column in others:
        values, value_index = np.unique(column, return_inverse=True)
        keys, inverse = np.unique(inverse * len(values) + value_index, return_inverse=True)
    representatives = np.empty(len(keys), dtype=np.int64)
    representatives[inverse] = np.arange(len(inverse))
    return representatives, inverse
