"""Runs a job in a child process, as a worker does, so that a time limit or Ctrl-C stops its samplers immediately."""

import multiprocessing
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

import orjson

import goldless.worker.child  # noqa: F401  Before the fork, so that --report does not repeat the imports.
from goldless.errors import AnalysisError
from goldless.jobs.serialization import SerializedOutcome
from goldless.schemas.job import Job
from goldless.sdk.progress_bar import show_progress
from goldless.worker.messages import AnalysisFailure, InternalError
from goldless.worker.process import ChildProcess, TimeLimitError


def execute_job(job: Job) -> SerializedOutcome:
    """Return the job's outcome, or raise AnalysisError if it fails."""
    with (
        tempfile.TemporaryDirectory(prefix="goldless-", ignore_cleanup_errors=True) as temp_directory,
        _fork_child() as child,
        show_progress(None, delay_seconds=0) as progress,
    ):
        try:
            result = child.run_job(
                orjson.dumps(job.document),
                temp_directory,
                job.time_limit or inf,
                lambda update: progress(update.fraction, update.stage or ""),
            )
        except TimeLimitError:
            raise AnalysisError(
                f"It reached its time limit of {job.time_limit:g} seconds. "
                "Raise sampler.time_limit, or submit a smaller job."
            ) from None
    match result:
        case AnalysisFailure():
            raise AnalysisError(result.message)
        case InternalError():
            raise AnalysisError(f"The cause is in goldless or this machine, not in the job:\n{result.traceback}")
    return result


@contextmanager
def _fork_child() -> Iterator[ChildProcess]:
    # This process has no threads yet, and a fork server would repeat its imports.
    child = ChildProcess(multiprocessing.get_context("fork"))
    # SIGTERM then unwinds the stack as Ctrl-C does, which removes the temporary directory.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield child
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        child.kill()
        child.join()
