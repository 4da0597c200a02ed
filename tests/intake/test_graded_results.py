"""Ordinal and continuous tests in files."""

from collections import Counter

import numpy as np
import pytest

from goldless.schemas.files.upload import attach_file
from goldless.schemas.job import load_job
from tests.support.lab_files import (
    answer_question,
    get_question,
    make_message,
    make_observation,
    make_obx,
    read_after_answer,
    read_job,
    write_bundle,
    write_csv,
    write_xlsx,
)

CT = {"name": "Ct", "type": "continuous", "direction": "lower"}
OD = {"name": "OD", "type": "continuous"}
SMEAR = {"name": "smear", "type": "ordinal", "levels": ["negative", "scanty", "1+", "2+"]}
NUMBERS = [21.5, 24.25, 30.0, 33.5, 36.75, 38.5]


def write_column(heading, cells):
    rows = [[f"S{index:03}", cell, ("pos", "neg")[index % 2]] for index, cell in enumerate(cells)]
    return "\n".join(";".join(map(str, row)) for row in [["specimen", heading, "culture"], *rows])


def count_results(table, test):
    counts = Counter()
    for row in table["data"]:
        result = row["results"][test]
        counts[sum(result.items(), ()) if isinstance(result, dict) else result] += row["count"]
    return counts


def read_results(test, cells, **layout):
    return count_results(read_job(write_column(test["name"], cells), tests=[test, "culture"], **layout), test["name"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.5", "1.250", "<0.1", "> 3", "NA"], [0.5, 1.25, ("below", 0.1), ("above", 3), None]),
        (["0,262", "1,250", "<0,1", "2"], [0.262, 1.25, ("below", 0.1), 2]),
        (["12.5", "1,250", "1,250,000", "2e3"], [12.5, 1250, 1250000, 2000]),
        (["<1:20", "1:20", "1/160", ">1:1280"], [("below", 20), 20, 160, ("above", 1280)]),
        (["45%", "0.5%", "0", "1.5"], [45, 0.5, 0, 1.5]),
        (["-0.2", "-1.5", "0", "1"], [-0.2, -1.5, 0, 1]),
    ],
)
def test_numbers_are_read_as_laboratories_write_them(cells, expected):
    assert read_results(OD, cells) == Counter(expected)


@pytest.mark.parametrize("cells", [["1,250", "2,500", "3"], ["0,5", "1.250", "3"]])
def test_a_number_with_two_readings_is_asked_about(cells):
    content, tests = write_column("OD", cells), [OD, "culture"]
    for label, number in [("is 1.25", 1.25), ("is 1250", 1250)]:
        assert number in count_results(read_after_answer(content, "decimal_mark", label, tests=tests), "OD")


@pytest.mark.parametrize("word", ["Undetermined", "0", "999", "-1", "-", "detected"])
def test_a_word_or_a_code_among_cycle_thresholds_is_asked_about(word):
    content = write_column("Ct", [*NUMBERS, word, word])
    table = read_after_answer(content, "unknown_words", "more negative", tests=[CT, "culture"])
    assert count_results(table, "Ct") == Counter([*NUMBERS, "negative", "negative"])


def test_an_outlying_number_can_be_confirmed():
    content = write_column("OD", [*NUMBERS, 999])
    assert 999 in count_results(read_after_answer(content, "unknown_words", "measurement", tests=[OD]), "OD")


def test_a_negative_word_lies_beyond_the_numbers_on_the_side_that_the_caller_gives():
    content, tests = write_column("Ct", [*NUMBERS, "Not detected"]), [{"name": "Ct", "type": "continuous"}]
    for label, result in [("lower", ("above", 38.5)), ("higher", ("below", 21.5))]:
        stored = load_job(read_after_answer(content, "direction_needed", label, tests=tests)).document
        assert count_results(stored, "Ct")[result] == 1


@pytest.mark.parametrize(("label", "result"), [("negative", "negative"), ("missing", None)])
def test_even_one_blank_cycle_threshold_is_asked_about(label, result):
    content = write_column("Ct", [*NUMBERS * 5, ""])
    assert count_results(read_after_answer(content, "blank_results", label, tests=[CT, "culture"]), "Ct")[result] == 1


def test_a_long_table_that_lists_only_amplified_specimens_is_asked_about():
    rows = [[f"S{index}", "culture", ("pos", "neg")[index >= 6]] for index in range(14)]
    rows += [[f"S{index}", "Ct", number] for index, number in enumerate(NUMBERS)]
    content = write_csv([["specimen", "test", "result"], *rows])
    table = read_after_answer(content, "absent_results", "negative", tests=[CT, "culture"])
    assert count_results(table, "Ct")["negative"] == 8


def test_grades_match_by_text_or_by_meaning():
    cells = ["Neg", "not detected", "Scanty", "1+", "2+ ", "not done"]
    assert read_results(SMEAR, cells) == Counter(["negative", "negative", "scanty", "1+", "2+", None])
    titres = {"name": "IHA", "type": "ordinal", "levels": ["<1:20", "1:20", "1:40"]}
    assert read_results(titres, ["< 1/20", "1/20", "40"]) == Counter(titres["levels"])


@pytest.mark.parametrize("cell", ["3+", "pos", "equivocal"])
def test_a_value_that_is_no_level_is_asked_about(cell):
    question = get_question(write_column("smear", ["neg", "1+", cell]), tests=[SMEAR])
    assert [entry["word"] for entry in question["words"]] == [cell]


def test_a_question_offers_to_use_grades_and_numbers_as_they_are():
    table = read_after_answer(write_column("smear", ["+++", "neg", "+", "trace"] * 3), "unknown_words", "as grades")
    assert table["tests"][0] == {"name": "smear", "type": "ordinal", "levels": ["neg", "trace", "+", "+++"]}
    table = read_after_answer(write_column("Ct", NUMBERS), "unknown_words", "lower values", tests=["Ct", "culture"])
    assert table["tests"] == [CT, "culture"]


def test_the_question_about_which_columns_are_tests_precedes_the_offer_of_grades():
    rows = [
        [f"S{n}", ("neg", "1+", "neg", "2+")[n % 4], ("neg", "pos")[n % 2], ("yes", "no")[n % 3 > 0]] for n in range(12)
    ]
    content = write_csv([["specimen", "smear", "culture", "Xyz"], *rows])
    layout = answer_question(content, "doubtful_columns", "Leave out")
    assert read_after_answer(content, "unknown_words", "as grades", **layout)["tests"][0]["type"] == "ordinal"


def test_the_ledger_suggests_graded_tests_without_applying_them():
    table = read_job(write_column("Ct", NUMBERS), tests=["culture"])
    (suggestion,) = table["ledger"]["graded_columns"]
    assert (suggestion["range"], suggestion["test"]) == ([21.5, 38.5], {**CT, "column": "Ct"})
    assert "graded_columns" not in load_job(table).document["ledger"]


@pytest.mark.parametrize(
    ("cells", "test"),
    [
        (["pos", "neg", "borderline", "neg"], {"name": "ELISA"}),
        ([1.5, 0.2, 0.95, 0.3], {"name": "ELISA", "cutoff": {"positive": ">= 1.1", "negative": "< 0.9"}}),
    ],
)
def test_equivocal_results_can_be_a_middle_level(cells, test):
    content = write_column("ELISA", cells)
    layout = answer_question(content, "equivocal_results", "level of their own", tests=[test, "culture"])
    table = read_job(content, **layout)
    assert count_results(table, "ELISA") == {"negative": 2, "equivocal": 1, "positive": 1}
    assert load_job(table).request.study.dataset.level_counts == (3, 2)
    job = attach_file({"tests": table["tests"]}, content.encode(), layout)
    assert load_job(job).document["data"] == load_job(table).document["data"]


@pytest.mark.parametrize(("rule", "expected"), [("first", 30.5), ("positive", 30.5), ("negative", 31.5)])
def test_different_numbers_for_one_specimen_conflict(rule, expected):
    content = "specimen,Ct\nS1,30.5\nS1,31.5\nS2,20\nS2,20.0\nS3,39\n"
    assert get_question(content, tests=[CT])["code"] == "conflicting_results"
    assert count_results(read_job(content, tests=[CT], conflicts=rule), "Ct") == Counter([expected, 20, 39])


def test_a_continuous_test_in_several_units_is_asked_about():
    content = "specimen,OD,unit\nS1,1.5,IU/mL\nS2,2.5,IU/mL\nS3,400,mIU/mL\n"
    table = read_after_answer(content, "mixed_units", "in IU/mL", tests=[OD])
    assert count_results(table, "OD") == {1.5: 1, 2.5: 1}


def test_every_format_gives_the_job_of_the_same_results_in_json():
    rng = np.random.default_rng(1)
    subjects = [(f"S{n:03}", round(float(rng.normal(30, 4)), 1), int(rng.integers(2))) for n in range(80)]
    texts = [(name, ">36" if ct > 36 else str(ct), ("neg", "pos")[result]) for name, ct, result in subjects]
    wide = [["specimen", "Ct", "culture"], *texts]
    long = [[name, *pair] for name, *cells in texts for pair in zip(wide[0][1:], cells, strict=True)]
    observations = [make_observation(name, "culture", result) for name, _, result in subjects]
    observations += [
        make_observation(name, "Ct", None, valueQuantity={"value": min(ct, 36), "comparator": ">" * (ct > 36)})
        for name, ct, _ in subjects
    ]
    messages = (
        make_message(name, make_obx("Ct", ct.replace(">", ">^"), kind="SN"), make_obx("culture", result))
        for name, ct, result in texts
    )
    job = {"tests": [{**CT, "cutoffs": [33]}, "culture"], "model": {"type": "independence"}}
    rows = [{"results": {"Ct": {"above": 36} if ct > 36 else ct, "culture": result}} for _, ct, result in subjects]
    expected = load_job({**job, "data": rows}).document
    for content in (
        write_csv(wide),
        write_csv([["specimen", "test", "result"], *long]),
        write_xlsx(wide),
        "".join(messages).encode(),
        write_bundle(observations),
    ):
        stored = load_job(attach_file(job, content, None)).document
        assert (stored["tests"], stored["data"]) == (expected["tests"], expected["data"])
