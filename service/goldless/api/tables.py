"""Endpoints that accept a file of results."""

from typing import Any, cast

from flask import Response, current_app, jsonify, request
from flask_smorest import Blueprint
from marshmallow import ValidationError, fields

from goldless.api.problems import MEDIA_TYPE, Problem, ProblemSchema
from goldless.intake.limits import MAX_FILE_BYTES
from goldless.schemas.errors import format_unknown_name, make_validation_error, nest_errors
from goldless.schemas.files.layout import LayoutSchema
from goldless.schemas.files.upload import FileValidationError, QuestionSchema, TableSchema, attach_file, read_file
from goldless.schemas.json_parsing import parse_json
from goldless.schemas.shapes import normalize_object

blueprint = Blueprint("tables", __name__, url_prefix="/v1", description="Files of results to tables of counts.")

_FORM_SCHEMA = {
    "type": "object",
    "required": ["file"],
    "additionalProperties": False,
    "properties": {
        "file": {"type": "string", "format": "binary", "description": "CSV, TSV, xlsx, xls, ods, HL7 v2 or FHIR R4."},
        "layout": LayoutSchema,
    },
}


class FileProblemSchema(ProblemSchema):
    question = fields.Nested(QuestionSchema)


@blueprint.post("/tables")
@blueprint.doc(
    operationId="readTable",
    requestBody={"required": True, "content": {"multipart/form-data": {"schema": _FORM_SCHEMA}}},
    responses={
        422: {"description": "What to decide or correct.", "content": {MEDIA_TYPE: {"schema": FileProblemSchema}}}
    },
)
@blueprint.response(200, TableSchema)
def read_table() -> Response:
    """Read a file of results

    The format is detected from the content. Nothing is stored. `ledger.layout` says how the file was read, and can be
    edited and sent back as `layout`. While `ledger.questions` has entries, the table is provisional.
    """
    parts = _read_parts("file", "layout")
    return jsonify(read_file(parts["file"], _parse_json_part(parts, "layout")))


def read_multipart_job() -> dict[str, Any]:
    parts = _read_parts("file", "job", "layout")
    return attach_file(_parse_json_part(parts, "job") or {}, parts["file"], _parse_json_part(parts, "layout"))


@blueprint.app_errorhandler(FileValidationError)
def _handle_file_error(error: FileValidationError) -> Response:
    """Respond as for any other validation error, and add the question."""
    response = cast(Response, current_app.handle_user_exception(ValidationError(error.messages)))
    response.data = current_app.json.dumps({**response.get_json(), "question": error.question})
    return response


def _read_parts(*part_names: str) -> dict[str, bytes]:
    if request.mimetype != "multipart/form-data":
        raise Problem(
            415, "Send a multipart form with the file in the part `file`, as `curl -F file=@results.csv` does."
        )
    request.max_content_length = MAX_FILE_BYTES + 2**20
    if "file" not in request.files:
        raise make_validation_error(
            "Attach the file, with a file name, as the part `file`: `curl -F file=@results.csv`.", "file"
        )
    received = [(name, upload.read()) for name, upload in request.files.items(multi=True)]
    received += [(name, text.encode()) for name, text in request.form.items(multi=True)]
    parts: dict[str, bytes] = {}
    for name, content in received:
        if name not in part_names:
            raise make_validation_error(format_unknown_name("part", name, part_names), name)
        if name in parts:
            raise make_validation_error(f"Send only one part called `{name}`.", name)
        parts[name] = content
    return parts


def _parse_json_part(parts: dict[str, bytes], name: str) -> dict[str, Any] | None:
    if not parts.get(name, b"").strip():
        return None
    with nest_errors(name):
        document = normalize_object(parse_json(parts[name]))
        if not isinstance(document, dict | None):
            raise make_validation_error("Give an object, in braces: {...}.")
    return document
