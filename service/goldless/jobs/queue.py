"""Job ids in Huey's storages, oldest first. The job table is authoritative, so entries may be lost or duplicated."""

import re
import sqlite3
from typing import Any

from huey.storage import BaseStorage, PostgresStorage, PriorityRedisStorage, SqliteStorage

from goldless.jobs.database import Database
from goldless.jobs.record import QUEUE_NAMES, JobRecord, QueueName
from goldless.settings import SetupError

_REDIS_TIMEOUT_SECONDS = 3


class _SqliteConnection(sqlite3.Connection):
    """Skips the fsync at each commit. Huey's `fsync=False` sets OFF instead, which risks corruption on power loss."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute("PRAGMA synchronous = NORMAL")


def _create_redis_storage(name: str, url: str) -> BaseStorage:
    try:
        from redis import ConnectionPool

        # After an unencoded / ? or #, part of the password would be taken for the address, which errors quote.
        if re.search(r"//[^@?]*([/#][^@?]*|\?[^@=]*)@", url) and not url.startswith("unix:"):
            raise ValueError
        pool = ConnectionPool.from_url(
            url, socket_timeout=_REDIS_TIMEOUT_SECONDS, socket_connect_timeout=_REDIS_TIMEOUT_SECONDS
        )
    except ImportError as error:
        raise SetupError("Redis needs a driver: install goldless with the extra [redis].") from error
    except ValueError:
        raise SetupError(
            "GOLDLESS_REDIS_URL must look like redis://:password@host:6379/0. Percent-encode the password."
        ) from None
    return PriorityRedisStorage(name, connection_pool=pool, blocking=False)


def _create_storage(database: Database, redis_url: str | None, queue_name: QueueName) -> BaseStorage:
    name = f"goldless_{queue_name}"
    if redis_url:
        return _create_redis_storage(name, redis_url)
    if database.is_sqlite:
        filename = str(database.data_directory / "queue.sqlite")
        return SqliteStorage(name, filename=filename, create_tables=False, factory=_SqliteConnection)
    return PostgresStorage(name, connection=database.connect_postgres, blocking=False, create_tables=False)


class JobQueue:
    """Connects lazily, so it can be created before a fork."""

    def __init__(self, database: Database, redis_url: str | None) -> None:
        self._storages = {name: _create_storage(database, redis_url, name) for name in QUEUE_NAMES}

    def create_tables(self) -> None:
        for storage in self._storages.values():
            if not isinstance(storage, PriorityRedisStorage):
                storage.initialize_schema()

    def enqueue_job(self, job: JobRecord) -> None:
        self._storages[job.queue_name].enqueue(f"{job.created_at!r} {job.id}".encode(), priority=-job.created_at)

    def dequeue_job(self, queue_name: QueueName) -> str | None:
        """Remove the oldest entry and return its job id, or None if the queue is empty."""
        entry = self._storages[queue_name].dequeue()
        return bytes(entry).decode().split()[1] if entry else None

    def peek_created_at(self, queue_name: QueueName) -> float | None:
        """Return the `created_at` of the job at the head of the queue, or None if the queue is empty."""
        entries = self._storages[queue_name].enqueued_items(1)
        return float(bytes(entries[0]).split()[0]) if entries else None
