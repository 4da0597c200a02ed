"""Fits each model, ranks the models, and refits the best one as the job requests."""

from collections.abc import Iterable, Sequence

from goldless.analyses.compare.refits import Refits, count_refits, run_refits
from goldless.analyses.fit.assembly import Fit, fit_study
from goldless.analyses.outcome import Outcome
from goldless.analyses.ranking import (
    Candidate,
    RankedCandidate,
    check_elpd_reliability,
    check_model_sensitivity,
    check_unusable_models,
    compute_spread,
    rank_candidates,
)
from goldless.checks.findings import build_verdict, make_finding
from goldless.formatting import format_list
from goldless.progress import Progress, ignore_progress, scale_progress
from goldless.results.common import Finding
from goldless.results.compare import CompareResult, LeaveOutRefits, Rank
from goldless.results.fields import copy_fields
from goldless.study.requests import CompareRequest
from goldless.summaries.estimands import select_estimands


def run_compare(request: CompareRequest, progress: Progress = ignore_progress) -> Outcome[CompareResult]:
    step_count = len(request.models) + count_refits(request)
    fits: dict[str, Fit] = {}
    for index, (name, study) in enumerate(request.models.items()):
        model_progress = _prefix_stage(
            scale_progress(progress, index / step_count, (index + 1) / step_count),
            f"model {index + 1} of {len(request.models)}",
        )
        fits[name] = fit_study(study, request.sampler, request.reporting, model_progress)
    ranking = rank_candidates(
        [
            Candidate(name, fit.study, select_estimands(fit.study.dataset, fit.result), fit.scores, fit.usable)
            for name, fit in fits.items()
        ]
    )
    supported = [entry.candidate for entry in ranking if entry.supported]
    best = fits[supported[0].name] if supported else None
    if best:
        refits = run_refits(request, best, scale_progress(progress, len(fits) / step_count, 1))
        findings = [
            *best.findings,
            *check_model_sensitivity(supported),
            *check_elpd_reliability(ranking),
            *check_unusable_models({name: fit.result.verdict for name, fit in fits.items()}),
            *_check_better_unusable_models(ranking),
            *refits.findings,
        ]
    else:
        refits, findings = Refits(), _explain_no_usable_model(fits.values())
    result = CompareResult(
        verdict=build_verdict(findings),
        level=request.reporting.level,
        best=supported[0].name if supported else None,
        ranking=tuple(_summarize_rank(entry, fits[entry.candidate.name]) for entry in ranking),
        spread=compute_spread(supported) if supported else None,
        models={name: fit.result for name, fit in fits.items()},
        alternative_priors=refits.alternative_priors,
        leave_out=LeaveOutRefits(refits.without_tests, refits.without_populations),
        ledger=request.ledger,
    )
    usage = (*(usage for fit in fits.values() for usage in fit.outcome.usage), *refits.usage)
    progress(1.0, "done")
    return Outcome(result, best.outcome.draws if best else None, usage)


def _prefix_stage(progress: Progress, prefix: str) -> Progress:
    return lambda fraction, stage: progress(fraction, f"{prefix}: {stage}")


def _summarize_rank(entry: RankedCandidate, fit: Fit) -> Rank:
    return copy_fields(
        Rank,
        fit.result.fit,
        name=entry.candidate.name,
        usable=entry.candidate.usable,
        supported=entry.supported,
        elpd_difference=entry.difference,
        elpd_difference_se=entry.standard_error,
        findings=tuple(dict.fromkeys(finding.code for finding in fit.result.verdict.findings)),
    )


def _check_better_unusable_models(ranking: Sequence[RankedCandidate]) -> list[Finding]:
    """Warn if an unusable model predicts clearly better than the best usable one."""
    names = [
        entry.candidate.name for entry in ranking if not entry.candidate.usable and entry.difference > entry.margin
    ]
    if not names:
        return []
    message = (
        f"The data are predicted clearly better by {format_list(names)}, which could not be used, than by the model "
        "that ranks first, whose estimates may therefore be biased. Correct the error in the better model's verdict."
    )
    return [make_finding("model_sensitive", message, case="compared")]


def _explain_no_usable_model(fits: Iterable[Fit]) -> list[Finding]:
    """Include the errors that every model has, because their cause is in the data or the design."""
    errors = [[finding for finding in fit.findings if finding.severity == "error"] for fit in fits]
    shared_codes = set.intersection(*({finding.code for finding in model_errors} for model_errors in errors))
    message = "None of the models gave a usable result. Each model's own verdict gives the cause and the remedy."
    return [
        *(finding for finding in errors[0] if finding.code in shared_codes),
        make_finding("no_usable_model", message),
    ]
