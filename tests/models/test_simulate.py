from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from benchmarks.simulation import make_blank_study
from goldless.data.patterns import MISSING
from goldless.models.dependence import INDEPENDENCE, Covariance, RandomEffect, Structure
from goldless.models.simulate import simulate_results

ACCURACIES = [0.8, 0.7, 0.9, 0.6, 0.95, 0.85, 0.9, 0.8]


@pytest.mark.parametrize(
    ("structure", "dependence"),
    [
        (INDEPENDENCE, []),
        (Structure("fixed_effect", (Covariance((0, 1), "diseased"), Covariance((1, 3), "diseased"))), [0.05, 0.04]),
        (Structure("random_effect", (RandomEffect((0, 2, 3), "healthy", "per_test"),)), [0.5, 1.0, 2.0]),
    ],
)
def test_simulated_counts_follow_the_likelihood(structure, dependence):
    study, theta = make_blank_study(4, 2, structure), np.array([0.2, 0.6, *ACCURACIES, *dependence])
    dataset = study.simulate(theta, [10**9, 10**6], np.random.default_rng(1))
    probability = replace(study, dataset=dataset).likelihood.compute_cell_probabilities(theta[:, None])[:, 0]
    assert dataset.population_sizes.tolist() == [10**9, 10**6]
    assert (
        chisquare(dataset.counts, probability * dataset.population_sizes[dataset.cell_population], ddof=1).pvalue
        > 0.001
    )


def test_perfect_tests_agree_and_an_empty_population_stays_empty():
    dataset = make_blank_study(2, 2).simulate(np.array([0.5, 0.5, 1, 1, 1, 1]), [1000, 0], np.random.default_rng(1))
    assert dataset.patterns.tolist() == [[0, 0], [1, 1]]
    assert dataset.population_sizes.tolist() == [1000, 0]


def test_forty_tests_give_no_more_patterns_than_subjects():
    dataset = make_blank_study(40, 1).simulate(np.full(81, 0.7), 200, np.random.default_rng(1))
    assert dataset.subject_count == 200 == len(dataset.patterns)


def test_results_are_conditional_on_those_given():
    given, run = np.array([[1, MISSING, MISSING]], dtype=np.int8), np.array([[False, True, False]])
    theta = np.array([0.1, 0.9, 0.8, 0.7, 0.9, 0.95, 0.7])
    _, patterns, counts = simulate_results(
        make_blank_study(3, 1).model, theta, np.array([0]), given, run, np.array([10**8]), np.random.default_rng(1)
    )
    assert patterns.tolist() == [[1, 1, MISSING], [1, 0, MISSING]]
    # Half of those positive on the first test are diseased.
    assert counts[0] / 10**8 == pytest.approx((0.8 + 0.05) / 2, abs=3e-4)
