"""The job endpoints."""

from typing import Any

import orjson
from flask import Response, g, jsonify, request, url_for
from flask_smorest import Blueprint

from goldless.api import job_schemas
from goldless.api.bodies import load_query, release_request_body
from goldless.api.context import get_engine, get_owned_job, make_job_not_found_problem
from goldless.api.long_polling import wait_for_job
from goldless.api.openapi import JOB_BODY
from goldless.api.problems import Problem
from goldless.api.submission import submit_job
from goldless.jobs.database import DATABASE_ERRORS
from goldless.jobs.record import JobRecord

blueprint = Blueprint("jobs", __name__, url_prefix="/v1", description="Run analyses and fetch their results.")

_NO_QUERY, _JOB_QUERY = job_schemas.NoQuerySchema(), job_schemas.JobQuerySchema()


def _make_job_response(job: JobRecord, status: int = 200) -> Response:
    """The stored result is embedded as is, without being parsed."""
    result = None
    if job.status == "succeeded":
        if (stored := get_engine().store.get_result(job.id)) is None:
            raise make_job_not_found_problem()
        result = orjson.Fragment(stored)
    return Response(orjson.dumps({**job.to_summary(), "result": result}), status, mimetype="application/json")


def _describe_query(schema: type) -> list[dict[str, Any]]:
    return [{"in": "query", "schema": schema}]


def _cancel_if_unfinished(job: JobRecord) -> JobRecord | None:
    engine = get_engine()
    if cancelled := engine.store.cancel_job(job.id):
        engine.publish_state_change(cancelled)
    return cancelled


@blueprint.route("/jobs", methods=["POST"])
@blueprint.doc(
    operationId="createJob",
    requestBody=JOB_BODY,
    parameters=[job_schemas.PREFER_HEADER, job_schemas.IDEMPOTENCY_HEADER],
)
@blueprint.response(
    202, job_schemas.JobStateSchema, description="The job is stored and has not finished. `Location` is its URL."
)
@blueprint.alt_response(200, schema=job_schemas.JobStateSchema, description="The job has finished.", success=True)
def create_job() -> Response:
    """Submit a job

    Send it as JSON, or as a form with the parts `job`, `file` and, if the file needs one, `layout`.
    """
    load_query(_NO_QUERY)
    accepted = submit_job()
    release_request_body()  # A long poll must not hold it.
    try:
        job = wait_for_job(accepted)
        response = _make_job_response(job, 200 if job.is_finished else 202)
    except DATABASE_ERRORS:
        if accepted.is_finished:
            raise  # Only an idempotent retry finds its job finished, and it is safe to repeat.
        # The job is stored, so a 503 would make the client submit a duplicate.
        response = _make_job_response(accepted, 202)
    response.headers["Location"] = url_for(".get_job", id=accepted.id)
    return response


@blueprint.route("/jobs", methods=["GET"])
@blueprint.doc(operationId="listJobs", parameters=_describe_query(job_schemas.JobQuerySchema))
@blueprint.response(200, job_schemas.JobPageSchema)
def list_jobs() -> Response:
    """List jobs, newest first, without their results"""
    filters = load_query(_JOB_QUERY)
    limit, before = filters.pop("limit"), None
    if cursor := filters.pop("cursor", None):
        created_at, _, job_id = cursor.partition("_")
        before = (float(created_at), job_id)
    jobs = get_engine().store.find_jobs(g.owner, limit + 1, before, **filters)
    next_url = None
    if len(jobs) > limit:
        last = jobs[limit - 1]
        query: dict[str, Any] = {**request.args.to_dict(), "cursor": f"{last.created_at!r}_{last.id}"}
        next_url = url_for(".list_jobs", **query)
    return jsonify(jobs=[job.to_summary() for job in jobs[:limit]], next=next_url)


@blueprint.route("/jobs/<id>", methods=["GET"])
@blueprint.doc(operationId="getJob", parameters=[job_schemas.PREFER_HEADER])
@blueprint.response(200, job_schemas.JobStateSchema)
def get_job(id: str) -> Response:
    """Get a job, with its result once it has one"""
    load_query(_NO_QUERY)
    return _make_job_response(wait_for_job(get_owned_job(id)))


@blueprint.route("/jobs/<id>/cancel", methods=["POST"])
@blueprint.doc(operationId="cancelJob")
@blueprint.response(200, job_schemas.JobStateSchema)
def cancel_job(id: str) -> Response:
    """Cancel a job that has not finished"""
    load_query(_NO_QUERY)
    job = _cancel_if_unfinished(get_owned_job(id)) or get_owned_job(id)
    if job.status != "cancelled":
        raise Problem(409, f"The job has already {job.status}, so there is nothing to cancel. Use DELETE to remove it.")
    return _make_job_response(job)


@blueprint.route("/jobs/<id>", methods=["DELETE"])
@blueprint.doc(operationId="deleteJob")
@blueprint.response(204)
def delete_job(id: str) -> None:
    """Delete a job with its data, result and draws, stopping it if it has not finished"""
    load_query(_NO_QUERY)
    job = get_owned_job(id)
    if not job.is_finished:
        _cancel_if_unfinished(job)
    get_engine().store.delete_job(job.id)
