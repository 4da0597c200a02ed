import itertools
import tracemalloc
from contextlib import nullcontext
from math import ceil
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks.mcse import compute_sd_to_mcse_ratios
from benchmarks.simulation import simulate_study
from goldless.backends import Batch, load_backend, progress_meter, run_length, sampling
from goldless.draws.diagnostics import MAX_RHAT, compute_diagnostics
from goldless.study import SamplerSettings
from tests.support.studies import load_example_study


class AutoregressiveBackend:
    """A backend whose mixing is known."""

    def __init__(self, autocorrelation, careful_autocorrelation=None, offset=0.0):
        self.autocorrelations, self.offset, self.attempts = (
            (autocorrelation, careful_autocorrelation or autocorrelation),
            offset,
            [],
        )

    def start(self, study, settings, careful):
        self.attempts.append(careful)
        self.autocorrelation, self.rng = self.autocorrelations[careful], np.random.default_rng(settings.seed)
        self.state = np.zeros((len(study.layout), settings.chains, 1))
        return nullcontext(self)

    def draw(self, count, thin):
        noise = self.rng.normal(size=(*self.state.shape[:2], count * thin))
        values, self.state = lfilter([1], [1, -self.autocorrelation], noise, zi=self.state)
        return Batch(values[:, :, thin - 1 :: thin] + self.offset * np.arange(values.shape[1])[:, None])


class WalkerBackend:
    """Independent draws from 8 walkers in each chain, of which the very last may be stuck."""

    def __init__(self, is_stuck):
        self.is_stuck = is_stuck

    def start(self, study, settings, careful):
        self.shape, self.rng = (len(study.layout), settings.chains, 8), np.random.default_rng(settings.seed)
        return nullcontext(self)

    def draw(self, count, thin):
        self.values = self.rng.normal(size=(*self.shape, ceil(count / 8)))
        if self.is_stuck:
            self.values[:, -1, -1] = 1.5
        return Batch(self.values.reshape(*self.shape[:2], -1), walkers=8)


def sample_with_backend(backend, monkeypatch, draws=None):
    monkeypatch.setattr(sampling, "load_backend", lambda name: backend)
    return sampling.sample_posterior(load_example_study("hui-walter"), SamplerSettings(1, target_ess=1000, draws=draws))


def test_slow_chains_are_lengthened_to_the_target(monkeypatch):
    sample = sample_with_backend(backend := AutoregressiveBackend(0.7), monkeypatch)
    assert 1000 <= sample.diagnostics.min_ess < 1600
    assert backend.attempts == [False]


def test_a_failed_attempt_is_replaced_by_a_careful_one(monkeypatch):
    sample = sample_with_backend(backend := AutoregressiveBackend(0.995, careful_autocorrelation=0.1), monkeypatch)
    assert backend.attempts == [False, True]
    assert sample.diagnostics.min_ess >= 1000
    assert sample.values[0].size < 3000


def test_chains_that_never_agree_stop_at_the_budget(monkeypatch):
    sample = sample_with_backend(AutoregressiveBackend(0.0, offset=3.0), monkeypatch)
    assert sample.values[0].size == pytest.approx(sampling.BUDGET_PER_EFFECTIVE_DRAW * 1000, rel=0.05)
    assert sample.diagnostics.max_rhat > 1.5


def test_long_runs_are_thinned_to_fit_in_memory(monkeypatch):
    monkeypatch.setattr(run_length, "MAX_STORED_VALUES", 6 * 4000)
    sample = sample_with_backend(AutoregressiveBackend(0.8), monkeypatch)
    assert sample.values.size <= 6 * 4100
    assert sample.thin > 1
    assert sample.diagnostics.min_ess >= 1000


@pytest.mark.parametrize("draws", [None, 400, 1000, 1001, 1007])
def test_one_stuck_walker_fails_rhat(monkeypatch, draws):
    assert sample_with_backend(WalkerBackend(is_stuck=True), monkeypatch, draws).diagnostics.max_rhat > 1.025


def test_an_attempt_that_reaches_the_target_ess_but_cannot_pass_rhat_is_replaced(monkeypatch):
    backend = AutoregressiveBackend(0.8)
    draw = backend.draw

    def draw_walkers(count, thin):
        """Make the first attempt's 4 chains out of 64 independent ones."""
        if backend.attempts[-1]:
            return draw(count, thin)
        if backend.state.shape[1] == 4:
            backend.state = np.zeros((len(backend.state), 64, 1))
        return Batch(draw(ceil(count / 16), thin).values.reshape(len(backend.state), 4, -1), walkers=16)

    backend.draw = draw_walkers
    assert sample_with_backend(backend, monkeypatch).diagnostics.max_rhat < MAX_RHAT
    assert backend.attempts == [False, True]


def test_rhat_of_concatenated_walkers_would_miss_the_stuck_one(monkeypatch):
    sample = sample_with_backend(WalkerBackend(is_stuck=True), monkeypatch, 1000)
    assert sample.diagnostics.max_rhat - 1 > 2 * (compute_diagnostics(sample.values).max_rhat - 1)


@pytest.mark.parametrize("draws", [1000, 1001, 1007])
def test_a_fixed_draw_count_is_divided_evenly_among_the_walkers(monkeypatch, draws):
    sample = sample_with_backend(backend := WalkerBackend(is_stuck=False), monkeypatch, draws)
    lengths = [len(part) for part in np.array_split(range(draws), 8)]
    expected = np.concatenate([backend.values[:, :, walker, :length] for walker, length in enumerate(lengths)], axis=2)
    np.testing.assert_array_equal(sample.values, expected)
    assert sample.diagnostics.max_rhat < MAX_RHAT
    assert sample.diagnostics.min_ess > 3000


def test_walkers_too_short_to_diagnose_do_not_pass(monkeypatch):
    sample = sample_with_backend(WalkerBackend(is_stuck=False), monkeypatch, draws=5)
    assert (sample.values.shape[2], sample.diagnostics.max_rhat) == (5, np.inf)


def simulate_many_populations():
    """Return a study with too many parameters for the independence sampler."""
    rng = np.random.default_rng(1)
    return simulate_study(rng.beta(2, 3, 25), [0.8, 0.7, 0.9, 0.8], [0.9, 0.97, 0.95, 0.9], 100, rng)[0]


@pytest.mark.parametrize(("draws", "expected"), [(5, 1), (101, 1), (251, 1), (1009, 2), (1400, 4)])
def test_a_short_numpy_run_has_fewer_walkers(draws, expected):
    settings = SamplerSettings(1, "numpy", draws=draws)
    with load_backend("numpy").start(simulate_many_populations(), settings, False) as chains:
        assert chains.draw(draws, 1).walkers == expected


def test_the_reported_mcse_of_walkers_matches_the_spread_over_seeds():
    ratios = compute_sd_to_mcse_ratios(simulate_many_populations(), "numpy", seed_count=15, target_ess=1500)
    # Each ratio has a standard error of 0.19, so their root mean square is tested.
    assert np.sqrt(np.mean(ratios**2)) == pytest.approx(1, abs=0.1)


def test_the_reported_mcse_matches_the_spread_over_seeds():
    ratios = compute_sd_to_mcse_ratios(load_example_study("walter-irwig"), "numpy", seed_count=80, target_ess=500)
    assert ratios == pytest.approx(1, abs=0.25)


def test_inits_that_make_the_first_attempt_fail_are_discarded():
    study = load_example_study("walter-irwig")
    settings = SamplerSettings(1, "cmdstan", target_ess=500, inits=dict.fromkeys(study.layout.names, 0.5))
    assert sampling.sample_posterior(study, settings).diagnostics.min_ess >= 500


def test_progress_advances_through_warm_up_and_within_a_batch(monkeypatch):
    clock = itertools.count(step=0.25)
    monkeypatch.setattr(progress_meter, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    fractions = []
    settings = SamplerSettings(1, "numpy", draws=100, warmup=40)
    sampling.sample_posterior(simulate_many_populations(), settings, lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert len({fraction for fraction in fractions if fraction < 0.2}) > 40
    assert len({round(fraction, 2) for fraction in fractions if 0.25 < fraction < 0.7}) > 20
    assert fractions[-1] == 1


def test_a_study_too_large_for_the_target_ess_stops_at_the_draws_that_fit_in_memory(monkeypatch):
    monkeypatch.setattr(run_length, "MAX_STORED_VALUES", 6 * 2000)
    monkeypatch.setattr(sampling, "load_backend", lambda name: AutoregressiveBackend(0.0))
    sample = sampling.sample_posterior(load_example_study("hui-walter"), SamplerSettings(1))
    assert (sample.values.shape, sample.thin) == ((6, 4, 500), 1)


def test_memory_is_linear_in_the_populations():
    rng = np.random.default_rng(1)
    study, _ = simulate_study(rng.beta(2, 5, 4000), [0.8, 0.9], [0.97, 0.95], 10, rng)
    tracemalloc.start()
    try:
        sampling.sample_posterior(study, SamplerSettings(1, draws=25))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * 4000**2 / 2
