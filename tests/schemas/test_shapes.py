"""Payloads as R's jsonlite writes them."""

import pytest

from goldless.examples import list_examples, load_example
from goldless.schemas.files.upload import attach_file
from goldless.schemas.job import load_job
from tests.support.validation import get_validation_errors

ROW = {"results": {"A": 1, "B": 0}}


def box_values(node):
    """As toJSON does by default."""
    if isinstance(node, dict):
        return {key: box_values(value) for key, value in node.items()} or []
    if isinstance(node, list):
        return [box_values(item) if isinstance(item, dict) else item for item in node]
    return [node]


def unbox_lists(node):
    """As toJSON does with auto_unbox."""
    if isinstance(node, dict):
        return {key: unbox_lists(value) for key, value in node.items()}
    if isinstance(node, list):
        return unbox_lists(node[0]) if len(node) == 1 else list(map(unbox_lists, node))
    return node


def load_rows(*rows):
    return load_job({"tests": ["A", "B"], "data": list(rows)}).document["data"]


@pytest.mark.parametrize("convert", [box_values, unbox_lists])
@pytest.mark.parametrize("name", list_examples())
def test_every_example_is_stored_in_its_documented_form(name, convert):
    document = {"priors": {}, **load_job(load_example(name)).document}
    assert load_job(convert(document)).document == document


def test_a_single_value_is_a_list_of_one_and_an_empty_object_is_an_empty_list():
    job = {"tests": "A", "data": {"results": {"A": 1}}, "reporting": {"at_prevalence": 0.1, "rules": {}}}
    document = load_job(job).document
    assert (document["tests"], document["reporting"]) == (["A"], {"at_prevalence": [0.1], "rules": []})


def test_a_whole_number_names_the_same_population_as_its_text():
    rows = load_rows(*({**ROW, "population": name} for name in (7, "7", 7.0, [7], 1e5)))
    assert [(row["population"], row["count"]) for row in rows] == [("7", 4), ("100000", 1)]


@pytest.mark.parametrize("missing", [None, [None], "NA", ["NA"]])
def test_na_is_a_missing_result(missing):
    assert load_rows(ROW, {"results": {"A": 1, "B": missing}}) == load_rows(ROW, {"results": {"A": 1}})


def test_null_in_a_data_frame_of_settings_is_an_omitted_key():
    job = {"tests": [{"name": "A", "mechanism": None}, {"name": "B", "mechanism": "x"}], "data": [ROW]}
    document = load_job({**job, "reporting": {"rules": [{"rule": "majority", "k": None}]}}).document
    assert (document["tests"][0], document["reporting"]) == ({"name": "A"}, {"rules": [{"rule": "majority"}]})


def test_row_names_are_not_stored():
    assert load_rows({**ROW, "_row": "patient 17"}) == load_rows(ROW)


def test_a_file_takes_a_boxed_job_and_layout():
    content = b"A,B,n\n1,1,20\n1,0,3\n0,1,4\n0,0,50\n"
    job, layout = {"tests": [{"name": "B", "mechanism": "x"}, "A"]}, {"count": "n"}
    assert attach_file(box_values(job), content, box_values(layout)) == attach_file(job, content, layout)


@pytest.mark.parametrize(
    ("keys", "field", "expected_text"),
    [
        ({"data": [{"A": 1, "B": 0, "count": 2}]}, "data/0", '"results": {"PCR": 1'),
        ({"data": {"A": [1, 0], "B": [0, 0]}}, "data", "list of rows"),
        ({"data": [{"results": [1, 0]}]}, "data/0/results", "list(a = ...)"),
        ({"data": [{**ROW, "count": {}}]}, "data/0/count", "NULL in R"),
        ({"data": [{**ROW, "population": 2.0**60}]}, "data/0/population", "double quotes"),
        ({"priors": {"sensitivity": {"A": [8, 2]}}}, "priors/sensitivity/A", '"beta"'),
        ({"sampler": {"inits": {"sensitivity": [0.9, 0.8]}}}, "sampler/inits/sensitivity", "list(a = ...)"),
        ({"model": ["independence"]}, "model", '{"type": ...}'),
    ],
)
def test_an_ambiguous_payload_is_rejected_with_the_right_form(keys, field, expected_text):
    assert expected_text in get_validation_errors({"tests": ["A", "B"], "data": [ROW], **keys})[field]
