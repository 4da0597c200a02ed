"""Registers the `compare` analysis."""

from math import inf

from goldless.analyses.compare.schema import CompareJobSchema
from goldless.analyses.cost import estimate_sampling_cost
from goldless.analyses.precheck import precheck_models
from goldless.analyses.spec import AnalysisSpec, Runner
from goldless.results.compare import CompareResult
from goldless.study.requests import CompareRequest


def _load_runner() -> Runner[CompareRequest, CompareResult]:
    from goldless.analyses.compare.run import run_compare

    return run_compare


def _estimate_cost(request: CompareRequest) -> float:
    if request.leave_out_tests or request.leave_out_populations:
        return inf
    cost_per_prior = sum(estimate_sampling_cost(study, request.sampler) for study in request.models.values())
    return cost_per_prior * (1 + len(request.alternative_priors))


COMPARE = AnalysisSpec(
    name="compare",
    job_schema=CompareJobSchema,
    request_type=CompareRequest,
    result_type=CompareResult,
    has_draws=True,
    load_runner=_load_runner,
    estimate_cost=_estimate_cost,
    precheck=lambda request: precheck_models(request.models),
)
