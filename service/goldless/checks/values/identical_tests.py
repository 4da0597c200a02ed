"""Reports pairs of tests with the same results. A copied column fits as two perfect tests, so no model check fails."""

from collections.abc import Iterator

import numpy as np

from goldless.arrays import Bools
from goldless.checks.base import Check
from goldless.checks.design.association import Association
from goldless.checks.design.context import DesignContext
from goldless.checks.names import get_display_names
from goldless.checks.values.acknowledgement import make_acknowledgeable_finding
from goldless.formatting import format_list
from goldless.results.common import Finding

MIN_AGREEMENTS = 15
AGREEMENTS_PER_EXCEPTION = 100


def find_identical_pairs(association: Association) -> Bools:
    """Return the symmetric mask (tests, tests). A confirmation that is run only on positives is not a copy."""
    (both, first_only), (second_only, _) = association.tables
    is_identical = (both >= MIN_AGREEMENTS) & ((first_only + second_only) * AGREEMENTS_PER_EXCEPTION <= both)
    return np.asarray(is_identical & association.is_testable)


def _find_identical_tests(context: DesignContext) -> Iterator[Finding]:
    names = get_display_names(context.study)
    pairs = np.argwhere(np.triu(find_identical_pairs(context.binary_association)))
    if not len(pairs):
        return
    (both, first_only), (second_only, _) = context.binary_association.tables.astype(np.int64)
    descriptions = [
        f"{names[j]} with {names[k]} (both positive in {both[j, k]:,} subjects, different in "
        f"{first_only[j, k] + second_only[j, k]:,})"
        for j, k in pairs
    ]
    yield make_acknowledgeable_finding(
        context.study,
        "identical_tests",
        f"These tests agree on all or almost all subjects: {format_list(descriptions)}. The model takes that for "
        "near-perfect accuracy, and judges the other tests against them.",
        "If one is a copy or a recoding of the other, remove it.",
        np.unique(pairs).tolist(),
    )


CHECK = Check(_find_identical_tests)
