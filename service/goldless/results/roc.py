"""Estimates for an ordinal or continuous test."""

from dataclasses import dataclass
from typing import Annotated

from goldless.results.summary import Band, Label, Summary
from goldless.study.requests import CriterionName


@dataclass(frozen=True, slots=True)
class CutoffEstimates:
    cutoff: Annotated[Label, "The least positive level or value that counts as positive."]
    label: Annotated[str, 'The results that count as positive, such as "≥ 1+" or "≤ 35".']
    requested: Annotated[bool, "It is one of the job's `cutoffs`."]
    sensitivity: Summary
    specificity: Summary
    youden: Summary
    lr_positive: Summary | None
    lr_negative: Summary | None
    probability_best: Annotated[float, "The probability that it is the best of the cut-offs, by the job's criterion."]


@dataclass(frozen=True, slots=True, kw_only=True)
class BestCutoff(CutoffEstimates):
    criterion: CriterionName
    plausible: Annotated[
        tuple[Label, ...], "The cut-offs in the equal-tailed interval of the best one, in the order of `cutoffs`."
    ]
    expected_cost: Annotated[Summary | None, "For `cost`: per subject, in the unit of the job's costs."] = None
    probability_met: Annotated[
        float | None, "For a required sensitivity or specificity: the probability that this cut-off reaches it."
    ] = None


@dataclass(frozen=True, slots=True)
class RocCurve:
    false_positive_rate: Annotated[tuple[float, ...], "One minus the specificity, from 0 to 1."]
    sensitivity: Annotated[Band, "At each `false_positive_rate`."]


@dataclass(frozen=True, slots=True)
class HistogramBin:
    """`diseased` and `healthy` are the expected numbers of the subjects in the bin, given all their results.

    A censored result is divided among the bins that it spans.
    """

    label: Annotated[str, "The level, or the range of values."]
    lower: Annotated[float, "The lower edge of a continuous test's bin; null if there is none."]
    upper: float
    diseased: float
    healthy: float
