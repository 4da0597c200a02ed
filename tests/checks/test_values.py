from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from benchmarks.calibration.values import SOUND, Scenario, add_derived_test
from benchmarks.simulation import make_random_missingness, make_sparse_missingness
from goldless.analyses.dispatch import run_analysis
from goldless.checks.design.runner import check_design, check_values
from goldless.checks.values.rule_evidence import compute_class_evidence, compute_upper_tail
from goldless.checks.values.rule_search import find_derivations
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job
from goldless.study import Priors, Study
from tests.support.fitting import HUI_WALTER, MELIOIDOSIS, PREGNANCY, THREE_TESTS, make_job, make_study

COPIED = "000=222 010=9 101=10 111=9"
EITHER = "000=335 011=76 101=75 111=114"
MODERATE = {"sensitivity": (0.7, 0.85), "specificity": (0.85, 0.95)}


def get_severities(study):
    study = make_study(study) if isinstance(study, str) else study
    return {finding.code: finding.severity for finding in check_values(study)}


def find_last_derivation(study):
    [derivation] = find_derivations(study.dataset, [len(study.dataset.tests) - 1])
    return derivation


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("11=15 00=3", True),
        ("11=14 00=900", False),
        ("11=200 10=1 01=1 00=90", True),
        ("11=199 10=1 01=1 00=90", False),
        ("11=15 00=50 1.=7 0.=20 .1=6 .0=22", True),
        ("0.=200 11=40", False),
    ],
)
def test_identical_tests_need_15_positives_and_at_most_1_percent_of_disagreements(cells, expected):
    assert (get_severities(cells).get("identical_tests") == "error") is expected


def test_a_copy_is_named_with_its_counts_and_gives_one_finding():
    [finding] = check_values(make_study(COPIED))
    assert "A with C (both positive in 19 subjects, different in 0)" in finding.message
    assert finding.parameters == ("sensitivity[A]", "specificity[A]", "sensitivity[C]", "specificity[C]")


@pytest.mark.parametrize(("cells", "code"), [(COPIED, "identical_tests"), (EITHER, "derived_test")])
def test_acknowledging_a_code_makes_only_that_code_a_warning(cells, code):
    study = make_study(cells)
    other_codes = frozenset({"identical_tests", "derived_test"} - {code})
    assert get_severities(replace(study, acknowledged=other_codes))[code] == "error"
    assert get_severities(replace(study, acknowledged=frozenset({code})))[code] == "warning"


def test_other_errors_cannot_be_acknowledged():
    study = replace(make_study(PREGNANCY), acknowledged=frozenset({"not_identified"}))
    assert [f.severity for f in check_design(study).findings if f.code == "not_identified"] == ["error"]


@pytest.mark.parametrize("analysis", [{}, {"analysis": "classical", "methods": ["latent_class", "majority"]}])
@pytest.mark.parametrize(("acknowledge", "expected"), [([], "error"), (["identical_tests"], "warning")])
def test_a_job_reports_and_acknowledges_a_copy(analysis, acknowledge, expected):
    job = make_job(COPIED)
    request = load_job({key: job[key] for key in ("tests", "data")} | analysis if analysis else job).request
    request = replace(request, study=replace(request.study, acknowledged=frozenset(acknowledge)))
    findings = run_analysis(request, ignore_progress).result["verdict"]["findings"]
    assert [finding["severity"] for finding in findings if finding["code"] == "identical_tests"] == [expected]


def test_simulated_data_can_be_exempted():
    study = make_study(COPIED)
    assert "identical_tests" in {finding.code for finding in check_design(study).findings}
    assert "identical_tests" not in {finding.code for finding in check_design(study, include_values=False).findings}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("00=900 10=60 11=100", {"nested_results": "warning"}),
        ("00=900 10=60 11=99", {}),
        ("00=900 10=60 01=1 11=100", {}),
        ("0.=900 10=60 11=100", {}),
        ("00=900 11=100", {"identical_tests": "error"}),
    ],
)
def test_nested_results_need_100_double_positives_and_recorded_negatives(cells, expected):
    assert get_severities(cells) == expected


@pytest.mark.parametrize("cells", [HUI_WALTER, MELIOIDOSIS, PREGNANCY, THREE_TESTS])
def test_published_tables_have_no_finding(cells):
    assert get_severities(cells) == {}


def test_a_negated_copy_is_derived():
    [finding] = check_values(make_study("001=222 011=9 100=10 110=9"))
    assert (finding.code, finding.severity) == ("derived_test", "error")
    assert "C is the opposite of A" in finding.message


@pytest.mark.parametrize(
    ("test_count", "inputs", "k", "quantifier"),
    [
        (2, (0, 1), 1, "any"),
        (2, (0, 1), 2, "all"),
        (3, (0, 1, 2), 2, "at least 2"),
        (7, (1, 3, 4, 6), 3, "at least 3"),
        (20, tuple(range(0, 20, 2)), 1, "any"),
        (20, tuple(range(11)), 2, "at least 2"),
        (63, (5, 40), 1, "any"),
        (63, (0, 17, 62), 2, "at least 2"),
    ],
)
@pytest.mark.parametrize("is_negated", [False, True])
def test_a_rule_of_any_subset_is_recovered(test_count, inputs, k, quantifier, is_negated):
    study = Scenario(test_count, 2000, **MODERATE).simulate(np.random.default_rng(1))
    study = add_derived_test(study, lambda results: (results[:, inputs].sum(axis=1) >= k) != is_negated)
    derivation = find_last_derivation(study)
    assert (derivation.inputs, derivation.exception_count) == (inputs, 0)
    assert derivation.negated_inputs == (set(inputs) if is_negated else set())
    assert is_negated or derivation.quantifier == quantifier


def apply_three_valued_or(results):
    return np.where((results == 1).any(axis=1), 1, results.min(axis=1))


@pytest.mark.parametrize(
    "rule",
    [
        apply_three_valued_or,
        lambda results: (results == 1).any(axis=1),
        lambda results: (results != 0).any(axis=1),
        lambda results: np.where((results == MISSING).any(axis=1), MISSING, results.max(axis=1)),
        lambda results: (results != 0).all(axis=1),
    ],
    ids=["unknown", "as negative", "as positive", "propagated", "AND of available"],
)
def test_a_rule_is_found_however_it_treats_missing_inputs(rule):
    study = Scenario(3, 2000, missingness=make_random_missingness(0.15), **MODERATE).simulate(np.random.default_rng(2))
    assert get_severities(add_derived_test(study, lambda results: rule(results[:, :2])))["derived_test"] == "error"


@pytest.mark.parametrize(("k", "quantifier"), [(1, "any"), (2, "most"), (3, "all")])
def test_a_consensus_of_the_available_raters_is_derived(k, quantifier):
    study = Scenario(30, 2000, missingness=make_sparse_missingness(3), **MODERATE).simulate(np.random.default_rng(3))
    derivation = find_last_derivation(add_derived_test(study, lambda results: (results == 1).sum(axis=1) >= k))
    assert derivation.quantifier == quantifier


def test_the_outcome_of_a_tie_breaker_algorithm_is_derived():
    assert get_severities("00.0=1200 11.1=60 1000=90 0100=105 1011=6 0111=7")["derived_test"] == "error"


@pytest.mark.parametrize(("exception_count", "expected"), [(2, True), (3, False)])
def test_exceptions_are_tolerated_up_to_1_percent_of_the_rarer_result(exception_count, expected):
    assert ("derived_test" in get_severities(f"{EITHER} 100={exception_count}")) is expected


def test_agreement_with_the_majority_of_accurate_tests_is_expected():
    cells = "0000=180 1000=3 0100=2 0010=4 1111=90 0111=3 1011=4 1101=2"
    assert get_severities(cells) == {}


def test_a_confirmation_of_any_positive_is_not_an_and():
    assert "derived_test" not in get_severities("00.=5000 100=60 010=70 111=200")


def test_a_large_dataset_is_searched_on_a_sample():
    study = Scenario(20, 20_000, **MODERATE).simulate(np.random.default_rng(4))
    derivation = find_last_derivation(add_derived_test(study, lambda results: results[:, :3].sum(axis=1) >= 2))
    assert derivation.inputs == (0, 1, 2)
    assert derivation.subject_count == pytest.approx(4000, rel=0.1)


def test_sound_studies_are_seldom_called_derived():
    rng = np.random.default_rng(5)
    studies = [scenario.simulate(rng) for scenario in SOUND.values() if scenario.test_count <= 10 for _ in range(30)]
    assert sum("derived_test" in get_severities(study) for study in studies) <= 0.01 * len(studies)


@pytest.mark.parametrize(("both", "first_only", "second_only"), [(33, 25, 9), (10, 6, 6), (114, 75, 76)])
def test_the_evidence_for_an_or_approximates_fishers_exact_test(both, first_only, second_only):
    errors, counts = np.array([[0, 0], [0, 1], [1, 0]], dtype=np.int8), np.array([both, first_only, second_only])
    evidence = compute_class_evidence(errors, counts, np.full(3, 2), np.ones((1, 2), dtype=bool))
    assert evidence == pytest.approx(-hypergeom.logpmf(0, counts.sum(), first_only, second_only), abs=0.3)


def test_the_upper_tail_equals_a_sum_over_outcomes():
    probabilities = np.array([0.1, 0.0, 0.7, 0.4])
    outcomes = np.array(list(product([0, 1], repeat=4)))
    weights = np.where(outcomes, probabilities, 1 - probabilities).prod(axis=1)
    expected = [weights[outcomes.sum(axis=1) >= k].sum() for k in range(5)]
    assert compute_upper_tail(np.tile(probabilities, (5, 1)), np.arange(5)) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.tuples(st.lists(st.integers(-1, 1), min_size=4, max_size=4), st.sampled_from([1, 7, 40, 10**8])),
        min_size=1,
        max_size=12,
    )
)
def test_a_reported_rule_has_at_most_1_percent_of_exceptions(rows):
    dataset = Dataset.from_rows("ABCD", "1", 0, *zip(*rows, strict=True))
    derivations = list(find_derivations(dataset, range(4)))
    assert all(100 * each.exception_count <= each.subject_count for each in derivations)
    codes = [finding.code for finding in check_values(Study(dataset, Priors.make_default(4, 1)))]
    assert len(codes) == len(set(codes))


def test_a_right_to_left_name_is_isolated_from_the_counts_beside_it():
    study = make_study("000=200 111=100 001=20 110=30")
    study = replace(study, dataset=replace(study.dataset, tests=("\u05d0", "B", "C")))
    assert "\u2068\u05d0\u2069 with B" in check_values(study)[0].message
