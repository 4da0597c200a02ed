"""Delivers webhooks, signed as Standard Webhooks. Each delivery has a thread, within limits that isolate receivers."""

import logging
import re
import threading
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime

import orjson
import sqlalchemy as sa
from standardwebhooks.webhooks import Webhook

from goldless.jobs import metrics
from goldless.jobs.database import DATABASE_ERRORS
from goldless.jobs.engine import WEBHOOKS_TOPIC, Engine
from goldless.jobs.record import JobRecord, format_timestamp
from goldless.jobs.tables import jobs
from goldless.jobs.webhook_secrets import WebhookSecretStore
from goldless.jobs.webhooks import (
    DELIVERY_TIMEOUT_SECONDS,
    DeliveryResult,
    WebhookOutbox,
    get_url_error,
    is_host_listed,
)
from goldless.worker.webhook_request import post_webhook

# Concurrent deliveries of one worker. The limits per URL and per origin apply to each owner separately.
MAX_PER_URL, MAX_PER_ORIGIN, MAX_PER_OWNER, MAX_DELIVERIES = 4, 32, 64, 512

_POLL_INTERVAL_SECONDS = 0.5

log = logging.getLogger(__name__)


def build_concurrency_conditions(active_jobs: Collection[JobRecord]) -> list[sa.ColumnElement[bool]]:
    """Return the conditions that exclude each URL, origin and owner whose deliveries are at their limit."""
    owner_column, url_column = jobs.c.owner, jobs.c.webhook_url
    urls = [(job.owner, job.webhook_url or "") for job in active_jobs]
    origins = [(owner, re.sub(r"(//[^/?#]*.?).*", r"\1", url)) for owner, url in urls]
    owners = [owner for owner, _ in urls]

    def list_saturated[Key](keys: list[Key], limit: int) -> list[Key]:
        return [key for key, count in Counter(keys).items() if count >= limit]

    return [
        *(~((owner_column == owner) & (url_column == url)) for owner, url in list_saturated(urls, MAX_PER_URL)),
        *(
            ~((owner_column == owner) & url_column.startswith(origin, autoescape=True))
            for owner, origin in list_saturated(origins, MAX_PER_ORIGIN)
        ),
        *(owner_column != owner for owner in list_saturated(owners, MAX_PER_OWNER)),
    ]


class WebhookDispatcher(threading.Thread):
    def __init__(self, engine: Engine, default_secret: str, stopping: threading.Event) -> None:
        super().__init__(name="webhooks", daemon=True)
        self._engine = engine
        self._default_secret = default_secret
        self._stopping = stopping
        self._outbox = WebhookOutbox(engine.database)
        self._secrets = WebhookSecretStore(engine.database)
        self._deliveries: dict[threading.Thread, JobRecord] = {}

    def run(self) -> None:
        with self._engine.notifier.subscribe(WEBHOOKS_TOPIC) as delivery_due:
            while not self._stopping.is_set():
                delivery_due.clear()
                try:
                    if self._start_delivery():
                        continue
                except DATABASE_ERRORS as error:
                    log.warning("cannot query due webhooks", extra={"cause": str(error)})
                delivery_due.wait(_POLL_INTERVAL_SECONDS)
        for thread in self._deliveries.copy():
            thread.join()

    def _start_delivery(self) -> bool:
        """Return whether a delivery was due and within the limits."""
        active_jobs = self._deliveries.copy().values()
        if len(active_jobs) >= MAX_DELIVERIES:
            return False
        if job := self._outbox.claim_delivery(*build_concurrency_conditions(active_jobs)):
            thread = threading.Thread(target=self._deliver_webhook, args=(job,), name="webhook", daemon=True)
            self._deliveries[thread] = job
            thread.start()
        return job is not None

    def _deliver_webhook(self, job: JobRecord) -> None:
        try:
            result = self._send_webhook(job)
            status = self._outbox.record_delivery(job, result)
            outcome = "retried" if status == "pending" else status
            metrics.WEBHOOKS.labels(outcome).inc()
            cause = None if result.is_delivered else result.error or f"HTTP {result.http_status}"
            log.info("webhook %s", outcome, extra={"job_id": job.id, "cause": cause})
        except Exception as error:
            # The delivery is due again when its lease expires.
            log.warning("cannot deliver or record a webhook", extra={"job_id": job.id, "cause": repr(error)})
        finally:
            del self._deliveries[threading.current_thread()]
            self._engine.notifier.publish_locally(WEBHOOKS_TOPIC)

    def _send_webhook(self, job: JobRecord) -> DeliveryResult:
        url, hosts = job.webhook_url or "", self._engine.settings.webhook_hosts
        if get_url_error(url, hosts):
            return DeliveryResult(error="the host is not listed")
        data = job.to_summary()
        del data["webhook"]
        body = orjson.dumps({"type": f"job.{job.status}", "timestamp": format_timestamp(job.finished_at), "data": data})
        signers = [Webhook(secret or self._default_secret) for secret in self._secrets.list_secrets(job.owner)]
        message_id, now = f"msg_{job.id}", datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signer.sign(message_id, now, body.decode()) for signer in signers),
        }
        return post_webhook(
            url, body, headers, timeout=DELIVERY_TIMEOUT_SECONDS, allow_private_address=is_host_listed(url, hosts)
        )
