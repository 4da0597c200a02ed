"""Forks one process per role, restarts any that exits, and stops them all on shutdown."""

import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

PARENT_POLL_SECONDS = 0.1
_POLL_INTERVAL_SECONDS = 0.05
_RESTART_INTERVAL_SECONDS = 1.0
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

log = logging.getLogger(__name__)


def exit_with_parent(parent_pid: int, cleanup: Callable[[], None] = lambda: None) -> None:
    """Exit this process when its parent dies, so that a restarted service can bind the port and claim the jobs."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
        cleanup()
        os._exit(1)

    threading.Thread(target=watch_parent, name="parent-watch", daemon=True).start()


class Supervisor:
    def __init__(self, roles: Mapping[str, Callable[[], None]], cleanup: Callable[[], None]) -> None:
        self._roles = roles
        self._cleanup = cleanup
        self._pids: dict[str, int] = {}
        self._signal_count = 0

    def run(self) -> None:
        """Start each role, and restart it whenever it exits, until a stop signal arrives."""
        for signal_number in _STOP_SIGNALS:
            if signal.getsignal(signal_number) != signal.SIG_IGN or signal_number != signal.SIGHUP:  # Respect nohup.
                signal.signal(signal_number, self._count_signal)
        gc.freeze()
        next_start_at, next_cleanup_at = dict.fromkeys(self._roles, 0.0), 0.0
        while not self._signal_count:
            for role in self._roles.keys() - self._pids.keys():
                if time.monotonic() >= next_start_at[role]:
                    next_start_at[role] = time.monotonic() + _RESTART_INTERVAL_SECONDS
                    self._start_role(role)
            time.sleep(_POLL_INTERVAL_SECONDS)
            for role, exit_code in self._reap_children():
                log.error("process exited", extra={"role": role, "exit_code": exit_code})
            if time.monotonic() >= next_cleanup_at:
                next_cleanup_at = time.monotonic() + _RESTART_INTERVAL_SECONDS
                self._cleanup()

    def stop(self, timeout: float) -> None:
        """Send SIGTERM to every role, and SIGKILL after `timeout` seconds or a second stop signal."""
        deadline, initial_signal_count = time.monotonic() + timeout, self._signal_count
        self._signal_roles(signal.SIGTERM)
        while self._pids:
            time.sleep(_POLL_INTERVAL_SECONDS)
            if time.monotonic() > deadline or self._signal_count > initial_signal_count:
                self._signal_roles(signal.SIGKILL)
            self._reap_children()

    def _count_signal(self, *_: object) -> None:
        self._signal_count += 1

    def _signal_roles(self, signal_number: int) -> None:
        for pid in self._pids.values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal_number)

    def _start_role(self, role: str) -> None:
        if pid := os.fork():
            self._pids[role] = pid
            log.info("process started", extra={"role": role, "role_pid": pid})
            return
        exit_code = 1
        try:
            # Ctrl-C reaches the whole process group, but only the supervisor handles it.
            for signal_number in _STOP_SIGNALS:
                signal.signal(signal_number, signal.SIG_DFL if signal_number == signal.SIGTERM else lambda *_: None)
            self._roles[role]()
            exit_code = 0
        except SystemExit as exit_request:
            exit_code = exit_request.code if isinstance(exit_request.code, int) else 0
        except BaseException:
            log.exception("process failed", extra={"role": role})
        finally:
            os._exit(exit_code)

    def _reap_children(self) -> list[tuple[str, int]]:
        """Return each exited role with its exit code. As PID 1 in a container, this process also reaps orphans."""
        exit_codes = {}
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                exit_codes[child[0]] = os.waitstatus_to_exitcode(child[1])
        return [(role, exit_codes[self._pids.pop(role)]) for role, pid in list(self._pids.items()) if pid in exit_codes]
