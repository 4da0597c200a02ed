"""Traverses and formats the estimates of any result."""

from collections.abc import Iterator, Mapping, Sequence
from math import floor, inf, isnan, log10
from typing import Protocol

from goldless.formatting import NOT_AVAILABLE, format_estimate_parts, format_interval, format_number
from goldless.models.model import ACCURACIES
from goldless.results.classical import Method, PointEstimate
from goldless.results.effects import EffectCurve, EffectEstimates
from goldless.results.estimates import AssumptionShift, DependenceEstimates, Estimates, IndependenceEstimates, Summary
from goldless.results.fit import FitResult
from goldless.results.refit import ShiftedEstimates

type Estimate = Summary | PointEstimate
type AnyEstimates = Estimates | IndependenceEstimates | ShiftedEstimates | Method

_MAX_RATIO_DECIMALS = 9


class Accuracy[T](Protocol):
    @property
    def sensitivity(self) -> T: ...

    @property
    def specificity(self) -> T: ...


class ByParameter[T](Protocol):
    """Any part of a result that has one value for each prevalence, sensitivity and specificity."""

    @property
    def prevalence(self) -> Mapping[str, T]: ...

    @property
    def tests(self) -> Mapping[str, Accuracy[T]]: ...


def is_averaged(result: FitResult) -> bool:
    """If so, `result.model` is only the most probable structure, and not the model that was sampled."""
    return result.selection is not None and result.selection.outcome == "averaged"


def has_intervals(method: Method) -> bool:
    return method.bootstrap is None or method.bootstrap.resamples > 0


def iterate_parameters[T](values: ByParameter[T]) -> Iterator[tuple[str, T]]:
    """Yield each parameter's name, such as `sensitivity[culture]`, with its value."""
    for test, accuracy in values.tests.items():
        yield f"sensitivity[{test}]", accuracy.sensitivity
        yield f"specificity[{test}]", accuracy.specificity
    for population, value in values.prevalence.items():
        yield f"prevalence[{population}]", value


def get_aucs(estimates: AnyEstimates) -> Mapping[str, Summary]:
    """Return the AUC of each ordinal or continuous test."""
    if isinstance(estimates, Estimates):
        return {name: test.auc for name, test in estimates.tests.items() if test.auc}
    return {} if isinstance(estimates, Method) else estimates.auc or {}


def label_tests(estimates: Estimates) -> dict[str, str]:
    """Return each test's name, with the cut-off that its accuracies refer to if it has several: "Ct (≤ 35)"."""
    labels = {name: name for name in estimates.tests}
    for name, test in estimates.tests.items():
        for entry in test.cutoffs or ():
            if entry.cutoff == test.cutoff:
                labels[name] = f"{name} ({entry.label})"
    return labels


def format_effect_target(effect: EffectEstimates | EffectCurve) -> str:
    """Return "Prevalence" or "Sensitivity of PCR"."""
    return effect.on.capitalize() + (f" of {effect.test}" if effect.test else "")


def format_effect_contrast(effect: EffectEstimates) -> str:
    """Return "age, per unit" or "HIV: yes against no"."""
    if effect.level is None:
        return f"{effect.covariate}, per unit"
    return f"{effect.covariate}: {effect.level} against {effect.reference}"


def count_ratio_decimals(ratio: Summary) -> int:
    """Return enough decimals to show the interval of an odds ratio, which for a small unit is very near 1."""
    scale = min(ratio.upper - ratio.lower, ratio.median)
    return min(max(1 - floor(log10(scale)), 2), _MAX_RATIO_DECIMALS) if 0 < scale < inf else 2


def format_parameter_title(name: str) -> str:
    """Return "Sensitivity: culture" for `sensitivity[culture]`."""
    block_name, _, label = name.removesuffix("]").partition("[")
    return f"{block_name.capitalize()}: {label}"


def iterate_term_parameters(term: DependenceEstimates) -> Iterator[tuple[str, Summary]]:
    """Yield a label and a summary for each quantity of a dependence term. A shared loading is yielded once."""
    loadings = term.loadings or {}
    if len({(summary.median, summary.sd) for summary in loadings.values()}) == 1:
        yield "Shared loading", loadings[term.tests[0]]
    else:
        yield from ((f"Loading of {test}", summary) for test, summary in loadings.items())
    for label, quantity in ("Covariance", term.covariance), ("Correlation", term.correlation):
        if quantity:
            yield label, quantity


def format_shifts(violation: AssumptionShift, tests: Sequence[str], decimals: int, scale: int = 1) -> list[str]:
    """Return the shift in each sensitivity, then in each specificity, then the largest shift in a prevalence."""
    shifts = [violation.shifts.get(f"{block_name}[{test}]") for block_name in ACCURACIES for test in tests]
    prevalence_shifts = (shift for name, shift in violation.shifts.items() if name.startswith("prevalence"))
    shifts.append(max(prevalence_shifts, key=abs, default=None))
    return [NOT_AVAILABLE if shift is None else f"{scale * shift:+z.{decimals}f}" for shift in shifts]


def get_point_estimate(estimate: Estimate) -> float:
    return estimate.median if isinstance(estimate, Summary) else estimate.estimate


def format_proportion_parts(estimate: Estimate | None, scale: int = 1) -> tuple[str, str]:
    """Return the point estimate of a proportion, and its interval or the reason why it has none."""
    if estimate is None or isnan(point := get_point_estimate(estimate)):
        return NOT_AVAILABLE, ""
    if estimate.fixed:
        return f"{scale * point:g}", "(fixed)"
    if isinstance(estimate, PointEstimate) and estimate.by_construction:
        return f"{scale * point:g}", "(by definition)"
    return format_estimate_parts(point, estimate.lower, estimate.upper, scale=scale)


def format_quantity_parts(estimate: Estimate | None, decimals: int = 2, scale: int = 1) -> tuple[str, str]:
    """Return the point estimate and the interval of a quantity that is not a proportion."""
    if estimate is None or isnan(point := get_point_estimate(estimate)):
        return NOT_AVAILABLE, ""
    values = (scale * value for value in (point, estimate.lower, estimate.upper))
    text, lower, upper = (format_number(value, 0 if abs(value) >= 100 else decimals) for value in values)
    return text, "(fixed)" if estimate.fixed else format_interval(lower, upper)
