"""The table of estimates includes those of effects, freedom from disease and graded tests."""

from dataclasses import replace

import pytest

import goldless
from goldless.presentation.estimate_table import format_estimates_csv, tabulate_estimates
from goldless.results.effects import CovariateLevel, EffectEstimates, Heterogeneity, PopulationAccuracy
from goldless.results.roc import CutoffEstimates
from goldless.results.summary import Summary
from tests.support.frames import QUICK_FIT, TUBERCULIN_TESTS, load_count_frame

SUMMARY = Summary(0.5, 0.4, 0.6, 0.5, 0.05)


@pytest.fixture(scope="module")
def table():
    result = goldless.fit(load_count_frame(), TUBERCULIN_TESTS, population="site", **QUICK_FIT).details
    tests = result.estimates.tests
    cutoffs = (CutoffEstimates("+", "≥ +", True, SUMMARY, SUMMARY, SUMMARY, None, None, 0.7),)
    by_population = {"school": PopulationAccuracy(SUMMARY, SUMMARY, 555)}
    effect = EffectEstimates(
        on="sensitivity", test="Tine", covariate="HIV", level="yes", reference="no",
        coefficient=SUMMARY, odds_ratio=SUMMARY, probability_positive=0.9,
    )  # fmt: skip
    estimates = replace(
        result.estimates,
        tests={
            "Mantoux": replace(tests["Mantoux"], cutoff="+", auc=SUMMARY, cutoffs=cutoffs),
            "Tine": replace(tests["Tine"], by_population=by_population, heterogeneity=Heterogeneity(SUMMARY)),
        },
        effects=(effect,),
        freedom={"school": 0.25},
        by_covariate={"grade": {"probable": CovariateLevel(12, SUMMARY)}},
    )
    return tabulate_estimates(replace(result, estimates=estimates), derived=False)


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("sensitivity[Mantoux]", {"cutoff": "+"}),
        ("auc[Mantoux]", {"cutoff": None, "median": 0.5}),
        ("cutoffs.sensitivity[Mantoux,+]", {"test": "Mantoux", "cutoff": "+", "probability_best": 0.7}),
        ("by_population.specificity[Tine,school]", {"test": "Tine", "population": "school", "subjects": 555}),
        ("heterogeneity.sensitivity_sd[Tine]", {"quantity": "heterogeneity.sensitivity_sd"}),
        ("effects.odds_ratio[sensitivity,Tine,HIV,yes]", {"test": "Tine", "level": "yes", "reference": "no"}),
        ("freedom[school]", {"population": "school", "mean": 0.25}),
        ("by_covariate.disease_probability[grade,probable]", {"covariate": "grade", "level": "probable"}),
    ],
)
def test_row_has_its_labels(table, parameter, expected):
    [row] = (row for row in table.rows if row["parameter"] == parameter)
    assert {column: row.get(column) for column in expected} == expected
    assert set(row) <= set(table.columns)


def test_level_that_resembles_formula_stays_text(table):
    assert b',"\'+",' in format_estimates_csv(table)
