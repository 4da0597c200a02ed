"""Reports that the draws come from a retry that ignored the job's initial values."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.posterior.context import PosteriorContext
from goldless.results.common import Finding


def _find_discarded_inits(context: PosteriorContext) -> Iterator[Finding]:
    if context.sample.discarded_inits:
        message = (
            "The run that started from `sampler.inits` diverged or mixed slowly, so the sampler ran again from its own "
            "initial values, and these draws come from that run. They do not show that chains started at "
            "`sampler.inits` reach the same estimates."
        )
        yield make_finding("inits_discarded", message, fields=["/sampler/inits"])


CHECK = Check(_find_discarded_inits)
