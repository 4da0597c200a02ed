"""Initializes the storage, and runs the API, a worker, or both, each as a supervised process."""

import logging
import os
import shutil
import socket
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from prometheus_client import start_http_server

from goldless.jobs import metrics
from goldless.jobs.database import DATABASE_ERRORS
from goldless.jobs.engine import Engine
from goldless.server.supervisor import Supervisor, exit_with_parent
from goldless.server.temp_directories import create_locked_temp_directory, remove_stale_directories
from goldless.settings import Settings, SetupError, is_loopback

_DATABASE_STARTUP_TIMEOUT_SECONDS = 30

log = logging.getLogger(__name__)


def run_roles(settings: Settings, runtime_directory: Path, *, with_api: bool) -> None:
    engine = Engine(settings)
    _initialize_storage(engine)
    scratch_directory = settings.data_dir / "scratch"
    scratch_directory.mkdir(mode=0o700, exist_ok=True)
    roles: dict[str, Callable[[], None]] = {}
    listener = None
    if with_api:
        _require_authentication(engine)
        listener = _create_listener(settings.host, settings.port)
        roles["api"] = _create_api_role(engine, listener, runtime_directory)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info("listening on http://%s:%d", host, listener.getsockname()[1])
    elif settings.metrics_port is not None:
        _create_listener(settings.metrics_host, settings.metrics_port).close()  # Fail now, not at each worker restart.
    if settings.workers:
        roles["worker"] = _create_worker_role(engine, scratch_directory, listener)
    engine.database.close()

    supervisor = Supervisor(roles, cleanup=partial(remove_stale_directories, scratch_directory))
    supervisor.run()
    log.info("draining")
    if listener:
        listener.close()
    supervisor.stop(settings.drain_seconds + 4)
    remove_stale_directories(scratch_directory)
    engine.database.checkpoint()  # A copy of jobs.sqlite from a stopped service then contains every job.
    log.info("stopped")


def _initialize_storage(engine: Engine) -> None:
    """Retry while PostgreSQL is unavailable, since it may be starting at the same time."""
    deadline = time.monotonic() + (0 if engine.database.is_sqlite else _DATABASE_STARTUP_TIMEOUT_SECONDS)
    while True:
        try:
            return engine.initialize()
        except DATABASE_ERRORS as error:
            if time.monotonic() > deadline:
                raise
            log.warning("waiting for the database", extra={"cause": str(error)})
            time.sleep(1)


def _require_authentication(engine: Engine) -> None:
    settings = engine.settings
    if not (is_loopback(settings.host) or settings.behind_gateway or engine.keys.has_keys()):
        raise SetupError(
            f"Cannot listen on {settings.host!r} without API keys: any client could read every job. "
            "Run `goldless keys create NAME`, or pass --behind-gateway if a gateway authenticates clients."
        )


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another host or port."
        ) from error


def _create_api_role(engine: Engine, listener: socket.socket, runtime_directory: Path) -> Callable[[], None]:
    """Build the app before the fork, so that the API processes share its memory and restart quickly."""
    from goldless.api.app import create_app
    from goldless.api.context import Service
    from goldless.server.http import HttpServer

    service = Service(engine)
    app = create_app(service)
    return lambda: HttpServer(app, service, listener, runtime_directory).run()


def _create_worker_role(engine: Engine, scratch_directory: Path, listener: socket.socket | None) -> Callable[[], None]:
    from goldless.worker.main import Worker

    settings, supervisor_pid = engine.settings, os.getpid()

    def run_worker() -> None:
        if listener:
            listener.close()
        with create_locked_temp_directory(scratch_directory) as worker_directory:
            worker = Worker(engine, worker_directory)
            exit_with_parent(supervisor_pid, cleanup=partial(shutil.rmtree, worker_directory, ignore_errors=True))
            if settings.metrics_port is not None:
                registry = metrics.create_registry(engine.database, is_api=False)
                start_http_server(settings.metrics_port, settings.metrics_host, registry)
            worker.run()

    return run_worker
