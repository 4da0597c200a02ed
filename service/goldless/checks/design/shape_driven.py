"""Reports a design that only an assumed functional form identifies: that of the scores, or of a logistic curve."""

from collections.abc import Iterator

from goldless.checks.base import Check
from goldless.checks.counts import count_tested
from goldless.checks.design.context import DesignContext
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.results.common import Finding

# With 300 results, the check of the shape misses most skewed classes, whose estimates are far outside their intervals.
_MIN_NORMAL_RESULTS = 500


def _find_shape_driven(context: DesignContext) -> Iterator[Finding]:
    study = context.study
    if not context.is_shape_driven:
        return
    assumption = "the logistic form of the effects"
    if graded_tests := study.dataset.graded_tests:
        assumption = f"the distribution that the model assumes for {format_tests(study, graded_tests)}"
    message = (
        f"This design separates diseased from healthy subjects only through {assumption}. A small departure from that "
        "can bias the estimates, and yet pass every check. Run another test, add a population whose prevalence differs "
        "clearly, or give informative priors."
    )
    names = get_accuracy_names(study, range(len(study.dataset.tests)))
    case = "checked"
    sizes = dict(zip(study.dataset.tests, count_tested(study.dataset).sum(axis=0), strict=True))
    if any(
        scale.distribution == "normal" and sizes[name] < _MIN_NORMAL_RESULTS
        for name, scale in study.dataset.scales.items()
    ):
        message += f" Checking that the classes are normal takes at least {_MIN_NORMAL_RESULTS} results."
        case = "unverifiable"
    yield make_finding("shape_driven", message, names, case=case, fields=["/tests", "/priors"])


CHECK = Check(_find_shape_driven, skip_after_error=True)
