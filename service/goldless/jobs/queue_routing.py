"""Routes each job to the quick or the long queue by estimated cost. The worker demotes an underestimated job."""

from goldless.analyses.registry import find_analysis
from goldless.jobs.record import QueueName

_MAX_QUICK_COST = 3e7


def select_queue(request: object) -> QueueName:
    return "quick" if find_analysis(request).estimate_cost(request) <= _MAX_QUICK_COST else "long"
