"""The likelihood with effects and graded tests."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import chi2

from goldless.data.dataset import Dataset
from goldless.data.patterns import enumerate_patterns
from goldless.data.subjects import Subjects
from goldless.models import likelihood
from goldless.models.dependence import Covariance, Structure
from goldless.models.likelihood import PatternModel, compute_joint_probabilities, compute_row_probabilities
from goldless.models.priors import BetaPrior
from goldless.models.simulate import simulate_results
from goldless.study import CovariateEffect, PopulationEffect, Priors, Study
from tests.support.reference_likelihood import ReferenceModel
from tests.support.studies import MODELS, limit_examples, make_extended_study, seeds


def draw_interior_points(study, seed, count=2):
    """Draws from priors that keep away from the boundaries, so that finite differences are accurate."""
    priors = study.priors.map(lambda prior: prior.with_beta_shapes(6, 4))
    priors = replace(priors, auc=dict.fromkeys(study.dataset.tests, BetaPrior(12, 4)))
    study = replace(study, priors=priors)
    theta, layout = study.model.prior.draw(np.random.default_rng(seed), count), study.layout
    for name in "coefficient", "population_shift", "covariance":
        theta[layout[name]] *= 0.3
    theta[layout["diseased_sd"]] **= 0.3
    for test in layout.get_tests("healthy_sd"):
        family = study.model.graded[test]
        family.set_thresholds(np.linspace(-0.5, 1.5, family.level_count - 1)[:, None], theta, layout)
    return study, theta


def differentiate(function, theta, rows):
    gradient = np.zeros_like(theta)
    for row in rows:
        step = np.zeros_like(theta)
        step[row] = 1e-6 * np.clip(np.minimum(np.abs(theta[row]), np.abs(1 - theta[row])), 1e-3, None)
        gradient[row] = (function(theta + step) - function(theta - step)) / (2 * step[row])
    return gradient


@pytest.mark.parametrize("model", MODELS)
@limit_examples(12)
@given(seed=seeds)
def test_joint_probabilities_follow_the_definitions(model, seed):
    study = make_extended_study(seed, model, subjects=12)
    theta = study.model.prior.draw(np.random.default_rng(seed), 2)
    expected = np.stack([ReferenceModel(study, point).compute_joint_probabilities() for point in theta.T], axis=-1)
    rows = study.model, study.subjects, study.dataset.cell_results
    tolerances = {"rtol": 2e-5, "atol": 1e-9}
    np.testing.assert_allclose(study.likelihood.compute_joint_probabilities(theta), expected.clip(0), **tolerances)
    np.testing.assert_allclose(
        compute_joint_probabilities(*rows, theta[:, :1]), expected[..., :1].clip(0), **tolerances
    )


@pytest.mark.parametrize("model", MODELS)
@limit_examples(12)
@given(seed=seeds)
def test_gradient_equals_finite_differences(model, seed):
    study, theta = draw_interior_points(make_extended_study(seed, model, subjects=30), seed)
    value, gradient = study.likelihood.compute_gradient(theta)
    rows = study.layout.free
    expected = differentiate(study.likelihood.compute_log_likelihood, theta, rows)
    np.testing.assert_allclose(value, study.likelihood.compute_log_likelihood(theta))
    np.testing.assert_allclose(gradient[rows], expected[rows], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(6)
@given(seed=seeds)
def test_freedom_terms_and_their_gradient(model, seed):
    study, theta = draw_interior_points(make_extended_study(seed, model, subjects=30), seed)

    def compute_terms(theta):
        at_zero = theta.copy()
        at_zero[study.layout["prevalence"]] = 0
        return [study.likelihood.compute_profile_log_likelihoods(each) for each in (theta, at_zero)]

    infected, free, pull_back = study.likelihood.evaluate_freedom(theta)
    np.testing.assert_allclose([infected, free], compute_terms(theta))
    np.testing.assert_allclose(infected.sum(axis=0), study.likelihood.compute_log_likelihood(theta))
    gradient, rows = pull_back(np.exp(infected - np.logaddexp(infected, free))), study.layout.free
    expected = differentiate(lambda theta: np.logaddexp(*compute_terms(theta)).sum(axis=0), theta, rows)
    np.testing.assert_allclose(gradient[rows], expected[rows], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(6)
@given(seed=seeds)
def test_blocks_of_cells_do_not_change_the_likelihood(model, seed):
    study, theta = draw_interior_points(make_extended_study(seed, model), seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(likelihood, "_MAX_BLOCK_CELLS", 7)
        split = likelihood.Likelihood(study.model, study.dataset)
    for method in "compute_log_likelihood", "compute_profile_log_likelihoods", "compute_cell_probabilities":
        np.testing.assert_allclose(getattr(split, method)(theta), getattr(study.likelihood, method)(theta))
    actual, expected = (each.compute_gradient(theta)[1][study.layout.free] for each in (split, study.likelihood))
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@limit_examples(8)
@given(seed=seeds)
def test_pattern_model_pulls_back_expected_counts(seed):
    study, theta = draw_interior_points(make_extended_study(seed, "random_effect", 20, has_effects=False), seed)
    prepared = PatternModel(study.model, study.dataset.patterns)
    weights = np.random.default_rng(seed).random((2, len(study.dataset.patterns), 2)) * [[[1]], [[0]]]
    gradient, rows = prepared.evaluate_classes(theta)[2](*weights), study.layout.free
    expected = differentiate(
        lambda theta: (weights * np.log(prepared.compute_class_probabilities(theta))).sum(axis=(0, 1)), theta, rows
    )
    np.testing.assert_allclose(gradient[rows], expected[rows], rtol=1e-4, atol=1e-4)


def test_likelihood_is_zero_exactly_where_covariances_are_infeasible_for_a_subject():
    covariates = {"days": np.tile([1.0, 9.0], 4)}
    dataset = Dataset.from_rows("ABC", ["all"], 0, enumerate_patterns(3), covariates=covariates)
    structure = Structure("fixed_effect", (Covariance((0, 1), "diseased"), Covariance((0, 2), "diseased")))
    study = Study(dataset, Priors.make_default(3, 1), structure, effects=(CovariateEffect("sensitivity", "days", "A"),))
    theta = study.model.prior.draw(np.random.default_rng(1), 40)
    expected = [ReferenceModel(study, point).is_feasible() for point in theta.T]
    assert 2 < sum(expected) < 38
    assert np.isfinite(study.likelihood.compute_log_likelihood(theta)).tolist() == expected


@limit_examples(10)
@given(seed=seeds)
def test_swapping_classes_keeps_the_likelihood_and_negates_the_orientation(seed):
    study = make_extended_study(seed, "independence")
    kinds = [replace(effect, test=test) for effect in study.effects if (test := effect.test)]
    kinds = {(type(e), e.test, getattr(e, "covariate", None)): e for e in kinds}.values()
    symmetric = [replace(effect, on=accuracy) for effect in kinds for accuracy in ("sensitivity", "specificity")]
    symmetric = [replace(e, hierarchical=False) if isinstance(e, PopulationEffect) else e for e in symmetric]
    study, theta = draw_interior_points(
        replace(study, effects=(CovariateEffect("prevalence", "age"), *symmetric)), seed
    )
    model, swapped = study.model, study.model.swap_classes(theta)
    np.testing.assert_allclose(*map(study.likelihood.compute_log_likelihood, (theta, swapped)))
    np.testing.assert_allclose(model.compute_orientation(swapped), -model.compute_orientation(theta))
    np.testing.assert_allclose(
        model.orientation_gradient[:, 0] @ theta - len(model.tests), model.compute_orientation(theta)
    )


@pytest.mark.parametrize("model", MODELS)
@limit_examples(4)
@given(seed=seeds)
def test_simulated_results_have_the_probabilities_of_the_model(model, seed):
    study, theta = draw_interior_points(make_extended_study(seed, model), seed, count=1)
    levels, size = study.dataset.level_counts, 200_000
    patterns = np.array(list(product(*map(range, levels))), dtype=np.int8)
    subject = study.subjects.take(np.array([17]))
    probability = compute_row_probabilities(study.model, subject.take(np.zeros(len(patterns), int)), patterns, theta)
    assert probability.sum() == pytest.approx(1, abs=1e-6)
    no_results = np.full((1, len(levels)), -1, dtype=np.int8)
    _, simulated, counts = simulate_results(
        study.model, theta, subject, no_results, no_results < 0, np.array([size]), np.random.default_rng(seed)
    )
    observed = np.bincount(np.ravel_multi_index(tuple(simulated.T), levels), counts, len(patterns))
    expected = size * probability[:, 0]
    is_large = expected > 5
    assert observed.sum() == size
    assert chi2.sf(((observed - expected)[is_large] ** 2 / expected[is_large]).sum(), is_large.sum()) > 1e-4


def test_simulation_keeps_the_design():
    study, theta = draw_interior_points(make_extended_study(3, "random_effect"), 3, count=1)
    dataset, rng = study.dataset, np.random.default_rng(0)

    def list_subjects(dataset):
        columns = dataset.cell_population, dataset.covariates["age"], *(dataset.cell_results < 0).T
        return sorted(np.repeat(np.transpose(columns), dataset.counts, axis=0).tolist())

    assert list_subjects(study.replicate(theta, rng)) == list_subjects(dataset)
    simulated = study.simulate(theta, 500, rng)
    assert simulated.population_sizes.tolist() == [500] * len(dataset.populations)
    assert simulated.scales == dataset.scales
    assert {tuple(row[:2]) for row in list_subjects(simulated)} == {tuple(row[:2]) for row in list_subjects(dataset)}


def test_rows_without_a_covariate_of_the_model_are_refused():
    study = replace(make_extended_study(0, "independence"), effects=(CovariateEffect("sensitivity", "age", "T0"),))
    theta, dataset = study.model.prior.draw(np.random.default_rng(0), 1), study.dataset
    with pytest.raises(ValueError, match="covariate 'age'"):
        compute_row_probabilities(study.model, Subjects(dataset.cell_population), dataset.cell_results, theta)
    with pytest.raises(ValueError, match="accuracies vary"):
        PatternModel(study.model, dataset.patterns)


@pytest.mark.parametrize("specificity", [0.9, 1 - 1e-13])
def test_log_likelihood_of_many_rows_and_populations_is_the_sum_over_cells(specificity):
    rng, count = np.random.default_rng(0), 2501
    columns = rng.integers(12, size=count), rng.integers(-1, 2, (count, 3)), 1 + (rng.random(count) < 0.1) * 3
    dataset = Dataset.from_rows("ABC", "abcdefghijkl", *columns, covariates={"age": rng.normal(size=count)})
    effects = (
        CovariateEffect("prevalence", "age"),
        CovariateEffect("specificity", "age", "A"),
        PopulationEffect("specificity", "A"),
    )
    study, theta = draw_interior_points(Study(dataset, Priors.make_default(3, 12), effects=effects), 0)
    if specificity > 0.9:  # Products of the cells' probabilities underflow.
        theta[study.layout["specificity"]], theta[study.layout["prevalence"]] = specificity, 0
    else:
        gradient, rows = study.likelihood.compute_gradient(theta)[1], study.layout.free
        expected = differentiate(study.likelihood.compute_log_likelihood, theta, rows)
        np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-2)
    cells = study.likelihood.compute_cell_probabilities(theta)
    np.testing.assert_allclose(study.likelihood.compute_log_likelihood(theta), dataset.counts @ np.log(cells))
    reference = ReferenceModel(study, theta[:, 0])
    pattern, *subject = next(reference.iterate_cells())
    prevalence = reference.compute_prevalence(*subject)
    classes = [reference.compute_class_probability(name, pattern, *subject) for name in ("diseased", "healthy")]
    assert cells[0, 0] == pytest.approx(prevalence * classes[0] + (1 - prevalence) * classes[1])
