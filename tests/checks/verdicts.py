"""The findings of a study, by code."""

from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.posterior.runner import check_posterior
from goldless.study import SamplerSettings

SETTINGS = SamplerSettings(seed=1, backend="numpy", target_ess=400)


def find_design_findings(study):
    return {finding.code: finding for finding in check_design(study).findings}


def find_findings(study):
    findings = check_posterior(study, sample_posterior(study, SETTINGS), SETTINGS).findings
    # Where a code has several severities, the most severe is kept.
    return {finding.code: finding for finding in sorted(findings, key=lambda finding: finding.severity == "error")}
