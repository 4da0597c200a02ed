"""The parts that the results of all analyses share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from goldless.results.resolved import ResolvedEffect
from goldless.study.ledger import LedgerSummary

type FindingCode = str
"""Not an enumeration, because a stored result may hold a code that the checks no longer report."""

Severity = Literal["error", "warning", "info"]
Level = Annotated[float, "The probability that an interval contains the true value."]
Ledger = Annotated[
    LedgerSummary | None, "Present if the data came from a file: how it was read, and what was left out."
]


@dataclass(frozen=True, slots=True)
class Finding:
    """Checks create one with `make_finding`. Its message quotes no estimate, because estimates may be withheld."""

    code: FindingCode
    severity: Annotated[Severity, "Any error makes the result unusable."]
    message: Annotated[str, "What is wrong and what to do."]
    parameters: Annotated[tuple[str, ...], "The parameters concerned, such as sensitivity[culture]."]
    fields: Annotated[
        tuple[str, ...], "JSON pointers to the settings of the job that would address it, such as /sampler/draws."
    ] = ()
    suggested_effects: Annotated[tuple[ResolvedEffect, ...], "Entries to append to the job's `effects`."] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    usable: bool
    findings: Annotated[tuple[Finding, ...], "The most severe first."]


@dataclass(frozen=True, slots=True)
class Provenance:
    backend: Annotated[str, "The backend that produced the draws; never `auto`."]
    seed: int
    versions: Mapping[str, str]
