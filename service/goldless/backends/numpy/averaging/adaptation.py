"""Chooses the moves, and adapts the metric and the step sizes between warm-up windows."""

from collections.abc import Sequence

import numpy as np

from goldless.arrays import Ints
from goldless.backends.numpy.averaging.hamiltonian import Metric
from goldless.backends.numpy.averaging.posterior import Posterior, State
from goldless.backends.numpy.averaging.ridge_fitting import MAX_RIDGE_TESTS
from goldless.backends.numpy.averaging.transitions import JUMP, POOLING, REASSIGN, RESCALE, STRENGTH, TRAJECTORY, Chain
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING

_TARGET_ACCEPTANCE = 0.78
_CAREFUL_TARGET_ACCEPTANCE = 0.9
_RANDOM_WALK_ACCEPTANCE = 0.44
# The longest trajectory spans this many marginal standard deviations of the widest coordinate.
_TRAJECTORY_LENGTH = 2.5
_STEP_COUNT_RANGE = (4, 200)
# Added to the curvature of a bounded coordinate, so that a step is shorter than its range even where it is flat.
_BOUNDED_CURVATURE = 16.0
_LOGIT_CURVATURE = 0.05
# A strength's curvature is shrunk towards that of its class, with the weight of this many trajectories.
_SHRINKAGE_WEIGHT = 10.0


def make_schedule(posterior: Posterior, dataset: Dataset, is_warmup: bool) -> Ints:
    """Return the moves of one sweep.

    The structure of many tests takes many moves to find, but once found its changes hardly affect the estimands.
    Where most results are missing, the data never determine it, and it limits the mixing throughout.
    """
    test_count = len(dataset.tests)
    if test_count <= MAX_RIDGE_TESTS:
        structure_moves = [*[REASSIGN, REASSIGN, JUMP] * 4, STRENGTH]
    else:
        is_sparse = (dataset.patterns == MISSING).mean() > 0.5
        structure_moves = [REASSIGN] * (test_count // 2 if is_warmup or is_sparse else 3)
    return np.array([TRAJECTORY, *structure_moves, *[POOLING, RESCALE] * 2 * posterior.is_pooled])


class MetricAdapter:
    def __init__(self, states: State, subject_count: int, careful: bool) -> None:
        self._target_acceptance = _CAREFUL_TARGET_ACCEPTANCE if careful else _TARGET_ACCEPTANCE
        self._step_size, self.rescale_step = 0.3, 0.2
        self._strength_count, logit_count = states.strength[0].size, states.logits.shape[1]
        self._curvatures = np.tile(2 / (states.continuous.var(axis=0) + 1e-30), (2, 1))
        self._curvatures[:, : self._strength_count] = 0.2 * subject_count
        self._floor = np.repeat(
            [_BOUNDED_CURVATURE, _LOGIT_CURVATURE], [states.continuous.shape[1] - logit_count, logit_count]
        )

    def update(self, chains: Sequence[Chain]) -> None:
        """Learn from the chains' statistics, and reset those."""
        proposed, accepted = np.sum([chain.statistics for chain in chains], axis=0)
        acceptance = accepted / np.maximum(proposed, 1)
        self._step_size *= np.exp(1.5 * (acceptance[TRAJECTORY] - self._target_acceptance))
        self.rescale_step *= np.exp(3 * (acceptance[RESCALE] - _RANDOM_WALK_ACCEPTANCE))

        sums, counts = np.sum([chain.integrator.squared_gradients for chain in chains], axis=0)
        strengths = np.s_[:, : self._strength_count]
        class_sums, class_counts, previous = (a[strengths].reshape(2, 2, -1) for a in (sums, counts, self._curvatures))
        by_class = (class_sums.sum(axis=2) + previous.mean(axis=2)) / (class_counts.sum(axis=2) + 1)
        self._curvatures[strengths] = np.repeat(by_class, previous.shape[2], axis=1)
        weights = np.where(np.arange(sums.shape[1]) < self._strength_count, _SHRINKAGE_WEIGHT, 1e-3)
        self._curvatures = (sums + weights * self._curvatures) / (counts + weights)
        for chain in chains:
            chain.statistics[:] = chain.integrator.squared_gradients[:] = 0

    def make_metric(self, states: State) -> Metric:
        curvatures = self._curvatures + self._floor
        first = self._strength_count + states.pooling.shape[1]
        own_curvatures = curvatures[0, first : first + states.coordinates.shape[1]]
        width = (states.coordinates.std(axis=0) * np.sqrt(own_curvatures)).max(initial=1)
        max_steps = np.clip(_TRAJECTORY_LENGTH * width / self._step_size, *_STEP_COUNT_RANGE)
        return Metric(curvatures, float(self._step_size), int(max_steps))
