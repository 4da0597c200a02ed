"""`Prefer: wait=N` (RFC 7240): delay the response until the job finishes."""

import socket
import threading
import time

from flask import request
from werkzeug.http import parse_list_header

from goldless.api.context import get_owned_job, get_service
from goldless.jobs.record import JobRecord

MAX_WAIT_SECONDS = 300
MAX_WAITERS = 512
"""Per process. RFC 7240 lets a server ignore a preference, so further clients get the job's current state."""

_POLL_INTERVAL_SECONDS = 1.0
_waiter_semaphore = threading.BoundedSemaphore(MAX_WAITERS)


def _parse_wait_preference() -> float:
    for preference in parse_list_header(request.headers.get("Prefer", "")):
        name, _, value = preference.partition(";")[0].partition("=")
        if name.strip().lower() == "wait":
            try:
                return min(MAX_WAIT_SECONDS, max(0.0, float(value.strip(' "'))))
            except ValueError:
                return 0
    return 0


def _is_client_disconnected() -> bool:
    try:
        return not request.environ["gunicorn.socket"].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except OSError:
        return True


def wait_for_job(job: JobRecord) -> JobRecord:
    """Return the job when it finishes, or its current state when the client's timeout expires or it disconnects."""
    timeout = _parse_wait_preference()
    if job.is_finished or not timeout or not _waiter_semaphore.acquire(blocking=False):
        return job
    service, deadline = get_service(), time.monotonic() + timeout
    try:
        with service.engine.notifier.subscribe(job.id) as job_changed:
            while not (job := get_owned_job(job.id)).is_finished and (remaining := deadline - time.monotonic()) > 0:
                if _is_client_disconnected():
                    break
                if service.is_draining:
                    if job.status == "queued":
                        break
                    deadline = min(deadline, time.monotonic() + service.engine.settings.drain_seconds)
                job_changed.wait(min(remaining, _POLL_INTERVAL_SECONDS))
                job_changed.clear()
    finally:
        _waiter_semaphore.release()
    return job
