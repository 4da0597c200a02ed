from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multinomial

from benchmarks.simulation import (
    do_first_two_disagree,
    is_first_positive,
    make_random_missingness,
    make_reflex_missingness,
    remove_results,
    simulate_study,
)
from goldless.checks.posterior.predictive import run_predictive_check
from goldless.data.dataset import Dataset
from goldless.data.design import Design
from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.data.reflex import UNORDERED, find_stages
from goldless.models.dependence import INDEPENDENCE, Covariance, Structure
from tests.support.fitting import get_severities, make_study, run_fit_job


def skip_after_negative(results, rng):
    skips_third = results[:, 1] == 0
    return np.column_stack([np.zeros((len(results), 2), bool), skips_third, skips_third | (results[:, 2] == 0)])


def skip_after_negative_or_at_random(results, rng):
    missing = rng.random(results.shape) < 0.1
    missing[:, -1] |= (results[:, 0] == 0) & ~missing[:, 0]
    return missing


def sample_two_confirmations(results, rng):
    return (rng.random(results.shape) < 0.8) & (results[:, :1] == 0) & [False, False, True, True]


def mix_algorithms(results, rng):
    is_forward = rng.random(len(results)) < 0.6
    return np.column_stack(
        [~is_forward & (results[:, 1] == 0), is_forward & (results[:, 0] == 0), np.zeros((len(is_forward), 2), bool)]
    )


DESIGNS = {
    "missing at random": (make_random_missingness(0.3), [0, 0, 0, 0]),
    "if positive": (make_reflex_missingness(is_first_positive), [0, 0, 0, 1]),
    "if negative": (make_reflex_missingness(lambda results: results[:, 0] == 0), [0, 0, 0, 1]),
    "if any is positive": (make_reflex_missingness(lambda results: results[:, :3].any(axis=1)), [0, 0, 0, 1]),
    "tie-breaker": (make_reflex_missingness(do_first_two_disagree), [0, 0, 0, 1]),
    "some negatives verified": (make_reflex_missingness(is_first_positive, 0.2), [0, 0, 0, 1]),
    "chain": (skip_after_negative, [0, 0, 1, 2]),
    "with random missingness": (skip_after_negative_or_at_random, [0, 0, 0, 1]),
    "two confirmations": (sample_two_confirmations, [0, 0, 1, 1]),
    "mixed algorithms": (mix_algorithms, [UNORDERED, UNORDERED, 0, 0]),
}


def simulate_design(missingness, rng, size=400):
    study, truth = simulate_study([0.3, 0.7], [0.85] * 4, [0.85] * 4, size, rng)
    return remove_results(study, missingness, rng), truth


@pytest.mark.parametrize("name", DESIGNS)
def test_stages_are_inferred_from_missing_results(name):
    missingness, stages = DESIGNS[name]
    study, _ = simulate_design(missingness, np.random.default_rng(2))
    assert find_stages(study.dataset).tolist() == [stages, stages]


@pytest.mark.parametrize("name", DESIGNS)
def test_the_true_parameters_give_uniform_p_values_under_each_design(name):
    rng = np.random.default_rng(3)
    p_values = []
    for _ in range(25):
        study, truth = simulate_design(DESIGNS[name][0], rng)
        p_values.append(run_predictive_check(study, np.tile(truth[:, None], 60), rng).p_value)
    assert np.mean(p_values) == pytest.approx(0.5, abs=3 / np.sqrt(12 * 25))


def test_random_missingness_is_seldom_mistaken_for_reflex_testing():
    rng = np.random.default_rng(4)
    datasets = [
        simulate_design(make_random_missingness(fraction), rng, 100)[0].dataset for fraction in [0.005, 0.05, 0.3] * 30
    ]
    assert sum(find_stages(dataset).any() for dataset in datasets) <= 4


def test_a_test_run_at_one_site_only_is_not_a_reflex_test():
    assert not find_stages(make_study("a:00.=90 a:11.=5 a:10.=5 b:111=80 b:000=15 b:101=5").dataset).any()


def test_reflex_testing_is_detected_in_a_very_small_study():
    assert find_stages(make_study("0.=17 11=2 10=1").dataset).tolist() == [[0, 1]]


def test_sites_may_run_the_tests_in_opposite_orders():
    dataset = make_study("a:0.=200 a:10=15 a:11=40 b:.0=100 b:01=25 b:11=140").dataset
    assert find_stages(dataset).tolist() == [[0, 1], [1, 0]]


def test_reflex_testing_is_detected_across_many_tiny_herds():
    rng = np.random.default_rng(5)
    study, _ = simulate_study(np.full(300, 0.2), [0.8] * 3, [0.95] * 3, 4, rng)
    assert (
        find_stages(remove_results(study, make_reflex_missingness(is_first_positive), rng).dataset) == [0, 0, 1]
    ).all()


def test_a_chain_of_confirmations_is_detected_after_a_large_panel():
    def skip_confirmations(results, rng):
        missing = np.zeros(results.shape, dtype=bool)
        missing[:, -2] = results[:, :-2].sum(axis=1) < 3
        missing[:, -1] = missing[:, -2] | (results[:, -2] == 0)
        return missing

    rng = np.random.default_rng(6)
    study, _ = simulate_study([0.4], [0.6] * 16, [0.9] * 16, 200, rng)
    assert find_stages(remove_results(study, skip_confirmations, rng).dataset).tolist() == [[0] * 14 + [1, 2]]


def test_a_strict_reflex_design_is_one_multinomial():
    counts, probabilities = [20, 3, 7], [0.5, 0.2, 0.3]
    constant = make_study("0.=20 10=3 11=7").dataset.design.log_constant
    assert constant + np.log(probabilities) @ counts == pytest.approx(multinomial.logpmf(counts, 30, probabilities))


def test_a_reflex_study_fits_and_its_expected_counts_add_up():
    study, _ = simulate_design(make_reflex_missingness(is_first_positive), np.random.default_rng(6))
    cells = " ".join(
        f"{row['population']}:{''.join('.' if y is None else str(y) for y in row['results'].values())}={row['count']}"
        for row in study.dataset.to_rows()
    )
    result = run_fit_job(cells)
    assert get_severities(result) == {}
    assert result["identifiability"]["reflex_tests"] == ["D"]
    assert result["identifiability"]["degrees_of_freedom"] == 2 * (7 + 4)
    assert sum(row["expected"] for row in result["fit"]["patterns"]) == pytest.approx(800)


def test_dependence_is_detected_under_reflex_testing():
    rng = np.random.default_rng(7)
    structure = Structure("fixed_effect", (Covariance((2, 3), "diseased"),))
    study, truth = simulate_study([0.3, 0.7], [0.8] * 4, [0.9] * 4, 400, rng, structure, [0.08])
    study = remove_results(replace(study, structure=INDEPENDENCE), make_reflex_missingness(is_first_positive), rng)
    check = run_predictive_check(study, np.tile(truth[:-1, None], 300), rng)
    assert check.failed_pairs[0].tests == ("C", "D")


ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.lists(st.integers(-1, 1), min_size=4, max_size=4), st.integers(1, 50)),
    min_size=1,
    max_size=25,
)


def make_dataset(rows):
    return Dataset.from_rows("ABCD", "12", *zip(*rows, strict=True))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS, st.lists(st.integers(0, 2), min_size=8, max_size=8))
def test_every_stage_accounts_for_every_subject(rows, stages):
    dataset = make_dataset(rows)
    design = Design.from_stages(dataset, np.reshape(stages, (2, 4)))
    possible, observed = design.possible, design.observed
    assert design.strata.size.sum() == dataset.subject_count * (max(stages) + 1)
    assert np.bincount(possible.stratum, possible.counts).tolist() == design.strata.size.tolist()
    is_observed = possible.counts > 0
    enumerated = zip(
        possible.stratum[is_observed],
        map(bytes, possible.patterns[is_observed]),
        possible.counts[is_observed],
        strict=True,
    )
    assert set(enumerated) == set(zip(observed.stratum, map(bytes, observed.patterns), observed.counts, strict=True))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS)
def test_degrees_of_freedom_are_the_dimension_of_what_can_be_observed(rows):
    dataset = make_dataset(rows)
    design = Design.from_stages(dataset, np.zeros((2, 4), dtype=int))
    patterns, population = design.possible.patterns[:, None], design.strata.population[design.possible.stratum]
    sums = ((patterns == enumerate_patterns(4)) | (patterns == MISSING)).all(axis=2).astype(float)
    dimension = sum(np.linalg.matrix_rank(sums[population == k]) - 1 for k in set(population))
    assert design.count_degrees_of_freedom(dataset) == dimension
