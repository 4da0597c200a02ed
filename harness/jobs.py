"""Job documents of known cost, and control of the Stan processes that run them."""

from contextlib import suppress

import psutil

from goldless.examples import load_example
from harness.server import TIMEOUT_SECONDS, is_running, wait_until

# A sampler of make_stan_job that has written less than this still has most of its draws to write.
_EARLY_OUTPUT_BYTES = 50_000


def make_small_job(seed=1, **overrides):
    return {
        **load_example("hui-walter"),
        "model": {"type": "independence"},
        "sampler": {"backend": "numpy", "seed": seed, "target_ess": 1000},
        **overrides,
    }


def make_long_job(backend="numpy", **sampler):
    """Return a job of a billion iterations, which outlasts any test."""
    return make_small_job(
        sampler={"backend": backend, "seed": 1, "chains": 2, "draws": 500_000, "thin": 1000, **sampler}
    )


def make_stan_job():
    """Return a job that finishes quickly, but usually samples for long enough to be suspended."""
    return make_small_job(sampler={"backend": "cmdstan", "seed": 7, "chains": 2, "draws": 1500, "thin": 8})


def make_unusable_job():
    return make_small_job(sampler={"backend": "numpy", "seed": 1, "warmup": 5, "draws": 10})


def strip_timings(job):
    """Return the deterministic part of the job's result."""
    return {key: value for key, value in job["result"].items() if key != "timings"}


def find_samplers(server):
    """Return the Stan processes that are descendants of `server`."""
    samplers = []
    for process in server.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "method=sample" in process.cmdline() and process.name() == "independence":
                samplers.append(process)
    return samplers


def suspend_samplers(server):
    """Suspend and return the Stan processes of `server`, so that their job cannot finish."""
    return [*filter(_suspend_process, find_samplers(server))]


def _suspend_process(process):
    """Return whether the process has stopped, as opposed to exited."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        wait_until(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
    return is_running(process)


def submit_suspended_job(api, workers=None):
    """Submit a Stan job and suspend its samplers before they have written their draws.

    Return the job's id, the one of `workers` (by default `api`) that runs it, and the samplers. A job that gets too far
    before it is suspended is left to finish and replaced, so the result does not depend on the machine's speed.
    """
    for _ in range(50):
        job_id = api.submit_job(make_stan_job())
        worker, samplers = _suspend_unless_finished(api, job_id, workers or [api])
        if any(sampler.io_counters().write_chars < _EARLY_OUTPUT_BYTES for sampler in samplers):
            return job_id, worker, samplers
        for sampler in samplers:
            sampler.resume()
        assert api.get_job(job_id, wait=TIMEOUT_SECONDS)["status"] == "succeeded"
    raise AssertionError("no sampler could be suspended")


def _suspend_unless_finished(api, job_id, workers):
    def try_suspend():
        for worker in workers:
            if samplers := suspend_samplers(worker):
                return worker, samplers
        return (None, []) if api.get_job(job_id)["finished_at"] else None

    return wait_until(try_suspend)
