"""Runs the checks of a sampled posterior."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from goldless.checks.base import run_checks
from goldless.checks.design.runner import DesignReport, check_design
from goldless.checks.findings import is_usable
from goldless.checks.posterior import (
    accuracy_varies,
    convergence,
    discarded_inits,
    divergences,
    label_switching,
    multiple_modes,
    nonlinear_effect,
    poor_fit,
    prior_driven,
    reversed_test,
    separation,
    shape_misfit,
    single_population,
    substituted_backend,
    two_test_assumptions,
)
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.predictive import PredictiveCheck
from goldless.draws.sample import Sample
from goldless.results.common import Finding
from goldless.results.estimates import AssumptionShift, PriorInfluence
from goldless.study import SamplerSettings, Study

USABILITY_CHECKS = (
    reversed_test.CHECK,
    single_population.CHECK,
    label_switching.CHECK,
    multiple_modes.CHECK,
    convergence.CHECK,
    divergences.CHECK,
    shape_misfit.CHECK,
)
"""The checks that can find an error under any model."""
FIT_CHECKS = (poor_fit.CHECK, accuracy_varies.CHECK)
"""The checks that can find an error only under the default model."""
POSTERIOR_CHECKS = (
    *USABILITY_CHECKS,
    *FIT_CHECKS,
    nonlinear_effect.CHECK,
    separation.CHECK,
    discarded_inits.CHECK,
    substituted_backend.CHECK,
    prior_driven.CHECK,
    two_test_assumptions.CHECK,
)


@dataclass(frozen=True, eq=False)
class PosteriorReport:
    findings: tuple[Finding, ...]
    """Including those of the design, with each code at most once."""
    design: DesignReport
    predictive: PredictiveCheck
    prior_influence: Mapping[str, PriorInfluence]
    assumption_shifts: tuple[AssumptionShift, ...]
    """Derived from the estimates, so withheld with them. Empty unless the model is independence of two tests."""
    seconds: float

    @property
    def usable(self) -> bool:
        return is_usable(self.findings)


def check_posterior(
    study: Study, sample: Sample, settings: SamplerSettings, design: DesignReport | None = None
) -> PosteriorReport:
    """Pass the study's `design` report if there is one, so that it is not computed again."""
    start_time = time.perf_counter()
    context = PosteriorContext(study, sample, settings, design or check_design(study))
    return PosteriorReport(
        _merge_findings(run_checks(POSTERIOR_CHECKS, context, context.design.findings)),
        context.design,
        context.predictive,
        context.prior_influence,
        context.assumption_shifts,
        time.perf_counter() - start_time,
    )


def check_usability(
    study: Study, sample: Sample, settings: SamplerSettings, design: DesignReport
) -> tuple[Finding, ...]:
    """Return findings with the same errors as `check_posterior`, skipping the checks that could only warn."""
    checks = (*USABILITY_CHECKS, *FIT_CHECKS) if study.is_default_model else USABILITY_CHECKS
    return run_checks(checks, PosteriorContext(study, sample, settings, design), design.findings)


def _merge_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Append a finding to an earlier one of the same code and severity, or drop it if it names no new parameter."""
    merged: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        key = finding.code, finding.severity
        first = merged.setdefault(key, finding)
        if not set(finding.parameters) <= set(first.parameters):
            merged[key] = replace(
                first,
                message=f"{first.message} {finding.message}",
                parameters=tuple(dict.fromkeys(first.parameters + finding.parameters)),
                fields=tuple(dict.fromkeys(first.fields + finding.fields)),
            )
    return tuple(merged.values())
