"""Results that are sent again, corrected, retracted or repeated."""

import pytest

from tests.support.lab_files import (
    count_patterns,
    get_question,
    make_message,
    make_observation,
    make_obx,
    read_table,
    write_bundle,
    write_csv,
)

STATUSES = {"F": "final", "C": "corrected", "W": "entered-in-error", "P": "preliminary", "X": "cancelled"}


def write_table(events):
    rows = [["a", "PCR", value, STATUSES[status]] for status, value in events]
    return write_csv([["specimen", "test", "result", "status"], ["z", "PCR", "+", "final"], *rows])


def write_messages(events):
    return make_message("z", make_obx("PCR", "+")) + "".join(
        make_message("a", make_obx("PCR", value, status)) for status, value in events
    )


def write_observations(events):
    results = {"+": 1, "-": 0, "": None}
    sent = [make_observation("a", "PCR", results[value], STATUSES[status], id="one") for status, value in events]
    return write_bundle([make_observation("z", "PCR", 1), *sent])


@pytest.mark.parametrize("write", [write_table, write_messages, write_observations])
@pytest.mark.parametrize(
    ("history", "is_used", "left_out"),
    [
        ("F- F-", True, {"duplicate": 1}),
        ("F+ C-", True, {"replaced": 1}),
        ("C- F+", True, {"replaced": 1}),
        ("F+ C- F+", True, {"replaced": 2}),
        ("F- C+ C-", True, {"replaced": 2}),
        ("F+ C- C-", True, {"replaced": 1, "duplicate": 1}),
        ("P+ F-", True, {"preliminary": 1}),
        ("F F-", True, {"no_result": 1}),
        ("P-", False, {"preliminary": 1}),
        ("X", False, {"no_result": 1}),
        ("F- W-", False, {"retracted": 2}),
        ("F+ C- W", False, {"retracted": 3}),
        ("F- C", False, {"replaced": 1, "no_result": 1}),
    ],
)
def test_the_history_of_one_result(write, history, is_used, left_out):
    answer = read_table(write([(event[0], event[1:]) for event in history.split()]))
    assert count_patterns(answer) == ({"+": 1, "-": 1} if is_used else {"+": 1})
    assert answer["ledger"]["left_out"] == left_out


@pytest.mark.parametrize("write", [write_table, write_messages, write_observations])
def test_final_results_that_conflict_need_a_rule(write):
    content = write([("F", "+"), ("F", "-")])
    question = get_question(content)
    assert (question["code"], len(question["rows"])) == ("conflicting_results", 2)
    agree, differ = {"+": 2}, {"+": 1, "-": 1}
    actual = {rule: count_patterns(read_table(content, conflicts=rule)) for rule in question["choices"]}
    assert actual == {"first": agree, "last": differ, "positive": agree, "negative": differ, "missing": {"+": 1}}


def test_dates_override_row_order_unless_they_are_ambiguous():
    table = "specimen,test,result,date\na,PCR,pos,{}\na,PCR,neg,{}"
    for later, earlier in [("2024-02-01", "2024-01-02"), ("01/02/2024", "13/01/2024"), ("01.02.2024", "02.01.2024")]:
        assert count_patterns(read_table(table.format(later, earlier), conflicts="last")) == {"+": 1}
    assert get_question(table.format("01/02/2024", "02/01/2024"), conflicts="last")["code"] == "ambiguous_dates"


def test_the_latest_correction_is_used_in_any_file_order():
    feed = make_message("a", make_obx("PCR", "-", "C"), sent="20240103") + make_message(
        "a", make_obx("PCR", "+", "C"), sent="20240102"
    )
    assert count_patterns(read_table(feed)) == {"-": 1}


def test_a_message_delivered_again_does_not_undo_its_retraction():
    final = make_message("a", make_obx("PCR", "-"), control="1")
    feed = make_message("z", make_obx("PCR", "+")) + final + make_message("a", make_obx("PCR", "", "D"), control="2")
    assert count_patterns(read_table(feed + final)) == {"+": 1}
    assert count_patterns(read_table(feed + make_message("a", make_obx("PCR", "-"), control="3"))) == {"+": 1, "-": 1}


def test_a_retraction_matches_its_result_without_the_method():
    sent = [make_message(name, make_obx("PCR", "+", f17="kit")) for name in "ab"]
    assert count_patterns(read_table("".join(sent) + make_message("a", make_obx("PCR", "", "W")))) == {"+": 1}


def test_a_retraction_does_not_affect_the_replacing_observation():
    sent = [
        make_observation("a", "PCR", 0, id="right"),
        make_observation("a", "PCR", 1, "entered-in-error", id="wrong"),
    ]
    assert count_patterns(read_table(write_bundle(sent))) == {"-": 1}


def make_visit(specimen, test, value, day):
    return make_message(specimen, make_obx(test, value), patient="ZP1", collected=day)


def test_tests_on_different_specimens_are_paired_only_by_patient():
    feed = make_visit("blood", "culture", "+", "20240101") + make_visit("serum", "IHA", "-", "20240103")
    assert count_patterns(read_table(feed)) == {"+.": 1, ".-": 1}
    assert get_question(feed, job={"tests": ["culture", "IHA"]})["code"] == "separate_specimens"
    assert count_patterns(read_table(feed, group_by="patient")) == {"+-": 1}


def test_a_patient_with_several_visits_needs_a_rule():
    feed = make_visit("c", "culture", "-", "20240601") + make_visit("a", "culture", "+", "20240101")
    feed += make_visit("b", "IHA", "+", "20240102")
    assert get_question(feed, group_by="patient")["code"] == "patient_came_back"
    assert count_patterns(read_table(feed, group_by="patient", revisits="first")) == {"++": 1}
    assert count_patterns(read_table(feed, group_by="patient", revisits="last")) == {"-.": 1}
    assert count_patterns(read_table(feed, group_by="patient", revisits="last", visit_days=365)) == {"-+": 1}


def test_a_patient_on_two_dates_is_not_a_row_sent_twice():
    table = "patient id,date,PCR,IHA\n1,2024-01-01,pos,pos\n1,2024-06-01,pos,pos\n2,2024-01-01,neg,pos"
    assert get_question(table)["code"] == "patient_came_back"
    assert count_patterns(read_table(table, revisits="first")) == {"++": 1, "-+": 1}
    assert count_patterns(read_table(table, group_by="specimen")) == {"++": 2, "-+": 1}


def test_one_specimen_id_for_two_patients_is_asked_about():
    feed = make_message("a", make_obx("PCR", "+"), patient="ZP1") + make_message(
        "a", make_obx("PCR", "+"), patient="ZP2"
    )
    assert get_question(feed)["code"] == "two_patients"
    assert count_patterns(read_table(feed, group_by="patient")) == {"+": 2}
