from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from scipy.integrate import quad
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri

from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.models.dependence.class_model import ClassModel
from goldless.models.dependence.covariance_block import find_connected_tests
from goldless.models.likelihood import PatternModel
from tests.support.studies import MODELS, limit_examples, make_random_study, seeds


def compute_reference_probability(structure, name, pattern, positive, dependence):
    """One pattern's probability in one class, written out as in the papers."""

    def get_result_probability(j, p):
        return 1.0 if pattern[j] == MISSING else p if pattern[j] else 1 - p

    def multiply_independent(tests):
        return prod(get_result_probability(j, positive[j]) for j in tests)

    terms = [
        (t, dependence[r]) for t, r in zip(structure.terms, structure.term_rows, strict=True) if t.class_name == name
    ]
    total = multiply_independent(set(range(len(pattern))) - {j for term, _ in terms for j in term.tests})
    for block in find_connected_tests(term.tests for term, _ in terms if isinstance(term, Covariance)):
        total *= multiply_independent(block) + sum(
            (1 if len(set(pattern[list(term.tests)])) == 1 else -1)
            * c
            * multiply_independent(set(block) - set(term.tests))
            for term, [c] in terms
            if term.tests[0] in block and MISSING not in pattern[list(term.tests)]
        )
    for term, loadings in terms:
        if isinstance(term, RandomEffect):
            b = np.broadcast_to(loadings, len(term.tests))
            a = ndtri(positive[list(term.tests)]) * np.sqrt(1 + b**2)

            def integrand(r, term=term, a=a, b=b):
                return np.exp(-r * r / 2) * prod(map(get_result_probability, term.tests, ndtr(a + b * r), strict=True))

            total *= quad(integrand, -9, 9, epsabs=1e-13)[0] / np.sqrt(2 * np.pi)
    return total


@pytest.mark.parametrize("model", MODELS)
@limit_examples(12)
@given(seed=seeds)
def test_cell_probabilities_follow_the_definitions(model, seed):
    study = make_random_study(seed, model, subjects=12)
    layout, dataset = study.layout, study.dataset
    theta = study.model.prior.draw(np.random.default_rng(seed), 1)
    values = theta[:, 0]
    classes = [("diseased", values[layout["sensitivity"]]), ("healthy", 1 - values[layout["specificity"]])]
    diseased, healthy = (
        np.array(
            [
                compute_reference_probability(study.structure, name, y, p, values[study.model.dependence_rows])
                for y in dataset.patterns
            ]
        )
        for name, p in classes
    )
    prevalence = values[dataset.cell_population]
    expected = prevalence * diseased[dataset.cell_pattern] + (1 - prevalence) * healthy[dataset.cell_pattern]
    np.testing.assert_allclose(study.likelihood.compute_cell_probabilities(theta)[:, 0], expected, rtol=2e-5, atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(15)
@given(seed=seeds)
def test_patterns_form_a_distribution_whose_margins_are_the_accuracies(model, seed):
    study = make_random_study(seed, model)
    theta = study.model.prior.draw(np.random.default_rng(seed), 20)
    patterns = enumerate_patterns(len(study.dataset.tests))
    diseased, healthy = PatternModel(study.model, patterns).compute_class_probabilities(theta)
    np.testing.assert_allclose([diseased.sum(axis=0), healthy.sum(axis=0)], 1, atol=1e-9)
    np.testing.assert_allclose(patterns.T @ diseased, theta[study.layout["sensitivity"]], atol=1e-5)
    np.testing.assert_allclose((1 - patterns).T @ healthy, theta[study.layout["specificity"]], atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
@limit_examples(10)
@given(seed=seeds)
def test_count_distribution_equals_the_sum_over_patterns(model, seed):
    study = make_random_study(seed, model)
    rng = np.random.default_rng(seed)
    theta, tests = study.model.prior.draw(rng, 5), len(study.dataset.tests)
    counted, patterns = rng.permutation(tests)[: rng.integers(1, tests + 1)], enumerate_patterns(tests)
    prepared = PatternModel(study.model, patterns)
    has_count = patterns[:, counted].sum(axis=1) == np.arange(len(counted) + 1)[:, None]
    counts = study.model.compute_count_distribution(theta, "diseased", tuple(counted))
    np.testing.assert_allclose(counts, has_count @ prepared.compute_class_probabilities(theta)[0], atol=1e-12)


@pytest.mark.parametrize(("tests", "loading", "positive"), list(product([2, 5, 20], [0.3, 1.5, 4.0], [0.01, 0.5, 0.9])))
def test_quadrature_stays_accurate_as_loadings_and_groups_grow(tests, loading, positive):
    patterns = np.tri(tests + 1, tests, -1, dtype=np.int8)
    model = ClassModel(Structure("random_effect", (RandomEffect(tuple(range(tests)), "healthy"),)), "healthy", patterns)
    computed = model.evaluate(np.full((tests, 1), positive), np.array([[loading]]))[0][:, 0]
    r = np.linspace(-12, 12, 20001)
    probit, positives = ndtri(positive) * np.hypot(1, loading) + loading * r, patterns.sum(axis=1, keepdims=True)
    logs = positives * log_ndtr(probit) + (tests - positives) * log_ndtr(-probit) - r**2 / 2
    exact = logsumexp(logs, axis=1) - logsumexp(-(r**2) / 2)
    is_plausible = exact > np.log(1e-6)
    np.testing.assert_allclose(np.log(computed[is_plausible]), exact[is_plausible], atol=1e-4)


def test_overlapping_covariances_within_their_own_bounds_can_be_jointly_infeasible():
    structure = Structure("fixed_effect", (Covariance((0, 1), "diseased"), Covariance((0, 2), "diseased")))
    [block] = ClassModel(structure, "diseased", enumerate_patterns(3)).dependent_factors
    assert block.is_feasible(np.full((3, 2), 0.9), np.array([[0.08, 0.03], [0.08, 0.03]])).tolist() == [False, True]
