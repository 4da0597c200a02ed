"""A typed view of a stored job document.

The document was validated when it was submitted. It is never validated again, so a stricter rule or a lower limit in a
later release cannot reject it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from goldless.analyses.stored_data import get_test_entries, restore_dataset
from goldless.data.dataset import Dataset
from goldless.formatting import format_list, isolate_direction
from goldless.results.serialization import load_result
from goldless.study.ledger import LedgerNote


@dataclass(frozen=True, slots=True)
class EquivocalTally:
    equivocal: int = 0
    equivocal_as: str | None = None


@dataclass(frozen=True, slots=True)
class StoredLedger:
    read: int
    used: int
    left_out: Mapping[str, int]
    subjects: int | None = None
    tests: Mapping[str, EquivocalTally] = field(default_factory=dict)
    summary: tuple[str, ...] = ()
    notes: tuple[LedgerNote, ...] = ()


@dataclass(frozen=True, slots=True)
class AssumedTerm:
    """One entry of a plan's `assume.dependence`."""

    tests: tuple[str, ...]
    class_name: str
    """"diseased", "healthy" or "both"."""
    values: Mapping[str, float]
    """By a label such as "covariance" or "loading of PCR"."""


@dataclass(frozen=True, eq=False)
class StoredJob:
    document: Mapping[str, Any]
    """As in `Job.document`: `data` has one complete row for each cell."""

    @property
    def analysis(self) -> str:
        return str(self.document.get("analysis", "fit"))

    @property
    def client_reference(self) -> str | None:
        return self.document.get("client_reference")

    @cached_property
    def dataset(self) -> Dataset:
        return restore_dataset(self.document)

    @cached_property
    def mechanisms(self) -> dict[str, str]:
        """The mechanism of each test that has one."""
        return {
            entry["name"]: entry["mechanism"] for entry in get_test_entries(self.document) if entry.get("mechanism")
        }

    def format_mechanisms(self) -> str:
        """Return "PCR and smear (bacilli); TST (immune response)", or "" if no test has a mechanism."""
        groups = defaultdict(list)
        for test, mechanism in self.mechanisms.items():
            groups[mechanism].append(test)
        return "; ".join(
            f"{format_list(tests, limit=None)} ({isolate_direction(mechanism)})" for mechanism, tests in groups.items()
        )

    @property
    def acknowledged(self) -> frozenset[str]:
        return frozenset(self.document.get("acknowledge", ()))

    @cached_property
    def ledger(self) -> StoredLedger | None:
        return load_result(StoredLedger, self.document["ledger"]) if "ledger" in self.document else None

    @property
    def warmup(self) -> int | None:
        """None if the backend chose the length of the warm-up."""
        warmup: int | None = self.document.get("sampler", {}).get("warmup")
        return warmup

    @property
    def tie_is_positive(self) -> bool:
        """The tie rule of the classical method `majority`."""
        return self.document.get("tie") != "negative"

    @property
    def assumed_dependence(self) -> list[AssumedTerm]:
        return [
            AssumedTerm(
                tuple(entry["tests"]),
                entry["class"],
                {key: entry[key] for key in ("covariance", "loading") if key in entry}
                | {f"loading of {test}": value for test, value in entry.get("loadings", {}).items()},
            )
            for entry in self.document["assume"].get("dependence", ())
        ]
