"""Summaries under effects and graded tests, against formulas evaluated for each subject."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtr, ndtri

from goldless.analyses.draw_table import get_draw_names
from goldless.results.estimates import Estimates
from goldless.results.serialization import dump_result, load_result
from goldless.schemas.job import load_job
from goldless.schemas.responses import make_response_schema
from goldless.summaries.estimates import summarize_estimates
from goldless.summaries.patterns import summarize_patterns
from goldless.summaries.resolved import resolve_effects, resolve_model, resolve_priors, restore_study
from tests.support.fitting import make_sample, make_theta

SUBJECT_COUNT = 60
RNG = np.random.default_rng(0)
AGE = RNG.choice([10.0, 20.0, 60.0], SUBJECT_COUNT)
IS_MALE = RNG.random(SUBJECT_COUNT) < 0.4
IS_SOUTH = np.arange(SUBJECT_COUNT) >= 20
RESULTS = RNG.integers(2, size=(SUBJECT_COUNT, 2))
GRADES = RNG.integers(4, size=SUBJECT_COUNT)
SMEAR = {"name": "S", "type": "ordinal", "levels": ["none", "scanty", "1+", "2+"]}
BINORMAL = {"auc[S]": ndtr(1.5 / 5**0.5), "diseased_sd[S]": 2, "threshold[S,1]": 0, "threshold[S,2]": 1.2}
BINORMAL["threshold[S,3]"] = 2.5
THRESHOLDS = np.array([0, 1.2, 2.5])
BASE = {
    "prevalence[north]": 0.2,
    "prevalence[south]": 0.6,
    "sensitivity[A]": 0.8,
    "specificity[A]": 0.9,
    "sensitivity[B]": 0.7,
    "specificity[B]": 0.95,
}
COVARIATE_EFFECTS = [
    {"on": "prevalence", "covariate": "age", "reference": 20},
    {"on": "sensitivity", "test": "A", "covariate": "sex"},
]
COEFFICIENTS = {"coefficient[prevalence,age]": 0.03, "coefficient[sensitivity,A,sex,male]": -2}
PREVALENCE = expit(logit(np.where(IS_SOUTH, 0.6, 0.2)) + 0.03 * (AGE - 20))
SENSITIVITY = expit(logit(0.8) - 2 * IS_MALE)


def make_request(graded=None, graded_results=None, **parts):
    rows = [
        {
            "population": "south" if IS_SOUTH[i] else "north",
            "covariates": {"age": AGE[i].item(), "sex": "male" if IS_MALE[i] else "female"},
            "results": dict(zip("AB", RESULTS[i].tolist(), strict=True)),
        }
        for i in range(SUBJECT_COUNT)
    ]
    if graded:
        for row, result in zip(rows, graded_results or [SMEAR["levels"][grade] for grade in GRADES], strict=True):
            row["results"]["S"] = result
    tests = ["A", "B", *([graded] if graded else [])]
    return load_job({"tests": tests, "data": rows, "model": {"type": "independence"}, **parts}).request


def summarize_values(request, values, draw_count=8):
    """Return the estimates as JSON, given each parameter's draws or constant value."""
    sample = make_sample(request.study, make_theta(request.study, values, draw_count))
    estimates = dump_result(summarize_estimates(request.study, sample, request.reporting, {}, ()))
    assert make_response_schema(Estimates)().validate(estimates) == {}
    assert dump_result(load_result(Estimates, estimates)) == estimates
    return estimates


def compute_joint(results):
    """Return each subject's P(results, diseased) and P(results, healthy) under COVARIATE_EFFECTS."""
    first, second = np.transpose(results)
    diseased = PREVALENCE * np.where(first, SENSITIVITY, 1 - SENSITIVITY) * np.where(second, 0.7, 0.3)
    return diseased, (1 - PREVALENCE) * np.where(first, 0.1, 0.9) * np.where(second, 0.05, 0.95)


@pytest.fixture(scope="module")
def covariate_estimates():
    request = make_request(effects=COVARIATE_EFFECTS, reporting={"by_covariate": ["sex"], "at_prevalence": [0.1]})
    return summarize_values(request, BASE | COEFFICIENTS)


def test_varying_values_are_means_over_the_subjects_of_their_class(covariate_estimates):
    estimates, sensitivity = covariate_estimates, np.average(SENSITIVITY, weights=PREVALENCE)
    assert estimates["prevalence"]["south"]["median"] == approx(PREVALENCE[IS_SOUTH].mean())
    assert estimates["overall_prevalence"]["median"] == approx(PREVALENCE.mean())
    assert estimates["tests"]["A"]["sensitivity"]["median"] == approx(sensitivity)
    assert estimates["tests"]["A"]["lr_positive"]["median"] == approx(sensitivity / 0.1)
    assert estimates["differences"][0]["sensitivity"]["median"] == approx(sensitivity - 0.7)
    baseline = {name: summary["median"] for name, summary in estimates["baseline"].items()}
    assert baseline == {name: BASE[name] for name in ("prevalence[north]", "prevalence[south]", "sensitivity[A]")}


def test_predictive_values_and_rules_use_each_populations_own_subjects(covariate_estimates):
    true_positive, false_positive = (PREVALENCE * SENSITIVITY)[IS_SOUTH].sum(), (0.1 - 0.1 * PREVALENCE)[IS_SOUTH].sum()
    ppv = covariate_estimates["tests"]["A"]["ppv"]["south"]["median"]
    assert ppv == approx(true_positive / (true_positive + false_positive))
    rule = covariate_estimates["rules"][1]
    diseased, healthy = compute_joint([1, 1])
    assert (rule["rule"], rule["sensitivity"]["median"]) == ("all_positive", approx(diseased.sum() / PREVALENCE.sum()))
    assert rule["overdiagnosed"]["median"] == approx(healthy.mean())
    expected_ppv = diseased[IS_SOUTH].sum() / (diseased + healthy)[IS_SOUTH].sum()
    assert rule["populations"]["south"]["ppv"]["median"] == approx(expected_ppv)


def test_effects_have_odds_ratios_and_curves(covariate_estimates):
    age, sex = covariate_estimates["effects"]
    assert (age["level"], age["reference"], age["odds_ratio"]["median"]) == (None, 20, approx(np.exp(0.03)))
    assert (sex["level"], sex["reference"], sex["probability_positive"]) == ("male", "female", 0)
    age, sex = covariate_estimates["curves"]
    assert (age["values"][0], age["values"][-1]) == (10, 60)
    assert age["probability"]["median"][-1] == approx(expit(logit([0.2, 0.6]) + 1.2) @ [1 / 3, 2 / 3])
    assert sex["values"] == ["female", "male"]
    assert sex["probability"]["median"] == approx([0.8, expit(logit(0.8) - 2)])


def test_a_level_has_the_mean_disease_probability_of_its_subjects(covariate_estimates):
    diseased, healthy = compute_joint(RESULTS)
    male = covariate_estimates["by_covariate"]["sex"]["male"]
    assert male["subjects"] == IS_MALE.sum()
    assert male["disease_probability"]["median"] == approx((diseased / (diseased + healthy))[IS_MALE].mean())


def test_expected_counts_of_patterns_are_summed_over_the_covariates():
    request = make_request(effects=COVARIATE_EFFECTS)
    theta = make_theta(request.study, BASE | COEFFICIENTS)
    patterns = summarize_patterns(request.study, theta, request.reporting, include_disease_probability=True)
    south = {tuple(each.results.values()): each for each in patterns if each.population == "south"}
    for results in product((0, 1), repeat=2):
        diseased, healthy = (joint[IS_SOUTH].sum() for joint in compute_joint(results))
        assert south[results].observed == (RESULTS[IS_SOUTH] == results).all(axis=1).sum()
        assert south[results].expected == approx(diseased + healthy)
        assert south[results].disease_probability.median == approx(diseased / (diseased + healthy))


def test_base_values_have_their_own_names_in_the_draws():
    names = get_draw_names(make_request(effects=COVARIATE_EFFECTS).study)
    assert {"baseline_prevalence[north]", "baseline_sensitivity[A]", "sensitivity[B]"} <= set(names)
    assert "sensitivity[A]" not in names


def test_a_separate_accuracy_is_weighted_by_the_diseased_of_each_population():
    request = make_request(effects=[{"on": "sensitivity", "test": "A", "by": "population"}])
    values = BASE | {"population_sensitivity[A,north]": 0.5, "population_sensitivity[A,south]": 0.9}
    test = summarize_values(request, values)["tests"]["A"]
    assert test["sensitivity"]["median"] == approx((4 * 0.5 + 24 * 0.9) / 28)
    north = test["by_population"]["north"]
    assert (north["sensitivity"]["median"], north["specificity"]["median"], north["subjects"]) == approx((0.5, 0.9, 20))
    assert test["ppv"]["north"]["median"] == approx(0.1 / (0.1 + 0.08))
    assert "predicted" not in test


def test_a_new_population_follows_the_bivariate_normal_distribution():
    effects = [
        {"on": on, "test": "A", "by": "population", "hierarchical": True} for on in ("sensitivity", "specificity")
    ]
    values = BASE | {"sensitivity_sd[A]": 1, "specificity_sd[A]": 0.5, "accuracy_correlation[A]": -0.8}
    for accuracy, (north, south) in {"sensitivity": (0.6, 0.7), "specificity": (0.95, 0.8)}.items():
        values |= {f"population_{accuracy}[A,north]": north, f"population_{accuracy}[A,south]": south}
    test = summarize_values(make_request(effects=effects), values, 4000)["tests"]["A"]
    assert test["sensitivity"]["median"] == 0.8
    assert test["heterogeneity"]["correlation"]["median"] == -0.8
    assert logit(test["predicted"]["sensitivity"]["lower"]) == approx(logit(0.8) - 1.96, abs=0.12)
    region, curve = test["summary_roc"]["prediction_region"], test["summary_roc"]["curve"]
    first, second = logit(region["sensitivity"]) - logit(0.8), (logit(region["specificity"]) - logit(0.9)) / 0.5
    assert (first**2 + 1.6 * first * second + second**2) / 0.36 == approx(np.full(len(first), 5.99), rel=0.15)
    assert logit(curve["sensitivity"]) == approx(logit(0.8) - 1.6 * (logit(curve["specificity"]) - logit(0.9)))


def test_freedom_is_the_fraction_of_draws_with_no_disease_and_leaves_accuracies_defined():
    priors = {"prevalence": {"north": {"beta": [1, 9], "zero_probability": 0.2}}}
    request = make_request(effects=COVARIATE_EFFECTS, priors=priors)
    estimates = summarize_values(request, BASE | COEFFICIENTS | {"prevalence[north]": [0, 0, 0, 0.2] * 2})
    assert estimates["freedom"] == {"north": 0.75}
    assert estimates["prevalence"]["north"]["mean"] == approx(PREVALENCE[~IS_SOUTH].mean() / 4)
    assert estimates["tests"]["A"]["npv"]["north"]["median"] == 1
    assert estimates["rules"][0]["populations"]["north"]["npv"]["median"] == 1


def test_a_graded_test_has_the_binormal_accuracies_at_each_cutoff():
    estimates = summarize_values(make_request({**SMEAR, "cutoffs": ["2+"]}), BASE | BINORMAL)
    test = estimates["tests"]["S"]
    sensitivity, specificity = ndtr((1.5 - THRESHOLDS) / 2), ndtr(THRESHOLDS)
    assert [entry["label"] for entry in test["cutoffs"]] == ["≥ scanty", "≥ 1+", "≥ 2+"]
    assert [entry["lr_positive"]["median"] for entry in test["cutoffs"]] == approx(sensitivity / (1 - specificity))
    assert (test["cutoff"], test["sensitivity"]["median"]) == ("2+", approx(sensitivity[2]))
    best = test["best_cutoff"]
    assert (best["cutoff"], best["probability_best"], best["plausible"]) == ("1+", 1, ["1+"])
    curve = test["roc"]
    assert curve["sensitivity"]["median"] == approx(ndtr((1.5 + ndtri(curve["false_positive_rate"])) / 2))
    assert [rule["tests"] for rule in estimates["rules"]] == [["A", "B"]] * 2


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ({"criterion": "sensitivity", "minimum": 0.7}, "scanty"),
        ({"criterion": "sensitivity", "minimum": 0.5}, "1+"),
        ({"criterion": "specificity", "minimum": 0.95}, "2+"),
        ({"criterion": "cost", "false_negative_cost": 10}, "scanty"),
        ({"criterion": "cost", "prevalence": 0.01}, "2+"),
        ({"criterion": "sensitivity", "minimum": 0.9}, None),
    ],
)
def test_the_best_cutoff_follows_the_criterion(criterion, expected):
    estimates = summarize_values(make_request(SMEAR, reporting={"best_cutoff": {"S": criterion}}), BASE | BINORMAL)
    assert estimates["tests"]["S"].get("best_cutoff", {}).get("cutoff") == expected
    assert ("tests.S.best_cutoff" in estimates.get("omitted", {})) == (expected is None)


def test_the_best_cutoff_has_the_probability_of_the_draws_that_favour_it():
    values = BASE | BINORMAL | {"threshold[S,1]": [0, 0, 0, 1.2] * 2, "threshold[S,2]": [1.2, 1.2, 1.2, 2] * 2}
    best = summarize_values(make_request(SMEAR), values)["tests"]["S"]["best_cutoff"]
    assert (best["cutoff"], best["probability_best"], best["plausible"]) == ("1+", 0.75, ["scanty", "1+"])


def test_with_an_effect_the_roc_curve_is_that_of_all_the_subjects():
    effects = [COVARIATE_EFFECTS[0], {"on": "sensitivity", "test": "S", "covariate": "sex"}]
    values = BASE | BINORMAL | COEFFICIENTS | {"coefficient[sensitivity,S,sex,male]": -2}
    test = summarize_values(make_request(SMEAR, effects=effects), values)["tests"]["S"]

    def compute_sensitivity(false_positive_rates):
        base = ndtr((1.5 + ndtri(false_positive_rates)) / 2)
        return np.average(expit(logit(base)[:, None] - 2 * IS_MALE), axis=1, weights=PREVALENCE)

    assert test["auc"]["median"] == approx(compute_sensitivity(np.arange(0.5, 10_000) / 10_000).mean(), abs=5e-4)
    curve = test["roc"]
    assert curve["sensitivity"]["median"] == approx(compute_sensitivity(curve["false_positive_rate"]), abs=2e-3)
    assert [each["sensitivity"]["median"] for each in test["cutoffs"]] == approx(compute_sensitivity(ndtr(-THRESHOLDS)))


def test_a_histogram_divides_each_subject_between_the_classes_and_a_censored_one_between_its_bins():
    declared = {"name": "S", "type": "continuous", "direction": "lower", "edges": [40, 35, 30]}
    results = [(45, 38, 32, 20)[grade] for grade in GRADES[:-1]] + [{"below": 35}]
    test = summarize_values(make_request(declared, results), BASE | BINORMAL)["tests"]["S"]
    assert [each["label"] for each in test["histogram"]] == ["> 40", "> 35 to 40", "> 30 to 35", "≤ 30"]
    assert [test["histogram"][1][key] for key in ("lower", "upper")] == [35, 40]
    assert test["cutoffs"][0]["label"] == "≤ 40"
    prevalence, is_in_bin = np.where(IS_SOUTH, 0.6, 0.2), np.eye(4)[GRADES]
    is_in_bin[-1] = 0, 0, 1, 1
    joint = []
    for weight, positive, scores in (
        (prevalence, [0.8, 0.7], (THRESHOLDS - 1.5) / 2),
        (1 - prevalence, [0.1, 0.05], THRESHOLDS),
    ):
        binary = np.where(RESULTS, positive, np.subtract(1, positive)).prod(axis=1)
        joint.append((weight * binary)[:, None] * is_in_bin * np.diff([0, *ndtr(scores), 1]))
    expected = (joint / np.sum(joint, axis=(0, 2))[:, None]).sum(axis=1)
    assert np.array([[each[key] for each in test["histogram"]] for key in ("diseased", "healthy")]) == approx(expected)


@pytest.mark.parametrize("pooling", [False, True])
def test_a_resolved_study_is_restored_whole_and_is_valid_in_a_job(pooling):
    priors = {
        "default": {"beta": [2, 2]},
        "pooling": pooling,
        "herd_prevalence": {"beta": [2, 3]},
        "sensitivity": {"B": {"logit_normal": [1, 0.5]}},
        "auc": {"S": {"beta": [8, 2]}},
    }
    study = make_request(SMEAR, effects=COVARIATE_EFFECTS, priors=priors).study
    resolved_priors, effects = resolve_priors(study), resolve_effects(study)
    restored = restore_study(study.dataset, resolve_model(study.structure, ()), resolved_priors, effects)
    resubmitted = make_request(SMEAR, effects=list(map(dump_result, effects)), priors=dump_result(resolved_priors))
    assert restored.layout.parameters == study.layout.parameters == resubmitted.study.layout.parameters
