"""The averaged model's likelihood under effects and graded tests, against that of the named models."""

from dataclasses import replace

import numpy as np
from hypothesis import assume, given

from goldless.models.classes import CLASSES
from goldless.models.dependence import AveragedDependence, Covariance, RandomEffect, Structure
from goldless.models.dependence.averaged import GRADED_PAIR_SCALE
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from tests.support.studies import limit_examples, make_extended_study, seeds


def draw_case(seed):
    """Return an averaged study and a point with one group in one class, and the same as a named model."""
    base, rng = make_extended_study(seed, "independence", 30, has_effects=seed % 4 > 0), np.random.default_rng(seed)
    point, class_index, test_count = base.model.prior.draw(rng, 1), rng.integers(2), len(base.dataset.tests)
    name = CLASSES[class_index]
    active = sorted(set(range(test_count)) - base.model.family.find_degenerate_tests(name))
    tests = sorted(rng.permutation(active)[: rng.integers(2, 5)].tolist())
    group, strength = np.tile(np.arange(test_count), (2, 1)), np.zeros((2, test_count))
    structure, values = base.structure, np.zeros(0)
    if len(tests) > 1:
        own = rng.uniform(-0.5, 0.5, len(tests) if len(tests) > 2 else 1)
        group[class_index, tests], strength[class_index, tests] = tests[0], own
        if len(tests) == 2 and base.model.graded.keys().isdisjoint(tests):
            lower, upper = compute_covariance_bounds(*base.model.get_positive_probability(point, name)[tests])
            structure = Structure("fixed_effect", (Covariance(tuple(tests), name),))
            values = abs(own) * (upper if own[0] > 0 else lower)
        else:
            own = own if len(tests) > 2 else GRADED_PAIR_SCALE * np.array([abs(own[0]), own[0]])
            structure = Structure("random_effect", (RandomEffect(tuple(tests), name, "signed"),))
            values = 2 * own / (1 - own**2)
    start = base.model.likelihood_rows[-1] + 1
    averaged_point = np.insert(point, start, np.concatenate([group, strength]).ravel()[:, None], axis=0)
    named_point = np.insert(point, start, values[:, None], axis=0)
    return (
        replace(base, structure=AveragedDependence()),
        averaged_point,
        replace(base, structure=structure),
        named_point,
    )


@limit_examples(60)
@given(seed=seeds)
def test_probabilities_equal_those_of_the_named_model(seed):
    study, point, named, named_point = draw_case(seed)
    expected = named.likelihood.compute_cell_probabilities(named_point)
    np.testing.assert_allclose(study.likelihood.compute_cell_probabilities(point), expected, rtol=2e-3, atol=1e-7)


@limit_examples(40)
@given(seed=seeds)
def test_gradient_is_that_of_the_log_likelihood(seed):
    study, point, _, _ = draw_case(seed)
    layout, likelihood = study.layout, study.likelihood
    assume(likelihood.compute_cell_probabilities(point).min() > 1e-8)
    is_at_bound = np.abs(point[:, 0] - point[:, 0].round()) < 1e-4
    rows = layout.free[~is_at_bound[layout.free]]
    steps = 1e-9 * np.eye(len(layout))[:, rows]
    differences = likelihood.compute_log_likelihood(point + steps) - likelihood.compute_log_likelihood(point - steps)
    gradient = likelihood.compute_gradient(point)[1][rows, 0]
    np.testing.assert_allclose(gradient, differences / 2e-9, rtol=1e-2, atol=0.02)
