"""Publish/subscribe between processes. Delivery is best-effort, so subscribers must also poll."""

import errno
import logging
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

import sqlalchemy as sa

from goldless.jobs.database import Database

log = logging.getLogger(__name__)


class _Transport(Protocol):
    def send(self, topic: str) -> None: ...

    def receive(self) -> Iterator[str]: ...


class _FifoTransport:
    """For processes on one machine: each listening process has a FIFO in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def send(self, topic: str) -> None:
        for path in self._directory.glob("*.pipe"):
            try:
                pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            except FileNotFoundError:
                continue
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                path.unlink(missing_ok=True)  # No reader: the listening process has exited.
                continue
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(pipe, f"{topic}\n".encode())
            os.close(pipe)

    def receive(self) -> Iterator[str]:
        self._directory.mkdir(mode=0o700, exist_ok=True)
        path = self._directory / uuid.uuid4().hex
        os.mkfifo(path, 0o600)
        # O_RDWR prevents end of file. The suffix is added after opening, so that `send` never deletes it as stale.
        with os.fdopen(os.open(path, os.O_RDWR)) as pipe:
            path.rename(path.with_suffix(".pipe"))
            yield from map(str.rstrip, pipe)


class _PostgresTransport:
    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, topic: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(sa.select(sa.func.pg_notify("goldless", topic)))

    def receive(self) -> Iterator[str]:
        import psycopg

        with psycopg.connect(self._database.dsn, autocommit=True) as connection:
            connection.execute("LISTEN goldless")
            yield from (notification.payload for notification in connection.notifies())


class Notifier:
    """A topic is a job id (the job finished or was requeued), a queue name (a job was enqueued) or WEBHOOKS_TOPIC."""

    def __init__(self, database: Database) -> None:
        self._transport: _Transport = (
            _FifoTransport(database.data_directory / "notifications")
            if database.is_sqlite
            else _PostgresTransport(database)
        )
        self._lock = threading.Lock()
        self._subscribers: dict[str, set[threading.Event]] = {}

    def publish(self, topic: str) -> None:
        try:
            self._transport.send(topic)
        except Exception as error:
            log.warning("cannot publish a notification", extra={"cause": str(error)})

    def start_listening(self) -> None:
        threading.Thread(target=self._dispatch_notifications, name="notifier", daemon=True).start()

    @contextmanager
    def subscribe(self, topic: str) -> Iterator[threading.Event]:
        """Yield an event that each notification on `topic` sets. Clear it before reading the state that it signals."""
        event = threading.Event()
        with self._lock:
            self._subscribers.setdefault(topic, set()).add(event)
        try:
            yield event
        finally:
            with self._lock:
                self._subscribers[topic].remove(event)
                if not self._subscribers[topic]:
                    del self._subscribers[topic]

    def publish_locally(self, topic: str) -> None:
        """Notify only the subscribers in this process."""
        with self._lock:
            for event in self._subscribers.get(topic, ()):
                event.set()

    def _dispatch_notifications(self) -> None:
        while True:
            try:
                for topic in self._transport.receive():
                    self.publish_locally(topic)
            except Exception as error:
                log.warning("cannot receive notifications", extra={"cause": str(error)})
            time.sleep(1)
