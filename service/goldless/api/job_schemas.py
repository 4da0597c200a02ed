"""The wire formats of the job endpoints, except a job's document and result."""

from typing import Any

from marshmallow import Schema, fields, validate

from goldless.analyses.registry import ANALYSES
from goldless.api.long_polling import MAX_WAIT_SECONDS
from goldless.api.submission import IDEMPOTENCY_KEY_PATTERN
from goldless.jobs.record import STATUSES
from goldless.schemas.base import Choice, Name, StrictSchema

MAX_PAGE_SIZE = 500
ERROR_CODES = ("analysis_failed", "time_limit", "worker_lost", "internal_error")


def _describe_field(description: str, **options: Any) -> dict[str, Any]:
    return {"metadata": {"description": description}, **options}


def make_boolean_parameter(description: str, **options: Any) -> fields.Boolean:
    messages: dict[str, Any] = {"invalid": "Give true or false."}
    return fields.Boolean(
        truthy={"true"}, falsy={"false"}, error_messages=messages, **_describe_field(description, **options)
    )


class NoQuerySchema(StrictSchema):
    pass


class JobQuerySchema(StrictSchema):
    status = Choice(STATUSES, "Only jobs with this status.")
    analysis = Choice(ANALYSES, "Only jobs of this analysis.")
    client_reference = Name("Only jobs with exactly this reference.")
    usable = make_boolean_parameter("Only jobs whose result is, or is not, usable.")
    limit = fields.Integer(
        validate=validate.Range(1, MAX_PAGE_SIZE, error="Give an integer from {min} to {max}."),
        error_messages={"invalid": f"Give an integer from 1 to {MAX_PAGE_SIZE}."},
        **_describe_field("The maximum number of jobs per page.", load_default=50),
    )
    cursor = fields.String(
        validate=validate.Regexp(
            r"^[0-9]{1,12}\.[0-9]{1,20}_[0-9a-f-]{36}$", error="Use the URL in `next` of the previous page."
        ),
        **_describe_field("The start of the page, as given in `next`."),
    )


class JobErrorSchema(Schema):
    code = Choice(ERROR_CODES, required=True)
    message = fields.String(required=True)


class WebhookStateSchema(Schema):
    status = Choice(("pending", "delivered", "abandoned"), required=True)
    attempts = fields.Integer(required=True)


class JobSummarySchema(Schema):
    id = fields.String(required=True)
    status = Choice(STATUSES, required=True)
    analysis = Choice(ANALYSES, required=True)
    client_reference = fields.String(required=True, allow_none=True)
    progress = fields.Float(**_describe_field("From 0 to 1.", required=True))
    stage = fields.String(**_describe_field("The current stage of a running job.", required=True, allow_none=True))
    attempts = fields.Integer(**_describe_field("The number of times that the job has been started.", required=True))
    created_at = fields.DateTime(required=True)
    started_at = fields.DateTime(required=True, allow_none=True)
    finished_at = fields.DateTime(required=True, allow_none=True)
    usable = fields.Boolean(**_describe_field("The result's `verdict.usable`.", required=True, allow_none=True))
    error = fields.Nested(JobErrorSchema, **_describe_field("Why the job failed.", required=True, allow_none=True))
    webhook = fields.Nested(WebhookStateSchema, required=True, allow_none=True)


class JobStateSchema(JobSummarySchema):
    result = fields.Raw(
        required=True,
        metadata={
            "description": "Null until the job has succeeded.",
            "oneOf": [{"$ref": "#/components/schemas/AnalysisResult"}, {"type": "null"}],
        },
    )


class JobPageSchema(Schema):
    jobs = fields.List(fields.Nested(JobSummarySchema), **_describe_field("Newest first.", required=True))
    next = fields.String(**_describe_field("The URL of the next page.", required=True, allow_none=True))


PREFER_HEADER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` responds as soon as the job finishes, or after N seconds (at most {MAX_WAIT_SECONDS}).",
    "schema": {"type": "string"},
    "example": "wait=30",
}
IDEMPOTENCY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that repeats a key returns the job that the first request created.",
    "schema": {"type": "string", "pattern": IDEMPOTENCY_KEY_PATTERN},
}
