"""Adds to `dependence_untestable` the largest shift that a violation of each two-test assumption would cause."""

from collections.abc import Iterator
from typing import get_args

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.formatting import format_proportion
from goldless.results.common import Finding
from goldless.results.estimates import Assumption


def _find_largest_shifts(context: PosteriorContext) -> Iterator[Finding]:
    if not any(finding.code == "dependence_untestable" for finding in context.design.findings):
        return
    sentences, names = [], []
    for assumption in get_args(Assumption):
        candidates = [
            (shift, name, each.violation)
            for each in context.assumption_shifts
            if each.assumption == assumption
            for name, shift in each.shifts.items()
        ]
        if candidates:
            shift, name, violation = max(candidates, key=lambda candidate: abs(candidate[0]))
            names.append(name)
            sentences.append(
                f"Allowing for {violation} would {'raise' if shift > 0 else 'lower'} {name} by about "
                f"{format_proportion(abs(shift))}."
            )
    if sentences:
        message = (
            f"{' '.join(sentences)} The intervals do not include such shifts; `estimates.assumption_shifts` gives "
            "them for every parameter."
        )
        yield make_finding("dependence_untestable", message, dict.fromkeys(names))


# The shifts derive from the estimates, so this check runs last, and only if they are not withheld.
CHECK = Check(_find_largest_shifts, skip_after_error=True)
