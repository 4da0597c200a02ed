"""Reports a test that is never positive without another, as when untested subjects were recorded as negative."""

from collections.abc import Iterator

import numpy as np

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.findings import make_finding
from goldless.checks.names import get_accuracy_names, get_display_names
from goldless.checks.values.identical_tests import find_identical_pairs
from goldless.formatting import format_list
from goldless.results.common import Finding

_MIN_DOUBLE_POSITIVES = 100


def _find_nested_results(context: DesignContext) -> Iterator[Finding]:
    association, names = context.binary_association, get_display_names(context.study)
    (both, first_only), (_, neither) = association.tables.astype(np.int64)
    # Without a double negative, no untested subject can have been recorded as negative.
    is_nested = (both >= _MIN_DOUBLE_POSITIVES) & (first_only == 0) & (neither > 0)
    pairs = np.argwhere(is_nested & association.is_testable & ~find_identical_pairs(association))
    if not len(pairs):
        return
    descriptions = [
        f"{names[j]} is never positive when {names[k]} is negative (both are positive in {both[j, k]:,} subjects)"
        for j, k in pairs
    ]
    message = (
        f"{format_list(descriptions)}. Was one test run only when the other was positive, with the untested subjects "
        "recorded as negative? If so, the estimates are biased: record those results as missing, and run the job "
        "again. If every result was measured, no change is needed."
    )
    parameters = get_accuracy_names(context.study, np.unique(pairs).tolist())
    yield make_finding("nested_results", message, parameters, fields=["/data"])


CHECK = Check(_find_nested_results)
