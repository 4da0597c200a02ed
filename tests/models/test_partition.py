import numpy as np
from hypothesis import given

from goldless.data.patterns import enumerate_patterns
from goldless.models.dependence import AveragedDependence, Covariance, RandomEffect, Structure
from goldless.models.dependence.class_model import ClassModel
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from tests.support.studies import limit_examples, seeds


def draw_class(seed, max_strength):
    """Return the probabilities of a positive result, and the dependence rows of a random partition of the diseased."""
    rng = np.random.default_rng(seed)
    test_count = rng.integers(3, 9)
    labels = rng.integers(3, size=test_count)
    group = (labels[:, None] == labels).argmax(axis=1)
    strength = rng.uniform(-max_strength, max_strength, test_count)
    strength = np.where(np.bincount(group, minlength=test_count)[group] == 2, strength[group], strength)
    dependence = np.concatenate([group, np.arange(test_count), strength, np.zeros(test_count)])[:, None]
    return rng.uniform(0.02, 0.98, (test_count, 1)), group, strength, dependence


@limit_examples(40)
@given(seed=seeds)
def test_a_partition_equals_the_product_of_the_named_models_of_its_groups(seed):
    positive, group, strength, dependence = draw_class(seed, max_strength=0.5)
    patterns = np.random.default_rng(seed).integers(-1, 2, (30, len(group)), dtype=np.int8)
    expected = np.ones((len(patterns), 1))
    for leader in set(group):
        tests = np.flatnonzero(group == leader)
        own, members = strength[tests], tuple(range(len(tests)))
        if len(tests) == 2:
            lower, upper = compute_covariance_bounds(*positive[tests])
            term, values = Covariance(members, "diseased"), abs(own[0]) * (upper if own[0] > 0 else lower)
        else:
            term, values = RandomEffect(members, "diseased", "signed"), 2 * own / (1 - own**2)
        named = ClassModel(Structure("random_effect", (term,)), "diseased", patterns[:, tests])
        expected *= named.evaluate(positive[tests], values[:, None])[0]
    actual, _ = ClassModel(AveragedDependence(), "diseased", patterns).evaluate(positive, dependence)
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7)


@limit_examples(40)
@given(seed=seeds)
def test_margins_and_counts_hold_up_to_the_greatest_strength(seed):
    positive, group, _, dependence = draw_class(seed, max_strength=0.75)
    patterns, counted = enumerate_patterns(len(group)), np.flatnonzero(np.arange(len(group)) != seed % 9)
    model = ClassModel(AveragedDependence(), "diseased", patterns)
    probability, _ = model.evaluate(positive, dependence)
    np.testing.assert_allclose(probability.sum(), 1)
    np.testing.assert_allclose(patterns.T @ probability, positive, atol=1e-4)
    has_count = patterns[:, counted].sum(axis=1) == np.arange(len(counted) + 1)[:, None]
    actual = model.compute_count_distribution(positive, dependence, counted)
    np.testing.assert_allclose(actual, has_count @ probability, atol=1e-12)
