import csv
import io
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import numpy as np
import pytest
from flask import Flask, request

from goldless.analyses.dispatch import run_analysis
from goldless.api.bodies import InMemoryRequest, read_json_body, release_request_body
from goldless.api.request_lock import LARGE_REQUEST_BYTES
from goldless.examples import load_example
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job
from harness.jobs import make_long_job, make_small_job, make_unusable_job, strip_timings
from harness.server import TIMEOUT_SECONDS, Server, wait_until


def make_request_context(**content):
    app = Flask(__name__)
    app.request_class = InMemoryRequest
    app.config["MAX_FORM_MEMORY_SIZE"] = None
    app.teardown_request(release_request_body)
    return app.test_request_context(method="POST", **content)


def make_large_upload_context():
    return make_request_context(data={"file": (io.BytesIO(bytes(5_000_000)), "results.csv")})


def test_submission_returns_202_and_location(server):
    accepted = server.post("/v1/jobs", make_small_job())
    assert (accepted.status, accepted.json["status"], accepted.json["result"]) == (202, "queued", None)

    job = server.get(accepted.headers["Location"], wait=TIMEOUT_SECONDS).json
    assert (job["id"], job["status"], job["progress"], job["attempts"]) == (accepted.json["id"], "succeeded", 1, 1)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["usable"] is job["result"]["verdict"]["usable"] is True


def test_result_equals_direct_call_of_analysis(server):
    response = server.post("/v1/jobs", make_small_job(), wait=TIMEOUT_SECONDS)
    direct = run_analysis(load_job(make_small_job()).request, ignore_progress).result
    assert response.status == 200
    assert strip_timings(response.json) == strip_timings({"result": direct})


def test_generated_seed_reproduces_result(server):
    first = server.run_job(make_small_job(sampler={"backend": "numpy"}))
    repeated = server.run_job(
        make_small_job(sampler={"backend": "numpy", "seed": first["result"]["provenance"]["seed"]})
    )
    assert strip_timings(first) == strip_timings(repeated)


def test_job_accepts_data_as_file_upload(server):
    rows = {"1,1": 40, "1,0": 6, "0,1": 5, "0,0": 70}
    content = "A,B\n" + "".join(f"{row}\n" * count for row, count in rows.items())
    job = {"model": {"type": "independence"}, "sampler": {"backend": "numpy", "draws": 50}}
    response = server.upload("/v1/jobs", content.encode(), job=job, wait=TIMEOUT_SECONDS)
    assert response.status == 200, response.text
    assert sorted(pattern["observed"] for pattern in response.json["result"]["fit"]["patterns"]) == [5, 6, 40, 70]


def test_large_upload_is_held_in_memory():
    with make_large_upload_context(), pytest.raises(io.UnsupportedOperation):
        request.files["file"].stream.fileno()


@pytest.mark.parametrize(
    ("content", "form"),
    [(bytes(5_000_000), {}), (b"PK\x03\x04", {}), (b"a,b", {"job": " " * (LARGE_REQUEST_BYTES + 1)})],
    ids=["large file", "workbook", "large part"],
)
def test_large_bodies_are_parsed_serially_and_small_ones_concurrently(content, form):
    def parse_body(size):
        with make_request_context(data=b"[]".ljust(size), content_type="application/json"):
            return read_json_body()

    with ThreadPoolExecutor() as pool:
        with make_request_context(data={"file": (io.BytesIO(content), "results"), **form}):
            assert request.files
            large = pool.submit(parse_body, LARGE_REQUEST_BYTES + 1)
            assert pool.submit(parse_body, 2).result(TIMEOUT_SECONDS) == []
            with pytest.raises(TimeoutError):
                large.result(0.3)
        assert large.result(TIMEOUT_SECONDS) == []


def test_long_poll_returns_on_timeout_and_on_cancel(server):
    response = server.post("/v1/jobs", make_long_job(), headers={"Prefer": "respond-async, wait=1"})
    assert (response.status, response.json["finished_at"], response.json["result"]) == (202, None, None)
    path = response.headers["Location"]
    wait_until(lambda: server.get(path).json["status"] == "running")
    assert server.get(f"{path}/draws").status == 409

    with ThreadPoolExecutor() as pool:
        long_poll = pool.submit(server.get, path, wait=TIMEOUT_SECONDS)
        assert server.post(f"{path}/cancel").json["status"] == "cancelled"
        assert long_poll.result(TIMEOUT_SECONDS).json["status"] == "cancelled"
    assert server.post(f"{path}/cancel").status == 200


def test_progress_increases_while_job_runs(server):
    # Each simulation is short and reports progress, and together they outlast the test.
    sampler = {"backend": "numpy", "draws": 2000, "thin": 10}
    job_id = server.submit_job({**load_example("plan"), "sizes": [200], "simulations": 20_000, "sampler": sampler})
    try:
        first = wait_until(lambda: server.get_job(job_id)["progress"])
        later = wait_until(lambda: (job := server.get_job(job_id))["progress"] > first and job)
        assert later["status"] == "running"
        assert later["stage"]
    finally:
        server.post(f"/v1/jobs/{job_id}/cancel")


def test_finished_job_cannot_be_cancelled(server):
    job = server.run_job(make_small_job())
    assert server.post(f"/v1/jobs/{job['id']}/cancel").status == 409
    assert server.get_job(job["id"]) == job


def test_deleted_job_leaves_no_data_in_database_files(tmp_path):
    marker = f"marker-{uuid.uuid4()}"
    document = make_small_job(client_reference=marker)
    document["data"] = [{**row, "population": f"{marker} {row['population']}"} for row in document["data"]]
    with Server(tmp_path) as server:
        path = f"/v1/jobs/{server.run_job(document)['id']}"

    def is_marker_stored():
        return any(marker.encode() in file.read_bytes() for file in server.data_dir.glob("*.sqlite*"))

    # Without a worker there is no concurrent reader, which could make the checkpoint time out.
    with Server(tmp_path, workers=0) as server:
        assert is_marker_stored()
        assert server.request("DELETE", path).status == 204
        assert [server.get(path).status, server.get(f"{path}/draws").status] == [404, 404]
        assert not is_marker_stored()


def test_listing_is_sorted_paginated_and_filtered(server):
    reference = f"order/{uuid.uuid4()}&é"
    ids = [server.run_job(make_small_job(seed, client_reference=reference))["id"] for seed in range(4)]
    ids.append(server.run_job({**make_unusable_job(), "client_reference": reference})["id"])
    query = "/v1/jobs?" + urlencode({"client_reference": reference})

    pages, path = [], f"{query}&limit=2"
    while path:
        page = server.get(path).json
        pages.append([job["id"] for job in page["jobs"]])
        path = page["next"]
    assert pages == [ids[:2:-1], ids[2:0:-1], ids[:1]]
    assert [job["id"] for job in server.get(f"{query}&usable=false").json["jobs"]] == ids[-1:]
    assert server.get(f"{query}&status=failed").json == {"jobs": [], "next": None}


@pytest.mark.parametrize(
    "query", ["staus=failed", "status=done", "limit=0", "limit=1.5", "cursor=x", "status=failed&status=queued"]
)
def test_invalid_query_error_names_parameter(server, query):
    response = server.get(f"/v1/jobs?{query}")
    assert (response.status, response.json["errors"][0]["parameter"]) == (422, query.partition("=")[0])


def test_draws_match_summaries(server):
    job = server.run_job(make_small_job())
    response = server.get(f"/v1/jobs/{job['id']}/draws")
    header, *rows = csv.reader(io.StringIO(response.text))
    columns = dict(zip(header, np.array(rows, dtype=float).T, strict=True))
    chains, draws = (job["result"]["diagnostics"][key] for key in ("chains", "draws"))

    assert response.headers.get_content_type() == "text/csv"
    assert np.array_equal(columns["chain"], np.repeat(np.arange(1, chains + 1), draws))
    assert np.array_equal(columns["draw"], np.tile(np.arange(1, draws + 1), chains))
    for test, estimates in job["result"]["estimates"]["tests"].items():
        assert columns[f"sensitivity[{test}]"].mean() == pytest.approx(estimates["sensitivity"]["mean"], abs=1e-5)


def test_draws_header_cannot_be_parsed_as_formula(server):
    names = ['=SUM(1,2)"', "@x;=1+1"]
    data = [{"results": dict(zip(names, (a, b), strict=True)), "count": 9} for a in (0, 1) for b in (0, 1)]
    job = server.run_job({**make_unusable_job(), "tests": names, "data": data})
    header = next(csv.reader(io.StringIO(server.get(f"/v1/jobs/{job['id']}/draws?unreliable=true").text)))
    assert all(cell[0].isalpha() for cell in header)
    assert {f"sensitivity[{name}]" for name in names} <= set(header)


def test_draws_of_unusable_result_require_unreliable_parameter(server):
    path = f"/v1/jobs/{server.run_job(make_unusable_job())['id']}/draws"
    assert [server.get(path + query).status for query in ("", "?unreliable=false")] == [409, 409]
    assert "unreliable" in server.get(f"{path}?unreliable=true").headers["Content-Disposition"]


def test_retry_with_same_idempotency_key_returns_same_job(server):
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    document = make_small_job(sampler={"backend": "numpy"}, client_reference=headers["Idempotency-Key"])
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: server.submit_job(document, headers=headers), range(8)))
    ids.add(server.submit_job(dict(reversed(document.items())), headers=headers))

    listed = server.get(f"/v1/jobs?client_reference={headers['Idempotency-Key']}").json["jobs"]
    assert [job["id"] for job in listed] == list(ids)

    rejected = server.post("/v1/jobs", {**document, "level": 0.9}, headers=headers)
    assert (rejected.status, rejected.json["errors"][0]["parameter"]) == (422, "Idempotency-Key")


def test_rejected_job_does_not_consume_idempotency_key(server):
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    assert server.post("/v1/jobs", make_small_job(level=2), headers=headers).status == 422
    assert server.post("/v1/jobs", make_small_job(), headers=headers).status == 202


@pytest.mark.parametrize(("suffix", "escaped_suffix"), [("", ""), ('"a\\', '\\"a\\\\')])
def test_quoted_and_unquoted_idempotency_keys_are_equal(server, suffix, escaped_suffix):
    key = str(uuid.uuid4())
    forms = (f"{key}{suffix}", f'"{key}{escaped_suffix}"')
    assert len({server.submit_job(make_small_job(), headers={"Idempotency-Key": form}) for form in forms}) == 1


def test_time_limit_above_that_of_service_is_rejected(server):
    accepted, rejected = (
        server.post("/v1/jobs", make_small_job(sampler={"backend": "numpy", "time_limit": seconds}))
        for seconds in (3600, 3601)
    )
    assert (accepted.status, rejected.status) == (202, 422)
    assert rejected.json["errors"][0]["pointer"] == "/sampler/time_limit"
    assert "3600 seconds" in rejected.json["detail"]
