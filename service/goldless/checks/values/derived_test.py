"""Reports a test that was computed from others: a negated copy, or their OR, AND or k-of-n rule."""

from collections.abc import Iterator

import numpy as np

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.names import get_display_names
from goldless.checks.values.acknowledgement import make_acknowledgeable_finding
from goldless.checks.values.identical_tests import AGREEMENTS_PER_EXCEPTION, MIN_AGREEMENTS, find_identical_pairs
from goldless.checks.values.rule_search import Derivation, find_derivations
from goldless.formatting import MAX_LISTED, format_count, format_list
from goldless.results.common import Finding


def _find_derived_tests(context: DesignContext) -> Iterator[Finding]:
    association, dataset = context.binary_association, context.binary_dataset
    names = get_display_names(context.study)
    (both, first_only), (second_only, neither) = association.tables
    opposites = np.minimum(first_only, second_only)
    is_negated = (opposites >= MIN_AGREEMENTS) & ((both + neither) * AGREEMENTS_PER_EXCEPTION <= opposites)
    is_negated &= association.is_testable
    pairs = np.argwhere(np.triu(is_negated))
    # Any rule that reproduces a copied test is explained by its copy.
    is_copied = (is_negated | find_identical_pairs(association)).any(axis=1)
    targets = [j for j in context.study.model.binary_tests if not is_copied[j]]
    derivations = list(find_derivations(dataset, targets))
    problems = [
        *(f"{names[k]} is the opposite of {names[j]} in all or almost all subjects." for j, k in pairs),
        *(_format_derivation(derivation, names) for derivation in derivations),
    ]
    if problems:
        yield make_acknowledgeable_finding(
            context.study,
            "derived_test",
            f"{' '.join(problems[:MAX_LISTED])} Separate tests would be unlikely to match so closely. The model takes "
            "a column that was computed from others for a near-perfect test, and judges the other tests against it.",
            "Remove a column that is an interpretation or a combination of other results.",
            sorted({*pairs.ravel().tolist(), *(derivation.target for derivation in derivations)}),
        )


def _format_derivation(derivation: Derivation, names: tuple[str, ...]) -> str:
    inputs = [f"{names[j]} (reversed)" if j in derivation.negated_inputs else names[j] for j in derivation.inputs]
    exceptions = format_count(derivation.exception_count, "exception") if derivation.exception_count else "no exception"
    return (
        f"{names[derivation.target]} is positive exactly when {derivation.quantifier} of the results of "
        f"{format_list(inputs)} are positive, with {exceptions} in {format_count(derivation.subject_count, 'subject')}."
    )


CHECK = Check(_find_derived_tests)
