"""Initial values of a study's parameters, from estimates of its simplified study."""

import numpy as np
from scipy.special import ndtri

from goldless.arrays import Floats, iterate_chunks
from goldless.data.scales import get_level_bounds
from goldless.models.classes import CLASS_ACCURACY
from goldless.models.families.graded import Scores
from goldless.models.indexing import make_sum_matrix
from goldless.models.likelihood import RowModel
from goldless.study.study import Study

# An initial probability keeps this fraction of its range's width from each end.
_MARGIN = 1e-3
_INITIAL_SD_RANGE = (0.4, 2.5)


def expand_estimates(study: Study, estimands: Floats) -> Floats:
    """Return `theta`, given the estimands of `study.simplified` (rows, points).

    Effects start at their priors' means. The rows of the dependence and of hyperparameters are 0.
    """
    model, layout, simple = study.model, study.layout, study.simplified.layout
    theta = np.zeros((len(layout), estimands.shape[1]))
    theta[layout["prevalence"]] = estimands[simple["prevalence"]]
    for accuracy in CLASS_ACCURACY.values():
        for block_name in accuracy, f"population_{accuracy}":
            for test in layout.get_tests(block_name):
                theta[layout.get_test_rows(block_name, test)] = estimands[simple[accuracy]][test]
    theta[layout["coefficient"]] = np.array([each.prior_mean for each in model.coefficients])[:, None]
    if model.graded:
        for test, level_sizes in zip(model.graded, _estimate_level_sizes(study, estimands), strict=True):
            model.graded[test].set_scores(_fit_scores(*level_sizes), theta, layout)
        lower, upper = (bound[layout["auc"]] for bound in layout.support)
        margin = _MARGIN * (upper - lower)
        theta[layout["auc"]] = np.clip(theta[layout["auc"]], lower + margin, upper - margin)
    is_fixed = ~np.isnan(layout.fixed_values)
    theta[is_fixed] = layout.fixed_values[is_fixed, None]
    return theta


def _estimate_level_sizes(study: Study, estimands: Floats) -> list[Floats]:
    """Return each graded test's expected counts (classes, levels, points) under the simplified study."""
    dataset = study.dataset
    rows = RowModel(
        study.simplified.model, dataset.cell_population, dataset.dichotomized_patterns[dataset.cell_pattern]
    )
    cells = np.arange(len(dataset.counts))
    by_pattern = make_sum_matrix(dataset.cell_pattern, cells, dataset.counts, (len(dataset.patterns), len(cells)))
    diseased = np.empty((len(dataset.patterns), estimands.shape[1]))
    for points in iterate_chunks(estimands.shape[1], len(cells)):
        joint = rows.compute_joint_probabilities(estimands[:, points])
        diseased[:, points] = by_pattern @ (joint[0] / np.maximum(joint[0] + joint[1], 1e-300))
    expected_counts = np.array([diseased, np.maximum(dataset.pattern_counts[:, None] - diseased, 0)])
    sizes = []
    for test, family in study.model.graded.items():
        lowest, highest = (bound[dataset.patterns[:, test]] for bound in get_level_bounds(family.level_count))
        levels = np.arange(family.level_count)[:, None]
        # A missing result says nothing of the levels, and a censored one is spread evenly over its own.
        fractions = ((lowest <= levels) & (levels <= highest) & (highest - lowest < levels[-1])) / (
            highest - lowest + 1
        )
        sizes.append(fractions @ expected_counts)
    return sizes


def _fit_scores(diseased: Floats, healthy: Floats) -> Scores:
    """Fit the line between the probits of the two classes' distribution functions, weighting its central points."""
    cumulative = np.cumsum(np.array([diseased, healthy]) + 0.5 / len(healthy), axis=1)
    fractions = cumulative[:, :-1] / cumulative[:, -1:]
    probits, precisions = ndtri(fractions), fractions * (1 - fractions)
    weights = precisions.prod(axis=0) / precisions.prod(axis=0).sum(axis=0)
    means = (weights * probits).sum(axis=1)
    variances = (weights * (probits - means[:, None]) ** 2).sum(axis=1)
    sd = np.sqrt(variances[1] / variances[0]).clip(*_INITIAL_SD_RANGE)
    mean = means[1] - sd * means[0]
    # Each class locates the thresholds near its own centre. Sorting keeps the blend ascending.
    thresholds = (precisions[0] * (mean + sd * probits[0]) + precisions[1] * probits[1]) / precisions.sum(axis=0)
    return Scores(mean, sd, np.sort(thresholds, axis=0) + 1e-3 * np.arange(len(thresholds))[:, None])
