"""The API's operations on the job table: insert, read, cancel and delete."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import orjson
import sqlalchemy as sa

from goldless.jobs.database import Database
from goldless.jobs.record import UNFINISHED_STATUSES, JobRecord, QueueName, Status
from goldless.jobs.tables import documents, draws, jobs, results

_EXPIRY_BATCH_SIZE = 50


class QueueFullError(Exception):
    pass


@dataclass(frozen=True)
class NewJob:
    owner: str
    queue_name: QueueName
    analysis: str
    model: str
    backend: str
    client_reference: str | None = None
    idempotency_key: str | None = None
    fingerprint: str | None = None
    time_limit: float | None = None
    webhook_url: str | None = None


@dataclass(frozen=True)
class Backlog:
    status: Status
    queue_name: QueueName
    job_count: int
    oldest_seconds: float


def fetch_records(
    connection: sa.Connection, statement: sa.Executable, values: Mapping[str, Any] | None = None
) -> list[JobRecord]:
    """Run a statement that returns whole rows of the job table."""
    return [JobRecord(*row) for row in connection.execute(statement, values)]


def fetch_record(
    connection: sa.Connection, statement: sa.Executable, values: Mapping[str, Any] | None = None
) -> JobRecord | None:
    return next(iter(fetch_records(connection, statement, values)), None)


def make_finished_values(database: Database, status: Status) -> dict[str, Any]:
    """Return the column values of a finished job. The same write schedules its webhook, so none can be lost."""
    return {
        "status": status,
        "finished_at": database.now,
        "lease_until": None,
        "stage": None,
        "webhook_due_at": sa.case((jobs.c.webhook_status == "pending", database.now)),
    }


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Every job runs these, and building a statement costs more than running it.
        self._insert = (
            jobs.insert()
            .values(
                status="queued", progress=0, attempt=0, lost_attempts=0, webhook_attempts=0, created_at=database.now
            )
            .returning(jobs)
        )
        self._count_queued = sa.select(sa.func.count()).where(jobs.c.status == "queued")
        self._count_queued_by_owner = self._count_queued.add_columns(jobs.c.owner).group_by(jobs.c.owner)
        self._select = jobs.select().where(jobs.c.id == sa.bindparam("id"), jobs.c.owner == sa.bindparam("owner"))
        self._select_result = sa.select(results.c.json).where(results.c.job_id == sa.bindparam("id"))

    def insert_job(self, job: NewJob, document: bytes, max_queue: int) -> JobRecord | None:
        """Return the stored job, or None if a concurrent request has used its idempotency key."""
        self._database.check_disk_space()
        values = {**asdict(job), "id": str(uuid.uuid4()), "webhook_status": job.webhook_url and "pending"}
        try:
            with self._database.transaction() as connection:
                (record,) = fetch_records(connection, self._insert, values)
                self._check_queue_share(connection, job.owner, max_queue)
                connection.execute(documents.insert(), {"job_id": record.id, "json": document})
        except sa.exc.IntegrityError:
            return None
        return record

    def _check_queue_share(self, connection: sa.Connection, owner: str, max_queue: int) -> None:
        """A full queue still accepts jobs from an owner who has less than an equal share of `max_queue`."""
        if connection.execute(self._count_queued).scalar_one() > max_queue:
            job_counts = {row.owner: row[0] for row in connection.execute(self._count_queued_by_owner)}
            if job_counts[owner] > max(1, max_queue // len(job_counts)):
                raise QueueFullError

    def get_job(self, owner: str, job_id: str) -> JobRecord | None:
        with self._database.transaction() as connection:
            return fetch_record(connection, self._select, {"id": job_id, "owner": owner})

    def find_jobs(
        self, owner: str, limit: int, before: tuple[float, str] | None = None, **filters: str | bool
    ) -> list[JobRecord]:
        """Return the newest jobs whose columns equal `filters` and whose (created_at, id) is less than `before`."""
        query = jobs.select().filter_by(owner=owner, **filters)
        if before:
            query = query.where(sa.tuple_(jobs.c.created_at, jobs.c.id) < before)
        with self._database.transaction() as connection:
            return fetch_records(connection, query.order_by(jobs.c.created_at.desc(), jobs.c.id.desc()).limit(limit))

    def get_result(self, job_id: str) -> bytes | None:
        return self._fetch_value(self._select_result, {"id": job_id})

    def get_document(self, job_id: str) -> bytes | None:
        return self._fetch_value(sa.select(documents.c.json).where(documents.c.job_id == job_id))

    def get_draw_names(self, job_id: str) -> list[str] | None:
        names = self._fetch_value(sa.select(results.c.draw_names).where(results.c.job_id == job_id))
        return orjson.loads(names) if names else None

    def count_draw_bytes(self, job_id: str) -> int:
        query = sa.select(sa.func.sum(sa.func.length(draws.c.npy))).where(draws.c.job_id == job_id)
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def iterate_chains(self, job_id: str) -> Iterator[bytes]:
        """Fetch each chain in its own transaction, so that a slow client holds no connection."""
        belongs_to_job = draws.c.job_id == job_id
        with self._database.transaction() as connection:
            chain_numbers = connection.scalars(
                sa.select(draws.c.chain).where(belongs_to_job).order_by(draws.c.chain)
            ).all()
        for chain_number in chain_numbers:
            # This raises if the job has been deleted, which aborts the download instead of silently truncating it.
            with self._database.transaction() as connection:
                npy = connection.execute(
                    sa.select(draws.c.npy).where(belongs_to_job, draws.c.chain == chain_number)
                ).scalar_one()
            yield npy

    def _fetch_value(self, query: sa.Executable, values: Mapping[str, Any] | None = None) -> bytes | None:
        with self._database.transaction() as connection:
            value: bytes | None = connection.scalar(query, values)
        return value

    def cancel_job(self, job_id: str) -> JobRecord | None:
        """Return the cancelled job, or None if it had already finished."""
        update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED_STATUSES))
        statement = update.values(make_finished_values(self._database, "cancelled")).returning(jobs)
        return self._database.execute_despite_full_disk(lambda connection: fetch_record(connection, statement))

    def delete_job(self, job_id: str) -> None:
        self._delete_jobs(jobs.c.id == job_id)

    def delete_expired_jobs(self, retention_seconds: float) -> int:
        """Delete jobs that finished over `retention_seconds` ago: one small batch, so as not to block writers."""
        expired = (
            sa.select(jobs.c.id)
            .where(jobs.c.finished_at < self._database.now - retention_seconds)
            .limit(_EXPIRY_BATCH_SIZE)
        )
        with self._database.transaction() as connection:
            job_ids = connection.scalars(expired).all()
        return self._delete_jobs(jobs.c.id.in_(job_ids)) if job_ids else 0

    def _delete_jobs(self, condition: sa.ColumnElement[bool]) -> int:
        deleted_count = self._database.execute_despite_full_disk(
            lambda connection: connection.execute(jobs.delete().where(condition)).rowcount
        )
        self._database.checkpoint()  # Otherwise the rows would remain in the write-ahead log.
        return deleted_count

    def get_backlog(self) -> list[Backlog]:
        query = (
            sa.select(
                jobs.c.status, jobs.c.queue_name, sa.func.count(), self._database.now - sa.func.min(jobs.c.created_at)
            )
            .where(jobs.c.status.in_(UNFINISHED_STATUSES))
            .group_by(jobs.c.status, jobs.c.queue_name)
        )
        with self._database.transaction() as connection:
            return [Backlog(*row) for row in connection.execute(query)]
