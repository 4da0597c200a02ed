"""Resource limits: busy workers, many long polls, a full queue and a full disk."""

import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from goldless.api.body_budget import BUDGET_BYTES
from goldless.api.long_polling import MAX_WAIT_SECONDS, MAX_WAITERS
from goldless.api.request_lock import LARGE_REQUEST_BYTES
from goldless.server.http import set_socket_timeouts
from harness.jobs import make_long_job, make_small_job, make_stan_job, strip_timings, submit_suspended_job
from harness.server import TIMEOUT_SECONDS, Server, install_backends, is_running, wait_until, write_launcher

PLUGIN_SOURCE = """
import tempfile

class DiskFilling:
    description = "Writes to a temporary file until the disk is full, and does not delete it."

    def versions(self):
        return {}

    def start(self, *_):
        with tempfile.NamedTemporaryFile(delete=False, buffering=0) as file:
            for _ in range(100):
                file.write(bytes(2**20))
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pressure")
    program = write_launcher(directory, 'ulimit -Sn 256 && exec "$GOLDLESS" "$@"')
    with Server(directory, program=program, workers=1, api_processes=1, max_queue=2) as server:
        yield server


@pytest.fixture
def blocking_job_id(server):
    """The id of a long job that occupies the only executor of the long queue."""
    job_id = server.submit_job(make_long_job())
    wait_until(lambda: server.get_job(job_id)["status"] == "running")
    yield job_id
    for status in ("queued", "running"):
        for job in server.get(f"/v1/jobs?status={status}").json["jobs"]:
            server.post(f"/v1/jobs/{job['id']}/cancel")


def test_small_job_does_not_wait_for_long_jobs(server, blocking_job_id):
    pending = server.submit_job(make_long_job())
    assert server.post("/v1/jobs", make_small_job(), wait=TIMEOUT_SECONDS).json["status"] == "succeeded"
    assert [server.get_job(job_id)["status"] for job_id in (blocking_job_id, pending)] == ["running", "queued"]


def test_full_queue_rejects_new_jobs_but_not_retries(server, blocking_job_id):
    retry_headers = {"Idempotency-Key": "first"}
    first, _ = server.submit_job(make_long_job(), headers=retry_headers), server.submit_job(make_long_job())
    rejected = server.post("/v1/jobs", make_long_job())
    assert rejected.status == 429
    assert int(rejected.headers["Retry-After"]) > 0
    assert server.get_metric("goldless_queue_depth") == 2
    assert server.submit_job(make_long_job(), headers=retry_headers) == first

    server.post(f"/v1/jobs/{first}/cancel")
    assert server.post("/v1/jobs", make_long_job()).status == 202


def test_long_polls_beyond_thread_limit_do_not_block_other_requests(server, blocking_job_id):
    headers = f"Host: localhost\r\nPrefer: wait={TIMEOUT_SECONDS}\r\nConnection: close\r\n"
    request = f"GET /v1/jobs/{blocking_job_id} HTTP/1.1\r\n{headers}\r\n"
    with ExitStack() as stack:
        clients = []
        for _ in range(MAX_WAITERS + 100):
            clients.append(
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=TIMEOUT_SECONDS))
            )
            clients[-1].sendall(request.encode())
        assert server.get("/healthz").status == 200
        assert server.post(f"/v1/jobs/{blocking_job_id}/cancel").status == 200
        assert {client.recv(12) for client in clients} == {b"HTTP/1.1 200"}


def test_long_poll_ends_when_client_disconnects(server, blocking_job_id):
    def count_responses():
        return len(server.find_log_entries(job_id=blocking_job_id, method="GET", request_id="disconnected"))

    headers = f"Host: localhost\r\nPrefer: wait={MAX_WAIT_SECONDS}\r\nX-Request-ID: disconnected\r\n"
    for _ in range(3):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(f"GET /v1/jobs/{blocking_job_id} HTTP/1.1\r\n{headers}\r\n".encode())
    wait_until(lambda: count_responses() == 3, timeout=MAX_WAIT_SECONDS / 2)


@pytest.mark.skipif(not psutil.LINUX, reason="reads the peak memory from /proc")
def test_concurrent_large_uploads_have_bounded_memory(server):
    (api,) = server.get_process("api").children()
    content, initial_bytes = bytes(99 * 10**6), api.memory_info().rss
    head = b'--b\r\nContent-Disposition: form-data; name="unknown"; filename="upload"\r\n\r\n'
    parts = [head, content, b"\r\n--b--\r\n"]
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(sum(map(len, parts)))}
    with ThreadPoolExecutor(12) as pool:
        statuses = set(
            pool.map(lambda _: server.post("/v1/tables", body=iter(parts), headers=headers).status, range(12))
        )
    peak_bytes = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{api.pid}/status").read_text())[1])
    assert statuses == {422}
    assert peak_bytes - initial_bytes < 1.5 * BUDGET_BYTES


def test_large_request_lock_is_released_on_error_and_before_long_poll(server, blocking_job_id):
    def post_large_body(document, wait=None):
        body = json.dumps(document).ljust(LARGE_REQUEST_BYTES + 1)
        return server.post("/v1/jobs", body=body, headers={"Content-Type": "application/json"}, wait=wait)

    with ThreadPoolExecutor() as pool:
        pending = pool.submit(post_large_body, make_long_job(), TIMEOUT_SECONDS)
        (queued,) = wait_until(lambda: server.get("/v1/jobs?status=queued").json["jobs"])
        assert [post_large_body({}).status for _ in range(2)] == [422, 422]
        server.post(f"/v1/jobs/{queued['id']}/cancel")
        assert pending.result().json["status"] == "cancelled"


def test_accepted_socket_inherits_timeout():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        set_socket_timeouts(listener, 1)
        client, (accepted, _) = socket.create_connection(listener.getsockname()), listener.accept()
    with client, accepted, pytest.raises(BlockingIOError):
        accepted.recv(1)


@pytest.fixture(scope="module")
def small_disk_server(tmp_path_factory):
    """A server whose data directory is a 30 MB tmpfs."""
    directory, unshare = tmp_path_factory.mktemp("small-disk"), "unshare --map-root-user --mount"
    if subprocess.run(f"{unshare} mount -t tmpfs tmpfs {directory}", shell=True, capture_output=True).returncode:
        pytest.skip("unprivileged mount namespaces are not available")
    (directory / "data").mkdir()
    script = 'mount -t tmpfs -o size=30m tmpfs "$GOLDLESS_DATA_DIR" && exec "$GOLDLESS" serve'
    program = write_launcher(directory, f"exec {unshare} sh -c '{script}'")
    environment = install_backends(directory, PLUGIN_SOURCE, disk_filling="DiskFilling")
    with Server(directory, program=program, environment=environment, workers=1, max_attempts=1) as server:
        yield server


@pytest.mark.parametrize("stays_full", [True, False], ids=["until the attempt has failed", "only while Stan writes"])
def test_full_disk_rejects_new_jobs_and_retries_running_job(small_disk_server, stays_full):
    earlier_job = small_disk_server.run_job(make_stan_job())
    job_id, _, samplers = submit_suspended_job(small_disk_server)
    (child := samplers[0].parent()).suspend()
    filler = Path(f"/proc/{small_disk_server.process.pid}/root{small_disk_server.data_dir}/filler")
    with suppress(OSError):
        filler.write_bytes(bytes(30 * 2**20))
    wait_until(lambda: small_disk_server.find_log_entries(job_id=job_id, message="the disk is full"))
    for sampler in samplers:
        sampler.resume()
    wait_until(lambda: not any(map(is_running, samplers)))

    rejected = small_disk_server.post("/v1/jobs", make_small_job())
    assert [rejected.status, small_disk_server.get("/readyz").status, small_disk_server.get("/healthz").status] == [
        503,
        503,
        200,
    ]
    assert small_disk_server.get_job(earlier_job["id"]) == earlier_job
    if not stays_full:
        filler.unlink()
    child.resume()
    wait_until(lambda: not is_running(child))
    filler.unlink(missing_ok=True)

    job = small_disk_server.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["error"], job["attempts"] > 1) == (None, True)
    assert strip_timings(job) == strip_timings(earlier_job)
    assert small_disk_server.get("/v1/jobs").json["jobs"][0]["id"] == job_id


def test_jobs_are_erased_from_disk_that_another_program_filled(small_disk_server):
    server = small_disk_server
    data_directory = Path(f"/proc/{server.process.pid}/root{server.data_dir}")
    large_sampler = {"backend": "numpy", "seed": 1, "chains": 8, "draws": 25_000}
    # Its draws are larger than the reserve, and the later job's pages must move to replace them.
    large_job = server.run_job(make_small_job(sampler=large_sampler, client_reference="erased-reference"))
    kept_job, unfinished_id = server.run_job(make_small_job()), server.submit_job(make_long_job())
    size_before = (data_directory / "jobs.sqlite").stat().st_size + (data_directory / "jobs.sqlite-wal").stat().st_size
    try:
        for job_id in (unfinished_id, large_job["id"]):
            with suppress(OSError), (data_directory / "filler").open("ab") as filler:
                filler.write(bytes(30 * 2**20))
            assert server.request("DELETE", f"/v1/jobs/{job_id}").status == 204
            assert server.get(f"/v1/jobs/{job_id}").status == 404
        stored = b"".join(path.read_bytes() for path in data_directory.glob("jobs.sqlite*"))
    finally:
        (data_directory / "filler").unlink()
    assert b"erased-reference" not in stored
    assert len(stored) < size_before - 4_000_000
    assert server.get_job(kept_job["id"]) == kept_job


def test_job_that_fills_disk_fails_after_five_attempts(small_disk_server):
    job_id = small_disk_server.submit_job(make_small_job(sampler={"backend": "disk_filling"}))
    job = small_disk_server.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["status"], job["attempts"]) == ("failed", 5)
    assert "do not fit" in job["error"]["message"]
    assert small_disk_server.run_job(make_small_job())["status"] == "succeeded"


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
def test_write_failure_gives_503_and_service_recovers(server):
    (api,) = server.get_process("api").children()
    before = server.get("/v1/jobs").json
    original_limits = api.rlimit(psutil.RLIMIT_FSIZE)
    api.rlimit(psutil.RLIMIT_FSIZE, (0, original_limits[1]))
    rejected = server.post("/v1/jobs", make_small_job())
    api.rlimit(psutil.RLIMIT_FSIZE, original_limits)

    assert (rejected.status, "Retry-After" in rejected.headers) == (503, True)
    assert server.get("/v1/jobs").json == before
    assert server.run_job(make_small_job())["attempts"] == 1
