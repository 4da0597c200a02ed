"""Reports tests that are not associated with each other."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.design.informative_priors import do_priors_define_classes
from goldless.checks.findings import make_finding
from goldless.checks.names import get_masked_names
from goldless.checks.parameter_roles import find_free_likelihood_rows
from goldless.results.common import Finding


def _find_no_latent_classes(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if all(each.is_absent for each in context.associations) and not do_priors_define_classes(study):
        message = (
            "No two tests agree more than they would by chance, so the results do not separate diseased from healthy "
            "subjects. Check that each row's results belong to one subject and that the tests detect the same "
            "condition. If they do, the study has too few diseased or too few healthy subjects: test more, or give "
            "informative priors on both the sensitivity and the specificity of one test."
        )
        names = get_masked_names(study, find_free_likelihood_rows(study))
        yield make_finding("no_latent_classes", message, names, fields=["/data", "/priors"])


CHECK = Check(_find_no_latent_classes)
