"""Reports a numeric covariate whose effect is not linear in the log odds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import eval_legendre

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.counts import compute_mid_ranks
from goldless.checks.fields import make_effect_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_target
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.residuals import compute_tails
from goldless.checks.posterior.score_test import ScoredRows
from goldless.formatting import format_list, isolate_direction
from goldless.models.classes import CLASSES
from goldless.models.model import ACCURACIES
from goldless.models.predictors import Coefficient
from goldless.results.common import Finding

_SIGNIFICANCE_LEVEL = 0.01
_DEGREES = np.array([2, 3])


def _get_test(context: PosteriorContext, coefficient: Coefficient) -> int | None:
    return None if coefficient.test is None else context.study.dataset.tests.index(coefficient.test)


def _compute_terms(context: PosteriorContext, coefficient: Coefficient, ranks: Floats, rows: ScoredRows) -> Floats:
    """Return the scores for polynomials in the covariate's rank, which no extreme value can dominate."""
    model = context.study.model
    if (test := _get_test(context, coefficient)) is None:
        residuals = rows.membership[0] - model.compute_prevalence(context.centre, rows.subjects)[:, 0]
    else:
        index = ACCURACIES.index(coefficient.on)
        tails = compute_tails(model, rows.subjects, rows.patterns, context.centre, CLASSES[index], test)
        residuals = rows.membership[index] * np.subtract(*tails)
    return np.asarray(residuals[:, None] * eval_legendre(_DEGREES, 2 * ranks[rows.cells, None] - 1))


def _find_nonlinear_effects(context: PosteriorContext) -> Iterator[Finding]:
    study, dataset = context.study, context.study.dataset
    p_values: dict[int, tuple[float, str]] = {}
    for row, coefficient in zip(study.layout.get_rows("coefficient").tolist(), study.model.coefficients, strict=True):
        if coefficient.level is None and len(np.unique(values := dataset.covariates[coefficient.covariate])) > 2:
            compute_terms = partial(_compute_terms, context, coefficient, compute_mid_ranks(values, dataset.counts))
            if result := context.score_test.run(compute_terms):
                target = format_target(study, coefficient.on, _get_test(context, coefficient))
                p_values[row] = result.p_value, f"{isolate_direction(coefficient.covariate)} on {target}"
    if failed := {
        row: text for row, (p_value, text) in p_values.items() if p_value * len(p_values) < _SIGNIFICANCE_LEVEL
    }:
        message = (
            f"The effect of {format_list(failed.values())} is not linear in the log odds, so one odds ratio misstates "
            "it, and the fitted curve is biased. Transform the covariate, or divide it into categories."
        )
        yield make_finding(
            "nonlinear_effect", message, study.layout.get_names(failed), fields=make_effect_pointers(study, failed)
        )


CHECK = Check(_find_nonlinear_effects, skip_after_error=True)
