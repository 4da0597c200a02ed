"""One row of the job table."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, get_args

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
UNFINISHED_STATUSES = ("queued", "running")

QueueName = Literal["quick", "long"]
QUEUE_NAMES: tuple[QueueName, ...] = get_args(QueueName)


def format_timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class JobRecord:
    id: str
    owner: str
    """The owner of the API key that submitted the job, or "" if there were no keys."""
    status: Status
    queue_name: QueueName
    analysis: str
    model: str
    backend: str
    client_reference: str | None
    idempotency_key: str | None
    fingerprint: str | None
    """A hash of the request body, to detect reuse of the idempotency key."""
    time_limit: float | None
    progress: float
    stage: str | None
    attempt: int
    """Incremented by each claim. Only the latest attempt may write the job's outcome."""
    lost_attempts: int
    """The number of attempts that crashed. An attempt interrupted by a shutdown does not count."""
    lease_until: float | None
    created_at: float
    started_at: float | None
    finished_at: float | None
    usable: bool | None
    error_code: str | None
    error_message: str | None
    webhook_url: str | None
    webhook_status: str | None
    webhook_attempts: int
    webhook_due_at: float | None
    disk_full_attempts: int
    """The number of attempts that started with free disk space and failed on a full disk."""

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED_STATUSES

    def to_summary(self) -> dict[str, Any]:
        """Return the job's public state, without its result."""
        return {
            "id": self.id,
            "status": self.status,
            "analysis": self.analysis,
            "client_reference": self.client_reference,
            "progress": self.progress,
            "stage": self.stage,
            "attempts": self.attempt,
            "created_at": format_timestamp(self.created_at),
            "started_at": format_timestamp(self.started_at),
            "finished_at": format_timestamp(self.finished_at),
            "usable": self.usable,
            "error": self.error_code and {"code": self.error_code, "message": self.error_message},
            "webhook": self.webhook_status and {"status": self.webhook_status, "attempts": self.webhook_attempts},
        }
