"""The accuracy of an ordinal or continuous test at each cut-off, and the best cut-off by a job's criterion."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats
from goldless.data.scales import ContinuousScale, Scale
from goldless.draws.quantiles import get_interval_levels
from goldless.results.fields import copy_fields
from goldless.results.roc import BestCutoff, CutoffEstimates
from goldless.results.summary import Label
from goldless.study.requests import CutoffCriterion
from goldless.summaries.classification import compute_likelihood_ratios, compute_misdiagnosis_rates
from goldless.summaries.statistics import summarize_by_name, summarize_defined


@dataclass(frozen=True)
class CutoffTable:
    cutoffs: tuple[CutoffEstimates, ...]
    best: BestCutoff | None
    threshold: int
    """The index of the cut-off at which the test's other estimates are reported."""


def format_result_value(value: Label) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"


def describe_cutoffs(scale: Scale) -> list[str]:
    """Return the results that count as positive at each threshold."""
    inclusive, strict = "\N{GREATER-THAN OR EQUAL TO}>" if scale.direction == "higher" else "\N{LESS-THAN OR EQUAL TO}<"
    texts = list(map(format_result_value, scale.threshold_cutoffs))
    labels = [f"{inclusive} {text}" for text in texts]
    for level in scale.tied_levels if isinstance(scale, ContinuousScale) else ():
        labels[level] = f"{strict} {texts[level - 1]}"
    return labels


def summarize_cutoffs(
    scale: Scale, sensitivity: Floats, specificity: Floats, prevalence: Floats, criterion: CutoffCriterion, level: float
) -> CutoffTable:
    """`sensitivity` and `specificity` are (thresholds, draws), and `prevalence` is that of all the subjects."""
    youden = sensitivity + specificity - 1
    required = {"sensitivity": sensitivity, "specificity": specificity}.get(criterion.name)
    utility = _compute_utility(sensitivity, specificity, prevalence, criterion)
    is_met = np.ones_like(youden, dtype=bool) if required is None else required >= (criterion.minimum or 0)
    # In a draw where no cut-off meets the requirement, none is the best.
    best_by_draw = np.where(is_met, utility, -np.inf).argmax(axis=0)[is_met.any(axis=0)]
    probability_best = np.bincount(best_by_draw, minlength=len(youden)) / youden.shape[1]

    accuracies = (summarize_defined(draws, level) for draws in (sensitivity, specificity, youden))
    ratios = summarize_by_name(compute_likelihood_ratios(sensitivity, specificity), level).values()
    labels = scale.threshold_cutoffs
    cutoffs = tuple(
        map(
            CutoffEstimates,
            labels,
            describe_cutoffs(scale),
            [cutoff in scale.cutoffs for cutoff in labels],
            *accuracies,
            *ratios,
            probability_best.tolist(),
            strict=True,
        )
    )

    probability_met = is_met.mean(axis=1)
    best, index = None, int(youden.mean(axis=1).argmax())
    if (probability_met >= 0.5).any():
        index = int(np.where(probability_met >= 0.5, utility.mean(axis=1), -np.inf).argmax())
        lower, _, upper = np.quantile(best_by_draw, get_interval_levels(level), method="inverted_cdf").tolist()
        best = copy_fields(
            BestCutoff,
            cutoffs[index],
            criterion=criterion.name,
            plausible=labels[min(lower, index) : max(upper, index) + 1],
            expected_cost=summarize_defined(-utility[[index]], level)[0] if criterion.name == "cost" else None,
            probability_met=None if required is None else float(probability_met[index]),
        )
    return CutoffTable(cutoffs, best, labels.index(scale.cutoffs[0]) if scale.cutoffs else index)


def _compute_utility(
    sensitivity: Floats, specificity: Floats, prevalence: Floats, criterion: CutoffCriterion
) -> Floats:
    match criterion.name:
        case "youden":
            return sensitivity + specificity
        case "sensitivity":
            return specificity
        case "specificity":
            return sensitivity
        case "cost":
            if criterion.prevalence is not None:
                prevalence = np.full_like(prevalence, criterion.prevalence)
            false_positive, false_negative = compute_misdiagnosis_rates(sensitivity, specificity, prevalence).values()
            return -(criterion.false_positive_cost * false_positive + criterion.false_negative_cost * false_negative)
