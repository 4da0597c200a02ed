"""Jobs that never finish, from one key, do not keep other jobs from running."""

from contextlib import suppress

import psutil

from harness.jobs import make_long_job, make_small_job
from harness.server import TIMEOUT_SECONDS, Server, install_backends, is_running, wait_until, write_launcher

PLUGIN_SOURCE = """
import threading

class Blocking:
    description = "Never finishes."

    def versions(self):
        return {}

    def start(self, *_):
        threading.Event().wait()
"""
UNDERESTIMATED_JOB = make_small_job(sampler={"backend": "blocking"})


def make_server(directory, **settings):
    environment = install_backends(directory, PLUGIN_SOURCE, blocking="Blocking")
    return Server(directory, environment=environment, workers=1, api_processes=1, drain_seconds=0, **settings)


def submit_running_job(client, document):
    job_id = client.submit_job(document)
    wait_until(lambda: client.get_job(job_id)["status"] == "running")
    return job_id


def count_children(worker, niceness):
    child_count = 0
    for forkserver in worker.children():
        for child in forkserver.children():
            with suppress(psutil.NoSuchProcess):
                child_count += is_running(child) and child.nice() == niceness
    return child_count


def test_key_that_fills_workers_and_queue_does_not_block_another(tmp_path):
    server = make_server(tmp_path, max_queue=2, quick_seconds=10 * TIMEOUT_SECONDS)
    heavy_client, client = server.create_client("heavy"), server.create_client("light")
    with server:
        documents = (make_long_job("blocking"), UNDERESTIMATED_JOB, UNDERESTIMATED_JOB)
        job_ids = [submit_running_job(heavy_client, document) for document in documents]
        job_ids += [heavy_client.submit_job(document) for document in documents[:2]]
        assert heavy_client.post("/v1/jobs", make_small_job()).status == 429

        assert client.run_job(make_small_job())["attempts"] == 1
        submit_running_job(client, make_long_job("blocking"))
        assert [heavy_client.get_job(job_id)["status"] for job_id in job_ids] == ["running"] * 3 + ["queued"] * 2


def test_underestimated_jobs_are_demoted_and_free_quick_slots(tmp_path):
    program = write_launcher(tmp_path, 'exec nice -n 1 "$GOLDLESS" "$@"')
    with make_server(tmp_path, program=program, quick_seconds=0.1) as server:
        job_ids = [submit_running_job(server, UNDERESTIMATED_JOB) for _ in range(2)]
        # One is in the demoted pool, and one is in a quick slot. A third would block the last quick slot.
        job_ids.append(server.submit_job(UNDERESTIMATED_JOB))
        wait_until(lambda: server.get_job(job_ids[2])["attempts"] == 2)
        wait_until(lambda: server.get_metric("goldless_jobs_running", lane="long") == 3)
        assert [server.get_job(job_id)["attempts"] for job_id in job_ids] == [1, 1, 2]
        worker = server.get_process("worker")
        wait_until(lambda: count_children(worker, min(19, worker.nice() + 8)) == 3)

        # The quick queue is free again, so another job starts at once.
        job_id = server.submit_job(UNDERESTIMATED_JOB)
        wait_until(lambda: server.get_job(job_id)["attempts"] == 1)
