"""A test's distinct values, and the meaning of each."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from goldless.arrays import Ints, Patterns
from goldless.intake.vocabulary import NEGATIVE


class CodedValue(NamedTuple):
    """One distinct combination of a value, a flag and a unit."""

    text: str
    key: str
    number: float
    """NaN unless the value is a measurement."""
    unit: str
    subject_count: int
    meaning: int
    source: str


@dataclass(frozen=True)
class Grading:
    """The results of an ordinal or continuous test."""

    results: list[Any]
    """As a job gives them, from the most negative to the most positive."""
    ranks: Ints
    """An index into `results` for each value or record; negative if its result is missing or unknown."""
    negative_count: int
    """Subjects at the lowest level, or censored on the negative side."""


def has_negatives(grading: Grading | None, results: Patterns) -> bool:
    """Return whether a test has any negative result. `results` holds the meaning of each subject's."""
    return bool(grading.negative_count if grading else (results == NEGATIVE).any())


@dataclass(frozen=True)
class TestCoding:
    values: list[CodedValue]
    meanings: Patterns
    """Of each of the test's records. May hold UNKNOWN. A graded test is split near its median, for the checks."""
    grading: Grading | None = None
