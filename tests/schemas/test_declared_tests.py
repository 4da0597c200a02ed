"""Mechanisms and acknowledged findings reach the study of every analysis."""

import pytest

from goldless.analyses.classical.latent import with_bounded_priors, with_flat_priors
from goldless.examples import load_example
from goldless.schemas.files.upload import attach_file
from goldless.schemas.job import load_job
from goldless.study.subsets import drop_population, drop_test
from tests.support.validation import get_validation_errors

HUI_WALTER = load_example("hui-walter")


def get_studies(request):
    return list(request.models.values()) if hasattr(request, "models") else [request.study]


@pytest.mark.parametrize("example", ["melioidosis", "classical", "compare", "plan"])
def test_mechanisms_reach_the_study_and_the_stored_document(example):
    document = load_example(example)
    first, second, third, *others = document["tests"]
    document["tests"] = [first, {"name": second, "mechanism": "antibody"}, {"name": third}, *others]
    job = load_job(document)
    assert job.document["tests"] == document["tests"]
    assert job.tests == (first, second, third, *others)
    for study in [*get_studies(job.request), *get_studies(load_job(job.document).request)]:
        assert study.dataset.tests == job.tests
        assert study.mechanisms == {second: "antibody"}


@pytest.mark.parametrize("example", ["melioidosis", "classical", "compare"])
def test_acknowledged_codes_reach_the_study(example):
    request = load_job({**load_example(example), "acknowledge": ["derived_test"]}).request
    assert {study.acknowledged for study in get_studies(request)} == {frozenset({"derived_test"})}


def test_derived_studies_keep_mechanisms_and_acknowledged_codes():
    tests = [{"name": "Mantoux", "mechanism": "skin"}, "Tine"]
    study = load_job({**HUI_WALTER, "tests": tests, "acknowledge": ["identical_tests"]}).request.study
    for derived in drop_test(study, 1), drop_population(study, 0), with_flat_priors(study), with_bounded_priors(study):
        assert (derived.mechanisms, derived.acknowledged) == ({"Mantoux": "skin"}, {"identical_tests"})


@pytest.mark.parametrize(
    ("changes", "path", "expected"),
    [
        ({"tests": ["Tine", {"name": "Mantoux", "type": "ordinal"}]}, "tests/1/levels", "two or more levels"),
        ({"tests": ["Tine", {"name": "Mantoux", "mechanisms": "x"}]}, "tests/1/mechanisms", 'mean "mechanism"'),
        ({"tests": ["Tine", {"mechanism": "skin"}]}, "tests/1/name", "`name` is missing"),
        ({"tests": ["Tine", {"name": "Mantoux", "mechanism": ""}]}, "tests/1/mechanism", "from 1 to 200 characters"),
        ({"tests": ["Tine", {"name": "Mantoux", "mechanism": 1}]}, "tests/1/mechanism", "text in double quotes"),
        ({"tests": ["Tine", ["Mantoux", "x"]]}, "tests/1", "a name, or an object"),
        ({"tests": ["Tine", None]}, "tests/1", "not null"),
        ({"tests": ["Tine", "Mantoux", {"name": "Tine"}]}, "tests", '"Tine" is listed more than once'),
        ({"acknowledge": ["not_identified"]}, "acknowledge/0", '"identical_tests" or "derived_test"'),
        ({"acknowledge": 1}, "acknowledge/0", "not 1"),
    ],
)
def test_invalid_declarations_are_rejected_at_their_field(changes, path, expected):
    [(actual_path, message)] = get_validation_errors({**HUI_WALTER, **changes}).items()
    assert actual_path == path
    assert expected in message


def test_a_plan_has_no_findings_to_acknowledge():
    assert "Unknown key" in get_validation_errors({**load_example("plan"), "acknowledge": []})["acknowledge"]


def test_the_job_part_gives_mechanisms_to_the_tests_of_a_file():
    content = b"A,B,C,count\n1,1,1,40\n1,0,1,5\n0,1,0,7\n0,0,0,90\n"
    job = load_job(attach_file({"tests": [{"name": "C", "mechanism": "antigen"}, "A"]}, content, None))
    assert sorted(job.tests) == ["A", "C"]
    assert job.request.study.mechanisms == {"C": "antigen"}
