import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.simulation import simulate_study
from goldless.analyses.fit.assembly import fit_study
from goldless.results.serialization import dump_result
from goldless.study import SamplerSettings
from goldless.study.requests import Reporting
from goldless.study.rules import Rule
from goldless.summaries.statistics import summarize
from tests.support.fitting import (
    HUI_WALTER,
    MELIOIDOSIS,
    PREGNANCY,
    THREE_TESTS,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    make_study,
    run_fit_job,
)

SETTINGS = SamplerSettings(seed=1, backend="numpy", target_ess=400)
CULTURE = {"specificity": {"A": make_fixed_prior(1)}}
KNOWN = {
    "prevalence": {"all": make_fixed_prior(0.1)},
    "sensitivity": dict.fromkeys("ABC", make_fixed_prior(0.7)),
    "specificity": dict.fromkeys("ABC", make_fixed_prior(0.98)),
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def get_medians(summaries):
    return {name: summary["median"] for name, summary in summaries.items() if isinstance(summary, dict)}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(arrays(float, (3, 17), elements=st.floats(-1e3, 1e3)), st.floats(0.5, 0.999))
def test_summaries_match_numpy(values, level):
    quantiles = np.quantile(values, [0.5, (1 - level) / 2, (1 + level) / 2], axis=1)
    expected = np.vstack([quantiles, values.mean(axis=1), values.std(axis=1, ddof=1)]).T
    actual = [[getattr(s, key) for key in ("median", "lower", "upper", "mean", "sd")] for s in summarize(values, level)]
    assert np.array(actual) == pytest.approx(expected, abs=1e-8)


def test_the_predictive_values_of_limmathurotsakul_2010():
    tests = run_fit_job(MELIOIDOSIS, priors=CULTURE)["estimates"]["tests"]
    published = {"ppv": [1, 0.903, 0.785, 0.864, 0.995], "npv": [0.621, 0.674, 0.680, 0.848, 0.735]}
    for key, values in published.items():
        assert [test[key]["all"]["median"] for test in tests.values()] == pytest.approx(values, abs=0.015)


def test_fixed_values_have_no_diagnostics_and_infinite_ratios_are_null():
    culture = run_fit_job(MELIOIDOSIS, priors=CULTURE)["estimates"]["tests"]["A"]
    assert culture["specificity"] == {"median": 1, "mean": 1, "sd": 0, "lower": 1, "upper": 1, "fixed": True}
    assert culture["sensitivity"].keys() >= {"rhat", "ess_bulk", "ess_tail", "mcse_mean"}
    assert culture["lr_positive"] is None


def test_known_parameters_give_the_textbook_values():
    result = run_fit_job(
        "000=850 100=23 010=23 001=23 110=15 101=15 011=15 111=34", Reporting(at_prevalence=(0.5, 0)), priors=KNOWN
    )
    assert result["verdict"] == {"usable": True, "findings": []}
    test = result["estimates"]["tests"]["A"]
    ratios = [test[key]["median"] for key in ("youden", "lr_positive", "lr_negative")]
    assert ratios == pytest.approx([0.68, 35, 0.3 / 0.98])
    assert test["ppv"]["all"]["median"] == pytest.approx(0.07 / (0.07 + 0.018))
    assert get_medians(test["at_prevalence"][0]) == pytest.approx({"ppv": 0.7 / 0.72, "npv": 0.98 / 1.28})
    assert get_medians(test["at_prevalence"][1]) == {"ppv": 0, "npv": 1}
    one_positive = next(row for row in result["fit"]["patterns"] if list(row["results"].values()) == [1, 0, 0])
    diseased, healthy = 0.1 * 0.7 * 0.3**2, 0.9 * 0.02 * 0.98**2
    assert one_positive["disease_probability"]["median"] == pytest.approx(diseased / (diseased + healthy))


def test_decision_rules_misdiagnose_as_in_dendukuri_2018():
    """Of 1,000 subjects, three tests of 70% and 98% under the OR rule miss 3 and wrongly label about 50."""
    rules = run_fit_job(THREE_TESTS, priors=KNOWN)["estimates"]["rules"]
    assert [(rule["rule"], rule["k"]) for rule in rules] == [
        ("any_positive", 1),
        ("at_least_k", 2),
        ("all_positive", 3),
    ]
    assert rules[0]["underdiagnosed"]["median"] == pytest.approx(0.1 * 0.3**3)
    assert rules[0]["overdiagnosed"]["median"] == pytest.approx(0.9 * (1 - 0.98**3))
    assert rules[0]["populations"]["all"]["overdiagnosed"] == pytest.approx(rules[0]["overdiagnosed"])
    assert [rule["sensitivity"]["median"] for rule in rules] == pytest.approx([0.973, 0.784, 0.343])


def test_decision_rules_respect_the_fitted_dependence():
    study = make_study(MELIOIDOSIS, priors=CULTURE, model=make_dependent_model("fixed_effect", ("DB", "diseased")))
    fit = fit_study(study, SETTINGS, Reporting(rules=(Rule("all_positive", (1, 3)),)))
    draws = dict(zip(study.layout.names, fit.sample.theta, strict=True))
    both = draws["sensitivity[B]"] * draws["sensitivity[D]"] + fit.sample.theta[study.model.dependence_rows][0]
    [rule], [term] = fit.result.estimates.rules, fit.result.estimates.dependence
    assert rule.sensitivity.mean == pytest.approx(both.mean(), abs=1e-3)
    assert term.covariance.lower > 0.02
    assert term.covariance.median < term.correlation.median < 1


def test_loadings_are_given_for_each_test_of_a_group():
    model = make_dependent_model("random_effect", ("BCD", "diseased"))
    [term] = run_fit_job(MELIOIDOSIS, priors=CULTURE, model=model, sampler={"target_ess": 400})["estimates"][
        "dependence"
    ]
    assert term["class"] == "diseased"
    assert term["loadings"] == dict.fromkeys("BCD", term["loadings"]["B"])


def test_signed_loadings_recover_a_negative_association():
    model = make_dependent_model("random_effect", ("ABC", "diseased"), loadings="signed")
    truth = make_study("11111=1", model=model)
    point = np.empty(len(truth.layout))
    point[truth.model.estimand_rows] = [0.5, *[0.7] * 5, *[0.95] * 5]
    point[truth.model.dependence_rows] = [1, 1, -1]
    study = replace(truth, dataset=truth.simulate(point, 4000, np.random.default_rng(1)))
    result = fit_study(study, SETTINGS, Reporting()).result
    [term] = result.estimates.dependence
    assert term.loadings["C"].upper < 0 < term.loadings["B"].lower
    assert result.model.dependence[0].loadings == "signed"


def test_differences_are_the_first_test_minus_the_second():
    fit = fit_study(make_study(THREE_TESTS), SETTINGS, Reporting(level=0.8))
    draws = dict(zip(fit.study.layout.names, fit.sample.theta, strict=True))
    difference = draws["sensitivity[A]"] - draws["sensitivity[C]"]
    entry = dump_result(fit.result)["estimates"]["differences"][1]
    assert entry["tests"] == ["A", "C"]
    assert entry["sensitivity"]["upper"] == pytest.approx(np.quantile(difference, 0.9), abs=0.005)
    assert entry["sensitivity"]["probability_first_better"] == pytest.approx(np.mean(difference > 0), abs=0.005)


def test_an_unusable_result_withholds_everything_that_derives_from_its_estimates():
    result = run_fit_job(PREGNANCY)
    assert result["estimates"] is None
    assert result.pop("unreliable_estimates").keys() == run_fit_job(HUI_WALTER)["estimates"].keys()
    assert '"median"' not in json.dumps(result)


def test_the_same_seed_gives_the_same_result():
    first, second, other = (run_fit_job(HUI_WALTER, sampler={"seed": seed}) | {"timings": None} for seed in (1, 1, 2))
    assert first == second
    assert first["estimates"] != other["estimates"]
    assert first["provenance"]["versions"].keys() >= {"goldless", "numpy"}


def test_above_fifty_populations_details_are_given_only_on_request():
    study, _ = simulate_study(np.linspace(0.1, 0.6, 51), [0.8] * 3, [0.95] * 3, 20, np.random.default_rng(1))
    brief, full = (
        dump_result(fit_study(study, SETTINGS, Reporting(per_population=per_population)).result)
        for per_population in (False, True)
    )
    assert (brief["fit"]["patterns"], brief["fit"]["patterns_omitted"]) == ([], len(study.dataset.counts))
    assert brief["estimates"]["tests"]["A"]["ppv"] == {}
    assert len(brief["estimates"]["prevalence"]) == len(full["estimates"]["tests"]["A"]["ppv"]) == 51
    assert sum(row["observed"] for row in full["fit"]["patterns"]) == 51 * 20
    assert brief["estimates"]["pooling"]["sd"]["lower"] > 0


def test_twenty_tests_list_only_their_most_frequent_patterns():
    study, _ = simulate_study([0.4], [0.8] * 20, [0.9] * 20, 1000, np.random.default_rng(1))
    result = dump_result(fit_study(study, SETTINGS, Reporting()).result)
    listed = [row["observed"] for row in result["fit"]["patterns"]]
    assert result["verdict"] == {"usable": True, "findings": []}
    assert sorted(listed) == sorted(study.dataset.counts)[-500:]
    assert result["fit"]["patterns_omitted"] == len(study.dataset.counts) - 500
    assert len(json.dumps(result)) < 600_000


@pytest.mark.parametrize(
    ("cells", "priors"),
    [
        (" ".join(f"{cell}e7" for cell in THREE_TESTS.split()), {}),
        (f"{THREE_TESTS} ...=40", {}),
        ("a:0=200 a:1=5 b:1=70 b:0=9", {"prevalence": {"a": make_fixed_prior(0), "b": make_fixed_prior(1)}}),
        (
            "a:0=200 b:1=70 b:0=9",
            {
                "prevalence": {"a": make_fixed_prior(0), "b": make_fixed_prior(1)},
                "specificity": {"A": make_fixed_prior(1)},
            },
        ),
        ("0=300", {"sensitivity": {"A": make_beta_prior(90, 10)}, "specificity": {"A": make_fixed_prior(1)}}),
        # Joseph, Gyorkos and Coupal 1995: stool examination for Strongyloides.
        (
            "1=40 0=122",
            {
                "default": make_beta_prior(1, 1),
                "sensitivity": {"A": make_beta_prior(4.44, 13.31)},
                "specificity": {"A": make_beta_prior(71.25, 3.75)},
            },
        ),
    ],
)
def test_edge_case_studies_are_usable_and_fit(cells, priors):
    result = run_fit_job(cells, priors=priors)
    assert result["verdict"]["usable"]
    assert result["fit"]["p_value"] > 0.2
    assert None not in [result["fit"][key] for key in ("dic", "aic", "waic", "elpd_loo")]
