"""The names of tests and parameters in findings."""

from collections.abc import Iterable, Sequence

import numpy as np

from goldless.arrays import Bools, Ints
from goldless.formatting import format_list, isolate_direction
from goldless.models.model import ACCURACIES
from goldless.study import Study


def get_accuracy_rows(study: Study, tests: Sequence[int]) -> Ints:
    """Return the rows of the sensitivity and specificity, or of the AUC, of each of `tests` in turn.

    An accuracy that is separate by population has a row for each.
    """
    layout = study.layout
    rows = [layout.get_rows()]
    for test in tests:
        for name in (*ACCURACIES, "auc"):
            base_rows = layout.get_test_rows(name, test)
            rows.append(base_rows if len(base_rows) else layout.get_test_rows(f"population_{name}", test))
    return np.concatenate(rows)


def get_accuracy_names(study: Study, tests: Sequence[int]) -> tuple[str, ...]:
    return study.layout.get_names(get_accuracy_rows(study, tests))


def get_masked_names(study: Study, mask: Bools) -> tuple[str, ...]:
    """Return the names of the layout's rows in `mask`."""
    return study.layout.get_names(np.flatnonzero(mask))


def get_display_names(study: Study) -> tuple[str, ...]:
    """Return the tests' names as a message shows them."""
    return tuple(map(isolate_direction, study.dataset.tests))


def format_tests(study: Study, tests: Iterable[int]) -> str:
    return format_list([study.dataset.tests[j] for j in tests])


def format_target(study: Study, on: str, test: int | None) -> str:
    """Return "the prevalence", or such as "the sensitivity of culture"."""
    return f"the {on}" if test is None else f"the {on} of {format_tests(study, [test])}"
