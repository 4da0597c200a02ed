"""End bins that are too wide for a rare class, since the bins are chosen without knowing the prevalence."""

from collections.abc import Iterator, Sequence

from goldless.checks.fields import make_test_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.data.scales import ContinuousScale
from goldless.results.common import Finding
from goldless.results.estimates import Estimates
from goldless.results.roc import HistogramBin
from goldless.study import Study

# A bin with a larger fraction of the results is a tie or a censored end, which no cut-off can divide.
_MAX_BIN_FRACTION = 1 / 6
_MIN_CLASS_FRACTION = 0.5
_MIN_MISCLASSIFIED_FRACTION = 0.25
_MIN_MISCLASSIFIED_COUNT = 5


def iterate_coarse_bins(study: Study, estimates: Estimates) -> Iterator[tuple[int, int, str]]:
    """Yield the test, level and label of each end bin with most of one class, and many subjects of the other."""
    for name, entry in estimates.tests.items():
        if (histogram := entry.histogram) and isinstance(study.dataset.scales[name], ContinuousScale):
            test = study.dataset.tests.index(name)
            yield from ((test, level, histogram[level].label) for level in _find_coarse_levels(histogram))


def _find_coarse_levels(histogram: Sequence[HistogramBin]) -> Iterator[int]:
    diseased, healthy = [each.diseased for each in histogram], [each.healthy for each in histogram]
    for level, correct, misclassified in (0, healthy, diseased), (len(histogram) - 1, diseased, healthy):
        size = correct[level] + misclassified[level]
        if (
            size <= _MAX_BIN_FRACTION * (sum(diseased) + sum(healthy))
            and correct[level] >= _MIN_CLASS_FRACTION * sum(correct)
            and misclassified[level] >= max(_MIN_MISCLASSIFIED_FRACTION * size, _MIN_MISCLASSIFIED_COUNT)
        ):
            yield level


def check_coarse_bins(study: Study, estimates: Estimates) -> Iterator[Finding]:
    for test, level, label in iterate_coarse_bins(study, estimates):
        message = (
            f"Most of the {'diseased' if level else 'healthy'} have a result of {format_tests(study, [test])} in one "
            f"bin ({label}), together with many of the {'healthy' if level else 'diseased'}. The best cut-off may lie "
            "inside that bin, and all its values get the same prediction. Unless its values are equal or censored, "
            "add several `cutoffs` inside it, and send the original results again."
        )
        names = get_accuracy_names(study, [test])
        yield make_finding("coarse_bins", message, names, fields=make_test_pointers([test], "cutoffs"))
