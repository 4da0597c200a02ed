"""Registers the `fit` analysis."""

from goldless.analyses.cost import estimate_sampling_cost
from goldless.analyses.fit.schema import FitJobSchema
from goldless.analyses.precheck import precheck_study
from goldless.analyses.spec import AnalysisSpec, Runner
from goldless.results.fit import FitResult
from goldless.study.requests import FitRequest


def _load_runner() -> Runner[FitRequest, FitResult]:
    from goldless.analyses.fit.run import run_fit

    return run_fit


FIT = AnalysisSpec(
    name="fit",
    job_schema=FitJobSchema,
    request_type=FitRequest,
    result_type=FitResult,
    has_draws=True,
    load_runner=_load_runner,
    estimate_cost=lambda request: (
        estimate_sampling_cost(request.study, request.sampler) * (1 + len(request.alternative_priors))
    ),
    precheck=lambda request: precheck_study(request.study),
)
