"""The result of a study plan."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from goldless.results.common import Level, Provenance, Verdict
from goldless.results.resolved import ResolvedEffect, ResolvedModel, ResolvedPriors


@dataclass(frozen=True, slots=True)
class PlannedParameter:
    """Statistics over the usable studies. They are undefined if there are none, or if no value was assumed."""

    assumed: Annotated[float, "The true value, or its mean where it varies between the simulated studies."]
    width: Annotated[float, "The median width of the interval."]
    width_90: Annotated[float, "The 90th percentile of the width."]
    coverage: Annotated[float, "The fraction of the intervals that contain the true value."]
    bias: Annotated[float, "The mean of the medians, minus the true values."]


@dataclass(frozen=True, slots=True)
class PlannedTest:
    sensitivity: PlannedParameter
    specificity: PlannedParameter


@dataclass(frozen=True, slots=True)
class PlannedSize:
    size: Annotated[int, "Subjects in each population."]
    subjects: Annotated[int, "Subjects in all populations."]
    usable_share: float
    errors: Annotated[Mapping[str, float], "For each code, the fraction of the studies that it made unusable."]
    widest: Annotated[float, "The largest `width` among the targets."]
    target_share: Annotated[
        float, "The fraction of all studies that were usable and met `target_width` for every target."
    ]
    prevalence: Mapping[str, PlannedParameter]
    tests: Mapping[str, PlannedTest]
    dependence: Annotated[Mapping[str, PlannedParameter], "By the parameter's name."]
    effects: Annotated[
        Mapping[str, PlannedParameter] | None, "Coefficients, hierarchical SDs and `herd_prevalence`, by name."
    ] = None


@dataclass(frozen=True, slots=True)
class PlanResult:
    verdict: Verdict
    level: Level
    size_needed: Annotated[
        int | None,
        "The smallest of `sizes` whose `widest` meets `target_width` and whose `usable_share` is at least 0.8. "
        "Null if there is none, or if the verdict is not usable.",
    ]
    target_width: float | None
    targets: tuple[str, ...]
    simulations: int
    sizes: Annotated[tuple[PlannedSize, ...], "The smallest first."]
    model: Annotated[ResolvedModel, "As fitted."]
    priors: ResolvedPriors
    provenance: Provenance
    timings: Mapping[str, float]
    effects: Annotated[tuple[ResolvedEffect, ...] | None, "As fitted. Defaults that depend on the data are absent."] = (
        None
    )
