"""Covariates in files."""

import json
from collections import Counter

import pytest

from goldless.schemas.files.upload import attach_file
from goldless.schemas.job import load_job
from tests.support.lab_files import (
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

WORDS = ("neg", "pos")
SUBJECTS = [(f"S{n:03}", 20.5 + n % 13, "FM"[n % 2], n // 3 % 2, n // 6 % 2) for n in range(48)]
WIDE = [["specimen", "age", "sex", "PCR", "ELISA"], *([*row[:3], WORDS[row[3]], WORDS[row[4]]] for row in SUBJECTS)]
JOB = {
    "tests": ["PCR", "ELISA"],
    "model": {"type": "independence"},
    "effects": [{"on": "prevalence", "covariate": "age"}],
    "reporting": {"by_covariate": ["sex"]},
}


def count_subjects(table):
    counts = Counter()
    for row in table["data"]:
        counts[*row["covariates"].values(), *row["results"].values()] += row["count"]
    return counts


def read_covariate(content, name, code, label, **layout):
    """Answer the question that a job on the covariate gets."""
    return read_after_answer(
        content, code, label, job={"reporting": {"by_covariate": [name]}}, covariates=[name], **layout
    )


def replace_cells(column, cells_by_row):
    rows = [list(row) for row in WIDE]
    for row, cell in cells_by_row.items():
        rows[row - 1][WIDE[0].index(column)] = cell
    return write_csv(rows)


def write_long_table():
    rows = [[*row[:3], test, result] for row in WIDE[1:] for test, result in zip(JOB["tests"], row[3:], strict=True)]
    return write_csv([[*WIDE[0][:3], "test", "result"], *rows])


def write_counts():
    counts = Counter(tuple(row[1:]) for row in WIDE[1:])
    return write_csv([[*WIDE[0][1:], "count"], *([*row, count] for row, count in counts.items())])


def write_messages():
    return "".join(
        make_message(
            name, make_obx("30525-0^Age^LN", str(age), kind="NM"), make_obx("PCR", a), make_obx("ELISA", b)
        ).replace("^Test", f"^Test|||{sex}")
        for name, age, sex, a, b in WIDE[1:]
    ).encode()


def write_resources():
    resources = []
    for name, age, sex, *results in SUBJECTS:
        resources.append({"resourceType": "Patient", "id": f"ZP{name}", "gender": sex})
        resources.append(make_observation(name, "30525-0", None, valueQuantity={"value": age}))
        resources += [make_observation(name, *pair) for pair in zip(JOB["tests"], results, strict=True)]
    return write_bundle(resources)


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (write_csv(WIDE), None),
        (write_csv(WIDE).replace(b",", b";").replace(b".", b","), None),
        (write_long_table(), None),
        (write_counts(), None),
        (write_xlsx(WIDE), None),
        (write_xlsx(results=[[row[0], *row[3:]] for row in WIDE], patients=[row[:3] for row in WIDE]), None),
        (write_messages(), {"covariates": [{"name": "age", "code": "30525-0"}]}),
        (write_resources(), {"covariates": [{"name": "age", "code": "30525-0"}]}),
    ],
    ids=["wide", "decimal commas", "long", "counts", "xlsx", "joined sheets", "hl7", "fhir"],
)
def test_a_job_selects_its_covariates_in_every_format(content, layout):
    stored = load_job(attach_file(JOB, content, layout)).document
    assert count_subjects(stored) == Counter(row[1:] for row in SUBJECTS)
    assert "S001" not in json.dumps(stored)


def test_the_age_in_a_feed_is_that_at_collection():
    message = make_message("S1", make_obx("PCR", "pos"), collected="20240701").replace("^Test", "^Test||19800101")
    patient = {"resourceType": "Patient", "id": "ZPS1", "birthDate": "1980-01-01"}
    bundle = write_bundle([patient, make_observation("S1", "PCR", 1, effectiveDateTime="2024-07-01")])
    for content in (message, bundle):
        assert read_job(content, covariates=["age"])["data"][0]["covariates"] == {"age": 44.5}


def test_a_covariate_is_not_read_as_a_test_or_a_population():
    rows = [[*row, row[3], "ab"[index % 2]] for index, row in enumerate(WIDE[1:])]
    table = read_job(write_csv([[*WIDE[0], "HIV", "site"], *rows]), covariates=["HIV", "site"])
    assert (table["tests"], {row["population"] for row in table["data"]}) == (["PCR", "ELISA"], {"all"})


def test_a_covariate_that_the_job_does_not_name_is_not_read():
    job = attach_file({"reporting": JOB["reporting"]}, replace_cells("age", {2: ""}), {"covariates": ["age", "sex"]})
    assert (job["ledger"]["subjects"], list(job["data"][0]["covariates"])) == (48, ["sex"])


def test_a_missing_covariate_is_asked_about_with_its_rows():
    content = replace_cells("age", {5: "", 9: "unknown"})
    question = get_question(content, JOB)
    assert (question["code"], question["rows"]) == ("missing_covariates", [5, 9])
    job = load_job(attach_file({**JOB, "missing_covariates": "drop"}, content, None))
    assert (job.request.study.dropped_subjects, job.request.ledger.left_out) == (2, {"no_covariate": 2})
    assert job.request.study.dataset.subject_count == 46


def test_a_blank_category_can_be_a_level():
    table = read_covariate(replace_cells("sex", {2: "", 3: " m"}), "sex", "missing_covariates", "level")
    assert {row["covariates"]["sex"] for row in table["data"]} == {"F", "M", "(blank)"}


@pytest.mark.parametrize(
    ("cell", "code"), [("adult", "covariate_words"), ("<1", "covariate_words"), (999, "covariate_codes")]
)
def test_a_word_or_a_code_among_numbers_is_asked_about(cell, code):
    table = read_covariate(replace_cells("age", {7: cell}), "age", code, "means missing", missing_covariates="drop")
    assert table["dropped_subjects"] == 1


def test_numbers_under_a_group_heading_are_asked_about():
    content = write_csv([[*WIDE[0], "region"], *([*row, index % 3 + 1] for index, row in enumerate(WIDE[1:]))])
    table = read_covariate(content, "region", "covariate_type", "name groups")
    assert {row["covariates"]["region"] for row in table["data"]} == {"1", "2", "3"}


def test_the_rows_of_one_subject_must_agree():
    content = write_long_table().replace(b"S001,21.5,M,ELISA", b"S001,22.5,M,ELISA")
    question = get_question(content, JOB)
    assert (question["code"], question["rows"]) == ("conflicting_covariate", [4, 5])


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (write_csv(WIDE), "specimen"),
        (replace_cells("age", {row: f"2024-01-0{row % 4 + 1}" for row in range(2, 50)}), "age"),
    ],
    ids=["ids", "dates"],
)
def test_ids_and_dates_are_rejected(content, name):
    assert get_question(content, covariates=[name])["code"] == "identifying_covariate"


def test_the_ledger_lists_the_possible_covariates_and_does_not_store_them():
    table = read_job(replace_cells("age", {2: ""}), tests=JOB["tests"])
    assert table["ledger"]["covariate_columns"] == [
        {"position": 2, "heading": "age", "type": "numeric", "missing": 1, "range": [20.5, 32.5]},
        {"position": 3, "heading": "sex", "type": "categorical", "missing": 0, "levels": ["F", "M"]},
    ]
    assert "covariate_columns" not in load_job(table).document["ledger"]
