import numpy as np
import pytest
from hypothesis import given

from goldless.geometry.modes import find_modes
from goldless.geometry.target import Target
from goldless.geometry.unit_cube import UnitCube
from goldless.samplers.preconditioner import Preconditioner
from tests.support.studies import MODELS, limit_examples, load_example_study, make_random_study, seeds


def draw_points(seed, model, count=1):
    target, rng = Target(make_random_study(seed, model)), np.random.default_rng(seed)
    return target, target.draw_initial_points(rng, count) + rng.normal(0, 0.01, (target.dimension, count))


def differentiate(function, x):
    steps = 1e-6 * np.eye(len(x))
    return (function(x + steps) - function(x - steps)) / 2e-6


@pytest.mark.parametrize("model", MODELS)
@limit_examples(25)
@given(seed=seeds)
def test_gradient_is_that_of_the_density(model, seed):
    target, x = draw_points(seed, model)
    objective = target.make_objective(likelihood_power=2.0)
    density, gradient = objective.with_gradient(x)
    np.testing.assert_allclose(density, objective.log_density(x))
    expected = differentiate(objective.log_density, x)
    np.testing.assert_allclose(gradient[:, 0], expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(15)
@given(seed=seeds)
def test_unconstrain_inverts_constrain(model, seed):
    target, x = draw_points(seed, model, 4)
    np.testing.assert_allclose(target.transform.unconstrain(target.theta_of(x)), x, atol=1e-6)


@limit_examples(20)
@given(seed=seeds)
def test_every_point_gives_every_pattern_a_probability(seed):
    target = Target(make_random_study(seed, "fixed_effect"))
    theta = target.theta_of(np.random.default_rng(seed).normal(0, 1.5, (target.dimension, 300)))
    model = target.study.model
    for name, class_model in target.study.likelihood.class_models.items():
        for block in class_model.dependent_factors:
            covariance = theta[model.dependence_rows][block.rows]
            assert block.is_feasible(model.get_positive_probability(theta, name), covariance).all()


@limit_examples(10)
@given(seed=seeds)
def test_the_preconditioner_and_the_unit_cube_are_changes_of_variables(seed):
    target, x = draw_points(seed, "random_effect")
    rng = np.random.default_rng(seed)
    preconditioner = Preconditioner.fit(x + 0.1 * rng.gamma(3, size=(len(x), 400)), np.full(400, 1 / 400))
    standard, log_jacobian = preconditioner.invert(x)
    np.testing.assert_allclose(preconditioner.apply(standard), x, atol=1e-9)
    np.testing.assert_allclose(
        np.linalg.slogdet(differentiate(preconditioner.apply, standard))[1], log_jacobian[0], atol=1e-5
    )
    expected_gradient = differentiate(
        lambda points: preconditioner.pull_back(points, target.with_gradient)[0], standard
    )
    np.testing.assert_allclose(
        preconditioner.pull_back(standard, target.with_gradient)[1][:, 0], expected_gradient, atol=1e-4
    )

    cube = UnitCube(target, find_modes(target, x)[0].normal)
    cube_points = cube.to_cube(x)
    np.testing.assert_allclose(cube.from_cube(cube_points), x, atol=1e-6)
    log_jacobian = np.linalg.slogdet(differentiate(cube.from_cube, cube_points))[1]
    np.testing.assert_allclose(cube.log_density(cube_points), target.log_density(x) + log_jacobian, atol=1e-3)


def test_inits_are_set_and_their_classes_swapped_if_negatively_oriented():
    target = Target(load_example_study("hui-walter"))
    names, x = target.study.layout.names, target.make_points(np.full((6, 3), 0.8))
    shifted = target.theta_of(target.with_inits(x, {names[0]: 0.2, names[3]: 0.6}))
    np.testing.assert_allclose(shifted[[0, 3]], [[0.2] * 3, [0.6] * 3])
    np.testing.assert_allclose(shifted[[1, 2, 4, 5]], target.theta_of(x)[[1, 2, 4, 5]])
    swapped = target.theta_of(target.with_inits(x, dict(zip(names, [0.1, 0.6, 0.2, 0.3, 0.1, 0.05], strict=True))))
    np.testing.assert_allclose(swapped[:, 0], [0.9, 0.4, 0.9, 0.95, 0.8, 0.7])


@pytest.mark.parametrize("model", MODELS)
@limit_examples(15)
@given(seed=seeds)
def test_a_local_term_contains_all_that_depends_on_its_coordinate(model, seed):
    target, x = draw_points(seed, model)
    shared = target.shared_count
    shifted = x + 0.3 * np.eye(len(x))[:, shared:]
    (density, terms), (densities, shifted_terms) = target.with_local_terms(x), target.with_local_terms(shifted)
    np.testing.assert_allclose(density, target.log_density(x))
    np.testing.assert_allclose(shifted_terms - terms, np.diag(densities - density), atol=1e-8)
