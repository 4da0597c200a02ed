"""The in-process backend."""

from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version

from goldless.backends.base import Chains
from goldless.backends.numpy.named import start_named_chains
from goldless.study import SamplerSettings, Study


class NumPyBackend:
    description = "Metropolis, Hamiltonian Monte Carlo or reversible jump, in process. The fastest."

    def versions(self) -> dict[str, str]:
        return {name: version(name) for name in ("numpy", "scipy", "numba")}

    def supports(self, study: Study) -> bool:
        return True

    def start(self, study: Study, settings: SamplerSettings, careful: bool) -> AbstractContextManager[Chains]:
        if not study.is_averaged:
            return nullcontext(start_named_chains(study, settings, careful))
        from goldless.backends.numpy.averaging.start import start_averaging_chains

        return nullcontext(start_averaging_chains(study, settings, careful))
