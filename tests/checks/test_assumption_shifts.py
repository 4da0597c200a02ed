import re

import numpy as np
import pytest
from scipy.optimize import fsolve
from scipy.special import expit, logit

from tests.support.fitting import (
    HUI_WALTER,
    PREGNANCY,
    THREE_TESTS,
    get_finding,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    run_fit_job,
)

NAMES = [
    f"{block}[{label}]"
    for block, labels in [("prevalence", "ab"), ("sensitivity", "AB"), ("specificity", "AB")]
    for label in labels
]
TRUTH = np.array([0.15, 0.55, 0.85, 0.75, 0.9, 0.96])


def compute_probabilities(point, covariance_class=None, varying=None):
    """Return (populations, 2, 2), with the positive result first. `varying` is (class, test)."""
    prevalence, total = point[:2], np.zeros((2, 2, 2))
    for index, (weight, base) in enumerate([(prevalence, point[2:4]), (1 - prevalence, 1 - point[4:])]):
        positive = np.tile(base, (2, 1))
        if varying and varying[0] == index:
            shift = np.log(2) * (prevalence - weight @ prevalence / weight.sum()) / np.ptp(prevalence)
            positive[:, varying[1]] = expit(logit(base[varying[1]]) + shift)
        covariance = 0.25 * (base.min() - base.prod()) * (covariance_class == index)
        for k, (a, b) in enumerate(positive):
            total[k] += weight[k] * (np.outer([a, 1 - a], [b, 1 - b]) + covariance * np.array([[1, -1], [-1, 1]]))
    return total


@pytest.fixture(scope="module")
def result():
    counts = np.round(20_000 * compute_probabilities(TRUTH)).astype(int)
    cells = " ".join(f"{'ab'[k]}:{1 - i}{1 - j}={count}" for (k, i, j), count in np.ndenumerate(counts))
    return run_fit_job(cells, sampler={"target_ess": 4000})


@pytest.mark.parametrize(
    ("phrase", "violation"),
    [
        ("in the diseased", {"covariance_class": 0}),
        ("in the healthy", {"covariance_class": 1}),
        ("sensitivity of A", {"varying": (0, 0)}),
        ("sensitivity of B", {"varying": (0, 1)}),
        ("specificity of A", {"varying": (1, 0)}),
        ("specificity of B", {"varying": (1, 1)}),
    ],
)
def test_shifts_match_the_exact_solution_under_the_violation(result, phrase, violation):
    def compute_residuals(point):
        return (compute_probabilities(point, **violation) - compute_probabilities(TRUTH)).reshape(2, 4)[:, :3].ravel()

    expected = fsolve(compute_residuals, TRUTH) - TRUTH
    [shifts] = [each["shifts"] for each in result["estimates"]["assumption_shifts"] if phrase in each["violation"]]
    assert [shifts[name] for name in NAMES] == pytest.approx(expected, abs=0.1 * np.abs(expected).max())


def test_shifts_in_a_small_study_approximate_a_refit_of_the_violated_model():
    cells = "a:11=30 a:10=12 a:01=15 a:00=143 b:11=55 b:10=20 b:01=18 b:00=107"
    options = {"sampler": {"target_ess": 4000}}
    # A beta prior this narrow fixes the covariance at a quarter of its maximum.
    model = make_dependent_model("fixed_effect", ("AB", "diseased"), positive=True, beta=[250, 750])
    original, refit = (run_fit_job(cells, **options, **parts)["estimates"] for parts in ({}, {"model": model}))
    shifts = original["assumption_shifts"][0]["shifts"]
    for test in "AB":
        before, after = (each["tests"][test]["sensitivity"]["mean"] for each in (original, refit))
        assert after - before < -0.03
        assert shifts[f"sensitivity[{test}]"] == pytest.approx(after - before, rel=0.25)


def test_the_finding_quotes_the_largest_shift_of_each_assumption(result):
    finding = get_finding(result, "dependence_untestable")
    assert "same sensitivity and specificity in every population" in finding["message"]
    entries = result["estimates"]["assumption_shifts"]
    largest = [
        max(abs(shift) for each in entries if each["assumption"] == assumption for shift in each["shifts"].values())
        for assumption in ("independence", "equal_accuracy")
    ]
    quoted = re.findall(r"by about (\d\.\d+)", finding["message"])
    assert list(map(float, quoted)) == pytest.approx(largest, abs=0.0005)


def test_a_withheld_result_quotes_no_shift():
    result = run_fit_job(HUI_WALTER, sampler={"draws": 20})
    assert result["estimates"] is None
    finding = get_finding(result, "dependence_untestable")
    assert not re.search(r"\d", finding["message"])
    assert finding["parameters"] == []


def test_one_population_has_only_the_covariances():
    result = run_fit_job(
        PREGNANCY,
        priors={"sensitivity": {"A": make_beta_prior(100, 12)}, "specificity": {"A": make_beta_prior(100, 6)}},
    )
    assert [each["assumption"] for each in result["estimates"]["assumption_shifts"]] == ["independence"] * 2


def test_a_perfect_specificity_cannot_covary_or_vary():
    entries = run_fit_job(HUI_WALTER, priors={"specificity": {"A": make_fixed_prior(1)}})["estimates"][
        "assumption_shifts"
    ]
    assert len(entries) == 4
    assert not any(re.search("healthy|specificity of A", each["violation"]) for each in entries)
    assert all("specificity[A]" not in each["shifts"] for each in entries)


def test_tests_that_trigger_each_other_have_no_shifts():
    priors = {"sensitivity": {"A": make_beta_prior(100, 12)}, "specificity": {"A": make_beta_prior(100, 6)}}
    assert run_fit_job("0.=200 10=15 11=40 .0=150 01=12", priors=priors)["estimates"]["assumption_shifts"] == []


def test_three_tests_have_no_shifts():
    assert run_fit_job(THREE_TESTS)["estimates"]["assumption_shifts"] == []
