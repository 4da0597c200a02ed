"""The target of each kind of effect, prior and graded test."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.parts import PARTS, vary_both_accuracies
from benchmarks.simulation import simulate_study
from goldless.geometry.mle import maximize_likelihood
from goldless.geometry.modes import cluster_modes, find_major_modes
from goldless.geometry.target import Target
from goldless.models.dependence import RandomEffect, Structure
from goldless.optimize.newton import approximate_quadratic
from tests.geometry.test_target import differentiate
from tests.support.parts import STUDY_NAMES, simulate_part


@pytest.mark.parametrize("name", STUDY_NAMES)
@pytest.mark.parametrize("is_dependent", [False, True])
def test_the_gradient_is_that_of_the_density_and_the_transform_is_invertible(name, is_dependent):
    study, _ = simulate_part(name, 40)
    if is_dependent:
        study = replace(study, structure=Structure("random_effect", (RandomEffect((0, 1), "diseased"),)))
    target, rng = Target(study, quantile_thresholds=is_dependent), np.random.default_rng(1)
    x = target.draw_initial_points(rng, 1) + rng.normal(0, 0.05, (target.dimension, 1))
    objective = target.make_objective(likelihood_power=2.0)
    density, gradient = objective.with_gradient(x)
    assert np.isfinite(density).all()
    np.testing.assert_allclose(density, objective.log_density(x))
    np.testing.assert_allclose(gradient[:, 0], differentiate(objective.log_density, x), rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(target.transform.unconstrain(target.theta_of(x)), x, atol=1e-6)


@pytest.mark.parametrize("name", STUDY_NAMES)
def test_initial_and_swapped_points_are_in_the_support(name):
    target = Target(simulate_part(name, 40)[0])
    x = target.draw_initial_points(np.random.default_rng(1), 12)
    assert np.isfinite(target.log_density(np.hstack([x, target.swap_classes(x)]))).all()


@pytest.mark.parametrize("name", PARTS)
def test_the_maximum_likelihood_is_above_that_of_the_truth(name):
    study, truth = simulate_part(name, 200)
    maximum = maximize_likelihood(study, np.random.default_rng(1))
    excess = maximum.log_likelihood - study.likelihood.compute_log_likelihood(truth)[0]
    assert 0 < excess < len(study.layout) + 5
    assert study.likelihood.compute_log_likelihood(maximum.point[:, None])[0] == pytest.approx(maximum.log_likelihood)


def test_newton_solves_the_blocks_of_many_populations_exactly():
    target, rng = Target(simulate_part("many hierarchical", 60)[0]), np.random.default_rng(1)
    assert (target.shared_count, target.local_blocks.shape, target.is_factorized) == (9, (30, 3), False)
    x = find_major_modes(target, rng, 2)[0].x + rng.normal(0, 0.003, (target.dimension, 1))
    objective = target.make_search_objective()
    curvature = -differentiate(lambda points: objective.with_gradient(points)[1], x)
    expected = np.linalg.solve(curvature, objective.with_gradient(x)[1])
    np.testing.assert_allclose(approximate_quadratic(objective, x).step.T, expected, atol=1e-4)


@pytest.mark.parametrize(("study_count", "seed"), [(20, 2), (100, 1)])
def test_studies_with_equal_accuracies_have_one_mode(study_count, seed):
    rng = np.random.default_rng(seed)
    study, _ = simulate_study(rng.beta(3, 4, study_count), [0.8, 0.9, 0.7], [0.9, 0.97, 0.95], 100, rng)
    target = Target(replace(study, effects=vary_both_accuracies(hierarchical=True)))
    modes = find_major_modes(target, rng, 6)
    assert not cluster_modes(target, modes).any()
    assert abs(target.theta_of(modes[0].x)[target.study.layout["accuracy_correlation"]]) < 0.1


def test_an_initial_accuracy_applies_to_every_population():
    target = Target(simulate_part("by population", 40)[0])
    x = target.with_inits(target.draw_initial_points(np.random.default_rng(1), 2), {"sensitivity[A]": 0.91})
    np.testing.assert_allclose(target.theta_of(x)[target.study.layout["population_sensitivity"]], 0.91)
