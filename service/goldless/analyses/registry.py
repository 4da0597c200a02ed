"""The analyses that a job can request."""

from collections.abc import Mapping
from typing import Any

from goldless.analyses.classical.spec import CLASSICAL
from goldless.analyses.compare.spec import COMPARE
from goldless.analyses.fit.spec import FIT
from goldless.analyses.plan.spec import PLAN
from goldless.analyses.spec import AnalysisSpec

_SPECS: tuple[AnalysisSpec[Any, Any], ...] = (FIT, CLASSICAL, COMPARE, PLAN)
ANALYSES: Mapping[str, AnalysisSpec[Any, Any]] = {spec.name: spec for spec in _SPECS}


def find_analysis[Request](request: Request) -> AnalysisSpec[Request, Any]:
    [spec] = (spec for spec in _SPECS if isinstance(request, spec.request_type))
    return spec
