"""The probability of disease of new subjects, from a stored fit."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logit, ndtr

from goldless.analyses.dispatch import run_analysis
from goldless.analyses.draw_table import get_draw_names
from goldless.analyses.outcome import DrawTable
from goldless.analyses.predictions import UnusableResultError, predict
from goldless.progress import ignore_progress
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job
from goldless.summaries.resolved import resolve_effects, resolve_priors
from tests.support.fitting import HUI_WALTER, PREGNANCY, make_job, make_theta
from tests.support.validation import get_validation_errors

VALUES = {"prevalence[a]": 0.1, "prevalence[b]": 0.6, "sensitivity[A]": 0.8, "specificity[A]": 0.9}
VALUES |= {"sensitivity[B]": 0.7, "specificity[B]": 0.95, "pooled_mean": -1, "pooled_sd": 1.5}
BY_POPULATION = {"on": "sensitivity", "test": "A", "by": "population"}
VALUES |= {"population_sensitivity[A,a]": 0.5, "population_sensitivity[A,b]": 0.6, "sensitivity_sd[A]": 1.5}


def store_job(job):
    loaded = load_job(job)
    outcome = run_analysis(loaded.request, ignore_progress)
    return json.loads(json.dumps(loaded.document)), outcome.result, outcome.draws


@pytest.fixture(scope="module")
def hui_walter():
    return store_job(make_job(HUI_WALTER))


@pytest.fixture
def make_stored(hui_walter):
    """Return a function that makes a usable stored job whose draws are the given values."""

    def make(job, values):
        loaded = load_job(job)
        study = loaded.request.study
        effects = list(map(dump_result, resolve_effects(study) or ()))
        result = {**hui_walter[1], "priors": dump_result(resolve_priors(study)), "effects": effects}
        draws = DrawTable(get_draw_names(study), make_theta(study, values, 2000)[:, None])
        return json.loads(json.dumps(loaded.document)), result, draws

    return make


def predict_rows(stored, *rows):
    return predict(*stored, {"data": list(rows)}).predictions


def make_row(population, **results):
    return {"population": population, "results": results}


def apply_bayes(prevalence, diseased, healthy):
    return prevalence * diseased / (prevalence * diseased + (1 - prevalence) * healthy)


def test_predictions_agree_with_the_fits_patterns_in_the_order_of_the_rows(hui_walter):
    patterns = hui_walter[1]["fit"]["patterns"][::-1] * 2
    predictions = predict_rows(hui_walter, *(make_row(each["population"], **each["results"]) for each in patterns))
    expected = [each["disease_probability"]["upper"] for each in patterns]
    assert [each.disease_probability.upper for each in predictions] == approx(expected)
    [untested] = predict_rows(hui_walter, make_row("b", A=None))
    assert untested.disease_probability.mean == approx(hui_walter[1]["estimates"]["prevalence"]["b"]["mean"], abs=1e-3)


def test_a_prediction_uses_covariates_and_censored_values_and_notes_extrapolation(make_stored):
    job = make_job(HUI_WALTER, effects=[{"on": "prevalence", "covariate": "age", "reference": 0}])
    job["tests"].append({"name": "Ct", "type": "continuous", "direction": "lower", "edges": [35, 30]})
    for index, row in enumerate(job["data"]):
        row["covariates"] = {"age": index % 3}
        row["results"]["Ct"] = 20 + 3 * index
    values = {"auc[Ct]": ndtr(2**0.5), "diseased_sd[Ct]": 1, "threshold[Ct,1]": 1, "threshold[Ct,2]": 2}
    stored = make_stored(job, VALUES | values | {"coefficient[prevalence,age]": 0.5})
    inside, outside = predict_rows(
        stored,
        {**make_row("a", A=1, Ct=30), "covariates": {"age": 2}},
        {**make_row("b", Ct={"above": 30}), "covariates": {"age": 4}},
    )
    assert inside.disease_probability.mean == approx(apply_bayes(expit(logit(0.1) + 1), 0.8 * 0.5, 0.1 * ndtr(-2)))
    assert outside.disease_probability.mean == approx(apply_bayes(expit(logit(0.6) + 2), 0.5, ndtr(2)))
    assert (inside.notes, outside.notes) == (None, ('"age" is outside the study\'s range, 0 to 2.',))


def test_a_positive_result_is_evidence_against_freedom_from_disease(make_stored):
    job = make_job(HUI_WALTER, priors={"prevalence": {"a": {"beta": [1, 9], "zero_probability": 0.5}}})
    stored = make_stored(job, VALUES | {"prevalence[a]": [0, 0, 0, 0.4] * 500})
    [prediction] = predict_rows(stored, make_row("a", A=1, B=1))
    assert prediction.disease_probability.mean == approx(apply_bayes(0.1, 0.8 * 0.7, 0.1 * 0.05), abs=2e-3)


def test_a_new_population_is_integrated_over_the_pooled_prevalence_and_the_hierarchy(make_stored):
    job = make_job(HUI_WALTER, priors={"pooling": True}, effects=[{**BY_POPULATION, "hierarchical": True}])
    stored = make_stored(job, VALUES)
    new, known = predict_rows(stored, make_row("c", A=0, B=1), make_row("a", A=0, B=1))
    scores = np.random.default_rng(0).normal(size=100_000)
    prevalence, sensitivity = expit(-1 + 1.5 * scores).mean(), expit(logit(0.8) + 1.5 * scores).mean()
    expected = apply_bayes(prevalence, (1 - sensitivity) * 0.7, 0.9 * 0.05)
    assert new.disease_probability.mean == approx(expected, abs=0.02)
    assert known.disease_probability.mean == approx(apply_bayes(0.1, 0.5 * 0.7, 0.9 * 0.05))
    assert "not in the study" in new.notes[0] and predict_rows(stored, make_row("d", A=0, B=1)) == (new,)


def test_results_that_fixed_values_exclude_have_no_prediction(make_stored):
    stored = make_stored(make_job(HUI_WALTER), VALUES | {"prevalence[a]": 0, "specificity[A]": 1})
    impossible, certain = predict_rows(stored, make_row("a", A=1), make_row("b", A=1))
    assert (impossible.disease_probability, certain.disease_probability.median) == (None, 1)


@pytest.mark.parametrize(
    ("parts", "row", "path", "expected_text"),
    [
        ({}, {"results": {"A": 1}}, "population", "Give the population"),
        ({}, make_row("c", A=1), "population", "not pooled"),
        ({"priors": {"pooling": True}, "effects": [BY_POPULATION]}, make_row("c", A=1), "results/A", "separate"),
    ],
)
def test_a_row_about_which_the_model_says_nothing_is_rejected(make_stored, parts, row, path, expected_text):
    stored = make_stored(make_job(HUI_WALTER, **parts), VALUES)
    errors = get_validation_errors({"data": [make_row("a"), row]}, lambda body: predict(*stored, body))
    assert expected_text in errors[f"data/1/{path}"]


def test_an_unusable_fit_gives_no_predictions():
    with pytest.raises(UnusableResultError, match="not usable"):
        predict_rows(store_job(make_job(PREGNANCY)), make_row("all", A=1))


def test_numbers_name_the_levels_of_a_categorical_covariate(make_stored):
    job = make_job(HUI_WALTER, effects=[{"on": "prevalence", "covariate": "month"}])
    months = range(1, 13)
    job["data"] = [row | {"covariates": {"month": str(month)}} for row in job["data"] for month in months]
    stored = make_stored(job, VALUES | {f"coefficient[prevalence,month,{month}]": month / 10 for month in months[1:]})
    predictions = predict_rows(stored, *(make_row("a") | {"covariates": {"month": month}} for month in months))
    expected = [0.1, *(expit(logit(0.1) + month / 10) for month in months[1:])]
    assert [each.disease_probability.mean for each in predictions] == approx(expected)


@pytest.mark.parametrize(
    ("prevalence", "cutoffs", "coarse_value"),
    [(0.012, [], 15), (0.97, [], 45), (0.012, [27, 28, 29], None), (0.03, [], None)],
)
def test_an_end_bin_that_hides_a_rare_class_is_reported(prevalence, cutoffs, coarse_value):
    rng = np.random.default_rng(1)
    is_diseased = rng.random(3000) < prevalence
    values = rng.normal(np.where(is_diseased, 24, 35), 2.5).round(1)
    results = (rng.random((2, 3000)) < np.where(is_diseased, 0.95, 0.02)).tolist()
    job = make_job(HUI_WALTER) | {
        "data": [make_row("a", A=a, B=b, Ct=value) for a, b, value in zip(*results, values.tolist(), strict=True)]
    }
    job["tests"].append({"name": "Ct", "type": "continuous", "direction": "lower", "cutoffs": cutoffs})
    stored = store_job(job)
    fields = [each["fields"] for each in stored[1]["verdict"]["findings"] if each["code"] == "coarse_bins"]
    assert fields == [["/tests/2/cutoffs"]] * (coarse_value is not None)
    predictions = predict_rows(stored, make_row("a", Ct=15), make_row("a", Ct=45))
    assert [bool(each.notes) for each in predictions] == [coarse_value == 15, coarse_value == 45]


@pytest.mark.parametrize(
    ("direction", "sign", "key", "expected_labels"),
    [("higher", 1, "above", ["≥ 160", "> 160"]), ("lower", -1, "below", ["≤ -160", "< -160"])],
)
def test_a_censored_titre_lies_beyond_the_titres_at_its_limit(direction, sign, key, expected_labels):
    rng = np.random.default_rng(1)
    is_diseased = rng.random(1500) < 0.4
    steps = np.digitize(rng.normal(2.0 * is_diseased), [0, 0.7, 1.4, 2.2]).tolist()
    titres = [*(sign * titre for titre in (20, 40, 80, 160)), {key: sign * 160}]
    results = (rng.random((2, 1500)) < np.where(is_diseased, 0.95, 0.02)).tolist()
    rows = [make_row("a", A=a, B=b, T=titres[step]) for a, b, step in zip(*results, steps, strict=True)]
    job = make_job(HUI_WALTER) | {"data": rows}
    job["tests"].append({"name": "T", "type": "continuous", "direction": direction})
    stored = store_job(job)
    assert load_job(stored[0]).document == stored[0]
    estimates = stored[1]["estimates"]["tests"]["T"]
    assert [each["label"] for each in estimates["cutoffs"][-2:]] == expected_labels
    assert [each["sensitivity"]["mean"] for each in estimates["cutoffs"][-2:]] == approx(ndtr([0.6, -0.2]), abs=0.05)
    assert [each["diseased"] + each["healthy"] for each in estimates["histogram"]] == approx(np.bincount(steps))
    predictions = predict_rows(stored, *(make_row("a", T=titre) for titre in (*titres[-2:], sign * 320)))
    at_limit, censored, beyond = (each.disease_probability.mean for each in predictions)
    assert at_limit < censored - 0.05 and censored == approx(beyond)
