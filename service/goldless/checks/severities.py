"""The finding codes and their severities. No other module decides a severity."""

from collections.abc import Mapping
from typing import get_args

from goldless.results.common import FindingCode, Severity

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_TABLE: Mapping[str, Severity | Mapping[str, Severity]] = {
    # The values of the tests
    "identical_tests": {"unacknowledged": "error", "acknowledged": "warning"},
    "derived_test": {"unacknowledged": "error", "acknowledged": "warning"},
    "nested_results": "warning",
    # The design, the sampler and the model
    "not_identified": "error",
    "no_latent_classes": "error",
    "similar_prevalences": {"unidentified": "error", "identified_by_priors": "warning"},
    "reversed_test": "error",
    "not_converged": "error",
    "multiple_modes": {"misweighted": "error", "well_mixed": "warning"},
    "divergences": {"frequent": "error", "occasional": "warning", "rare": "info"},
    "poor_fit": {"default_model_biased": "error", "default_model_minor": "warning", "named_model": "warning"},
    "accuracy_varies": {"default_model_biased": "error", "other": "warning"},
    "shape_misfit": {"biased": "error", "minor": "warning"},
    "model_sensitive": {"averaged": "error", "compared": "warning"},
    "prior_driven": "warning",
    "shape_driven": {"unverifiable": "error", "checked": "warning"},
    "constant_test": "warning",
    "misordered_levels": "warning",
    "sparse_levels": "warning",
    "coarse_bins": "warning",
    "collinear_covariates": "warning",
    "sparse_covariate": "warning",
    "separation": "warning",
    "nonlinear_effect": "warning",
    "missing_covariates": "warning",
    "few_populations": "warning",
    "below_target_ess": "warning",
    "inits_discarded": "warning",
    "dependence_averaged": "info",
    "dependence_selected": "info",  # Only in stored results.
    "dependence_untestable": "info",
    "backend_substituted": "info",
    # classical
    "small_populations": "error",
    "undecided_subjects": {"biased": "error", "ignorable": "warning"},
    "selective_testing": "warning",
    "bootstrap_failures": {"frequent": "error", "occasional": "warning"},
    "boundary_estimate": "info",
    "by_construction": "info",
    "priors_adjusted": "info",
    "priors_unused": "info",
    # compare
    "no_usable_model": "error",
    "models_not_compared": "warning",
    "unreliable_elpd": "warning",
    "prior_sensitive": "warning",
    "constancy_untestable": "info",
    # plan
    "often_unusable": {"all_unusable": "error", "most_unusable": "error", "some_usable": "warning"},
    "low_coverage": "error",
    "target_not_reached": "warning",
}

CODES: tuple[FindingCode, ...] = tuple(_TABLE)
"""In the order of reporting, which puts a cause before its symptoms."""

ACKNOWLEDGEABLE_CODES: tuple[FindingCode, ...] = tuple(
    code for code, entry in _TABLE.items() if not isinstance(entry, str) and "acknowledged" in entry
)
"""The codes that a job's `acknowledge` may list."""


def get_severity(code: FindingCode, case: str | None = None) -> Severity:
    """Return the severity of `code`. `case` is required if the code has several severities, and invalid otherwise."""
    entry = _TABLE[code]
    if isinstance(entry, str) and case is None:
        return entry
    if isinstance(entry, str) or case is None or case not in entry:
        raise ValueError(f"Finding code {code!r} has no case {case!r}.")
    return entry[case]
