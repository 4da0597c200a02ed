"""Covariates, effects and the priors of freedom from disease."""

import json

import numpy as np
import pytest

from goldless import limits
from goldless.examples import load_example
from goldless.models.priors import POOLED_PRIOR, BetaPrior, HerdPrior, LogitNormalPrior, ZeroInflatedPrior
from goldless.schemas.job import load_job
from goldless.schemas.requests.predictions import load_new_rows
from goldless.study import CovariateEffect, PopulationEffect
from tests.support.validation import get_validation_errors

ROW_COUNT = 60
ON_X = {"on": "prevalence", "covariate": "x"}
ON_Y = {"on": "prevalence", "covariate": "y"}
SENSITIVITY = {"on": "sensitivity", "test": "A"}
BY_POPULATION = {**SENSITIVITY, "by": "population"}


def make_job(x=lambda i: i % 7 / 2, y=lambda i: "fm"[i % 2], population_count=2, **keys):
    """`x` and `y` give the covariates of each row."""
    rows = [
        {
            "population": f"p{i * population_count // ROW_COUNT}",
            "results": {"A": i // 3 % 2, "B": i // 5 % 2},
            "covariates": {"x": x(i), "y": y(i), "patient": f"P{i}"},
        }
        for i in range(ROW_COUNT)
    ]
    return {"tests": ["A", "B"], "data": rows, "model": {"type": "independence"}, "effects": [ON_X], **keys}


def load_study(document):
    return load_job(document).request.study


def test_effects_are_loaded_with_their_options():
    effects = [
        {**ON_X, "reference": 0, "prior": {"normal": [0, 0.5]}},
        {**SENSITIVITY, "covariate": "y", "reference": "m"},
        {**BY_POPULATION, "hierarchical": True},
    ]
    assert load_study(make_job(effects=effects)).effects == (
        CovariateEffect("prevalence", "x", None, 0.0, (0.0, 0.5)),
        CovariateEffect("sensitivity", "y", "A", "m"),
        PopulationEffect("sensitivity", "A", hierarchical=True),
    )


def test_only_the_named_covariates_are_stored():
    stored = load_job(make_job(reporting={"by_covariate": ["y"]})).document
    assert {tuple(row["covariates"]) for row in stored["data"]} == {("x", "y")}
    assert "covariates" not in json.dumps(load_job(make_job(effects=[])).document)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ([1, 2.5, [3]], None),
        ([True, False], ("false", "true")),
        (["1", "2"], ("1", "2")),
        ([1, 2.0, "3+"], ("1", "2", "3+")),
        ([1, True], ("1", "true")),
        (["EU", "NA"], ("EU", "NA")),
    ],
)
def test_a_covariate_is_numeric_only_if_all_its_values_are_numbers(values, levels):
    job = load_job(make_job(lambda i: values[i % len(values)]))
    assert job.request.study.dataset.covariate_levels.get("x") == levels
    assert load_job(json.loads(json.dumps(job.document))).document == job.document


@pytest.mark.parametrize("missing", [None, "", "NA", [None]])
def test_a_missing_covariate_is_rejected_with_its_rows_unless_the_job_drops_them(missing):
    document = make_job(lambda i: missing if i in (4, 9) else i % 7)
    assert "rows 4 and 9" in get_validation_errors(document)["data/4/covariates/x"]
    job = load_job({**document, "missing_covariates": "drop"})
    for study in (job.request.study, load_study(job.document)):
        assert (study.dataset.subject_count, study.dropped_subjects) == (ROW_COUNT - 2, 2)


@pytest.mark.parametrize(
    ("get_value", "kind"),
    [
        (lambda i: f"P{i}", "ids"),
        (lambda i: f"P{i * 2 // 3}", "ids"),
        (lambda i: 100 + i, "ids"),
        (lambda i: 5000 + 4 * i, "ids"),
        (lambda i: 10_000_000 + 13 * i**3, "ids"),
        (lambda i: f"2021-03-0{i % 3 + 1}", "dates"),
        (lambda i: f"{i % 3 + 1}/12/21", "dates"),
        (lambda i: f"{i % 3 + 1} Mar 2021", "dates"),
        (lambda i: 20210301 + i % 3, "dates"),
    ],
)
def test_ids_and_dates_are_rejected(get_value, kind):
    assert f'"x" appears to hold {kind}' in get_validation_errors(make_job(get_value))["effects/0/covariate"]


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(1).normal(40, 10, ROW_COUNT).tolist(),
        np.random.default_rng(2).lognormal(12, 1, ROW_COUNT).astype(int).tolist(),
        np.random.default_rng(3).integers(18, 90, ROW_COUNT).tolist(),
        [2019, 2020, 2021] * 20,
        ["6 to 12", "12-24", "2020-03"] * 20,
    ],
)
def test_measurements_and_periods_are_not_taken_for_ids_or_dates(values):
    assert set(load_study(make_job(values.__getitem__)).dataset.covariates["x"].tolist()) == set(values)


def make_untested_level_job():
    document = make_job(y=lambda i: "abc"[i % 3], effects=[{**SENSITIVITY, "covariate": "y"}])
    for row in document["data"][2::3]:
        del row["results"]["A"]
    return document


def make_empty_level_job():
    document = make_job(effects=[ON_Y])
    document["data"].append({"results": {}, "population": "p0", "covariates": {"y": "other"}, "count": 0})
    return document


@pytest.mark.parametrize(
    ("document", "field", "expected_text"),
    [
        (make_job(lambda i: 3), "effects/0/covariate", '"x" is constant'),
        (make_job(lambda i: "a"), "effects/0/covariate", '"x" is constant'),
        (make_job(y=lambda i: 1e6 - i % 7 * 3, effects=[ON_X, ON_Y]), "effects/1", '"y" is collinear with "x":'),
        (make_job(lambda i: "abcd"[i % 4], effects=[ON_X, ON_Y]), "effects/1", '"y" is collinear with "x":'),
        (make_job(lambda i: i // 30), "effects/0", "collinear with the populations"),
        (make_job(y=lambda i: i % 7 + i // 30, effects=[ON_X, ON_Y]), "effects/1", '"x" and with the populations'),
        (
            make_job(lambda i: i // 30, effects=[BY_POPULATION, {**SENSITIVITY, "covariate": "x"}]),
            "effects/1",
            "collinear with the populations",
        ),
        (make_empty_level_job(), "effects/0/covariate", 'no subjects at the level "other"'),
        (make_untested_level_job(), "effects/0/covariate", 'result of "A" at the level "c"'),
        (make_job(effects=[{**ON_Y, "reference": "M"}]), "effects/0/reference", 'Did you mean "m"?'),
        (make_job(effects=[{**ON_X, "reference": "low"}]), "effects/0/reference", "numeric"),
        (make_job(effects=[{**ON_X, "covariate": "X"}]), "effects/0/covariate", 'Did you mean "x"?'),
        (make_job(effects=[ON_X, ON_X]), "effects/1", "twice"),
        (make_job(effects=[{**ON_X, "test": "A"}]), "effects/0/test", "remove"),
        (make_job(effects=[{**ON_X, "hierarchical": True}]), "effects/0/hierarchical", "`by`"),
        (make_job(effects=[{**ON_X, "prior": {"normal": [0, 0]}}]), "effects/0/prior/normal/1", "above 0"),
        (make_job(effects=[{**ON_X, "on": "sensitivity"}]), "effects/0/test", '"A" or "B"'),
        (make_job(effects=[SENSITIVITY]), "effects/0", "either"),
        (make_job(effects=[{"on": "prevalence", "by": "population"}]), "effects/0/by", "already"),
        (make_job(population_count=1, effects=[BY_POPULATION]), "effects/0/by", "only one population"),
        (make_job(effects=[BY_POPULATION], priors={"sensitivity": {"A": {"fixed": 0.9}}}), "effects/0", "fixes it"),
        (make_job(priors={"prevalence": {"p0": {"fixed": 0.2}}}), "effects/0", "fixes it"),
        (make_job(lambda i: "unknown" if i == 8 else i % 20), "data/8/covariates/x", "are numbers"),
        (make_job(lambda i: str(i % 20 + 0.5)), "effects/0/covariate", "without quotes"),
        (make_job(lambda i: {"a": 1} if i == 8 else 1), "data/8/covariates/x", "not an object"),
        (make_job(lambda i: float("inf") if i == 8 else 1), "data/8/covariates/x", "not Infinity"),
        (make_job(reporting={"by_covariate": ["patient"]}), "reporting/by_covariate/0", "ids"),
        (make_job(lambda i: i + 0.5, reporting={"by_covariate": ["x"]}), "reporting/by_covariate/0", "group them"),
    ],
)
def test_an_effect_that_cannot_be_estimated_is_rejected_by_name(document, field, expected_text):
    assert expected_text in get_validation_errors(document)[field]


@pytest.mark.parametrize(
    "document",
    [
        make_job(lambda i: i // 5 % 3, population_count=12),
        make_job(
            lambda i: i // 30, effects=[{**BY_POPULATION, "hierarchical": True}, {**SENSITIVITY, "covariate": "x"}]
        ),
        make_job(priors={"prevalence": {"p0": {"fixed": 0}}}),
    ],
)
def test_pooled_hierarchical_and_disease_free_populations_allow_a_covariate(document):
    assert load_study(document).effects[-1].covariate == "x"


def test_distinct_rows_are_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 50)
    assert "round the covariates" in get_validation_errors(make_job(lambda i: i + 0.5))["data"]


def test_freedom_and_logit_normal_priors_are_loaded():
    priors = {
        "prevalence": {"p0": {"beta": [1, 9], "zero_probability": 0.2}, "p1": {"zero_probability": 0.5}},
        "sensitivity": {"A": {"logit_normal": [0.5, 1]}},
        "default": {"beta": [1, 1]},
        "herd_prevalence": {"beta": [2, 3]},
    }
    loaded = load_study(make_job(population_count=12, effects=[], priors=priors)).priors
    assert loaded.prevalence[:3] == (
        ZeroInflatedPrior(BetaPrior(1, 9), 0.2),
        ZeroInflatedPrior(BetaPrior(1, 1), 0.5),
        HerdPrior(POOLED_PRIOR, BetaPrior(2, 3)),
    )
    assert loaded.sensitivity[0] == LogitNormalPrior(0.5, 1)


@pytest.mark.parametrize(
    ("priors", "field", "expected_text"),
    [
        ({"sensitivity": {"A": {"zero_probability": 0.1}}}, "sensitivity/A/zero_probability", "prevalence"),
        ({"default": {"zero_probability": 0.1}}, "default/zero_probability", "herd_prevalence"),
        ({"prevalence": {"p0": {"fixed": 0.1, "zero_probability": 0.1}}}, "prevalence/p0/zero_probability", "keep one"),
        ({"prevalence": {"p0": {"zero_probability": 1}}}, "prevalence/p0/zero_probability", "below 1"),
        ({"default": {"logit_normal": [0, 1], "range": [0.1, 1]}}, "default/range", "keep one"),
        ({"default": {"logit_normal": [0, -1]}}, "default/logit_normal/1", "from 0.001"),
        ({"default": {"logit_normal": [0, 1]}, "sensitivity": {"A": {"range": [0.5, 1]}}}, "sensitivity/A", "beta"),
        ({"herd_prevalence": {"fixed": 0}}, "herd_prevalence/fixed", "above 0"),
        (
            {"herd_prevalence": {"fixed": 0.5}, "prevalence": {"p0": {"fixed": 0}, "p1": {"beta": [1, 1]}}},
            "herd_prevalence",
            "there are none",
        ),
    ],
)
def test_an_invalid_prior_is_rejected_at_its_field(priors, field, expected_text):
    assert expected_text in get_validation_errors(make_job(effects=[], priors=priors))[f"priors/{field}"]


@pytest.mark.parametrize(
    ("keys", "field"),
    [
        ({"effects": [ON_X]}, "effects"),
        ({"priors": {"herd_prevalence": {"beta": [1, 1]}}}, "priors/herd_prevalence"),
        ({"priors": {"default": {"logit_normal": [0, 1]}}}, "priors/default/logit_normal"),
    ],
)
def test_an_analysis_rejects_by_name_what_it_cannot_use(keys, field):
    message = get_validation_errors({**load_example("classical"), **keys})[field]
    assert '"classical" does not support' in message
    assert field.split("/")[-1] in message


def test_new_rows_keep_their_order_and_are_checked_against_the_dataset():
    dataset = load_study(make_job(effects=[ON_X, ON_Y])).dataset

    def load(document):
        return load_new_rows(document, dataset, ["x", "y"])

    row = {"results": {"B": 1}, "covariates": {"x": 99, "y": "m"}}
    loaded = load({"data": [row, {**row, "population": 7, "results": {"A": 0}}, row]})
    assert loaded.populations == [None, "7", None]
    assert loaded.results.tolist() == [[-1, 1], [0, -1], [-1, 1]]
    assert {name: values.tolist() for name, values in loaded.covariates.items()} == {"x": [99] * 3, "y": ["m"] * 3}
    for covariates, field in [({"y": "m"}, "x"), ({"x": "old", "y": "m"}, "x"), ({"x": 1, "y": "male"}, "y")]:
        errors = get_validation_errors({"data": [row, {**row, "covariates": covariates}]}, load)
        assert list(errors) == [f"data/1/covariates/{field}"]
