"""The storage, queue and notifier that the API and the workers share."""

import logging

from goldless.jobs import metrics
from goldless.jobs.database import Database
from goldless.jobs.keys import KeyStore
from goldless.jobs.notifier import Notifier
from goldless.jobs.queue import JobQueue
from goldless.jobs.record import JobRecord
from goldless.jobs.store import JobStore
from goldless.settings import Settings

WEBHOOKS_TOPIC = "webhooks"

log = logging.getLogger(__name__)


class Engine:
    """Connects lazily, so it can be created before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.store = JobStore(self.database)
        self.keys = KeyStore(self.database)
        self.queue = JobQueue(self.database, settings.redis_url)
        self.notifier = Notifier(self.database)

    def initialize(self) -> None:
        self.database.migrate()
        with self.database.exclusive_transaction():
            self.queue.create_tables()
        self.database.allocate_disk_reserve()

    def enqueue_job(self, job: JobRecord) -> None:
        try:
            self.queue.enqueue_job(job)
        except Exception as error:
            # The job is already committed, and the workers enqueue any queued job that has no queue entry.
            log.warning("cannot enqueue the job yet", extra={"job_id": job.id, "cause": str(error)})
        else:
            self.notifier.publish(job.queue_name)

    def publish_state_change(self, job: JobRecord) -> None:
        """Update the metrics, queue and subscribers for a job that has just finished or been requeued."""
        if job.is_finished:
            metrics.record_job_finished(job)
            if job.webhook_url:
                self.notifier.publish(WEBHOOKS_TOPIC)
        else:
            self.enqueue_job(job)
        self.notifier.publish(job.id)
        log.info("job %s", job.status, extra={"job_id": job.id, "attempt": job.attempt, "error": job.error_code})
