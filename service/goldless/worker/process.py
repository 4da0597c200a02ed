"""Starts and kills the child processes that run jobs, for the worker and for `goldless run`."""

import multiprocessing
import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.context import ForkContext, ForkServerContext

from goldless.worker.messages import ChildResult, InternalError, ProgressUpdate

_POLL_INTERVAL_SECONDS = 0.05

# Process.start polls every earlier child, which is not thread-safe with a fork server.
_start_lock = threading.Lock()


class TimeLimitError(Exception):
    pass


def configure_forkserver() -> ForkServerContext:
    """Return a context that forks children from a single-threaded process with the analyses already imported.

    A killed child is therefore replaced in milliseconds, and all children share one copy of the code.
    """
    # multiprocessing starts each child in this working directory, and fails if it is deleted or inaccessible.
    os.chdir("/")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "goldless.worker.preload"])
    return context


class ChildProcess:
    """The parent's handle on one child, which leads its own process group."""

    def __init__(self, context: ForkContext | ForkServerContext) -> None:
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(target=_run_child, args=(child_connection,))
        with _start_lock, child_connection:
            self._process.start()
        self.pid: int = self._connection.recv()
        self.niceness = 0
        """Relative to the niceness of this process."""

    def is_alive(self) -> bool:
        """Only valid between jobs: an idle child sends nothing, so a readable connection means end of file."""
        return not self._connection.poll()

    def run_job(
        self,
        document: bytes,
        temp_directory: str,
        time_limit: float,
        on_progress: Callable[[ProgressUpdate], None],
        on_poll: Callable[[], None] = lambda: None,
    ) -> ChildResult:
        """Return the job's result, or raise TimeLimitError after `time_limit` seconds.

        `on_poll` is called at least every _POLL_INTERVAL_SECONDS, and may raise to abandon the job.
        """
        deadline = time.monotonic() + time_limit
        try:
            self._connection.send((document, temp_directory))
            while (remaining := deadline - time.monotonic()) > 0:
                on_poll()
                if self._connection.poll(min(remaining, _POLL_INTERVAL_SECONDS)):
                    message: ChildResult | ProgressUpdate = self._connection.recv()
                    if not isinstance(message, ProgressUpdate):
                        return message
                    on_progress(message)
        except EOFError, OSError:
            return InternalError("The child process was killed, possibly for lack of memory.", is_transient=True)
        raise TimeLimitError

    def raise_niceness(self, niceness: int) -> None:
        """Lower the CPU priority of the child and of every process that it starts. This cannot be undone."""
        if niceness > self.niceness:
            self.niceness = niceness
            with suppress(ProcessLookupError, PermissionError):
                os.setpriority(os.PRIO_PGRP, self.pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)

    def kill(self) -> None:
        """Kill the child and every process that it has started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._connection.close()

    def join(self) -> None:
        with _start_lock:
            self._process.join()


class ChildPool:
    """Idle children. One thread acquires them, and any thread may release them."""

    def __init__(self, context: ForkServerContext) -> None:
        self._context = context
        self._idle_children: deque[ChildProcess] = deque()

    def ensure_idle_child(self) -> None:
        while self._idle_children and not self._idle_children[0].is_alive():
            self._idle_children.popleft().kill()
        if not self._idle_children:
            self._idle_children.append(ChildProcess(self._context))

    def acquire_child(self) -> ChildProcess:
        self.ensure_idle_child()
        return self._idle_children.popleft()

    def release_child(self, child: ChildProcess) -> None:
        self._idle_children.append(child)

    def close(self) -> None:
        while self._idle_children:
            self._idle_children.pop().kill()


def _run_child(connection: Connection) -> None:
    os.setpgid(0, 0)
    # If a sampler inherited the connection, the parent would not see end of file when this process dies.
    os.set_inheritable(connection.fileno(), False)
    # The parent's sentinel reaches end of file when the parent dies, and this watchdog then kills the process group.
    # It is a process, not a thread, so that it still stops the samplers if this process has been killed too.
    parent = multiprocessing.parent_process()
    assert parent is not None
    watchdog = subprocess.Popen(["/bin/sh", "-c", "read -r _; kill -s KILL 0"], stdin=parent.sentinel)  # noqa: F841
    with suppress(ConnectionError):
        connection.send(os.getpid())
    # Imported here, so that the worker does not load the analyses. The fork server already has them.
    from goldless.worker.child import serve_jobs

    serve_jobs(connection)
