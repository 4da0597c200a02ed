"""The options of a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from goldless.data.patterns import MISSING
from goldless.schemas.errors import format_unknown_name

RESULT_CODES = {"1": 1, "0": 0, ".": MISSING}
FIT_CHOICES = ("reference", "test", "pattern", "population")
"""The options that apply only to a fit, or to the best model of a comparison."""


class ChoiceError(ValueError):
    def __init__(self, choice: str, message: str) -> None:
        super().__init__(message)
        self.choice = choice


@dataclass(frozen=True)
class Choices:
    reference: str | None = None
    """The test to treat as perfect for comparison. By default one with specificity fixed at 1, or the most accurate."""
    test: str | None = None
    """The test to evaluate against composites of the others. By default the most accurate except `reference`."""
    pattern: str | None = None
    """The pattern of the predictive histogram: one key of RESULT_CODES for each test."""
    population: str | None = None
    """The population of the predictive histogram. By default all are combined."""
    unreliable: bool = False
    """Show the estimates of an unusable result, marked as such."""


def find_choice_index(choice: str, name: str, names: Sequence[str]) -> int:
    if name not in names:
        raise ChoiceError(choice, format_unknown_name("population" if choice == "population" else "test", name, names))
    return names.index(name)
