"""The state of one import: the layout so far, ledger entries, notes and open questions."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, cast

from goldless.intake.errors import FileImportError, Option
from goldless.intake.layout import CovariateLayout, FileLayout

_LOCATION_KEYS = frozenset({"sheet", "header_row", "header_rows"})
_SHAPE_KEYS = frozenset({"shape", "test", "count"})


@dataclass
class ReadContext:
    """Updated while the file is read, so that an error can also report what was detected before it."""

    given_layout: FileLayout
    layout: FileLayout
    """`given_layout` plus the detected settings."""
    used_covariates: Collection[str] | None = None
    """The names of the layout's covariates that a job uses; None if the file is read for a preview."""
    ledger_entries: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """Messages by code. They are stored with the job, so they must not quote the file."""
    doubts: list[FileImportError] = field(default_factory=list)
    """Questions that leave a provisional table, on which no job may run."""

    @property
    def is_preview(self) -> bool:
        return self.used_covariates is None

    def get_covariates(self) -> list[CovariateLayout]:
        """Return the covariates to read. Any other that the layout lists only keeps its column from being a test."""
        covariates, names = self.given_layout.get("covariates", []), self.used_covariates
        return [covariate for covariate in covariates if names is None or covariate["name"] in names]

    def add_doubt(self, question: FileImportError, note: str, confirmation_label: str | None = None) -> None:
        """`confirmation_label` adds an option that accepts the provisional reading through `confirmed`."""
        if question.code in self.given_layout.get("confirmed", ()):
            self.notes[question.code] = f"{note} The layout confirms this reading."
            return
        if confirmation_label:
            options = [*question.options, Option(confirmation_label, {"confirmed": [question.code]})]
            message = f"{question.message} To accept the file as it was read, add {question.code} to `confirmed`."
            question = replace(question, message=message, options=options)
            if question.setting is None:
                question = replace(question, setting="confirmed", choices=[question.code])
        self.doubts.append(question)
        self.notes.setdefault(question.code, note)

    def get_notes(self) -> list[dict[str, str]]:
        return [{"code": code, "message": message} for code, message in self.notes.items()]

    def get_settled_layout(self, error: FileImportError | None = None) -> FileLayout:
        """Return `layout` without the detected keys that are in question, which sending it back would confirm."""
        questions = [*self.doubts, *([error] if error else [])]
        open_keys = {question.setting for question in questions}
        open_keys |= {key for question in questions for option in question.options for key in option.changes}
        if open_keys & _LOCATION_KEYS:
            open_keys |= self.layout.keys()
        if open_keys & _SHAPE_KEYS:
            open_keys |= self.layout.keys() - _LOCATION_KEYS
        if error:  # The checks of these keys may not have run yet.
            open_keys |= {"shape", "group_by", *(key for key, value in self.layout.items() if value is None)}
        detected = {key: value for key, value in self.layout.items() if key not in open_keys}
        return cast(FileLayout, {**detected, **self.given_layout})
