"""Runs a fit, of a named model or of `auto`."""

from dataclasses import replace

from goldless.analyses.auto.run import run_auto
from goldless.analyses.fit.assembly import fit_study
from goldless.analyses.outcome import Outcome
from goldless.analyses.refits import Refitter, check_prior_sensitivity
from goldless.checks.findings import build_verdict
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.results.fit import FitResult
from goldless.study.requests import FitRequest


def run_fit(request: FitRequest, progress: Progress = ignore_progress) -> Outcome[FitResult]:
    refit_count = len(request.alternative_priors)
    main_fraction = 1 / (1 + refit_count)
    main_progress = scale_progress(progress, 0, main_fraction)
    if request.study.is_default_model:
        outcome = run_auto(request, main_progress)
    else:
        outcome = fit_study(request.study, request.sampler, request.reporting, main_progress).outcome
    result = replace(outcome.result, ledger=request.ledger)
    if not (refit_count and result.verdict.usable):
        return replace(outcome, result=result)
    refitter = Refitter(request.study, result, request.sampler, refit_count, scale_progress(progress, main_fraction, 1))
    refits = refitter.refit_priors(request.alternative_priors)
    verdict = build_verdict([*result.verdict.findings, *check_prior_sensitivity(refits)])
    result = replace(result, verdict=verdict, alternative_priors=refits)
    return replace(outcome, result=result, usage=(*outcome.usage, *refitter.usage))
