"""Ordinal and continuous tests."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless.data.scales import OrdinalScale
from goldless.models.priors import BetaPrior
from goldless.schemas.job import load_job
from goldless.schemas.requests.predictions import load_new_rows
from goldless.study.requests import CutoffCriterion
from tests.support.validation import get_validation_errors

CONTINUOUS = {"type": "continuous"}
ORDINAL = {"type": "ordinal", "levels": ["negative", "scanty", 1, 2]}
NUMBERS = [round(20 + index * 0.37, 2) for index in range(50)]


def make_job(test=CONTINUOUS, results=NUMBERS, **keys):
    rows = [{"results": {"T": result, "B": index % 2}} for index, result in enumerate(results)]
    return {"tests": [{"name": "T", **test}, "B"], "data": rows, "model": {"type": "independence"}, **keys}


def load_dataset(document):
    return load_job(document).request.study.dataset


def test_an_ordinal_result_is_one_of_the_levels_as_text_or_as_a_number():
    dataset = load_dataset(make_job({**ORDINAL, "cutoffs": ["1"]}, ["negative", "1", 1.0, [2], None, "NA"]))
    assert dataset.scales == {"T": OrdinalScale(("negative", "scanty", 1, 2), (1,))}
    assert sorted(np.repeat(dataset.cell_results[:, 0], dataset.counts).tolist()) == [-1, -1, 0, 2, 2, 3]


@pytest.mark.parametrize(
    ("text", "result"),
    [("<0.5", {"below": 0.5}), (">1:1280", {"above": 1280}), ("1:160", 160), ("0,5", 0.5), ("≥ 40", {"above": [40]})],
)
def test_text_with_one_reading_is_a_continuous_result(text, result):
    first, second = (load_dataset(make_job(results=[*NUMBERS, *[value] * 10])) for value in (text, result))
    assert (first.scales, first.to_rows()) == (second.scales, second.to_rows())


def test_a_result_at_a_cutoff_counts_as_positive_in_either_direction():
    for direction, expected in [("higher", 25), ("lower", 26)]:
        dataset = load_dataset(make_job({**CONTINUOUS, "direction": direction, "cutoffs": [NUMBERS[25]]}))
        threshold = dataset.scales["T"].edges.index(NUMBERS[25])
        assert dataset.counts[dataset.cell_results[:, 0] > threshold].sum() == expected


@pytest.mark.parametrize(("direction", "cutoff"), [("lower", 40), ("higher", 1)])
def test_a_negative_result_is_negative_even_at_a_cutoff_beyond_the_numbers(direction, cutoff):
    dataset = load_dataset(
        make_job({**CONTINUOUS, "direction": direction, "cutoffs": [cutoff]}, [*NUMBERS, *["negative"] * 9])
    )
    assert dataset.scales["T"].edges[0] == cutoff
    assert dataset.counts[dataset.cell_results[:, 0] == 0].sum() == 9
    loaded = load_new_rows({"data": [{"results": {"T": end}} for end in ("negative", "positive")]}, dataset, [])
    assert loaded.results[:, 0].tolist() == [0, dataset.level_counts[0] - 1]


numbers = st.floats(-1e6, 1e6) | st.integers(0, 9)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(numbers | st.none() | st.builds(dict, above=numbers) | st.builds(dict, below=numbers), max_size=60),
    st.sampled_from(["higher", "lower"]),
    st.sampled_from(["binormal", "normal"]),
    st.lists(numbers, max_size=2, unique=True),
)
def test_the_stored_job_rebuilds_the_same_dataset(results, direction, distribution, cutoffs):
    test = {**CONTINUOUS, "direction": direction, "distribution": distribution, "cutoffs": cutoffs}
    job = load_job(make_job(test, [*NUMBERS, *results]))
    stored = load_job(json.loads(json.dumps(job.document)))
    first, second = job.request.study.dataset, stored.request.study.dataset
    assert stored.document == job.document
    assert first.scales == second.scales
    assert (first.cell_results.tolist(), first.counts.tolist()) == (
        second.cell_results.tolist(),
        second.counts.tolist(),
    )


def test_only_counts_in_bins_are_stored():
    stored = load_job(make_job(results=np.random.default_rng(1).normal(size=2_000).tolist())).document
    assert len(stored["data"]) <= 2 * 13
    assert {limit for row in stored["data"] for limit in row["results"]["T"].values()} == {*stored["tests"][0]["edges"]}


def test_the_auc_prior_and_the_cutoff_criterion_are_loaded():
    criterion = {"criterion": "cost", "false_negative_cost": 5}
    keys = {"priors": {"auc": {"T": {"beta": [8, 2]}}}, "reporting": {"best_cutoff": {"T": criterion}}}
    request = load_job(make_job(**keys)).request
    assert request.study.priors.auc == {"T": BetaPrior(8, 2)}
    assert request.reporting.best_cutoff == {"T": CutoffCriterion("cost", false_negative_cost=5)}


def test_new_results_are_coded_by_the_bins_of_the_fit():
    dataset = load_dataset(make_job({**CONTINUOUS, "direction": "lower"}))
    loaded = load_new_rows({"data": [{"results": {"T": value}} for value in (1, "99", ">98")]}, dataset, [])
    assert loaded.results[:, 0].tolist() == [dataset.level_counts[0] - 1, 0, 0]


def make_result_job(result, test=CONTINUOUS):
    return make_job(test, [1, result, 2])


def make_criterion_job(test, **criterion):
    return make_job(reporting={"best_cutoff": {test: criterion}})


@pytest.mark.parametrize(
    ("document", "field", "expected_text"),
    [
        (make_result_job("Undetermined"), "data/1/results/T", '{"above": 40}'),
        (make_result_job("negative"), "data/1/results/T", "direction"),
        (make_result_job("1,250"), "data/1/results/T", "one reading"),
        (make_result_job(True), "data/1/results/T", "not true"),
        (make_result_job(float("nan")), "data/1/results/T", "not NaN"),
        (make_result_job({}), "data/1/results/T", "limit is missing"),
        (make_result_job({"over": 1}), "data/1/results/T", "Unknown key"),
        (make_result_job({"above": "x"}), "data/1/results/T/above", "a number"),
        (make_result_job({"above": 1, "below": 2}), "data/1/results/T", "not both"),
        (make_result_job({"above": 1, "below": 3}, {**CONTINUOUS, "edges": [1, 2, 3]}), "data/1/results/T", "one bin"),
        (make_result_job("Scanty", ORDINAL), "data/1/results/T", 'Did you mean "scanty"?'),
        (make_result_job(True, ORDINAL), "data/1/results/T", "not true"),
        (make_result_job(0.5, {}), "data/1/results/T", '"continuous"'),
        (make_job(results=[3, 3, None]), "data", '"T" is the same'),
        (make_job({"type": "ordinal"}), "tests/0/levels", "two or more"),
        (make_job({"type": "ordinal", "levels": [1, "1"]}), "tests/0/levels", "more than once"),
        (make_job({"levels": [1, 2]}), "tests/0/levels", '"ordinal"'),
        (make_job({**ORDINAL, "direction": "lower"}), "tests/0/direction", "most negative"),
        (make_job({**ORDINAL, "distribution": "normal"}), "tests/0/distribution", '"continuous"'),
        (make_job({**ORDINAL, "cutoffs": ["negative"]}), "tests/0/cutoffs/0", "every result positive"),
        (make_job({**CONTINUOUS, "cutoffs": ["<35"]}), "tests/0/cutoffs/0", "Give a number"),
        (make_job({**CONTINUOUS, "cutoffs": [25], "edges": [30]}), "tests/0/cutoffs/0", "original results"),
        (make_job(priors={"sensitivity": {"T": {"beta": [8, 2]}}}), "priors/sensitivity/T", "AUC"),
        (make_job(priors={"auc": {"B": {"beta": [8, 2]}}}), "priors/auc/B", "no AUC"),
        (make_job(reporting={"rules": [{"rule": "any_positive"}]}), "reporting/rules/0/tests", '"T" is not binary'),
        (
            make_job(model={"type": "fixed_effect", "dependence": [{"tests": ["B", "T"], "class": "both"}]}),
            "model/dependence/0/tests",
            '"T" is not binary',
        ),
        (make_criterion_job("B", criterion="youden"), "reporting/best_cutoff/B", "no cut-off"),
        (make_criterion_job("T", criterion="sensitivity"), "reporting/best_cutoff/T/minimum", "required"),
        (make_criterion_job("T", criterion="youden", minimum=0.9), "reporting/best_cutoff/T/minimum", "remove"),
    ],
)
def test_an_invalid_setting_or_result_is_rejected_at_its_field(document, field, expected_text):
    assert expected_text in get_validation_errors(document)[field]


def test_the_classical_methods_reject_a_graded_test_by_name():
    document = {"analysis": "classical", **{key: make_job()[key] for key in ("tests", "data")}}
    assert "ordinal or continuous" in get_validation_errors(document)["tests/0/type"]
