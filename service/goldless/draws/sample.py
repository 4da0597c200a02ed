"""A finished sample of a posterior, from any backend."""

from dataclasses import dataclass

from goldless.arrays import Floats, Ints
from goldless.draws.diagnostics import Diagnostics


@dataclass(frozen=True, eq=False)
class Sample:
    values: Floats
    """(parameters, chains, draws), with the rows of `study.layout`."""
    diagnosed_rows: Ints
    diagnostics: Diagnostics
    """One entry for each of `diagnosed_rows`."""
    backend: str
    """The name of the backend that produced the draws."""
    divergences: int = 0
    thin: int = 1
    """As requested, or higher if keeping every draw would have taken too much memory."""
    discarded_inits: bool = False
    """Whether the draws come from a second attempt that ignored the caller's `inits`."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Up to the last draw, including initialization, warm-up and child processes."""

    @property
    def theta(self) -> Floats:
        """(parameters, all draws), with the chains concatenated."""
        return self.values.reshape(len(self.values), -1)
