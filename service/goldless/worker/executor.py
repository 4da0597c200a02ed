"""Runs one attempt at a job in a child process, and records the result."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing.context import ForkServerContext
from pathlib import Path
from tempfile import TemporaryDirectory

from goldless.jobs import metrics
from goldless.jobs.database import DATABASE_ERRORS
from goldless.jobs.disk_space import is_disk_full
from goldless.jobs.engine import Engine
from goldless.jobs.leases import LeaseManager
from goldless.jobs.record import JobRecord
from goldless.jobs.serialization import SerializedOutcome
from goldless.worker.messages import AnalysisFailure, ChildResult, ProgressUpdate
from goldless.worker.process import ChildPool, ChildProcess, TimeLimitError
from goldless.worker.slots import Attempt, SlotTable

_RETRY_DELAY_SECONDS = 1.0
# A child retains the peak memory of its largest job, so it is replaced after any job that ran longer than this.
_MAX_REUSE_JOB_SECONDS = 3.0
_LONG_NICENESS = 8  # A sixth of the default CPU weight: quick jobs take priority, and long jobs do not starve.
# After this fraction of `quick_seconds`, a quick job yields to newer ones, but still outweighs a long job.
_MEDIUM_FRACTION, _MEDIUM_NICENESS = 1 / 6, 4

_INTERNAL_ERROR_MESSAGE = "The job failed with an internal error in the service. Give its operator the job's `id`."

type _StateUpdate = Callable[[], JobRecord | None]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerContext:
    """State shared by the threads of one worker."""

    engine: Engine
    leases: LeaseManager
    slots: SlotTable
    forkserver: ForkServerContext
    scratch_directory: Path
    draining: threading.Event = field(default_factory=threading.Event)
    """When set, dispatchers claim no more jobs."""
    stopping: threading.Event = field(default_factory=threading.Event)
    """When set, executors requeue the jobs that are still running."""


class _AttemptAbortedError(Exception):
    pass


class Executor(threading.Thread):
    """Releases the attempt's slot, temporary directory and child when the attempt ends."""

    def __init__(
        self,
        context: WorkerContext,
        attempt: Attempt,
        document: bytes,
        temp_directory: TemporaryDirectory[str],
        child: ChildProcess,
        child_pool: ChildPool,
    ) -> None:
        super().__init__(name="executor", daemon=True)
        self._worker, self._attempt, self._document = context, attempt, document
        self._temp_directory, self._child, self._child_pool = temp_directory, child, child_pool

    def run(self) -> None:
        attempt, job = self._attempt, self._attempt.job
        try:
            # The directory is removed before the update, which would never succeed if its files had filled the disk.
            with self._temp_directory:
                metrics.record_job_started(job)
                log.info("job running", extra={"job_id": job.id, "attempt": job.attempt})
                update = self._run_attempt()
            self._commit_update(update)
        except Exception as error:
            # The lease is no longer renewed, so the job will be reclaimed.
            log.warning("cannot run the job", extra={"job_id": job.id, "cause": repr(error)})
        finally:
            self._worker.slots.remove_attempt(attempt)
            self._worker.engine.notifier.publish_locally(attempt.pool)

    def _run_attempt(self) -> _StateUpdate:
        """Run the attempt, and return the database write that records its result."""
        attempt, job, leases = self._attempt, self._attempt.job, self._worker.leases
        max_time_limit = self._worker.engine.settings.time_limit
        time_limit = min(job.time_limit or max_time_limit, max_time_limit)
        had_free_space = not is_disk_full(self._worker.scratch_directory)
        try:
            result = self._run_in_child(time_limit)
        except _AttemptAbortedError:
            return partial(leases.release_job, attempt.job)
        except TimeLimitError:
            is_job_limit = time_limit < max_time_limit
            hint = "Raise sampler.time_limit" if is_job_limit else "Ask the operator to raise GOLDLESS_TIME_LIMIT"
            message = f"The job reached its time limit of {time_limit:g} seconds. {hint}, or submit a smaller job."
            return partial(leases.fail_job, job, "time_limit", message)
        if isinstance(result, SerializedOutcome):
            return partial(self._complete_job, job, result)
        self._detect_full_disk()
        if attempt.was_disk_full:
            self._worker.stopping.wait(_RETRY_DELAY_SECONDS)
            return partial(leases.record_full_disk if had_free_space else leases.release_job, attempt.job)
        if isinstance(result, AnalysisFailure):
            return partial(leases.fail_job, job, "analysis_failed", result.message)
        log.error("attempt failed", extra={"job_id": job.id, "attempt": job.attempt, "exception": result.traceback})
        if result.is_transient:
            return partial(leases.record_crash, job)
        return partial(leases.fail_job, job, "internal_error", _INTERNAL_ERROR_MESSAGE)

    def _run_in_child(self, time_limit: float) -> ChildResult:
        attempt, child, result = self._attempt, self._child, None

        def store_progress(update: ProgressUpdate) -> None:
            attempt.progress = update

        initial_niceness = _LONG_NICENESS if attempt.pool == "long" else 0
        child.raise_niceness(initial_niceness)
        try:
            result = child.run_job(
                self._document, self._temp_directory.name, time_limit, store_progress, self._check_attempt
            )
        finally:
            is_short = time.monotonic() - attempt.started_at <= _MAX_REUSE_JOB_SECONDS
            if isinstance(result, SerializedOutcome) and is_short and child.niceness == initial_niceness:
                self._child_pool.release_child(child)
            else:
                child.kill()
        return result

    def _check_attempt(self) -> None:
        attempt, worker = self._attempt, self._worker
        if attempt.is_lease_lost or worker.stopping.is_set():
            raise _AttemptAbortedError
        self._detect_full_disk()
        if attempt.pool == "quick":
            used_fraction = (time.monotonic() - attempt.started_at) / worker.engine.settings.quick_seconds
            if used_fraction > 1:
                self._demote_attempt()
            elif used_fraction > _MEDIUM_FRACTION:
                self._child.raise_niceness(_MEDIUM_NICENESS)

    def _demote_attempt(self) -> None:
        """Continue at a low priority, outside the quick slots if possible. Requeue the job if it blocks them."""
        attempt, slots = self._attempt, self._worker.slots
        if attempt.job.queue_name == "quick":
            self._child.raise_niceness(_LONG_NICENESS)
            attempt.job = replace(attempt.job, queue_name="long")
            log.info("job demoted", extra={"job_id": attempt.job.id})
        if slots.move_to_demoted_pool(attempt):
            self._worker.engine.notifier.publish_locally("quick")
        elif slots.is_blocking_quick_queue(attempt, time.monotonic()):
            raise _AttemptAbortedError

    def _detect_full_disk(self) -> None:
        if not self._attempt.was_disk_full and is_disk_full(self._worker.scratch_directory):
            self._attempt.was_disk_full = True
            log.error("the disk is full", extra={"job_id": self._attempt.job.id})

    def _complete_job(self, job: JobRecord, outcome: SerializedOutcome) -> JobRecord | None:
        if completed := self._worker.leases.complete_job(job, outcome):
            metrics.record_outcome(completed, outcome)
        return completed

    def _commit_update(self, update: _StateUpdate) -> None:
        """Retry `update` while the database is unavailable, so that a finished result is not lost."""
        while True:
            try:
                updated_job = update()
            except DATABASE_ERRORS as error:
                log.warning("cannot store the job's state; retrying", extra={"cause": str(error)})
                if self._worker.stopping.wait(_RETRY_DELAY_SECONDS):
                    return
            else:
                if updated_job:
                    self._worker.engine.publish_state_change(updated_job)
                return
