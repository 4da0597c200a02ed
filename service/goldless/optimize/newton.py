"""Saddle-free Newton's method (Dauphin et al. 2014) from many starting points at once.

The Hessian is assumed to be an arrowhead matrix: local coordinates are independent given the shared ones. One finite
difference of the gradient for each shared coordinate, and one for all the local ones, then gives all of it. If the
local coordinates form blocks, each position in a block needs a difference.
"""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.density import BlockedDensity, DifferentiableDensity

_DIFFERENCE_STEP = 1e-6
_MIN_CURVATURE = 0.1
_MAX_STEP = 1.5
_LINE_SEARCH_FACTORS = np.array([2.0, 1.0, 0.4, 0.1, 0.01])


@dataclass(frozen=True, eq=False)
class QuadraticApproximation:
    """The normal approximation at each of several points, which are the first axis here."""

    log_density: Floats
    step: Floats
    """To the approximation's mode: (points, coordinates)."""
    predicted_gain: Floats
    """In log density, from that step."""
    shared_factor: Floats
    """(points, coordinates, shared): the covariance is this times its transpose, plus the local variances."""
    local_scale: Floats
    """(points, coordinates), and 0 for the shared coordinates."""


def approximate_quadratic(density: DifferentiableDensity, x: Floats) -> QuadraticApproximation:
    dimension, point_count = x.shape
    shared = density.shared_count
    blocks = density.local_blocks if isinstance(density, BlockedDensity) else None
    columns = np.minimum(np.arange(dimension), shared) + 1
    if blocks is not None:
        columns[blocks[blocks >= 0]] += np.nonzero(blocks >= 0)[1]
    column_count = shared + 1 + (1 if blocks is None else blocks.shape[1])
    shifts = np.zeros((dimension, column_count))
    shifts[np.arange(dimension), columns] = _DIFFERENCE_STEP
    log_density, gradients = density.with_gradient((x[:, :, None] + shifts[:, None, :]).reshape(dimension, -1))
    gradients = gradients.reshape(dimension, point_count, -1).transpose(1, 0, 2)
    gradient = gradients[:, :, :1]
    curvature = (gradient - gradients[:, :, 1:]) / _DIFFERENCE_STEP

    cross = curvature[:, shared:, :shared]
    right_sides = np.concatenate([-cross, gradient[:, shared:]], axis=2)
    local_blocks = None if blocks is None else np.maximum(blocks - shared, -1)
    solution, variance = _solve_local(curvature[:, shared:, shared:], right_sides, local_blocks)
    shear = solution[:, :, :shared]
    root = _compute_inverse_root(curvature[:, :shared, :shared] + cross.mT @ shear)
    factor = np.concatenate([root, shear @ root], axis=1)
    scale = np.concatenate([np.zeros((point_count, shared)), np.sqrt(variance)], axis=1)
    step = factor @ (factor.mT @ gradient)
    step[:, shared:] += solution[:, :, shared:]
    gain = (step * gradient).sum(axis=(1, 2)) / 2
    return QuadraticApproximation(log_density[::column_count], step[:, :, 0], gain, factor, scale)


def _compute_inverse_root(curvature: Floats) -> Floats:
    """Taking absolute eigenvalues makes a step leave a saddle point instead of approaching it."""
    values, vectors = np.linalg.eigh(curvature + curvature.mT)
    return np.asarray(vectors / np.sqrt(np.maximum(np.abs(values) / 2, _MIN_CURVATURE))[..., None, :])


def _solve_local(curvature: Floats, right_sides: Floats, blocks: Ints | None) -> tuple[Floats, Floats]:
    """Return the inverse of the local curvature times `right_sides`, and that inverse's diagonal."""
    if blocks is None:
        variance = 1 / np.maximum(np.abs(curvature), _MIN_CURVATURE)
        return variance * right_sides, variance[:, :, 0]
    is_used = blocks >= 0
    root = _compute_inverse_root(curvature[:, blocks] * (is_used[:, :, None] & is_used[:, None, :]))
    solution, variance = np.empty_like(right_sides), np.empty(right_sides.shape[:2])
    solution[:, blocks[is_used]] = (root @ (root.mT @ (right_sides[:, blocks] * is_used[:, :, None])))[:, is_used]
    variance[:, blocks[is_used]] = (root * root).sum(axis=3)[:, is_used]
    return solution, variance


def maximize_newton(density: DifferentiableDensity, x: Floats, *, max_iterations: int, tolerance: float) -> Floats:
    """Return the final points. Each stops once a step's predicted or actual gain is below `tolerance`."""
    x = x.copy()
    active = np.arange(x.shape[1])
    for _ in range(max_iterations):
        current = approximate_quadratic(density, x[:, active])
        longest = np.abs(current.step[:, : density.shared_count]).max(axis=1, initial=_MAX_STEP)
        step = np.clip(current.step.T * (_MAX_STEP / longest), -_MAX_STEP, _MAX_STEP)
        candidates = x[:, active, None] + step[:, :, None] * _LINE_SEARCH_FACTORS
        log_density = density.log_density(candidates.reshape(len(x), -1)).reshape(len(active), -1)
        gain = log_density.max(axis=1) - current.log_density
        improved = np.flatnonzero(gain > 0)
        x[:, active[improved]] = candidates[:, improved, log_density.argmax(axis=1)[improved]]
        active = active[(current.predicted_gain > tolerance) & (gain > tolerance / 10)]
        if not len(active):
            break
    return x
