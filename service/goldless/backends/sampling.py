"""Runs any backend until its draws have converged or their budget is spent.

A first attempt that diverges or mixes slowly is discarded, and a second attempt with `careful` set replaces it. That
one ignores the caller's `inits`, which may be the cause.
"""

import resource
import time
from dataclasses import replace
from math import ceil

import numpy as np

from goldless.arrays import Floats, iterate_chunks
from goldless.backends import run_length
from goldless.backends.base import Chains
from goldless.backends.progress_meter import ProgressMeter
from goldless.backends.registry import load_backend
from goldless.backends.routing import choose_backend
from goldless.backends.run_length import get_attainable_ess, get_initial_draw_count, limit_first_batch
from goldless.draws.diagnostics import MAX_RHAT, Diagnostics, compute_diagnostics, diagnose_zero_inflated
from goldless.draws.sample import Sample
from goldless.models.freedom import FreedomLikelihood
from goldless.progress import Progress, ignore_progress
from goldless.randomness import make_rng
from goldless.samplers.heartbeat import HEARTBEAT_LISTENER, send_heartbeat
from goldless.study import SamplerSettings, Study

BUDGET_PER_EFFECTIVE_DRAW = 25
"""Sampling stops after this many iterations for each effective draw requested."""

_BRIEF_BUDGET_PER_EFFECTIVE_DRAW = 3
_MAX_DIVERGENCE_RATE = 0.001
_GROWTH_MARGIN = 1.05
_MIN_GROWTH = 1.05
_MAX_GROWTH = 2.5
# The shares of the remaining progress that each step of an attempt takes.
_START_SHARE = 0.2
_BATCH_SHARE = 0.6

# Freeing one large block raises glibc's trim threshold, so memory is no longer returned to the system after each array
# operation and faulted in again for the next. That saves at least a tenth of the time.
np.empty(30 * 2**20, dtype=np.uint8)


def _get_cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class _Attempt:
    """One start of a backend, and its draws so far. Until `finish`, a free population's prevalence is negated."""

    def __init__(self, study: Study, settings: SamplerSettings, chains: Chains, target_ess: int) -> None:
        self._rows, self._settings, self._chains = study.model.monitored_rows, settings, chains
        self._target_ess, self.thin, self.divergences = target_ess, settings.thin, 0
        self._zero_rows = study.layout.get_rows("prevalence")[study.priors.may_be_free]
        self._freedom = FreedomLikelihood(study.likelihood) if len(self._zero_rows) else None
        self._rng = make_rng(settings.seed, "freedom")
        self._store(self._draw(get_initial_draw_count(settings)))

    def _draw(self, count: int) -> Floats:
        """Return (parameters, chains, walkers, draws of each walker)."""
        batch = self._chains.draw(count, self.thin)
        values = np.ascontiguousarray(batch.values)
        if self._freedom:
            self._freedom.mark_free_draws(values.reshape(len(values), -1), self._rng)
        self.end_times = time.perf_counter(), _get_cpu_seconds()
        self.divergences += batch.divergences
        return values.reshape(*values.shape[:2], batch.walkers, -1)

    def _store(self, by_walker: Floats) -> None:
        """Diagnose each walker as a chain: in their concatenation a stuck walker would hardly raise R-hat."""
        self._by_walker = by_walker
        parameter_count, chain_count, walker_count, length = by_walker.shape
        self.values = by_walker.reshape(parameter_count, chain_count, -1)
        if (draws := self._settings.draws) and draws != walker_count * length:
            # The excess comes off the ends of the walkers, whose lengths then differ by at most 1.
            is_kept = draws > np.arange(length * walker_count).reshape(length, -1).T
            self.values, length = by_walker[:, :, is_kept], int(is_kept[-1].sum())
        parts = []
        for chunk in iterate_chunks(len(self._rows), by_walker[0].size):
            rows = self._rows[chunk]
            values = by_walker[rows, :, :, :length].reshape(len(rows), chain_count * walker_count, length)
            parts.append(diagnose_zero_inflated(values, np.isin(rows, self._zero_rows)))
            send_heartbeat()
        self.diagnostics = Diagnostics.concatenate(parts)

    def finish(self) -> Floats:
        """Return (parameters, chains, draws), in which a free population's prevalence is 0."""
        values = np.ascontiguousarray(self.values)
        for row in self._zero_rows:
            values[row][values[row] <= 0] = 0.0
        return values

    @property
    def _iterations(self) -> float:
        return float(self.values[0].size * self.thin / self._settings.thin)

    @property
    def _budget(self) -> int:
        initial_iterations = get_initial_draw_count(self._settings) * self._settings.chains
        return max(BUDGET_PER_EFFECTIVE_DRAW * self._target_ess, 8 * initial_iterations)

    @property
    def has_failed(self) -> bool:
        """Whether too many transitions diverged, or enough draws show that the budget cannot reach the targets."""
        if self.divergences > _MAX_DIVERGENCE_RATE * self.values[0].size:
            return True
        is_ess_too_low = self.diagnostics.min_ess < self._iterations / BUDGET_PER_EFFECTIVE_DRAW
        if self._settings.draws is not None:
            return is_ess_too_low
        # In chains that mix, the excess of R-hat over 1 is inversely proportional to their length.
        is_rhat_too_high = self.diagnostics.max_rhat - 1 >= (MAX_RHAT - 1) * max(self._budget / self._iterations, 1)
        has_enough_draws = self._iterations > 8 * self._target_ess
        return has_enough_draws and (is_ess_too_low or is_rhat_too_high)

    def choose_growth(self, is_brief: bool) -> float | None:
        """Return the factor by which to lengthen the chains, or None to stop."""
        settings, diagnostics, target_ess = self._settings, self.diagnostics, self._target_ess
        max_growth = (_BRIEF_BUDGET_PER_EFFECTIVE_DRAW * target_ess if is_brief else self._budget) / self._iterations
        has_converged = diagnostics.max_rhat < MAX_RHAT
        if (
            settings.draws is not None
            or (has_converged and diagnostics.min_ess >= target_ess)
            or max_growth < _MIN_GROWTH
        ):
            return None
        required = _GROWTH_MARGIN * target_ess / max(diagnostics.min_ess, 1)
        return min(max(required, 1.1 if has_converged else 1.5), _MAX_GROWTH, max_growth)

    def get_ess_fraction(self) -> float:
        return min(self.diagnostics.min_ess / self._target_ess, 1)

    def grow(self, factor: float) -> None:
        kept = self._by_walker
        del self._by_walker, self.values
        while kept.size * factor > run_length.MAX_STORED_VALUES and kept.shape[3] > 16:
            kept = kept[..., 1 - kept.shape[3] % 2 :: 2].copy()
            self.thin *= 2
            self.divergences = ceil(self.divergences / 2)
            # Among many parameters, fewer stored draws would fail R-hat by chance.
            factor = max(factor, run_length.MAX_STORED_VALUES / (kept.size + 1))
        self._store(np.concatenate([kept, self._draw(ceil(kept[0, 0].size * (factor - 1)))], axis=3))


def sample_posterior(
    study: Study, settings: SamplerSettings, progress: Progress = ignore_progress, *, is_brief: bool = False
) -> Sample:
    """Sample until every free parameter reaches the target ESS and R-hat, unless `settings.draws` fixes the length.

    `is_brief` allows one attempt with a small budget, for a design that is already known to be unusable.
    """
    layout, settings = study.layout, replace(settings, backend=choose_backend(study, settings))
    if not len(layout.free):
        values = np.tile(layout.fixed_values[:, None, None], (1, settings.chains, get_initial_draw_count(settings)))
        return Sample(
            values, layout.free, compute_diagnostics(values[layout.free]), settings.backend, thin=settings.thin
        )

    backend, meter = load_backend(settings.backend), ProgressMeter(progress)
    target_ess, settings = get_attainable_ess(settings, len(layout)), limit_first_batch(settings, len(layout))

    def run_attempt(careful: bool) -> _Attempt:
        meter.begin_step(_START_SHARE)
        with backend.start(study, replace(settings, inits={}) if careful else settings, careful) as chains:
            meter.begin_step(_BATCH_SHARE)
            attempt = _Attempt(study, settings, chains, target_ess)
            while (careful or not attempt.has_failed) and (factor := attempt.choose_growth(is_brief)):
                meter.begin_step(_BATCH_SHARE / 2, min_fraction=0.9 * attempt.get_ess_fraction())
                attempt.grow(factor)
        return attempt

    start_times = time.perf_counter(), _get_cpu_seconds()
    with HEARTBEAT_LISTENER.set(meter.receive_heartbeat):
        attempt = run_attempt(careful=False)
        if careful := attempt.has_failed and not is_brief:
            del attempt
            meter.stage = "sampling again with slower adaptation"
            attempt = run_attempt(careful=True)
    progress(1.0, "sampling")
    seconds, cpu_seconds = (end - start for start, end in zip(start_times, attempt.end_times, strict=True))
    return Sample(
        attempt.finish(),
        study.model.monitored_rows,
        attempt.diagnostics,
        settings.backend,
        divergences=attempt.divergences,
        thin=attempt.thin,
        discarded_inits=careful and bool(settings.inits),
        seconds=seconds,
        cpu_seconds=cpu_seconds,
    )
