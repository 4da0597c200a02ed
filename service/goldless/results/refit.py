"""A model fitted again under other priors, or to a subset of the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Verdict
from goldless.results.resolved import ResolvedPriors
from goldless.results.summary import Summary


@dataclass(frozen=True, slots=True, kw_only=True)
class ShiftedSummary(Summary):
    shift: Annotated[float, "This median minus that of the original fit."]


@dataclass(frozen=True, slots=True)
class ShiftedTest:
    sensitivity: ShiftedSummary
    specificity: ShiftedSummary


@dataclass(frozen=True, slots=True)
class ShiftedEstimates:
    prevalence: Mapping[str, ShiftedSummary]
    tests: Annotated[Mapping[str, ShiftedTest], "The binary tests."]
    auc: Annotated[Mapping[str, ShiftedSummary] | None, "By ordinal or continuous test."] = None


@dataclass(frozen=True, slots=True)
class Refit:
    verdict: Verdict
    estimates: Annotated[ShiftedEstimates | None, "Null unless this verdict is usable."]
    moved: Annotated[tuple[str, ...], "The parameters whose shift is too large to ignore."]
    priors: Annotated[ResolvedPriors | None, "For a set of alternative priors: all the priors, as used."] = None
