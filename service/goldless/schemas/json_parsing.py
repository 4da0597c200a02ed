"""Parses a JSON body strictly."""

import json
from collections import Counter
from typing import Any

from marshmallow import ValidationError

from goldless.limits import MAX_ROWS
from goldless.schemas.errors import FieldPath, format_value, make_validation_error

# Two objects for each row, plus an allowance for the rest of a job.
_MAX_CONTAINERS = 2 * MAX_ROWS + 500_000


class MalformedJSON(ValidationError):
    """The text is not valid JSON."""


def parse_json(content: bytes) -> Any:
    """Reject a duplicate key in an object, for which `json.loads` would silently keep the last value."""
    # Counting takes milliseconds, whereas building tens of millions of empty objects would take gigabytes.
    if content.count(b"{") + content.count(b"[") > _MAX_CONTAINERS:
        raise make_validation_error(
            f"The body has more objects and lists than {MAX_ROWS:,} rows need. Send identical rows once, with a "
            "`count`."
        )
    duplicates: list[tuple[dict[str, Any], str]] = []

    def make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        parsed = dict(pairs)
        if len(parsed) < len(pairs):
            duplicates.append((parsed, Counter(key for key, _ in pairs).most_common(1)[0][0]))
        return parsed

    try:
        document = json.loads(content, object_pairs_hook=make_object)
    except json.JSONDecodeError as error:
        location = f"line {error.lineno}, column {error.colno}"
        raise MalformedJSON(f"This is not valid JSON. Correct it at {location}: {error.msg}.") from None
    except UnicodeDecodeError:
        raise MalformedJSON("This is not JSON in UTF-8: save it with that encoding.") from None
    except RecursionError:
        raise MalformedJSON("The JSON is nested far deeper than any request can be: check its brackets.") from None
    except ValueError:
        raise MalformedJSON("The JSON contains a number with thousands of digits: remove it.") from None
    if duplicates:
        # The last object to be parsed cannot be inside a value that another duplicate key has overwritten.
        parent, key = duplicates[-1]
        raise make_validation_error(
            f"The key {format_value(key)} is given more than once: keep one.", *_find_path(parent, document), key
        )
    return document


def _find_path(target: object, document: Any) -> FieldPath:
    pending: list[tuple[FieldPath, Any]] = [((), document)]
    while True:
        path, node = pending.pop()
        if node is target:
            return path
        children = node.items() if isinstance(node, dict) else enumerate(node)
        pending.extend(((*path, key), child) for key, child in children if isinstance(child, dict | list))
