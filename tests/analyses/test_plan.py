"""Planning a study by simulation."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from goldless.analyses.plan.findings import check_target_width, check_usable_fraction
from goldless.analyses.plan.simulation import SimulatedStudies
from goldless.analyses.plan.truth import get_true_parameters
from goldless.examples import load_example
from goldless.schemas.job import load_job
from tests.support.analyses import get_finding, get_severities, run_job
from tests.support.validation import get_validation_errors

PLAN = {**load_example("plan"), "sampler": {"seed": 1}}
ASSUMED = PLAN["assume"]
# With A perfect, every figure is a plain proportion, and its interval's width is known.
WITH_GOLD_STANDARD = {
    "analysis": "plan",
    "tests": ["A", "B"],
    "assume": {"prevalence": {"all": 0.25}, "sensitivity": {"B": 0.8}, "specificity": {"B": 0.9}},
    "priors": {"sensitivity": {"A": {"fixed": 1}}, "specificity": {"A": {"fixed": 1}}},
    "sampler": {"seed": 1},
}


def compute_binomial_width(probability, subjects):
    return 2 * 1.96 * (probability * (1 - probability) / subjects) ** 0.5


def test_widths_and_the_size_needed_are_those_of_the_binomial_where_it_applies():
    result = run_job({**WITH_GOLD_STANDARD, "sizes": [1600, 400, 3200], "simulations": 25, "target_width": 0.1})
    assert [row["size"] for row in result["sizes"]] == [400, 1600, 3200]
    for row in result["sizes"]:
        assert row["usable_share"] == 1
        assert row["prevalence"]["all"]["width"] == approx(compute_binomial_width(0.25, row["size"]), rel=0.06)
        assert row["widest"] == row["tests"]["B"]["sensitivity"]["width"]
        assert row["widest"] == approx(compute_binomial_width(0.8, row["size"] / 4), rel=0.06)
    coverage = [
        row["tests"]["B"][kind]["coverage"] for row in result["sizes"] for kind in ("sensitivity", "specificity")
    ]
    assert sum(coverage) / 6 == approx(0.95, abs=0.045)
    assert result["size_needed"] == 1600
    assert [row["target_share"] for row in result["sizes"]] == [0, 1, 1]
    assert result["provenance"]["backend"] == "numpy"


def test_two_tests_assumed_to_be_perfect_are_not_reported_as_copies():
    perfect = {"A": {"fixed": 1}, "C": {"fixed": 1}}
    job = {**WITH_GOLD_STANDARD, "tests": ["A", "B", "C"], "priors": {"sensitivity": perfect, "specificity": perfect}}
    assert "identical_tests" not in get_severities(run_job({**job, "sizes": [400], "simulations": 8}))


def test_targets_select_the_widths_and_an_unmet_target_suggests_a_size():
    job = {**WITH_GOLD_STANDARD, "sizes": [400], "simulations": 8, "target_width": 0.1}
    assert run_job({**job, "targets": ["specificity[B]"]})["size_needed"] == 400
    missed = run_job(job)
    assert missed["size_needed"] is None and missed["verdict"]["usable"]
    assert get_finding(missed, "target_not_reached")["parameters"] == ["sensitivity[B]"]


def test_a_design_that_no_size_identifies_has_no_size_needed():
    assume = {"prevalence": {"all": 0.3}, "default": 0.9}
    result = run_job({**PLAN, "tests": ["A", "B"], "assume": assume, "simulations": 5, "target_width": 0.99})
    assert get_severities(result)["not_identified"] == "error"
    assert result["size_needed"] is None
    assert result["sizes"][0]["errors"] == {"not_identified": 1}
    assert result["sizes"][0]["prevalence"]["all"]["width"] is None


def test_two_tests_need_populations_that_differ():
    job = {**PLAN, "tests": ["A", "B"], "sizes": [600], "simulations": 5, "target_width": 0.3}
    equal, different = ({"default": 0.9, "prevalence": {"x": 0.2, "y": other}} for other in (0.2, 0.7))
    assert get_severities(run_job({**job, "assume": equal}))["similar_prevalences"] == "error"
    result = run_job({**job, "assume": different})
    assert (result["size_needed"], result["sizes"][0]["subjects"]) == (600, 1200)


def test_a_size_at_which_studies_often_fail_is_not_enough():
    result = run_job({**PLAN, "sizes": [12], "simulations": 12, "target_width": 0.99})
    assert result["sizes"][0]["usable_share"] < 0.8 and result["size_needed"] is None
    assert "often_unusable" in get_severities(result)


def make_studies(usable_count, width=0.3):
    lower = np.zeros((1, usable_count))
    return SimulatedStudies(
        100, 60, lower, lower, lower + width, lower, np.zeros(1), Counter(reversed_test=60 - usable_count), ()
    )


@pytest.mark.parametrize(("usable_count", "expected"), [(0, ["error"]), (8, ["error"]), (30, ["warning"]), (48, [])])
def test_a_plan_is_unusable_if_most_of_its_studies_are(usable_count, expected):
    assert [finding.severity for finding in check_usable_fraction(make_studies(usable_count))] == expected


@pytest.mark.parametrize(("usable_count", "expected_text"), [(40, "No size can be suggested"), (60, "about 930 ")])
def test_a_size_is_suggested_only_from_studies_that_are_nearly_all_usable(usable_count, expected_text):
    studies = make_studies(usable_count, width=0.304)
    [finding] = check_target_width(["sensitivity[A]"], studies, np.array([True]), 0.1)
    assert expected_text in finding.message


def test_ignoring_assumed_dependence_gives_narrow_intervals_and_no_size():
    dependence = [{"tests": ["PCR", "ELISA"], "class": "diseased", "covariance": 0.07}]
    job = {**PLAN, "assume": {**ASSUMED, "dependence": dependence}, "sizes": [5000], "simulations": 6}
    result = run_job({**job, "model": {"type": "independence"}})
    assert result["sizes"][0]["widest"] < 0.2 and result["size_needed"] is None
    assert "sensitivity[PCR]" in get_finding(result, "low_coverage")["parameters"]

    modelled = run_job({**job, "assume": {**job["assume"], "prevalence": {"x": 0.1, "y": 0.6}}})
    assert modelled["model"]["type"] == "fixed_effect" and modelled["size_needed"] == 5000
    covariance = modelled["sizes"][0]["dependence"]["covariance[PCR,ELISA,diseased]"]
    assert (covariance["assumed"], covariance["bias"]) == approx((0.07, 0), abs=0.01)


def test_a_seed_reproduces_each_size_independently_and_progress_is_monotonic():
    reports = []
    both = run_job({**PLAN, "sizes": [200, 300], "simulations": 3}, lambda fraction, stage: reports.append(fraction))
    assert run_job({**PLAN, "sizes": [300], "simulations": 3})["sizes"] == both["sizes"][1:]
    assert reports == sorted(reports) and len(reports) == 7


def test_the_backend_can_be_chosen():
    assert load_job({**PLAN, "sampler": {"backend": "cmdstan"}}).request.sampler.backend == "cmdstan"


@pytest.mark.parametrize(
    ("options", "path", "expected_text"),
    [
        ({"assume": {**ASSUMED, "sensitivity": {"PCR": 0.9}}}, "assume/sensitivity/ELISA", "Give the sensitivity"),
        ({"assume": {"default": 0.4}}, "assume", "no better than chance"),
        ({"priors": {"specificity": {"culture": {"fixed": 1}}}}, "assume/specificity/culture", "fix this at 1"),
        ({"model": {"type": "auto"}}, "model/type", "one model"),
        ({"targets": ["sensitivity[pcr]"]}, "targets/0", "Did you mean"),
        ({"simulations": 10_000}, "simulations", "at most 6,666"),
        ({"data": []}, "data", "Unknown key"),
    ],
)
def test_inconsistent_options_are_rejected_at_their_field(options, path, expected_text):
    assert expected_text in get_validation_errors({**PLAN, **options})[path]


@pytest.mark.parametrize("sign", [1, -1])
def test_negative_assumed_loadings_are_fitted_as_signed_with_the_first_positive(sign):
    loadings = {"PCR": sign * 1.0, "ELISA": sign * -0.5}
    dependence = [{"tests": ["PCR", "ELISA"], "class": "diseased", "loadings": loadings}]
    request = load_job({**PLAN, "assume": {**ASSUMED, "dependence": dependence}}).request
    assert request.study.structure.terms[0].loadings == "signed"
    assert get_true_parameters(request).tolist() == [1, -0.5]
