"""How far the estimates differ between models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True, slots=True)
class ParameterSpread:
    lowest: Annotated[float, "The lowest of the models' medians."]
    highest: float
    range: float
    lowest_model: str
    highest_model: str
    lower: Annotated[float, "The lowest limit of any model's interval."]
    upper: Annotated[float, "The highest limit of any model's interval."]


@dataclass(frozen=True, slots=True)
class AccuracySpread:
    sensitivity: ParameterSpread
    specificity: ParameterSpread


@dataclass(frozen=True, slots=True)
class Spread:
    models: tuple[str, ...]
    prevalence: Mapping[str, ParameterSpread]
    tests: Annotated[Mapping[str, AccuracySpread], "The binary tests."]
    auc: Annotated[Mapping[str, ParameterSpread] | None, "By ordinal or continuous test."] = None
