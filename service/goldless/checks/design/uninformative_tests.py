"""Reports a design that has full rank only through tests that are constant or unrelated to the others.

Such a test adds to the rank at a generic point, but not at the point that the data indicate.
"""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.design.constant_test import find_constant_tests
from goldless.checks.design.context import DesignContext
from goldless.checks.design.identifiability import compute_deficiency_with_priors
from goldless.checks.design.informative_priors import do_priors_define_classes, has_known_accuracy
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.fields import make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_masked_names
from goldless.formatting import format_list
from goldless.results.common import Finding


def _find_uninformative_tests(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    unrelated = set.intersection(*(set(each.unrelated_tests) for each in context.associations))
    candidates = sorted({*find_constant_tests(study.dataset), *unrelated})
    tests = [test for test in candidates if not has_known_accuracy(study, test)]
    if not tests or do_priors_define_classes(study):
        return
    deficiency = compute_deficiency_with_priors(study, Jacobian(study, ignored_tests=tests), tests)
    if deficiency.nullity:
        names = get_masked_names(study, deficiency.undetermined)
        message = (
            f"The results of {format_tests(study, tests)} are not associated with those of the other tests, and the "
            f"others alone cannot determine {format_list(names)}. Check those results; then test more subjects, add "
            "a test or a population with a different prevalence, or give informative priors on the accuracy of "
            "another test."
        )
        yield make_finding("not_identified", message, names, fields=[*make_test_pointers(tests), "/priors"])


CHECK = Check(_find_uninformative_tests, skip_after_error=True)
