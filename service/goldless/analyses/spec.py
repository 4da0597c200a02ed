"""Everything that the service needs to know about an analysis."""

from collections.abc import Callable
from dataclasses import dataclass

from goldless.analyses.outcome import Outcome
from goldless.progress import Progress
from goldless.results.precheck import Checks
from goldless.schemas.requests.common import JobSchema

type Runner[Request, Result] = Callable[[Request, Progress], Outcome[Result]]


@dataclass(frozen=True, kw_only=True)
class AnalysisSpec[Request, Result]:
    name: str
    """The value of a job's `analysis`."""
    job_schema: type[JobSchema[Request]]
    request_type: type[Request]
    result_type: type[Result]
    """The published result schema is derived from this type, and the report is selected by it."""
    has_draws: bool = False
    """Whether the outcome can include posterior draws."""
    load_runner: Callable[[], Runner[Request, Result]]
    """Imports the runner. The import is deferred, because the API loads every spec and must not import samplers."""
    estimate_cost: Callable[[Request], float]
    """Returns the approximate work, in the unit of `analyses.cost`."""
    precheck: Callable[[Request], Checks] | None
    """Serves POST /v1/checks; None if the job has no data to check."""
