from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import betabinom, binom

from benchmarks.simulation import simulate_study
from goldless.backends.sampling import sample_posterior
from goldless.checks.posterior.predictive import run_predictive_check
from goldless.models.classes import CLASSES
from goldless.models.dependence import INDEPENDENCE, Covariance, Structure
from goldless.study import SamplerSettings
from tests.support.fitting import (
    MELIOIDOSIS,
    PREGNANCY,
    THREE_TESTS,
    get_finding,
    get_severities,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    make_study,
    run_fit_job,
)

CULTURE = {"specificity": {"A": make_fixed_prior(1)}}
PERFECT = {"sensitivity": {"A": make_fixed_prior(1)}, "specificity": {"A": make_fixed_prior(1)}}


def get_pattern_row(result, text):
    expected = [None if y == "." else int(y) for y in text]
    [row] = [row for row in result["fit"]["patterns"] if list(row["results"].values()) == expected]
    return row


def test_independence_fails_on_melioidosis_as_published():
    result = run_fit_job(MELIOIDOSIS, priors=CULTURE)
    assert get_severities(result) == {"poor_fit": "warning"}
    assert get_pattern_row(result, "11111")["expected"] == pytest.approx(49, abs=1)
    assert get_pattern_row(result, "11111")["p_value"] == pytest.approx(0.015, abs=0.005)
    [iha_and_igg] = [pair for pair in result["fit"]["pairs"] if pair["tests"] == ["B", "D"]]
    assert iha_and_igg["fails"]
    assert iha_and_igg["diseased"]["residual_correlation"] > 0.2
    assert "B with D" in get_finding(result, "poor_fit")["message"]


def test_the_published_final_model_passes_on_one_pattern_and_fails_overall():
    result = run_fit_job(MELIOIDOSIS, priors=CULTURE, model=make_dependent_model("random_effect", ("BCDE", "diseased")))
    assert get_pattern_row(result, "11111")["p_value"] == pytest.approx(0.24, abs=0.06)
    assert result["fit"]["p_value"] < 0.005


def test_a_small_table_lists_unobserved_patterns():
    result = run_fit_job(MELIOIDOSIS, priors=CULTURE)
    assert len(result["fit"]["patterns"]) == 32
    assert sum(row["expected"] for row in result["fit"]["patterns"]) == pytest.approx(320)
    assert [get_pattern_row(result, "11101")[key] for key in ("observed", "p_value")] == [0, 1]


def test_a_pattern_has_the_exact_predictive_tail():
    priors = {**PERFECT, "prevalence": {"all": make_beta_prior(10, 90)}}
    result = run_fit_job("1=12 0=28", priors=priors, sampler={"target_ess": 4000})
    assert get_pattern_row(result, "1")["p_value"] == pytest.approx(betabinom.sf(11, 40, 22, 118), abs=0.003)


def test_the_overall_p_value_is_exact_where_everything_is_known():
    result = run_fit_job("1=7 0=3", priors={**PERFECT, "prevalence": {"all": make_fixed_prior(0.5)}})
    assert result["fit"]["p_value"] == pytest.approx(2 * binom.sf(6, 10, 0.5), abs=0.04)


def test_subjects_with_the_same_tests_missing_form_their_own_multinomial():
    result = run_fit_job(f"{THREE_TESTS} 00.=13 11.=3 10.=2 01.=2 ...=5")
    assert sum(get_pattern_row(result, f"{a}{b}.")["expected"] for a in "01" for b in "01") == pytest.approx(20)
    all_missing = get_pattern_row(result, "...")
    assert [all_missing["expected"], all_missing["p_value"]] == pytest.approx([5, 1])
    prevalence = result["estimates"]["prevalence"]["all"]["median"]
    assert all_missing["disease_probability"]["median"] == pytest.approx(prevalence, abs=0.005)


def test_observed_correlations_are_those_of_the_counts():
    [pair] = run_fit_job(PREGNANCY, priors=PERFECT)["fit"]["pairs"]
    subjects = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [138, 1, 10, 113], axis=0)
    assert pair["observed_correlation"] == pytest.approx(np.corrcoef(subjects.T)[0, 1])
    assert pair["residual_correlation"] == pytest.approx(0, abs=0.015)
    assert pair["p_value"] is None


def test_a_saturated_design_fails_no_pair():
    priors = {
        "default": make_beta_prior(1, 1),
        "sensitivity": {"A": make_beta_prior(100, 12)},
        "specificity": {"A": make_beta_prior(100, 6.2)},
    }
    assert "poor_fit" not in get_severities(run_fit_job(PREGNANCY, priors=priors))


def test_accuracy_that_differs_between_populations_is_a_poor_fit():
    swapped = "b:000=304 b:100=150 b:010=24 b:110=13 b:001=30 b:101=22 b:011=34 b:111=50"
    assert run_fit_job(f"{THREE_TESTS} {swapped}")["fit"]["p_value"] < 0.01


def check_independence_fit(study, rng):
    study = replace(study, structure=INDEPENDENCE)
    return run_predictive_check(study, sample_posterior(study, SamplerSettings(1, "numpy", target_ess=400)).theta, rng)


@pytest.mark.parametrize(("class_name", "covariance"), [("diseased", 0.09), ("healthy", 0.04)])
def test_the_one_dependent_pair_among_sixteen_tests_is_found_with_its_class(class_name, covariance):
    rng = np.random.default_rng(1)
    structure = Structure("fixed_effect", (Covariance((3, 7), class_name),))
    study, _ = simulate_study([0.4], [0.8] * 16, [0.92] * 16, 500, rng, structure, [covariance])
    assert study.dataset.design.possible is None
    [pair] = check_independence_fit(study, rng).failed_pairs
    assert pair.tests == ("D", "H")
    assert min(CLASSES, key=lambda name: getattr(pair, name).p_value) == class_name
    assert getattr(pair, class_name).residual_correlation == pytest.approx(0.55, abs=0.2)


def test_chance_double_errors_of_near_perfect_tests_raise_no_alarm():
    rng = np.random.default_rng(2)
    studies = [simulate_study([0.3], [0.98] * 14, [0.995] * 14, 300, rng)[0] for _ in range(12)]
    assert sum(check_independence_fit(study, rng).fails for study in studies) <= 1


def test_simulated_replicates_give_uniform_p_values():
    rng = np.random.default_rng(3)
    pairs = [simulate_study([0.3], [0.8] * 13, [0.9] * 13, 100, rng) for _ in range(20)]
    p_values = [run_predictive_check(study, np.tile(truth[:, None], 100), rng).p_value for study, truth in pairs]
    assert np.mean(p_values) == pytest.approx(0.5, abs=3 / np.sqrt(12 * 20))


def test_a_billion_subjects_with_many_tests_are_checked_on_a_sample():
    rng = np.random.default_rng(4)
    study, truth = simulate_study([0.3], [0.999] * 14, [0.9999] * 14, 10**9, rng)
    check = run_predictive_check(study, np.tile(truth[:, None], 100), rng)
    assert check.subject_count == pytest.approx(10_000, rel=0.05)
    assert not check.fails


def test_many_small_pooled_herds_raise_no_alarm():
    rng = np.random.default_rng(5)
    prevalence = expit(rng.normal(-1, 0.7, 600)) * (rng.random(600) < 0.5)
    study, _ = simulate_study(prevalence, [0.7, 0.85, 0.8], [0.98, 0.95, 0.97], 11, rng)
    theta = sample_posterior(study, SamplerSettings(1, "numpy", chains=2, draws=100)).theta
    assert not run_predictive_check(study, theta, rng).failed_pairs


def test_the_excess_is_the_observed_g_squared_less_a_replicates():
    study = make_study("1=700 0=300", priors={**PERFECT, "prevalence": {"all": make_fixed_prior(0.5)}})
    check = run_predictive_check(study, np.tile([[0.5], [1], [1]], 1000), np.random.default_rng(6))
    assert check.g_squared_excess == pytest.approx(2 * (700 * np.log(1.4) + 300 * np.log(0.6)) - 1, abs=0.2)
