"""Samples the named models with Markov chains whose transitions are vectorized in NumPy.

After one search for modes, each chain fits its own mixture to the posterior and uses it in an independence sampler.
If the dimension is high, no mixture fits or `careful` is set, each chain is instead several HMC walkers. The walkers of
all chains share one adaptation and advance in one array. With many populations, HMC only warms up Metropolis within
Gibbs.
"""

from math import ceil

import numpy as np

from goldless.arrays import Floats
from goldless.backends.base import Batch, Chains
from goldless.backends.run_length import get_initial_draw_count
from goldless.draws.quantiles import thin_draws
from goldless.geometry.collapsed import make_fastest_target
from goldless.geometry.modes import Mode, choose_start_count, draw_near_modes, find_major_modes, fit_cube_proposal
from goldless.geometry.pilot import choose_walker_count
from goldless.geometry.target import Target
from goldless.geometry.unit_cube import UnitCube
from goldless.randomness import make_rng
from goldless.samplers.gibbs import BatchedGibbs
from goldless.samplers.heartbeat import send_heartbeat
from goldless.samplers.hmc import BatchedHMC
from goldless.samplers.independence import IndependenceSampler
from goldless.study import SamplerSettings, Study

_INDEPENDENCE_WARMUP = 50
# Above this many cells, fitting a mixture for each chain takes a noticeable time.
_MIN_CELLS_TO_SHARE = 1000
# Above this many cells for each parameter, a proposal costs more than completing, storing and diagnosing a draw.
_MIN_COSTLY_CELLS_PER_PARAMETER = 100
# Separate mixtures let R-hat show a region that one of them misses. With a fit this good, the posterior is near normal.
_MIN_SHARED_EFFICIENCY = 0.6
_MIN_LOCAL_COORDINATES_FOR_GIBBS = 10
# Split R-hat over walkers of n draws has an expectation of about sqrt(1 + 2 (tau - 1) / n), for autocorrelation time
# tau. A run grows in proportion to tau, so walkers that start at this length pass MAX_RHAT near the target ESS.
_MIN_WALKER_LENGTH = 125
# For a run that cannot grow, or that is expected to mix slowly.
_MIN_LONG_WALKER_LENGTH = 350
# Sampling gains from more walkers than `choose_walker_count` gives, since their warm-up is a small part of its cost.
_WALKER_COUNT_FACTOR = 3


def start_named_chains(study: Study, settings: SamplerSettings, careful: bool) -> Chains:
    target = make_fastest_target(study)
    modes = find_major_modes(target, make_rng(settings.seed, "modes"), 4 * choose_start_count(target))
    chains = None if careful else _start_independence_chains(target, modes, settings)
    return chains or _start_walker_chains(target, modes, settings, careful)


def _make_batch(
    target: Target, x: Floats, rng: np.random.Generator, chain_count: int, divergences: int = 0, walkers: int = 1
) -> Batch:
    theta = target.draw_theta(x.reshape(len(x), -1), rng)
    return Batch(theta.reshape(len(theta), chain_count, -1), divergences, walkers)


class _IndependenceChains:
    def __init__(
        self, target: Target, samplers: list[tuple[UnitCube, IndependenceSampler]], rng: np.random.Generator
    ) -> None:
        self._target, self._samplers, self._rng = target, samplers, rng

    def draw(self, count: int, thin: int) -> Batch:
        chains: list[Floats] = []
        for cube, sampler in self._samplers:
            send_heartbeat(len(chains) / len(self._samplers))
            chains.append(cube.from_cube(sampler.draw(count, thin)))
        return _make_batch(self._target, np.hstack(chains), self._rng, len(chains))


class _WalkerChains:
    def __init__(
        self, target: Target, kernel: BatchedHMC | BatchedGibbs, chain_count: int, rng: np.random.Generator
    ) -> None:
        self._target, self._kernel, self._chain_count, self._rng = target, kernel, chain_count, rng

    def draw(self, count: int, thin: int) -> Batch:
        kernel, divergences = self._kernel, 0
        walkers_per_chain = len(kernel.is_divergent) // self._chain_count
        x = np.empty((self._target.dimension, len(kernel.is_divergent), ceil(count / walkers_per_chain)))
        for draw in range(x.shape[2]):
            for _ in range(thin):
                kernel.advance()
            x[:, :, draw] = kernel.x
            divergences += int(kernel.is_divergent.sum())
            send_heartbeat(draw / x.shape[2])
        return _make_batch(self._target, x, self._rng, self._chain_count, divergences, walkers_per_chain)


def _start_independence_chains(target: Target, modes: list[Mode], settings: SamplerSettings) -> Chains | None:
    """Return None unless every chain finds a mixture that fits."""
    warmup = _INDEPENDENCE_WARMUP if settings.warmup is None else settings.warmup
    is_costly = target.cost > _MIN_COSTLY_CELLS_PER_PARAMETER * len(target.study.layout)
    samplers, shared_fit = [], None
    for chain in range(settings.chains):
        rng = make_rng(settings.seed, "chain", chain)
        if not (fitted := shared_fit or fit_cube_proposal(target, modes, rng)):
            return None
        cube, proposal = fitted
        if target.cost > _MIN_CELLS_TO_SHARE and proposal.efficiency > _MIN_SHARED_EFFICIENCY:
            shared_fit = fitted
        start = target.with_inits(cube.from_cube(proposal.resample(rng, 1)), settings.inits)
        samplers.append((cube, IndependenceSampler(proposal, cube.to_cube(start), rng, warmup, is_costly)))
    return _IndependenceChains(target, samplers, make_rng(settings.seed, "conditional draws"))


def _choose_walkers_per_chain(target: Target, settings: SamplerSettings, careful: bool) -> int:
    min_length = _MIN_LONG_WALKER_LENGTH if careful or settings.draws else _MIN_WALKER_LENGTH
    efficient_count = _WALKER_COUNT_FACTOR * choose_walker_count(target) // settings.chains
    return max(min(efficient_count, get_initial_draw_count(settings) // min_length), 1)


def _start_walker_chains(target: Target, modes: list[Mode], settings: SamplerSettings, careful: bool) -> Chains:
    rng = make_rng(settings.seed, "walkers")
    walker_count = settings.chains * _choose_walkers_per_chain(target, settings, careful)
    x = draw_near_modes(target, modes, rng, max(walker_count, choose_walker_count(target)), 1.0)
    hmc = BatchedHMC(target, modes[0].normal, target.with_inits(x, settings.inits), rng, careful)
    hmc.warm_up(settings.warmup)
    # Evenly spaced walkers keep the proportions of the modes.
    hmc.set_state(hmc.preconditioner, thin_draws(hmc.x, walker_count))
    if (
        not careful
        and target.is_factorized
        and 0 < target.shared_count <= target.dimension - _MIN_LOCAL_COORDINATES_FOR_GIBBS
    ):
        gibbs = BatchedGibbs(target, hmc.preconditioner, hmc.x, rng)
        # Below this acceptance rate HMC is faster; its cost grows as the fourth root of the dimension.
        if gibbs.tune() >= 0.55 * min(150 / target.dimension, 1) ** 0.25:
            return _WalkerChains(target, gibbs, settings.chains, rng)
    return _WalkerChains(target, hmc, settings.chains, rng)
