import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from scipy.special import expit, logit, ndtr

from benchmarks.simulation import make_blank_study
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.models.dependence.covariance_prior import CovariancePrior
from goldless.models.priors import POOLED_PRIOR, BetaPrior, LogitNormalPrior, PooledPrior
from goldless.models.priors.quantile_thresholds import compute_mixture_quantiles
from tests.support.studies import MODELS, limit_examples, make_random_study, seeds


def compute_reference_log_density(study, theta, row):
    prior, values = study.layout.parameters[row].prior, theta[row]
    match prior:
        case BetaPrior():
            return stats.beta.logpdf(values, prior.a, prior.b)
        case PooledPrior():
            return stats.norm.logpdf(logit(values), *theta[study.layout.get_rows("pooled_mean", "pooled_sd")])
        case CovariancePrior():
            positive = study.model.get_positive_probability(theta, prior.class_name)
            lower, upper = compute_covariance_bounds(*positive[list(prior.tests)])
            lower = lower * (not prior.positive)
            return stats.beta.logpdf((values - lower) / (upper - lower), prior.a, prior.b)
    return stats.norm.logpdf(values, scale=prior.scale)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(15)
@given(seed=seeds)
def test_log_densities_equal_those_of_scipy_up_to_a_constant(model, seed):
    study = make_random_study(seed, model)
    theta = study.model.prior.draw(np.random.default_rng(seed), 40)
    estimands = theta[np.intersect1d(study.layout.free, study.model.estimand_rows)]
    theta = theta[:, (np.minimum(estimands, 1 - estimands) > 1e-5).all(axis=0)]
    actual = study.model.prior.compute_log_densities(theta)
    for row in study.layout.free:
        expected = compute_reference_log_density(study, theta, row)
        np.testing.assert_allclose(np.diff(actual[row]), np.diff(expected), atol=1e-3)


def test_the_pooled_prior_states_its_marginal_moments():
    prevalence = make_blank_study(1, 10).model.prior.draw(np.random.default_rng(1), 40_000)[0]
    assert (prevalence.mean(), prevalence.std()) == pytest.approx((POOLED_PRIOR.mean, POOLED_PRIOR.sd), abs=0.005)


@pytest.mark.parametrize("weight", [0.01, 0.35, 0.99])
def test_mixture_quantiles_invert_the_distribution_function(weight):
    rng = np.random.default_rng(1)
    probits, mean, sd = rng.normal(0, [[2], [6], [1]], (3, 5000))
    quantiles, sign = compute_mixture_quantiles(probits, mean, np.exp(sd), weight), -np.sign(probits)
    tail = (1 - weight) * ndtr(sign * quantiles) + weight * ndtr(sign * (quantiles - mean) / np.exp(sd))
    np.testing.assert_allclose(tail, ndtr(sign * probits), rtol=1e-8)


@pytest.mark.parametrize("prior", [LogitNormalPrior(0.5, 1), LogitNormalPrior(-4, 0.2), LogitNormalPrior(0, 10)])
def test_logit_normal_moments_are_those_of_its_draws(prior):
    draws = expit(np.random.default_rng(1).normal(prior.location, prior.scale, 400_000))
    assert (prior.mean, prior.sd) == pytest.approx((draws.mean(), draws.std()), rel=0.005)
