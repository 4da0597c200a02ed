from dataclasses import replace

import numpy as np
import pytest
from scipy.special import betaln

from goldless.backends import list_backends
from goldless.backends.sampling import sample_posterior
from goldless.data.dataset import Dataset
from goldless.draws.diagnostics import MAX_RHAT, compute_diagnostics, diagnose_zero_inflated
from goldless.geometry.modes import estimate_mode_masses
from goldless.models.priors import BetaPrior, FixedPrior, HerdPrior, ZeroInflatedPrior
from goldless.study import Priors, SamplerSettings, Study


@pytest.fixture(params=list_backends())
def settings(request):
    return SamplerSettings(seed=1, backend=request.param, target_ess=2000)


def make_survey(priors, positives, negatives):
    """A perfect test in each population."""
    population, results = np.repeat(range(len(priors)), 2), [[1], [0]] * len(priors)
    counts = np.column_stack([positives, negatives]).ravel()
    dataset = Dataset.from_rows(["T"], list(map(str, range(len(priors)))), population, results, counts)
    return Study(dataset, Priors(priors, (FixedPrior(1),), (FixedPrior(1),)))


def test_the_probability_of_freedom_is_that_of_bayes_rule(settings):
    prior = ZeroInflatedPrior(BetaPrior(1, 9), 0.2)
    sample = sample_posterior(make_survey((prior, prior), [0, 1], [30, 29]), settings)
    negative_if_infected = np.exp(betaln(1, 39) - betaln(1, 9))
    free = 0.2 / (0.2 + 0.8 * negative_if_infected)
    assert (sample.theta[:2] == 0).mean(axis=1) == pytest.approx([free, 0], abs=0.04)
    assert sample.theta[:2].mean(axis=1) == pytest.approx([(1 - free) / 40, 2 / 40], abs=0.003)


def test_the_herd_prevalence_is_conjugate_when_every_status_is_certain(settings):
    prior = HerdPrior(BetaPrior(40, 40), BetaPrior(2, 3))
    study = make_survey((prior,) * 5, [0, 0, 0, 50, 40], [200, 200, 200, 50, 60])
    sample = sample_posterior(study, settings)
    herd_prevalence = sample.theta[study.layout["herd_prevalence"]]
    assert (herd_prevalence.mean(), herd_prevalence.var()) == pytest.approx((0.4, 0.24 / 11), rel=0.08)
    assert (sample.theta[:3] == 0).all()
    assert not np.signbit(sample.theta).any()
    assert sample.diagnostics.max_rhat < MAX_RHAT
    assert sample.diagnostics.min_ess >= settings.target_ess
    assert (sample.diagnostics.mcse_mean[:3] == 0).all()


def test_a_population_that_may_be_free_or_infected_is_one_solution():
    study = make_survey((ZeroInflatedPrior(BetaPrior(2, 2), 0.5),), [30], [2970])
    study = replace(study, priors=replace(study.priors, specificity=(FixedPrior(0.994),)))
    theta = sample_posterior(study, SamplerSettings(1, "numpy", target_ess=1000)).theta
    assert len(estimate_mode_masses(study, theta, np.random.default_rng(1))) == 1


def test_indicators_that_differ_between_chains_fail_rhat_although_the_states_agree():
    states = np.random.default_rng(1).random((1, 4, 500))
    assert compute_diagnostics(states).max_rhat < MAX_RHAT
    states[:, 0] *= -1
    assert diagnose_zero_inflated(states, np.array([True])).max_rhat > 1.2


def test_states_that_differ_between_chains_fail_rhat_although_the_prevalence_is_always_0():
    states = -np.random.default_rng(1).random((1, 4, 500)) - np.arange(4)[:, None]
    assert diagnose_zero_inflated(states, np.array([True])).max_rhat > 1.2
