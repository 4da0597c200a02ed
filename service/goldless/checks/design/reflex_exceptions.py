"""Reports a design that has full rank only through a few exceptions to a reflex testing algorithm."""

from collections.abc import Iterator
from dataclasses import replace

from goldless.checks.base import Check
from goldless.checks.design.association import MIN_REFLEX_EXCEPTIONS
from goldless.checks.design.context import DesignContext
from goldless.checks.design.remedies import format_remedies
from goldless.checks.fields import make_prior_pointers
from goldless.checks.findings import make_finding
from goldless.formatting import format_list
from goldless.results.common import Finding

_MAX_EXCEPTION_FRACTION = 0.1


def _find_reflex_exceptions(context: DesignContext) -> Iterator[Finding]:
    dataset = context.study.dataset
    strata = dataset.design.strata
    is_exception = (strata.run.any(axis=1) & (strata.fraction < _MAX_EXCEPTION_FRACTION))[dataset.design.cell_stratum]
    exception_count = int(dataset.counts[is_exception].sum())
    if not 0 < exception_count < MIN_REFLEX_EXCEPTIONS:
        return
    without_exceptions = replace(context.study, dataset=dataset.with_counts(dataset.counts * ~is_exception))
    identifiability = DesignContext.from_study(without_exceptions).identifiability
    if not identifiability.identified:
        message = (
            f"Some tests were run according to the results of others, and only {exception_count} of the subjects "
            f"depart from that rule: too few to determine {format_list(identifiability.unresolved)}. "
            f"{format_remedies(identifiability.remedies)}"
        )
        fields = make_prior_pointers(context.study, identifiability.unresolved)
        yield make_finding("not_identified", message, identifiability.unresolved, fields=fields)


CHECK = Check(_find_reflex_exceptions, skip_after_error=True)
