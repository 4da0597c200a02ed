"""What the ledger states, and what a job stores of it."""

import json

from goldless.schemas.files.ledger import LedgerSchema
from goldless.schemas.job import load_job
from tests.support.lab_files import count_patterns, expand_lines, get_question, read_job

CONTENT = expand_lines(
    "sample,Zzyzx,Ct,smear,culture / a,x,21.5,T,ND / b,y,N/A,neg,pos / c,z,39,pos,neg / NTC,x,N/A,neg,neg / d,x,,ND,neg"
)
LAYOUT = {
    "tests": [{"name": "PCR", "column": "Ct", "cutoff": {"positive": "<= 35"}}, "smear", "culture"],
    "test_values": {"PCR": {"n/a": "negative"}, "smear": {"T": "negative", "ND": "negative"}},
}


def test_a_meaning_applies_to_one_test_only():
    question = get_question(CONTENT, **LAYOUT)
    assert [(entry["test"], entry["word"]) for entry in question["words"]] == [("culture", "ND")]
    (layout,) = [option["layout"] for option in question["options"] if option["label"].endswith("missing")]
    assert count_patterns(read_job(CONTENT, **layout)) == {"+-.": 1, "--+": 1, "-+-": 1, ".--": 1}


def test_every_value_is_listed_with_its_count_and_meaning():
    values = get_question(CONTENT, tests=LAYOUT["tests"])["values"]
    assert {entry["test"]: [tuple(value.values()) for value in entry["values"]] for entry in values} == {
        "PCR": [
            ("N/A", 1, "missing", "vocabulary"),
            ("", 1, "missing", "vocabulary"),
            ("21.5", 1, "positive", "cutoff"),
            ("39", 1, "negative", "cutoff"),
        ],
        "smear": [
            ("T", 1, None, "unknown"),
            ("neg", 1, "negative", "vocabulary"),
            ("pos", 1, "positive", "vocabulary"),
            ("ND", 1, None, "unknown"),
        ],
        "culture": [
            ("neg", 2, "negative", "vocabulary"),
            ("ND", 1, None, "unknown"),
            ("pos", 1, "positive", "vocabulary"),
        ],
    }


def test_the_stored_ledger_states_the_reading_and_quotes_nothing():
    ledger = load_job(read_job(CONTENT, **LAYOUT, values={"ND": "missing"})).document["ledger"]
    assert ledger["summary"] == [
        "The file was read as delimited text, with one row for each subject.",
        "Columns used for results: column 3, column 4 and column 5; id: column 1.",
        "Not used: column 2.",
        "PCR: positive if <= 35; the layout gave the meaning of 2 values.",
        "smear: the layout gave the meaning of 2 values.",
        "culture: the layout gave the meaning of 1 value.",
        "4 of 5 records were used, for 4 subjects.",
        "Records left out: 1 from control or calibration specimens.",
    ]
    assert not any(text in json.dumps(ledger) for text in ("Zzyzx", "21.5", "ND"))


def test_a_ledger_of_stored_format_1_loads_unchanged():
    """Format 1 stored the notes of open doubts, which must not be taken for open questions."""
    ledger = {
        "format": "xlsx",
        "shape": "wide",
        "read": 3,
        "used": 2,
        "left_out": {"not_a_result": 1},
        "rows": {"not_a_result": [4]},
        "subjects": 2,
        "tests": {"PCR": {"positive": 1, "negative": 1, "equivocal": 0, "missing": 0}},
        "notes": [{"code": "several_sheets", "message": "Sheet 2 holds results of the same tests."}],
        "columns": [{"position": 1, "use": "results", "reason": "results", "why": "It holds test results."}],
    }
    assert LedgerSchema().load(ledger) == ledger
