"""A job's `tests`, and lists of test names."""

from collections.abc import Mapping
from typing import Any, get_args

from marshmallow import fields, post_load

from goldless import limits
from goldless.data.binning import MAX_CUTOFFS
from goldless.data.scales import MAX_LEVELS, Direction, Distribution, Level
from goldless.intake.cutoffs import parse_bounds
from goldless.schemas.base import Choice, Label, ListOf, Name, Number, OneOf, StrictSchema, format_label, require_unique
from goldless.schemas.errors import format_unknown_name, format_value, make_validation_error, nest_errors

_KEYS_BY_TYPE = {
    "binary": (),
    "ordinal": ("levels", "cutoffs"),
    "continuous": ("direction", "distribution", "cutoffs", "edges"),
}
_SCALE_DEFAULTS = {"direction": "higher", "distribution": "binormal"}


class TestNames(ListOf):
    def __init__(self, description: str, min_length: int = 1, **options: Any) -> None:
        super().__init__(Name(), min_length, limits.MAX_TESTS, description, unique=True, **options)


class ScaleSchema(StrictSchema):
    """The keys that a test has both in a job and in a file's layout."""

    type = Choice(tuple(_KEYS_BY_TYPE), 'The kind of result; "binary" if omitted.')
    levels = ListOf(Label(), 0, MAX_LEVELS, "Of an ordinal test, from the most negative to the most positive.")
    direction = Choice(get_args(Direction), 'Which values of a continuous test suggest disease; "higher" if omitted.')


def validate_scale(test: Mapping[str, Any]) -> None:
    """Reject a loaded test with keys of another type of test, or with invalid `levels`."""
    test_type = test.get("type", "binary")
    for key in ("levels", "direction", "distribution", "cutoffs", "edges"):
        if key in _KEYS_BY_TYPE[test_type] or test.get(key) in (None, [], _SCALE_DEFAULTS.get(key)):
            continue
        owners = " or ".join(f'"{name}"' for name, keys in _KEYS_BY_TYPE.items() if key in keys)
        hint = "list the levels from the most negative instead" if key == "direction" else "remove it"
        raise make_validation_error(
            f"`{key}` is for a test whose `type` is {owners}: set that, or "
            f"{hint if test_type == 'ordinal' else 'remove it'}.",
            key,
        )
    if test_type == "ordinal":
        with nest_errors("levels"):
            if len(test.get("levels", ())) < 2:
                raise make_validation_error(
                    'Give two or more levels, from the most negative to the most positive, such as ["negative", '
                    '"scanty", "1+"].'
                )
            require_unique(map(format_label, test["levels"]))


class DeclaredTestSchema(ScaleSchema):
    name = Name("The name of the test.", required=True)
    mechanism = Name("Any label for what the test detects. Tests with the same label are expected to err together.")
    distribution = Choice(
        get_args(Distribution),
        'Of a continuous test: "binormal" (the default) uses only ranks; "normal" takes the values as normal in each '
        "class.",
    )
    cutoffs = ListOf(Label(), 0, MAX_CUTOFFS, "Cut-offs to report. A result equal to one counts as positive.")
    edges = ListOf(
        Number(-limits.MAX_MAGNITUDE, limits.MAX_MAGNITUDE),
        1,
        MAX_LEVELS - 1,
        "The edges of a continuous test's bins. Chosen from the results if omitted; a stored job has them.",
        unique=True,
    )

    @post_load
    def _resolve_scale(self, test: dict[str, Any], **_: Any) -> dict[str, Any]:
        validate_scale(test)
        if "edges" in test:
            test["edges"].sort(reverse=test.get("direction") == "lower")
        for index, cutoff in enumerate(test.get("cutoffs", ())):
            with nest_errors("cutoffs", index):
                test["cutoffs"][index] = (_find_level if test["type"] == "ordinal" else _parse_cutoff)(cutoff, test)
        with nest_errors("cutoffs"):
            require_unique(test.get("cutoffs", ()))
        return test


def _find_level(cutoff: Level, test: Mapping[str, Any]) -> Level:
    lowest, *others = levels = {format_label(level): level for level in test["levels"]}
    if (label := format_label(cutoff)) == lowest:
        raise make_validation_error(
            f"A cut-off is the lowest level that counts as positive, so {format_value(cutoff)} would make every result "
            "positive: give a higher level."
        )
    if label not in levels:
        raise make_validation_error(format_unknown_name("level", label, others))
    return levels[label]  # type: ignore[no-any-return]


def _parse_cutoff(cutoff: Level, test: Mapping[str, Any]) -> float:
    lower, upper = (parse_bounds(cutoff) or (0, 1)) if isinstance(cutoff, str) else (cutoff, cutoff)
    if lower != upper:
        raise make_validation_error(f'Give a number, or a titre such as "1:160", not {format_value(cutoff)}.')
    if lower not in test.get("edges", [lower]):
        raise make_validation_error(
            f"The results are counted in bins, and {lower:g} is not one of their edges. Use an edge, or send the "
            "original results without `edges`."
        )
    return float(lower)


class DeclaredTests(ListOf):
    """Each test is a name or an object. Loads as a dict of each test's other properties, by name."""

    def __init__(self) -> None:
        item = OneOf({str: Name(), dict: fields.Nested(DeclaredTestSchema)}, 'a name, or an object with a "name"')
        description = "The tests: each is a name, or an object that also gives its `mechanism` or its `type`."
        super().__init__(item, 1, limits.MAX_TESTS, description, required=True)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        entries = [
            {"name": item} if isinstance(item, str) else item for item in super()._deserialize(value, *args, **kwargs)
        ]
        require_unique(entry["name"] for entry in entries)
        return {entry.pop("name"): entry for entry in entries}


def get_mechanisms(tests: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Return the mechanism of each test that has one, given a job's loaded `tests`."""
    return {name: properties["mechanism"] for name, properties in tests.items() if "mechanism" in properties}
