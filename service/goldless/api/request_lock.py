"""Serializes large requests within a process. Under the GIL, running them concurrently only multiplies peak memory."""

import threading

from flask import g

LARGE_REQUEST_BYTES = 2 * 2**20

_lock = threading.Lock()


def acquire_lock_if_large(size_bytes: float) -> None:
    """Call it after receiving the data and before parsing it, so that a slow client never holds the lock."""
    if size_bytes > LARGE_REQUEST_BYTES and "holds_large_request_lock" not in g:
        _lock.acquire()
        g.holds_large_request_lock = True


def release_large_request_lock(_error: BaseException | None = None) -> None:
    if g.pop("holds_large_request_lock", False):
        _lock.release()
