"""The error that stops the import of a file, and the question that it puts to the sender."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from goldless.formatting import format_list
from goldless.intake.layout import FileLayout, merge_layout

_MAX_QUOTE_LENGTH = 80
_MAX_OPTIONS = 24


class Option(NamedTuple):
    """One answer to a question."""

    label: str
    changes: Mapping[str, Any]
    """Layout keys, applied by `merge_layout`."""


@dataclass(eq=False)
class FileImportError(Exception):
    """`message` may quote cells, so only the sender receives it: `str()` and tracebacks give `code` alone."""

    code: str
    message: str = field(repr=False)
    setting: str | None = None
    """The layout key that answers the question."""
    choices: Sequence[Any] = field(default=(), repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    options: Sequence[Option] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.code

    def to_question(self, layout: FileLayout) -> dict[str, Any]:
        """`layout` is the caller's, to which each option's changes are applied."""
        # The last option is the one that keeps the current reading, so truncation preserves it.
        options = [*self.options[:-1][: _MAX_OPTIONS - 1], *self.options[-1:]]
        return {
            "code": self.code,
            "message": self.message,
            "setting": self.setting,
            "choices": list(self.choices),
            "options": [{"label": label, "layout": merge_layout(layout, changes)} for label, changes in options],
            **self.details,
        }


def make_question(
    code: str,
    message: str,
    setting: str,
    labels: Iterable[tuple[Any, str]],
    *other_options: Option,
    **details: Any,
) -> FileImportError:
    """Return a question with one option for each (value of `setting`, label) in `labels`."""
    pairs = list(labels)
    options = [*(Option(label, {setting: choice}) for choice, label in pairs), *other_options]
    return FileImportError(code, message, setting, [choice for choice, _ in pairs], details, options)


def make_size_error(unit: str, limit: int) -> FileImportError:
    return FileImportError(
        "too_large",
        f"The file has more than {limit:,} {unit}. Keep only the rows and columns that are needed, or send counts.",
    )


def quote(text: object) -> str:
    return repr(str(text)[:_MAX_QUOTE_LENGTH])


def quote_list(items: Iterable[object]) -> str:
    return format_list(list(map(quote, items)))
