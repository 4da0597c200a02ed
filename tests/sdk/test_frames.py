"""A DataFrame becomes the job that its owner would have written."""

from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless import InvalidJobError
from goldless.sdk.jobs import attach_data, convert_options
from tests.support.frames import TUBERCULIN_TESTS, load_count_frame, load_subject_frame


def build_job(frame, tests, population=None, count=None, **options):
    return attach_data(convert_options("fit", {"tests": tests, **options}), frame, population, count).document


def convert_results(column, test="A"):
    job = build_job(pd.DataFrame({"A": column}), [test], count=False)
    return job["tests"][0], [row["results"]["A"] for row in job["data"]]


@pytest.mark.parametrize(
    "column",
    [
        [1, 0, np.nan],
        [True, False, None],
        pd.array([True, False, pd.NA]),
        pd.array([1, 0, pd.NA], "Int8"),
        pd.array([1, 0, pd.NA], "Float32"),
        pd.Series([np.True_, Decimal(0), pd.NA], dtype=object),
        ["Detected", " not detected", "not done"],
        pd.array(["1", "0", pd.NA], "string"),
        pd.Categorical(["pos", "neg", None]),
        pd.Categorical([1, 0, None], ordered=True),
        pd.Categorical(["positive", "negative", None], ["positive", "negative"], ordered=True),
        pd.arrays.SparseArray([1, 0, np.nan]),
    ],
)
def test_binary_results_of_every_dtype(column):
    assert convert_results(column) == ("A", [1, 0, None])


@pytest.mark.parametrize(
    ("value", "expected_text"),
    [(2, "binary"), (-1, "binary"), (0.5, "continuous"), (np.inf, "finite"), ("equivocal", "replace"), ([1], "binary")],
)
def test_invalid_result_names_column_and_index_label(value, expected_text):
    frame = pd.DataFrame({"PCR": [1, 0, value]}, index=["cow 1", "cow 2", "cow 3"])
    with pytest.raises(InvalidJobError, match=f"'PCR'.*index 'cow 3'.*{expected_text}"):
        build_job(frame, ["PCR"])


@pytest.mark.parametrize(
    "herds", [[7, 12], [7.0, 12.0], pd.array([7, 12], "Int64"), pd.Categorical([7, 12], [1, 12, 7]), ["7 ", 12]]
)
def test_herd_ids_become_names_that_match_keys_of_priors(herds):
    priors = {"prevalence": {np.int64(7): {"beta": (np.float32(0.1), 9)}}}
    job = build_job(pd.DataFrame({"herd": herds, "A": [1, 0]}), ["A"], "herd", priors=priors)
    assert [row["population"] for row in job["data"]] == ["7", "12"]
    assert job["priors"] == {"prevalence": {"7": {"beta": [0.1, 9]}}}


@pytest.mark.parametrize("blank", [np.nan, " "])
def test_missing_population_is_rejected(blank):
    with pytest.raises(InvalidJobError, match="'herd' has no value in the row with index 1"):
        build_job(pd.DataFrame({"herd": ["a", blank], "A": [1, 0]}), ["A"], "herd")


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 2), *[st.sampled_from([0, 1, None])] * 2, st.integers(0, 9)), min_size=1))
def test_merged_counts_equal_those_of_rows(rows):
    frame = pd.DataFrame(rows, columns=["herd", "A", "B", "n"], index=[0] * len(rows))
    original = frame.copy()
    expected = Counter()
    for herd, first, second, count in rows:
        expected[str(herd), first, second] += count
    data = build_job(frame, ["A", "B"], "herd", "n")["data"]
    assert [((row["population"], *row["results"].values()), row["count"]) for row in data] == list(expected.items())
    pd.testing.assert_frame_equal(frame, original)


def test_subjects_counts_and_value_counts_give_same_job():
    subjects = load_subject_frame()
    expected = build_job(load_count_frame(), TUBERCULIN_TESTS, "site")
    assert sum(row["count"] for row in expected["data"]) == len(subjects)
    assert build_job(subjects.assign(name="private", age=40), TUBERCULIN_TESTS, "site") == expected
    value_counts = subjects.value_counts(sort=False).to_frame()
    assert sorted(map(str, build_job(value_counts, TUBERCULIN_TESTS, "site")["data"])) == sorted(
        map(str, expected["data"])
    )


@pytest.mark.parametrize(
    ("frame", "column"),
    [(load_count_frame().rename(columns={"count": "y"}), "y"), (load_subject_frame().assign(count=3), "count")],
)
def test_column_that_may_hold_counts_needs_a_decision(frame, column):
    with pytest.raises(InvalidJobError, match=f"pass count='{column}'"):
        build_job(frame, TUBERCULIN_TESTS, "site")
    assert sum(row["count"] for row in build_job(frame, TUBERCULIN_TESTS, "site", False)["data"]) == len(frame)


@pytest.mark.parametrize("dtype", [object, str, "category", float, "Int64"])
def test_counts_of_any_dtype_are_not_ignored(dtype):
    frame = load_count_frame().astype({"count": dtype})
    assert build_job(frame, TUBERCULIN_TESTS, "site") == build_job(load_count_frame(), TUBERCULIN_TESTS, "site")
    with pytest.raises(InvalidJobError, match="pass count='y'"):
        build_job(frame.rename(columns={"count": "y"}), TUBERCULIN_TESTS, "site")


@pytest.mark.parametrize(
    ("tests", "effects"),
    [(["A", {"name": "x", "type": "continuous"}], None), (["A"], [{"on": "prevalence", "covariate": "x"}])],
)
def test_count_column_is_not_assumed_if_measurements_make_rows_distinct(tests, effects):
    frame = pd.DataFrame({"A": [1, 1, 0], "x": [0.2, 1.4, 2.1], "count": [350, 0, 1200]})
    with pytest.raises(InvalidJobError, match="pass count='count'"):
        build_job(frame, tests, effects=effects)


@pytest.mark.parametrize("count", [1.5, -1, np.nan, "many"])
def test_invalid_count_is_rejected(count):
    with pytest.raises(InvalidJobError, match=r"'n'.*index 1"):
        build_job(pd.DataFrame({"A": [1, 0], "n": [3, count]}), ["A"], count="n")


def test_unknown_and_duplicate_columns_are_rejected():
    with pytest.raises(InvalidJobError, match='Did you mean "Tine"'):
        build_job(load_count_frame(), ["Tin"])
    with pytest.raises(InvalidJobError, match="more than one column 'A'"):
        build_job(pd.DataFrame([[1, 0]], columns=["A", "A"]), ["A"])


def test_nan_in_option_is_rejected_and_not_sent_as_null():
    with pytest.raises(InvalidJobError, match="priors: Give a finite number"):
        build_job(load_count_frame(), TUBERCULIN_TESTS, priors={"default": {"fixed": np.nan}})


def test_ordered_categorical_gives_levels():
    column = pd.Categorical(["2+", "negative", "not done"], ["negative", "1+", "2+", "not done"], ordered=True)
    expected = {"name": "A", "mechanism": "bacilli", "type": "ordinal", "levels": ["negative", "1+", "2+"]}
    assert convert_results(column, {"name": "A", "mechanism": "bacilli"}) == (expected, ["2+", "negative", None])


def test_alphabetical_order_of_levels_is_rejected():
    with pytest.raises(InvalidJobError, match="do not start with 'negative'"):
        convert_results(pd.Categorical(["negative", "1+", "2+"], ordered=True))


def test_declared_levels_match_floats_and_text():
    test = {"name": "A", "type": "ordinal", "levels": [1, 2, 3]}
    assert convert_results([3.0, "1", np.nan], test) == (test, [3, 1, None])


def test_continuous_results_may_be_censored():
    test = {"name": "A", "type": "continuous"}
    column = [np.float32(35.1), ">40", {"below": np.int64(5)}, "not done"]
    assert convert_results(column, test) == (test, [35.1, ">40", {"below": 5}, None])


def test_only_named_covariates_are_sent():
    frame = pd.DataFrame({"A": [1], "age": [4.5], "parity": pd.Categorical([2]), "HIV": [True], "name": ["private"]})
    effects = [{"on": "prevalence", "covariate": "age"}, {"on": "prevalence", "covariate": "parity", "reference": 2}]
    job = build_job(frame, ["A"], effects=effects, reporting={"by_covariate": ["HIV"]})
    covariates = {"age": 4.5, "parity": "2", "HIV": "true"}
    assert job["data"] == [{"results": {"A": 1}, "covariates": covariates, "count": 1}]
    assert (job["effects"][1]["reference"], effects[1]["reference"]) == ("2", 2)


def test_missing_covariate_names_rows_of_frame():
    frame = pd.DataFrame({"A": [1, 1, 0], "age": [4, 4, None]}, index=[10, 20, 30])
    with pytest.raises(InvalidJobError, match="'age' has no value in the row with index 30"):
        build_job(frame, ["A"], effects=[{"on": "prevalence", "covariate": "age"}])
