"""Reports a design whose rank is less than its number of parameters."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.design.remedies import format_remedies
from goldless.checks.fields import make_prior_pointers
from goldless.checks.findings import make_finding
from goldless.formatting import format_count, format_list
from goldless.results.common import Finding


def _find_rank_deficiency(context: DesignContext) -> Iterator[Finding]:
    identifiability = context.identifiability
    problem = (
        f"The model has {format_count(identifiability.parameters, 'free parameter')}, and this design can determine "
        f"only {identifiability.rank:,}"
    )
    if not identifiability.identified:
        message = (
            f"{problem}. Very different values of {format_list(identifiability.unresolved)} explain the results "
            f"equally well, however many subjects are tested. {format_remedies(identifiability.remedies)}"
        )
        fields = make_prior_pointers(context.study, identifiability.unresolved)
        if context.study.structure.terms:
            fields += ("/model",)
        if context.study.effects:
            fields += ("/effects",)
        yield make_finding("not_identified", message, identifiability.unresolved, fields=fields)
    elif not identifiability.is_full_rank:
        message = (
            f"{problem}, so the estimates of {format_list(identifiability.undetermined)} depend on the priors. "
            "Report the source of the priors, and run the job again with other plausible ones."
        )
        yield make_finding("prior_driven", message, identifiability.undetermined, fields=["/priors"])


CHECK = Check(_find_rank_deficiency)
