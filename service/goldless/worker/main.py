"""The worker process: its dispatchers, and the periodic tasks that keep the job table consistent."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from goldless.jobs.engine import Engine
from goldless.jobs.leases import LeaseManager
from goldless.jobs.record import QUEUE_NAMES
from goldless.worker.dispatcher import Dispatcher
from goldless.worker.executor import WorkerContext
from goldless.worker.process import configure_forkserver
from goldless.worker.slots import SlotTable
from goldless.worker.webhooks import WebhookDispatcher

_HEARTBEAT_INTERVAL_SECONDS = 0.25
_RECOVERY_INTERVAL_SECONDS = 0.5
_EXPIRY_INTERVAL_SECONDS = 1.0
_SECONDS_PER_DAY = 86_400

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, engine: Engine, scratch_directory: Path) -> None:
        self._engine = engine
        leases = LeaseManager(engine.database, engine.settings.max_attempts)
        self._slots = SlotTable(engine.settings.workers, engine.settings.quick_seconds)
        self._context = WorkerContext(engine, leases, self._slots, configure_forkserver(), scratch_directory)
        self._dispatchers = [Dispatcher(self._context, queue_name) for queue_name in QUEUE_NAMES]
        self._is_stop_requested = False

    def run(self) -> None:
        """Run jobs until SIGTERM. Running jobs then get `drain_seconds` to finish, and the rest are requeued."""
        context, settings = self._context, self._engine.settings
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_stop_requested", True))
        self._engine.notifier.start_listening()
        periodic_tasks = (
            (self._renew_leases, _HEARTBEAT_INTERVAL_SECONDS),
            (self._recover_jobs, _RECOVERY_INTERVAL_SECONDS),
            (self._delete_expired_jobs, _EXPIRY_INTERVAL_SECONDS),
        )
        threads: list[threading.Thread] = [*self._dispatchers]
        threads += [threading.Thread(target=self._repeat_task, args=task, daemon=True) for task in periodic_tasks]
        if secret := settings.webhook_secret:
            threads.append(WebhookDispatcher(self._engine, secret, context.stopping))
        for thread in threads:
            thread.start()
        log.info("worker started", extra={"workers": settings.workers})

        # If any thread dies, the process exits and the supervisor restarts it.
        while not self._is_stop_requested and all(thread.is_alive() for thread in threads):
            time.sleep(0.1)
        context.draining.set()
        for queue_name in QUEUE_NAMES:
            self._engine.notifier.publish_locally(queue_name)
        _join_threads(self._dispatchers, settings.drain_seconds)
        context.stopping.set()
        _join_threads(threads, timeout=1)
        _join_threads(self._dispatchers, timeout=2)  # A job that is not requeued in time counts as a crash.

    def _repeat_task(self, task: Callable[[], None], interval_seconds: float) -> None:
        while not self._context.stopping.wait(interval_seconds):
            try:
                task()
            except Exception as error:
                log.warning("periodic task failed", extra={"task": task.__name__, "cause": repr(error)})
                self._context.stopping.wait(1)

    def _renew_leases(self) -> None:
        """A renewal also stores the job's progress, and detects that the job has been cancelled."""
        for attempt in self._slots.list_attempts():
            if time.monotonic() - attempt.started_at >= _HEARTBEAT_INTERVAL_SECONDS:
                progress = attempt.progress
                renewed = self._context.leases.renew_lease(attempt.job, progress.fraction, progress.stage)
                attempt.is_lease_lost = renewed is None

    def _recover_jobs(self) -> None:
        """Requeue the jobs whose leases have expired, and those whose queue entries were lost."""
        engine, leases = self._engine, self._context.leases
        running_ids = {attempt.job.id for attempt in self._slots.list_attempts()}
        for job in leases.reclaim_expired_jobs(excluded_ids=running_ids):
            engine.publish_state_change(job)
        # The queue is ordered by creation time, so a queued job that is older than its head has no entry.
        for queue_name in QUEUE_NAMES:
            head_created_at = engine.queue.peek_created_at(queue_name)
            for job in leases.find_queued_jobs(queue_name, created_before=head_created_at, min_age_seconds=1):
                engine.enqueue_job(job)

    def _delete_expired_jobs(self) -> None:
        days = self._engine.settings.retention_days
        if days is not None and (job_count := self._engine.store.delete_expired_jobs(days * _SECONDS_PER_DAY)):
            log.info("expired jobs deleted", extra={"jobs": job_count})


def _join_threads(threads: Sequence[threading.Thread], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
