"""Samples one study, and checks its design and its posterior."""

import time
from dataclasses import replace

from goldless.analyses.outcome import SamplingUsage
from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import DesignReport, check_design
from goldless.checks.findings import is_usable
from goldless.checks.posterior.runner import PosteriorReport, check_posterior
from goldless.draws.sample import Sample
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.study import SamplerSettings, Study


def sample_and_check(
    study: Study, sampler: SamplerSettings, progress: Progress = ignore_progress, design: DesignReport | None = None
) -> tuple[Sample, PosteriorReport]:
    """Pass `design` if the study's design has already been checked."""
    start_time = time.perf_counter()
    design = design or check_design(study)
    design_seconds = time.perf_counter() - start_time
    sample = sample_posterior(study, sampler, scale_progress(progress, 0, 0.9), is_brief=not is_usable(design.findings))
    progress(0.9, "checking the model")
    report = check_posterior(study, sample, sampler, design)
    return sample, replace(report, seconds=design_seconds + report.seconds)


def measure_usage(study: Study, sample: Sample) -> SamplingUsage:
    _, chain_count, draws_per_chain = sample.values.shape
    draw_count, ess = (
        (chain_count * draws_per_chain, sample.diagnostics.min_ess) if len(sample.diagnosed_rows) else (0, 0)
    )
    return SamplingUsage(study.structure.type, sample.backend, draw_count, ess, sample.seconds, sample.divergences)
