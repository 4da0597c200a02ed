"""Rules that classify a subject by the number of its positive results."""

from dataclasses import dataclass
from typing import Literal

RuleName = Literal["any_positive", "all_positive", "majority", "at_least_k"]


@dataclass(frozen=True)
class Rule:
    name: RuleName
    tests: tuple[int, ...]
    k: int | None = None
    """For `at_least_k`."""
    tie_is_positive: bool = True
    """For `majority`."""

    @property
    def threshold(self) -> int:
        """The minimum number of positive results that makes the rule positive."""
        match self.name:
            case "any_positive":
                return 1
            case "all_positive":
                return len(self.tests)
            case "majority":
                return (len(self.tests) + 1) // 2 if self.tie_is_positive else len(self.tests) // 2 + 1
            case "at_least_k":
                assert self.k is not None
                return self.k
