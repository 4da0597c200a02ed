from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit, logsumexp
from scipy.stats import kstest, norm

from benchmarks.simulation import simulate_study
from goldless.backends.sampling import sample_posterior
from goldless.data.dataset import Dataset
from goldless.geometry import collapsed
from goldless.geometry.collapsed import CollapsedLikelihood, CollapsedTarget, make_fastest_target
from goldless.geometry.target import make_sampled_likelihood
from goldless.models.priors import POOLED_PRIOR, BetaPrior, HerdPrior, ZeroInflatedPrior
from goldless.study import Priors, SamplerSettings, Study
from tests.geometry.test_target import differentiate

SIZES = [1, 2, 5, 10, 10, 10, 10, 10, 10, 40, 150, 900]
PREVALENCE_PRIORS = {
    "pooled": (POOLED_PRIOR,) * 12,
    "herd": (HerdPrior(POOLED_PRIOR, BetaPrior(2, 2)),) * 12,
    "mixed": (
        *(POOLED_PRIOR,) * 4,
        ZeroInflatedPrior(BetaPrior(1, 4), 0.3),
        ZeroInflatedPrior(POOLED_PRIOR, 0.6),
        *(HerdPrior(POOLED_PRIOR, BetaPrior(2, 2)),) * 6,
    ),
}


def make_herds(kind, prevalence=(0.3, 0, 0.1, 0, 0.5, 0, 0, 0.2, 0.1, 0.05, 0.3, 0.1)):
    study, _ = simulate_study(prevalence, [0.8, 0.9, 0.7], [0.95, 0.9, 0.98], SIZES, np.random.default_rng(1))
    return replace(study, priors=replace(study.priors, prevalence=PREVALENCE_PRIORS[kind]))


def make_theta(study, mean, sd):
    theta, layout = np.full((len(study.layout), 1), 0.4), study.layout
    theta[study.model.accuracy_rows, 0] = [0.8, 0.9, 0.7, 0.95, 0.9, 0.98]
    theta[layout["pooled_mean"]], theta[layout["pooled_sd"]] = mean, sd
    return theta


def compute_fine_integrands(study, theta, z):
    """Return (populations, nodes), from the likelihood that is not collapsed."""
    points, layout = theta.repeat(len(z), axis=1), study.layout
    prevalence = expit(theta[layout["pooled_mean"]] + theta[layout["pooled_sd"]] * z)
    points[layout.get_rows("prevalence")[study.priors.pooled]] = prevalence
    log_likelihoods = make_sampled_likelihood(study).compute_profile_log_likelihoods(points)
    return log_likelihoods + norm.logpdf(z) + np.log(z[1] - z[0])


@pytest.mark.parametrize("kind", PREVALENCE_PRIORS)
@pytest.mark.parametrize(("mean", "sd"), [(-1.5, 1), (-1, 0.01), (0, 6), (-7, 0.3), (4, 0.5)])
def test_the_integral_equals_a_fine_one_even_for_herds_far_from_the_mean(kind, mean, sd):
    study = make_herds(kind)
    theta, likelihood = make_theta(study, mean, sd), CollapsedLikelihood(study)
    expected = logsumexp(compute_fine_integrands(study, theta, np.linspace(-40, 40, 16_001)), axis=1).sum()
    assert likelihood.compute_log_likelihood(theta)[0] == pytest.approx(expected, abs=2e-5)
    assert likelihood.compute_gradient(theta)[0][0] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("kind", PREVALENCE_PRIORS)
def test_the_gradient_is_that_of_the_density(kind):
    study = make_herds(kind)
    target = CollapsedTarget(study, CollapsedLikelihood(study))
    x = target.draw_initial_points(np.random.default_rng(1), 1)
    expected = differentiate(lambda points: target.with_gradient(points)[0], x)
    np.testing.assert_allclose(target.with_gradient(x)[1][:, 0], expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("kind", PREVALENCE_PRIORS)
@pytest.mark.parametrize(("mean", "sd"), [(-1.5, 1.5), (-6, 0.4)])
def test_prevalences_are_drawn_from_their_conditional_distributions(kind, mean, sd):
    study, z = make_herds(kind), np.linspace(-20, 20, 20_001)
    theta = make_theta(study, mean, sd)
    integrands = compute_fine_integrands(study, theta, z)
    cumulative = np.exp(integrands - logsumexp(integrands, axis=1, keepdims=True)).cumsum(axis=1)
    draws = theta.repeat(4000, axis=1)
    CollapsedLikelihood(study).draw_prevalences(draws, np.random.default_rng(1))
    pooled = np.flatnonzero(study.priors.pooled)
    levels = [np.interp((logit(draws[row]) - mean) / sd, z + 0.001, cumulative[row]) for row in pooled]
    assert min(kstest(each, "uniform").pvalue for each in levels) > 1e-4
    assert np.abs(np.corrcoef(levels) - np.eye(len(levels))).max() < 0.07


@pytest.mark.parametrize("kind", PREVALENCE_PRIORS)
def test_the_collapsed_posterior_is_the_joint_one(kind, monkeypatch):
    study, samples = make_herds(kind), []
    for ratio in np.inf, 0:
        monkeypatch.setattr(collapsed, "_MAX_COST_RATIO", ratio)
        monkeypatch.setattr(collapsed, "_MAX_COST_RATIO_WITH_FREEDOM", ratio)
        assert isinstance(make_fastest_target(study), CollapsedTarget) == bool(ratio)
        samples.append(sample_posterior(study, SamplerSettings(1, "numpy", target_ess=1000)))
    first, second = samples
    errors = np.hypot(first.diagnostics.mcse_mean, second.diagnostics.mcse_mean)
    assert (np.abs(first.theta.mean(axis=1) - second.theta.mean(axis=1)) < 4 * errors).all()


def test_equal_tables_cost_nothing_more():
    def make_copies(count):
        results = [[0, 0], [1, 1], [1, 0], [0, 0]] * count
        dataset = Dataset.from_rows("AB", list(map(str, range(2 * count))), np.arange(4 * count) // 2, results)
        return Study(dataset, Priors.make_default(2, 2 * count))

    few, many = (make_fastest_target(make_copies(count)) for count in (50, 2000))
    assert (many.dimension, many.cost) == (few.dimension, few.cost) == (6, few.cost)
