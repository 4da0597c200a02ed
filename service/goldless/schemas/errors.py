"""Validation errors that point at a field and say how to correct it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from marshmallow import ValidationError
from marshmallow.exceptions import SCHEMA

from goldless.formatting import format_list
from goldless.limits import MAX_NAME_LENGTH

FieldPath = tuple[str | int, ...]

UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, including those that reorder the text around them, and lone surrogates."""

_MAX_LISTED_NAMES = 12


def make_validation_error(message: str, *path: str | int) -> ValidationError:
    """Return the error for the field at `path`, which is relative to whatever is being loaded."""
    return _make_nested_error([message], path)


@contextmanager
def nest_errors(*path: str | int) -> Iterator[None]:
    """Prefix `path` to any validation error raised in the block."""
    try:
        yield
    except ValidationError as error:
        raise _make_nested_error(error.messages, path) from None


def _make_nested_error(messages: Any, path: FieldPath) -> ValidationError:
    for step in reversed(path):
        messages = {escape_unprintable(step) if isinstance(step, str) else step: messages}
    return ValidationError(messages)


def flatten_errors(messages: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Yield each message of a ValidationError with the path of its field."""
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from flatten_errors(inner, path if key == SCHEMA else (*path, key))
    elif isinstance(messages, list):
        for inner in messages:
            yield from flatten_errors(inner, path)
    else:
        yield path, str(messages)


def escape_unprintable(text: str) -> str:
    """Make text from a request safe to echo: of bounded length, and valid in UTF-8 and on a terminal."""
    truncated = text if len(text) <= MAX_NAME_LENGTH else text[:MAX_NAME_LENGTH] + "..."
    return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", truncated)


def format_value(value: object) -> str:
    """Quote a JSON value in a message."""
    if isinstance(value, str):
        return f'"{escape_unprintable(value)}"'
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number of more than 30 digits"
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    if isinstance(value, dict):
        return "an object" if value else "an empty object (NULL in R)"
    return "a list"


def format_quoted_list(names: Collection[str], conjunction: str = "and") -> str:
    """Quote names in a sentence, truncating a long list."""
    items = [format_value(name) for name, _ in zip(names, range(_MAX_LISTED_NAMES), strict=False)]
    return format_list(items, conjunction, limit=None, total=len(names))


def format_unknown_name(kind: str, name: str, known: Collection[str]) -> str:
    """Return the message for a `name` that is not a known `kind` (such as test or key), with the closest match."""
    by_casefold = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name[:MAX_NAME_LENGTH].casefold(), by_casefold, n=1)
    suggestion = f" Did you mean {format_value(by_casefold[matches[0]])}?" if matches else ""
    hint = f"Use {format_quoted_list(known, 'or')}." if known else "Remove it."
    return f"Unknown {kind} {format_value(name)}.{suggestion} {hint}"
