"""Registers the `classical` analysis."""

from goldless.analyses.classical.schema import ClassicalJobSchema
from goldless.analyses.cost import estimate_iteration_cost
from goldless.analyses.precheck import precheck_study
from goldless.analyses.spec import AnalysisSpec, Runner
from goldless.results.classical import ClassicalResult
from goldless.study.requests import ClassicalRequest

_ITERATIONS_PER_RESAMPLE = 10


def _load_runner() -> Runner[ClassicalRequest, ClassicalResult]:
    from goldless.analyses.classical.run import run_classical

    return run_classical


def _estimate_cost(request: ClassicalRequest) -> float:
    return request.resamples * _ITERATIONS_PER_RESAMPLE * estimate_iteration_cost(request.study)


CLASSICAL = AnalysisSpec(
    name="classical",
    job_schema=ClassicalJobSchema,
    request_type=ClassicalRequest,
    result_type=ClassicalResult,
    load_runner=_load_runner,
    estimate_cost=_estimate_cost,
    precheck=lambda request: precheck_study(request.study),
)
