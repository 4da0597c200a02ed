"""Reports chains that have not converged, by rank-normalized R-hat and ESS (Vehtari et al. 2021)."""

from collections.abc import Iterator

import numpy as np

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.draws.diagnostics import MAX_RHAT, MIN_ESS
from goldless.formatting import format_list, format_number
from goldless.results.common import Finding

# A sample of this many values cannot be doubled.
_MEMORY_BOUND_VALUES = 20_000_000


def _find_nonconvergence(context: PosteriorContext) -> Iterator[Finding]:
    layout, settings = context.study.layout, context.settings
    rows, diagnostics = context.sample.diagnosed_rows, context.sample.diagnostics
    remedy = "Clear or raise `sampler.draws`" if settings.draws else "Set `sampler.draws` to a large number"
    if names := layout.get_names(rows[~(diagnostics.rhat <= MAX_RHAT) | (diagnostics.ess < MIN_ESS)]):
        rhat = format_number(diagnostics.max_rhat, 3) if np.isfinite(diagnostics.max_rhat) else "undefined"
        message = (
            f"The sampler did not converge for {format_list(names)}, so another run would give different estimates. "
            f"The largest R-hat is {rhat} (the limit is {MAX_RHAT}), and the smallest effective sample size is "
            f"{np.nan_to_num(diagnostics.min_ess):,.0f} (the minimum is {MIN_ESS}). Correct any other error first. "
            f"{remedy}; if that fails, try another backend, a simpler model or informative priors."
        )
        yield make_finding(
            "not_converged", message, names, fields=["/sampler/draws", "/sampler/backend", "/model", "/priors"]
        )
    elif names := layout.get_names(rows[diagnostics.ess < settings.target_ess]):
        if context.sample.values.size >= _MEMORY_BOUND_VALUES:
            remedy = "Memory limits the draws of so many parameters."
        else:
            remedy += ", if they matter."
        message = (
            f"The effective sample size is {int(diagnostics.min_ess):,} (the target is {settings.target_ess:,}), so "
            f"the last digits of {format_list(names)} may change from run to run. {remedy}"
        )
        yield make_finding("below_target_ess", message, names, fields=["/sampler/draws", "/sampler/target_ess"])


CHECK = Check(_find_nonconvergence)
