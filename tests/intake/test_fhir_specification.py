"""FHIR R4: what the standard says about paging, references, history and modifiers."""

import json

import pytest

from tests.support.lab_files import count_patterns, get_question, make_observation, read_after_answer, read_job

BASE = "https://one.example/fhir"
NEGATIVE = make_observation("z", "PCR", 0, id="z")
POSITIVE = make_observation("a", "PCR", 1, id="a")
MODIFIER = {"modifierExtension": [{"url": "https://one.example/refuted", "valueBoolean": True}]}


def make_bundle(*resources, base=BASE, links=(), **elements):
    entries = [
        resource
        if "request" in resource
        else {"fullUrl": f"{base}/{resource['resourceType']}/{resource.get('id')}", "resource": resource}
        for resource in resources
    ]
    return {
        "resourceType": "Bundle",
        "entry": entries,
        "link": [{"relation": r, "url": base} for r in links],
        **elements,
    }


def read_patterns(*documents, **layout):
    return count_patterns(read_job(json.dumps(documents), **layout))


def make_report(status, *result_ids, **elements):
    results = [{"reference": f"Observation/{name}"} for name in result_ids]
    return {"resourceType": "DiagnosticReport", "id": status, "status": status, "result": results, **elements}


@pytest.mark.parametrize(
    "bundle",
    [
        make_bundle(NEGATIVE, type="searchset", links=["next"]),
        make_bundle(NEGATIVE, type="searchset", links=["previous"]),
        make_bundle(NEGATIVE, type="searchset", total=2),
        make_bundle(NEGATIVE, {"resourceType": "OperationOutcome", "issue": [{"code": "incomplete"}]}),
        make_bundle(NEGATIVE | {"meta": {"tag": [{"code": "SUBSETTED"}]}}),
    ],
)
def test_part_of_a_search(bundle):
    assert count_patterns(read_after_answer(json.dumps(bundle), "partial_feed", "only what is in")) == {"-": 1}


@pytest.mark.parametrize("elements", [{"total": 2}, {}])
def test_all_pages_of_a_search(elements):
    first = make_bundle(NEGATIVE, type="searchset", links=["next"], **elements)
    last = make_bundle(POSITIVE, type="searchset", links=["previous"], **elements)
    assert read_patterns(first, last) == read_patterns(last, first) == {"-": 1, "+": 1}


def test_a_page_that_is_sent_twice_does_not_complete_a_search():
    page = make_bundle(NEGATIVE, type="searchset", total=2, links=["next"])
    assert get_question(json.dumps([page, page]), job={})["code"] == "partial_feed"


@pytest.mark.parametrize("has_identifiers", [True, False])
def test_contained_resources_belong_to_their_container(has_identifiers):
    def make_container(number):
        references = {"specimen": {"reference": "#s"}, "subject": {"reference": "#p"}}
        identifiers = {"identifier": [{"value": str(number)}]} if has_identifiers else {}
        contained = [{"resourceType": kind, "id": kind[0].lower(), **identifiers} for kind in ("Specimen", "Patient")]
        contained += [make_observation("", test, number % 2, id=test) | references for test in "AB"]
        return make_report(
            "final", id=str(number), contained=contained, result=[{"reference": "#A"}, {"reference": "#B"}]
        )

    assert read_patterns(make_bundle(*map(make_container, range(3))), tests=["A", "B"]) == {"++": 1, "--": 2}


def test_relative_references_belong_to_their_server():
    other = make_bundle(POSITIVE, base="https://two.example")
    assert read_patterns(make_bundle(POSITIVE), other) == {"+": 2}
    absolute = make_observation("", "B", 0, id="b") | {
        "specimen": {"reference": f"{BASE}/Specimen/a/_history/3"},
        "subject": POSITIVE["subject"],
    }
    assert read_patterns(make_bundle(POSITIVE, absolute), tests=["PCR", "B"]) == {"+-": 1}


def test_identifiers_match_in_any_order():
    def make_message(test, identifiers):
        specimen = {
            "resourceType": "Specimen",
            "id": test,
            "identifier": [{"system": s, "value": "1"} for s in identifiers],
        }
        return make_bundle(make_observation(test, test, 1, id=test) | {"subject": {"reference": "Patient/1"}}, specimen)

    assert read_patterns(make_message("A", ["urn:x", "urn:y"]), make_message("B", ["urn:y"]), tests=["A", "B"]) == {
        "++": 1
    }


def test_a_merged_patient_record():
    merged = {
        "resourceType": "Patient",
        "id": "ZPa",
        "link": [{"type": "replaced-by", "other": {"reference": "Patient/ZPb"}}],
    }
    bundle = make_bundle(POSITIVE, make_observation("b", "B", 0, id="b"), merged)
    assert read_patterns(bundle, tests=["PCR", "B"], group_by="patient") == {"+-": 1}


def make_version(number, result, status="final", **elements):
    return make_observation("a", "PCR", result, status, id="a", meta={"versionId": str(number)}) | elements


@pytest.mark.parametrize(
    ("versions", "patterns"),
    [
        ([make_version(10, 1), make_version(9, 0)], {"+": 1}),
        ([make_version(2, None, "cancelled"), make_version(1, 1)], {}),
        ([make_version(2, 0, "preliminary"), make_version(1, 1)], {}),
        ([make_version(2, 1, specimen={"reference": "Specimen/b"}), make_version(1, 1)], {"+": 1}),
        ([{"request": {"method": "DELETE", "url": "Observation/a"}}, make_version(1, 1)], {}),
        ([POSITIVE, {"request": {"method": "DELETE", "url": "Observation/a"}}, make_version(1, 0)], {"+": 1}),
    ],
)
def test_only_the_latest_version_counts(versions, patterns):
    assert read_patterns(make_bundle(NEGATIVE, *versions, type="history")) == {"-": 1} | patterns


def test_versions_in_separate_exports():
    assert read_patterns(make_version(2, 1), make_version(1, 0)) == {"+": 1}


@pytest.mark.parametrize(
    "resources",
    [
        [POSITIVE | MODIFIER],
        [POSITIVE | {"implicitRules": "https://one.example/rules"}],
        [POSITIVE, make_report("final", "a", **MODIFIER)],
        [POSITIVE, {"resourceType": "Specimen", "id": "a", **MODIFIER}],
        [
            make_observation(
                "a", "panel", None, component=[{"code": POSITIVE["code"], "valueBoolean": True, **MODIFIER}]
            )
        ],
    ],
)
def test_modifier_extensions(resources):
    content = json.dumps(make_bundle(NEGATIVE, *resources))
    assert count_patterns(read_after_answer(content, "modifier_extensions", "Leave")) == {"-": 1}
    assert count_patterns(read_after_answer(content, "modifier_extensions", "do not affect")) == {"-": 1, "+": 1}


@pytest.mark.parametrize(
    "resources",
    [
        [make_report("entered-in-error", "a")],
        [
            make_report("cancelled", "panel"),
            make_observation("a", "panel", None, id="panel", hasMember=[{"reference": "Observation/a"}]),
        ],
        [{"resourceType": "Specimen", "id": "a", "status": "entered-in-error"}],
        [{"resourceType": "Specimen", "id": "a", "role": [{"coding": [{"code": "q"}]}]}],
    ],
)
def test_a_result_is_withdrawn_with_its_report_or_specimen(resources):
    assert read_patterns(make_bundle(NEGATIVE, POSITIVE, *resources)) == {"-": 1}


def test_a_result_that_a_valid_report_also_lists_is_kept():
    assert read_patterns(make_bundle(POSITIVE, make_report("final", "a"), make_report("entered-in-error", "a"))) == {
        "+": 1
    }


def test_test_data_is_left_out():
    header = {
        "resourceType": "MessageHeader",
        "meta": {"tag": [{"system": "http://hl7.org/fhir/v2-0103", "code": "T"}]},
    }
    labelled = POSITIVE | {"meta": {"security": [{"code": "HTEST"}]}}
    assert (
        read_patterns(make_bundle(NEGATIVE), make_bundle(header, POSITIVE))
        == read_patterns(NEGATIVE, labelled)
        == {"-": 1}
    )


@pytest.mark.parametrize(
    "elements",
    [
        {
            "valueCodeableConcept": {
                "coding": [{"system": "https://one.example/codes", "code": "ND", "display": "Non dosé"}]
            }
        },
        {"valueCodeableConcept": {"coding": [{"system": "https://one.example/codes", "code": "260415000"}]}},
        {"valueRange": {"low": {"value": 1}, "high": {"value": 9}}},
        {"interpretation": [{"coding": [{"code": "A"}]}]},
    ],
)
def test_a_value_that_no_standard_defines_is_asked_about(elements):
    content = json.dumps([NEGATIVE, make_observation("a", "PCR", None, **elements)])
    assert count_patterns(read_after_answer(content, "unknown_words", "is positive")) == {"-": 1, "+": 1}
