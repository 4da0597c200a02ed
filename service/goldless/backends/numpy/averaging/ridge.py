"""The ridge of the likelihood: for a given dependence, the estimands that best reproduce the fitted distribution.

It is found by Gauss-Newton iterations with a fixed Jacobian (the chord method), from the origin of the nearest of a few
regions. It is thus a deterministic function of the dependence, which makes a translation along it reversible and
volume-preserving however inaccurate it is. Local prevalences are replaced by that of all the populations together.
"""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.numpy.averaging.density import compute_cell_probability, fill_both_classes, get_powers
from goldless.backends.numpy.averaging.posterior import LOWER, UPPER, Cells, Posterior, State, Workspace, copy_array
from goldless.compilation import kernel

_MAX_ITERATIONS = 5
# The squared length of a step, in conditional standard deviations, after which the remaining error does not matter.
_TOLERANCE = 10.0


class Ridge(NamedTuple):
    cells: Cells
    moved: Ints
    """The estimand that each coordinate follows."""
    inverse_target: Floats
    """The reciprocal of each cell's fitted probability."""
    centres: Floats
    """(regions, classes, tests): the mean absolute strengths in each region. The other arrays are by region too."""
    origins: Floats
    """The estimands that the iterations start from."""
    gains: Floats
    """(moved, cells + moved): maps the cells' residuals, and the offsets from the origin, to a step."""
    precisions: Floats
    limits: Floats
    """(2, moved)."""


class RidgeWorkspace(NamedTuple):
    estimands: Floats
    residuals: Floats
    points: Floats
    """(2, coordinates + 1): the ridge at the current and at the proposed dependence."""


@kernel
def locate_ridge(
    posterior: Posterior, ridge: Ridge, work: Workspace, scratch: RidgeWorkspace, state: State, out: Floats
) -> None:
    """Set `out` to the ridge's coordinates at the state's dependence, then to the logit of the merged prevalence."""
    if not len(ridge.moved):
        return
    estimands, residuals, cells = scratch.estimands, scratch.residuals, ridge.cells
    cell_count = len(cells.counts)
    region = _find_region(ridge.centres, state.strength)
    origin, limits = ridge.origins[region], ridge.limits[region]
    copy_array(origin, estimands)
    accuracies = estimands[len(estimands) - state.group.size :]
    for _ in range(_MAX_ITERATIONS):
        fill_both_classes(work, accuracies, state)
        for cell in range(cell_count):
            prevalence = estimands[np.uint64(cells.population[cell])]
            residuals[cell] = compute_cell_probability(cells, cell, prevalence, work.class_probabilities)
        for cell in range(cell_count):
            residuals[cell] = 2 - 2 * np.sqrt(residuals[cell] * ridge.inverse_target[cell])
        for i in range(len(ridge.moved)):
            residuals[cell_count + i] = origin[ridge.moved[i]] - estimands[ridge.moved[i]]
        squared_length = 0.0
        for i in range(len(ridge.moved)):
            step, previous, gain = 0.0, estimands[ridge.moved[i]], ridge.gains[region, i]
            for k in range(len(gain)):
                step += gain[k] * residuals[k]
            estimands[ridge.moved[i]] = min(max(previous + step, limits[0, i]), limits[1, i])
            squared_length += (estimands[ridge.moved[i]] - previous) ** 2 * ridge.precisions[region, i]
        if squared_length < _TOLERANCE:
            break
    for i in range(len(ridge.moved)):
        value = estimands[ridge.moved[i]]
        if i == len(posterior.coordinate_estimands):
            out[i] = np.log(value / (1 - value))
            continue
        prior = posterior.priors[posterior.coordinate_estimands[i]]
        below, above = np.sqrt(value - prior[LOWER]), np.sqrt(prior[UPPER] - value)
        # With other powers the coordinate has no inverse in closed form, so it does not follow the ridge.
        out[i] = below / (below + above) if get_powers(prior) == (2.0, 2.0) else 0.0


@kernel
def _find_region(centres: Floats, strength: Floats) -> int:
    nearest, min_distance = 0, np.inf
    for region in range(len(centres)):
        distance = 0.0
        for c in range(len(strength)):
            for j in range(strength.shape[1]):
                distance += (abs(strength[c, j]) - centres[region, c, j]) ** 2
        if distance < min_distance:
            nearest, min_distance = region, distance
    return nearest


@kernel
def translate(points: Floats, state: State) -> None:
    """Move `state` by the difference from the first of two `points` of the ridge to the second."""
    count = len(state.coordinates)
    for i in range(count):
        state.coordinates[i] += points[1, i] - points[0, i]
    if len(state.logits):
        shift = points[1, count] - points[0, count]
        state.pooling[0] += shift
        for i in range(len(state.logits)):
            state.logits[i] += shift
