"""The errors that a client receives when an analysis fails, tested with plug-in backends."""

import pytest

from harness.jobs import make_small_job
from harness.server import TIMEOUT_SECONDS, Server, install_backends

PLUGIN_SOURCE = """
import os
from goldless.errors import AnalysisError

class Failing:
    description = "Fails."

    def versions(self):
        return {}

class Rejecting(Failing):
    def start(self, *_):
        raise AnalysisError("Try another backend.")

class Buggy(Failing):
    def start(self, *_):
        raise KeyError("an internal detail")

class Crashing(Failing):
    def start(self, *_):
        os._exit(1)
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("failures")
    environment = install_backends(directory, PLUGIN_SOURCE, rejecting="Rejecting", buggy="Buggy", crashing="Crashing")
    with Server(directory, max_attempts=3, environment=environment) as server:
        yield server


def run_failing_job(server, backend):
    job = server.post("/v1/jobs", make_small_job(sampler={"backend": backend}), wait=TIMEOUT_SECONDS).json
    assert (job["status"], job["result"]) == ("failed", None)
    return job["attempts"], job["error"]


def test_analysis_error_message_is_returned(server):
    assert run_failing_job(server, "rejecting") == (1, {"code": "analysis_failed", "message": "Try another backend."})


def test_unexpected_exception_is_logged_and_not_returned(server):
    attempts, error = run_failing_job(server, "buggy")
    assert (attempts, error["code"]) == (1, "internal_error")
    assert "internal detail" not in error["message"]
    assert any("internal detail" in entry.get("exception", "") and entry["job_id"] for entry in server.read_log())


def test_crashing_job_fails_after_max_attempts(server):
    attempts, error = run_failing_job(server, "crashing")
    assert (attempts, error["code"]) == (3, "worker_lost")
    assert server.run_job(make_small_job())["attempts"] == 1
