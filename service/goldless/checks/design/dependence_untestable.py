"""Reports a design in which no dependence between two tests would change the distribution of the data."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.design.identifiability import RankAnalysis
from goldless.checks.design.jacobian import Jacobian
from goldless.checks.fields import make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.parameter_roles import find_free_likelihood_rows
from goldless.data.patterns import MISSING
from goldless.models.classes import CLASSES
from goldless.models.dependence import Covariance, Structure
from goldless.models.dependence.structure import find_active_tests
from goldless.results.common import Finding
from goldless.study import Study


def _find_dependence_untestable(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if study.structure.terms:
        return
    # Three tests have degrees of freedom to spare if any is graded. Two could show dependence only through the forms
    # assumed for scores and effects.
    if len(study.dataset.tests) > 2 and study.dataset.graded_tests:
        return
    is_simplified = len(study.dataset.tests) == 2 and not study.model.is_plain
    binary = DesignContext.from_study(study.simplified) if is_simplified else context
    covariances = _find_possible_covariances(binary.study)
    if covariances and not _is_any_testable(binary.study, covariances, binary.identifiability):
        unlabelled = [j for j, name in enumerate(study.dataset.tests) if name not in study.mechanisms]
        fields = make_test_pointers(unlabelled if context.is_averaged else (), "mechanism")
        yield make_finding("dependence_untestable", _format_message(context), fields=fields)


def _format_message(context: DesignContext) -> str:
    dataset = context.study.dataset
    remedy = "Running another test would allow a check"
    if len(dataset.tests) == 3 and len(dataset.populations) == 1:
        remedy += ", as would a second population"
    if context.is_averaged:
        advice = (
            "They reflect the `mechanism` given for each test."
            if len(context.study.mechanisms) == len(dataset.tests)
            else "If the tests work on different principles, giving each test's `mechanism` narrows them."
        )
        return (
            "This design cannot show whether the tests make their errors independently, so the intervals include the "
            f"prior uncertainty about dependence. {advice} {remedy}."
        )
    message = (
        "The model assumes that the tests make their errors independently, and this design cannot check that. If two "
        f"of them work on the same principle, their accuracy may be overstated. {remedy}."
    )
    if len(dataset.tests) == 2 and len(dataset.populations) > 1 and not context.study.model.has_varying_accuracy:
        message += (
            " The model also assumes that each test has the same sensitivity and specificity in every population."
        )
    return message


def _find_possible_covariances(study: Study) -> list[tuple[Covariance, ...]]:
    """Return, for each pair of tests that were run on a common subject, the covariances that the fixed values allow."""
    has_result = (study.dataset.patterns != MISSING).astype(np.float64)
    is_paired = has_result.T @ has_result > 0
    degenerate = {name: study.model.family.find_degenerate_tests(name) for name in CLASSES}
    by_pair = (
        tuple(Covariance(pair, name) for name in CLASSES if find_active_tests(pair, degenerate[name]))
        for pair in combinations(range(len(is_paired)), 2)
        if is_paired[pair]
    )
    return [terms for terms in by_pair if terms]


def _is_any_testable(study: Study, covariances: list[tuple[Covariance, ...]], independent: RankAnalysis) -> bool:
    """Return whether any pair's `covariances` raise the rank above that of the independence model."""
    if independent.rank == independent.degrees_of_freedom or study.dataset.design.unordered.all():
        return False
    for terms in covariances:
        dependent = replace(study, structure=Structure("fixed_effect", terms))
        is_free = find_free_likelihood_rows(dependent)
        if is_free.sum() - Jacobian(dependent).compute_deficiency(is_free).nullity > independent.rank:
            return True
    return False


CHECK = Check(_find_dependence_untestable)
