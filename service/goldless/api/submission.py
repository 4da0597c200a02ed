"""Idempotent job submission."""

import hashlib
import json
import logging
import re
from typing import Any

import orjson
from flask import g, request
from werkzeug.http import unquote_header_value

from goldless.api.bodies import read_json_body
from goldless.api.context import get_engine
from goldless.api.problems import Problem, make_parameter_problem, make_unavailable_problem
from goldless.api.tables import read_multipart_job
from goldless.jobs import webhooks
from goldless.jobs.queue_routing import select_queue
from goldless.jobs.record import JobRecord
from goldless.jobs.store import NewJob, QueueFullError
from goldless.schemas.errors import make_validation_error
from goldless.schemas.job import load_job

IDEMPOTENCY_KEY_PATTERN = r"^[ -~]{1,255}$"
_QUOTED_STRING = re.compile(r'"(?:[^"\\]|\\["\\])+"')
"""A String of RFC 9651, the form in which many clients send the key."""

log = logging.getLogger(__name__)


def _get_idempotency_key() -> str | None:
    if (key := request.headers.get("Idempotency-Key")) is None:
        return None
    if _QUOTED_STRING.fullmatch(key):
        key = unquote_header_value(key)
    if not re.fullmatch(IDEMPOTENCY_KEY_PATTERN, key):
        raise make_parameter_problem("Idempotency-Key", "Give 1 to 255 printable ASCII characters, such as a UUID.")
    return key


def _compute_fingerprint(document: Any) -> str:
    """Hash the document, ignoring whitespace and key order, which may differ between a client's retries."""
    try:
        return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
    except RecursionError:
        raise make_validation_error("The JSON is nested too deeply to be a job: check its brackets.") from None


def _find_existing_job(key: str | None, fingerprint: str | None) -> JobRecord | None:
    for job in get_engine().store.find_jobs(g.owner, 1, idempotency_key=key) if key else ():
        if job.fingerprint != fingerprint:
            raise make_parameter_problem(
                "Idempotency-Key", f"This key created job {job.id}, from a different body. Use a new key for a new job."
            )
        return job
    return None


def _create_job(document: Any, key: str | None, fingerprint: str | None) -> JobRecord | None:
    engine, job = get_engine(), load_job(document)
    if job.webhook and (reason := webhooks.get_url_error(job.webhook, engine.settings.webhook_hosts)):
        raise make_validation_error(reason, "webhook")
    if job.time_limit and job.time_limit > engine.settings.time_limit:
        raise make_validation_error(
            f"Give at most {engine.settings.time_limit:g} seconds, which is this service's limit, "
            "or ask its operator to raise GOLDLESS_TIME_LIMIT.",
            "sampler",
            "time_limit",
        )
    new_job = NewJob(
        owner=g.owner,
        queue_name=select_queue(job.request),
        analysis=job.analysis,
        model=job.model,
        backend=job.backend,
        client_reference=job.reference,
        idempotency_key=key,
        fingerprint=fingerprint,
        time_limit=job.time_limit,
        webhook_url=job.webhook,
    )
    try:
        record = engine.store.insert_job(new_job, orjson.dumps(job.document), engine.settings.max_queue)
    except QueueFullError:
        detail = "The queue is full, so the job was not accepted. Send it again after the time in Retry-After."
        raise Problem(429, detail, headers={"Retry-After": "5"}) from None
    if record:
        engine.enqueue_job(record)
        log.info("job accepted", extra={"job_id": record.id, "analysis": record.analysis, "lane": record.queue_name})
    return record


def read_job_document() -> Any:
    """Return the job's document, from a JSON body or a multipart form."""
    return read_multipart_job() if request.mimetype == "multipart/form-data" else read_json_body()


def submit_job() -> JobRecord:
    key = _get_idempotency_key()
    document = read_job_document()
    fingerprint = _compute_fingerprint(document) if key else None
    # The second lookup finds the job of a concurrent request with the same key.
    job = (
        _find_existing_job(key, fingerprint)
        or _create_job(document, key, fingerprint)
        or _find_existing_job(key, fingerprint)
    )
    if job is None:
        raise make_unavailable_problem("A job with this Idempotency-Key was being deleted.")
    g.job_id = job.id
    return job
