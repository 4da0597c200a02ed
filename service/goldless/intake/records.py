"""Records: the format-independent form of a file's contents."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.formatting import format_list
from goldless.intake.column import Column
from goldless.intake.layout import CovariateLayout, TestLayout
from goldless.intake.ledger import MAX_ROWS_LISTED, RecordDisposition

TimeGetter = Callable[[], Floats]
"""Returns each record's time in seconds, or NaN. Called only if order matters, since a date may be ambiguous."""
SkippedRows = tuple[tuple[RecordDisposition, Ints], ...]
"""Row numbers that were removed before the records were built, by disposition."""


class Status(IntEnum):
    FINAL = 0
    CORRECTED = 1
    RETRACTED = 2
    PRELIMINARY = 3
    CANCELLED = 4


@dataclass(frozen=True)
class TestRecords:
    """The records of one test. Each column has one cell for each of them."""

    layout: TestLayout
    selection: Ints | slice
    """Indexes the arrays of `Records`."""
    values: Column
    heading: str | None = None
    flags: Column | None = None
    units: Column | None = None

    @property
    def name(self) -> str:
        return self.layout["name"]


@dataclass(frozen=True)
class Records:
    """Each array has one entry for each record."""

    row_label: str
    """What `rows` numbers, for messages: row, segment or Observation."""
    rows: Ints
    dispositions: Patterns
    """Applies to the records that belong to no test."""
    tests: list[TestRecords]
    specimen_ids: Ints
    """Non-negative."""
    skipped_rows: SkippedRows = ()
    is_feed: bool = False
    patient_ids: Ints | None = None
    population: Column | None = None
    counts: Ints | None = None
    statuses: Ints | None = None
    version_ids: Ints | None = None
    """Equal for the versions of one FHIR Observation."""
    sub_ids: Ints | None = None
    """OBX-4, which distinguishes several results of one test on one specimen."""
    get_collection_times: TimeGetter | None = None
    issue_time_getters: list[TimeGetter] = field(default_factory=list)
    """In order of precedence."""
    covariates: list[tuple[CovariateLayout, Column]] = field(default_factory=list)

    def get_indices(self, test: TestRecords) -> Ints:
        return np.arange(len(self.rows)) if isinstance(test.selection, slice) else test.selection

    def get_first_rows(self, indices: Ints) -> list[int]:
        return list(self.rows[indices[:MAX_ROWS_LISTED]].tolist())

    def format_location(self, indices: Ints) -> str:
        return format_location(self.row_label, self.rows[indices])


def format_location(row_label: str, rows: Ints) -> str:
    return f"{row_label}{'s' if len(rows) > 1 else ''} {format_list(rows[:MAX_ROWS_LISTED].tolist(), total=len(rows))}"
