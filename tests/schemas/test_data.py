from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless import limits
from goldless.schemas.job import load_job
from tests.support.validation import get_validation_errors

VALID_ROW = {"results": {"A": 1, "B": 0}}


def make_job(*rows, tests=("A", "B")):
    return {"tests": list(tests), "data": list(rows)}


def load_dataset(document):
    return load_job(document).request.study.dataset


rows = st.fixed_dictionaries(
    {"results": st.dictionaries(st.sampled_from("AB"), st.sampled_from([1, 0, True, False, 1.0, 0.0, None]))},
    optional={"population": st.sampled_from(["all", "x", "検査"]), "count": st.sampled_from([1, 2, 3.0, 10**9])},
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(rows, max_size=25))
def test_identical_rows_are_merged(more):
    expected = Counter()
    for row in [VALID_ROW, *more]:
        expected[row.get("population", "all"), row["results"].get("A"), row["results"].get("B")] += row.get("count", 1)
    loaded = load_dataset(make_job(VALID_ROW, *more)).to_rows()
    assert {(row["population"], *row["results"].values()): row["count"] for row in loaded} == expected


def test_populations_keep_the_order_in_which_they_first_appear():
    assert load_dataset(make_job(*({**VALID_ROW, "population": name} for name in "zazm"))).populations == (
        "z",
        "a",
        "m",
    )


@pytest.mark.parametrize("count", [1.9, -1, True, "3", None, [1, 1], {}, float("nan"), float("inf"), 10**400, 1e300])
def test_a_count_that_is_not_a_whole_number_is_rejected_at_its_row(count):
    assert list(
        get_validation_errors(make_job({**VALID_ROW, "count": 1}, {**VALID_ROW, "count": count}, VALID_ROW))
    ) == ["data/1/count"]


@pytest.mark.parametrize("result", [2, -1, 0.5, "1", "positive", [], {}, float("nan"), 10**400])
def test_a_result_that_is_not_binary_is_rejected_at_its_cell(result):
    errors = get_validation_errors(make_job(VALID_ROW, {"results": {}}, {"results": {"B": result, "A": 1}}))
    assert "null (missing)" in errors["data/2/results/B"]


@pytest.mark.parametrize("name", [7.5, True, None, "", "a\nb", "a\u202eb", "\x85", "\ud800", "x" * 201, ["a", "b"]])
def test_an_invalid_name_is_rejected_for_a_test_and_for_a_population(name):
    assert list(get_validation_errors(make_job(VALID_ROW, {**VALID_ROW, "population": name}))) == ["data/1/population"]
    assert list(get_validation_errors(make_job(VALID_ROW, tests=["A", name]))) == ["tests/1"]


@pytest.mark.parametrize(
    ("row", "field", "expected_text"),
    [
        ([1, 0], "data/1", "object"),
        (None, "data/1", "object"),
        ({"count": 2}, "data/1/results", "missing"),
        ({"results": [1, 0]}, "data/1/results", "object"),
        ({**VALID_ROW, "cuont": 2}, "data/1/cuont", 'Did you mean "count"?'),
        ({"results": {"a": 1}}, "data/1/results/a", 'Did you mean "A"?'),
        ({"results": {"C": None}}, "data/1/results/C", "Unknown test"),
        ({**VALID_ROW, "population": "farm", "count": 0}, "data", 'no subjects in population "farm"'),
    ],
)
def test_an_invalid_row_error_has_its_path_and_a_hint(row, field, expected_text):
    assert expected_text in get_validation_errors(make_job(VALID_ROW, row))[field]


def test_data_without_subjects_is_rejected():
    assert "at least 1" in get_validation_errors(make_job())["data"]
    assert "no subjects" in get_validation_errors(make_job({**VALID_ROW, "count": 0}))["data"]


def test_a_test_without_results_is_rejected():
    assert 'result for "B"' in get_validation_errors(make_job({"results": {"A": 1}}, {**VALID_ROW, "count": 0}))["data"]


def test_a_test_listed_twice_is_rejected():
    assert "more than once" in get_validation_errors(make_job(VALID_ROW, tests="ABA"))["tests"]


def test_the_limits_exceed_the_largest_real_studies():
    tests = [f"t{j}" for j in range(40)]
    results = dict.fromkeys(tests, 1)
    herds = [{"population": f"herd {k}", "results": results} for k in range(10_000)]
    loaded = load_dataset(make_job(*herds, {"population": "herd 0", "results": results, "count": 1e9}, tests=tests))
    assert (len(loaded.populations), loaded.subject_count) == (10_000, 1_000_010_000)


def test_exceeding_a_limit_reports_the_limit():
    assert (
        "at most 64" in get_validation_errors(make_job(VALID_ROW, tests=map(str, range(limits.MAX_TESTS + 1))))["tests"]
    )
    assert "at most 2,000,000" in get_validation_errors(make_job(*[VALID_ROW] * (limits.MAX_ROWS + 1)))["data"]
    assert "add up" in get_validation_errors(make_job(VALID_ROW, {**VALID_ROW, "count": limits.MAX_SUBJECTS}))["data"]
    herds = ({**VALID_ROW, "population": str(k)} for k in range(limits.MAX_POPULATIONS + 1))
    assert "20,000" in get_validation_errors(make_job(*herds))["data/20000/population"]
