"""The findings of a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from math import ceil, floor, log10

import numpy as np
from scipy.special import bdtr

from goldless.analyses.plan.simulation import SimulatedStudies
from goldless.analyses.plan.truth import simulate_study
from goldless.arrays import Bools
from goldless.checks.design.runner import check_design
from goldless.checks.findings import make_finding
from goldless.formatting import format_list
from goldless.randomness import make_rng
from goldless.results.common import Finding
from goldless.study.requests import PlanRequest

MIN_USABLE_FRACTION = 0.8
"""A size is sufficient only if at least this fraction of its simulated studies is usable."""

# Below this fraction, the widths describe a selected minority of the studies.
_MIN_REPRESENTATIVE_FRACTION = 0.5
# Coverage is low if it is significantly more than this below the level.
_COVERAGE_TOLERANCE = 0.05
_SIGNIFICANCE_LEVEL = 0.01
_ASYMPTOTIC_SIZE_FACTOR = 1000
_MAX_ASYMPTOTIC_CELLS = 20_000


def check_asymptotic_design(request: PlanRequest) -> list[Finding]:
    """Check a study much larger than any requested, whose errors no sample size can remove."""
    dataset = request.study.dataset
    # With covariates or many tests nearly every subject is a distinct row, so the dataset would grow with the size.
    is_small = not request.covariates and len(dataset.populations) * 2 ** len(dataset.tests) <= _MAX_ASYMPTOTIC_CELLS
    size = max(request.sizes) * (_ASYMPTOTIC_SIZE_FACTOR if is_small else 1)
    simulated, _ = simulate_study(request, size, make_rng(request.sampler.seed, "asymptotic study"))
    return list(check_design(replace(request.study, dataset=simulated), include_values=False).findings)


def check_usable_fraction(largest: SimulatedStudies) -> Iterator[Finding]:
    if largest.usable_fraction < MIN_USABLE_FRACTION:
        [(code, _)] = largest.errors.most_common(1)
        message = (
            f"Even with {largest.size:,} subjects in each population, {largest.study_count - largest.usable_count:,} "
            f"of {largest.study_count:,} simulated studies could not be used, most often for `{code}`. Try larger "
            "`sizes`, another test, populations that differ more in prevalence, or informative priors."
        )
        case = "some_usable" if largest.usable_fraction >= _MIN_REPRESENTATIVE_FRACTION else "most_unusable"
        yield make_finding("often_unusable", message, fields=("/sizes", "/tests", "/priors"), case=case)


def check_coverage(
    all_names: Sequence[str], studies: SimulatedStudies, is_target: Bools, level: float
) -> Iterator[Finding]:
    """Apply a one-sided binomial test to each target's coverage, with a Bonferroni correction."""
    min_coverage = max(level - _COVERAGE_TOLERANCE, 0)
    p_values = bdtr(studies.count_covering(), studies.usable_count, min_coverage)
    is_low = is_target & ~np.isnan(studies.assumed) & (p_values * is_target.sum() < _SIGNIFICANCE_LEVEL)
    if names := list(compress(all_names, is_low)):
        message = (
            f"With {studies.size:,} subjects in each population, the intervals of {format_list(names)} miss the "
            "assumed values too often, so their width does not indicate the size needed. Fit the dependence and "
            "effects that you assume, and give priors that agree with the assumed values."
        )
        yield make_finding("low_coverage", message, names, fields=("/model", "/priors"))


def check_target_width(
    all_names: Sequence[str], largest: SimulatedStudies, is_target: Bools, target_width: float
) -> Iterator[Finding]:
    is_too_wide = is_target & (largest.compute_width_quantile(0.5) > target_width)
    if names := list(compress(all_names, is_too_wide)):
        message = (
            f"At the largest size, the intervals of {format_list(names)} are still wider than `target_width` "
            f"({target_width:g}). {_suggest_size(largest, is_target, target_width)}"
        )
        yield make_finding("target_not_reached", message, names, fields=("/sizes", "/target_width"))


def _suggest_size(largest: SimulatedStudies, is_target: Bools, target_width: float) -> str:
    if largest.usable_fraction < MIN_USABLE_FRACTION:
        return "No size can be suggested, because too many of these studies were unusable: add larger `sizes`."
    extrapolated_size = largest.size * (largest.compute_max_width(is_target) / target_width) ** 2
    unit = 10 ** max(floor(log10(extrapolated_size)) - 1, 0)
    return (
        f"If they narrow with the square root of the size, about {ceil(extrapolated_size / unit) * unit:,} subjects in "
        "each population would be enough: add that to `sizes` to check. Intervals that depend on the priors narrow "
        "little at any size."
    )
