"""The base schema and fields of every wire format. They perform no conversion that could lose information."""

import secrets
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from marshmallow import RAISE, Schema, ValidationError, fields, pre_load
from marshmallow.exceptions import SCHEMA

from goldless import limits
from goldless.schemas.errors import (
    UNPRINTABLE,
    escape_unprintable,
    format_quoted_list,
    format_unknown_name,
    format_value,
    make_validation_error,
    nest_errors,
)
from goldless.schemas.shapes import normalize_document, normalize_value, unbox

_MAX_UNKNOWN_KEYS = 20
_MAX_EXACT_INTEGER = 2**53
_NAMED_VECTOR_HINT = "R's jsonlite drops the names of a vector: use list(a = ...), not c(a = ...)."


class StrictSchema(Schema):
    """Rejects an unknown key, and suggests the closest known one."""

    error_messages = {"type": "Give an object, in braces: {...}."}  # noqa: RUF012

    class Meta:
        unknown = RAISE

    @pre_load
    def _normalize_shapes(self, document: Any, **_: Any) -> Any:
        return normalize_document(self, document)

    def on_bind_field(self, field_name: str, field_obj: fields.Field[Any]) -> None:
        key = field_obj.data_key or field_name
        field_obj.error_messages = {
            **field_obj.error_messages,
            "required": f"`{key}` is missing: add it. {field_obj.metadata.get('description', '')}".strip(),
            "null": f"`{key}` cannot be null: give a value{'' if field_obj.required else ', or omit the key'}.",
        }

    def handle_error(self, error: ValidationError, data: Any, *, many: bool, **kwargs: Any) -> None:
        if not isinstance(error.messages, dict):
            return
        known = [field.data_key or name for name, field in self.load_fields.items()]
        if not isinstance(data, Mapping):
            if error.messages.get(SCHEMA) == [self.error_messages["type"]]:
                hint = f" {_NAMED_VECTOR_HINT}" if isinstance(data, list) else ""
                error.messages[SCHEMA] = [
                    f'Give an object, as in {{"{known[0]}": ...}}, not {format_value(data)}. '
                    f"Its keys are {format_quoted_list(known)}.{hint}"
                ]
            return
        unknown_keys = [key for key in data if key not in known and error.messages.pop(key, None)]
        for key in unknown_keys[:_MAX_UNKNOWN_KEYS]:
            error.messages[escape_unprintable(key)] = [format_unknown_name("key", key, known)]


def _add_schema_keywords(description: str | None, options: dict[str, Any], **keywords: Any) -> dict[str, Any]:
    """Return a field's options with the JSON Schema keywords that state what the field checks."""
    keywords_given = {
        key: value for key, value in {"description": description, **keywords}.items() if value is not None
    }
    return {**options, "metadata": {**keywords_given, **options.get("metadata", {})}}


def _make_type_error(expected: str, value: object) -> ValidationError:
    return make_validation_error(f"Give {expected}, not {format_value(value)}.")


class Integer(fields.Integer):
    """Accepts 1.0, and rejects 1.9, "1" and true."""

    def __init__(self, minimum: int, maximum: int, description: str | None = None, **options: Any) -> None:
        super().__init__(**_add_schema_keywords(description, options, minimum=minimum, maximum=maximum))
        self.minimum, self.maximum = minimum, maximum

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> int:
        if type(value) not in (int, float) or not self.minimum <= value <= self.maximum or value % 1:
            raise _make_type_error(f"a whole number from {self.minimum:,} to {self.maximum:,}", value)
        return int(value)


class Number(fields.Float):
    """Rejects NaN, "0.5" and true. `exclusive` excludes both bounds."""

    def __init__(
        self, minimum: float, maximum: float, description: str | None = None, *, exclusive: bool = False, **options: Any
    ) -> None:
        keywords = ("exclusiveMinimum", "exclusiveMaximum") if exclusive else ("minimum", "maximum")
        super().__init__(
            **_add_schema_keywords(description, options, **dict(zip(keywords, (minimum, maximum), strict=True)))
        )
        self.minimum, self.maximum, self.exclusive = minimum, maximum, exclusive

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> float:
        lower, upper = self.minimum, self.maximum
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and (lower < value < upper if self.exclusive else lower <= value <= upper):
            return float(value)
        expected = (
            f"a number above {lower:,} and below {upper:,}"
            if self.exclusive
            else f"a number from {lower:,} to {upper:,}"
        )
        if is_number and upper == 1 and 1 < value <= 100:
            expected += f" (write {value:g}% as {value / 100:g})"
        raise _make_type_error(expected, value)


class Probability(Number):
    def __init__(self, description: str | None = None, *, exclusive: bool = False, **options: Any) -> None:
        super().__init__(0, 1, description, exclusive=exclusive, **options)


class Seed(Integer):
    """Generated at random if omitted; `load_job` then writes it into the job's document."""

    def __init__(self) -> None:
        description = "The same job, seed, backend and version give the same numbers. Random if omitted."
        super().__init__(0, limits.MAX_SEED, description, load_default=lambda: secrets.randbelow(2**31))


class Flag(fields.Boolean):
    def __init__(self, description: str | None = None, **options: Any) -> None:
        super().__init__(**_add_schema_keywords(description, options))

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> bool:
        if not isinstance(value, bool):
            raise _make_type_error("true or false, without quotes", value)
        return value


class Name(fields.String):
    """Opaque text on one line."""

    def __init__(
        self, description: str | None = None, max_length: int = limits.MAX_NAME_LENGTH, **options: Any
    ) -> None:
        super().__init__(**_add_schema_keywords(description, options, minLength=1, maxLength=max_length))
        self.max_length = max_length

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if not isinstance(value, str):
            raise _make_type_error("text in double quotes", value)
        if not 1 <= len(value) <= self.max_length:
            raise make_validation_error(f"Give from 1 to {self.max_length:,} characters, not {len(value):,}.")
        if UNPRINTABLE.search(value):
            raise make_validation_error(
                f"{format_value(value)} contains a control character or a lone surrogate: remove it."
            )
        return value


class NameOrInteger(Name):
    """A name that may be sent as a whole number, as a herd's often is. 7 and "7" are the same name."""

    def __init__(self, description: str | None = None, **options: Any) -> None:
        super().__init__(description, metadata={"type": ["string", "integer"]}, **options)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if type(value) in (int, float) and abs(value) <= _MAX_EXACT_INTEGER and not value % 1:
            return str(int(value))
        return super()._deserialize(value)


class Label(fields.Field[str | int | float]):
    """A level of a test or of a covariate: text or a number."""

    def __init__(self, description: str | None = None, *, accepts_flags: bool = False) -> None:
        types = ["string", "number", *["boolean"] * accepts_flags]
        super().__init__(**_add_schema_keywords(description, {}, type=types))
        self.accepts_flags = accepts_flags

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str | int | float:
        if type(value) is bool and self.accepts_flags:
            return format_label(value)
        if type(value) is str:
            return Name(max_length=limits.MAX_LEVEL_LENGTH).deserialize(value)
        if type(value) not in (int, float):
            raise _make_type_error("text or a number", value)
        number = Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE).deserialize(value)
        return number if number % 1 else int(number)


def format_label(value: str | float) -> str:
    """Return a level as text, by which 1, 1.0 and "1" are the same level."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Choice(fields.String):
    def __init__(self, choices: Collection[str], description: str | None = None, **options: Any) -> None:
        super().__init__(**_add_schema_keywords(description, options, enum=list(choices)))
        self.choices = choices

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> str:
        if not isinstance(value, str):
            raise _make_type_error(" or ".join(map(format_value, self.choices)), value)
        if value not in self.choices:
            raise make_validation_error(format_unknown_name("value", value, self.choices))
        return value


class ListOf(fields.List[Any]):
    """Checks the length before the items, so that a list over its limit is rejected immediately."""

    def __init__(
        self,
        item: fields.Field[Any],
        min_length: int,
        max_length: int,
        description: str | None = None,
        *,
        unique: bool = False,
        **options: Any,
    ) -> None:
        keywords = _add_schema_keywords(
            description, options, minItems=min_length, maxItems=max_length, uniqueItems=unique or None
        )
        super().__init__(item, **keywords)
        self.inner.error_messages = {**self.inner.error_messages, "null": "Give a value, not null."}
        self.min_length, self.max_length, self.unique = min_length, max_length, unique

    def validate_length(self, value: Any) -> None:
        if not isinstance(value, list | tuple):
            raise _make_type_error("a list, in square brackets", value)
        if len(value) < self.min_length:
            raise make_validation_error(f"The list is too short: give at least {self.min_length}, not {len(value)}.")
        if len(value) > self.max_length:
            raise make_validation_error(f"The list is too long: give at most {self.max_length:,}, not {len(value):,}.")

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        self.validate_length(value)
        items = super()._deserialize(value, *args, **kwargs)
        if self.unique:
            require_unique(items)
        return items


def require_unique(items: Iterable[Hashable]) -> None:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise make_validation_error(f"{format_value(repeated[0])} is listed more than once: list each only once.")


class OneOf(fields.Field[Any]):
    """Selects one of several fields by the Python type of the value."""

    def __init__(self, alternatives: Mapping[type, fields.Field[Any]], expected: str) -> None:
        super().__init__()
        self.alternatives, self.expected = alternatives, expected

    def normalize(self, value: Any) -> Any:
        value = value if list in self.alternatives else unbox(value)
        field = self.alternatives.get(type(value))
        return normalize_value(field, value, is_row=True) if field else value

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if type(value) not in self.alternatives:
            raise _make_type_error(self.expected, value)
        return self.alternatives[type(value)].deserialize(value)


class ByName(fields.Dict):
    """An object whose keys are the user's names. An error's path is the name, with no "value" step after it."""

    def __init__(
        self, values: fields.Field[Any], max_entries: int, description: str | None = None, **options: Any
    ) -> None:
        super().__init__(
            keys=Name(), values=values, **_add_schema_keywords(description, options, maxProperties=max_entries)
        )
        self.max_entries = max_entries

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        assert self.key_field is not None and self.value_field is not None
        if not isinstance(value, dict):
            raise make_validation_error(
                f'Give an object with an entry for each name, as in {{"name": ...}}, not {format_value(value)}. '
                f"{_NAMED_VECTOR_HINT}"
            )
        if len(value) > self.max_entries:
            raise make_validation_error(f"Give at most {self.max_entries:,} entries, not {len(value):,}.")
        loaded = {}
        for name, item in value.items():
            with nest_errors(name):
                if item is None and not self.value_field.allow_none:
                    raise make_validation_error("Give a value, not null, or omit the name.")
                loaded[self.key_field.deserialize(name)] = self.value_field.deserialize(item)
        return loaded


def make_section(schema: type[Schema], description: str) -> fields.Nested:
    """Return a nested object that may be omitted, and is then loaded as if it were empty."""
    empty = schema()
    return fields.Nested(schema, load_default=lambda: empty.load({}), metadata={"description": description})


def find_index(kind: str, name: str, names: Sequence[str]) -> int:
    """Return the index of a test or a population in `names`, or raise a validation error."""
    if name not in names:
        raise make_validation_error(format_unknown_name(kind, name, names))
    return names.index(name)


def find_test_indices(names: Sequence[str], tests: Sequence[str]) -> tuple[int, ...]:
    indices = []
    for index, name in enumerate(names):
        with nest_errors(index):
            indices.append(find_index("test", name, tests))
    return tuple(indices)
