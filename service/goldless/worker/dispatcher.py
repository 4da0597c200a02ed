"""Claims the jobs of one queue, and starts an executor for each."""

import logging
import tempfile
import threading
from contextlib import ExitStack

from goldless.jobs.record import QueueName
from goldless.worker.executor import Executor, WorkerContext
from goldless.worker.process import ChildPool
from goldless.worker.slots import Attempt

_QUEUE_POLL_SECONDS = 0.5
_RETRY_DELAY_SECONDS = 1.0

log = logging.getLogger(__name__)


class Dispatcher(threading.Thread):
    """It exits after `draining` is set and its executors have finished."""

    def __init__(self, context: WorkerContext, queue_name: QueueName) -> None:
        super().__init__(name=f"dispatcher-{queue_name}", daemon=True)
        self._worker = context
        self._queue_name = queue_name
        self._children = ChildPool(context.forkserver)
        self._executors: list[Executor] = []

    def run(self) -> None:
        worker = self._worker
        with worker.engine.notifier.subscribe(self._queue_name) as queue_changed:
            while not worker.draining.is_set():
                queue_changed.clear()
                try:
                    # The first call blocks until the fork server has started, and draining may begin meanwhile.
                    self._children.ensure_idle_child()
                    if worker.draining.is_set():
                        break
                    if job_id := self._select_job():
                        self._start_job(job_id)
                    else:
                        queue_changed.wait(_QUEUE_POLL_SECONDS)
                except Exception as error:
                    log.warning("cannot dequeue or start jobs", extra={"cause": repr(error)})
                    worker.draining.wait(_RETRY_DELAY_SECONDS)
        for executor in self._executors:
            executor.join()
        self._children.close()

    def _select_job(self) -> str | None:
        """Return the head of the queue, unless owners compete for the slots. The job may no longer be queued."""
        slots, leases, queue_name = self._worker.slots, self._worker.leases, self._queue_name
        if (free_count := slots.count_free_slots(queue_name)) < 0:
            return None
        owners = leases.list_queued_owners(queue_name)
        if free_count > 0 and len(owners) <= 1:
            return self._worker.engine.queue.dequeue_job(queue_name)
        # The job's entry stays in the queue, and is discarded when it reaches the head.
        owner = slots.select_owner(queue_name, owners)
        return None if owner is None else leases.find_oldest_job_id(queue_name, owner)

    def _start_job(self, job_id: str) -> None:
        with ExitStack() as stack:
            # The directory is created before the claim, so that a full disk leaves the job queued.
            temp_directory = tempfile.TemporaryDirectory(
                dir=self._worker.scratch_directory, prefix="attempt-", ignore_cleanup_errors=True
            )
            stack.callback(temp_directory.cleanup)
            if claimed := self._worker.leases.claim_job(self._queue_name, job_id):
                job, document = claimed
                attempt, child = Attempt(job, self._queue_name), self._children.acquire_child()
                stack.callback(child.kill)
                self._worker.slots.add_attempt(attempt)
                stack.callback(self._worker.slots.remove_attempt, attempt)
                executor = Executor(self._worker, attempt, document, temp_directory, child, self._children)
                executor.start()
                stack.pop_all()  # The executor now owns these resources.
                self._executors = [*filter(Executor.is_alive, self._executors), executor]
