import pytest

from goldless.schemas.json_parsing import MalformedJSON, parse_json
from tests.support.validation import get_validation_errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_as_editors_and_shells_save_it(encoding):
    assert parse_json('{"tests": ["検査"]}\r\n'.encode(encoding)) == {"tests": ["検査"]}


@pytest.mark.parametrize(
    ("text", "field"),
    [
        (b'{"level": 0.9, "level": 0.8}', "level"),
        (b'{"data": [{}, {"results": {"A": 1, "B": 1, "A": 0}}]}', "data/1/results/A"),
        (b'{"priors": {"a": 1, "a": 2}, "priors": {}}', "priors"),
    ],
)
def test_a_duplicate_key_is_rejected_at_its_path(text, field):
    assert "more than once" in get_validation_errors(text, parse_json)[field]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        (b'{\n"a": 1,}', "line 2"),
        (b"", "line 1"),
        (b'"\xe9"', "UTF-8"),
        (b"[" * 10**5, "nested"),
        (b"9" * 5000, "digits"),
    ],
    ids=["comma", "empty", "encoding", "nesting", "digits"],
)
def test_text_that_is_not_json_is_explained(text, expected_text):
    with pytest.raises(MalformedJSON, match=expected_text):
        parse_json(text)


def test_more_objects_than_any_job_has_are_rejected_unparsed():
    assert "2,000,000 rows" in get_validation_errors(b"[" + b"{}," * 5_000_000, parse_json)[""]
