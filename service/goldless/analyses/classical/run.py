"""Applies the methods that a job requests, and withholds the estimates of each one that is not usable."""

import time
from dataclasses import dataclass, replace

import numpy as np

from goldless.analyses.classical import findings as checks
from goldless.analyses.classical.agreement import compute_agreement
from goldless.analyses.classical.bootstrap import Bootstrap
from goldless.analyses.classical.composite import CompositeReference
from goldless.analyses.classical.estimates import EstimateLayout, divide, make_point_estimates
from goldless.analyses.classical.goodness_of_fit import assess_fit
from goldless.analyses.classical.intervals import compute_bootstrap_interval, compute_exact_interval, is_on_boundary
from goldless.analyses.classical.latent import LatentClassMode, with_bounded_priors, with_flat_priors
from goldless.analyses.outcome import Outcome
from goldless.analyses.provenance import get_package_versions
from goldless.arrays import Floats
from goldless.checks.findings import build_verdict, is_usable
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.randomness import make_rng
from goldless.results.classical import ClassicalProvenance, ClassicalResult, CompositeRule, Method, Resampling
from goldless.results.common import Finding
from goldless.study.requests import ClassicalRequest, LatentMethod
from goldless.study.rules import Rule
from goldless.summaries.resolved import resolve_priors


@dataclass(frozen=True)
class _MethodOutcome:
    method: Method | None
    findings: list[Finding]


def run_classical(request: ClassicalRequest, progress: Progress = ignore_progress) -> Outcome[ClassicalResult]:
    start_time = time.perf_counter()
    dataset = request.study.dataset
    layout = EstimateLayout(request.study, request.predictive)
    bootstrap = Bootstrap(dataset, request.resamples, request.seed)
    requested: list[LatentMethod | Rule] = [*request.latent_methods, *request.composites]
    outcomes: dict[str, _MethodOutcome] = {}
    for index, method in enumerate(requested):
        method_progress = scale_progress(progress, index / len(requested), (index + 1) / len(requested))
        if isinstance(method, Rule):
            outcomes[method.name] = _run_composite(request, layout, bootstrap, method, method_progress)
        else:
            outcomes[method] = _run_latent_class(request, layout, bootstrap, method, method_progress)
    if request.reference is not None:
        outcomes["reference"] = _run_reference(request, layout, request.reference)

    data_findings = checks.check_data(request.study, request.seed)
    usable = {name for name, outcome in outcomes.items() if is_usable([*data_findings, *outcome.findings])}
    method_findings = (finding for outcome in outcomes.values() for finding in outcome.findings)
    result = ClassicalResult(
        verdict=build_verdict([*data_findings, *checks.check_unused_priors(request), *method_findings]),
        level=request.level,
        methods={name: outcome.method if name in usable else None for name, outcome in outcomes.items()},
        unreliable_methods={
            name: outcome.method for name, outcome in outcomes.items() if outcome.method and name not in usable
        },
        agreement=compute_agreement(dataset, request.level, request.reference),
        provenance=ClassicalProvenance(request.seed, get_package_versions()),
        timings={"seconds": time.perf_counter() - start_time},
        ledger=request.ledger,
    )
    progress(1.0, "done")
    return Outcome(result)


def _run_latent_class(
    request: ClassicalRequest, layout: EstimateLayout, bootstrap: Bootstrap, name: LatentMethod, progress: Progress
) -> _MethodOutcome:
    progress(0.0, f"{name}: searching")
    study = with_bounded_priors(request.study) if name == "map" else with_flat_priors(request.study)
    findings = checks.check_latent_design(study, name)
    if not is_usable(findings):
        return _MethodOutcome(None, findings)
    # Each method restarts the stream, so that its numbers do not depend on which other methods are requested.
    rng = make_rng(request.seed, "latent class")
    mode = LatentClassMode(study, rng)
    if errors := checks.check_mode(mode, layout, name):
        return _MethodOutcome(None, [*findings, *errors])

    estimate = mode.compute_estimates(layout, mode.theta)[:, 0]
    resampled = bootstrap.apply(
        lambda counts: mode.compute_estimates(layout, mode.refit(counts, rng)),
        len(estimate),
        progress,
        f"{name}: resampling",
    )
    failed_count = int(np.isnan(resampled[layout.accuracy_rows]).any(axis=0).sum())
    is_fixed = mode.find_fixed(layout)
    fit = assess_fit(mode, rng)
    findings += [
        *checks.check_resampled_orientation(mode, resampled),
        *(checks.check_population_sizes(study, name) or checks.check_fit(fit, name)),
        *checks.check_resample_failures(failed_count, request.resamples, name),
        *checks.check_boundary(layout.get_names(is_on_boundary(estimate) & ~is_fixed), name),
        *(checks.check_adjusted_priors(request.study) if name == "map" else ()),
    ]
    interval = compute_bootstrap_interval(estimate, mode.count_trials(layout), resampled, request.level)
    estimates = make_point_estimates(estimate, np.where(is_fixed, estimate, interval))
    for row in np.flatnonzero(is_fixed):
        estimates[row] = replace(estimates[row], fixed=True)
    method = replace(
        layout.make_method(estimates),
        fit=fit.statistics,
        bootstrap=Resampling(request.resamples, failed_count),
        priors=resolve_priors(study) if name == "map" else None,
    )
    return _MethodOutcome(method, findings)


def _run_composite(
    request: ClassicalRequest, layout: EstimateLayout, bootstrap: Bootstrap, rule: Rule, progress: Progress
) -> _MethodOutcome:
    composite = CompositeReference(layout, rule, request.exclude_judged_test)
    successes, trials = composite.count_observed()
    estimate = divide(successes, trials)
    resampled = bootstrap.apply(composite.compute_estimates, len(estimate), progress, f"{rule.name}: resampling")
    defined_rows = layout.accuracy_rows[trials[layout.accuracy_rows] > 0]
    failed_count = int(np.isnan(resampled[defined_rows]).any(axis=0).sum())
    components = tuple(layout.dataset.tests[j] for j in rule.tests)
    method = replace(
        _make_reference_method(
            composite, estimate, compute_bootstrap_interval(estimate, trials, resampled, request.level)
        ),
        rule=CompositeRule(components, rule.threshold, request.exclude_judged_test),
        bootstrap=Resampling(request.resamples, failed_count),
    )
    findings = [
        *checks.check_association(layout.dataset),
        *checks.check_reference(composite, rule.name),
        *checks.check_resample_failures(failed_count, request.resamples, rule.name),
    ]
    return _MethodOutcome(method, findings)


def _run_reference(request: ClassicalRequest, layout: EstimateLayout, test: int) -> _MethodOutcome:
    reference = CompositeReference(layout, Rule("any_positive", (test,)))
    successes, trials = reference.count_observed()
    interval = compute_exact_interval(successes, trials, request.level)
    method = _make_reference_method(reference, divide(successes, trials), interval)
    return _MethodOutcome(
        replace(method, reference=layout.dataset.tests[test]), checks.check_reference(reference, "reference")
    )


def _make_reference_method(reference: CompositeReference, estimate: Floats, interval: Floats) -> Method:
    is_perfect = reference.find_perfect_by_construction()
    estimates = make_point_estimates(estimate, np.where(is_perfect, estimate, interval))
    for row in np.flatnonzero(is_perfect):
        estimates[row] = replace(estimates[row], by_construction=True)
    method = reference.layout.make_method(estimates)
    tests = {test: replace(method.tests[test], table=table) for test, table in reference.count_cross_tables().items()}
    return replace(method, tests=tests, classified=reference.count_classified())
