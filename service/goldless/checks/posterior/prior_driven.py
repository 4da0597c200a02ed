"""Reports prevalences, accuracies and effects that depend more on the priors than on the data.

Dependence parameters are not reported: they are often weakly identified, and matter only through these estimates.
"""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.fields import make_prior_pointers
from goldless.checks.findings import make_finding
from goldless.checks.parameter_roles import get_estimate_rows
from goldless.checks.posterior.context import PosteriorContext
from goldless.formatting import format_list
from goldless.results.common import Finding


def _find_prior_driven(context: PosteriorContext) -> Iterator[Finding]:
    estimands = set(context.study.layout.get_names(get_estimate_rows(context.study)))
    if names := [name for name, each in context.prior_influence.items() if each.prior_driven and name in estimands]:
        message = (
            f"The priors have more influence than the data on {format_list(names)}. Report the source of the priors "
            "and run the job again with other plausible ones, or test more subjects."
        )
        yield make_finding(
            "prior_driven", message, names, fields=make_prior_pointers(context.study, names) or ["/effects"]
        )


CHECK = Check(_find_prior_driven, skip_after_error=True)
