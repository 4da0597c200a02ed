from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, ndtr

from goldless.backends.sampling import sample_posterior
from goldless.data.dataset import Dataset
from goldless.data.patterns import enumerate_patterns
from goldless.geometry.mle import maximize_likelihood
from goldless.geometry.modes import estimate_mode_masses
from goldless.geometry.target import Target
from goldless.study import Priors, SamplerSettings, Study
from tests.support.studies import load_example_study


def make_bimodal_study():
    """A agrees with B, and C with D, but the pairs are unrelated: either pair may detect the disease."""
    patterns = enumerate_patterns(4)
    counts = np.where(patterns[:, 0] == patterns[:, 1], 9, 2) * np.where(patterns[:, 2] == patterns[:, 3], 9, 2)
    return Study(Dataset.from_rows("ABCD", ["all"], 0, patterns, counts), Priors.make_default(4, 1))


def test_a_saturated_model_reaches_the_likelihood_of_the_observed_proportions():
    study = load_example_study("hui-walter")
    dataset = study.dataset
    saturated = dataset.counts @ np.log(dataset.counts / dataset.population_sizes[dataset.cell_population])
    assert maximize_likelihood(study, np.random.default_rng(1)).log_likelihood == pytest.approx(saturated, abs=1e-3)


@cache
def maximize_with_scipy():
    """Return the local maxima of a likelihood written here from its definition, found by L-BFGS-B."""
    dataset = load_example_study("melioidosis").dataset
    results = dataset.cell_results[:, :, None]
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)

    def compute_loss(x):
        prevalence, sensitivity, loading = expit(x[0]), expit(x[1:6, None]), x[10]
        healthy_positive = np.vstack([0 * nodes, ndtr(x[6:10, None] + loading * nodes)])
        diseased, healthy = (np.where(results, p, 1 - p).prod(axis=1) for p in (sensitivity, healthy_positive))
        probability = prevalence * diseased[:, 0] + (1 - prevalence) * healthy @ weights / weights.sum()
        return -dataset.counts @ np.log(probability)

    starts = np.random.default_rng(0).normal([0, 1, 1, 1, 1, 1, -1, -1, -1, -1, 1], 1, (12, 11))
    return [-minimize(compute_loss, x, method="L-BFGS-B", bounds=[(-9, 9)] * 11).fun for x in starts]


@pytest.mark.parametrize("seed", range(3))
def test_the_maximum_equals_that_of_an_independent_optimizer(seed):
    serology = {"tests": ["IHA", "IgM_ICT", "IgG_ICT", "ELISA"], "class": "healthy"}
    study = load_example_study("melioidosis", model={"type": "random_effect", "dependence": [serology]})
    actual = maximize_likelihood(study, np.random.default_rng(seed)).log_likelihood
    assert actual == pytest.approx(max(maximize_with_scipy()), abs=0.02)


def test_symmetric_modes_are_sampled_equally():
    study = make_bimodal_study()
    theta = sample_posterior(study, SamplerSettings(1, "numpy", target_ess=1000)).theta
    youden = theta[study.layout["sensitivity"]] + theta[study.layout["specificity"]] - 1
    assert np.mean(youden[0] > youden[2]) == pytest.approx(0.5, abs=0.06)


def test_draws_from_one_mode_only_are_detected():
    study = make_bimodal_study()
    theta = sample_posterior(study, SamplerSettings(1, "numpy", target_ess=1000)).theta
    youden = theta[study.layout["sensitivity"]] + theta[study.layout["specificity"]] - 1
    masses = estimate_mode_masses(study, theta[:, youden[0] > youden[2]], np.random.default_rng(1))
    assert [mass.expected for mass in masses[:2]] == pytest.approx([0.5, 0.5], abs=0.08)
    assert sorted(mass.sampled for mass in masses[:2]) == pytest.approx([0, 1], abs=0.02)


def test_a_second_mode_is_found_even_if_every_random_start_leads_to_the_first(monkeypatch):
    study = make_bimodal_study()
    theta = sample_posterior(study, SamplerSettings(1, "numpy", target_ess=1000)).theta
    youden = study.model.compute_youden(theta)
    theta = theta[:, youden[0] > youden[2] + 0.3]
    monkeypatch.setattr(Target, "draw_initial_points", lambda self, rng, count: self.make_points(theta[:, :count]))
    for seed in range(5):
        masses = estimate_mode_masses(study, theta, np.random.default_rng(seed))
        assert [mass.expected for mass in masses[:2]] == pytest.approx([0.5, 0.5], abs=0.08)
