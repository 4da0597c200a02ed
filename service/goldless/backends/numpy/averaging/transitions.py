"""The Metropolis-Hastings updates of one chain."""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.numpy.averaging.archive import Archive, propose_jump
from goldless.backends.numpy.averaging.density import evaluate
from goldless.backends.numpy.averaging.hamiltonian import Integrator, Metric, propose_trajectory
from goldless.backends.numpy.averaging.posterior import SHAPE_A, Posterior, State, Workspace, copy_array
from goldless.backends.numpy.averaging.ridge import Ridge, RidgeWorkspace, locate_ridge, translate
from goldless.backends.numpy.averaging.structure_moves import draw_index, propose_reassignment, propose_strength
from goldless.backends.numpy.averaging.structure_prior import compute_dependence_log_prior
from goldless.compilation import entry_point, kernel
from goldless.models.priors.normal import compute_normal_log_density
from goldless.models.priors.pooled import POOLED_MEAN_SCALE, POOLED_SD_SCALE

REASSIGN, STRENGTH, JUMP, TRAJECTORY, RESCALE, POOLING, RESET = MOVES = range(7)
"""The kinds of move. RESET recomputes the derived values of a state that was set from outside."""

_POOLED_SD_STEPS = 5


class Tuning(NamedTuple):
    schedule: Ints
    """The moves of one sweep."""
    ridge: Ridge
    archive: Archive
    metric: Metric
    rescale_step: float


class Chain(NamedTuple):
    current: State
    proposed: State
    work: Workspace
    ridge_work: RidgeWorkspace
    integrator: Integrator
    statistics: Floats
    """(2, kinds of move): the numbers of proposals and of acceptances."""


@kernel
def _update_pooling(posterior: Posterior, rng: np.random.Generator, state: State) -> None:
    """Draw the pooled mean given the logits, and update the logarithm of the pooled sd by random walks."""
    count, total, squares, sd = 0, 0.0, 0.0, state.pooling[1]
    for i in range(len(state.logits)):
        if posterior.priors[posterior.local_populations[i], SHAPE_A] == 0:
            offset = state.logits[i] - state.pooling[0]
            count, total, squares = count + 1, total + offset, squares + offset * offset
    precision = count / sd**2 + POOLED_MEAN_SCALE**-2
    shift = (total / sd**2 - state.pooling[0] / POOLED_MEAN_SCALE**2) / precision
    shift += rng.standard_normal() / np.sqrt(precision)
    norm = np.sqrt(max(squares - 2 * shift * total + count * shift * shift, 0.0))
    for _ in range(_POOLED_SD_STEPS):
        step = 1.7 * rng.standard_normal() / np.sqrt(count)
        new = sd * np.exp(step)
        log_ratio = compute_normal_log_density(norm / new) - compute_normal_log_density(norm / sd) - (count - 1) * step
        log_ratio += compute_normal_log_density(new / POOLED_SD_SCALE) - compute_normal_log_density(
            sd / POOLED_SD_SCALE
        )
        sd = new if log_ratio > -rng.standard_exponential() else sd
    state.pooling[0], state.pooling[1] = state.pooling[0] + shift, sd


@kernel
def _propose_rescaling(posterior: Posterior, rng: np.random.Generator, step_size: float, state: State) -> None:
    """Scale the pooled sd with the logits about their mean, to interweave with `_update_pooling` (Yu and Meng 2011)."""
    factor = np.exp(step_size * rng.standard_normal())
    state.pooling[1] *= factor
    for i in range(len(state.logits)):
        if posterior.priors[posterior.local_populations[i], SHAPE_A] == 0:
            state.logits[i] = state.pooling[0] + factor * (state.logits[i] - state.pooling[0])


@entry_point
def run_chain(
    posterior: Posterior, tuning: Tuning, chain: Chain, rng: np.random.Generator, sweep_count: int, out: Floats
) -> None:
    """Store the leading columns of the state's buffer in each row of `out`, after every `sweep_count` sweeps."""
    current, state, work, prior = chain.current, chain.proposed, chain.work, posterior.partition_prior
    moves_per_draw, has_ridge = sweep_count * len(tuning.schedule), False
    for index in range(-1, len(out) * moves_per_draw):
        move = RESET if index < 0 else tuning.schedule[index % len(tuning.schedule)]
        copy_array(current.buffer, state.buffer)
        log_ratio = 0.0
        if move == REASSIGN:
            log_ratio = propose_reassignment(prior, rng, draw_index(rng, len(state.group)), current, state)
        elif move == STRENGTH:
            log_ratio = propose_strength(rng, state)
        elif move == JUMP:
            log_ratio = propose_jump(tuning.archive, rng, state)
        elif move == TRAJECTORY:
            log_ratio = propose_trajectory(posterior, work, tuning.metric, chain.integrator, rng, state)
        elif move == RESCALE:
            _propose_rescaling(posterior, rng, tuning.rescale_step, state)
        elif move == POOLING:
            _update_pooling(posterior, rng, state)

        if log_ratio > -np.inf and (move <= JUMP or move == RESET):
            state.log_densities[1] = compute_dependence_log_prior(prior, state)
            log_ratio += state.log_densities[1] - current.log_densities[1]
        if log_ratio > -np.inf and move <= JUMP:
            for which in range(int(has_ridge), 2):
                locate_ridge(
                    posterior,
                    tuning.ridge,
                    work,
                    chain.ridge_work,
                    state if which else current,
                    chain.ridge_work.points[which],
                )
            has_ridge = True
            translate(chain.ridge_work.points, state)
        if log_ratio > -np.inf or move >= POOLING:
            state.log_densities[0] = evaluate(posterior, work, state)
            log_ratio += state.log_densities[0] - current.log_densities[0]
        if move >= POOLING or log_ratio > -rng.standard_exponential():
            copy_array(state.buffer, current.buffer)
            copy_array(chain.ridge_work.points[1], chain.ridge_work.points[0])
            has_ridge = move <= JUMP
            chain.statistics[1, move] += 1
        chain.statistics[0, move] += 1
        if index >= 0 and (index + 1) % moves_per_draw == 0:
            copy_array(current.buffer[: out.shape[1]], out[index // moves_per_draw])
