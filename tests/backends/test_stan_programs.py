from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from goldless.backends import cmdstan, load_backend
from goldless.backends.cmdstan import choose_stan_program, load_stan_program, write_stan_data
from goldless.backends.routing import choose_backend
from goldless.backends.sampling import sample_posterior
from goldless.data.dataset import Dataset
from goldless.geometry.target import Target
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.models.priors import BetaPrior, FixedPrior, HerdPrior, LogitNormalPrior, ZeroInflatedPrior
from goldless.samplers.heartbeat import HEARTBEAT_LISTENER
from goldless.samplers.preconditioner import Preconditioner
from goldless.study import CovariateEffect, Priors, SamplerSettings, Study
from tests.support.parts import STUDY_NAMES, simulate_part
from tests.support.studies import (
    MODELS,
    limit_examples,
    load_example_study,
    make_extended_study,
    make_random_study,
    seeds,
)


def make_points(target, rng):
    """Return a preconditioner in which no term vanishes, and dispersed points in its standard variables."""
    points = target.draw_initial_points(rng, 300) + 0.1 * rng.gamma(2, size=(target.dimension, 300))
    gradients = rng.normal(size=points.shape) - 4 * points
    preconditioner = Preconditioner.fit_with_gradients(points, gradients, target.shared_count)
    return preconditioner, preconditioner.invert(points)[0]


def evaluate_stan(target, preconditioner, standard, directory):
    """Return the log density and then its gradient, in a column for each point."""
    write_stan_data(target, preconditioner, data := directory / "data.json")
    program = load_stan_program(choose_stan_program(target.study))
    return np.concatenate([program.log_prob({"standard": point}, str(data), sig_figs=17) for point in standard.T]).T


def assert_equal_densities(study, seed, directory):
    target = Target(study, quantile_thresholds=False)
    preconditioner, standard = make_points(target, np.random.default_rng(seed))
    # At the least likely points a probability may be the difference of two that round to 1.
    standard = standard[:, np.argsort(-target.log_density(preconditioner.apply(standard)))[[0, 10, 30]]]
    density, gradient = preconditioner.pull_back(standard, target.with_gradient)
    assert np.isfinite(density).all()
    stan_values = evaluate_stan(target, preconditioner, standard, directory)
    np.testing.assert_allclose(np.diff(stan_values[0]), np.diff(density), atol=1e-7)
    np.testing.assert_allclose(stan_values[1:], gradient, rtol=1e-6, atol=1e-6)


def with_extended_priors(study, seed):
    """Give the study logit-normal priors, priors on AUCs, and populations that may be free of disease."""
    rng, priors = np.random.default_rng([seed, 2]), study.priors

    def choose(*options):
        return options[rng.integers(len(options))]

    # A positive result of a perfectly specific test is impossible at a prevalence of 0.
    lowest_prevalence = FixedPrior(0.01 if priors.specificity[0].fixed == 1 else 0.0)
    herd_prior = choose(BetaPrior(3, 2), LogitNormalPrior(0.5, 1.0), FixedPrior(0.4), FixedPrior(1.0))
    prevalence = (choose(prior, prior, prior, LogitNormalPrior(-1.0, 0.8)) for prior in priors.prevalence)
    priors = replace(
        priors,
        prevalence=tuple(
            choose(prior, lowest_prevalence)
            if prior.fixed is not None
            else choose(prior, ZeroInflatedPrior(prior, 0.3), HerdPrior(prior, herd_prior))
            for prior in prevalence
        ),
        sensitivity=(LogitNormalPrior(1.5, 0.7), *priors.sensitivity[1:]),
        auc={
            study.dataset.tests[j]: choose(BetaPrior(8, 2, 0.5, 0.99), LogitNormalPrior(1.0, 1.0), FixedPrior(0.8))
            for j in study.dataset.graded_tests
        },
    )
    return replace(study, priors=priors)


def make_covariate_study(subject_count, structure):
    """Three tests, of which the first has a sensitivity that varies with a numeric covariate."""
    rng = np.random.default_rng(1)
    results = rng.random((subject_count, 3)) < np.where(rng.random((subject_count, 1)) < 0.4, 0.8, 0.15)
    dataset = Dataset.from_rows("ABC", ["all"], 0, results, covariates={"age": rng.normal(size=subject_count)})
    priors = Priors((BetaPrior(),), (BetaPrior(),) * 3, (BetaPrior(),) * 3)
    return Study(dataset, priors, structure, effects=(CovariateEffect("sensitivity", "age", "A"),))


@pytest.mark.parametrize("model", MODELS)
@limit_examples(15)
@given(seed=seeds)
def test_stan_and_numpy_give_the_same_density_and_gradient(model, seed, tmp_path_factory):
    study = make_random_study(seed, model)
    assert choose_stan_program(study) == model
    assert_equal_densities(study, seed, tmp_path_factory.mktemp("stan"))


@pytest.mark.parametrize("has_extended_priors", [False, True])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(10))
def test_densities_agree_with_effects_and_graded_tests(seed, model, has_extended_priors, tmp_path):
    study = make_extended_study(seed, model, has_effects=seed % 5 > 0)
    assert_equal_densities(with_extended_priors(study, seed) if has_extended_priors else study, seed, tmp_path)


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_densities_agree_for_each_part(name, tmp_path):
    assert_equal_densities(simulate_part(name, 30)[0], 1, tmp_path)


def test_densities_agree_if_no_coordinate_is_linked(tmp_path):
    study = make_covariate_study(40, Structure("independence"))
    priors = Priors((FixedPrior(0.4),), (FixedPrior(0.8),) * 3, (FixedPrior(0.9),) * 3)
    assert_equal_densities(replace(study, priors=priors), 1, tmp_path)


def test_covariances_that_are_infeasible_for_some_subject_have_no_density(tmp_path):
    pairs = tuple(Covariance(pair, "diseased") for pair in [(0, 1), (0, 2), (1, 2)])
    target = Target(make_covariate_study(40, Structure("fixed_effect", pairs)))
    rng = np.random.default_rng(1)
    preconditioner, standard = make_points(target, rng)
    standard = standard[:, :30] + 2 * rng.normal(size=(target.dimension, 30))
    is_oriented = target.study.model.compute_orientation(target.theta_of(preconditioner.apply(standard))) > 0
    is_feasible = np.isfinite(target.log_density(preconditioner.apply(standard)))
    assert is_feasible.any() and (is_oriented & ~is_feasible).any()
    stan_density = evaluate_stan(target, preconditioner, standard, tmp_path)[0]
    np.testing.assert_array_equal(np.isfinite(stan_density), is_feasible)


@pytest.mark.parametrize(
    ("subject_count", "structure", "expected"),
    [
        (200_000, Structure("independence"), "cmdstan"),
        (2000, Structure("random_effect", (RandomEffect((0, 1, 2), "diseased"),)), "cmdstan"),
        (50_000, Structure("random_effect", (RandomEffect((0, 1, 2), "healthy"),)), "cmdstan"),
        (50_000, Structure("random_effect", (RandomEffect((0, 1, 2), "diseased"),)), "numpy"),
    ],
)
def test_only_a_study_whose_gradient_exceeds_the_memory_limit_is_declined(subject_count, structure, expected):
    assert choose_backend(make_covariate_study(subject_count, structure), SamplerSettings(1, "cmdstan")) == expected


def test_heartbeats_report_the_fraction_of_draws_written(monkeypatch):
    monkeypatch.setattr(cmdstan, "_HEARTBEAT_SECONDS", 0.005)
    fractions = []
    with (
        load_backend("cmdstan").start(load_example_study("hui-walter"), SamplerSettings(1), careful=False) as chains,
        HEARTBEAT_LISTENER.set(fractions.append),
    ):
        chains.draw(500, 20)
    fractions = [fraction for fraction in fractions if fraction is not None]
    assert fractions == sorted(fractions)
    assert any(0.05 < fraction < 0.95 for fraction in fractions)


def test_chains_begin_at_the_callers_inits(monkeypatch):
    """With a negligible step size, Stan's first draw is the point that the chain started from."""
    program = load_stan_program("independence")
    sample = program.sample
    monkeypatch.setattr(
        program, "sample", lambda **options: sample(**options | {"step_size": 1e-9, "max_treedepth": 1})
    )
    study = load_example_study("hui-walter")
    inits = {study.layout.names[1]: 0.55, study.layout.names[2]: 0.8}
    with load_backend("cmdstan").start(study, SamplerSettings(1, warmup=0, inits=inits), careful=False) as chains:
        first_draws = chains.draw(1, 1).values[:, :, 0]
    np.testing.assert_allclose(first_draws[1:3], [[0.55] * 4, [0.8] * 4], atol=1e-5)
    assert len(set(first_draws[0])) == 4


def test_densities_agree_at_a_prevalence_fixed_at_0_or_1(tmp_path):
    study = make_covariate_study(40, Structure("independence"))
    for prevalence in (0.0, 1.0):
        assert_equal_densities(
            replace(study, priors=replace(study.priors, prevalence=(FixedPrior(prevalence),))), 1, tmp_path
        )


def test_shortened_trajectories_sample_the_same_posterior_as_numpy(monkeypatch):
    monkeypatch.setattr(cmdstan, "_MIN_COSTLY_CELLS", 1)
    monkeypatch.setattr(cmdstan, "_MIN_NORMAL_STEP_SIZE", 0.0)
    study = make_covariate_study(300, Structure("independence"))
    actual, expected = (
        sample_posterior(study, SamplerSettings(1, name, target_ess=500)) for name in ("cmdstan", "numpy")
    )
    error = np.hypot(actual.diagnostics.mcse_mean, expected.diagnostics.mcse_mean)
    assert (np.abs(actual.theta.mean(axis=1) - expected.theta.mean(axis=1)) < 4.5 * error).all()
