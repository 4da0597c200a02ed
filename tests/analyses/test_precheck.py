import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless.analyses.precheck import precheck_study
from goldless.data.dataset import Dataset
from goldless.results.serialization import dump_result
from goldless.study import Priors, Study
from tests.support.fitting import (
    HUI_WALTER,
    PREGNANCY,
    THREE_TESTS,
    get_finding,
    get_severities,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    make_study,
)

UNRELATED = " ".join(f"{pattern:03b}=25" for pattern in range(8))
SIMILAR_POPULATIONS = "n:11=60 n:10=19 n:01=22 n:00=199 s:11=62 s:10=21 s:01=20 s:00=197"
REFLEX = "a:0.=200 a:10=15 a:11=40 b:0.=100 b:10=25 b:11=140"
RARE = "00=300 10=2 01=3"
KNOWN_A = {"sensitivity": {"A": make_beta_prior(80, 20)}, "specificity": {"A": make_beta_prior(95, 5)}}
PERFECT_A = {"sensitivity": {"A": make_fixed_prior(1)}, "specificity": {"A": make_fixed_prior(1)}}


def precheck_job(cells, **parts):
    return dump_result(precheck_study(make_study(cells, **parts)))


@pytest.mark.parametrize(
    ("cells", "priors", "expected"),
    [
        (HUI_WALTER, {}, {}),
        (PREGNANCY, {}, {"not_identified": "error"}),
        (PREGNANCY, KNOWN_A, {"prior_driven": "warning"}),
        (PREGNANCY, PERFECT_A, {}),
        ("1=40 0=122", KNOWN_A, {"prior_driven": "warning"}),
        (UNRELATED, {}, {"no_latent_classes": "error"}),
        (UNRELATED, {"specificity": {"A": make_beta_prior(95, 5)}}, {"no_latent_classes": "error"}),
        (UNRELATED, KNOWN_A, {}),
        ("000=6 111=2 100=1 010=1", {}, {"no_latent_classes": "error"}),
        # Three double positives are enough here: the exact p-value is 0.006.
        ("a:01=3 a:00=129 b:11=3 b:01=24 b:00=3", {}, {}),
        # Two tests that are known to work, and unrelated, put nearly everyone in one class.
        ("11=50 10=30 01=15 00=12", {"specificity": {"A": make_fixed_prior(1), "B": make_fixed_prior(1)}}, {}),
        (
            RARE,
            {"sensitivity": {"A": make_beta_prior(80, 20), "B": make_beta_prior(80, 20)}},
            {"prior_driven": "warning"},
        ),
        (
            RARE,
            {"specificity": {"A": make_beta_prior(99, 1), "B": make_beta_prior(99, 1)}},
            {"no_latent_classes": "error", "prior_driven": "warning"},
        ),
        ("000=300", {}, {"no_latent_classes": "error", "constant_test": "warning"}),
        ("000=990 111=4 100=2 010=2 001=2", {}, {}),
        (SIMILAR_POPULATIONS, {}, {"similar_prevalences": "error"}),
        (SIMILAR_POPULATIONS, KNOWN_A, {"similar_prevalences": "warning"}),
        (SIMILAR_POPULATIONS, PERFECT_A, {}),
        (
            "n:11=2000 n:10=700 n:01=700 n:00=6600 s:11=2200 s:10=700 s:01=700 s:00=6400",
            {},
            {"similar_prevalences": "error"},
        ),
        (" ".join(f"{site}:{cell}" for site in "ns" for cell in THREE_TESTS.split()), {}, {}),
        (THREE_TESTS.replace("=", "0="), {}, {"constant_test": "warning"}),
        # A third test that failed, or that tells nothing, leaves in effect two tests in one population.
        ("000=200 100=12 010=15 110=70", {}, {"not_identified": "error", "constant_test": "warning"}),
        ("000=99 100=6 010=8 110=35 001=99 101=6 011=7 111=35", {}, {"not_identified": "error"}),
        ("000=150 001=20 110=15 111=60", {}, {"identical_tests": "error"}),
        ("000=150 001=20 110=15 111=60 1.0=9", {}, {"identical_tests": "error"}),
        ("000=150 001=20 110=15 111=60 100=1", {}, {}),
        ("000=150 001=20 110=4 111=10", {}, {}),
        (REFLEX, {}, {"not_identified": "error"}),
        (f"{REFLEX} a:00=1 b:00=1", {}, {"not_identified": "error"}),
        (f"{REFLEX} a:00=30 a:01=2 b:00=20 b:01=4", {}, {}),
        (
            REFLEX,
            {"sensitivity": {"A": make_beta_prior(90, 10)}, "specificity": {"B": make_beta_prior(98, 2)}},
            {"prior_driven": "warning"},
        ),
    ],
)
def test_findings_before_sampling(cells, priors, expected):
    result = precheck_job(cells, priors=priors)
    assert {code: level for code, level in get_severities(result).items() if level != "info"} == expected
    assert result["verdict"]["usable"] is ("error" not in expected.values())


@pytest.mark.parametrize(
    ("cells", "parts", "expected"),
    [
        (HUI_WALTER, {}, True),
        (THREE_TESTS, {}, True),
        (THREE_TESTS + " b:000=10 b:111=90 b:110=9", {}, False),
        (PREGNANCY, {"priors": PERFECT_A}, False),
        ("1=40 0=122", {}, False),
        (HUI_WALTER, {"model": make_dependent_model("fixed_effect", ("AB", "diseased"))}, False),
    ],
)
def test_untestable_independence_is_mentioned_only_where_it_was_assumed(cells, parts, expected):
    assert ("dependence_untestable" in get_severities(precheck_job(cells, **parts))) is expected


def test_an_unidentified_design_lists_remedies():
    result = precheck_job(PREGNANCY)
    finding = get_finding(result, "not_identified")
    assert finding["parameters"] == result["identifiability"]["undetermined"]
    assert len(result["identifiability"]["remedies"]) == 3
    assert all(remedy in finding["message"] for remedy in result["identifiability"]["remedies"])
    assert result["priors"]["sensitivity"]["A"] == make_beta_prior(0.5, 0.5)


def test_a_population_with_no_results_is_named_as_the_cause():
    result = precheck_job(f"{THREE_TESTS} b:...=5")
    assert get_finding(result, "not_identified")["parameters"] == ["prevalence[b]"]
    assert result["identifiability"]["remedies"][0].startswith("Remove the rows of population b")


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 1), st.lists(st.integers(-1, 1), min_size=3, max_size=3), st.sampled_from([1, 9, 10**9])
        ),
        min_size=1,
        max_size=12,
    )
)
@pytest.mark.filterwarnings("error")
def test_any_dataset_gets_a_consistent_verdict(rows):
    table = Dataset.from_rows("ABC", "12", *zip(*rows, strict=True))
    result = json.loads(
        json.dumps(dump_result(precheck_study(Study(table, Priors.make_default(3, 2)))), allow_nan=False)
    )
    identifiability = result["identifiability"]
    assert identifiability["rank"] <= min(identifiability["parameters"], identifiability["degrees_of_freedom"])
    assert identifiability["priors_needed"] == identifiability["parameters"] - identifiability["rank"]
    assert bool(identifiability["undetermined"]) is not identifiability["identified"]
    assert identifiability["identified"] or not result["verdict"]["usable"]
