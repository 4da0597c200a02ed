"""Validation of webhook URLs, and the schedule of deliveries."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus

import sqlalchemy as sa
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from goldless.jobs.database import Database
from goldless.jobs.record import JobRecord
from goldless.jobs.store import fetch_record
from goldless.jobs.tables import jobs

ANY_PUBLIC_HOST = "*"
RETRY_DELAYS_SECONDS = (1, 2, 4, 8, 15, 30, 60, 300, 1800, 3600, 7200, 14_400, 28_800, 28_800)
"""The delay after each failed delivery; about a day in total."""
MAX_JITTER = 0.25
"""Each delay is lengthened by a random fraction up to this, so that deliveries that failed together retry apart."""
DELIVERY_TIMEOUT_SECONDS = 15
DELIVERY_LEASE_SECONDS = DELIVERY_TIMEOUT_SECONDS + 5
"""A claimed delivery becomes due again if its sender records no result within this time."""
THROTTLE_SECONDS = 5
_OVERLOAD_STATUSES = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


@dataclass(frozen=True)
class DeliveryResult:
    http_status: int | None = None
    retry_after_seconds: float | None = None
    error: str | None = None
    """Why there was no response. It omits the URL, which may contain a token."""

    @property
    def is_delivered(self) -> bool:
        return self.http_status is not None and 200 <= self.http_status < 300


def is_host_listed(url: str, hosts: Collection[str]) -> bool:
    """Return whether `hosts` contains the URL's host, as parsed by urllib3, which also sends the request."""
    parts = parse_url(url)
    return parts.host in hosts or f"{parts.host}:{parts.port or (443 if parts.scheme == 'https' else 80)}" in hosts


def get_url_error(url: str, hosts: Collection[str]) -> str | None:
    """Return the reason why `url` is not allowed as a webhook, or None if it is allowed."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        parts = None
    if parts is None or parts.scheme not in ("http", "https") or not parts.host:
        return "Give an absolute http or https URL, such as https://lims.example.org/hooks/goldless."
    if parts.auth is not None:
        return "Remove the user name and password from the URL. Webhooks are authenticated by their signature."
    if ANY_PUBLIC_HOST not in hosts and not is_host_listed(url, hosts):
        return f"This service sends no webhooks to {parts.host}. Ask its operator to list it in GOLDLESS_WEBHOOK_HOSTS."
    return None


class WebhookOutbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim_delivery(self, *conditions: sa.ColumnElement[bool]) -> JobRecord | None:
        """Lease the delivery that has been due for longest, among the jobs that satisfy `conditions`."""
        now = self._database.now
        is_due = jobs.c.webhook_due_at <= now
        with self._database.transaction() as connection:
            while job_id := connection.scalar(
                sa.select(jobs.c.id).where(is_due, *conditions).order_by(jobs.c.webhook_due_at).limit(1)
            ):
                update = (
                    jobs.update()
                    .where(jobs.c.id == job_id, is_due)
                    .values(webhook_due_at=now + DELIVERY_LEASE_SECONDS, webhook_attempts=jobs.c.webhook_attempts + 1)
                )
                if job := fetch_record(connection, update.returning(jobs)):
                    return job
        return None

    def record_delivery(self, job: JobRecord, result: DeliveryResult) -> str:
        """Record the result of a delivery attempt, and return the webhook's status."""
        now, is_gone = self._database.now, result.http_status == HTTPStatus.GONE
        pause_seconds = result.retry_after_seconds
        if pause_seconds is None:
            pause_seconds = THROTTLE_SECONDS if result.http_status in _OVERLOAD_STATUSES else 0
        if result.is_delivered or is_gone or job.webhook_attempts > len(RETRY_DELAYS_SECONDS):
            status, due_at = "delivered" if result.is_delivered else "abandoned", None
        else:
            delay_seconds = max(RETRY_DELAYS_SECONDS[job.webhook_attempts - 1], pause_seconds)
            status, due_at = "pending", now + delay_seconds * random.uniform(1, 1 + MAX_JITTER)
        # Only this owner's jobs are affected, so that no key can stop or delay the webhooks of another.
        update = jobs.update().where(jobs.c.owner == job.owner, jobs.c.webhook_url == job.webhook_url)
        update_pending = update.where(jobs.c.webhook_status == "pending")
        # A delivery may succeed just after another to the same URL got 410.
        update_own = (update if result.is_delivered else update_pending).where(jobs.c.id == job.id)
        self._execute(update_own.values(webhook_status=status, webhook_due_at=due_at))
        # A separate transaction, because two that each hold one row and update the other's would deadlock.
        if is_gone:
            self._execute(update_pending.values(webhook_status="abandoned", webhook_due_at=None))
        elif pause_seconds and not result.is_delivered:
            resume_at = now + pause_seconds
            self._execute(update_pending.where(jobs.c.webhook_due_at < resume_at).values(webhook_due_at=resume_at))
        return status

    def _execute(self, statement: sa.Executable) -> None:
        with self._database.transaction() as connection:
            connection.execute(statement)
