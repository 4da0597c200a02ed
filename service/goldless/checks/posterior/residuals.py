"""Residuals of results within a class, for tests of any kind."""

import numpy as np

from goldless.arrays import TINY, Floats, Patterns
from goldless.data.patterns import MISSING
from goldless.data.scales import get_level_bounds
from goldless.data.subjects import Subjects
from goldless.models.classes import CLASSES, ClassName
from goldless.models.likelihood import compute_joint_probabilities
from goldless.models.model import Model


def compute_membership(model: Model, subjects: Subjects, patterns: Patterns, point: Floats) -> Floats:
    """Return each row's probability of belonging to each class, given its results: (classes, rows)."""
    joint = np.hstack(compute_joint_probabilities(model, subjects, patterns, point)).T
    return np.asarray(joint / np.maximum(joint.sum(axis=0), TINY))


def compute_tails(
    model: Model, subjects: Subjects, patterns: Patterns, point: Floats, class_name: ClassName, test: int
) -> tuple[Floats, Floats]:
    """Return the probabilities in the class of a result below, and above, each row's. Both are 0 if it is missing."""
    exceedances, rows = model.compute_exceedances(point, class_name, subjects, test)[..., 0], np.arange(len(patterns))
    lowest, highest = (bound[patterns[:, test]] for bound in get_level_bounds(model.level_counts[test]))
    last = len(exceedances) - 1
    below = np.where(lowest > 0, 1 - exceedances[lowest - 1, rows], 0)
    return below, np.where(highest <= last, exceedances[np.minimum(highest, last), rows], 0)


def compute_residuals(
    model: Model, subjects: Subjects, patterns: Patterns, point: Floats, class_name: ClassName
) -> Floats:
    """Return the probability-scale residuals (Li and Shepherd 2012), which are 0 if missing: (rows, tests).

    Each is the score for a shift in the test's log odds. For a binary test, it is the result minus its probability.
    """
    positive = model.get_positive_probability(point, class_name)[: patterns.shape[1], 0]
    residuals = (patterns - positive) * (patterns != MISSING)
    for test in {*model.graded, *model.accuracy_predictors[class_name]}:
        residuals[:, test] = np.subtract(*compute_tails(model, subjects, patterns, point, class_name, test))
    return np.asarray(residuals)


def compute_residual_sds(model: Model, point: Floats) -> Floats:
    """Return the standard deviation of each test's residual at the base values: (classes, tests)."""
    exceedances = [model.get_positive_probability(point, name)[:, 0] for name in CLASSES]
    cubes = [
        [(np.diff(each[rows], prepend=1, append=0) ** 3).sum() for rows in model.threshold_rows] for each in exceedances
    ]
    return np.asarray(np.sqrt(np.maximum(1 + np.array(cubes), 0) / 3))
