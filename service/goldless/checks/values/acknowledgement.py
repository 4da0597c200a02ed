"""Findings that a job can acknowledge."""

from collections.abc import Sequence

from goldless.checks.fields import make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import get_accuracy_names
from goldless.results.common import Finding, FindingCode
from goldless.study import Study


def make_acknowledgeable_finding(
    study: Study, code: FindingCode, problem: str, remedy: str, tests: Sequence[int]
) -> Finding:
    names = get_accuracy_names(study, tests)
    if code in study.acknowledged:
        message = f"{problem} The job's `acknowledge` states that these are separate measurements."
        return make_finding(code, message, names, case="acknowledged", fields=["/acknowledge"])
    message = f'{problem} {remedy} If they are separate measurements, add "{code}" to the job\'s `acknowledge`.'
    fields = [*make_test_pointers(tests), "/acknowledge"]
    return make_finding(code, message, names, case="unacknowledged", fields=fields)
