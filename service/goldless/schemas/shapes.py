"""Normalizes JSON from languages that do not distinguish a value from a list of one, or an empty list from an object.

R's jsonlite is the main case. Each field expects one shape, so no conversion here is ambiguous.
"""

from typing import Any

from marshmallow import Schema, fields

ROW_NAME_KEY = "_row"
"""jsonlite adds it to each row of a data frame that has row names."""


def unbox(value: Any) -> Any:
    """Return the item of a list of one, and any other value unchanged."""
    return value[0] if type(value) is list and len(value) == 1 else value


def normalize_object(value: Any) -> Any:
    return {} if value == [] else unbox(value)


def normalize_list(value: Any) -> Any:
    if value is None or isinstance(value, list | tuple):
        return value
    return [] if value == {} else [value]


def normalize_document(schema: Schema, document: Any, *, is_row: bool = False) -> Any:
    """Return a copy of `document` in which each value has the shape of its field. Invalid values are left to `load`.

    A list of objects may be a data frame, in whose rows null stands for an omitted key.
    """
    document = normalize_object(document)
    if not isinstance(document, dict):
        return document
    by_key = {field.data_key or name: field for name, field in schema.load_fields.items()}
    return {
        key: normalize_value(by_key[key], value) if key in by_key else value
        for key, value in document.items()
        if key != ROW_NAME_KEY and not (is_row and value is None and key in by_key and not by_key[key].allow_none)
    }


def normalize_value(field: fields.Field[Any], value: Any, *, is_row: bool = False) -> Any:
    """A field whose shape does not follow from its class defines `normalize(value)`."""
    if hasattr(field, "normalize"):
        return field.normalize(value)
    if isinstance(field, fields.Nested):
        return normalize_document(field.schema, value, is_row=is_row)
    if isinstance(field, fields.List):
        items = normalize_list(value)
        # A list over its limit is about to be rejected, so its items are not visited.
        if items is None or len(items) > field.metadata.get("maxItems", len(items)):
            return items
        return [normalize_value(field.inner, item, is_row=True) for item in items]
    if isinstance(field, fields.Dict):
        entries = normalize_object(value)
        if not isinstance(entries, dict) or field.value_field is None:
            return entries
        return {name: normalize_value(field.value_field, item) for name, item in entries.items()}
    return value if isinstance(field, fields.Raw) else unbox(value)
