"""Linearizes the likelihood about the states that the chains have visited, for `ridge`."""

from dataclasses import replace

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.numpy.averaging.posterior import LOWER, SHAPE_A, SHAPE_B, UPPER, Cells, Posterior, State
from goldless.backends.numpy.averaging.ridge import Ridge, RidgeWorkspace
from goldless.data.dataset import Dataset
from goldless.draws.quantiles import thin_draws
from goldless.models.priors import DEFAULT_PRIOR
from goldless.study import Study

# With more tests the class of each subject is nearly known, so a change of dependence hardly moves the estimands.
MAX_RIDGE_TESTS = 12
_MAX_REGIONS = 24
_MIN_STATES_PER_REGION = 20
_MAX_GAIN_ELEMENTS = 100_000
_CLUSTERING_ITERATIONS = 6
_TARGET_DRAWS = 32
_DIFFERENCE_STEP = 1e-6
# Levenberg-Marquardt damping, as a fraction of each estimand's posterior precision.
_DAMPING = 0.05
# The ridge keeps this many conditional standard deviations from the ends of a range.
_BOUNDARY_DISTANCE = 0.25


class RidgeFitter:
    def __init__(self, study: Study, posterior: Posterior) -> None:
        self._posterior, dataset = posterior, study.dataset
        self._moved = posterior.coordinate_estimands
        self._priors = posterior.priors[self._moved]
        if len(posterior.local_populations):
            merged = Dataset.from_rows(dataset.tests, ["all"], 0, dataset.cell_results, dataset.counts)
            study = replace(study, dataset=merged, priors=replace(study.priors, prevalence=(DEFAULT_PRIOR,)))
            self._moved = np.append(self._moved - len(dataset.populations) + 1, 0)
            self._priors = np.vstack([self._priors, [1, 1, 0, 1]])
        if len(dataset.tests) > MAX_RIDGE_TESTS:
            self._moved, self._priors = self._moved[:0], self._priors[:0]
        self._study, self._cells = study, Cells.from_dataset(study.dataset)

    def make_workspace(self) -> RidgeWorkspace:
        return RidgeWorkspace(
            np.empty(len(self._study.model.estimand_rows)),
            np.empty(len(self._cells.counts) + len(self._moved)),
            np.zeros((2, len(self._posterior.coordinate_estimands) + 1)),
        )

    def fit(self, states: State) -> Ridge:
        """`states` has a leading axis, and is in random order."""
        estimands, moved, counts = states.estimands.T, self._moved, self._cells.counts
        if len(self._posterior.local_populations):
            prevalence, accuracies = np.split(estimands, [len(self._posterior.population_weights)])
            estimands = np.vstack([self._posterior.population_weights @ prevalence, accuracies])
        theta = np.vstack([estimands, *(each.reshape(len(each), -1).T for each in (states.group, states.strength))])
        target = self._study.likelihood.compute_cell_probabilities(thin_draws(theta, _TARGET_DRAWS)).mean(axis=1)

        features = np.abs(states.strength).reshape(len(states.strength), -1)
        affordable = _MAX_GAIN_ELEMENTS // (len(counts) * len(moved)) if len(moved) else 1
        labels = _cluster(features, max(min(len(features) // _MIN_STATES_PER_REGION, affordable, _MAX_REGIONS), 1))
        membership = (labels == np.arange(labels.max() + 1)[:, None]) / np.bincount(labels)[:, None]
        centres, origins = membership @ features, membership @ estimands.T
        points = theta[:, _compute_relative_distances(centres, features).argmin(axis=1)]
        points[: len(estimands)] = origins.T
        jacobians = self._differentiate(points) / target[:, None]

        values, bounds = origins[:, moved], self._priors[:, [LOWER, UPPER]].T
        concentration = np.maximum(self._priors[:, SHAPE_A] + self._priors[:, SHAPE_B] - 1, 1)
        damping = concentration / (values * (1 - values)) + _DAMPING / (estimands[moved].var(axis=1) + 1e-30)
        weighted, damping = jacobians.mT * counts, damping[:, None] * np.eye(len(moved))
        precisions = weighted @ jacobians + damping
        covariances = np.linalg.inv(precisions)
        sds, gaps = np.sqrt(np.abs(np.diagonal(covariances, axis1=1, axis2=2))), values[:, None] - bounds
        arrays = (
            centres.reshape(-1, *states.strength.shape[1:]),
            origins,
            covariances @ np.concatenate([weighted, damping], axis=2),
            np.diagonal(precisions, axis1=1, axis2=2),
            bounds + _BOUNDARY_DISTANCE * np.sign(gaps) * np.minimum(sds[:, None], np.abs(gaps)),
        )
        return Ridge(self._cells, moved, 1 / target, *(np.array(array, order="C") for array in arrays))

    def _differentiate(self, points: Floats) -> Floats:
        """Return the derivatives of the cells' probabilities: (points, cells, moved)."""
        moved = self._moved
        steps = _DIFFERENCE_STEP * np.where(points[moved] > 0.5, -1, 1)
        shifted = np.repeat(points[:, :, None], len(moved) + 1, axis=2)
        shifted[moved, :, np.arange(len(moved)) + 1] += steps
        probability = self._study.likelihood.compute_cell_probabilities(shifted.reshape(len(points), -1))
        probability = probability.reshape(-1, *shifted.shape[1:]).transpose(1, 0, 2)
        return np.asarray((probability[..., 1:] - probability[..., :1]) / steps.T[:, None])


def _compute_relative_distances(points: Floats, others: Floats) -> Floats:
    """Return the squared distances (points, others), up to a constant in each row."""
    return np.asarray((others**2).sum(axis=1) - 2 * points @ others.T)


def _cluster(points: Floats, max_count: int) -> Ints:
    """Return consecutive labels, by k-means (Lloyd 1982) from the first points."""
    centres = points[:max_count]
    for _ in range(_CLUSTERING_ITERATIONS):
        _, labels = np.unique(_compute_relative_distances(points, centres).argmin(axis=1), return_inverse=True)
        centres = (labels == np.arange(labels.max() + 1)[:, None]) @ points / np.bincount(labels)[:, None]
    return labels
