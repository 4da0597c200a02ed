"""The result of a comparison of models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Ledger, Level, Verdict
from goldless.results.fit import FitResult
from goldless.results.refit import Refit as Refit
from goldless.results.spread import Spread


@dataclass(frozen=True, slots=True)
class Rank:
    name: str
    usable: bool
    supported: Annotated[
        bool,
        "Usable, and behind the first by less than 4 or two standard errors, whichever is more. "
        "Under `unreliable_elpd`, also any usable model whose distance from the first is not established.",
    ]
    elpd_difference: Annotated[float, "This model's `elpd_loo` minus the first model's."]
    elpd_difference_se: float
    elpd_loo: float
    elpd_loo_se: float
    p_loo: float
    max_pareto_k: float
    waic: float
    dic: float
    aic: float
    p_value: float
    findings: Annotated[tuple[str, ...], "The codes in this model's verdict."]


@dataclass(frozen=True, slots=True)
class LeaveOutRefits:
    tests: Annotated[Mapping[str, Refit], "By the test that is left out."]
    populations: Annotated[Mapping[str, Refit], "By the population that is left out."]


@dataclass(frozen=True, slots=True)
class CompareResult:
    verdict: Annotated[Verdict, "Usable if any model is. It includes the best model's findings."]
    level: Level
    best: Annotated[str | None, "The first in the ranking, or null if no model is usable."]
    ranking: Annotated[tuple[Rank, ...], "The best first, and the unusable last."]
    spread: Annotated[Spread | None, "Over the supported models; null if no model is usable."]
    models: Mapping[str, FitResult]
    alternative_priors: Annotated[Mapping[str, Refit], "The best model under each set of priors."]
    leave_out: LeaveOutRefits
    ledger: Ledger = None
