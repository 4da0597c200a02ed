"""The warm-up and the batches of the walkers. As in the compiled sampler, the proposals are refitted after each."""

from math import ceil, exp

import numpy as np

from goldless.arrays import Floats
from goldless.backends.base import Batch
from goldless.backends.numpy.averaging.archive import make_archive
from goldless.backends.numpy.averaging.batched.ridge import Correlations, CurvedRidge, LinearRidge
from goldless.backends.numpy.averaging.batched.walkers import (
    AveragedTarget,
    States,
    Tuning,
    Walkers,
    find_free_strengths,
)
from goldless.backends.numpy.averaging.selection import (
    compute_max_state_count,
    select_states,
    split_warmup,
    weigh_states,
)
from goldless.backends.numpy.averaging.structure_prior import make_initial_partitions, make_partition_prior
from goldless.backends.run_length import get_initial_draw_count
from goldless.geometry.collapsed import CollapsedTarget, make_fastest_target
from goldless.geometry.modes import choose_start_count, draw_near_modes, find_major_modes
from goldless.geometry.target import Target
from goldless.randomness import make_rng
from goldless.samplers.heartbeat import send_heartbeat
from goldless.samplers.preconditioner import Preconditioner
from goldless.study import SamplerSettings, Study

# Each window of the warm-up has about this many states, and at least _MIN_WINDOW_SWEEPS sweeps.
_WINDOW_STATES = np.array([200, 300, 500, 800, 1200])
_MIN_WINDOW_SWEEPS = 8
_CAREFUL_WARMUP_FACTOR = 4
_WALKER_LENGTH = 140
# More walkers share the overhead of each array operation, which is negligible above this many cells in all.
_EFFICIENT_CELL_COUNT = 100_000
_OVERSAMPLING = 3
_TARGET_ACCEPTANCE = 0.8
_CAREFUL_TARGET_ACCEPTANCE = 0.9
_MIN_STEP_SIZE, _MAX_STEP_SIZE = 0.02, 1.0
_INTEGRATION_TIME = 2.5
# Strong dependence moves accuracies away from 1, where the curvature is too high for the usual step.
_SHORT_STEP_PROBABILITY, _SHORT_STEP_FACTOR = 0.35, 0.3
_SWEEPS_PER_DRAW, _CAREFUL_SWEEPS_PER_DRAW = 2, 6
_JUMPS_PER_SWEEP = 4
# Added to a strength's curvature, so that a step is shorter than its range even where the density is flat.
_BOUNDED_CURVATURE = 16.0
_SHRINKAGE_WEIGHT = 10.0
_NEWTON_FRACTIONS = (0.02, 0.1, 0.35, 1.0)


def _concatenate(states: list[States]) -> States:
    return States(*map(np.concatenate, zip(*states, strict=True)))


class BatchedAveragingChains:
    _walkers: Walkers

    def __init__(self, study: Study, settings: SamplerSettings, careful: bool) -> None:
        base = make_fastest_target(study.independent)
        self._study, self._chain_count = study, settings.chains
        self._target = AveragedTarget(study, isinstance(base, CollapsedTarget))
        self._rng = make_rng(settings.seed, "walkers")
        self._target_acceptance = _CAREFUL_TARGET_ACCEPTANCE if careful else _TARGET_ACCEPTANCE
        self._sweeps_per_draw = _CAREFUL_SWEEPS_PER_DRAW if careful else _SWEEPS_PER_DRAW
        efficient_count = int(_EFFICIENT_CELL_COUNT / base.cost / settings.chains)
        self._walkers_per_chain = max(min(efficient_count, ceil(get_initial_draw_count(settings) / _WALKER_LENGTH)), 1)
        self._start(base, settings)
        self._visited: list[States] = []

        windows = np.maximum(_WINDOW_STATES // len(self._walkers.log_densities), _MIN_WINDOW_SWEEPS)
        for sweep_count in split_warmup(windows, settings.warmup, _CAREFUL_WARMUP_FACTOR if careful else 1):
            self._run_window(sweep_count)
        self._walkers = self._make_walkers(self._walkers.states, settings.chains * self._walkers_per_chain)

    def _start(self, base: Target, settings: SamplerSettings) -> None:
        """Start from the Laplace approximation under independence, whose coordinates are the walkers' too."""
        study, rng = self._study, self._rng
        modes = find_major_modes(base, rng, choose_start_count(base))
        efficient_count = min(int(_EFFICIENT_CELL_COUNT / base.cost), 32)
        count = max(settings.chains * self._walkers_per_chain, efficient_count, 4)
        x = base.with_inits(rng.permutation(draw_near_modes(base, modes, rng, count, 1.0), axis=1), settings.inits)
        states = States(x.T, *make_initial_partitions(make_partition_prior(study), count))
        self._walkers = Walkers(study, self._target, states, rng)
        self._step_size = len(x) ** -0.25 / 2
        features, _ = Correlations(states.group).evaluate(states.strength)
        ridge = LinearRidge(np.zeros((len(x), len(features))))
        self._tuning = Tuning(
            ridge,
            CurvedRidge(self._target.is_linked, features[:, :0], ridge),
            modes[0].normal,
            np.full((2, *states.group.shape[1:]), _BOUNDED_CURVATURE + 0.2 * study.dataset.subject_count),
            make_archive(states.group, states.strength, np.full(count, 1 / count)),
        )

    def _make_walkers(self, states: States, count: int) -> Walkers:
        return Walkers(self._study, self._target, states.take(np.arange(count)), self._rng)

    def _run_sweep(self, learning_rate: float) -> None:
        walkers, tuning = self._walkers, self._tuning
        if self._rng.random() < _SHORT_STEP_PROBABILITY:
            walkers.update_continuous(tuning, _SHORT_STEP_FACTOR * self._step_size, _INTEGRATION_TIME / 2)
        else:
            acceptance = walkers.update_continuous(tuning, self._step_size, _INTEGRATION_TIME)
            step_size = self._step_size * exp(learning_rate * (acceptance - self._target_acceptance))
            self._step_size = min(max(step_size, _MIN_STEP_SIZE), _MAX_STEP_SIZE)
        for _ in range(_JUMPS_PER_SWEEP):
            walkers.update_structures(tuning, is_jump=True)
        for _ in range(len(self._study.dataset.tests)):
            walkers.update_structures(tuning, is_jump=False)

    def _run_window(self, sweep_count: int) -> None:
        visited, log_densities = [], []
        for _ in range(sweep_count):
            self._run_sweep(learning_rate=0.7)
            visited.append(States(*map(np.copy, self._walkers.states)))
            log_densities.append(self._walkers.log_densities.copy())
        first = sweep_count // 4
        states, typical = self._walkers.states, np.median(log_densities[first:], axis=0)
        is_stuck = typical < typical.max() - 10 - 5 * (states.x.shape[1] + states.strength[0].size) ** 0.5
        is_stuck |= (visited[0].x == states.x).all(axis=1) & (typical < typical.max()) & (sweep_count > 1)
        source = np.where(is_stuck, self._rng.choice(np.flatnonzero(~is_stuck), len(typical)), np.arange(len(typical)))
        self._walkers = self._make_walkers(states.take(source), len(source))
        self._adapt(_concatenate([each.take(~is_stuck) for each in visited[first:]]))

    @property
    def _max_state_count(self) -> int:
        return compute_max_state_count(self._walkers.states.x.shape[1])

    def _project(self, states: States, offsets: Floats, gradient: Floats) -> Floats:
        """Take a damped Newton step towards the ridge, which removes most of the noise from its regression."""
        preconditioner = self._tuning.preconditioner
        standard = preconditioner.invert(offsets)[0]
        step = preconditioner.pull_back(standard, lambda _: (np.zeros(len(states.x)), gradient))[1]
        steps = [preconditioner.apply(standard + fraction * step) - offsets for fraction in _NEWTON_FRACTIONS]
        candidates = states.x + np.array(steps).mT
        log_densities = [self._target.compute_log_density(states._replace(x=x)) for x in candidates]
        return np.asarray(candidates[np.argmax(log_densities, axis=0), np.arange(len(states.x))].T)

    def _adapt(self, states: States) -> None:
        weights = weigh_states(states.x[:, : self._target.shared_count])
        index = self._rng.permutation(select_states(self._rng, weights, self._max_state_count))
        states = states.take(index)
        x, shared_count, tuning = states.x.T, self._target.shared_count, self._tuning
        ridge, preconditioner = tuning.ridge, tuning.preconditioner
        _, grad_x, grad_strength = self._target.compute_gradient(states)
        features, pull_back = Correlations(states.group).evaluate(states.strength)
        projected = self._project(states, x - ridge.coefficients @ features, grad_x)
        ridge, curved_ridge = (
            LinearRidge.fit(features, projected),
            CurvedRidge.fit(features, projected, self._target.is_linked),
        )
        if x.shape[1] > 4 * shared_count:
            preconditioner = Preconditioner.fit_with_gradients(x - ridge.coefficients @ features, grad_x, shared_count)

        is_free = find_free_strengths(states.group)
        squares = is_free * (grad_strength + pull_back(ridge.coefficients.T @ grad_x)) ** 2
        sums, counts = squares.sum(axis=1), is_free.sum(axis=1)
        previous = tuning.curvatures.mean(axis=2, keepdims=True) - _BOUNDED_CURVATURE
        by_class = (sums.sum(axis=2, keepdims=True) + previous) / (counts.sum(axis=2, keepdims=True) + 1)
        curvatures = (sums + _SHRINKAGE_WEIGHT * by_class) / (counts + _SHRINKAGE_WEIGHT) + _BOUNDED_CURVATURE
        archive = make_archive(states.group, states.strength, weights[index] / weights[index].sum())
        self._tuning = Tuning(ridge, curved_ridge, preconditioner, curvatures, archive)

    def draw(self, count: int, thin: int) -> Batch:
        if self._visited:
            self._adapt(_concatenate(self._visited))
        length, walker_count = ceil(count / self._walkers_per_chain), len(self._walkers.log_densities)
        theta: Floats = np.empty((len(self._study.layout), walker_count, length))
        self._visited, interval = [], ceil(length * walker_count / (_OVERSAMPLING * self._max_state_count))
        for index in range(length):
            for _ in range(thin * self._sweeps_per_draw):
                self._run_sweep(learning_rate=0)
            theta[:, :, index] = self._target.draw_theta(self._walkers.states, self._rng)
            if index % interval == 0:
                self._visited.append(States(*map(np.copy, self._walkers.states)))
            send_heartbeat(index / length)
        return Batch(theta.reshape(len(theta), self._chain_count, -1), walkers=self._walkers_per_chain)
