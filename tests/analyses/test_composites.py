"""Composite references, and one test taken as perfect."""

import pytest
from pytest import approx
from scipy.stats import binomtest

from goldless.examples import load_example
from tests.support.analyses import (
    compute_expected_counts,
    get_accuracies,
    get_finding,
    get_severities,
    make_data,
    run_classical_job,
    run_job,
)
from tests.support.validation import get_validation_errors

MELIOIDOSIS = {key: load_example("melioidosis")[key] for key in ("tests", "data")}
FOUR = make_data("ABCD", all={"++++": 30, "+++-": 10, "++--": 8, "+---": 4, "----": 48})


def get_prevalence(result, method):
    return result["methods"][method]["prevalence"]["all"]["estimate"]


def test_culture_as_the_reference_gives_the_published_table():
    """Limmathurotsakul et al. 2010, table 2."""
    method = run_classical_job(MELIOIDOSIS, "reference", reference="culture")["methods"]["reference"]
    assert method["prevalence"]["all"] == approx({"estimate": 0.372, "lower": 0.319, "upper": 0.427}, abs=5e-4)
    assert get_accuracies(method, "sensitivity") == approx([1, 0.714, 0.815, 0.874, 0.824], abs=5e-4)
    assert get_accuracies(method, "specificity") == approx([1, 0.637, 0.488, 0.493, 0.731], abs=5e-4)
    elisa = method["tests"]["ELISA"]
    assert (elisa["ppv"]["all"]["estimate"], elisa["npv"]["all"]["estimate"]) == approx((0.645, 0.875), abs=5e-4)
    assert elisa["table"] == {"true_positives": 98, "false_negatives": 21, "false_positives": 54, "true_negatives": 147}
    assert (elisa["sensitivity"]["lower"], elisa["sensitivity"]["upper"]) == approx(binomtest(98, 119).proportion_ci())
    assert method["tests"]["culture"]["sensitivity"]["by_construction"]


def test_estimates_that_are_100_percent_by_construction_are_marked():
    result = run_classical_job(MELIOIDOSIS, "any_positive", "all_positive", "majority")
    marked = {
        name: {
            kind for kind, figure in method["tests"]["ELISA"].items() if "by_construction" in figure.get("all", figure)
        }
        for name, method in result["methods"].items()
    }
    assert marked == {"any_positive": {"specificity", "ppv"}, "all_positive": {"sensitivity", "npv"}, "majority": set()}
    assert [get_prevalence(result, name) for name in marked] == [260 / 320, 69 / 320, 164 / 320]
    assert get_severities(result) == {"by_construction": "info"}


def test_bootstrap_limits_of_a_proportion_are_near_the_exact_ones():
    figure = run_classical_job(MELIOIDOSIS, "majority", resamples=5000)["methods"]["majority"]["prevalence"]["all"]
    assert (figure["lower"], figure["upper"]) == approx(binomtest(164, 320).proportion_ci(), abs=0.005)
    assert (
        run_classical_job(MELIOIDOSIS, "majority", resamples=0)["methods"]["majority"]["prevalence"]["all"]["lower"]
        is None
    )


def test_an_observed_100_percent_keeps_an_interval():
    figure = run_classical_job(FOUR, "majority")["methods"]["majority"]["tests"]["B"]["sensitivity"]
    assert figure == approx({"estimate": 1, "lower": binomtest(48, 48).proportion_ci().low, "upper": 1})


def test_ties_k_and_components_change_the_rule():
    assert get_prevalence(run_classical_job(FOUR, "majority"), "majority") == 0.48
    assert get_prevalence(run_classical_job(FOUR, "majority", tie="negative"), "majority") == 0.40
    assert get_prevalence(run_classical_job(FOUR, "at_least_k", k=4), "at_least_k") == 0.30
    result = run_classical_job(FOUR, "any_positive", components=["C", "D"])
    assert get_prevalence(result, "any_positive") == 0.40
    assert result["methods"]["any_positive"]["tests"]["A"]["specificity"]["estimate"] == 48 / 60


def test_a_test_can_be_evaluated_against_only_the_others():
    result = run_classical_job(FOUR, "any_positive", exclude_judged_test=True)
    assert get_accuracies(result["methods"]["any_positive"], "specificity") == [48 / 52, 1, 1, 1]
    assert "by_construction" not in get_severities(result)


def test_a_subject_with_a_missing_result_counts_where_the_rule_is_decided():
    table = make_data("ABC", all={"+++": 14, "---": 150, "++?": 3, "+-?": 2, "--?": 4, "???": 1})
    result = run_classical_job(table, "any_positive", "majority", "all_positive")
    classified = {name: list(method["classified"]["all"].values()) for name, method in result["methods"].items()}
    assert classified == {"any_positive": [19, 150, 5], "majority": [17, 154, 3], "all_positive": [14, 156, 4]}
    assert get_prevalence(result, "any_positive") == 19 / 169
    assert get_accuracies(result["methods"]["any_positive"], "sensitivity") == [1, 17 / 19, 1]
    assert get_severities(result)["undecided_subjects"] == "warning"


def test_a_reference_run_mostly_on_positives_is_withheld_but_one_missing_at_random_is_not():
    complete = {"++": 80, "+-": 20, "-+": 20, "--": 280}
    selective = run_classical_job(make_data("AB", all={**complete, "-?": 600}), "reference", reference="B")
    assert get_severities(selective)["undecided_subjects"] == "error"
    assert selective["methods"]["reference"] is None
    make_random_missingness = run_classical_job(
        make_data("AB", all={**complete, "+?": 50, "-?": 150}), "reference", reference="B"
    )
    assert make_random_missingness["methods"]["reference"]["tests"]["A"]["sensitivity"]["estimate"] == 0.8


def test_a_composite_of_uninformative_tests_is_withheld():
    result = run_classical_job(
        make_data("ABC", all=compute_expected_counts(0.5, [0.5] * 3, [0.5] * 3, 400)), "majority"
    )
    assert get_finding(result, "no_latent_classes")["severity"] == "error"
    assert result["methods"]["majority"] is None
    assert get_accuracies(result["unreliable_methods"]["majority"], "sensitivity") == [0.75] * 3


def test_a_dataset_too_small_to_show_agreement_keeps_its_composite():
    result = run_classical_job(make_data("ABC", all={"+++": 2, "++-": 1, "-+-": 1, "--+": 1, "---": 5}), "any_positive")
    assert result["methods"]["any_positive"]["prevalence"]["all"]["estimate"] == 0.5


def test_predictive_values_are_by_population_and_on_request_above_fifty():
    two = make_data("AB", x={"++": 9, "+-": 1, "--": 10}, y={"++": 1, "+-": 3, "--": 30}, z={"--": 5})
    ppv = run_classical_job(two, "reference", reference="B")["methods"]["reference"]["tests"]["A"]["ppv"]
    assert {name: figure["estimate"] for name, figure in ppv.items()} == {"x": 0.9, "y": 0.25, "z": None}
    many = make_data("AB", **{f"herd {k}": {"++": 3, "+-": 1, "--": 6} for k in range(51)})
    for reporting, expected in ({}, 0), ({"per_population": True}, 51):
        test = run_classical_job(many, "majority", reporting=reporting)["methods"]["majority"]["tests"]["B"]
        assert (len(test["ppv"]), test["sensitivity"]["estimate"]) == (expected, 0.75)


def test_without_methods_the_default_and_implied_methods_are_run():
    result = run_job({"analysis": "classical", **MELIOIDOSIS, "k": 2, "bootstrap": {"resamples": 0}})
    assert result["methods"].keys() == {"latent_class", "majority", "all_positive", "any_positive", "at_least_k"}


@pytest.mark.parametrize(
    ("options", "path", "expected_text"),
    [
        ({"methods": ["reference"]}, "reference", "Name the test"),
        ({"methods": ["reference"], "reference": "a"}, "reference", 'Did you mean "A"'),
        ({"methods": ["at_least_k"]}, "k", "from 1 to 4"),
        ({"k": 4, "exclude_judged_test": True}, "k", "from 1 to 3"),
        ({"methods": ["majority"], "k": 2}, "k", "at_least_k"),
        ({"methods": ["bayesian"]}, "methods/0", "Unknown"),
        ({"components": ["A"], "exclude_judged_test": True}, "exclude_judged_test", "No component"),
        ({"bootstrap": {"resamples": 10**6}}, "bootstrap/resamples", "100,000"),
        ({"sampler": {}}, "sampler", "Unknown key"),
    ],
)
def test_inconsistent_options_are_rejected_at_their_field(options, path, expected_text):
    assert expected_text in get_validation_errors({"analysis": "classical", **FOUR, **options})[path]
