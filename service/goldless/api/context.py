"""Access from views to the service's state and to the client's jobs."""

from dataclasses import dataclass
from typing import Any

import orjson
from flask import current_app, g

from goldless.analyses.outcome import DrawTable
from goldless.api.problems import Problem
from goldless.api.request_lock import acquire_lock_if_large
from goldless.jobs.engine import Engine
from goldless.jobs.record import JobRecord
from goldless.jobs.serialization import deserialize_draws
from goldless.schemas.errors import UNPRINTABLE


@dataclass
class Service:
    engine: Engine
    is_draining: bool = False


def get_service() -> Service:
    service: Service = current_app.extensions["goldless"]
    return service


def get_engine() -> Engine:
    return get_service().engine


def make_job_not_found_problem() -> Problem:
    return Problem(404, "There is no such job. It may have been deleted, have expired, or belong to another API key.")


def get_owned_job(job_id: str) -> JobRecord:
    """Return the client's job. A job of another owner gets the same 404 as one that does not exist."""
    job = None if UNPRINTABLE.search(job_id) else get_engine().store.get_job(g.owner, job_id)
    if job is None:
        raise make_job_not_found_problem()
    g.job_id = job.id
    return job


def get_succeeded_job(job_id: str) -> JobRecord:
    job = get_owned_job(job_id)
    if job.status != "succeeded":
        hint = "It has no result." if job.is_finished else "Wait for it to finish, with the header `Prefer: wait=60`."
        raise Problem(409, f"The job's status is {job.status}. {hint}")
    return job


@dataclass(frozen=True)
class FinishedJob:
    record: JobRecord
    document: dict[str, Any]
    """The input of `load_job`, with an explicit seed."""
    result: dict[str, Any]

    def load_draws(self) -> DrawTable | None:
        store = get_engine().store
        if not (names := store.get_draw_names(self.record.id)):
            return None
        acquire_lock_if_large(store.count_draw_bytes(self.record.id))
        return deserialize_draws(names, store.iterate_chains(self.record.id))


def load_finished_job(job_id: str) -> FinishedJob:
    """Return the client's job with its document and result. Raises a 404 or 409 problem if it has no result."""
    job, store = get_succeeded_job(job_id), get_engine().store
    document, result = store.get_document(job.id), store.get_result(job.id)
    if document is None or result is None:
        raise make_job_not_found_problem()
    return FinishedJob(job, orjson.loads(document), orjson.loads(result))
