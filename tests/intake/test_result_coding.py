"""Words, numbers and equivocal results."""

import pytest
from marshmallow import ValidationError

from goldless.schemas.files.upload import read_file
from tests.support.lab_files import count_patterns, get_question, read_table, write_csv


def write_column(*words):
    return write_csv([["id", "PCR"], *enumerate(words)])


def count_meanings(content, **layout):
    actual = read_table(content, **layout)["ledger"]["tests"]["PCR"]
    return [actual[meaning] for meaning in ("positive", "negative", "equivocal", "missing")]


def test_the_vocabulary():
    positive = "1|1.0|1E+00|TRUE|+|p|Pos.|yes|Detected|reactive|DET|RR|10828004|260373001.0|11214006"
    negative = "0|false|-|N|neg|no|NOT  DETECTED|not_detected|Non-reactive|NDET|260385009|260415000|131194007.0"
    equivocal = "IND|E|equivocal|Inconclusive|+/-|82334004|42425007|419984006"
    missing = "|.|NA|n/a|invalid|455371000124106.0|125154007|373121007"
    words = "|".join([positive, negative, equivocal, missing]).split("|")
    assert count_meanings(write_column(*words), equivocal="missing") == [15, 13, 8, 8]


@pytest.mark.parametrize("word", ["ND", "nr", "-", "weak positive", "not positive", "postive", "2", "Undetermined"])
def test_an_unknown_value_raises_a_question_until_the_layout_defines_it(word):
    content = write_column("pos", word, "neg", "neg", word.upper())
    question = get_question(content)
    assert question["words"] == [{"word": word, "test": "PCR", "column": "PCR", "rows": [3, 6], "count": 2}]
    assert f"'{word}' in column 'PCR', rows 3 and 6" in question["message"]
    assert count_meanings(content, values={word: "negative"}) == [1, 4, 0, 0]


def test_an_unknown_code_among_ones_and_zeros_does_not_drop_the_test():
    assert get_question("id,IHA,PCR\n1,1,1\n2,9,0\n3,0,0")["words"][0]["word"] == "9"


def test_test_meanings_override_layout_meanings_and_the_vocabulary():
    tests = [{"name": "A", "values": {"2": "negative"}}, "B"]
    answer = read_table("A,B\n1,1\n2,2\n1,\n", tests=tests, values={"1": "negative", "2": "positive", "": "negative"})
    assert count_patterns(answer) == {"--": 2, "-+": 1}


@pytest.mark.parametrize(
    ("cutoff", "words", "counts"),
    [
        ({"positive": "<= 35"}, ["35", "1", "35.01", ">40", "<20", "neg", ""], [3, 3, 0, 1]),
        ({"positive": "<35", "negative": ">=38"}, ["34,9", "35", "37,99", "38", "260415000"], [1, 2, 2, 0]),
        ({"positive": ">= 1:160"}, ["1:80", "1/160", "1:1,280", "<1:160", "≥1:160", "0"], [3, 3, 0, 0]),
        ({"positive": "> 0.5"}, ["0.447", "1", "1.250", "-0.1", "5e-1"], [2, 3, 0, 0]),
    ],
)
def test_cutoffs(cutoff, words, counts):
    assert (
        count_meanings(write_column(*words), tests=[{"name": "PCR", "cutoff": cutoff}], equivocal="missing") == counts
    )


@pytest.mark.parametrize("word", ["0", "<40", "1,250", "1.250"])
def test_a_number_that_the_cutoff_cannot_decide_is_asked_about(word):
    question = get_question(write_column("20,5", word), tests=[{"name": "PCR", "cutoff": {"positive": "<= 35"}}])
    assert [entry["word"] for entry in question["words"]] == [word]


def test_equivocal_results_are_missing_only_up_to_two_percent():
    ledger = read_table(write_column("equivocal", *["neg"] * 49))["ledger"]
    assert ledger["tests"]["PCR"]["equivocal_as"] == "missing"
    assert ledger["rows"] == {"equivocal": [2]}
    content = write_column("equivocal", *["neg"] * 48, "")
    assert get_question(content)["choices"] == ["positive", "negative", "missing", "middle"]
    assert count_patterns(read_table(content, equivocal="positive")) == {"+": 1, "-": 48}
    assert count_patterns(
        read_table(content, equivocal="positive", tests=[{"name": "PCR", "equivocal": "negative"}])
    ) == {"-": 49}


def test_the_equivocal_fraction_counts_subjects_not_rows():
    assert count_meanings("PCR,count\nE,1\npos,99") == [99, 0, 1, 0]
    assert get_question("PCR,count\nE,3\npos,97")["code"] == "equivocal_results"


@pytest.mark.parametrize(
    "layout",
    [
        {"colums": []},
        {"values": {"weak": "yes"}},
        {"tests": ["PCR", "PCR"]},
        {"tests": [{"name": "PCR", "cutoff": {"positive": "35"}}]},
        {"tests": [{"name": "PCR", "cutoff": {"positive": "<= 35", "negative": ">= 35"}}]},
        {"id": 0},
    ],
)
def test_an_invalid_layout_is_rejected(layout):
    with pytest.raises(ValidationError) as rejection:
        read_file(write_column("pos"), layout)
    assert list(rejection.value.messages) == ["layout"]
