"""A table of counts must not be read as subjects, nor the reverse."""

import random

import pytest

from goldless.schemas.files.upload import attach_file
from tests.support.lab_files import count_patterns, expand_lines, get_question, read_job, read_table, write_csv

TWO_HERDS = "PCR,ELISA,{},{} / +,+,40,3 / +,-,7,0 / -,-,88,21"


def count_cells(answer):
    return {(row["population"], *row["results"].values()): row["count"] for row in answer["data"]}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("PCR,ELISA,cattle / 1,1,40 / 1,0,7 / 0,0,88", "cattle"),
        ("PCR,ELISA,No. / 1,1,40 / 1,0,7 / 0,0,88", "No."),
        ("PCR,cattle / pos,47 / neg,88", "cattle"),
        ("id,PCR,ELISA,Tiere / 1,1,1,40 / 2,1,0,7 / 3,0,0,88", "Tiere"),
        ("pattern,PCR,ELISA,Number tested / P1,+,-,40 / P2,+,,7 / P3,-,-,88", "Number tested"),
        ("Jahr,PCR,Tiere / 2020,1,40 / 2020,0,7 / 2021,1,80 / 2021,0,8", "Tiere"),
        ("herd,PCR,cattle / a,1,40 / a,0,7 / b,0,50 / c,0,30 / d,0,8", "cattle"),
    ],
)
def test_numbers_beside_distinct_patterns_raise_a_question(text, column):
    question = get_question(expand_lines(text))
    assert (question["setting"], question["choices"]) == ("count", [column, None])
    assert read_table(expand_lines(text), **question["layout"], count=column)["ledger"]["subjects"] == 135
    assert read_table(expand_lines(text), **question["layout"], count=None)["ledger"]["subjects"] == text.count(" / ")


@pytest.mark.parametrize("heading", ["animals", "Anzahl", "No. of cows"])
def test_counts_with_a_plain_heading_are_read_beside_ids(heading):
    assert count_patterns(read_table(expand_lines(f"id,PCR,{heading} / 1,1,40 / 2,0,7"))) == {"+": 40, "-": 7}


def test_answering_another_question_does_not_confirm_the_shape():
    text = expand_lines("A,B,Tiere / 1,1,40 / 1,2,7 / 2,2,88")
    answer = {"tests": ["A", "B"], "values": {"2": "negative"}}
    assert get_question(text, **get_question(text)["layout"], **answer)["setting"] == "count"


@pytest.mark.parametrize(
    "text",
    [
        "id,PCR,count / 1,1,20 / 2,1,7 / 3,0,9",
        "specimen,PCR,eggs / 1,1,20 / 2,0,7",
        "farm,PCR,cows / a,1,200 / b,1,75 / c,0,90",
    ],
)
def test_no_job_runs_on_subjects_that_may_be_counts(text):
    assert read_table(expand_lines(text))["ledger"]["subjects"] == text.count(" / ")
    assert get_question(expand_lines(text), job={})["setting"] == "count"


def test_subjects_with_many_attributes_are_not_read_as_counts():
    draw = random.Random(1).randrange
    rows = [[n, draw(2), draw(2), draw(900), draw(40), draw(6), draw(9), draw(30)] for n in range(100)]
    content = write_csv([["id", "PCR", "ELISA", "SCC", "milk", "lactation", "pen", "DIM"], *rows])
    assert attach_file({}, content, None)["ledger"]["subjects"] == 100


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (TWO_HERDS.format("Urban", "Rural"), ["Urban", "Rural"]),
        (TWO_HERDS.format("n", "n"), ["Column 3", "Column 4"]),
        ("PCR,ELISA,Herd 1,Herd 2,Total / +,+,40,3,43 / +,-,7,0,7 / -,-,88,21,109", ["Herd 1", "Herd 2"]),
    ],
)
def test_each_population_may_have_its_own_column(text, names):
    question = get_question(expand_lines(text))
    first, second = names
    assert count_cells(read_table(expand_lines(text), **question["layout"], count=question["choices"][0])) == {
        (first, 1, 1): 40,
        (first, 1, 0): 7,
        (first, 0, 0): 88,
        (second, 1, 1): 3,
        (second, 0, 0): 21,
    }


def test_a_column_of_counts_is_used_once():
    assert get_question(expand_lines(TWO_HERDS.format("a", "b")), count=["a", 3])["code"] == "ambiguous_column"


@pytest.mark.parametrize(
    "text",
    [
        "PCR,ELISA +,ELISA - / pos,40,7 / neg,9,88",
        ",ELISA, / PCR,Positive,Negative,Total / Positive,40,7,47 / Negative,9,88,97 / Total,49,95,144",
    ],
)
def test_a_cross_table_is_read(text):
    table = read_job(expand_lines(text))
    assert (table["tests"], count_patterns(table)) == (["PCR", "ELISA"], {"++": 40, "+-": 7, "-+": 9, "--": 88})


def test_no_job_runs_on_the_blanks_of_a_pivot_table():
    text = expand_lines("PCR,ELISA,n / pos,pos,40 / ,neg,7 / neg,pos,9 / ,neg,88")
    assert get_question(text, job={})["code"] == "doubtful_blanks"


@pytest.mark.parametrize(("last", "populations"), [(16, {"a", "b"}), (3, {"a", "b", "All"})])
def test_a_total_is_no_population(last, populations):
    answer = read_table(expand_lines(f"herd,PCR,n / a,+,4 / a,-,7 / b,+,1 / b,-,9 / All,+,5 / All,-,{last}"))
    assert {row["population"] for row in answer["data"]} == populations
