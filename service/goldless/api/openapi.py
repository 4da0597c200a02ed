"""The OpenAPI document, and Swagger UI served from local assets."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from flask import Blueprint, Flask
from flask_smorest import Api
from marshmallow.fields import Field

from goldless.analyses.registry import ANALYSES
from goldless.api.problems import MEDIA_TYPE, ProblemSchema
from goldless.examples import load_example
from goldless.schemas.base import OneOf
from goldless.schemas.responses import make_response_schema

_JOB = {"$ref": "#/components/schemas/Job"}
JOB_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": _JOB, "example": load_example("hui-walter")},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["file"],
                "properties": {
                    "job": {"type": "string", "description": "The job as JSON, without `data`."},
                    "file": {"type": "string", "format": "binary", "description": "As POST /v1/tables takes it."},
                    "layout": {"type": "string", "description": "JSON, as POST /v1/tables takes it."},
                },
            }
        },
    },
}


class _Api(Api):  # type: ignore[misc]
    ERROR_SCHEMA = ProblemSchema


def _document_alternatives(converter: Any, field: Field[Any], **_: Any) -> dict[str, Any]:
    if not isinstance(field, OneOf):
        return {}
    return {"oneOf": [converter.field2property(alternative) for alternative in field.alternatives.values()]}


def create_api(app: Flask) -> Api:
    app.config.update(
        API_TITLE="goldless",
        API_VERSION=version("goldless"),
        API_SPEC_OPTIONS={
            "info": {"description": "Diagnostic test accuracy without a gold standard, by latent class models."},
            "security": [{}, {"apiKey": []}],
        },
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        OPENAPI_SWAGGER_UI_PATH="/docs",
        OPENAPI_SWAGGER_UI_URL="docs/assets/",
        OPENAPI_SWAGGER_UI_CONFIG={"validatorUrl": None},
    )
    assets = str(files("flask_swagger_ui") / "dist")
    app.register_blueprint(Blueprint("docs", __name__, static_folder=assets, static_url_path="/docs/assets"))
    api = _Api(app)
    api.ma_plugin.converter.add_attribute_function(_document_alternatives)
    # This replaces flask-smorest's default error response, whose media type is application/json.
    problem = {"description": "The error, and how to correct it.", "content": {MEDIA_TYPE: {"schema": ProblemSchema}}}
    api.spec.components.response(api.DEFAULT_ERROR_RESPONSE_NAME, problem, lazy=True)
    api.spec.components.security_scheme("apiKey", {"type": "http", "scheme": "bearer"})
    job_schemas = [spec.job_schema for spec in ANALYSES.values()]
    result_types: list[type] = [spec.result_type for spec in ANALYSES.values()]
    result_schemas = [make_response_schema(result_type) for result_type in result_types]
    for name, schemas in (("Job", job_schemas), ("AnalysisResult", result_schemas)):
        choices = [api.ma_plugin.converter.resolve_nested_schema(schema) for schema in schemas]
        api.spec.components.schema(name, {"oneOf": choices})
    return api
