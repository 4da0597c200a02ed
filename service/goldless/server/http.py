"""The Flask app under gunicorn."""

import ctypes
import logging
import os
import platform
import signal
import socket
import struct
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http.errors import ParseException
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

from goldless.api.context import Service
from goldless.api.long_polling import MAX_WAITERS
from goldless.api.problems import make_problem_response
from goldless.server.parse_errors import convert_parse_error, send_parse_error
from goldless.server.supervisor import PARENT_POLL_SECONDS, exit_with_parent

# Threads are created on demand. The surplus over MAX_WAITERS serves other requests while long polls are at the limit.
_MAX_THREADS = MAX_WAITERS + 64
_MAX_CONNECTIONS = 2 * _MAX_THREADS
_IDLE_TIMEOUT_SECONDS = 75  # Longer than the idle timeout of common load balancers.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_MMAP_THRESHOLD_BYTES = 2**20


def set_socket_timeouts(listener: socket.socket, seconds: int) -> None:
    """Accepted sockets inherit these. gunicorn sets no timeout, so a stalled client would hold a thread forever."""
    for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", seconds, 0))


def _set_malloc_thresholds() -> None:
    """glibc's adaptive thresholds let the arena of each thread retain up to 64 MiB after a large request body."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _MMAP_THRESHOLD_BYTES)


def _ignore_sigint() -> None:
    """On Ctrl-C gunicorn would abort its requests. The supervisor sends it SIGTERM instead, which drains them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class _Logger(Logger):  # type: ignore[misc]
    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)
        # A client's socket timeout is not a server error.
        self.error_log.addFilter(lambda record: not (record.exc_info and record.exc_info[0] is BlockingIOError))


class _Worker(ThreadWorker):  # type: ignore[misc]
    """gunicorn has no setting or hook for either override, so pyproject.toml caps its version."""

    def handle_error(self, req: object, client: socket.socket, addr: object, exc: BaseException) -> None:
        if isinstance(exc, ParseException):
            send_parse_error(client, exc)
        else:
            super().handle_error(req, client, addr, exc)

    def handle(self, conn: Any) -> object:
        keep_alive = super().handle(conn)
        if not keep_alive:
            # gunicorn would wait for the client to close on its main thread, which blocks all new connections.
            # Draining the socket also lets a client finish sending a rejected body, and then read the response.
            with suppress(OSError):
                close_graceful(conn.sock.dup(), max_drain=2**31)
                conn.sock.shutdown(socket.SHUT_RD)
        return keep_alive


class HttpServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, service: Service, listener: socket.socket, runtime_directory: Path) -> None:
        self._app = app
        self._service = service
        self._supervisor_pid = os.getppid()
        settings = service.engine.settings
        # A chunked body is parsed only when a view reads it.
        app.register_error_handler(ParseException, lambda error: make_problem_response(convert_parse_error(error)))
        set_socket_timeouts(listener, _IDLE_TIMEOUT_SECONDS)
        _set_malloc_thresholds()
        self._options = {
            "bind": f"fd://{listener.detach()}",
            "workers": settings.api_processes,
            "worker_class": _Worker,
            "threads": _MAX_THREADS,
            "worker_connections": _MAX_CONNECTIONS,
            "keepalive": _IDLE_TIMEOUT_SECONDS,
            "graceful_timeout": int(settings.drain_seconds) + 2,
            "limit_request_line": 8190,
            "forwarder_headers": "",  # Otherwise a client's SCRIPT_NAME header could cause a 500.
            "logger_class": _Logger,
            "worker_tmp_dir": os.fspath(runtime_directory),
            "control_socket_disable": True,
            "when_ready": self._initialize_arbiter,
            "post_worker_init": self._initialize_worker,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app

    def _initialize_arbiter(self, _arbiter: object) -> None:
        def exit_if_orphaned(*_: object) -> None:
            if os.getppid() != self._supervisor_pid:
                os._exit(1)

        _ignore_sigint()
        # The arbiter forks, so it polls its parent from a timer instead of a thread. Forks do not inherit the timer.
        signal.signal(signal.SIGALRM, exit_if_orphaned)
        signal.setitimer(signal.ITIMER_REAL, PARENT_POLL_SECONDS, PARENT_POLL_SECONDS)

    def _initialize_worker(self, worker: ThreadWorker) -> None:
        def start_draining(signal_number: int, frame: FrameType | None) -> None:
            self._service.is_draining = True
            worker.handle_exit(signal_number, frame)

        _ignore_sigint()
        signal.signal(signal.SIGTERM, start_draining)
        exit_with_parent(worker.ppid)
        self._service.engine.notifier.start_listening()
