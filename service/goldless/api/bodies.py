"""Parsing of request bodies and query strings, and JSON serialization."""

import io
from functools import cached_property
from math import inf
from typing import IO, Any, cast

import orjson
from flask import Request, request
from flask.json.provider import JSONProvider
from marshmallow import Schema, ValidationError
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import FormDataParser
from werkzeug.wsgi import get_input_stream

from goldless.api.body_budget import BudgetedStream, release_body_budget
from goldless.api.problems import Problem, make_parameter_problem
from goldless.api.request_lock import acquire_lock_if_large, release_large_request_lock
from goldless.limits import MAX_BODY_BYTES
from goldless.schemas.errors import escape_unprintable, flatten_errors
from goldless.schemas.json_parsing import parse_json


class StrictJSONProvider(JSONProvider):
    def dumps(self, obj: Any, **options: Any) -> str:
        return orjson.dumps(obj, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY).decode()

    def loads(self, s: str | bytes, **options: Any) -> Any:
        return parse_json(s.encode() if isinstance(s, str) else s)


class _InMemoryFormParser(FormDataParser):
    def parse(self, *args: Any, **kwargs: Any) -> tuple[IO[bytes], MultiDict[str, str], MultiDict[str, FileStorage]]:
        self.stream_factory = lambda *_, **__: io.BytesIO()
        stream, form, files = super().parse(*args, **kwargs)
        # A small workbook can unpack to hundreds of MB.
        has_archive = any(cast(io.BytesIO, upload.stream).getvalue().startswith(b"PK") for upload in files.values())
        acquire_lock_if_large(inf if has_archive else cast(BudgetedStream, stream).byte_count)
        return stream, form, files


class InMemoryRequest(Request):
    """An upload may contain patient identifiers, so it is never written to disk."""

    form_data_parser_class = _InMemoryFormParser

    @cached_property
    def stream(self) -> IO[bytes]:
        source = get_input_stream(self.environ, max_content_length=self.max_content_length)
        return cast(IO[bytes], BudgetedStream(source, self.content_length or self.max_content_length or 0))


def read_json_body() -> Any:
    if not request.is_json:
        raise Problem(415, "Send JSON, with the header `Content-Type: application/json`.")
    content = request.get_data(cache=False)
    # Werkzeug truncates a body without Content-Length at the limit instead of raising.
    if request.content_length is None and len(content) >= MAX_BODY_BYTES:
        raise RequestEntityTooLarge
    acquire_lock_if_large(len(content))
    return parse_json(content)


def release_request_body(_error: BaseException | None = None) -> None:
    """Free the uploaded files, and let other large requests proceed."""
    request.close()
    release_large_request_lock()
    release_body_budget()


def load_query(schema: Schema) -> dict[str, Any]:
    """Load the query string, rejecting unknown and repeated parameters."""
    for name, occurrences in request.args.lists():
        if len(occurrences) > 1:
            raise make_parameter_problem(escape_unprintable(name), "Give this parameter only once.")
    try:
        values: dict[str, Any] = schema.load(request.args.to_dict())
    except ValidationError as error:
        path, message = next(flatten_errors(error.messages))
        raise make_parameter_problem(str(path[0]), message) from None
    return values
