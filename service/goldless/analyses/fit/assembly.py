"""Builds the result of a fit from a checked sample."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import nan

from goldless.analyses.coarse_bins import check_coarse_bins
from goldless.analyses.draw_table import get_draw_names
from goldless.analyses.fit.sampling import measure_usage, sample_and_check
from goldless.analyses.outcome import DrawTable, Outcome
from goldless.analyses.provenance import make_provenance
from goldless.checks.findings import build_verdict, is_usable
from goldless.checks.posterior.runner import PosteriorReport
from goldless.draws.sample import Sample
from goldless.geometry.mle import maximize_likelihood
from goldless.models.dependence import Structure
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.randomness import make_rng
from goldless.results.common import Finding
from goldless.results.estimates import IndependenceEstimates
from goldless.results.fields import copy_fields
from goldless.results.fit import FitResult, ModelFit, Timings
from goldless.results.selection import Selection
from goldless.study import PopulationEffect, SamplerSettings, Study
from goldless.study.requests import Reporting
from goldless.summaries.diagnostics import summarize_diagnostics
from goldless.summaries.estimates import summarize_estimates
from goldless.summaries.information_criteria import (
    PredictiveScores,
    compute_information_criteria,
    compute_predictive_scores,
)
from goldless.summaries.patterns import find_pattern_obstacle, merge_covariates, summarize_patterns
from goldless.summaries.resolved import resolve_effects, resolve_model, resolve_priors, resolve_scales

# The limit on cells times parameters squared, for a model with effects or graded tests.
_MAX_AIC_COST = 50_000


@dataclass(frozen=True, eq=False)
class Fit:
    study: Study
    sample: Sample
    findings: tuple[Finding, ...]
    scores: PredictiveScores
    result: FitResult

    @property
    def usable(self) -> bool:
        return self.result.verdict.usable

    @property
    def outcome(self) -> Outcome[FitResult]:
        draws = DrawTable(get_draw_names(self.study), self.sample.values)
        return Outcome(self.result, draws, (measure_usage(self.study, self.sample),))


def fit_study(
    study: Study, sampler: SamplerSettings, reporting: Reporting, progress: Progress = ignore_progress
) -> Fit:
    sample, report = sample_and_check(study, sampler, scale_progress(progress, 0, 0.93))
    progress(0.93, "summarising")
    return assemble_fit(study, sample, report, sampler, reporting)


def assemble_fit(
    study: Study,
    sample: Sample,
    report: PosteriorReport,
    sampler: SamplerSettings,
    reporting: Reporting,
    *,
    extra_findings: Iterable[Finding] = (),
    selection: Selection | None = None,
    structure: Structure | None = None,
    under_independence: IndependenceEstimates | None = None,
) -> Fit:
    """Summarize the sample. If any finding is an error, the estimates and `under_independence` are withheld.

    `structure` is reported as the result's `model` in place of the sampled one.
    """
    start_time = time.perf_counter()
    scores = compute_predictive_scores(study, sample.theta)
    estimates = summarize_estimates(study, sample, reporting, report.prior_influence, report.assumption_shifts)
    findings = (*report.findings, *extra_findings)
    if is_usable(findings):
        findings += tuple(check_coarse_bins(study, estimates))
    verdict = build_verdict(findings)
    obstacles = {"fit.patterns": find_pattern_obstacle(study), "fit.aic": _find_aic_obstacle(study)}
    omitted = {**(estimates.omitted or {}), **{key: reason for key, reason in obstacles.items() if reason}}
    estimates = replace(estimates, omitted=omitted or None)
    result = FitResult(
        verdict=verdict,
        level=reporting.level,
        estimates=estimates if verdict.usable else None,
        unreliable_estimates=None if verdict.usable else estimates,
        diagnostics=summarize_diagnostics(sample, sampler.target_ess),
        identifiability=report.design.identifiability,
        fit=_summarize_model_fit(study, sample, report, scores, sampler.seed, reporting, verdict.usable),
        model=resolve_model(structure or study.structure, study.dataset.tests),
        priors=resolve_priors(study),
        effects=resolve_effects(study),
        scales=resolve_scales(study.dataset),
        provenance=make_provenance([sample.backend], sampler.seed),
        timings=Timings(sample.seconds, sample.cpu_seconds, report.seconds + time.perf_counter() - start_time),
        selection=selection,
        under_independence=under_independence if verdict.usable else None,
    )
    return Fit(study, sample, findings, scores, result)


def _find_aic_obstacle(study: Study) -> str | None:
    """Return why effects or graded tests leave the study's model without an AIC, or None if they do not."""
    if any(isinstance(effect, PopulationEffect) and effect.hierarchical for effect in study.effects):
        return "A hierarchical model has no fixed number of parameters. Compare models by `elpd_loo`."
    if not study.model.is_plain and len(study.dataset.counts) * len(study.layout) ** 2 > _MAX_AIC_COST:
        return "Maximizing this likelihood would take longer than sampling it. Compare models by `elpd_loo`."
    return None


def _summarize_model_fit(
    study: Study,
    sample: Sample,
    report: PosteriorReport,
    scores: PredictiveScores,
    seed: int,
    reporting: Reporting,
    include_disease_probability: bool,
) -> ModelFit:
    # An average over structures has no fixed number of parameters, and so no AIC.
    rng = make_rng(seed, "maximum likelihood")
    maximum = nan if study.is_averaged or _find_aic_obstacle(study) else maximize_likelihood(study, rng).log_likelihood
    criteria = compute_information_criteria(
        study, sample.theta, scores, maximum, report.design.identifiability.parameters
    )
    patterns = summarize_patterns(
        study, sample.theta, reporting, include_disease_probability=include_disease_probability
    )
    return copy_fields(
        ModelFit,
        criteria,
        p_value=report.predictive.p_value,
        subjects_checked=report.predictive.subject_count,
        pairs=report.predictive.pairs,
        patterns=patterns,
        patterns_omitted=len(merge_covariates(study.dataset)[0]) - sum(pattern.observed > 0 for pattern in patterns),
    )
