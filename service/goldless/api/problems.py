"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from itertools import islice
from typing import Any

from flask import Flask, Response, g, jsonify, request
from marshmallow import INCLUDE, Schema, ValidationError, fields
from werkzeug.exceptions import HTTPException

from goldless.errors import AnalysisError
from goldless.intake.limits import MAX_FILE_BYTES
from goldless.jobs.database import DATABASE_ERRORS
from goldless.jobs.disk_space import DiskFullError
from goldless.limits import MAX_BODY_BYTES
from goldless.schemas.errors import FieldPath, escape_unprintable, flatten_errors
from goldless.schemas.json_parsing import MalformedJSON

MEDIA_TYPE = "application/problem+json"
_MAX_ERRORS = 100

log = logging.getLogger(__name__)


class FieldErrorSchema(Schema):
    pointer = fields.String(metadata={"description": "A JSON pointer into the request's body."})
    parameter = fields.String(metadata={"description": "A query parameter or a header."})
    detail = fields.String(required=True, metadata={"description": "The error, and how to correct it."})


class ProblemSchema(Schema):
    class Meta:
        unknown = INCLUDE  # RFC 9457 allows further members, such as the `question` about a file.

    type = fields.String(required=True)
    title = fields.String(required=True)
    status = fields.Integer(required=True)
    detail = fields.String(required=True)
    errors = fields.List(fields.Nested(FieldErrorSchema))
    request_id = fields.String(required=True, metadata={"description": "Identifies the request in the service's log."})


class Problem(Exception):
    """Raise it in a view to respond with this status."""

    def __init__(
        self,
        status: int,
        detail: str,
        *,
        errors: Sequence[Mapping[str, str]] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.errors, self.headers = status, detail, errors, headers or {}

    def to_document(self, request_id: str) -> dict[str, Any]:
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            **({"errors": self.errors} if self.errors else {}),
            "request_id": request_id,
        }


def make_parameter_problem(name: str, detail: str) -> Problem:
    return Problem(422, f"{name}: {detail}", errors=[{"parameter": name, "detail": detail}])


def make_unavailable_problem(cause: str) -> Problem:
    detail = f"{cause} Try again shortly. With an Idempotency-Key header, a retry cannot create a duplicate job."
    return Problem(503, detail, headers={"Retry-After": "2"})


def _format_json_pointer(path: FieldPath) -> str:
    return "".join("/" + escape_unprintable(str(step)).replace("~", "~0").replace("/", "~1") for step in path)


def _convert_validation_error(messages: Any, status: int) -> Problem:
    errors = [
        {"pointer": _format_json_pointer(path), "detail": text}
        for path, text in islice(flatten_errors(messages), _MAX_ERRORS)
    ]
    first_error = ": ".join(filter(None, errors[0].values()))
    return Problem(status, first_error + (" There are more errors: see `errors`." if errors[1:] else ""), errors=errors)


def _convert_http_error(error: HTTPException) -> Problem:
    status = error.code or 500
    size_limit = f"at most {MAX_BODY_BYTES // 2**20} MiB of JSON"
    if request.mimetype == "multipart/form-data":
        size_limit = f"a file of at most {MAX_FILE_BYTES // 2**20} MiB, in no more parts than the endpoint accepts"
    details = {
        400: "The request body was truncated or timed out. Send it again.",
        404: "There is no endpoint at this path. /docs lists the endpoints.",
        405: f"This endpoint does not support {escape_unprintable(request.method)}. See the Allow header.",
        413: f"The request is too large. Send {size_limit}. Rows that repeat can be sent once, with a `count`.",
    }
    custom_description = error.description if error.description != type(error).description else None
    detail = custom_description or details.get(status) or error.description or ""
    return Problem(status, detail, headers={name: value for name, value in error.get_headers() if name == "Allow"})


def _convert_error(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, ValidationError):
        return _convert_validation_error(error.messages, 400 if isinstance(error, MalformedJSON) else 422)
    if isinstance(error, AnalysisError):
        return Problem(422, str(error))
    if isinstance(error, HTTPException):
        return _convert_http_error(error)
    if isinstance(error, DATABASE_ERRORS):
        log.warning("the database is unavailable", extra={"cause": str(error)})
        return make_unavailable_problem(
            str(error) if isinstance(error, DiskFullError) else "The service cannot use its database."
        )
    log.error("request failed", exc_info=error)
    return Problem(500, "The request failed with an internal error in the service. Give its operator the `request_id`.")


def make_problem_response(error: Exception) -> Response:
    problem = _convert_error(error)
    response = jsonify(problem.to_document(g.request_id))
    response.status_code, response.content_type = problem.status, MEDIA_TYPE
    response.headers.update(problem.headers)
    return response


def register_problem_handlers(app: Flask) -> None:
    for exception_type in (HTTPException, Exception):
        app.register_error_handler(exception_type, make_problem_response)
