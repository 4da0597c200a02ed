"""The chains of the averaged model.

The ridge and the archive are refitted to all the chains' states after each warm-up window and each batch. Batches grow
geometrically, so adaptation becomes increasingly rare (Chimisov, Latuszynski and Roberts 2018).
"""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from math import ceil

import numpy as np

from goldless.arrays import Bools, Floats
from goldless.backends.base import Batch
from goldless.backends.numpy.averaging.adaptation import MetricAdapter, make_schedule
from goldless.backends.numpy.averaging.archive import make_archive
from goldless.backends.numpy.averaging.hamiltonian import make_integrator
from goldless.backends.numpy.averaging.initialization import draw_initial_states
from goldless.backends.numpy.averaging.posterior import State, make_posterior, make_state, make_workspace, view_state
from goldless.backends.numpy.averaging.ridge_fitting import RidgeFitter
from goldless.backends.numpy.averaging.selection import (
    compute_max_state_count,
    select_states,
    split_warmup,
    weigh_states,
)
from goldless.backends.numpy.averaging.transitions import MOVES, TRAJECTORY, Chain, Tuning, run_chain
from goldless.draws.diagnostics import compute_diagnostics
from goldless.randomness import make_rng
from goldless.samplers.heartbeat import send_heartbeat
from goldless.study import SamplerSettings, Study

_WINDOW_SWEEPS = np.array([15, 25, 50, 110])
_CAREFUL_WARMUP_FACTOR = 5
_MAX_KEPT_VALUES = 8_000_000
_SEGMENT_VALUES = 1_000_000
# A draw is stored after enough sweeps for the draws to have about this autocorrelation time.
_AUTOCORRELATION_TIME = 3.0
_MAX_SWEEPS_PER_DRAW = 4
_HEARTBEAT_SECONDS = 0.5
_STUCK_ACCEPTANCE_RATIO = 0.3


class AveragingChains:
    def __init__(self, study: Study, settings: SamplerSettings, careful: bool) -> None:
        self._study, self._posterior = study, make_posterior(study)
        self._ridge_fitter = RidgeFitter(study, self._posterior)
        self._rng = make_rng(settings.seed, "adaptation")
        self._chain_rngs = [make_rng(settings.seed, "chain", chain) for chain in range(settings.chains)]
        self._states = draw_initial_states(study, self._posterior, settings, self._rng)
        self._chains = [self._make_chain(buffer) for buffer in self._states.buffer[: settings.chains]]
        self._adapter = MetricAdapter(self._states, study.dataset.subject_count, careful)
        self._metric = self._adapter.make_metric(self._states)
        self._sweeps_per_draw = 1
        self._last_buffers: Floats | None = None

        for sweep_count in split_warmup(_WINDOW_SWEEPS, settings.warmup, _CAREFUL_WARMUP_FACTOR if careful else 1):
            self._run_window(sweep_count)

    def _make_chain(self, buffer: Floats) -> Chain:
        return Chain(
            view_state(self._posterior, buffer.copy()),
            make_state(self._posterior),
            make_workspace(self._study.dataset),
            self._ridge_fitter.make_workspace(),
            make_integrator(self._posterior),
            np.zeros((2, len(MOVES))),
        )

    def _run_window(self, sweep_count: int) -> None:
        thin = ceil(sweep_count * len(self._chains) / self._max_state_count)
        _, buffers = self._run(ceil(sweep_count / thin), thin, is_warmup=True)
        buffers = buffers[:, buffers.shape[1] // 4 :]
        is_stuck = self._reinitialize_stuck_chains(view_state(self._posterior, buffers))
        self._adapter.update([chain for chain, stuck in zip(self._chains, is_stuck, strict=True) if not stuck])
        self._select_states(buffers[~is_stuck], keep_previous=False)
        self._metric = self._adapter.make_metric(self._states)
        self._sweeps_per_draw = self._choose_sweeps_per_draw(buffers[~is_stuck], thin)

    @property
    def _max_state_count(self) -> int:
        return compute_max_state_count(self._states.buffer.shape[1])

    def _reinitialize_stuck_chains(self, states: State) -> Bools:
        """Move to the best chain's state any chain that rejects most trajectories, or has a far lower density."""
        accepted = np.array([chain.statistics[1, TRAJECTORY] for chain in self._chains])
        log_densities = np.median(states.log_densities.sum(axis=2), axis=1)
        log_densities[accepted < _STUCK_ACCEPTANCE_RATIO * accepted.max()] = -np.inf
        is_stuck = log_densities < log_densities.max() - 10 - 5 * states.continuous.shape[2] ** 0.5
        for index in np.flatnonzero(is_stuck):
            self._chains[index] = self._make_chain(self._chains[log_densities.argmax()].current.buffer)
        return np.asarray(is_stuck)

    def _select_states(self, buffers: Floats, keep_previous: bool) -> None:
        """Choose the states to adapt to, in random order, from `buffers` (chains, draws, columns)."""
        rows = buffers.reshape(-1, buffers.shape[2])
        if keep_previous:
            rows = np.vstack([rows, self._states.buffer])
        rows = rows[select_states(self._rng, self._weigh(rows), self._max_state_count)]
        self._states = view_state(self._posterior, rows)

    def _weigh(self, buffers: Floats) -> Floats:
        return weigh_states(buffers[:, self._posterior.coordinate_estimands])

    def _choose_sweeps_per_draw(self, buffers: Floats, sweeps_per_draw: int) -> int:
        rows = self._posterior.coordinate_estimands
        effective_size = max(compute_diagnostics(buffers[:, :, rows].transpose(2, 0, 1)).min_ess, 1)
        autocorrelation_time = sweeps_per_draw * buffers[..., 0].size / effective_size
        return int(np.clip(round(autocorrelation_time / _AUTOCORRELATION_TIME), 1, _MAX_SWEEPS_PER_DRAW))

    def _run(self, draw_count: int, sweeps_per_draw: int, is_warmup: bool = False) -> tuple[Floats, Floats]:
        """Return the draws and the states' buffers, each (chains, draws, columns). Wide buffers are thinned."""
        states = self._states
        tuning = Tuning(
            make_schedule(self._posterior, self._study.dataset, is_warmup),
            self._ridge_fitter.fit(states),
            make_archive(states.group, states.strength, self._weigh(states.buffer)),
            self._metric,
            float(self._adapter.rescale_step),
        )
        width = states.buffer.shape[1]
        out = np.empty((len(self._chains), draw_count, len(self._study.layout)))
        interval = ceil(len(out) * draw_count * width / _MAX_KEPT_VALUES)
        segment_length = interval * max(_SEGMENT_VALUES // (interval * width), 1)

        def run(chain: Chain, rng: np.random.Generator, rows: Floats) -> Floats:
            kept = []
            for start in range(0, draw_count, segment_length):
                buffers = np.empty((min(segment_length, draw_count - start), width))
                run_chain(self._posterior, tuning, chain, rng, sweeps_per_draw, buffers)
                rows[start : start + segment_length] = buffers[:, : rows.shape[1]]
                kept.append(buffers[::interval].copy())
            return np.concatenate(kept)

        with ThreadPoolExecutor(min(len(out), os.process_cpu_count() or 1)) as pool:
            futures = [pool.submit(run, *each) for each in zip(self._chains, self._chain_rngs, out, strict=True)]
            while wait(futures, _HEARTBEAT_SECONDS).not_done:
                send_heartbeat()
        return out, np.array([future.result() for future in futures])

    def draw(self, count: int, thin: int) -> Batch:
        if self._last_buffers is not None:
            self._select_states(self._last_buffers, keep_previous=True)
            self._metric = self._adapter.make_metric(self._states)
        draws, self._last_buffers = self._run(count, thin * self._sweeps_per_draw)
        self._sweeps_per_draw = max(self._choose_sweeps_per_draw(draws, self._sweeps_per_draw), self._sweeps_per_draw)
        return Batch(draws.transpose(2, 0, 1))
