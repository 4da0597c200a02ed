"""Reports tests that gave every subject the same result."""

from collections.abc import Iterator

import numpy as np

from goldless.checks.base import Check
from goldless.checks.design.context import DesignContext
from goldless.checks.fields import make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.results.common import Finding


def find_constant_tests(dataset: Dataset) -> list[int]:
    return [j for j, codes in enumerate(dataset.patterns.T) if len(np.unique(codes[codes != MISSING])) == 1]


def _report_constant_tests(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if tests := find_constant_tests(study.dataset):
        message = (
            f"Every subject had the same result on {format_tests(study, tests)}, which therefore did not distinguish "
            "diseased from healthy subjects. Check the coding and the cut-off, or remove a test that failed."
        )
        yield make_finding("constant_test", message, get_accuracy_names(study, tests), fields=make_test_pointers(tests))


CHECK = Check(_report_constant_tests)
