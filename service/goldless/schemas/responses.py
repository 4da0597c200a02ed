"""Derives the published schema of a response from its type in `goldless.results`."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, Literal, TypeAliasType, get_args, get_origin

from marshmallow import Schema, fields

from goldless.checks.severities import CODES
from goldless.results.common import FindingCode
from goldless.results.fields import ResultField, get_result_fields, unwrap_optional
from goldless.results.resolved import ResolvedModel, ResolvedPriors
from goldless.schemas.base import Choice, StrictSchema
from goldless.schemas.requests.model import ModelSchema
from goldless.schemas.requests.priors import PriorsSchema

# These parts of a result are valid in a job, so they are published under the job's schemas.
_REQUEST_SCHEMAS: Mapping[type, type[Schema]] = {ResolvedModel: ModelSchema, ResolvedPriors: PriorsSchema}


@cache
def make_response_schema(result_type: type) -> type[Schema]:
    """Return the schema of what `dump_result` makes of a `result_type`. Its OpenAPI name is that of the type."""
    if result_type in _REQUEST_SCHEMAS:
        return _REQUEST_SCHEMAS[result_type]
    declared = {field.name: _make_declared_field(field) for field in get_result_fields(result_type)}
    return StrictSchema.from_dict(declared, name=f"{result_type.__name__}Schema")


def _make_declared_field(field: ResultField) -> fields.Field[Any]:
    annotation = field.annotation
    if not (field.is_required or field.present_if):
        # Here None stands for an absent key, never for null.
        annotation = unwrap_optional(annotation) or annotation
    metadata = {"description": field.description} if field.description else {}
    return _make_field(annotation, required=field.is_required, data_key=field.key, metadata=metadata)


def _make_field(annotation: Any, **options: Any) -> fields.Field[Any]:
    if inner := unwrap_optional(annotation):
        return _make_field(inner, **options, allow_none=True)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return fields.List(_make_field(arguments[0]), **options)
    if origin is Mapping:
        return fields.Dict(fields.String(), _make_field(arguments[1]), **options)
    if origin is dict:
        return fields.Dict(**options)
    if origin is Literal or annotation is FindingCode:
        return Choice(arguments or CODES, **options)
    if isinstance(annotation, TypeAliasType):
        return fields.Raw(metadata=options.pop("metadata", {}) | {"type": ["number", "string"]}, **options)
    if isinstance(annotation, type) and is_dataclass(annotation):
        return fields.Nested(make_response_schema(annotation), **options)
    if annotation is float:
        return fields.Float(**{"allow_none": True, **options})
    if annotation is int:
        return fields.Integer(strict=True, **options)
    scalar_fields: dict[type, type[fields.Field[Any]]] = {bool: fields.Boolean, str: fields.String}
    return scalar_fields[annotation](**options)
