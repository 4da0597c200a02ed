"""The responses of POST /v1/priors and POST /v1/checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.fields import PresentIf
from goldless.results.fit import JudgedStudy


@dataclass(frozen=True, slots=True)
class Achieved:
    """Properties of the prior that was found, truncated to its range."""

    mode: float | None
    mean: float
    median: float
    sd: float
    confidence: Annotated[float, "The probability of the stated side or interval."]
    interval: Annotated[tuple[float, ...], "Equal-tailed; 95% unless the statement gives an interval."]


@dataclass(frozen=True, slots=True, kw_only=True)
class ElicitedPrior:
    beta: Annotated[tuple[float, ...], "The shapes a and b."]
    range: Annotated[tuple[float, ...] | None, "As given."] = None
    achieved: Achieved
    informative: Annotated[bool, "Its standard deviation is under 0.15."]
    alternatives: Annotated[
        tuple[tuple[float, ...], ...], "The shapes of flatter priors that also satisfy the statement."
    ]


@dataclass(frozen=True, slots=True, kw_only=True)
class StatedPrior(ElicitedPrior):
    at: Annotated[tuple[str, ...], 'The path of the statement in `priors`, such as ["sensitivity", "PCR"].']


@dataclass(frozen=True, slots=True, kw_only=True)
class Checks(JudgedStudy):
    """The checks of a job before sampling. For a comparison, those of its first usable model, if it has one."""

    models: Annotated[Mapping[str, JudgedStudy] | None, "For a comparison: each of its models."] = None
    statements: Annotated[
        tuple[StatedPrior, ...], "The prior that each expert's statement gives.", PresentIf(lambda _: True)
    ] = ()
