"""What every installed backend must do. A third party's backend is tested by installing it and running this file."""

import tempfile
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from benchmarks.calibration.ranks import draw_truths
from benchmarks.simulation import simulate_study
from goldless.backends import list_backends, load_backend
from goldless.backends.sampling import sample_posterior
from goldless.data.dataset import Dataset
from goldless.models.dependence import RandomEffect, Structure
from goldless.models.priors import BetaPrior, FixedPrior
from goldless.study import Priors, SamplerSettings, Study
from tests.support.parts import STUDY_NAMES, simulate_part
from tests.support.studies import MODELS, load_example_study, make_random_study


@pytest.fixture(params=list_backends())
def settings(request):
    return SamplerSettings(seed=1, backend=request.param, target_ess=1000)


def test_has_a_description_and_versions(settings):
    backend = load_backend(settings.backend)
    assert backend.description
    assert all(isinstance(version, str) and version for version in backend.versions().values())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(4))
def test_posterior_equals_the_prior_reweighted_by_the_likelihood(settings, model, seed):
    assert_reweighted_prior(make_random_study(seed, model, subjects=8), settings, seed)


@pytest.mark.parametrize("name", [name for name in STUDY_NAMES if name != "many hierarchical"])
def test_posterior_with_effects_freedom_or_graded_tests_equals_the_reweighted_prior(settings, name):
    study, _ = simulate_part(name, 1 if "pooled" in name else 2)
    assert_reweighted_prior(study, settings, seed=1)


def assert_reweighted_prior(study, settings, seed):
    """The reference uses neither coordinates nor Jacobians, and with so few subjects the prior matters."""
    prior = draw_truths(study, np.random.default_rng(seed), 60_000)
    log_weights = study.likelihood.compute_log_likelihood(prior)
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    sample = sample_posterior(study, settings)
    for draws, reference in zip(sample.theta[study.layout.free], prior[study.layout.free], strict=True):
        for level in (0.1, 0.5, 0.9):
            quantile, binomial = np.quantile(draws, level), level * (1 - level)
            # The reference's variance is greater if its large weights are in the tail.
            variance = max(binomial * (weights @ weights), weights**2 @ ((reference <= quantile) - level) ** 2)
            error = np.sqrt(binomial / sample.diagnostics.min_ess + variance)
            # At a prevalence of 0 the distribution function jumps.
            assert weights[reference < quantile].sum() - 4.5 * error < level
            assert weights[reference <= quantile].sum() + 4.5 * error > level


@pytest.mark.parametrize("careful", [False, True])
def test_a_perfect_reference_gives_the_conjugate_posterior(settings, careful):
    dataset = Dataset.from_rows("RT", ["all"], 0, [[1, 1], [1, 0], [0, 1], [0, 0]], [40, 0, 3, 57])
    study = Study(dataset, Priors((BetaPrior(),), (FixedPrior(1), BetaPrior()), (FixedPrior(1), BetaPrior(2, 3))))
    with load_backend(settings.backend).start(study, settings, careful) as chains:
        values = chains.draw(1000, 1).values.reshape(5, -1)
    assert (values[[1, 3]] == 1).all()
    for row, exact in {0: beta(40.5, 60.5), 2: beta(40.5, 0.5), 4: beta(59, 6)}.items():
        levels = [0.025, 0.5, 0.975]
        assert exact.cdf(np.quantile(values[row], levels)) == pytest.approx(levels, abs=0.035)


def test_samples_until_the_target_is_reached(settings):
    diagnostics = sample_posterior(load_example_study("walter-irwig"), replace(settings, target_ess=3000)).diagnostics
    assert diagnostics.min_ess >= 3000
    assert diagnostics.max_rhat < 1.01


@pytest.mark.parametrize("populations", [1, 30])
@pytest.mark.parametrize("warmup", [0, 37])
def test_a_fixed_draw_count_is_returned_exactly(settings, populations, warmup):
    study, _ = simulate_study([0.3] * populations, [0.8] * 3, [0.9] * 3, 100, np.random.default_rng(1))
    sample = sample_posterior(study, replace(settings, chains=3, draws=101, thin=2, warmup=warmup))
    assert sample.values.shape == (len(study.layout), 3, 101)


def test_the_seed_alone_determines_the_draws_and_chains_differ(settings):
    study, short = load_example_study("hui-walter"), replace(settings, draws=50)
    first, repeated, other = (sample_posterior(study, replace(short, seed=seed)).values for seed in (5, 5, 6))
    assert np.array_equal(first, repeated)
    assert not np.isin(first, other).any()
    assert not np.isin(first[:, 0], first[:, 1]).any()


@pytest.mark.parametrize("start", [0.02, 0.5, 0.999])
def test_the_label_switched_solution_is_excluded(settings, start):
    study = load_example_study("hui-walter")
    inits = dict.fromkeys(study.layout.names, start)
    theta = sample_posterior(study, replace(settings, inits=inits)).theta
    assert (study.model.compute_orientation(theta) > 0).all()
    assert np.median(theta[:2], axis=1) == pytest.approx([0.027, 0.716], abs=0.005)


@pytest.mark.parametrize(("tests", "populations", "size"), [(20, 1, 400), (3, 300, 15), (4, 2, 10**9)])
def test_large_designs_recover_the_truth(settings, tests, populations, size):
    rng = np.random.default_rng(3)
    study, truth = simulate_study(
        rng.beta(3, 6, populations), rng.uniform(0.7, 0.9, tests), rng.uniform(0.85, 0.98, tests), size, rng
    )
    sample = sample_posterior(study, replace(settings, target_ess=400))
    accuracies = sample.theta[study.model.accuracy_rows]
    assert sample.diagnostics.max_rhat < 1.01
    assert (np.abs(accuracies.mean(axis=1) - truth[study.model.accuracy_rows]) < 4.5 * accuracies.std(axis=1)).all()


def test_a_term_on_a_degenerate_test_is_fixed_at_0(settings):
    study = load_example_study("melioidosis")
    study = replace(study, structure=Structure("random_effect", (RandomEffect((0, 1), "healthy"),)))
    assert (sample_posterior(study, replace(settings, draws=20)).theta[study.model.dependence_rows] == 0).all()


def test_leaves_no_files(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    sample_posterior(load_example_study("hui-walter"), replace(settings, draws=20))
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
