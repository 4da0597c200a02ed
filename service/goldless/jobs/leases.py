"""Job leases. Every write uses the attempt number as a fencing token, so a job finishes exactly once."""

from collections.abc import Collection
from math import inf
from time import monotonic
from typing import Any

import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.jobs.record import JobRecord, QueueName
from goldless.jobs.serialization import SerializedOutcome
from goldless.jobs.store import fetch_record, fetch_records, make_finished_values
from goldless.jobs.tables import documents, draws, jobs, results

LEASE_SECONDS = 5.0
MAX_DISK_FULL_ATTEMPTS = 5

_REQUEUED_VALUES = {"status": "queued", "lease_until": None, "progress": 0, "stage": None}
_UPDATE_IF_LEASED = jobs.update().where(
    jobs.c.id == sa.bindparam("job"), jobs.c.attempt == sa.bindparam("fencing_token"), jobs.c.status == "running"
)
_SELECT_DOCUMENT = sa.select(documents.c.json).where(documents.c.job_id == sa.bindparam("job"))


def _make_fencing_parameters(job: JobRecord) -> dict[str, Any]:
    return {"job": job.id, "fencing_token": job.attempt}


class LeaseManager:
    """Each method that updates a leased job returns the updated job, or None if the lease has been lost."""

    def __init__(self, database: Database, max_attempts: int) -> None:
        self._database = database
        self._max_attempts = max_attempts
        self._last_scan_at, self._grace_period_end = inf, -inf
        lease_until = database.now + LEASE_SECONDS
        is_queued = sa.and_(jobs.c.status == "queued", jobs.c.queue_name == sa.bindparam("queue"))
        self._claim_statement = (
            jobs.update()
            .where(jobs.c.id == sa.bindparam("job"), is_queued)
            .values(status="running", attempt=jobs.c.attempt + 1, started_at=database.now, lease_until=lease_until)
            .returning(jobs)
        )
        self._select_owners = (
            sa.select(jobs.c.owner, sa.func.min(jobs.c.created_at)).where(is_queued).group_by(jobs.c.owner)
        )
        self._select_oldest_job = (
            sa.select(jobs.c.id)
            .where(is_queued, jobs.c.owner == sa.bindparam("owner"))
            .order_by(jobs.c.created_at)
            .limit(1)
        )
        self._renew_statement = _UPDATE_IF_LEASED.values(lease_until=lease_until).returning(jobs)
        self._complete_statement = _UPDATE_IF_LEASED.values(
            progress=1, **make_finished_values(database, "succeeded")
        ).returning(jobs)

    def list_queued_owners(self, queue_name: QueueName) -> list[str]:
        """Return the owners of queued jobs, in the order of their oldest."""
        with self._database.connect_autocommit() as connection:
            rows = connection.execute(self._select_owners, {"queue": queue_name}).all()
        return [owner for owner, _ in sorted(rows, key=lambda row: row[1])]

    def find_oldest_job_id(self, queue_name: QueueName, owner: str) -> str | None:
        with self._database.connect_autocommit() as connection:
            job_id: str | None = connection.scalar(self._select_oldest_job, {"queue": queue_name, "owner": owner})
        return job_id

    def claim_job(self, queue_name: QueueName, job_id: str) -> tuple[JobRecord, bytes] | None:
        """Return the job and its document, unless it is no longer in this queue."""
        with self._database.transaction() as connection:
            job = fetch_record(connection, self._claim_statement, {"job": job_id, "queue": queue_name})
            return (job, connection.execute(_SELECT_DOCUMENT, {"job": job_id}).scalar_one()) if job else None

    def renew_lease(self, job: JobRecord, progress: float, stage: str | None) -> JobRecord | None:
        """Also store the progress and `job.queue_name`, which changes when the job is demoted."""
        # A worker that stalled before COMMIT would keep the row locked, and no other could reclaim the job.
        with self._database.connect_autocommit() as connection:
            return fetch_record(
                connection,
                self._renew_statement,
                {**_make_fencing_parameters(job), "progress": progress, "stage": stage, "queue_name": job.queue_name},
            )

    def complete_job(self, job: JobRecord, outcome: SerializedOutcome) -> JobRecord | None:
        self._database.check_disk_space()
        with self._database.transaction() as connection:
            completed = fetch_record(
                connection, self._complete_statement, {**_make_fencing_parameters(job), "usable": outcome.usable}
            )
            if completed:
                row = {"job_id": job.id, "json": outcome.result, "draw_names": outcome.draw_names}
                connection.execute(results.insert(), row)
                if outcome.chains:
                    rows = [
                        {"job_id": job.id, "chain": chain, "npy": npy} for chain, npy in enumerate(outcome.chains, 1)
                    ]
                    connection.execute(draws.insert(), rows)
        return completed

    def fail_job(self, job: JobRecord, code: str, message: str) -> JobRecord | None:
        return self._update_job(job, self._make_failure_values(code, message))

    def release_job(self, job: JobRecord) -> JobRecord | None:
        """Requeue the job in `job.queue_name`, without counting a crash."""
        return self._update_job(job, {**_REQUEUED_VALUES, "queue_name": job.queue_name})

    def record_full_disk(self, job: JobRecord) -> JobRecord | None:
        """Count an attempt during which the disk filled. If that recurs, the job itself is filling it, and fails."""
        attempt_count = job.disk_full_attempts + 1
        message = (
            "The job's temporary files do not fit on the service's disk. "
            "Lower sampler.draws, or tell the service's operator."
        )
        is_final = attempt_count >= MAX_DISK_FULL_ATTEMPTS
        values = self._make_failure_values("analysis_failed", message) if is_final else _REQUEUED_VALUES
        return self._update_job(job, {**values, "disk_full_attempts": attempt_count})

    def record_crash(self, job: JobRecord, *conditions: sa.ColumnElement[bool]) -> JobRecord | None:
        """Count a crashed attempt, and requeue the job, or fail it after `max_attempts` crashes."""
        crash_count = job.lost_attempts + 1
        message = (
            f"The process running this job died on each of {crash_count} attempts, most likely for lack of memory. "
            "Lower sampler.draws, use a smaller model, or ask the operator to give the workers more memory."
        )
        values = (
            self._make_failure_values("worker_lost", message) if crash_count >= self._max_attempts else _REQUEUED_VALUES
        )
        return self._update_job(job, {**values, "lost_attempts": crash_count}, *conditions)

    def reclaim_expired_jobs(self, excluded_ids: Collection[str]) -> list[JobRecord]:
        """Record a crash for each job whose lease has expired. Call it several times per LEASE_SECONDS."""
        is_expired = jobs.c.lease_until < self._database.now
        with self._database.transaction() as connection:
            expired_jobs = fetch_records(connection, jobs.select().where(jobs.c.status == "running", is_expired))
        # A gap between scans means a database outage, in which no worker could renew. Allow a grace period for that.
        now = monotonic()
        if now - self._last_scan_at > LEASE_SECONDS / 2:
            self._grace_period_end = now + LEASE_SECONDS
        self._last_scan_at = now
        if now < self._grace_period_end:
            return []
        return [
            reclaimed
            for job in expired_jobs
            if job.id not in excluded_ids and (reclaimed := self.record_crash(job, is_expired))
        ]

    def find_queued_jobs(
        self, queue_name: QueueName, created_before: float | None, min_age_seconds: float
    ) -> list[JobRecord]:
        """Return the oldest queued jobs that are older than both `created_before` and `min_age_seconds`."""
        query = jobs.select().where(
            jobs.c.status == "queued",
            jobs.c.queue_name == queue_name,
            jobs.c.created_at < self._database.now - min_age_seconds,
        )
        if created_before is not None:
            query = query.where(jobs.c.created_at < created_before)
        with self._database.transaction() as connection:
            return fetch_records(connection, query.order_by(jobs.c.created_at).limit(200))

    def _make_failure_values(self, code: str, message: str) -> dict[str, Any]:
        return {**make_finished_values(self._database, "failed"), "error_code": code, "error_message": message}

    def _update_job(
        self, job: JobRecord, values: dict[str, Any], *conditions: sa.ColumnElement[bool]
    ) -> JobRecord | None:
        with self._database.transaction() as connection:
            return fetch_record(
                connection,
                _UPDATE_IF_LEASED.where(*conditions).values(values).returning(jobs),
                _make_fencing_parameters(job),
            )
