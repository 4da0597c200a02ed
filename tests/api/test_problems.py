import http.client
import json
import socket

import pytest

from goldless.limits import MAX_BODY_BYTES
from harness.jobs import make_small_job
from harness.server import TIMEOUT_SECONDS, Response

JSON_HEADERS = {"Content-Type": "application/json"}


def assert_problem(response, status):
    assert (response.status, response.headers["Content-Type"]) == (status, "application/problem+json"), response.text
    assert response.json["status"] == status
    assert response.json["request_id"] == response.headers["X-Request-ID"]
    return response.json


def test_validation_error_has_json_pointer(server):
    document = make_small_job(priors={"sensitivity": {"a/b~c": {"beta": [1, 1]}}})
    problem = assert_problem(server.post("/v1/jobs", document), 422)
    assert problem["errors"][0]["pointer"] == "/priors/sensitivity/a~1b~0c"
    assert "a/b~c" in problem["detail"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b"\xff\xfe\xfd", 400),
        (b"[" * 100_000, 400),
        (b'{"level": ' + b"9" * 5000 + b"}", 400),
        (b'{"level": ' + b"[" * 900 + b"]" * 900 + b"}", 422),
        (b"null", 422),
        (b'{"\\ud800": 1}', 422),
        (json.dumps(make_small_job(level=float("nan"))).encode(), 422),
        (json.dumps(make_small_job(client_reference="\0")).encode(), 422),
    ],
    ids=range(10),
)
def test_invalid_body_is_rejected(server, body, status):
    assert_problem(
        server.post("/v1/jobs", body=body, headers={**JSON_HEADERS, "Idempotency-Key": "never used"}), status
    )


def test_unsupported_media_type_error_names_expected_type(server):
    response = server.post("/v1/jobs", body=json.dumps(make_small_job()), headers={"Content-Type": "text/plain"})
    assert "application/json" in assert_problem(response, 415)["detail"]


@pytest.mark.parametrize("has_content_length", [True, False], ids=["Content-Length", "chunked"])
def test_oversized_body_gets_413(server, has_content_length):
    body = b" " * (MAX_BODY_BYTES + 1)
    response = server.post("/v1/jobs", body=body if has_content_length else iter([body]), headers=JSON_HEADERS)
    assert f"{MAX_BODY_BYTES // 2**20} MiB" in assert_problem(response, 413)["detail"]


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/tables"])
def test_413_for_upload_states_limit_of_file(server, path):
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(200 * 2**20)}
    assert "a file of at most 128 MiB" in assert_problem(server.post(path, headers=headers), 413)["detail"]


POST = "POST /v1/jobs HTTP/1.1\r\nContent-Type: application/json\r\nHost: localhost\r\n"
CHUNKED = f"{POST}Transfer-Encoding: chunked\r\n\r\n"
MALFORMED_REQUESTS = {
    "chunk size": (f"{CHUNKED}unlogged\r\n", 400),
    "trailer": (f"{CHUNKED}2\r\n{{}}\r\n0\r\nunlogged text\r\n\r\n", 400),
    "chunk of a form": (CHUNKED.replace("application/json", "multipart/form-data; boundary=b") + "unlogged\r\n", 400),
    "truncated": (f"{CHUNKED}ff\r\n{{", 400),
    "transfer coding": (f"{POST}Transfer-Encoding: unlogged\r\n\r\n", 400),
    "non-ASCII URL": ("GET /v1/jobs?client_reference=unlogged-é HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
    "long URL": (f"GET /{'a' * 9000} HTTP/1.1\r\n\r\n", 414),
    "long header": (f"{POST}Long: {'a' * 9000}\r\n\r\n", 431),
}


@pytest.mark.parametrize("case", MALFORMED_REQUESTS)
def test_malformed_http_gets_problem_document_and_is_not_logged_verbatim(server, case):
    text, status = MALFORMED_REQUESTS[case]
    with socket.create_connection(("127.0.0.1", server.port), timeout=TIMEOUT_SECONDS) as connection:
        connection.sendall(text.encode())
        connection.shutdown(socket.SHUT_WR)
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert_problem(Response(response.status, response.headers, response.read()), status)
    assert "unlogged" not in server.log_path.read_text()


@pytest.mark.parametrize("path", ["/v2", "/v1/jobs/unknown", "/v1/jobs/%00", "/v1/jobs/%ff/draws", "/docs/assets/%00"])
def test_unknown_path_gets_problem_document(server, path):
    assert_problem(server.get(path), 404)


def test_unsupported_method_gets_allow_header(server):
    response = server.request("PUT", "/v1/jobs")
    assert_problem(response, 405)
    assert {"GET", "POST"} <= set(response.headers["Allow"].split(", "))


def test_webhook_to_unlisted_host_is_rejected(server):
    problem = assert_problem(server.post("/v1/jobs", make_small_job(webhook=f"{server.url}/hook")), 422)
    assert problem["errors"][0]["pointer"] == "/webhook"
