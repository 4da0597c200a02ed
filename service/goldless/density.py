"""What samplers and optimizers require of a log density. Points are the columns of `x`.

A log density is defined up to a constant, and is minus infinity outside its support. The first `shared_count`
coordinates are shared; given those, the remaining local coordinates are independent of each other.
"""

from typing import Protocol, runtime_checkable

from goldless.arrays import Floats, Ints


class Density(Protocol):
    def log_density(self, x: Floats, /) -> Floats: ...


class DifferentiableDensity(Density, Protocol):
    @property
    def shared_count(self) -> int: ...

    def with_gradient(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the log density and its gradient."""


@runtime_checkable
class BlockedDensity(Protocol):
    @property
    def local_blocks(self) -> Ints | None:
        """(blocks, size), padded with -1: local coordinates that do depend on each other within a block."""


class FactorizedDensity(Protocol):
    @property
    def shared_count(self) -> int: ...

    def with_local_terms(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the log density, and for each local coordinate the sum of the terms that depend on it."""
