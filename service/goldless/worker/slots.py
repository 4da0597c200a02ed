"""Which jobs a worker may run at once: its slots, their division among owners, and the demotion of quick jobs."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from goldless.jobs.record import JobRecord, QueueName
from goldless.worker.messages import ProgressUpdate

type SlotPool = Literal["quick", "long", "demoted"]

REQUEUE_FACTOR = 3
"""Times `quick_seconds`: how long demoted jobs may hold every quick slot."""


@dataclass(eq=False)
class Attempt:
    job: JobRecord
    """Its `queue_name` becomes "long" when it is demoted."""
    pool: SlotPool
    progress: ProgressUpdate = field(default_factory=lambda: ProgressUpdate(0.0, "starting"))
    started_at: float = field(default_factory=time.monotonic)
    is_lease_lost: bool = False
    """The job was cancelled, deleted or claimed by another worker."""
    was_disk_full: bool = False
    """A full disk can truncate a sampler's output, and the error may surface only after space has been freed."""


class SlotTable:
    """Thread-safe, provided that one thread adds the attempts of each queue."""

    def __init__(self, core_count: int, quick_seconds: float) -> None:
        self._capacities: dict[SlotPool, int] = {"quick": core_count + 1, "long": core_count, "demoted": core_count}
        self._requeue_seconds = REQUEUE_FACTOR * quick_seconds
        self._attempts: list[Attempt] = []
        self._last_started_at: dict[tuple[SlotPool, str], float] = {}
        self._lock = threading.RLock()

    def add_attempt(self, attempt: Attempt) -> None:
        with self._lock:
            self._attempts.append(attempt)
            self._last_started_at[attempt.pool, attempt.job.owner] = attempt.started_at

    def remove_attempt(self, attempt: Attempt) -> None:
        with self._lock:
            self._attempts.remove(attempt)

    def list_attempts(self, pool: SlotPool | None = None) -> list[Attempt]:
        """Return the attempts in `pool`, or all, in the order in which they started."""
        with self._lock:
            return [attempt for attempt in self._attempts if pool in (None, attempt.pool)]

    def count_free_slots(self, pool: SlotPool) -> int:
        """The count is -1 while the spare slot is in use."""
        return self._capacities[pool] - len(self.list_attempts(pool))

    def select_owner(self, queue_name: QueueName, queued_owners: Sequence[str]) -> str | None:
        """Return the owner whose job starts next: the one with the fewest slots, then the least recently served.

        A full pool has one spare slot, for an owner who holds none, so that no key can occupy a whole worker.
        """
        with self._lock:
            slot_counts = Counter(attempt.job.owner for attempt in self.list_attempts(queue_name))
            free_count = self.count_free_slots(queue_name)
            return min(
                (owner for owner in queued_owners if free_count > 0 or (free_count == 0 and not slot_counts[owner])),
                key=lambda owner: (slot_counts[owner], self._last_started_at.get((queue_name, owner), 0)),
                default=None,
            )

    def move_to_demoted_pool(self, attempt: Attempt) -> bool:
        """Free the attempt's quick slot, and return True, unless the demoted pool is full."""
        with self._lock:
            if has_free_slot := self.count_free_slots("demoted") > 0:
                attempt.pool = "demoted"
            return has_free_slot

    def is_blocking_quick_queue(self, attempt: Attempt, now: float) -> bool:
        """Return whether long-running attempts hold every quick slot, and `attempt` has the least work to lose."""
        attempts = [other for other in self.list_attempts("quick") if now - other.started_at >= self._requeue_seconds]
        return attempt in attempts[self._capacities["quick"] - 1 :]
