"""Runs the request of any analysis."""

from goldless.analyses.outcome import Outcome
from goldless.analyses.registry import find_analysis
from goldless.progress import Progress
from goldless.results.serialization import dump_result


def run_analysis(request: object, progress: Progress) -> Outcome:
    """Return the outcome, with its result as a JSON document."""
    outcome = find_analysis(request).load_runner()(request, progress)
    return Outcome(dump_result(outcome.result), outcome.draws, outcome.usage)
