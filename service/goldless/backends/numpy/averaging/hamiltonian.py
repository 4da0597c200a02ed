"""Hamiltonian Monte Carlo over the continuous parameters of the current structure, with reflection at their bounds."""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats
from goldless.backends.numpy.averaging.density import fill_gradient, update_derived_values
from goldless.backends.numpy.averaging.posterior import SHAPE_A, Posterior, State, Workspace, make_state
from goldless.backends.numpy.averaging.structure_prior import get_magnitude_range
from goldless.compilation import kernel
from goldless.models.dependence.partition import count_members
from goldless.models.priors.pooled import POOLED_MEAN_SCALE

# An occasional short step lets a chain leave a region of high curvature.
_SHORT_STEP_PROBABILITY = 0.1
# A group of all of a few tests is confounded with the classes, along a ridge that the warm-up may not have visited.
_FEW_TESTS = 8
_FULL_GROUP_STEPS = 40


class Metric(NamedTuple):
    curvatures: Floats
    """(2, continuous): mean squared gradients, which are the masses. Row 1 is for a strength that is a loading."""
    step_size: float
    max_steps: int


class Integrator(NamedTuple):
    gradient: State
    momentum: Floats
    scales: Floats
    """The reciprocal square roots of the masses; 0 for an element that does not move."""
    limits: Floats
    """(2, continuous)."""
    squared_gradients: Floats
    """(2, 2, continuous): the sums from which `Metric.curvatures` is adapted, and their numbers of terms."""


def make_integrator(posterior: Posterior) -> Integrator:
    gradient = make_state(posterior)
    size = len(gradient.continuous)
    return Integrator(gradient, np.empty(size), np.empty(size), np.empty((2, size)), np.zeros((2, 2, size)))


@kernel
def _prepare(posterior: Posterior, metric: Metric, integrator: Integrator, state: State) -> None:
    """Set the scales and limits for the state's structure, and record its squared gradients."""
    test_count, pooling_index, gradient = state.group.shape[1], state.group.size, integrator.gradient.continuous
    first_logit, prior_precision, pooled_count = len(gradient) - len(state.logits), 1 / state.pooling[1] ** 2, 0
    for i in range(len(gradient)):
        row, lower, upper, is_free, known_curvature, own_gradient = 0, 0.0, 1.0, True, 0.0, gradient[i]
        if i < pooling_index:
            group, j = state.group[i // test_count], i % test_count
            size = count_members(group, int(group[j]))
            row, is_free = int(size > 2), size > 2 or (size == 2 and group[j] == j)
            lower, upper = get_magnitude_range(size)
            if state.continuous[i] < 0:
                lower, upper = -upper, -lower
        elif i < pooling_index + 2:
            lower, upper, is_free = -np.inf, np.inf, False
        elif i >= first_logit:
            lower, upper = -np.inf, np.inf
            if posterior.priors[posterior.local_populations[i - first_logit], SHAPE_A] == 0:
                # The pooled sd is constant along a trajectory, so its part of the mass follows it exactly.
                known_curvature, pooled_count = prior_precision, pooled_count + 1
                own_gradient += (state.continuous[i] - state.pooling[0]) * prior_precision
        integrator.scales[i] = 1 / np.sqrt(metric.curvatures[row, i] + known_curvature) if is_free else 0.0
        integrator.limits[0, i], integrator.limits[1, i] = lower, upper
        if is_free:
            integrator.squared_gradients[0, row, i] += own_gradient * own_gradient
            integrator.squared_gradients[1, row, i] += 1
    if pooled_count:
        integrator.scales[pooling_index] = 1 / np.sqrt(pooled_count * prior_precision + POOLED_MEAN_SCALE**-2)


@kernel
def propose_trajectory(
    posterior: Posterior,
    work: Workspace,
    metric: Metric,
    integrator: Integrator,
    rng: np.random.Generator,
    state: State,
) -> float:
    """Move `state` along a leapfrog trajectory of random length, and return the loss of kinetic energy."""
    position, momentum, scales = state.continuous, integrator.momentum, integrator.scales
    gradient, limits = integrator.gradient.continuous, integrator.limits
    step_size = metric.step_size * (0.2 + np.sqrt(rng.random()))
    if rng.random() < _SHORT_STEP_PROBABILITY:
        step_size /= 4
    max_steps = metric.max_steps
    if max(count_members(state.group[0], 0), count_members(state.group[1], 0)) == state.group.shape[1] <= _FEW_TESTS:
        max_steps = max(max_steps, _FULL_GROUP_STEPS)
    step_count = 1 + int(max_steps * (0.3 + 0.7 * rng.random()))
    energy_loss = 0.0
    for step in range(step_count + 1):
        if not update_derived_values(posterior, work, state) > -np.inf:
            return -np.inf
        fill_gradient(posterior, work, state, integrator.gradient)
        if step == 0:
            _prepare(posterior, metric, integrator, state)
            for i in range(len(position)):
                momentum[i] = rng.standard_normal() if scales[i] else 0.0
                energy_loss += momentum[i] * momentum[i] / 2
        kick, drift = step_size if 0 < step < step_count else step_size / 2, step_size if step < step_count else 0.0
        for i in range(len(position)):
            if scales[i]:
                momentum[i] += kick * scales[i] * gradient[i]
                position[i] += drift * scales[i] * momentum[i]
                if not limits[0, i] < position[i] < limits[1, i]:
                    position[i] = 2 * limits[int(position[i] > limits[0, i]), i] - position[i]
                    momentum[i] = -momentum[i]
                    if not limits[0, i] < position[i] < limits[1, i]:
                        return -np.inf
    for i in range(len(position)):
        energy_loss -= momentum[i] * momentum[i] / 2
    for c in range(len(state.group)):
        for j in range(state.group.shape[1]):
            leader = int(state.group[c, j])
            if leader != j and count_members(state.group[c], leader) == 2:
                state.strength[c, j] = state.strength[c, leader]
    return energy_loss
