"""One interface to SQLite, in the data directory, and PostgreSQL."""

import fcntl
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from math import inf
from typing import Any

import sqlalchemy as sa

from goldless.jobs.disk_space import DiskFullError, DiskReserve, is_disk_full
from goldless.settings import Settings, SetupError

DATABASE_ERRORS = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
    DiskFullError,
)
"""Transient errors: the database is unreachable, locked, read-only or full."""

_MIGRATION_LOCK_ID = 0x676F6C64
_PROBE_TIMEOUT_SECONDS = 3
_VACUUM_STEP_PAGES = 128
_SQLITE_DISK_FULL_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def _configure_sqlite_connection(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON", f"journal_size_limit = {2**24}"):
        connection.execute(f"PRAGMA {pragma}")


class Database:
    """Connects lazily, so it can be created before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.data_directory = settings.data_dir
        self._sqlite_path = self.data_directory / "jobs.sqlite"
        self.is_sqlite = not settings.database_url
        self._disk_reserve = DiskReserve(self.data_directory)
        self._probe_executor = ThreadPoolExecutor(1, "probe")
        self.display_name = str(self._sqlite_path)
        """The location of the database, without credentials."""
        if settings.database_url:
            try:
                from goldless.jobs import postgres
            except ImportError as error:
                raise SetupError("PostgreSQL needs a driver: install goldless with the extra [postgres].") from error
            self.dsn = postgres.build_dsn(settings.database_url)
            self.display_name = postgres.describe_dsn(self.dsn)
            self.connect_postgres: Callable[[], Any] = partial(postgres.TimeoutConnection.connect, self.dsn)
            self._engine = sa.create_engine(
                "postgresql+psycopg://",
                creator=self.connect_postgres,
                use_native_hstore=False,
                pool_pre_ping=True,
                pool_size=settings.database_pool_size,
                max_overflow=0,
                pool_timeout=10,
                hide_parameters=True,
            )
            now_sql = "CAST(EXTRACT(EPOCH FROM statement_timestamp()) AS DOUBLE PRECISION)"
        else:
            self._engine = sa.create_engine(
                sa.URL.create("sqlite", database=str(self._sqlite_path)),
                connect_args={"timeout": 10},
                pool_size=8,
                max_overflow=24,
                pool_timeout=10,
                pool_use_lifo=True,
                hide_parameters=True,
            )
            sa.event.listen(self._engine, "connect", _configure_sqlite_connection)
            now_sql = "((julianday('now') - 2440587.5) * 86400.0)"
        self.now: sa.ColumnElement[float] = sa.literal_column(now_sql, sa.Double)
        """The current Unix time on the database's clock, which all machines share."""

    def transaction(self) -> AbstractContextManager[sa.Connection]:
        return self._engine.begin()

    def connect_autocommit(self) -> sa.Connection:
        """Return a connection that holds no lock between statements, even if this process stalls."""
        return self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def run_probe[Result](self, query: Callable[[], Result]) -> Result:
        """Run a query for /readyz or /metrics, which must respond before their callers time out."""
        if self.is_sqlite:
            return query()
        future = self._probe_executor.submit(query)
        try:
            return future.result(_PROBE_TIMEOUT_SECONDS)
        except TimeoutError:
            future.cancel()
            raise sa.exc.TimeoutError(f"PostgreSQL did not respond in {_PROBE_TIMEOUT_SECONDS} seconds.") from None

    def execute_despite_full_disk[Result](self, write: Callable[[sa.Connection], Result]) -> Result:
        """Run `write`, which cancels or deletes jobs, in a transaction. On a full disk, retry in the reserved space."""
        try:
            with self.transaction() as connection:
                return write(connection)
        except sa.exc.OperationalError as error:
            if getattr(error.orig, "sqlite_errorcode", None) not in _SQLITE_DISK_FULL_CODES:
                raise
        # Erasing and compacting in one transaction needs a write-ahead log as large as the job. Here the free pages
        # are instead overwritten or truncated afterwards, in steps that fit in the reserve.
        with self._lock_data_directory(), self._disk_reserve.release(), self._engine.connect() as connection:
            connection.detach()  # These settings must not return to the pool.
            self.checkpoint()
            connection.exec_driver_sql("PRAGMA secure_delete = FAST")
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            result = write(connection)
            connection.commit()
            with suppress(sqlite3.OperationalError, sa.exc.OperationalError):  # The next start finishes compacting.
                self._compact_in_steps(connection)
            return result

    def _compact_in_steps(self, connection: sa.Connection) -> None:
        while connection.exec_driver_sql("PRAGMA freelist_count").scalar():
            self.checkpoint()
            # `execute` would stop after the first page.
            connection.connection.executescript(f"PRAGMA incremental_vacuum({_VACUUM_STEP_PAGES})")
        connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
        self.checkpoint()

    def check_disk_space(self) -> None:
        if self.is_sqlite and is_disk_full(self.data_directory):
            raise DiskFullError("The service's disk is full.")

    def checkpoint(self) -> None:
        """Move SQLite's write-ahead log into the database file, and truncate the log."""
        if self.is_sqlite:
            # Writers are blocked while this waits for readers, so it times out on a long read, such as a backup.
            with (
                suppress(sqlite3.OperationalError),
                closing(sqlite3.connect(self._sqlite_path, timeout=1)) as connection,
            ):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _lock_data_directory(self) -> Iterator[None]:
        self.data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.data_directory / "setup.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def allocate_disk_reserve(self) -> None:
        if self.is_sqlite:
            with self._lock_data_directory():
                self._disk_reserve.allocate()

    @contextmanager
    def exclusive_transaction(self) -> Iterator[sa.Connection]:
        """Open a transaction under a lock that serializes initialization across processes."""
        with self._lock_data_directory(), ExitStack() as stack:
            if self.is_sqlite and is_disk_full(self.data_directory):
                stack.enter_context(self._disk_reserve.release())  # Jobs can be deleted only after a start.
            if self.is_sqlite and not self._sqlite_path.exists():
                self._sqlite_path.touch(mode=0o600)
            with self.transaction() as connection:
                if self.is_sqlite:
                    # Deleting a job then releases its space to the file system.
                    connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    # Python's driver would otherwise autocommit each CREATE TABLE.
                    connection.exec_driver_sql("BEGIN")
                else:
                    # A migration, or the wait for another process's, may take any time.
                    postgres_connection: Any = connection.connection.driver_connection
                    postgres_connection.transaction_timeout = inf
                    connection.detach()
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK_ID)))
                yield connection

    def migrate(self, revision: str = "head") -> None:
        from alembic import command, config, util

        alembic = config.Config()
        alembic.set_main_option("script_location", "goldless.jobs:migrations")
        with self.exclusive_transaction() as connection:
            alembic.attributes["connection"] = connection
            try:
                command.upgrade(alembic, revision)
            except util.CommandError as error:
                raise SetupError(
                    f"The database was written by a newer version of goldless ({error}). Upgrade goldless to use it."
                ) from error
