"""Comparing models, priors and parts of the data."""

import numpy as np
import pytest
from pytest import approx

from goldless.analyses.dispatch import run_analysis
from goldless.analyses.precheck import precheck_models
from goldless.analyses.ranking import Candidate, check_elpd_reliability, check_model_sensitivity, rank_candidates
from goldless.examples import load_example
from goldless.progress import ignore_progress
from goldless.results.serialization import dump_result
from goldless.results.summary import Summary
from goldless.schemas.job import load_job
from goldless.study.describe import describe_priors, describe_structure
from goldless.study.subsets import drop_population, drop_test
from goldless.summaries.estimands import EstimandKey, list_estimands
from goldless.summaries.information_criteria import PredictiveScores
from tests.support.analyses import compute_expected_counts, get_finding, get_severities, make_data, run_job
from tests.support.validation import get_validation_errors

SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 1000}
INDEPENDENCE = {"plain": {"type": "independence"}}
SENSITIVITY, SPECIFICITY = [0.9, 0.8, 0.7, 0.85], [0.95, 0.9, 0.98, 0.85]
THREE_TESTS = make_data("ABC", all=compute_expected_counts(0.3, SENSITIVITY[:3], SPECIFICITY[:3], 500))
PAIRED = {"type": "fixed_effect", "dependence": [{"tests": ["A", "B"], "class": "both"}]}


def make_job(table, models=INDEPENDENCE, **options):
    return {"analysis": "compare", **table, "models": models, "sampler": SAMPLER, **options}


@pytest.fixture(scope="module")
def melioidosis():
    return run_job({**load_example("compare"), "sampler": {**SAMPLER, "target_ess": 2000}})


def test_the_melioidosis_models_rank_as_published(melioidosis):
    """Limmathurotsakul et al. 2010: models 3, 2, 1 and 0."""
    ranking = melioidosis["ranking"]
    assert [row["name"] for row in ranking] == ["all serology", "IHA with IgG", "IHA with IgM", "independence"]
    assert [row["dic"] for row in ranking[1:]] == approx([198.7, 219.4, 233.1], abs=1)
    assert ranking[0]["aic"] == approx(170.5, abs=1)
    assert ranking[3]["elpd_difference"] == approx(ranking[3]["elpd_loo"] - ranking[0]["elpd_loo"])
    assert melioidosis["best"] == "all serology"


def test_the_spread_spans_the_supported_models_only(melioidosis):
    spread = melioidosis["spread"]
    assert spread["models"] == [row["name"] for row in melioidosis["ranking"] if row["supported"]]
    assert "independence" not in spread["models"]
    own = [melioidosis["models"][name]["estimates"]["tests"]["IHA"]["specificity"] for name in spread["models"]]
    entry = spread["tests"]["IHA"]["specificity"]
    assert [entry["lowest"], entry["highest"]] == approx(sorted(each["median"] for each in own))
    assert entry["upper"] == approx(max(each["upper"] for each in own))


def make_candidate(name, pointwise, centre=0.5, pareto_k=(0, 0, 0)):
    study = load_job({**make_data("AB", all={"++": 30, "+-": 10, "--": 60})}).request.study
    estimands = dict.fromkeys(list_estimands(study.dataset), Summary(0.5, 0.44, 0.56, 0.5, 0.03))
    estimands[EstimandKey("prevalence", "all")] = Summary(centre, centre - 0.06, centre + 0.06, centre, 0.03)
    elpd, ones = np.array(pointwise), np.ones(3)
    scores = PredictiveScores(elpd, np.array(pareto_k), 0.7 * ones, elpd + 0.1, elpd, ones, elpd - 1)
    return Candidate(name, study, estimands, scores, usable=True)


def test_the_standard_error_is_that_of_the_subjects_paired_differences():
    worse, better = make_candidate("worse", [-1.0, -3.0, -1.1]), make_candidate("better", [-0.9, -2.0, -1.2])
    first, second = rank_candidates([worse, better])
    each = np.repeat(worse.scores.elpd - better.scores.elpd, worse.study.dataset.counts)
    assert (first.candidate, first.difference) == (better, 0)
    assert (second.difference, second.standard_error) == approx((each.sum(), each.std(ddof=1) * 10))


def test_supported_models_that_disagree_are_reported():
    best, near, far = (make_candidate("m", [0, 0, 0], centre) for centre in (0.5, 0.52, 0.6))
    assert check_model_sensitivity([best, near]) == []
    assert check_model_sensitivity([best, near, far])[0].parameters == ("prevalence[all]",)


def test_an_unusable_model_ranks_last_and_stays_out_of_the_spread():
    request = load_job(make_job(THREE_TESTS, {"paired": PAIRED, **INDEPENDENCE})).request
    outcome = run_analysis(request, ignore_progress)
    result = outcome.result
    assert [(row["name"], row["usable"]) for row in result["ranking"]] == [("plain", True), ("paired", False)]
    assert result["verdict"]["usable"] and result["spread"]["models"] == ["plain"]
    assert outcome.draws.names == request.models["plain"].layout.names
    assert len(outcome.usage) == 2


def test_a_comparison_warns_of_a_model_that_cannot_be_estimated_before_and_after_the_run():
    job = make_job(THREE_TESTS, {"paired": PAIRED, **INDEPENDENCE})
    for result in dump_result(precheck_models(load_job(job).request.models)), run_job(job):
        finding = get_finding(result, "models_not_compared")
        assert (finding["severity"], finding["fields"]) == ("warning", ["/models/paired"])
        assert "nothing is compared" in finding["message"]


def test_with_no_usable_model_there_is_no_spread_and_no_refit():
    result = run_job(make_job(make_data("AB", all={"++": 38, "+-": 2, "-+": 87, "--": 35}), leave_out=["tests"]))
    assert get_severities(result) == {"not_identified": "error", "no_usable_model": "error"}
    assert (result["best"], result["spread"], result["leave_out"]["tests"]) == (None, None, {})


def test_only_priors_that_move_an_estimate_are_reported():
    alternatives = {"flat": {"default": {"beta": [1, 1]}}, "informative": {"sensitivity": {"A": {"beta": [120, 80]}}}}
    result = run_job(make_job(THREE_TESTS, alternative_priors=alternatives))
    flat, informative = result["alternative_priors"].values()
    assert flat["moved"] == [] and "sensitivity[A]" in informative["moved"]
    moved, base = (each["estimates"]["tests"]["A"]["sensitivity"] for each in (informative, result["models"]["plain"]))
    assert moved["shift"] == approx(moved["median"] - base["median"])
    assert "informative" in get_finding(result, "prior_sensitive")["message"]


@pytest.mark.parametrize("sensitivity_in_west", [0.9, 0.5])
def test_leaving_out_populations_shows_whether_accuracy_is_constant(sensitivity_in_west):
    populations = {
        name: compute_expected_counts(prevalence, [sensitivity, *SENSITIVITY[1:]], SPECIFICITY, 800)
        for name, prevalence, sensitivity in (
            ("north", 0.2, 0.9),
            ("south", 0.4, 0.9),
            ("west", 0.5, sensitivity_in_west),
        )
    }
    result = run_job(make_job(make_data("ABCD", **populations), leave_out=["populations"]))
    without_west = result["leave_out"]["populations"]["west"]
    assert without_west["estimates"]["prevalence"].keys() == {"north", "south"}
    assert without_west["estimates"]["tests"]["A"]["sensitivity"]["median"] == approx(0.9, abs=0.01)
    assert without_west["moved"] == ([] if sensitivity_in_west == 0.9 else ["sensitivity[A]"])
    assert ("accuracy_varies" in get_severities(result)) == (sensitivity_in_west != 0.9)


def test_a_design_with_no_redundant_test_reports_constancy_untestable():
    result = run_job(make_job(THREE_TESTS, leave_out=["tests"]))
    assert [refit["estimates"] for refit in result["leave_out"]["tests"].values()] == [None] * 3
    assert get_severities(result)["constancy_untestable"] == "info" and result["verdict"]["usable"]


def test_a_reduced_study_keeps_its_priors_and_dependence():
    table = make_data("ABCD", x={"++++": 5, "+-++": 2, "----": 9}, y={"-+-?": 3})
    groups = [{"tests": ["A", "B"], "class": "healthy"}, {"tests": ["D", "B", "C"], "class": "diseased"}]
    priors = {"sensitivity": {"C": {"fixed": 0.7}}, "prevalence": {"y": {"beta": [2, 3]}}}
    study = load_job(
        {**table, "priors": priors, "model": {"type": "random_effect", "dependence": groups}}
    ).request.study
    rest = drop_test(study, 1)
    assert [term["tests"] for term in describe_structure(rest.structure, rest.dataset.tests)["dependence"]] == [
        ["D", "C"]
    ]
    assert describe_priors(rest)["sensitivity"]["C"] == {"fixed": 0.7}
    assert sorted(rest.dataset.counts) == [3, 7, 9]
    rest = drop_population(study, 0)
    assert describe_priors(rest)["prevalence"] == {"y": {"beta": [2, 3]}}
    assert rest.dataset.to_rows() == table["data"][3:]


def test_a_seed_reproduces_the_comparison_and_progress_is_monotonic():
    reports = []
    document = make_job(THREE_TESTS, alternative_priors={"flat": {"default": {"beta": [1, 1]}}})
    first, second = run_job(document, lambda fraction, stage: reports.append(fraction)), run_job(document)
    assert all(first[key] == second[key] for key in ("ranking", "spread", "alternative_priors"))
    assert reports == sorted(reports) and reports[-1] == 1


@pytest.mark.parametrize(
    ("options", "path", "expected_text"),
    [
        ({"models": {}}, "models", "Give the models"),
        ({"models": {"m": {"type": "auto"}}}, "models/m/type", "run a fit"),
        ({"models": {"m": {"type": "fixed_effect"}}}, "models/m/dependence", "needs the tests"),
        ({"leave_out": ["populations"]}, "leave_out/0", "only one"),
        (
            {"alternative_priors": {"p": {"sensitivity": {"Z": {"fixed": 1}}}}},
            "alternative_priors/p/sensitivity/Z",
            "Unknown",
        ),
    ],
)
def test_inconsistent_options_are_rejected_at_their_field(options, path, expected_text):
    assert expected_text in get_validation_errors(make_job(THREE_TESTS, **options))[path]


@pytest.mark.parametrize(
    ("pareto_k", "deficit", "is_supported", "expected"),
    [
        (0.69, 0.1, False, None),
        (0.9, 0.1, True, "The ranking is not established, so best and other are treated as equally supported"),
        (0.9, 0.5, False, "does not change which models are supported"),
    ],
)
def test_a_model_is_not_excluded_on_an_unreliable_elpd(pareto_k, deficit, is_supported, expected):
    """The 10 subjects of the second cell could lower the best model's ELPD by 10; the other trails by 10 or 50."""
    best, other = (
        make_candidate("best", [-1.0] * 3, pareto_k=(0, pareto_k, 0)),
        make_candidate("other", [-1 - deficit] * 3),
    )
    ranking = rank_candidates([other, best])
    assert [entry.supported for entry in ranking] == [True, is_supported]
    findings = check_elpd_reliability(ranking)
    assert [finding.code for finding in findings] == ["unreliable_elpd"] * bool(expected)
    assert all(expected in finding.message and "10 subjects" in finding.message for finding in findings)
    assert check_elpd_reliability(rank_candidates([best])) == []


def test_a_subject_that_alone_contradicts_a_test_makes_the_elpd_unreliable():
    """With B and C perfect, leaving out A's only false positive changes the posterior of its specificity entirely."""
    data = make_data("ABC", all={"+++": 60, "-++": 15, "---": 400, "+--": 1})
    perfect = {key: {"fixed": 1} for key in "BC"}
    priors = {"sensitivity": perfect, "specificity": {**perfect, "A": {"beta": [1, 0.05]}}}
    models = {"first": {"type": "independence"}, "second": {"type": "independence"}}
    result = run_job(make_job(data, models, priors=priors, acknowledge=["identical_tests", "derived_test"]))
    assert result["ranking"][0]["max_pareto_k"] > 0.7
    assert get_severities(result)["unreliable_elpd"] == "warning"
    assert "1 subject " in get_finding(result, "unreliable_elpd")["message"]
