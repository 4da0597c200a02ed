"""The settings of a sampler."""

from collections.abc import Mapping
from dataclasses import dataclass, field

AUTO_BACKEND = "auto"
"""Leaves the choice of backend to `backends.routing`."""
DEFAULT_BACKEND = AUTO_BACKEND
DEFAULT_CHAINS = 4
DEFAULT_TARGET_ESS = 4000


@dataclass(frozen=True)
class SamplerSettings:
    seed: int
    backend: str = DEFAULT_BACKEND
    chains: int = DEFAULT_CHAINS
    target_ess: int = DEFAULT_TARGET_ESS
    warmup: int | None = None
    """Iterations discarded at the start of each chain; None leaves it to the backend."""
    draws: int | None = None
    """Draws kept from each chain; None samples until `target_ess` is reached or the draw budget is exhausted."""
    thin: int = 1
    inits: Mapping[str, float] = field(default_factory=dict)
    """Starting values by parameter name, for any of the prevalences, sensitivities and specificities."""
