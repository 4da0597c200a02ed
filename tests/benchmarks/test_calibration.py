"""A short, seeded version of `python -m benchmarks.calibration`. Its limits allow for the smaller numbers."""

import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks.calibration import parts, ranks, shapes, truths, values, verdicts
from benchmarks.calibration.__main__ import main
from goldless.models.model import ESTIMANDS


@pytest.mark.parametrize("model", ranks.MODELS)
def test_truths_from_the_prior_rank_uniformly(model):
    rng = np.random.default_rng(1)
    results = [ranks.rank_truth(model, "numpy", rng) for _ in range(40)]
    assert not ranks.find_outside_bands(results).any()
    assert ranks.compute_coverage(results) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("part", parts.PARTS)
def test_truths_with_effects_freedom_or_graded_tests_rank_uniformly(part):
    rng = np.random.default_rng(1)
    results = [ranks.rank_truth(part, "numpy", rng) for _ in range(12)]
    assert not ranks.find_outside_bands(results).any()
    assert ranks.compute_coverage(results) > 0.88


def test_binormal_results_are_covered_and_usable():
    rng = np.random.default_rng(1)
    results = [shapes.measure_coverage("binormal", 300, "numpy", rng) for _ in range(6)]
    assert np.mean([result.covered for result in results]) > 0.85
    assert sum(bool(result.error_codes) for result in results) <= 1


@pytest.mark.parametrize(("mean", "sd", "is_outside"), [(0, 1, False), (0.3, 1, True), (0, 0.75, True), (0, 1.4, True)])
def test_the_bands_detect_a_posterior_with_the_wrong_location_or_scale(mean, sd, is_outside):
    rng = np.random.default_rng(1)
    results = [ranks.compute_ranks(rng.normal(mean, sd, (3, 200)), rng.normal(size=3)) for _ in range(500)]
    assert ranks.find_outside_bands(results).any() == is_outside


@pytest.mark.parametrize("name", truths.TRUTHS)
def test_the_default_priors_recover_realistic_truths(name):
    rng = np.random.default_rng(1)
    results = [truths.estimate_truth(name, "numpy", rng) for _ in range(24 // truths.TRUTHS[name].cost)]
    assert all(result.usable for result in results)
    for block in ESTIMANDS:
        assert abs(np.mean([result.errors[block] for result in results])) < 0.04
        assert np.mean([result.covered[block] for result in results]) > 0.85


def test_sound_studies_seldom_raise_an_alarm():
    rng = np.random.default_rng(1)
    results = [verdicts.check_sound_study(name, "numpy", rng) for name in verdicts.SOUND for _ in range(10)]
    assert sum(not result.usable for result in results) <= 2
    assert sum(result.predictive.fails for result in results) <= 7


def test_strong_unmodelled_dependence_is_detected_in_the_right_pair():
    rng = np.random.default_rng(1)
    results = [verdicts.check_dependent_study("5 tests, 1,000 subjects", 0.6, "numpy", rng) for _ in range(20)]
    assert sum(map(verdicts.is_dependent_pair_reported, results)) >= 17


def test_the_command_prints_its_tables():
    result = CliRunner().invoke(main, ["sound", "dependent", "values", "--sets", "2", "--processes", "1"])
    assert result.exit_code == 0, result.output
    assert all(f"| {name} |" in result.output for name in [*verdicts.SOUND, *verdicts.DEPENDENT, *values.SOUND])


def test_the_command_fails_when_ranks_are_outside_the_bands(monkeypatch):
    monkeypatch.setattr(ranks, "SLOW_MODELS", {})
    monkeypatch.setattr(ranks, "find_outside_bands", lambda results: np.ones(1, dtype=bool))
    result = CliRunner().invoke(main, ["ranks", "--sets", "1", "--processes", "1"])
    assert result.exit_code == 1
    assert "independence is not calibrated" in result.output
