"""Reports a graded test whose results do not have the assumed shape, by Neyman's (1937) smooth test in each class."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from scipy.special import eval_hermitenorm, ndtri

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.fields import make_pointer
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.free_shapes import compare_with_free_shapes
from goldless.checks.posterior.poor_fit import can_misfit_bias_estimates
from goldless.checks.posterior.residuals import compute_tails
from goldless.checks.posterior.score_test import ScoredRows, ScoreResult
from goldless.formatting import format_p_clause
from goldless.models.classes import CLASSES
from goldless.quadrature import compute_normal_density
from goldless.results.common import Finding
from goldless.study import Study

# Shapes that bias the estimates are hard to detect, so this level withholds more sound studies than other checks do.
_SIGNIFICANCE_LEVEL = 0.025
# Where the shape is all that identifies the classes, even doubt about it leaves no basis for them.
_SHAPE_DRIVEN_SIGNIFICANCE_LEVEL = 0.05
# Those of skewness and kurtosis. The mean and the standard deviation account for the first two.
_DEGREES = np.array([3, 4])
_MIN_PROBABILITY = 1e-12
_REMEDIES = {
    "distribution": "Transform the values, as by a logarithm; or, with other tests, set `distribution` to binormal.",
    "levels": "Check the order of `levels`; then merge them into three, which need no assumed shape.",
    "type": "Analyse the test at one cut-off, or as an ordinal test of three levels, which need no assumed shape.",
}
"""By the key of the test's entry that the remedy changes."""


def _compute_terms(context: PosteriorContext, tests: Iterable[int], rows: ScoredRows) -> Floats:
    """Return the means of Hermite polynomials over the standardized scores that each result spans in each class."""
    model, terms = context.study.model, []
    for test in tests:
        for class_name, membership in zip(CLASSES, rows.membership, strict=True):
            below, above = compute_tails(model, rows.subjects, rows.patterns, context.centre, class_name, test)
            lower, upper = ndtri(np.clip([below, 1 - above], _MIN_PROBABILITY**2, 1 - _MIN_PROBABILITY))[..., None]
            start, end = (
                compute_normal_density(each) * eval_hermitenorm(_DEGREES - 1, each) for each in (lower, upper)
            )
            terms.append((membership / np.maximum(1 - below - above, _MIN_PROBABILITY))[:, None] * (start - end))
    return np.hstack(terms)


def _find_shape_misfits(context: PosteriorContext) -> Iterator[Finding]:
    study = context.study

    def run_test(tests: Iterable[int]) -> ScoreResult | None:
        return context.score_test.run(partial(_compute_terms, context, tests))

    results = {test: result for test in study.model.graded if (result := run_test([test]))}
    if not results:
        return
    ranked = sorted(results, key=lambda test: results[test].p_value)
    # Tests of one kind tend to have the same shape, which they show more clearly together.
    joint = run_test(results) or results[ranked[0]]
    overall = min(filter(None, [joint, compare_with_free_shapes(context)]), key=lambda result: result.p_value)
    p_value = min(overall.p_value, results[ranked[0]].p_value * len(results))
    level = _SHAPE_DRIVEN_SIGNIFICANCE_LEVEL if context.is_shape_driven else _SIGNIFICANCE_LEVEL
    if p_value >= level:
        return
    tests = [test for test in ranked if test == ranked[0] or results[test].p_value < level]
    keys = {test: _get_remedy_key(study, test) for test in tests}
    remedies = dict.fromkeys(_REMEDIES[key] for key in keys.values())
    is_biased = can_misfit_bias_estimates(study, context.theta, max(overall.excess, joint.excess))
    consequence = "can bias every estimate" if is_biased else "is too small to bias the estimates"
    message = (
        f"The results of {format_tests(study, tests)} do not have the distribution that the model assumes "
        f"({format_p_clause(p_value)}), and the difference {consequence}. {' '.join(remedies)}"
    )
    fields = [make_pointer("tests", test, key) for test, key in keys.items()]
    yield make_finding(
        "shape_misfit",
        message,
        get_accuracy_names(study, tests),
        case="biased" if is_biased else "minor",
        fields=fields,
    )


def _get_remedy_key(study: Study, test: int) -> str:
    scale = study.dataset.scales[study.dataset.tests[test]]
    return "distribution" if scale.distribution == "normal" else "levels" if scale.type == "ordinal" else "type"


CHECK = Check(_find_shape_misfits)
