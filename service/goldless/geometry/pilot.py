"""A short pilot run, which gives a sampler its preconditioner and initial points."""

import numpy as np

from goldless.arrays import Floats
from goldless.geometry.modes import (
    choose_start_count,
    cluster_modes,
    compute_laplace_weights,
    draw_near_modes,
    find_major_modes,
    fit_cube_proposal,
)
from goldless.geometry.target import Target
from goldless.samplers.hmc import BatchedHMC
from goldless.samplers.preconditioner import Preconditioner

_OVERDISPERSION = 1.5
_PILOT_DRAWS = 1500
# A pilot need not mix well, so its trajectories are short.
_MAX_LEAPFROG_STEPS = 12
# A separate mode with at least this mass gets a chain of its own, so that R-hat shows whether chains cross.
_MIN_MASS_FOR_CHAIN = 0.02


def choose_walker_count(target: Target) -> int:
    """Return enough walkers to amortize the fixed cost of an array operation; more would only add warm-up."""
    return int(np.clip(24_000 // (target.cost + 2 * target.dimension), 8, 32))


def pilot(target: Target, rng: np.random.Generator, chains: int) -> tuple[Preconditioner, Floats]:
    """Return a preconditioner, and an overdispersed initial point for each of `chains` chains."""
    modes = find_major_modes(target, rng, 3 * choose_start_count(target))
    starts = draw_near_modes(target, modes, rng, chains, _OVERDISPERSION)
    masses = np.bincount(cluster_modes(target, modes), compute_laplace_weights(modes))
    separate_modes = np.flatnonzero(masses > _MIN_MASS_FOR_CHAIN)
    for chain, index in enumerate(separate_modes[:chains] if len(separate_modes) > 1 else []):
        starts[:, [chain]] = draw_near_modes(target, [modes[index]], rng, 1, 1.0)

    if fitted := fit_cube_proposal(target, modes, rng):
        cube, proposal = fitted
        draws = cube.from_cube(proposal.resample(rng, _PILOT_DRAWS))
        return Preconditioner.fit(draws, np.full(_PILOT_DRAWS, 1 / _PILOT_DRAWS)), starts
    x = draw_near_modes(target, modes, rng, choose_walker_count(target), 1.0)
    hmc = BatchedHMC(target, modes[0].normal, x, rng, max_leapfrog_steps=_MAX_LEAPFROG_STEPS)
    hmc.warm_up()
    return hmc.preconditioner, starts
