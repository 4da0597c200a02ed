"""Reports a design that has full rank only through a prior on an accuracy that is no better than chance.

A test's rate of positives lies between its sensitivity and 1 - specificity. A prior on the wrong side of that rate adds
to the rank at a generic point, but for these data it pushes the two classes together.
"""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.design.identifiability import compute_deficiency_with_priors
from goldless.checks.design.informative_priors import compare_priors_with_chance, has_known_accuracy
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.fields import make_prior_pointers
from goldless.checks.findings import make_finding
from goldless.formatting import format_list, format_percent
from goldless.results.common import Finding

# In standard deviations above chance. One prior that is clearly above it tolerates others that are slightly below.
_CLEARLY_ABOVE = 1.0
_CLEARLY_BELOW = -1.28


def _find_contradicted_priors(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if (
        context.identifiability.is_full_rank
        or study.model.has_varying_accuracy
        or any(prior.is_informative for prior in study.priors.prevalence)
        or any(has_known_accuracy(study, test) for test in range(len(study.dataset.tests)))
    ):
        return
    comparisons = compare_priors_with_chance(study)
    limit = _CLEARLY_BELOW if any(each.z_score > _CLEARLY_ABOVE for each in comparisons) else 0.0
    contradicted = [each for each in comparisons if each.z_score < limit]
    rows = [each.row for each in contradicted]
    if not contradicted or not compute_deficiency_with_priors(study, Jacobian(study), unknown_rows=rows).nullity:
        return
    names = study.layout.get_names(rows)
    descriptions = [
        f"{name} (prior mean {format_percent(each.prior.mean, 0)}, by chance {format_percent(each.chance.mean, 0)})"
        for name, each in zip(names, contradicted, strict=True)
    ]
    message = (
        f"This design relies on the priors, and these are no better than chance: {format_list(descriptions)}. A "
        "sensitivity must be above the test's rate of positives, and a specificity above its rate of negatives. Check "
        "that the priors suit these subjects, or give informative priors on both accuracies of one test."
    )
    yield make_finding("not_identified", message, names, fields=make_prior_pointers(study, names))


CHECK = Check(_find_contradicted_priors, skip_after_error=True)
