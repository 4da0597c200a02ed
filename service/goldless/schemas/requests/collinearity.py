"""Finds coefficients that the data cannot separate."""

from collections.abc import Sequence

import numpy as np

from goldless.arrays import Covariates, Floats, Ints, iterate_chunks
from goldless.models.predictors.coefficient import Coefficient

_MAX_RESIDUAL_VARIANCE = 1e-9
_MIN_WEIGHT = 1e-4


def find_collinear_coefficients(
    coefficients: Sequence[Coefficient], covariates: Covariates, groups: Ints
) -> list[Coefficient]:
    """Return the first set of coefficients whose columns are linearly dependent, given an intercept for each group.

    The last one is a combination of the others. The list is empty if the design matrix has full rank.
    """
    gram = _compute_gram_matrix(coefficients, covariates, groups)
    for count, coefficient in enumerate(coefficients):
        weights = np.linalg.solve(gram[:count, :count], gram[:count, count])
        if gram[count, count] - weights @ gram[:count, count] < _MAX_RESIDUAL_VARIANCE:
            return [
                *(coefficients[index] for index in np.flatnonzero(np.abs(weights) > _MIN_WEIGHT).tolist()),
                coefficient,
            ]
    return []


def _compute_gram_matrix(coefficients: Sequence[Coefficient], covariates: Covariates, groups: Ints) -> Floats:
    """Of the columns centred within groups, each scaled by its total sum of squares."""
    sizes = np.maximum(np.bincount(groups), 1)
    means, norms = np.empty((len(coefficients), len(sizes))), np.empty(len(coefficients))
    for index, coefficient in enumerate(coefficients):
        column = coefficient.make_column(covariates)
        means[index] = np.bincount(groups, column) / sizes
        norms[index] = np.linalg.norm(column - column.mean()) if np.ptp(column) else np.inf
    gram = np.zeros((len(coefficients), len(coefficients)))
    for rows in iterate_chunks(len(groups), 1):
        chunk = {name: values[rows] for name, values in covariates.items()}
        columns = np.array([coefficient.make_column(chunk) for coefficient in coefficients])
        columns = (columns - means[:, groups[rows]]) / norms[:, None]
        gram += columns @ columns.T
    return gram
