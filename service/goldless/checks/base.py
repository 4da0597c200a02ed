"""The interface of a check, and the loop that runs checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from goldless.checks.findings import is_usable
from goldless.results.common import Finding


@dataclass(frozen=True)
class Check[Context]:
    find: Callable[[Context], Iterable[Finding]]
    skip_after_error: bool = False
    """Whether an earlier error makes the check pointless, because it would only report symptoms of that error."""


def run_checks[Context](
    checks: Iterable[Check[Context]], context: Context, earlier: Iterable[Finding] = ()
) -> tuple[Finding, ...]:
    """Run the `checks` in order, and return their findings after the `earlier` ones."""
    findings = list(earlier)
    for check in checks:
        if not check.skip_after_error or is_usable(findings):
            findings += check.find(context)
    return tuple(findings)
