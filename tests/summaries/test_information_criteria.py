import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from goldless.summaries.information_criteria import compute_predictive_scores
from goldless.summaries.psis import compute_loo, get_pareto_k_threshold
from tests.support.fitting import MELIOIDOSIS, make_dependent_model, make_fixed_prior, make_study, run_fit_job

CULTURE = {"specificity": {"A": make_fixed_prior(1)}}
PERFECT = {"sensitivity": {"A": make_fixed_prior(1)}, "specificity": {"A": make_fixed_prior(1)}}


@pytest.mark.parametrize("draws", [100, 2000])
def test_smoothing_equals_arviz(draws):
    log_likelihood = np.random.default_rng(1).normal(-3, [[0.01], [0.3], [1], [2.5]], (4, draws))
    log_weights, shapes = array_stats.psislw(log_likelihood.copy(), r_eff=1)
    elpd, actual = compute_loo(np.sort(np.exp(log_likelihood)))
    assert actual == pytest.approx(shapes, abs=1e-8)
    assert elpd == pytest.approx(logsumexp(log_weights + log_likelihood, axis=1), abs=1e-8)


@pytest.mark.parametrize("draws", [4, 500])
def test_a_probability_that_does_not_vary_is_its_own_prediction(draws):
    elpd, shapes = compute_loo(np.full((1, draws), 0.25))
    assert elpd == pytest.approx(np.log(0.25))
    assert np.isnan(shapes).all()


def test_the_pareto_k_threshold_depends_on_the_number_of_draws():
    assert [get_pareto_k_threshold(count) for count in (100, 1000, 10_000)] == pytest.approx([0.5, 2 / 3, 0.7])


def test_only_cells_with_a_high_pareto_k_are_scored_on_more_draws():
    study = make_study("0=400 1=1", priors=PERFECT)
    theta = np.tile(study.layout.fixed_values[:, None], 8000)
    # The weights 1 / prevalence of the positive subject have a Pareto tail with k = 2.
    theta[study.layout["prevalence"]] = np.random.default_rng(1).beta(0.5, 400, 8000)
    scores = compute_predictive_scores(study, theta)
    is_positive = study.dataset.cell_results.ravel() == 1
    assert scores.is_unreliable.tolist() == is_positive.tolist()
    assert scores.pareto_k_threshold == pytest.approx(np.where(is_positive, 0.7, get_pareto_k_threshold(2000)))
    assert scores.elpd[is_positive] == pytest.approx(compute_loo(np.sort(theta[study.layout["prevalence"]]))[0])


def test_loo_matches_the_exact_beta_posterior():
    fit = run_fit_job("1=12 0=28", priors=PERFECT, sampler={"target_ess": 4000})["fit"]
    exact = 12 * np.log(11.5 / 40) + 28 * np.log(27.5 / 40)
    assert fit["elpd_loo"] == pytest.approx(exact, abs=0.1)
    assert fit["waic"] == pytest.approx(-2 * exact, abs=0.2)
    assert fit["p_loo"] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ({"type": "independence"}, {"dic": 233.1, "aic": 233.7}),
        (make_dependent_model("fixed_effect", ("BC", "diseased")), {"dic": 219.4}),
        (make_dependent_model("fixed_effect", ("BD", "diseased")), {"dic": 198.7}),
        (make_dependent_model("random_effect", ("BCDE", "diseased")), {"aic": 170.5}),
    ],
)
def test_the_criteria_of_limmathurotsakul_2010(model, published):
    fit = run_fit_job(MELIOIDOSIS, priors=CULTURE, model=model, sampler={"target_ess": 4000})["fit"]
    assert {name: fit[name] for name in published} == pytest.approx(published, abs=1)
