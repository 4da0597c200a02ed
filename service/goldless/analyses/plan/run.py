"""Summarizes the simulated studies of each size, and finds the smallest sufficient size."""

import time
from dataclasses import replace
from math import nan

import numpy as np

from goldless.analyses.outcome import Outcome
from goldless.analyses.plan.findings import (
    MIN_USABLE_FRACTION,
    check_asymptotic_design,
    check_coverage,
    check_target_width,
    check_usable_fraction,
)
from goldless.analyses.plan.quantities import get_effect_rows, list_quantity_names
from goldless.analyses.plan.simulation import SimulatedStudies, simulate_studies
from goldless.analyses.provenance import make_provenance
from goldless.arrays import Bools
from goldless.backends.routing import FAST_BACKEND, choose_backend
from goldless.checks.findings import build_verdict, is_usable
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.results.plan import PlannedParameter, PlannedSize, PlannedTest, PlanResult
from goldless.results.resolved import ResolvedEffect
from goldless.results.serialization import load_result
from goldless.study.requests import PlanRequest
from goldless.study.settings import AUTO_BACKEND
from goldless.summaries.estimands import group_estimands, list_estimands
from goldless.summaries.resolved import resolve_model, resolve_priors


def run_plan(request: PlanRequest, progress: Progress = ignore_progress) -> Outcome[PlanResult]:
    start_time = time.perf_counter()
    if request.sampler.backend == AUTO_BACKEND:
        # Routing sees one fit at a time. A plan runs hundreds of short fits, so any start-up cost dominates.
        request = replace(request, sampler=replace(request.sampler, backend=FAST_BACKEND))
    study, size_count, target_width = request.study, len(request.sizes), request.target_width
    by_size = [
        simulate_studies(request, size, scale_progress(progress, index / size_count, (index + 1) / size_count))
        for index, size in enumerate(request.sizes)
    ]
    names = list_quantity_names(study)
    is_target = np.isin(names, request.targets)
    sufficient = next((studies for studies in by_size if _is_sufficient(studies, is_target, target_width)), None)
    largest = by_size[-1]
    findings = check_asymptotic_design(request)
    if is_usable(findings):
        findings += check_usable_fraction(largest)
    if is_usable(findings):
        findings += check_coverage(names, sufficient or largest, is_target, request.level)
        if target_width and not sufficient:
            findings += check_target_width(names, largest, is_target, target_width)
    usage = tuple(run for studies in by_size for run in studies.usage)
    # If every simulated design is unusable, nothing is sampled.
    backends = [run.backend for run in usage] or [choose_backend(study, request.sampler)]
    result = PlanResult(
        verdict=build_verdict(findings),
        level=request.level,
        size_needed=sufficient.size if sufficient and is_usable(findings) else None,
        target_width=target_width,
        targets=request.targets,
        simulations=request.simulations,
        sizes=tuple(_summarize_size(request, studies, is_target) for studies in by_size),
        model=resolve_model(study.structure, study.dataset.tests),
        priors=resolve_priors(study),
        provenance=make_provenance(backends, request.sampler.seed),
        timings={"seconds": time.perf_counter() - start_time},
        effects=tuple(load_result(ResolvedEffect, effect.describe()) for effect in study.effects) or None,
    )
    progress(1.0, "done")
    return Outcome(result, usage=usage)


def _is_sufficient(studies: SimulatedStudies, is_target: Bools, target_width: float | None) -> bool:
    if target_width is None or studies.usable_fraction < MIN_USABLE_FRACTION:
        return False
    return studies.compute_max_width(is_target) <= target_width


def _summarize_size(request: PlanRequest, studies: SimulatedStudies, is_target: Bools) -> PlannedSize:
    study, usable_count = request.study, studies.usable_count or nan
    parameters = map(
        PlannedParameter,
        studies.assumed.tolist(),
        studies.compute_width_quantile(0.5).tolist(),
        studies.compute_width_quantile(0.9).tolist(),
        np.where(np.isnan(studies.assumed), nan, studies.count_covering() / usable_count).tolist(),
        ((studies.median - studies.truth).sum(axis=1) / usable_count).tolist(),
        strict=True,
    )
    by_name = dict(zip(list_quantity_names(study), parameters, strict=True))
    target_fraction = nan
    if request.target_width:
        target_fraction = (studies.widths[is_target] <= request.target_width).all(axis=0).sum() / studies.study_count
    estimands = {key: by_name[key.name] for key in list_estimands(study.dataset)}
    prevalence, tests, _ = group_estimands(estimands, PlannedTest)
    return PlannedSize(
        size=studies.size,
        subjects=studies.size * len(study.dataset.populations),
        usable_share=studies.usable_fraction,
        errors={code: count / studies.study_count for code, count in sorted(studies.errors.items())},
        widest=studies.compute_max_width(is_target),
        target_share=target_fraction,
        prevalence=prevalence,
        tests=tests,
        dependence={name: by_name[name] for name in study.layout.names[study.model.dependence_rows]},
        effects={name: by_name[name] for name in study.layout.get_names(get_effect_rows(study))} or None,
    )
