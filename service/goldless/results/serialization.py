"""Converts typed results to JSON documents and back.

The converter of each type is built once from its annotations. A result can hold 100,000s of summaries, for which
marshmallow's `dump` would cost as much as computing them.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from math import isfinite, nan
from typing import Any, get_args, get_origin

from goldless.results.fields import get_result_fields, unwrap_optional

type _Converter = Callable[[Any], Any]


def dump_result(result: object) -> dict[str, Any]:
    """Return a result, or any part of one, as strict JSON values."""
    result_type: type = type(result)
    document: dict[str, Any] = _make_dumper(result_type)(result)
    return document


def load_result[T](result_type: type[T], document: Mapping[str, Any]) -> T:
    """Load a result that this or an earlier release stored. Nothing is validated, so no later rule can reject it."""
    annotation: type = result_type
    result: T = _make_loader(annotation)(document)
    return result


def _dump_float(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def _load_float(value: float | None) -> float:
    return nan if value is None else value


@cache
def _make_dumper(annotation: Any) -> _Converter:
    if annotation in (float, int, bool):
        # The built-in types convert NumPy scalars.
        return _dump_float if annotation is float else annotation
    if not (isinstance(annotation, type) and is_dataclass(annotation)):
        return _make_container_converter(annotation, _make_dumper, list)
    steps = [
        (field.name, field.key, field.default, field.present_if, _make_dumper(field.annotation))
        for field in get_result_fields(annotation)
    ]

    def dump(instance: object) -> dict[str, Any]:
        return {
            key: dump_value(value)
            for name, key, default, present_if, dump_value in steps
            if (value := getattr(instance, name)) is not default or (present_if and present_if(instance))
        }

    return dump


@cache
def _make_loader(annotation: Any) -> _Converter:
    if annotation is float:
        return _load_float
    if not (isinstance(annotation, type) and is_dataclass(annotation)):
        return _make_container_converter(annotation, _make_loader, tuple)
    steps = [
        # In an optional float, None means that the key is absent, so null has to load as NaN.
        (field.name, field.key, _load_float)
        if not field.is_required and unwrap_optional(field.annotation) is float
        else (field.name, field.key, _make_loader(field.annotation))
        for field in get_result_fields(annotation)
    ]
    return lambda document: annotation(**{name: load(document[key]) for name, key, load in steps if key in document})


def _make_container_converter(
    annotation: Any, make_converter: Callable[[Any], _Converter], sequence_type: _Converter
) -> _Converter:
    if inner := unwrap_optional(annotation):
        convert = make_converter(inner)
        return lambda value: None if value is None else convert(value)
    if get_origin(annotation) is tuple:
        convert = make_converter(get_args(annotation)[0])
        return lambda items: sequence_type(map(convert, items))
    if get_origin(annotation) is Mapping:
        convert = make_converter(get_args(annotation)[1])
        return lambda items: {name: convert(item) for name, item in items.items()}
    return lambda value: value
