"""The schedule of webhook deliveries and their secrets, on both databases, with a frozen clock."""

from types import SimpleNamespace

import pytest

from goldless.jobs.keys import ANONYMOUS_OWNER, KeyStore
from goldless.jobs.store import JobStore
from goldless.jobs.webhook_secrets import WebhookSecretStore
from goldless.jobs.webhooks import MAX_JITTER, RETRY_DELAYS_SECONDS, THROTTLE_SECONDS, DeliveryResult, WebhookOutbox
from goldless.worker.webhooks import MAX_PER_ORIGIN, MAX_PER_OWNER, MAX_PER_URL, build_concurrency_conditions
from tests.support.job_table import backdate_column, insert_job

URL = "https://lis.example/hook"


def insert_finished_job(database, owner="a", url=URL):
    return JobStore(database).cancel_job(insert_job(database, owner, webhook_url=url).id)


def get_delay(database, job):
    """Return the seconds until the job's next delivery, or None if there is none."""
    job = JobStore(database).get_job(job.owner, job.id)
    return job.webhook_due_at and job.webhook_due_at - job.created_at


def test_retries_follow_schedule_with_jitter_until_abandoned(database):
    outbox, job = WebhookOutbox(database), insert_job(database, webhook_url=URL)
    assert outbox.claim_delivery() is None
    JobStore(database).cancel_job(job.id)
    statuses, delays = [], []
    while due := outbox.claim_delivery():
        assert outbox.claim_delivery() is None
        statuses.append(outbox.record_delivery(due, DeliveryResult(500)))
        delays.append(get_delay(database, job))
        backdate_column(database, "webhook_due_at")
    assert statuses == ["pending"] * len(RETRY_DELAYS_SECONDS) + ["abandoned"]
    factors = [delay / scheduled for delay, scheduled in zip(delays[:-1], RETRY_DELAYS_SECONDS, strict=True)]
    assert 1 <= min(factors) < max(factors) <= 1 + MAX_JITTER


def test_410_abandons_only_that_owners_webhooks_to_that_url(database):
    outbox, store = WebhookOutbox(database), JobStore(database)
    insert_finished_job(database)
    claimed = outbox.claim_delivery()
    unfinished = insert_job(database, "a", webhook_url=URL)
    others = [insert_finished_job(database, *arguments) for arguments in (("a", URL), ("a", f"{URL}2"), ("b", URL))]
    assert outbox.record_delivery(claimed, DeliveryResult(410)) == "abandoned"
    store.cancel_job(unfinished.id)
    assert [get_delay(database, job) for job in (claimed, unfinished, *others)] == [None, None, None, 0, 0]
    assert get_delay(database, insert_finished_job(database)) == 0


@pytest.mark.parametrize(
    ("result", "pause_seconds"),
    [(DeliveryResult(503, 600), 600), (DeliveryResult(429), THROTTLE_SECONDS), (DeliveryResult(500), 0)],
)
def test_overloaded_receiver_pauses_that_owners_deliveries(database, result, pause_seconds):
    outbox = WebhookOutbox(database)
    insert_finished_job(database)
    claimed = outbox.claim_delivery()
    others = [insert_finished_job(database, owner) for owner in "ab"]
    outbox.record_delivery(claimed, result)
    assert 1 <= get_delay(database, claimed) / max(1, pause_seconds) <= 1 + MAX_JITTER
    assert [get_delay(database, job) for job in others] == [pause_seconds, 0]


@pytest.mark.parametrize(
    ("active_urls", "expected_count"),
    [
        ([URL] * (MAX_PER_URL - 1), 4),
        ([URL] * MAX_PER_URL, 3),
        ([f"{URL}?token={index}" for index in range(MAX_PER_ORIGIN)], 2),
        ([f"https://host-{index}.example/" for index in range(MAX_PER_OWNER)], 1),
    ],
    ids=["below limits", "URL", "origin", "owner"],
)
def test_saturated_url_origin_or_owner_is_skipped(database, active_urls, expected_count):
    candidates = [("b", URL), ("a", "https://lis.example.org/"), ("a", f"{URL}2"), ("a", URL)]
    job_ids = [insert_finished_job(database, owner, url).id for owner, url in candidates]
    conditions = build_concurrency_conditions([SimpleNamespace(owner="a", webhook_url=url) for url in active_urls])
    claimed_ids = {job.id for job in iter(lambda: WebhookOutbox(database).claim_delivery(*conditions), None)}
    assert claimed_ids == set(job_ids[:expected_count])


def test_replacement_key_keeps_secret_of_its_owner(database):
    keys, store = KeyStore(database), WebhookSecretStore(database)
    owner, _ = keys.create_key("lims")
    (secret,) = store.list_secrets(owner)
    keys.create_key("lims-2", owner)
    assert secret.startswith("whsec_")
    assert store.list_secrets(owner) == [secret]


def test_first_rotation_replaces_default_secret_after_overlap(database):
    store = WebhookSecretStore(database)
    assert store.list_secrets(ANONYMOUS_OWNER) == [None]
    secret = store.rotate_secret(ANONYMOUS_OWNER, 60)
    assert store.list_secrets(ANONYMOUS_OWNER) == [secret, None]
    database.now += 61
    assert store.list_secrets(ANONYMOUS_OWNER) == [secret]
