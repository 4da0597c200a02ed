"""HL7 v2 and FHIR."""

import json

import pytest

from goldless.schemas.files.upload import attach_file
from tests.support.lab_files import (
    DETECTED,
    NOT_DETECTED,
    count_patterns,
    get_question,
    make_message,
    make_observation,
    make_obx,
    make_segment,
    read_table,
    write_bundle,
    write_ndjson,
)

HEADER = "MSH|^~\\&|LIS|LAB|||20240101||ORU^R01|1|P|2.5.1\rPID|1||ZP1\r"
MULTIPLEX = make_message("a", make_obx("80382-5^Flu A^LN", DETECTED), make_obx("80383-3^Flu B^LN", NOT_DETECTED))


@pytest.mark.parametrize(
    "feed",
    [
        MULTIPLEX,
        MULTIPLEX.replace("\r", "\n"),
        "\n" + MULTIPLEX.replace("\r", "\r\n\r\n"),
        f"\x0b{MULTIPLEX}\x1c\r",
        f"FHS|^~\\&|LIS\rBHS|^~\\&|LIS\r{MULTIPLEX}BTS|1\rFTS|1",
        MULTIPLEX.translate(str.maketrans("|^", "#$")),
        MULTIPLEX.encode("utf-16"),
    ],
)
def test_hl7_with_any_framing_and_encoding(feed):
    answer = read_table(feed)
    assert (answer["tests"], count_patterns(answer)) == (["Flu A", "Flu B"], {"+-": 1})


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        ("OBR|1 A+ SPM|1|s1 OBR|2 A- B- SPM|1|s2", {"+.": 1, "--": 1}),
        ("OBR|1 A+ SPM|1|s1 A- B- SPM|2|s2", {"+.": 1, "--": 1}),
        ("OBR|1 SPM|1|s1 A+ SPM|2|s2 A- B-", {"+.": 1, "--": 1}),
        ("OBR|1||o1 A+ OBR|2||o2 B- SPM|1|s1", {"+-": 1}),
        ("OBR|1||o1 A+ OBR|2||o1 B-", {"+-": 1}),
        ("OBR|1 A+ SPM|1|p1^f1 OBR|2 B- SPM|1|^f1", {"+-": 1}),
        ("OBR|1 A+ SPM|1|s1&X PID|1||ZP2 OBR|1 A- B- SPM|1|s1&Y", {"+.": 1, "--": 1}),
    ],
)
def test_each_result_is_assigned_to_its_specimen(segments, expected):
    feed = HEADER + "\r".join(part if "|" in part else make_obx(*part) for part in segments.split())
    assert count_patterns(read_table(feed)) == expected


@pytest.mark.parametrize(
    ("value", "flag", "meaning"),
    [
        (NOT_DETECTED, "POS", "negative"),
        (DETECTED, "N", "positive"),
        ("", "N", "missing"),
        ("", "DET", "positive"),
        ("NR^^HL70078", "", "negative"),
        ("31.5", "A~POS", "positive"),
        ("1^Not detected^L", "", "negative"),
        ("X9^local^L^260373001^^SCT", "", "positive"),
        ("455371000124106^Invalid result^SCT", "NEG", "missing"),
        ("419984006", "", "equivocal"),
    ],
)
def test_the_value_overrides_the_flag(value, flag, meaning):
    feed = make_message("a", make_obx("PCR", value, f8=flag), make_obx("IHA", "+"))
    assert read_table(feed, tests=["PCR", "IHA"], equivocal="missing")["ledger"]["tests"]["PCR"][meaning] == 1


@pytest.mark.parametrize(
    "value",
    ["720735008^Presumptive positive^SCT", "P^Presumptive^L", "260373001^Not detected^SCT", "POS~NEG", "5.8", "ND"],
)
def test_a_value_that_is_unknown_or_contradicts_itself_stops_the_reading(value):
    feed = make_message("a", make_obx("PCR", value, f8="A"))
    word = get_question(feed, tests=["PCR"])["words"][0]
    assert word["rows"] == [4]
    assert count_patterns(read_table(feed, tests=["PCR"], values={word["word"].split("^")[0]: "positive"})) == {"+": 1}


def test_questions_measurements_and_other_messages_are_left_out():
    others = [
        make_obx("Q1", "Y", f29="QST"),
        make_obx("95419-8", "N"),
        make_obx("Hb", "5.8", kind="NM"),
        make_obx("D", "2024", kind="DT"),
    ]
    admission = make_message("b", make_obx("PCR", "-")).replace("ORU^R01", "ADT^A01")
    answer = read_table(make_message("a", make_obx("PCR", "+"), *others) + admission)
    assert count_patterns(answer) == {"+": 1}
    assert answer["ledger"]["left_out"] == {"other_test": 1, "question": 2, "not_a_result": 2}


def test_numbers_in_a_feed_take_a_cutoff():
    feed = make_message("a", make_obx("IHA", "^1^:^320", kind="SN")) + make_message(
        "b", make_obx("IHA", "<^1^:^20", kind="SN", f8="POS")
    )
    assert count_patterns(read_table(feed, tests=[{"name": "IHA", "cutoff": {"positive": ">=1:160"}}])) == {
        "+": 1,
        "-": 1,
    }


def test_a_preliminary_result_may_be_made_final_without_its_value():
    assert count_patterns(
        read_table(make_message("a", make_obx("PCR", "+", "P")) + make_message("a", make_obx("PCR", "", "U")))
    ) == {"+": 1}


def test_answering_one_question_leaves_another_open():
    feed = MULTIPLEX + make_message("b", make_obx("80382-5", "weak"))
    layout = get_question(feed, job={})["layout"]
    assert get_question(feed, job={}, **layout, values={"weak": "positive"})["code"] == "tests_needed"


def test_a_job_on_a_feed_names_its_tests():
    assert get_question(MULTIPLEX, job={})["choices"] == ["Flu A", "Flu B"]
    assert get_question(MULTIPLEX, job={"tests": ["RSV"]})["code"] == "unknown_test"
    job = attach_file({"tests": ["80383-3"]}, MULTIPLEX.encode(), None)
    assert (count_patterns(job), job["ledger"]["left_out"]) == ({"-": 1}, {"other_test": 1})


@pytest.mark.parametrize(
    "feed",
    [
        make_message("a", make_obx("94500-6", "+", f17="1^Kit A"), make_obx("94500-6", "-", f17="2^Kit B")),
        make_message("a", make_obx("94500-6", "+", f18="Kit A"), make_obx("94500-6", "-", f18="Kit B")),
        write_ndjson(
            make_observation("a", "94500-6", y, method={"text": f"Kit {kit}"}) for y, kit in ((1, "A"), (0, "B"))
        ),
        write_ndjson(
            make_observation("a", "94500-6", y, device={"display": f"Kit {kit}"}) for y, kit in ((1, "A"), (0, "B"))
        ),
    ],
)
def test_one_code_covers_several_assays(feed):
    answer = read_table(feed)
    assert (answer["tests"], count_patterns(answer)) == (["94500-6 (Kit A)", "94500-6 (Kit B)"], {"+-": 1})
    question = get_question(feed, tests=["94500-6"])
    assert question["code"] == "ambiguous_test"
    assert (
        count_patterns(read_table(feed, tests=question["choices"][1:]))
        == count_patterns(read_table(feed, tests=["Kit B"]))
        == {"-": 1}
    )
    assert count_patterns(read_table(feed, tests=[{"name": "94500-6", "pool": True}], conflicts="first")) == {"+": 1}


@pytest.mark.parametrize(
    "feed",
    [
        f"BHS|^~\\&|LIS\r{MULTIPLEX}BTS|2",
        MULTIPLEX.replace("Not detected", "Not\rdetected"),
        write_bundle([make_observation("a", "PCR", 1)])[:-9],
        write_bundle([make_observation("a", "PCR", 1, code="PCR")]),
        json.dumps({"tests": ["PCR"], "data": []}),
    ],
)
def test_a_malformed_feed_is_rejected(feed):
    assert get_question(feed)["code"] == "malformed"


def test_a_result_without_a_specimen_raises_a_question():
    feed = MULTIPLEX + HEADER + make_segment("OBR", f1="1") + "\r" + make_obx("80382-5", "+")
    assert get_question(feed)["code"] == "incomplete_rows"


def test_fhir_references_are_followed_within_each_bundle():
    def bundle(accession, test, result):
        sent = make_observation("", test, result, id="1")
        resources = [
            {"resourceType": "Specimen", "identifier": [{"value": accession}]},
            {
                "resourceType": "DiagnosticReport",
                "specimen": [{"reference": "urn:uuid:0"}],
                "result": [{"reference": "https://lab.example/fhir/Observation/1"}],
            },
            sent,
        ]
        entries = [{"fullUrl": f"urn:uuid:{index}", "resource": resource} for index, resource in enumerate(resources)]
        return {"resourceType": "Bundle", "entry": entries}

    feed = write_ndjson([bundle("a", "PCR", 1), bundle("b", "PCR", 0), bundle("a", "IHA", 0)])
    assert count_patterns(read_table(feed)) == {"+-": 1, "-.": 1}


def test_every_kind_of_fhir_value():
    values = [
        {"valueBoolean": False},
        {"valueString": "Reactive"},
        {"valueCodeableConcept": {"text": "Not detected"}},
        {"valueQuantity": {"value": 31.5}, "interpretation": [{"coding": [{"code": "POS"}]}]},
        {"component": [{"code": {"text": "part"}, "valueInteger": 1}]},
        {"valueBoolean": True, "category": [{"coding": [{"code": "survey"}]}]},
        {"hasMember": [{"reference": "Observation/1"}]},
    ]
    answer = read_table(
        write_bundle(make_observation("a", f"T{index}", None, **value) for index, value in enumerate(values))
    )
    assert (answer["tests"], count_patterns(answer)) == (["T0", "T1", "T2", "T3", "part"], {"-+-++": 1})
    assert answer["ledger"]["rows"] == {"question": [6], "not_a_result": [7]}


def test_observations_with_no_specimens_are_grouped_by_patient():
    answer = read_table(write_bundle([make_observation("", "PCR", 1), make_observation("", "IHA", 0)]))
    assert (count_patterns(answer), answer["ledger"]["layout"]["group_by"]) == ({"+-": 1}, "patient")
