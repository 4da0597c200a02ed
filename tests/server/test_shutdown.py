"""Cancellation, time limits, retention and graceful shutdown."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.jobs import find_samplers, make_long_job, make_small_job, make_stan_job, suspend_samplers
from harness.server import TIMEOUT_SECONDS, Server, is_running, wait_until


@pytest.mark.parametrize(("method", "suffix"), [("POST", "/cancel"), ("DELETE", "")])
def test_cancel_and_delete_kill_samplers(server, method, suffix):
    job_id = server.submit_job(make_long_job("cmdstan"))
    samplers = wait_until(lambda: find_samplers(server))
    assert server.request(method, f"/v1/jobs/{job_id}{suffix}").status in (200, 204)
    wait_until(lambda: not any(map(is_running, samplers)))


def test_time_limit_fails_job_and_kills_samplers(server):
    def run_until_time_limit(time_limit):
        job_id, samplers = server.submit_job(make_long_job("cmdstan", time_limit=time_limit)), set()
        wait_until(lambda: samplers.update(find_samplers(server)) or server.get_job(job_id)["finished_at"])
        return server.get_job(job_id), samplers

    # On a slow machine a short limit expires before Stan starts, so the limit doubles until a sampler is seen.
    runs = (run_until_time_limit(2**exponent) for exponent in range(8))
    job, samplers = next((job, samplers) for job, samplers in runs if samplers)
    assert (job["status"], job["error"]["code"], job["result"]) == ("failed", "time_limit", None)
    assert "sampler.time_limit" in job["error"]["message"]
    wait_until(lambda: not any(map(is_running, samplers)))


def start_suspended_long_poll(server, pool):
    """Return the pending response to a Stan job, and its suspended samplers. Retry if the job finishes first."""

    def try_suspend():
        response = pool.submit(server.post, "/v1/jobs", make_stan_job(), wait=TIMEOUT_SECONDS)
        samplers = wait_until(lambda: suspend_samplers(server) or response.done())
        return not response.done() and (response, samplers)

    return wait_until(try_suspend)


@pytest.mark.parametrize(
    ("signal_number", "to_process_group"),
    [(signal.SIGTERM, False), (signal.SIGTERM, True), (signal.SIGINT, True)],
    ids=["SIGTERM", "SIGTERM to process group", "Ctrl-C"],
)
def test_stop_signal_lets_running_job_finish_and_respond(tmp_path, signal_number, to_process_group):
    with Server(tmp_path, drain_seconds=TIMEOUT_SECONDS) as server, ThreadPoolExecutor() as pool:
        response, samplers = start_suspended_long_poll(server, pool)
        processes = server.process.children(recursive=True)
        # The process group contains every process except the children that run jobs.
        api, worker = server.get_process("api"), server.get_process("worker")
        group = [api, *api.children(), worker, *worker.children()] if to_process_group else []
        for process in (server.process, *group):
            process.send_signal(signal_number)
        wait_until(lambda: server.find_log_entries(message="draining"))
        for sampler in samplers:
            sampler.resume()
        job = response.result().json
        assert (job["status"], job["attempts"]) == ("succeeded", 1)
        assert server.process.wait(TIMEOUT_SECONDS) == 0
    wait_until(lambda: not any(map(is_running, processes)))
    assert not [*(server.data_dir / "scratch").iterdir()]
    assert {entry["level"] for entry in server.read_log()} == {"info"}


def test_sigterm_requeues_unfinished_job_without_counting_crash(tmp_path):
    with Server(tmp_path, drain_seconds=0, max_attempts=1) as server:
        job_id = server.submit_job(make_long_job("cmdstan", time_limit=1000))
        samplers = wait_until(lambda: find_samplers(server))
        assert server.stop() == 0
        wait_until(lambda: not any(map(is_running, samplers)))
    for file in server.data_dir.glob("jobs.sqlite-*"):
        file.unlink()  # After a clean shutdown, jobs.sqlite needs no write-ahead log.

    with Server(tmp_path, max_attempts=1, time_limit=0.5) as server:
        job = server.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["attempts"], job["error"]["code"]) == (2, "time_limit")
    assert "GOLDLESS_TIME_LIMIT" in job["error"]["message"]


def test_finished_job_is_deleted_after_retention_days(tmp_path):
    with Server(tmp_path, workers=1, drain_seconds=0, retention_days=1e-6) as server:
        unfinished_id, finished_id = server.submit_job(make_long_job()), server.submit_job(make_small_job())
        wait_until(lambda: server.get(f"/v1/jobs/{finished_id}").status == 404)
        assert server.get_job(unfinished_id)["finished_at"] is None
