"""How a study's data were read from an uploaded file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True, slots=True)
class LedgerNote:
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class LedgerSummary:
    """The part of a job's `ledger` that its result repeats. It quotes no cell or heading of the file."""

    read: Annotated[int, "Records in the file."]
    used: Annotated[int, "Records that contributed a result."]
    left_out: Annotated[Mapping[str, int], "The other records, by reason."]
    summary: Annotated[tuple[str, ...], "Sentences that state how the file was read and what was left out."]
    notes: Annotated[tuple[LedgerNote, ...], "What to check before relying on the result."]
