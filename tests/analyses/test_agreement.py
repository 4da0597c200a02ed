"""Agreement between pairs of tests."""

import numpy as np
from pytest import approx
from scipy.stats import binomtest

from tests.support.analyses import make_data, run_classical_job


def test_percent_agreement_has_wilson_intervals_and_excludes_only_subjects_missing_from_the_pair():
    table = make_data("ABC", x={"+++": 30, "+-?": 5, "-+-": 4, "---": 100}, y={"++?": 10, "--+": 71, "?++": 9})
    pairs = run_classical_job(table, level=0.9)["agreement"]
    assert [(pair["tests"], pair["subjects"]) for pair in pairs] == [
        (["A", "B"], 220),
        (["A", "C"], 205),
        (["B", "C"], 214),
    ]
    assert pairs[0]["table"] == {"both_positive": 40, "first_only": 5, "second_only": 4, "both_negative": 171}
    proportions = {
        "overall": (211, 220),
        "positive": (40, 44),
        "negative": (171, 176),
        "positive_reversed": (40, 45),
        "negative_reversed": (171, 175),
    }
    for name, (agreeing, subjects) in proportions.items():
        limits = binomtest(agreeing, subjects).proportion_ci(0.9, "wilson")
        assert list(pairs[0][name].values()) == approx([agreeing / subjects, *limits])


def test_kappa_interval_matches_the_bootstrap():
    counts = np.array([400, 150, 50, 900])
    kappa = run_classical_job(make_data("AB", all=dict(zip(("++", "+-", "-+", "--"), counts.tolist(), strict=True))))[
        "agreement"
    ][0]["kappa"]
    a, b, c, d = np.vstack([counts, np.random.default_rng(0).multinomial(1500, counts / 1500, 40_000)]).T
    kappas = 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
    assert kappa["estimate"] == approx(kappas[0])
    assert (kappa["upper"] - kappa["lower"]) / 2 == approx(1.96 * kappas.std(), rel=0.015)


def test_perfect_agreement_keeps_an_interval_and_a_constant_pair_has_no_kappa():
    perfect = run_classical_job(make_data("AB", all={"++": 10, "--": 10}))["agreement"][0]["kappa"]
    assert perfect["estimate"] == perfect["upper"] == 1 and perfect["lower"] < 0.9
    constant = run_classical_job(make_data("AB", all={"--": 10}))["agreement"][0]
    assert constant["kappa"] == constant["positive"] == {"estimate": None, "lower": None, "upper": None}


def test_the_reference_is_the_comparator():
    pair = run_classical_job(make_data("AB", all={"++": 8, "+-": 2, "--": 20}), "reference", reference="A")[
        "agreement"
    ][0]
    assert (pair["tests"], pair["positive"]["estimate"]) == (["B", "A"], 0.8)
