"""Reports tests whose Youden index (Youden 1950) is negative, which suggests reversed coding."""

from collections.abc import Iterable, Iterator

import numpy as np

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.design.constant_test import find_constant_tests
from goldless.checks.fields import make_pointer
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.checks.posterior.context import PosteriorContext
from goldless.draws.quantiles import thin_draws
from goldless.formatting import format_list
from goldless.models.classes import CLASS_ACCURACY
from goldless.results.common import Finding
from goldless.study import Study
from goldless.study.averages import compute_mean_accuracy

_MIN_PROBABILITY = 0.99
_MAX_DRAWS = 500
_CODING_CONDITIONS = {
    "binary": "positive and negative are not swapped",
    "ordinal": "`levels` run from the most negative to the most positive",
    "continuous": "`direction` gives the values that suggest disease",
}
_CODING_KEYS = {"binary": (), "ordinal": ("levels",), "continuous": ("direction",)}


def find_reversed_tests(study: Study, theta: Floats) -> Iterator[Finding]:
    is_reversed = (study.model.compute_youden(theta) < 0).mean(axis=1) > _MIN_PROBABILITY
    # The base values hold at the covariates' references, such as day 0, where a sound test may be worse than chance.
    for test in np.flatnonzero(is_reversed).tolist():
        if any(each.test == study.dataset.tests[test] for each in study.model.coefficients):
            sensitivity, specificity = (
                compute_mean_accuracy(study, thin_draws(theta, _MAX_DRAWS), each, test)
                for each in CLASS_ACCURACY.values()
            )
            is_reversed[test] = ((sensitivity + specificity).mean(axis=0) < 1).mean() > _MIN_PROBABILITY
    is_reversed[find_constant_tests(study.dataset)] = False
    if tests := np.flatnonzero(is_reversed).tolist():
        message = (
            f"The results of {format_tests(study, tests)} are more positive in the healthy than in the diseased, so "
            "their coding is probably reversed (or else that of all the other tests is). "
            f"{format_coding_advice(study, tests)}"
        )
        yield make_finding(
            "reversed_test", message, get_accuracy_names(study, tests), fields=make_coding_pointers(study, tests)
        )


def _get_type(study: Study, test: int) -> str:
    scale = study.dataset.scales.get(study.dataset.tests[test])
    return scale.type if scale else "binary"


def format_coding_advice(study: Study, tests: Iterable[int]) -> str:
    conditions = dict.fromkeys(_CODING_CONDITIONS[_get_type(study, test)] for test in tests)
    return f"Check that {format_list(conditions)}."


def make_coding_pointers(study: Study, tests: Iterable[int]) -> list[str]:
    return [make_pointer("tests", test, *_CODING_KEYS[_get_type(study, test)]) for test in tests]


CHECK = Check[PosteriorContext](lambda context: find_reversed_tests(context.study, context.theta))
