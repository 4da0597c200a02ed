"""SIGKILL of each process, and of all at once, during a Stan run."""

import signal
from contextlib import suppress

import psutil
import pytest

from harness.jobs import (
    find_samplers,
    make_long_job,
    make_small_job,
    make_stan_job,
    strip_timings,
    submit_suspended_job,
)
from harness.server import TIMEOUT_SECONDS, Server, is_running, wait_until, write_launcher


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("crashes")
    (directory / "tmp").mkdir()
    settings = {"workers": 1, "max_attempts": 2, "quick_seconds": TIMEOUT_SECONDS}
    with Server(directory, environment={"TMPDIR": str(directory / "tmp")}, **settings) as server:
        yield server


@pytest.fixture(scope="module")
def expected_result(server):
    return strip_timings(server.run_job(make_stan_job()))


def submit_job_with_one_suspended_sampler(server):
    job_id, _, (sampler, *others) = submit_suspended_job(server)
    for other in others:
        other.resume()
    return job_id, sampler


def kill_api(server, sampler):
    for process in (arbiter := server.get_process("api"), *arbiter.children()):
        process.kill()
    sampler.resume()


def kill_supervisor(server, sampler):
    processes = server.process.children(recursive=True)
    server.process.kill()
    server.process.wait()
    wait_until(lambda: not any(map(is_running, processes)))
    server.start()


def kill_all_except_sampler(server, sampler):
    processes = [server.process, *server.process.children(recursive=True)]
    for process in [process for process in processes if process.name() not in ("independence", "sh")]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
    server.process.wait()
    wait_until(lambda: not is_running(sampler))
    server.start()


def kill_all(server, sampler):
    server.kill()
    server.start()


CRASHES = {
    "api": (kill_api, 1),
    "sampler": (lambda server, sampler: sampler.kill(), 2),
    "child": (lambda server, sampler: sampler.parent().kill(), 2),
    "worker": (lambda server, sampler: server.get_process("worker").kill(), 2),
    "supervisor": (kill_supervisor, 2),
    "all except sampler": (kill_all_except_sampler, 2),
    "all": (kill_all, 2),
}


@pytest.mark.parametrize("target", CRASHES)
def test_job_finishes_once_with_same_result_and_leaves_no_files(server, expected_result, target):
    crash, expected_attempts = CRASHES[target]
    job_id, sampler = submit_job_with_one_suspended_sampler(server)
    crash(server, sampler)

    job = server.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["status"], job["attempts"]) == ("succeeded", expected_attempts)
    assert strip_timings(job) == expected_result
    success_entries = wait_until(lambda: server.find_log_entries(job_id=job_id, message="job succeeded"))
    assert len(success_entries) == 1
    wait_until(lambda: not is_running(sampler) and not find_samplers(server))
    wait_until(lambda: len(list((server.data_dir / "scratch").iterdir())) == 1)
    wait_until(lambda: not server.list_temporary_files())
    assert not [*(server.data_dir.parent / "tmp").iterdir()]


def test_queued_and_finished_jobs_survive_crash_that_loses_queue(server):
    finished = server.run_job(make_small_job())
    server.get_process("worker").suspend()
    queued = [server.submit_job(make_small_job(seed)) for seed in range(3)]
    server.kill()
    for file in server.data_dir.glob("queue.sqlite*"):
        file.unlink()
    server.start()

    assert [server.get_job(job_id, wait=TIMEOUT_SECONDS)["status"] for job_id in queued] == ["succeeded"] * 3
    assert server.get_job(finished["id"]) == finished


def test_job_that_crashes_every_attempt_fails_with_worker_lost(server):
    job_id = server.submit_job(make_long_job("cmdstan"))
    wait_until(lambda: find_samplers(server))[0].parent().kill()
    wait_until(lambda: server.get_job(job_id)["attempts"] == 2)
    wait_until(lambda: find_samplers(server))
    server.get_process("worker").kill()

    job = server.get_job(job_id, wait=TIMEOUT_SECONDS)
    assert (job["status"], job["error"]["code"]) == ("failed", "worker_lost")
    assert "memory" in job["error"]["message"]
    assert server.run_job(make_small_job())["attempts"] == 1


def test_killed_forkserver_leaves_job_running_and_is_restarted(server):
    job_id = server.submit_job(make_long_job("cmdstan"))
    sampler = wait_until(lambda: find_samplers(server))[0]
    (forkserver := sampler.parent().parent()).kill()
    wait_until(lambda: not is_running(forkserver))
    assert server.run_job(make_small_job())["attempts"] == 1
    assert is_running(sampler)

    assert server.post(f"/v1/jobs/{job_id}/cancel").json["attempts"] == 1
    wait_until(lambda: not is_running(sampler))
    # The first job uses the idle child, so the second needs a new fork server.
    for _ in range(2):
        job_id = server.submit_job(make_long_job(time_limit=0.1))
        assert server.get_job(job_id, wait=TIMEOUT_SECONDS)["error"]["code"] == "time_limit"


def test_children_start_after_working_directory_is_deleted(tmp_path):
    (working_directory := tmp_path / "cwd").mkdir()
    program = write_launcher(tmp_path, f'cd {working_directory} && exec "$GOLDLESS" "$@"')
    with Server(tmp_path, program=program, workers=1) as server:
        server.run_job(make_small_job())
        working_directory.rmdir()
        # A job that reaches its time limit has its child killed, so the second job needs a new one.
        for _ in range(2):
            job_id = server.submit_job(make_long_job(time_limit=0.1))
            assert server.get_job(job_id, wait=TIMEOUT_SECONDS)["error"]["code"] == "time_limit"
