"""Runs analyses in the caller's process."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from math import inf

import orjson
from threadpoolctl import threadpool_limits

from goldless.analyses.checking import precheck_job
from goldless.analyses.dispatch import run_analysis
from goldless.analyses.reference_bias import compute_reference_bias
from goldless.errors import AnalysisError
from goldless.jobs.serialization import deserialize_draws, serialize_outcome
from goldless.progress import Progress
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job
from goldless.schemas.requests.reference_bias import load_reference_bias
from goldless.sdk.errors import JobFailedError, convert_validation_errors
from goldless.sdk.outputs import JobOutput, Json
from goldless.sdk.runner import Runner


@contextmanager
def _restore_variable(name: str) -> Iterator[None]:
    previous = os.environ.get(name)
    try:
        yield
    finally:
        os.environ.pop(name, None)
        if previous is not None:
            os.environ[name] = previous


class _ThreadLimit:
    """Limits BLAS to one thread while any job runs, as a worker does: the rounding of a product depends on the count.

    The limit is process-wide, so the last of the concurrent jobs restores the caller's setting.
    """

    def __init__(self) -> None:
        self._lock, self._job_count, self._limits = threading.Lock(), 0, ExitStack()

    @contextmanager
    def apply(self) -> Iterator[None]:
        import_module("scipy.linalg")  # It loads a BLAS of its own, and only a loaded one is limited.
        with self._lock:
            if not self._job_count:
                self._limits.enter_context(threadpool_limits(1, "blas"))
                self._limits.enter_context(_restore_variable("STAN_NUM_THREADS"))  # cmdstanpy sets it.
            self._job_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._job_count -= 1
                if not self._job_count:
                    self._limits.close()


_THREAD_LIMIT = _ThreadLimit()


class LocalRunner(Runner):
    def _run_job(self, document: Json, progress: Progress) -> JobOutput:
        with convert_validation_errors():
            # A worker loads the stored document, in which the rows are merged and sorted.
            job = load_job(orjson.loads(orjson.dumps(load_job(document).document)))
        deadline = time.monotonic() + (job.time_limit or inf)

        def report_progress(fraction: float, stage: str) -> None:
            if time.monotonic() > deadline:
                raise JobFailedError("time_limit", f"The job reached its time limit of {job.time_limit:g} seconds.")
            progress(fraction, stage)

        try:
            with _THREAD_LIMIT.apply():
                # In the stored form, so that the draws and all that derives from them equal a server's.
                outcome = serialize_outcome(run_analysis(job.request, report_progress))
        except AnalysisError as error:
            raise JobFailedError("analysis_failed", str(error)) from None
        draws = deserialize_draws(orjson.loads(outcome.draw_names), outcome.chains) if outcome.draw_names else None
        return JobOutput(job.document, orjson.loads(outcome.result), datetime.now(UTC).date(), draws=draws)

    def _check_job(self, document: Json) -> Json:
        with convert_validation_errors():
            return dump_result(precheck_job(load_job(document)))

    def _compute_reference_bias(self, request: Json) -> Json:
        with convert_validation_errors():
            return dump_result(compute_reference_bias(load_reference_bias(request)))


_RUNNER = LocalRunner()
fit, compare, classical, plan, run = _RUNNER.fit, _RUNNER.compare, _RUNNER.classical, _RUNNER.plan, _RUNNER.run
check, reference_bias = _RUNNER.check, _RUNNER.reference_bias
