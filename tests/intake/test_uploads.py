"""Files sent to a real server, and what it stores of them."""

import json
import traceback

import pytest

from goldless.examples import load_example
from goldless.schemas.files.upload import QuestionSchema, read_file
from goldless.schemas.job import load_job
from harness.server import Server
from tests.support import lab_files as files

TESTS = ["culture", "IHA", "ELISA"]
SUBJECTS = [
    ("all", tuple(row["results"][test] for test in TESTS))
    for row in load_job(load_example("melioidosis")).document["data"]
    for _ in range(row["count"])
]
JOB = {"tests": TESTS, "sampler": {"backend": "numpy", "chains": 2, "warmup": 20, "draws": 20}}
SECRETS = [files.PATIENT_NAME, "ZQ000", "ZQ001"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A dedicated server, with its temporary directory beside its data and its log."""
    directory = tmp_path_factory.mktemp("uploads")
    (directory / "tmp").mkdir()
    with Server(directory, environment={"TMPDIR": str(directory / "tmp")}, workers=1, drain_seconds=1) as running:
        yield running


def test_a_question_can_be_answered_and_the_answer_is_a_job(server):
    content = b"id,PCR,ELISA\n1,pos,ND\n2,neg,pos\n"
    reply = server.upload("/v1/tables", content)
    assert (reply.status, reply.headers["Content-Type"]) == (422, "application/problem+json")
    assert reply.json["errors"][0]["pointer"] == "/file"
    question = reply.json["question"]
    assert QuestionSchema().validate(question) == {}
    layout = {**question["layout"], question["setting"]: {question["words"][0]["word"]: "negative"}}
    answer = server.upload("/v1/tables", content, layout=layout).json
    assert files.count_patterns(answer) == {"+-": 1, "-+": 1}
    assert server.post("/v1/checks", answer).status == 200


@pytest.mark.parametrize(
    ("path", "parts", "pointer"),
    [
        ("/v1/tables", {"layuot": {}}, "/layuot"),
        ("/v1/tables", {"layout": [1, 2]}, "/layout"),
        ("/v1/tables", {"layout": {"shape": "tall"}}, "/layout/shape"),
        ("/v1/jobs", {"job": {"data": []}}, "/data"),
        ("/v1/jobs", {"job": {"tests": []}}, "/tests"),
    ],
)
def test_the_error_points_to_the_invalid_part(server, path, parts, pointer):
    reply = server.upload(path, b"PCR\n1\n0\n", **parts)
    assert (reply.status, reply.json["errors"][0]["pointer"]) == (422, pointer)


def test_a_file_must_come_as_a_form(server):
    assert server.post("/v1/tables", {"file": "PCR\n1"}).status == 415


def test_no_name_or_id_is_stored_or_logged(server):
    heading, *rows = files.make_wide_rows(TESTS, SUBJECTS)
    # Names also occur in titles, headings and the names of sheets and of other tests.
    named = [[files.PATIENT_NAME], [*heading, files.PATIENT_NAME], *rows]
    other_test = files.make_message("ZQ00000", files.make_obx(files.PATIENT_NAME, "+")).encode()
    uploads = [
        files.write_csv(named + rows * 60),  # Large enough for a server to spool it to disk.
        files.write_xlsx(**{files.PATIENT_NAME: named}),
        files.write_hl7(TESTS, SUBJECTS) + other_test,
        files.write_bundle(files.make_observations(TESTS, SUBJECTS)),
    ]
    jobs = [server.upload("/v1/jobs", content, job=JOB).json["id"] for content in uploads]
    answer = server.upload("/v1/tables", uploads[1]).json
    assert files.PATIENT_NAME in json.dumps(answer["ledger"])
    jobs.append(server.submit_job({**answer, **JOB}))
    rejection = server.upload("/v1/jobs", files.write_csv([*named, ["ZQ001x", "", "all", files.PATIENT_NAME]]), job=JOB)
    assert rejection.status == 422 and files.PATIENT_NAME in rejection.text

    finished = [server.get_job(job, wait=120) for job in jobs]
    assert [job["status"] for job in finished] == ["succeeded"] * len(jobs)
    stored = {str(path): path.read_bytes() for path in server.data_dir.parent.rglob("*") if path.is_file()}
    assert (
        any(b"left_out" in content for content in stored.values()) and jobs[0].encode() in stored[str(server.log_path)]
    )
    stored |= {"jobs": json.dumps(finished).encode(), "metrics": server.get("/metrics").body}
    assert [
        (location, secret) for location, content in stored.items() for secret in SECRETS if secret.encode() in content
    ] == []


def test_an_internal_error_does_not_log_a_cell(monkeypatch):
    monkeypatch.setattr("goldless.intake.detection.counts.parse_count", int)
    content = files.write_csv([["PCR", "count"], [1, files.PATIENT_NAME]])
    with pytest.raises(RuntimeError) as error:
        read_file(content, None)
    logged = "".join(traceback.format_exception(error.value))
    assert "ValueError" in logged and "_counts" in logged and files.PATIENT_NAME not in logged
