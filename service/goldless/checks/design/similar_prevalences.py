"""Reports a design that needs prevalences to differ (Hui and Walter 1980), where the results suggest they do not."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.design.identifiability import compute_deficiency_with_priors
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.findings import make_finding
from goldless.checks.names import get_masked_names
from goldless.checks.parameter_roles import find_free_likelihood_rows
from goldless.results.common import Finding


def _find_similar_prevalences(context: DesignContext) -> Iterator[Finding]:
    study, identifiability = context.study, context.identifiability
    has_covariates = bool(study.model.prevalence_predictor.coefficients)
    if (
        not identifiability.identified
        or not (has_covariates or len(study.dataset.populations) > 1)
        or context.does_prevalence_vary
    ):
        return
    jacobian = Jacobian(study, equal_prevalences=True)
    without_priors = jacobian.compute_deficiency(find_free_likelihood_rows(study))
    with_priors = compute_deficiency_with_priors(study, jacobian)
    problem = (
        "This design needs populations whose prevalences differ, but every test is positive about as often in each."
    )
    if has_covariates:
        problem = (
            "This design needs a prevalence that varies, but every test is positive about as often in each population "
            "and at each value of the covariates."
        )
    if with_priors.nullity:
        message = (
            f"{problem} Add a population with a clearly higher or lower prevalence, run another test, or give "
            "informative priors on the sensitivity and specificity of one test."
        )
        names = get_masked_names(study, with_priors.undetermined)
        yield make_finding("similar_prevalences", message, names, case="unidentified", fields=["/data", "/priors"])
    elif without_priors.nullity > identifiability.parameters - identifiability.rank:
        message = f"{problem} The estimates depend on the informative priors instead, so report their source."
        names = get_masked_names(study, without_priors.undetermined)
        yield make_finding("similar_prevalences", message, names, case="identified_by_priors", fields=["/priors"])


CHECK = Check(_find_similar_prevalences)
