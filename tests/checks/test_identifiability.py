from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from benchmarks.simulation import make_blank_study, make_random_missingness, remove_results, simulate_study
from goldless.checks.design.identifiability import compute_identifiability
from goldless.checks.design.remedies import find_remedies
from goldless.checks.design.runner import check_design
from goldless.checks.fields import make_pointer
from goldless.checks.findings import is_usable
from goldless.data.dataset import Dataset
from goldless.models.dependence import INDEPENDENCE, Covariance, RandomEffect, Structure
from tests.support.fitting import (
    HUI_WALTER,
    PREGNANCY,
    THREE_TESTS,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    make_study,
)

BOTH_CLASSES = Structure("fixed_effect", (Covariance((0, 1), "diseased"), Covariance((0, 1), "healthy")))
REFLEX = "a:0.=200 a:10=15 a:11=40 b:0.=100 b:10=25 b:11=140"
KNOWN_A = {"sensitivity": {"A": make_beta_prior(100, 12)}, "specificity": {"A": make_beta_prior(100, 6)}}


def make_complete_study(test_count, population_count, structure=INDEPENDENCE):
    study = make_blank_study(test_count, population_count, structure)
    rows = np.arange(population_count), np.zeros((population_count, test_count))
    return replace(study, dataset=Dataset.from_rows(study.dataset.tests, study.dataset.populations, *rows))


def count_dimensions(study):
    identifiability = compute_identifiability(study)
    return identifiability.degrees_of_freedom, identifiability.parameters, identifiability.rank


def make_random_effects(*terms):
    return Structure("random_effect", terms)


@pytest.mark.parametrize(
    ("test_count", "population_count", "structure", "expected"),
    [
        (1, 1, INDEPENDENCE, (1, 3, 1)),
        (1, 1000, INDEPENDENCE, (1000, 1002, 1000)),
        (2, 1, INDEPENDENCE, (3, 5, 3)),
        (2, 2, INDEPENDENCE, (6, 6, 6)),
        (3, 1, INDEPENDENCE, (7, 7, 7)),
        (2, 3, BOTH_CLASSES, (9, 9, 7)),
        (2, 10, BOTH_CLASSES, (30, 16, 14)),
        (3, 2, BOTH_CLASSES, (14, 10, 10)),
        # Four tests with a pair in both classes are three independent blocks; two pairs leave only two.
        (4, 1, BOTH_CLASSES, (15, 11, 11)),
        (
            4,
            1,
            make_random_effects(*(RandomEffect(p, c) for p in [(0, 1), (2, 3)] for c in ["diseased", "healthy"])),
            (15, 13, 11),
        ),
        (3, 1, make_random_effects(RandomEffect((0, 1, 2), "diseased")), (7, 8, 7)),
        (
            5,
            1,
            make_random_effects(*(RandomEffect((1, 2, 3, 4), c, "per_test") for c in ["diseased", "healthy"])),
            (31, 19, 19),
        ),
        # Two loadings show only through the one correlation that they give.
        (4, 2, make_random_effects(RandomEffect((0, 1), "diseased", "per_test")), (30, 12, 11)),
        (16, 1, make_random_effects(RandomEffect((0, 1), "healthy", "per_test")), (2**16 - 1, 35, 34)),
        (20, 1, make_random_effects(RandomEffect(tuple(range(20)), "diseased", "per_test")), (2**20 - 1, 61, 61)),
        (
            6,
            2,
            Structure("fixed_effect", tuple(Covariance(p, "diseased") for p in combinations(range(6), 2))),
            (126, 29, 29),
        ),
        (20, 1000, INDEPENDENCE, (1000 * (2**20 - 1), 1040, 1040)),
        (64, 2, INDEPENDENCE, (2**53 - 1, 130, 130)),
    ],
)
def test_rank_of_complete_designs(test_count, population_count, structure, expected):
    assert count_dimensions(make_complete_study(test_count, population_count, structure)) == expected


@pytest.mark.parametrize(
    ("cells", "priors", "expected"),
    [
        (REFLEX, {}, (4, 6, 4)),
        (f"{REFLEX} c:0.=10 c:10=5 c:11=90", {}, (6, 7, 5)),
        (f"{REFLEX} a:00=20 a:01=2 b:00=9 b:01=3", {}, (6, 6, 6)),
        ("00.=200 11.=80 101=9 100=12 011=7 010=8", {}, (5, 7, 5)),
        ("00.=9 11.=9 0.0=9 1.1=9 .00=9 .11=9", {}, (6, 7, 6)),
        (PREGNANCY, {"sensitivity": {"A": make_fixed_prior(1)}, "specificity": {"A": make_fixed_prior(1)}}, (3, 3, 3)),
        (PREGNANCY, {"specificity": {"A": make_fixed_prior(1), "B": make_fixed_prior(1)}}, (3, 3, 3)),
        (THREE_TESTS, {"prevalence": {"all": make_fixed_prior(0)}}, (7, 6, 3)),
        ("a:0=90 a:1=5 b:1=70 b:0=9", {"prevalence": {"a": make_fixed_prior(0), "b": make_fixed_prior(1)}}, (2, 2, 2)),
        (HUI_WALTER, {"prevalence": {"a": make_fixed_prior(0.3), "b": make_fixed_prior(0.3)}}, (6, 4, 3)),
    ],
)
def test_rank_respects_what_was_run_and_what_is_fixed(cells, priors, expected):
    assert count_dimensions(make_study(cells, priors=priors)) == expected


def test_many_tests_with_randomly_missing_results_are_identified():
    rng = np.random.default_rng(1)
    study, _ = simulate_study([0.3], [0.8] * 14, [0.9] * 14, 300, rng)
    assert compute_identifiability(remove_results(study, make_random_missingness(0.4), rng)).is_full_rank


def test_only_the_undetermined_parameters_are_named():
    identifiability = compute_identifiability(
        make_study(THREE_TESTS, priors={"prevalence": {"all": make_fixed_prior(0)}})
    )
    assert identifiability.undetermined == ("sensitivity[A]", "sensitivity[B]", "sensitivity[C]")
    assert compute_identifiability(make_study(f"{THREE_TESTS} x:...=4")).undetermined == ("prevalence[x]",)


def test_a_pooled_population_without_results_is_identified_by_the_others():
    identifiability = compute_identifiability(make_study(f"{THREE_TESTS} x:...=4", priors={"pooling": True}))
    assert identifiability.identified
    assert not identifiability.is_full_rank


@pytest.mark.parametrize(
    ("priors", "prior_count"),
    [
        ({}, 2),
        ({"default": make_beta_prior(2, 2)}, 2),
        ({"sensitivity": {"A": make_beta_prior(100, 12)}}, 1),
        (KNOWN_A, 0),
    ],
)
def test_only_informative_priors_count_as_known(priors, prior_count):
    assert compute_identifiability(make_study(PREGNANCY, priors=priors)).priors_needed == prior_count


def test_an_undetermined_dependence_term_needs_a_test_with_both_accuracies_known():
    model = make_dependent_model("fixed_effect", ("AB", "both"))
    assert compute_identifiability(make_study(PREGNANCY, priors=KNOWN_A, model=model)).identified
    crossed = {"sensitivity": {"A": make_beta_prior(100, 12)}, "specificity": {"B": make_beta_prior(100, 6)}}
    assert not compute_identifiability(make_study(PREGNANCY, priors=crossed, model=model)).identified


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (make_complete_study(2, 1), ["Give informative priors", "Add a population", "Run one more test"]),
        (make_complete_study(1, 1), ["Give informative priors", "Run two more tests"]),
        (make_complete_study(2, 3, BOTH_CLASSES), ["Give informative priors", "Run one more test", "Model fewer"]),
        (make_study(REFLEX), ["Give informative priors", "Run every test on a sample", "Run one more test"]),
        (make_complete_study(2, 2), []),
    ],
)
def test_only_sufficient_remedies_are_offered(study, expected):
    offered = find_remedies(study, compute_identifiability(study))
    assert len(offered) == len(expected)
    assert all(map(str.startswith, offered, expected, strict=True))


@pytest.mark.parametrize(
    ("test_count", "population_count", "expected"),
    [(2, 2, False), (2, 10, False), (3, 1, False), (3, 2, True), (4, 1, True), (20, 1, True)],
)
def test_residual_degrees_of_freedom_do_not_always_make_dependence_testable(test_count, population_count, expected):
    codes = {finding.code for finding in check_design(make_complete_study(test_count, population_count)).findings}
    assert ("dependence_untestable" not in codes) is expected


STRONGYLOIDES = "11=38 10=2 01=87 00=35"
PLAUSIBLE_PRIORS = {
    ("sensitivity", "A"): make_beta_prior(30, 20),
    ("specificity", "A"): make_beta_prior(95, 5),
    ("sensitivity", "B"): make_beta_prior(90, 10),
    ("specificity", "B"): make_beta_prior(30, 20),
    ("prevalence", "all"): make_beta_prior(20, 30),
}


def test_the_advice_names_exactly_the_pairs_of_priors_that_identify_the_model():
    advice = check_design(make_study(STRONGYLOIDES)).identifiability.remedies[0]
    sufficient_count = 0
    for pair in combinations(PLAUSIBLE_PRIORS, 2):
        priors = {}
        for block_name, label in pair:
            priors.setdefault(block_name, {})[label] = PLAUSIBLE_PRIORS[block_name, label]
        is_sufficient = is_usable(check_design(make_study(STRONGYLOIDES, priors=priors)).findings)
        assert (" and ".join(f"{block_name}[{label}]" for block_name, label in pair) in advice) is is_sufficient
        sufficient_count += is_sufficient
    assert sufficient_count == 8


def test_the_advice_mentions_a_prior_that_is_too_wide_and_points_at_the_priors():
    priors = {"sensitivity": {"A": make_beta_prior(30, 20)}, "specificity": {"B": make_beta_prior(4.1, 1.76)}}
    priors["sensitivity"]["B"] = make_beta_prior(3, 1)
    finding = check_design(make_study(STRONGYLOIDES, priors=priors)).findings[0]
    assert "too wide to count: sensitivity[B] (standard deviation 0.194)." in finding.message
    assert finding.fields == ("/priors/prevalence/all", "/priors/sensitivity/B", "/priors/specificity/A")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((5, 15), (12, 8), ["sensitivity[B]"]),
        ((30, 20), (30, 20), ["sensitivity[B]"]),
        ((3, 27), (25, 5), ["sensitivity[A]"]),
        ((20, 5), (20, 5), []),
        ((4.44, 13.31), (21.96, 5.49), []),
    ],
)
def test_a_sensitivity_below_the_rate_of_positives_does_not_identify_the_model(first, second, expected):
    priors = {"sensitivity": {"A": make_beta_prior(*first), "B": make_beta_prior(*second)}}
    findings = check_design(make_study(STRONGYLOIDES, priors=priors)).findings
    assert [name for each in findings if each.code == "not_identified" for name in each.parameters] == expected


def test_a_pointer_escapes_a_slash_in_a_name():
    assert make_pointer("priors", "sensitivity", "IgM/IgG ~1") == "/priors/sensitivity/IgM~1IgG ~01"
