"""Detection of the header, the roles and the tests of a spreadsheet."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldless.intake.column import NO_ID, SAMPLE_SIZE, Column, factorize
from goldless.intake.formats.packed_column import PackedColumn
from goldless.schemas.files.upload import attach_file
from tests.support.lab_files import count_patterns, expand_lines, get_question, read_table, write_csv, write_xlsx


def get_column_uses(answer):
    return {column["heading"]: (column["use"], column["reason"]) for column in answer["ledger"]["columns"]}


@pytest.mark.parametrize(
    "text",
    [
        "PCR,ELISA / 1,0 / 0,0 / 1,1",
        "sep=; / id;PCR;ELISA / 1;1;0 / 2;0;0 / 3;1;1",
        "id;weight, kg;PCR;ELISA / 1;3,5;1;0 / 2;4,0;0;0 / 3;2,1;1;1",
        "id|PCR|ELISA / 1|1|0 / 2|0|0 / 3|1|1",
        '"","PCR","ELISA" / "1",1,0 / "2",0,0 / "3",1,1',
        '"PCR"\t"ELISA" / "1"\t1\t0 / "2"\t0\t0 / "3"\t1\t1',
        "id,PCR,ELISA / 1,1,0, / 2,0,0, / 3,1,1,",
        "id,PCR,ELISA,comment / 1,1,0 / 2,0,0,positive last year / 3,1,1",
        'id,PCR,ELISA,notes / 1,1,0,"two\nlines" / 2,0,0, / 3,1,1,',
        "Test results,, / Exported by,lab,today / ,, / id,PCR,ELISA / 1,1,0 / 2,0,0 / 3,1,1 / Total,2,1",
        "PCR,ELISA / 1,0 / 0,0 / 1,1 /  / Printed on: Monday",
        "id,sex,vaccinated,PCR,ELISA / 1,0,1,1,0 / 2,1,1,0,0 / 3,1,0,1,1",
        "id,Sesso,PCR,ELISA / 1,F,1,0 / 2,F,0,0 / 3,M,1,1",
        "id,housed,PCR,ELISA / 1,yes,pos,neg / 2,no,neg,neg / 3,no,pos,pos",
        "id,PCR,PCR Ct,ELISA,test date / 1,pos,31.2,neg,1 / 2,neg,Undetermined,neg,1 / 3,pos,22.9,pos,1",
        "id,PCR,ELISA,final diagnosis / 1,pos,neg,pos / 2,neg,neg,neg / 3,pos,pos,pos",
        "id,age,zip,PCR,ELISA / 1,34,10115,1,0 / 2,51,20095,0,0 / 3,20,80331,1,1",
        "id,PCR,ELISA,RNase P,internal control / 1,pos,neg,pos,pos / 2,neg,neg,pos,pos / 3,pos,pos,pos,pos",
        "Sample,Target Name,Result / a,PCR,p / a,ELISA,n / NTC,PCR,n / b,PCR,n / b,ELISA,n / c,PCR,p / c,ELISA,p",
        "sample,PCR,ELISA / blood,1,0 / blood,0,0 / blood,1,1",
        "id,PCR,ELISA / 1,1,0 / 01,0,0 / 001,1,1",
        "id,PCR,ELISA / ,1,0 / ,0,0 / 1,1,1",
        "id,PCR,ELISA / 1,1, / 2,0,0 / 1,,0 / 3,1,1",
        "Tiernummer,PCR,ELISA / A1,1,0 / A2,0,0 / A3,1,1 / A4,, / A5,, / a1 ,1,0",
        "herd,animal,PCR,ELISA / a,1,1,0 / a,2,0,0 / b,1,1,1 / b,2,,",
        "Number,PCR,ELISA / 101,1,0 / 102,0,0 / 103,1,1",
        "lab id,id,PCR,ELISA / 7,1,1,0 / 7,2,0,0 / 7,3,1,1",
        "obs,cow,PCR,ELISA / 1,7,1,0 / 2,7,0,0 / 3,8,1,1",
        "id,PCR,ELISA,count / 1,1,0,250 / 2,0,0,0 / 3,1,1,90 / 4,,,3 / 5,,,4",
        "PCR,ELISA,n / +,-,1 / -,-,1 / +,+,1 / -,+,0 / Total,,3",
        "pattern no,PCR,ELISA,Freq / 1,1,0,1 / 2,0,0,1 / 3,1,1,1",
        "Result,Assay,Sample ID / pos,PCR,a / neg,ELISA,A / neg,pcr ,b / neg,ELISA,b / pos,PCR,c / pos,ELISA,c",
        "id,patient,test,result / 1,a,PCR,1 / 2,a,ELISA,0 / 3,b,PCR,0 / 4,b,ELISA,0 / 5,c,PCR,1 / 6,c,ELISA,1",
        "id,test,value,result / a,PCR,31,p / a,ELISA,.2,n / b,PCR,,n / b,ELISA,.1,n / c,PCR,9,p / c,ELISA,2,p",
        "id,test,result / a,PCR,p / a,ELISA,n / a,Hb,9.1 / b,PCR,n / b,ELISA,n / c,PCR,p / c,ELISA,p",
    ],
)
def test_an_ordinary_file_needs_no_layout(text):
    answer = read_table(expand_lines(text))
    assert (answer["tests"], count_patterns(answer)) == (["PCR", "ELISA"], {"+-": 1, "--": 1, "++": 1})


@pytest.mark.parametrize(
    ("text", "code", "answer"),
    [
        ("1,0,1 / 0,0,1 / 1,1,1", "no_header", None),
        ("id,PCR,ELISA", "no_results", None),
        ("id,name,age / 1,x,30 / 2,y,41", "no_results", None),
        ("name,PCR,ELISA / x,1,0 / y, 1,1,0", "malformed", None),
        ('name,PCR,ELISA / "x,1,0 / y,0,0 / z",1,1 / w,0,1', "malformed", None),
        ('name,PCR,ELISA / w,1,1 / "x,1,0 / y,0,0', "malformed", None),
        ("id,PCR,ELISA / 1.23457E+15,1,0 / 1.23457E+15,1,0", "rounded_ids", {"id": None}),
        ("PCR,ELISA,count / 1,1,1.250 / 1,0,7", "bad_count", None),
        ("PCR,ELISA,count / 1,1,-2 / 1,0,7", "bad_count", None),
        ("id,PCR,PCR / 1,1,0 / 2,0,0", "ambiguous_column", {"tests": [{"name": "second", "column": 3}]}),
        ("id,test,result / 1,PCR,pos / ,ELISA,neg", "incomplete_rows", None),
        ("population,PCR,ELISA / a,1,1 / ,1,0", "no_population", {"no_population": "separate"}),
        ("id,population,test,result / 1,a,PCR,1 / 1,b,ELISA,0", "two_populations", {"population": None}),
        ("id,test,result,result status / 1,PCR,1,odd", "unknown_status", {"status": None}),
    ],
)
def test_an_ambiguous_or_invalid_file_raises_a_question(text, code, answer):
    question = get_question(expand_lines(text))
    assert question["code"] == code
    if answer:
        assert question["setting"] in answer
        assert read_table(expand_lines(text), **{**question["layout"], **answer})["data"]


def test_the_ledger_gives_the_use_of_each_column():
    answer = read_table(expand_lines("id,sex,region,age_y,PCR,OD,,ELISA / 1,0,N,3,1,0.2,x,0 / 2,1,S,4,0,1.4,,0"))
    assert get_column_uses(answer) == {
        "id": ("id", "heading"),
        "sex": ("left", "describes_subject"),
        "region": ("left", "grouping"),
        "age_y": ("left", "describes_subject"),
        "PCR": ("results", "results"),
        "OD": ("left", "numbers"),
        "": ("left", "no_heading"),
        "ELISA": ("results", "results"),
    }


def test_no_job_runs_on_a_doubtful_column_until_the_tests_are_named():
    text = expand_lines("id,PCR,ELISA,grazing / 1,1,0,1 / 2,0,0,0")
    assert get_column_uses(read_table(text))["grazing"] == ("results", "doubtful")
    assert get_question(text, job={})["choices"] == ["PCR", "ELISA", "grazing"]
    job = attach_file({"tests": ["elisa", "PCR"]}, text.encode(), None)
    assert (job["tests"], count_patterns(job)) == (["elisa", "PCR"], {"-+": 1, "--": 1})


def test_a_long_table_with_unknown_headings_is_not_read_as_wide():
    text = expand_lines("wer,was,Befund / x,PCR,pos / x,ELISA,neg / y,PCR,neg / y,ELISA,neg")
    assert get_question(text, job={})["code"] == "doubtful_shape"
    assert count_patterns(read_table(text, id="wer", test="was")) == {"+-": 1, "--": 1}


@pytest.mark.parametrize("save", [write_csv, write_xlsx])
def test_controls_are_no_subjects(save):
    rows = [["NTC", "valid"], ["Pos. Ctrl 2", 1], ["negative control", 0], ["Control 1", 0], ["POS17", 1]]
    answer = read_table(save([["sample", "PCR"], *rows]))
    assert (count_patterns(answer), answer["ledger"]["rows"]) == ({"-": 1, "+": 1}, {"control": [2, 3, 4]})


@pytest.mark.parametrize("text", ["N,E,S / 1,0,0 / 0,0,1 / 1,1,1", "id,CAT,index,gold / a,1,0,0 / b,0,0,1 / c,1,1,1"])
def test_tests_whose_names_mean_something_else_too(text):
    assert count_patterns(read_table(expand_lines(text))) == {"+--": 1, "--+": 1, "+++": 1}


def test_tests_may_be_numbered():
    assert read_table(expand_lines("id,1,2,3 / a,1,0,0 / b,0,0,1"))["tests"] == ["1", "2", "3"]


def test_a_test_called_total_is_no_total():
    assert count_patterns(
        read_table(expand_lines("test,id,result / IgG total,1,1 / IgG total,2,0 / PCR,1,1 / PCR,2,1"))
    ) == {
        "++": 1,
        "-+": 1,
    }


def test_populations_ignore_case_and_come_in_natural_order():
    answer = read_table(expand_lines("population,PCR / Herd 10,1 / Herd 2,1 / HERD  2 ,1 / Herd 2,1"))
    assert [(row["population"], row["count"]) for row in answer["data"]] == [("Herd 2", 3), ("Herd 10", 1)]


def test_subjects_with_no_population_can_be_left_out():
    ledger = read_table(expand_lines("population,PCR / a,1 / ,1"), no_population="leave_out")["ledger"]
    assert (ledger["subjects"], ledger["rows"]) == (1, {"no_population": [3]})


def test_utf8_symbols_are_not_decoded_as_windows_1252():
    assert read_table(expand_lines("id,ΔB PCR / 1,\u2212 / 2,+ / 3,\u2212"))["tests"] == ["ΔB PCR"]


def test_the_first_sheet_with_results_is_read_unless_one_is_named():
    content = write_xlsx(About=[["Study of goats"], ["by", "the lab"]], One=[["PCR"], [1]], Two=[["PCR"], [0]])
    answer = read_table(content)
    assert (answer["ledger"]["layout"], count_patterns(answer)) == ({}, {"+": 1})
    assert [note["code"] for note in answer["ledger"]["notes"]] == ["several_sheets", "other_sheets"]
    assert count_patterns(read_table(content, sheet="two")) == count_patterns(read_table(content, sheet=3)) == {"-": 1}
    assert get_question(content, sheet="Three")["choices"] == ["About", "One", "Two"]


@pytest.mark.parametrize(
    "south",
    [
        [["id", "pcr", "ELISA"], ["a", 0, 0]],
        [["South herd"], [], ["id", "ELISA", "PCR"], ["a", 0, "haemolysed"], ["b", 1, 1]],
        [["specimen", "test", "result"], ["a", "PCR", "neg"], ["a", "ELISA", "neg"]],
    ],
)
def test_a_job_does_not_run_on_one_of_several_sheets(south):
    content = write_xlsx(North=[["id", "PCR", "ELISA"], ["a", 1, 1]], South=south)
    question = get_question(content, job={})
    assert (question["code"], question["choices"], question["layout"]) == ("several_sheets", ["North", "South"], {})
    assert attach_file({}, content, {"sheet": "North"})["tests"] == ["PCR", "ELISA"]


def test_a_sheet_of_notes_or_codes_raises_no_question():
    codes = [["code", "meaning"], [1, "positive"], [0, "negative"]]
    notes = [["test", "maker"], ["PCR", "in house"], ["ELISA", "in house"]]
    content = write_xlsx(Results=[["id", "PCR", "ELISA"], ["a", 1, 1]], Codes=codes, Notes=notes, Empty=[])
    assert attach_file({}, content, {})["tests"] == ["PCR", "ELISA"]


def test_merged_cells_belong_to_each_of_their_rows():
    rows = [["specimen", "test", "result"], ["a", "PCR", "pos"], [None, "ELISA", "neg"]]
    assert count_patterns(read_table(write_xlsx(rows, merged=["A2:A3"]))) == {"+-": 1}


def test_a_formula_error_is_not_a_blank():
    question = get_question(write_xlsx([["PCR"], [1], [0], ["#N/A"], ["#REF!"]]))
    assert [(entry["word"], entry["rows"]) for entry in question["words"]] == [("#REF!", [5])]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("aA01., -?\tÄä\u00a0nN", max_size=5), min_size=1, max_size=30), st.booleans())
def test_ids_are_matched_alike_in_large_files_and_small(ids, has_few_repeats):
    cells = [*ids, *(f"specimen {n if has_few_repeats else n % 9}" for n in range(SAMPLE_SIZE)), *ids]
    plain = Column.from_cells(cells)
    packed = PackedColumn(np.array([cell.encode() for cell in cells], dtype="S16"), lambda: plain)
    assert np.array_equal(packed.ids == NO_ID, plain.ids == NO_ID)
    assert np.array_equal(factorize(packed.ids)[0], factorize(plain.ids)[0])


def test_rows_beyond_the_preview_are_read_like_the_first_rows():
    rows = [["id", "PCR", "ELISA"], *([f"s{n}", 1, ""] for n in range(5_000))]
    rows += [["S7 ", 1, ""], ["s8", "", "Not detected"], ["", 0, ""], ["", 0, ""]]
    assert count_patterns(read_table(write_csv(rows))) == {"+.": 4_999, "+-": 1, "-.": 2}
    rows += [["a long id " * 9 + end, 0, ""] for end in "aab"]
    assert count_patterns(read_table(write_csv(rows))) == {"+.": 4_999, "+-": 1, "-.": 4}
    assert "Row 5009 " in get_question(write_csv([*rows, ["x", "y", 1, 1]]))["message"]
