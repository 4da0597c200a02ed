"""How the fields of a result type map to JSON.

- A `float` is NaN where the quantity is undefined, and is then null in JSON.
- A field with a default is omitted from JSON while it has that default.
- `Annotated` carries a field's published description, and any `Key` or `PresentIf`.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from functools import cache
from types import NoneType
from typing import Annotated, Any, Union, get_args, get_origin


@dataclass(frozen=True)
class Key:
    """The JSON key of a field, where it differs from the field's name."""

    name: str


@dataclass(frozen=True)
class PresentIf:
    """Dumps a field whose value is None as null, instead of omitting it, if `predicate` holds for the instance."""

    predicate: Callable[[Any], bool]


@dataclass(frozen=True)
class ResultField:
    name: str
    key: str
    annotation: Any
    default: Any
    description: str | None
    present_if: Callable[[Any], bool] | None

    @property
    def is_required(self) -> bool:
        return self.default is MISSING


@cache
def get_result_fields(result_type: type) -> tuple[ResultField, ...]:
    result_fields = []
    for field in fields(result_type):
        annotation, *extras = get_args(field.type) if get_origin(field.type) is Annotated else (field.type,)
        by_type = {type(extra): extra for extra in extras}
        key = by_type[Key].name if Key in by_type else field.name
        present_if = by_type[PresentIf].predicate if PresentIf in by_type else None
        result_fields.append(ResultField(field.name, key, annotation, field.default, by_type.get(str), present_if))
    return tuple(result_fields)


def unwrap_optional(annotation: Any) -> Any | None:
    """Return T if `annotation` is `T | None`, and otherwise None."""
    if get_origin(annotation) is not Union:
        return None
    [inner] = [argument for argument in get_args(annotation) if argument is not NoneType]
    return inner


def copy_fields[T](result_type: type[T], source: object, **values: Any) -> T:
    """Return a `result_type` with the given `values`, and every other field from the same attribute of `source`."""
    annotation: type = result_type
    names = (field.name for field in get_result_fields(annotation) if field.name not in values)
    return result_type(**{name: getattr(source, name) for name in names}, **values)
