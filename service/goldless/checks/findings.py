"""Findings, and the verdict that follows from them."""

from collections.abc import Iterable

from goldless.checks.severities import CODES, SEVERITIES, get_severity
from goldless.results.common import Finding, FindingCode, Verdict
from goldless.results.resolved import ResolvedEffect


def make_finding(
    code: FindingCode,
    message: str,
    parameters: Iterable[str] = (),
    *,
    case: str | None = None,
    fields: Iterable[str] = (),
    suggested_effects: Iterable[ResolvedEffect] = (),
) -> Finding:
    """Return a finding with the severity that `checks.severities` gives to `code`.

    A code with several severities needs a `case`, such as `make_finding("model_sensitive", message, case="compared")`.
    `message` names a setting in backticks, and a parameter as in `parameters`, so that clients can relabel them.
    """
    return Finding(code, get_severity(code, case), message, tuple(parameters), tuple(fields), tuple(suggested_effects))


def is_usable(findings: Iterable[Finding]) -> bool:
    return all(finding.severity != "error" for finding in findings)


def build_verdict(findings: Iterable[Finding]) -> Verdict:
    """Sort the `findings`, and drop exact duplicates."""
    ordered = sorted(
        dict.fromkeys(findings), key=lambda finding: (SEVERITIES.index(finding.severity), CODES.index(finding.code))
    )
    return Verdict(is_usable(ordered), tuple(ordered))
