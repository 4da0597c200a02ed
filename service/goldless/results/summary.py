"""Summaries of posterior distributions."""

from dataclasses import dataclass
from typing import Annotated

type Label = int | float | str
"""A value of a covariate, or a result of an ordinal or continuous test, as the job gives it."""


@dataclass(frozen=True, slots=True)
class Summary:
    """A posterior distribution. Only sampled parameters have the diagnostics."""

    median: float
    lower: Annotated[float, "The lower limit of the equal-tailed interval at `level`."]
    upper: float
    mean: float
    sd: float
    rhat: Annotated[float | None, "Rank-normalised split R-hat."] = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    mcse_mean: Annotated[float | None, "The Monte Carlo standard error of the mean."] = None
    fixed: Annotated[bool, "Present, and true, for a value that was not estimated."] = False


@dataclass(frozen=True, slots=True)
class Band:
    """The pointwise median and equal-tailed interval of a curve."""

    median: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
