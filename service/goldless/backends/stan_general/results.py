"""The probabilities of single results, in stan/general/result_data.stan."""

import numpy as np

from goldless.arrays import Ints, find_distinct_rows
from goldless.backends.stan_data import StanData
from goldless.backends.stan_general.values import ValueAllocator


class Results:
    """Their elements are consecutive, so nothing else may be allocated between two calls of `add`."""

    def __init__(self, allocator: ValueAllocator) -> None:
        self._allocator = allocator
        self._bounds: list[Ints] = []

    def add(self, bounds: Ints) -> Ints:
        """Return the element that holds the difference of each column of `bounds` (2, rows)."""
        distinct, index = find_distinct_rows(bounds)
        self._bounds.append(bounds[:, distinct])
        return self._allocator.allocate(len(distinct))[index]

    def encode(self) -> StanData:
        minuends, subtrahends = np.hstack(self._bounds)
        return {"n_results": len(minuends), "result_minuend": minuends, "result_subtrahend": subtrahends}
