"""Runs a fit whose model is `auto`."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from goldless.analyses.auto.bounds import Exclusion, estimate_exclusion, make_bounded_dependence
from goldless.analyses.auto.structures import compute_term_probabilities, find_probable_structures
from goldless.analyses.fit.assembly import assemble_fit
from goldless.analyses.fit.sampling import measure_usage, sample_and_check
from goldless.analyses.outcome import Outcome, SamplingUsage
from goldless.backends.routing import FAST_BACKEND
from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import DesignReport, check_design
from goldless.checks.findings import is_usable, make_finding
from goldless.checks.posterior.runner import check_usability
from goldless.draws.quantiles import thin_draws
from goldless.formatting import format_percent
from goldless.models.dependence import AveragedDependence
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.results.common import Finding
from goldless.results.estimates import IndependenceEstimates
from goldless.results.fit import FitResult
from goldless.results.selection import Selection, SelectionOutcome, TriedStructure
from goldless.study import SamplerSettings, Study
from goldless.study.requests import FitRequest
from goldless.summaries.estimands import summarize_estimands
from goldless.summaries.resolved import resolve_model

# Under independence these show that the data have no two classes for a dependence structure to refine.
_CLASS_ERRORS = {"no_latent_classes", "reversed_test"}
_INDEPENDENCE_ESS = 1000
_COMPARED_DRAWS = 1000


@dataclass(frozen=True)
class _Baseline:
    """What the fit under independence contributes. Its draws are not kept, since they may fill most of the memory."""

    dependence: AveragedDependence
    estimates: IndependenceEstimates
    usage: SamplingUsage


def run_auto(request: FitRequest, progress: Progress = ignore_progress) -> Outcome[FitResult]:
    study = request.study
    design = check_design(study)
    if not is_usable(design.findings):
        return _fit_without_averaging(request, design, "design_unusable", progress)
    if not study.is_averaged:
        return _fit_without_averaging(request, design, "dependence_untestable", progress)

    baseline = _fit_baseline(request, design, scale_progress(progress, 0, 0.1))
    if baseline is None:
        return _fit_without_averaging(request, design, "design_unusable", scale_progress(progress, 0.1, 1))
    return _average(request, design, baseline, scale_progress(progress, 0.1, 1))


def _fit_baseline(request: FitRequest, design: DesignReport, progress: Progress) -> _Baseline | None:
    """Return None if independence finds no two classes."""
    study = request.study.independent
    settings = SamplerSettings(request.sampler.seed, FAST_BACKEND, target_ess=_INDEPENDENCE_ESS)
    sample = sample_posterior(study, settings, progress)
    if any(finding.code in _CLASS_ERRORS for finding in check_usability(study, sample, settings, design)):
        return None
    is_testable = all(finding.code != "dependence_untestable" for finding in design.findings)
    return _Baseline(
        make_bounded_dependence(study, sample.theta, is_testable),
        summarize_estimands(study, sample, request.reporting.level),
        measure_usage(study, sample),
    )


def _fit_without_averaging(
    request: FitRequest, design: DesignReport, outcome: SelectionOutcome, progress: Progress
) -> Outcome[FitResult]:
    study = request.study.base
    sample, report = sample_and_check(study, request.sampler, progress, design)
    selection = Selection(outcome, 0, (), 0.0)
    return assemble_fit(study, sample, report, request.sampler, request.reporting, selection=selection).outcome


def _average(request: FitRequest, design: DesignReport, baseline: _Baseline, progress: Progress) -> Outcome[FitResult]:
    start_time, sampler, tests = time.perf_counter(), request.sampler, request.study.dataset.tests
    study = replace(request.study, structure=baseline.dependence)
    sample, report = sample_and_check(study, sampler, scale_progress(progress, 0, 0.9), design)
    progress(0.9, "summarising")
    exclusion = estimate_exclusion(study, baseline.dependence, thin_draws(sample.theta, _COMPARED_DRAWS), sampler.seed)
    structures, structure_count = find_probable_structures(study, sample.theta)
    selection = Selection(
        "averaged",
        structure_count,
        tuple(
            TriedStructure(each.name, resolve_model(each.structure, tests), each is structures[0], each.probability)
            for each in structures
        ),
        time.perf_counter() - start_time,
        compute_term_probabilities(study, sample.theta),
        exclusion.probability,
    )
    fit = assemble_fit(
        study,
        sample,
        report,
        sampler,
        request.reporting,
        extra_findings=_make_findings(study, selection, exclusion),
        selection=selection,
        structure=structures[0].structure,
        under_independence=baseline.estimates,
    )
    return replace(fit.outcome, usage=(baseline.usage, *fit.outcome.usage))


def _make_findings(study: Study, selection: Selection, exclusion: Exclusion) -> Iterator[Finding]:
    best = selection.candidates[0]
    yield make_finding(
        "dependence_averaged",
        "The estimates are averaged over the ways in which the tests may err together, so the intervals include that "
        f"uncertainty. The most probable structure ({format_percent(best.probability, 0)}) is: {best.name}.",
    )
    if exclusion.is_conflict:
        message = (
            "The results are explained much better by dependence so strong that the classes no longer represent "
            "disease and health. No interval can hold both explanations. To settle it, give each test's `mechanism`, "
            "give an informative prior on the specificity of a test, or add a test or a population with a different "
            "prevalence."
        )
        yield make_finding(
            "model_sensitive", message, study.layout.get_names(study.model.accuracy_rows), case="averaged"
        )
