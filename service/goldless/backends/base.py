"""The interface of a sampler backend. Register one under the entry-point group `goldless.backends`."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from goldless.arrays import Floats
from goldless.study import SamplerSettings, Study


@dataclass(frozen=True)
class Batch:
    values: Floats
    """(parameters, chains, draws), with the rows of `study.layout`, fixed ones included."""
    divergences: int = 0
    """The number of divergent transitions among the draws."""
    walkers: int = 1
    """Each chain may be the concatenation of this many Markov chains of equal length, which the next batch continues.
    `count` is then rounded up to a multiple of this. Diagnostics treat each walker as a chain, so R-hat passes only if
    each has about 100 draws or more."""


class Chains(Protocol):
    """Independent chains, initialized at dispersed points."""

    def draw(self, count: int, thin: int) -> Batch:
        """Continue every chain, after its warm-up, for `count` draws, keeping one iteration in `thin`."""


class Backend(Protocol):
    """A backend may also define `supports(study) -> bool`, which must depend on the study alone.

    Without that method it supports the three named models, and not the averaged one (`study.structure.type` "auto"),
    with binary tests, no effects, and beta, fixed or pooled priors.
    `start` receives only supported studies; `goldless.backends.routing` gives the others to the NumPy backend.
    """

    description: str

    def versions(self) -> dict[str, str]:
        """Return the versions of the software that could change the draws. Raise AnalysisError if it cannot run."""

    def start(self, study: Study, settings: SamplerSettings, careful: bool) -> AbstractContextManager[Chains]:
        """Set up `settings.chains` chains, honouring `seed`, `warmup` and `inits`. Exiting the context cleans up.

        `careful` requests slower, more robust adaptation, after a first attempt that diverged or mixed slowly.
        """
