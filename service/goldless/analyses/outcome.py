"""The return value of an analysis."""

from dataclasses import dataclass
from typing import Any

from goldless.arrays import Floats


@dataclass(frozen=True, eq=False)
class DrawTable:
    names: tuple[str, ...]
    values: Floats
    """(parameters, chains, draws)."""


@dataclass(frozen=True)
class SamplingUsage:
    """The work done by one run of a sampler, for metrics."""

    model: str
    backend: str
    draws: int
    effective_draws: float
    seconds: float
    divergences: int


@dataclass(frozen=True, eq=False)
class Outcome[Result = dict[str, Any]]:
    result: Result
    """Typed when it comes from an analysis's runner; a strict JSON document when it comes from `run_analysis`."""
    draws: DrawTable | None = None
    usage: tuple[SamplingUsage, ...] = ()
