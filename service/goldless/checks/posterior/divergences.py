"""Reports divergent transitions of Hamiltonian Monte Carlo (Betancourt 2017)."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.formatting import format_percent
from goldless.results.common import Finding

_MAX_RARE_FRACTION = 0.001
_MAX_FRACTION = 0.02


def _find_divergences(context: PosteriorContext) -> Iterator[Finding]:
    sample = context.sample
    if not sample.divergences:
        return
    _, transition_count = sample.theta.shape
    fraction = sample.divergences / transition_count
    problem = (
        f"{sample.divergences:,} of {transition_count:,} transitions diverged ({format_percent(fraction)}; "
        f"the limit is {format_percent(_MAX_FRACTION, 0)})"
    )
    remedy = "Try another backend, a simpler model or informative priors."
    fields = ["/sampler/backend", "/model", "/priors"]
    if fraction <= _MAX_RARE_FRACTION:
        yield make_finding("divergences", f"{problem}, which is too few to affect the estimates.", case="rare")
    elif fraction <= _MAX_FRACTION:
        message = f"{problem}, so the limits of the intervals may be slightly biased. {remedy}"
        yield make_finding("divergences", message, case="occasional", fields=fields)
    else:
        message = f"{problem}, so the sampler may have missed part of the posterior. {remedy}"
        yield make_finding("divergences", message, case="frequent", fields=fields)


CHECK = Check(_find_divergences)
