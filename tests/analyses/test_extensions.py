"""Effects, freedom from disease and graded tests in each analysis, and in the terminal."""

from math import log

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit

from goldless.analyses.plan.truth import simulate_study
from goldless.analyses.registry import ANALYSES
from goldless.cli.results import print_result
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job
from tests.support.analyses import compute_expected_counts, get_finding, get_severities, make_data, run_job
from tests.support.validation import get_validation_errors

SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 500}
INDEPENDENCE = {"type": "independence"}
BY_HIV = {"on": "sensitivity", "test": "A", "covariate": "HIV"}
BY_POPULATION = {"on": "sensitivity", "test": "A", "by": "population"}
PLAN = {
    "analysis": "plan",
    "tests": ["A", "B", "C"],
    "sizes": [1000],
    "simulations": 4,
    "sampler": {"seed": 1},
}


def make_hiv_table():
    """The sensitivity of A is 0.9 without HIV and 0.5 with it, and 0.7 on average."""
    rows = []
    for status, sensitivity in ("no", 0.9), ("yes", 0.5):
        counts = compute_expected_counts(0.4, [sensitivity, 0.8, 0.85], [0.95, 0.9, 0.97], 600)
        rows += [{**row, "covariates": {"HIV": status}} for row in make_data("ABC", all=counts)["data"]]
    return {"tests": list("ABC"), "data": rows, "sampler": SAMPLER}


def make_graded_table():
    """C is positive or negative as in the HIV table, with each result split evenly between two levels."""
    table = make_hiv_table()
    rows = [
        {**row, "results": {**row["results"], "C": 2 * row["results"]["C"] + offset}}
        for row in table["data"]
        for offset in (0, 1)
    ]
    return {**table, "tests": ["A", "B", {"name": "C", "type": "ordinal", "levels": [0, 1, 2, 3]}], "data": rows}


def render(job, result, capsys):
    print_result(load_job(job).document, result, unreliable=False)
    return capsys.readouterr().out


def test_models_that_differ_in_effects_are_compared_on_the_same_estimands():
    models = {"constant": {**INDEPENDENCE, "effects": []}, "by HIV": INDEPENDENCE}
    job = {"analysis": "compare", **make_hiv_table(), "effects": [BY_HIV], "models": models}
    result = run_job({**job, "alternative_priors": {"flat": {"default": {"beta": [1, 1]}}}})
    assert [(row["name"], row["supported"]) for row in result["ranking"]] == [("by HIV", True), ("constant", False)]
    assert result["ranking"][1]["aic"] - result["ranking"][0]["aic"] > 50
    assert result["spread"]["tests"]["A"]["sensitivity"]["lowest"] == approx(0.7, abs=0.01)
    refit = result["alternative_priors"]["flat"]
    assert refit["estimates"]["tests"]["A"]["sensitivity"]["shift"] == approx(0, abs=0.01)
    assert refit["priors"]["sensitivity"]["A"] == {"beta": [1, 1]}


def test_the_covariate_of_one_models_effect_is_kept_and_checked():
    models = {"constant": INDEPENDENCE, "by HIV": {**INDEPENDENCE, "effects": [BY_HIV]}}
    job = {"analysis": "compare", **make_hiv_table(), "models": models}
    loaded = load_job(job)
    assert loaded.document["data"][0]["covariates"] == {"HIV": "no"}
    checks = dump_result(ANALYSES["compare"].precheck(loaded.request))["models"]
    assert "effects" not in checks["constant"] and checks["by HIV"]["effects"][0]["reference"] == "no"
    fixed = {"fixed": {"sensitivity": {"A": {"fixed": 0.7}}}}
    assert "a prior fixes it" in get_validation_errors({**job, "alternative_priors": fixed})["alternative_priors/fixed"]


def test_a_graded_test_is_compared_and_refitted_by_its_auc(capsys):
    job = {"analysis": "compare", **make_graded_table(), "models": {"plain": INDEPENDENCE}}
    job["alternative_priors"] = {"sceptical": {"auc": {"C": {"beta": [700, 300]}}}}
    result = run_job(job)
    assert list(result["spread"]["tests"]) == ["A", "B"]
    assert (
        result["spread"]["auc"]["C"]["lowest"] == result["models"]["plain"]["estimates"]["tests"]["C"]["auc"]["median"]
    )
    assert "auc[C]" in result["alternative_priors"]["sceptical"]["moved"]
    output = render(job, result, capsys)
    assert "C (>= 2)" in output and ">= 2 (best)" in output


@pytest.mark.parametrize("hierarchical", [False, True])
def test_an_accuracy_that_the_model_lets_vary_has_not_moved_when_a_population_is_left_out(hierarchical):
    populations = {
        name: compute_expected_counts(0.4, [sensitivity, 0.8, 0.85], [0.95, 0.9, 0.97], 2000)
        for name, sensitivity in (("x", 0.9), ("y", 0.5))
    }
    job = {"analysis": "compare", **make_data("ABC", **populations), "sampler": SAMPLER, "leave_out": ["populations"]}
    effects = [{**BY_POPULATION, "hierarchical": hierarchical}]
    refit = run_job({**job, "models": {"plain": INDEPENDENCE}, "effects": effects})["leave_out"]["populations"]["y"]
    assert refit["estimates"]["tests"]["A"]["sensitivity"]["shift"] > 0.1 and refit["moved"] == []


def test_a_fit_gives_its_estimates_under_alternative_priors(capsys):
    alternatives = {"flat": {"default": {"beta": [1, 1]}}, "sceptical": {"sensitivity": {"B": {"beta": [600, 400]}}}}
    job = {"analysis": "fit", **make_hiv_table(), "model": INDEPENDENCE, "effects": [BY_HIV]}
    job |= {"alternative_priors": alternatives, "reporting": {"by_covariate": ["HIV"]}}
    result = run_job(job)
    flat, sceptical = result["alternative_priors"].values()
    assert flat["moved"] == [] and "sensitivity[B]" in sceptical["moved"]
    assert "sceptical" in get_finding(result, "prior_sensitive")["message"]
    assert result["estimates"]["effects"][0]["coefficient"]["median"] == approx(-log(9), abs=0.15)
    assert result["fit"]["patterns_omitted"] == 0
    output = render(job, result, capsys)
    assert "HIV: yes against no" in output and "Under the alternative priors sceptical" in output


def test_the_default_model_is_refitted_under_alternative_priors():
    table = make_data("AB", x={"++": 14, "+-": 4, "-+": 9, "--": 528}, y={"++": 887, "+-": 31, "-+": 37, "--": 367})
    alternatives = {"flat": {"default": {"beta": [1, 1]}}, "sceptical": {"sensitivity": {"A": {"beta": [800, 200]}}}}
    result = run_job({"analysis": "fit", **table, "sampler": SAMPLER, "alternative_priors": alternatives})
    flat, sceptical = result["alternative_priors"].values()
    assert flat["estimates"]["tests"]["A"]["sensitivity"]["shift"] == approx(0, abs=0.005)
    # A misfit is an error only under the default model.
    assert (get_severities(sceptical)["poor_fit"], sceptical["estimates"]) == ("error", None)
    assert result["verdict"]["usable"] and get_severities(result)["prior_sensitive"] == "warning"


def test_a_graded_test_in_a_meta_analysis_is_predicted_at_its_cutoff(capsys):
    table = make_graded_table()
    rows = [{**row, "population": name} for row in table["data"] for name in "xyz"]
    effects = [{**BY_POPULATION, "on": on, "test": "C", "hierarchical": True} for on in ("sensitivity", "specificity")]
    job = {"analysis": "fit", **table, "data": rows, "model": INDEPENDENCE, "effects": effects}
    result = run_job(job)
    test = result["estimates"]["tests"]["C"]
    assert test["cutoff"] == 2
    for entry in test, test["predicted"], test["by_population"]["y"]:
        assert (entry["sensitivity"]["median"], entry["specificity"]["median"]) == approx((0.85, 0.97), abs=0.03)
    assert "(a new population)" in render(job, result, capsys)


@pytest.mark.parametrize(
    ("parts", "path"),
    [
        ({"effects": [BY_HIV]}, "effects"),
        (make_graded_table(), "tests/2/type"),
        ({"priors": {"default": {"logit_normal": [0, 1]}}}, "priors/default/logit_normal"),
        ({"priors": {"herd_prevalence": {"beta": [1, 1]}}}, "priors/herd_prevalence"),
    ],
)
def test_the_classical_methods_refuse_each_setting_by_name(parts, path):
    job = {"analysis": "classical", **make_hiv_table(), **parts}
    del job["sampler"]
    assert "does not support" in get_validation_errors(job)[path]


def make_assumptions(effect, **parts):
    covariates = {"HIV": {"levels": {"no": 0.5, "yes": 0.5}}, "age": {"normal": [40, 10]}}
    return {"default": 0.9, "prevalence": {"x": 0.3, "y": 0.5}, "covariates": covariates, "effects": [effect], **parts}


def test_a_plan_simulates_and_fits_an_assumed_effect():
    assume = make_assumptions({**BY_HIV, "odds_ratios": {"yes": 1 / 9}})
    del assume["covariates"]["age"]
    target = "coefficient[sensitivity,A,HIV,yes]"
    result = run_job({**PLAN, "assume": assume, "target_width": 1.5, "targets": [target]})
    [size] = result["sizes"]
    assert size["tests"]["A"]["sensitivity"]["assumed"] == approx(0.7, abs=0.01)
    assert size["tests"]["A"]["sensitivity"]["bias"] == approx(0, abs=0.025)
    coefficient = size["effects"][target]
    assert (coefficient["assumed"], coefficient["bias"]) == (approx(-log(9)), approx(0, abs=0.35))
    assert (result["size_needed"], size["widest"], result["effects"]) == (1000, coefficient["width"], [BY_HIV])
    assert "low_coverage" not in get_severities(result)


def simulate(assume, size):
    return simulate_study(load_job({**PLAN, "assume": assume}).request, size, np.random.default_rng(0))


def test_an_assumed_base_value_holds_at_the_mean_of_a_numeric_covariate():
    dataset, truth = simulate(make_assumptions({"on": "prevalence", "covariate": "age", "odds_ratio": 1.1}), 5000)
    ages = dataset.covariates["age"][dataset.cell_population == 0]
    assert truth[0] == approx(expit(logit(0.3) + log(1.1) * (ages - 40)).mean())
    is_old = dataset.covariates["age"] > 50
    assert dataset.cell_results[is_old].mean() > dataset.cell_results[~is_old].mean() + 0.2


def test_assumed_populations_differ_in_accuracy_and_may_be_free_of_disease():
    herds = {"default": 1 - 1e-9, "prevalence": {f"herd {index}": 1 for index in range(200)}, "herd_prevalence": 0.6}
    effect = {**BY_POPULATION, "hierarchical": True, "sd": 0.8}
    dataset, truth = simulate({**herds, "sensitivity": {"A": 0.7}, "effects": [effect]}, 10_000)
    is_infected = truth[:200] == 1
    assert is_infected.mean() == approx(0.6, abs=0.1) and not truth[:200][~is_infected].any()
    positive = np.bincount(dataset.cell_population, dataset.counts * dataset.cell_results[:, 0]) / 10_000
    assert (logit(positive[is_infected]).std(), truth[200]) == (approx(0.8, abs=0.15), 0.7)
    _, truth = simulate(make_assumptions({**BY_POPULATION, "values": {"x": 0.6, "y": 1}}), 100)
    assert truth[2] == approx((0.3 * 0.6 + 0.5) / 0.8)


@pytest.mark.parametrize(
    ("effect", "parts", "path", "expected_text"),
    [
        ({**BY_HIV, "odds_ratio": 2}, {}, "assume/effects/0/odds_ratios", "`odds_ratios`"),
        ({**BY_HIV, "odds_ratios": {"no": 2}}, {}, "assume/effects/0/odds_ratios", '"yes"'),
        ({**BY_HIV, "covariate": "sex"}, {}, "assume/effects/0/covariate", "`assume.covariates`"),
        ({**BY_POPULATION, "values": {"x": 0.5}}, {}, "assume/effects/0/values", '"x" and "y"'),
        ({**BY_POPULATION, "hierarchical": True, "sd": 1}, {"sizes": [1]}, "sizes", "from 2"),
        ({**BY_HIV, "odds_ratios": {"yes": 2}}, {"target_width": 10}, "target_width", "10% as 0.1"),
        (BY_POPULATION, {"tests": make_graded_table()["tests"]}, "tests/2/type", "does not support"),
    ],
)
def test_an_incomplete_plan_is_rejected_at_its_field(effect, parts, path, expected_text):
    assert expected_text in get_validation_errors({**PLAN, "assume": make_assumptions(effect), **parts})[path]


def test_a_perfectly_specific_test_has_a_ppv_of_1_in_a_population_that_may_be_free():
    infected = compute_expected_counts(0.4, [0.7, 0.85, 0.8], [1, 0.95, 0.97], 400)
    job = make_data("ABC", infected=infected) | {"analysis": "fit", "model": INDEPENDENCE, "sampler": SAMPLER}
    job["data"] += [{"population": name, "results": dict.fromkeys("ABC", 0), "count": 20} for name in ("low", "high")]
    prevalence = {"low": {"zero_probability": 0.05}, "high": {"zero_probability": 0.5}}
    result = run_job(job | {"priors": {"specificity": {"A": {"fixed": 1}}, "prevalence": prevalence}})
    estimates = result["estimates"]
    assert 0 < estimates["freedom"]["low"] < 0.5 < estimates["freedom"]["high"] < 1
    patterns = [each for each in result["fit"]["patterns"] if each["results"]["A"]]
    summaries = [
        *estimates["tests"]["A"]["ppv"].values(),
        *(each["ppv"] for each in estimates["rules"][-1]["populations"].values()),
        *(each["disease_probability"] for each in patterns),
    ]
    assert [[each[key] for key in ("lower", "mean", "upper")] for each in summaries] == [approx([1, 1, 1])] * 18


def test_a_rule_leaves_out_a_population_where_a_separate_accuracy_has_only_its_prior():
    accuracies = [0.95, 0.85, 0.8], [0.98, 0.95, 0.97]
    counts = {name: compute_expected_counts(p, *accuracies, 500) for name, p in (("a", 0.4), ("b", 0.2), ("c", 0.5))}
    job = make_data("ABC", **counts) | {"model": INDEPENDENCE, "sampler": SAMPLER, "effects": [BY_POPULATION]}
    for row in job["data"]:
        if row["population"] == "c":
            row["results"]["A"] = None
    rules = [{"rule": "any_positive", "tests": [test]} for test in "AB"]
    estimates = run_job(job | {"analysis": "fit", "reporting": {"rules": rules}})["estimates"]
    for rule, test in zip(estimates["rules"], "AB", strict=True):
        assert rule["sensitivity"]["mean"] == approx(estimates["tests"][test]["sensitivity"]["mean"])
    assert [rule["populations"]["c"]["npv"] is None for rule in estimates["rules"]] == [True, False]
