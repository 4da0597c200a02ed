"""Registers the `plan` analysis."""

from math import inf

from goldless.analyses.plan.schema import PlanJobSchema
from goldless.analyses.spec import AnalysisSpec, Runner
from goldless.results.plan import PlanResult
from goldless.study.requests import PlanRequest


def _load_runner() -> Runner[PlanRequest, PlanResult]:
    from goldless.analyses.plan.run import run_plan

    return run_plan


def _estimate_cost(request: PlanRequest) -> float:
    """A plan fits many studies, so it never counts as quick."""
    return inf


PLAN = AnalysisSpec(
    name="plan",
    job_schema=PlanJobSchema,
    request_type=PlanRequest,
    result_type=PlanResult,
    load_runner=_load_runner,
    estimate_cost=_estimate_cost,
    precheck=None,
)
