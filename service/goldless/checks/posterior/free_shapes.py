"""The likelihood ratio test of the graded tests' assumed shapes, against any distribution of the levels in each class.

It has far more power than a score test against heavy tails, which the fitted model takes for subjects of the other
class. The alternative is fitted by EM, which needs independent tests with constant accuracies.
"""

import numpy as np
from scipy.special import chdtrc, expit, logit

from goldless.arrays import TINY, Floats
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.projection import drop_dependence
from goldless.checks.posterior.residuals import compute_membership
from goldless.checks.posterior.score_test import ScoreResult
from goldless.data.scales import get_level_bounds
from goldless.models.classes import CLASS_ACCURACY, CLASSES
from goldless.study import Study

_MAX_ITERATIONS = 100
_TOLERANCE = 0.01
# EM cannot move a probability away from 0, so it starts with some doubt about every subject's class.
_MIN_INITIAL_MEMBERSHIP = 0.02


def compare_with_free_shapes(context: PosteriorContext) -> ScoreResult | None:
    """Return None if the alternative does not contain the model at its centre, or is not identified."""
    study, independent = context.study, context.study.independent
    if study.model.has_varying_accuracy or study.structure.terms or context.is_shape_driven:
        return None
    centre = drop_dependence(study, context.centre)
    log_likelihood = float(independent.likelihood.compute_log_likelihood(centre)[0])
    if study.is_averaged and not np.isclose(
        study.likelihood.compute_log_likelihood(context.centre)[0], log_likelihood, rtol=1e-9
    ):
        return None
    graded = study.model.graded.values()
    degrees_of_freedom = sum(2 * (family.level_count - 1) - len(family.parameters) for family in graded)
    if degrees_of_freedom <= 0:
        return None
    # The centre is not the model's own maximum, above all under informative priors.
    statistic = 2 * (_maximize_likelihood(independent, centre) - log_likelihood) - context.score_test.centre_statistic
    return ScoreResult(float(chdtrc(degrees_of_freedom, max(statistic, 0))), statistic - degrees_of_freedom)


def _maximize_likelihood(study: Study, centre: Floats) -> float:
    """Fit every test's level probabilities in each class, and a common shift of the prevalences' log odds."""
    model, layout, patterns, counts = study.model, study.layout, study.dataset.cell_results, study.dataset.counts
    prevalence = model.compute_prevalence(centre, study.subjects)[:, 0]
    is_free = np.isnan(layout.fixed_values[layout["prevalence"]])[study.subjects.population]
    diseased = compute_membership(model, study.subjects, patterns, centre)[0].clip(
        _MIN_INITIAL_MEMBERSHIP, 1 - _MIN_INITIAL_MEMBERSHIP
    )
    exceedances = [model.get_positive_probability(centre, name)[:, 0] for name in CLASSES]
    levels = [
        [np.maximum(-np.diff(each[rows], prepend=1, append=0), TINY) for rows in model.threshold_rows]
        for each in exceedances
    ]
    fixed = {(each.block_name, each.test) for each in layout.parameters if each.prior.fixed is not None}
    spans = [_make_spans(level_count) for level_count in model.level_counts]
    codes = [column % len(span) for column, span in zip(patterns.T.astype(np.int64), spans, strict=True)]
    log_likelihood = -np.inf
    for _ in range(_MAX_ITERATIONS):
        joint = np.array([prevalence, 1 - prevalence])
        for name, own_levels, membership, probability in zip(
            CLASSES, levels, (diseased, 1 - diseased), joint, strict=True
        ):
            for test, (span, code) in enumerate(zip(spans, codes, strict=True)):
                if (CLASS_ACCURACY[name], test) not in fixed:
                    code_counts = np.bincount(code, counts * membership, len(span))
                    sizes = own_levels[test] * ((code_counts / (span @ own_levels[test])) @ span)
                    own_levels[test] = np.maximum(sizes / sizes.sum(), TINY)
                probability *= (span @ own_levels[test])[code]
        total = np.maximum(joint.sum(axis=0), TINY)
        diseased, previous, log_likelihood = joint[0] / total, log_likelihood, float(counts @ np.log(total))
        if abs(log_likelihood - previous) < _TOLERANCE:
            break
        step = (
            (counts * is_free)
            @ (diseased - prevalence)
            / max((counts * is_free) @ (prevalence * (1 - prevalence)), 1.0)
        )
        prevalence = expit(logit(prevalence) + is_free * step)
    return log_likelihood


def _make_spans(level_count: int) -> Floats:
    """Return 1 where a result's code includes a level: (codes, levels). The last code is that of a missing result."""
    lowest, highest = (bound[:, None] for bound in get_level_bounds(level_count))
    return ((lowest <= np.arange(level_count)) & (np.arange(level_count) <= highest)).astype(np.float64)
