"""Bounds the memory of the request bodies in one process. A body that does not fit waits in its client's socket."""

import io
import threading
import time
from typing import IO, Any

from flask import g

from goldless.api.problems import make_unavailable_problem

BUDGET_BYTES = 260 * 2**20
"""Two bodies of the maximum size: one is received while the other is parsed."""
UNBUDGETED_BYTES = 2**18
"""A request may read this much without a reservation, so that a small one never waits."""
MIN_BYTES_PER_SECOND = 100_000
"""While other requests wait for the budget, a slower upload is rejected after GRACE_SECONDS."""
GRACE_SECONDS = 10
MAX_WAIT_SECONDS = 300

_READ_SIZE = 2**16


class ByteBudget:
    """A semaphore whose unit is one byte. A reservation that fits does not wait behind one that does not."""

    def __init__(self, byte_count: int) -> None:
        self._free_bytes = byte_count
        self._condition = threading.Condition()
        self.waiter_count = 0

    def acquire(self, byte_count: int, timeout: float) -> bool:
        with self._condition:
            self.waiter_count += 1
            if is_acquired := self._condition.wait_for(lambda: byte_count <= self._free_bytes, timeout):
                self._free_bytes -= byte_count
            self.waiter_count -= 1
            return is_acquired

    def release(self, byte_count: int) -> None:
        with self._condition:
            self._free_bytes += byte_count
            self._condition.notify_all()


budget = ByteBudget(BUDGET_BYTES)


class BudgetedStream(io.RawIOBase):
    """A request's body, which reserves `max_bytes` of the budget before it reads more than UNBUDGETED_BYTES."""

    def __init__(self, source: IO[bytes], max_bytes: int) -> None:
        self._source, self._max_bytes = source, max_bytes
        self._reserved_at: float | None = None
        self.byte_count = 0

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        content = io.BytesIO()
        # Reading past `max_bytes` would raise a 413 for a body of exactly the maximum size.
        while self.byte_count < self._max_bytes and (chunk := self.read(_READ_SIZE)):
            content.write(chunk)
        return content.getvalue()

    def readinto(self, buffer: Any) -> int:
        if self._reserved_at is not None:
            self._check_transfer_rate(time.monotonic() - self._reserved_at)
        elif self.byte_count >= UNBUDGETED_BYTES:
            self._reserve_budget()
        chunk = self._source.read(len(buffer))
        buffer[: len(chunk)] = chunk
        self.byte_count += len(chunk)
        return len(chunk)

    def _reserve_budget(self) -> None:
        if not budget.acquire(self._max_bytes, MAX_WAIT_SECONDS):
            raise make_unavailable_problem("The service is busy with other large requests.")
        g.reserved_body_bytes, self._reserved_at = self._max_bytes, time.monotonic()

    def _check_transfer_rate(self, elapsed_seconds: float) -> None:
        if budget.waiter_count and self.byte_count < MIN_BYTES_PER_SECOND * (elapsed_seconds - GRACE_SECONDS):
            raise make_unavailable_problem(
                f"The request body arrived at less than {MIN_BYTES_PER_SECOND // 1000} kB/s while others were waiting."
            )


def release_body_budget() -> None:
    if byte_count := g.pop("reserved_body_bytes", 0):
        budget.release(byte_count)
