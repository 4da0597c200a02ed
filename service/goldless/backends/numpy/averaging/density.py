"""The log density of a state's continuous parameters and of the data, and its gradient.

A probability with a beta prior has a coordinate t from 0 to 1, and is t^2 / (t^2 + (1 - t)^2) within its range. That
nearly stabilizes the variance of a proportion, and bounds the density under Beta(0.5, 0.5). For a smaller shape the
power is raised until the density is bounded.

Many prevalences, or pooled ones, are instead local: each has its logit as its coordinate.
"""

import numpy as np

from goldless.arrays import TINY, Floats
from goldless.backends.numpy.averaging.posterior import (
    LOWER,
    SHAPE_A,
    SHAPE_B,
    UPPER,
    Cells,
    Posterior,
    State,
    Workspace,
)
from goldless.compilation import kernel
from goldless.models.dependence import averaged
from goldless.models.dependence.partition import (
    fill_class_probabilities,
    pull_back_class,
)
from goldless.models.priors.beta import compute_beta_log_density
from goldless.models.priors.link import MARGIN
from goldless.models.priors.normal import compute_normal_log_density
from goldless.models.priors.pooled import POOLED_MEAN_SCALE, POOLED_SD_SCALE

kernel(compute_beta_log_density)
kernel(compute_normal_log_density)
kernel(averaged.compute_separation)


@kernel
def get_powers(prior: Floats) -> tuple[float, float]:
    """Return the powers of t and of 1 - t in the odds of the unit value."""
    first = max(1 / prior[SHAPE_A], 2.0) if prior[LOWER] == 0 else 2.0
    return first, max(1 / prior[SHAPE_B], 2.0) if prior[UPPER] == 1 else 2.0


@kernel
def _constrain_logit(prior: Floats, logit: float) -> tuple[float, float, float, float]:
    """Return the value of a logit under a beta prior, the logit's log density, and the derivatives of the two."""
    a, b, lower, upper = prior[SHAPE_A], prior[SHAPE_B], prior[LOWER], prior[UPPER]
    log_unit = min(logit, 0.0) - np.log1p(np.exp(-abs(logit)))
    log_complement, unit = log_unit - logit, np.exp(log_unit)
    value, slope = lower + (upper - lower) * (MARGIN + (1 - 2 * MARGIN) * unit), (upper - lower) * unit * (1 - unit)
    log_density = compute_beta_log_density(
        a, b, np.log(value) if lower > 0 else log_unit, np.log1p(-value) if upper < 1 else log_complement
    )
    gradient = 1 - 2 * unit + (a - 1) * (slope / value if lower > 0 else 1 - unit)
    gradient -= (b - 1) * (slope / (1 - value) if upper < 1 else unit)
    return value, log_density + log_unit + log_complement, slope, gradient


@kernel
def _constrain(posterior: Posterior, state: State, slopes: Floats) -> float:
    """Set the estimands and their `slopes` from the coordinates, and return the log prior density."""
    log_prior, jeffreys_product = 0.0, 1.0
    for i in range(len(state.coordinates)):
        k, t = posterior.coordinate_estimands[i], state.coordinates[i]
        prior = posterior.priors[k]
        if not 0 < t < 1:
            return -np.inf
        if prior[SHAPE_A] == prior[SHAPE_B] == 0.5 and prior[UPPER] - prior[LOWER] == 1:
            # Under the default prior the general case reduces to this, with no logarithm.
            density = 1 / (t * t + (1 - t) * (1 - t))
            state.estimands[k] = MARGIN + (1 - 2 * MARGIN) * t * t * density
            slopes[0, k], slopes[1, k] = 2 * t * (1 - t) * density * density, (2 - 4 * t) * density
            jeffreys_product *= density
        else:
            first, second = get_powers(prior)
            jacobian = first / t + second / (1 - t)
            state.estimands[k], log_density, slope, gradient = _constrain_logit(
                prior, first * np.log(t) - second * np.log1p(-t)
            )
            slopes[0, k] = slope * jacobian
            slopes[1, k] = gradient * jacobian + (second / (1 - t) ** 2 - first / t**2) / jacobian
            log_prior += log_density + np.log(jacobian)
    mean, sd = state.pooling[0], state.pooling[1]
    for i in range(len(state.logits)):
        k, logit = posterior.local_populations[i], state.logits[i]
        if posterior.priors[k, SHAPE_A] > 0:
            state.estimands[k], log_density, slopes[0, k], slopes[1, k] = _constrain_logit(posterior.priors[k], logit)
        else:
            unit, log_density = 1 / (1 + np.exp(-logit)), compute_normal_log_density((logit - mean) / sd)
            state.estimands[k] = MARGIN + (1 - 2 * MARGIN) * unit
            slopes[0, k], slopes[1, k] = unit * (1 - unit), (mean - logit) / (sd * sd)
        log_prior += log_density
    if posterior.is_pooled:
        # This is the density of log(sd) and the standardized logits.
        log_prior += compute_normal_log_density(mean / POOLED_MEAN_SCALE) + np.log(sd)
        log_prior += compute_normal_log_density(sd / POOLED_SD_SCALE)
    return float(log_prior + np.log(jeffreys_product))


@kernel
def is_within_bounds(posterior: Posterior, state: State) -> bool:
    population_count, test_count = len(posterior.population_weights), state.group.shape[1]
    prevalence, orientation, has_dependence, is_reversed = 0.0, 0.0, False, False
    for k in range(population_count):
        prevalence += posterior.population_weights[k] * state.estimands[k]
    for j in range(test_count):
        youden = state.estimands[population_count + j] + state.estimands[population_count + test_count + j] - 1
        orientation += youden
        is_reversed |= youden < posterior.min_youden[j]
        has_dependence |= state.group[0, j] != j or state.group[1, j] != j
    is_degenerate = is_reversed or averaged.compute_separation(prevalence, orientation) < posterior.min_separation
    return orientation > 0 and not (has_dependence and is_degenerate)


@kernel
def fill_both_classes(work: Workspace, accuracies: Floats, state: State) -> None:
    """Set `work.class_probabilities` from the sensitivities and specificities, and the dependence of `state`."""
    test_count = state.group.shape[1]
    for j in range(test_count):
        work.positive[0, j], work.positive[1, j] = accuracies[j], 1 - accuracies[test_count + j]
    for c in range(len(state.group)):
        fill_class_probabilities(
            work.table, c, work.positive[c], state.group[c], state.strength[c], work.class_probabilities[c]
        )


@kernel
def compute_cell_probability(cells: Cells, cell: int, prevalence: float, class_probabilities: Floats) -> float:
    pattern = np.uint64(cells.pattern[cell])
    return max(prevalence * class_probabilities[0, pattern] + (1 - prevalence) * class_probabilities[1, pattern], TINY)


@kernel
def update_derived_values(posterior: Posterior, work: Workspace, state: State) -> float:
    """Set the estimands and the class probabilities from the coordinates, and return their log prior density."""
    log_prior = _constrain(posterior, state, work.slopes)
    fill_both_classes(work, state.estimands[len(posterior.population_weights) :], state)
    return log_prior


@kernel
def fill_gradient(posterior: Posterior, work: Workspace, state: State, gradient: State) -> None:
    """Set `gradient.continuous`, but for the pooled sd, after `update_derived_values`."""
    cells, probabilities, counts = posterior.cells, work.class_probabilities, work.class_counts
    for i in range(len(gradient.buffer)):
        gradient.buffer[i] = 0.0
    for pattern in range(counts.shape[1]):
        counts[0, pattern] = counts[1, pattern] = 0.0
    for cell in range(len(cells.counts)):
        k, u = np.uint64(cells.population[cell]), np.uint64(cells.pattern[cell])
        prevalence = state.estimands[k]
        weight = cells.counts[cell] / compute_cell_probability(cells, cell, prevalence, probabilities)
        counts[0, u] += weight * prevalence * probabilities[0, u]
        counts[1, u] += weight * (1 - prevalence) * probabilities[1, u]
        gradient.estimands[k] += weight * (probabilities[0, u] - probabilities[1, u])
    test_count = state.group.shape[1]
    for c in range(len(counts)):
        start = len(posterior.population_weights) + c * test_count
        grad_positive, inputs = (
            gradient.estimands[start : start + test_count],
            (work.positive[c], state.group[c], state.strength[c]),
        )
        pull_back_class(work.table, c, counts[c], inputs, (grad_positive, gradient.strength[c]))
        for j in range(test_count):
            grad_positive[j] *= 1 - 2 * c
    for i in range(len(state.coordinates)):
        k = posterior.coordinate_estimands[i]
        gradient.coordinates[i] = gradient.estimands[k] * work.slopes[0, k] + work.slopes[1, k]
    gradient.pooling[0] = -state.pooling[0] / POOLED_MEAN_SCALE**2
    for i in range(len(state.logits)):
        k = posterior.local_populations[i]
        gradient.logits[i] = gradient.estimands[k] * work.slopes[0, k] + work.slopes[1, k]
        gradient.pooling[0] -= work.slopes[1, k] if posterior.priors[k, SHAPE_A] == 0 else 0.0


@kernel
def evaluate(posterior: Posterior, work: Workspace, state: State) -> float:
    """Complete `state` from its coordinates, and return its log density without the prior of its dependence."""
    log_density, cells = update_derived_values(posterior, work, state), posterior.cells
    if not (log_density > -np.inf and is_within_bounds(posterior, state)):
        return -np.inf
    product = 1.0
    for cell in range(len(cells.counts)):
        prevalence = state.estimands[np.uint64(cells.population[cell])]
        probability = compute_cell_probability(cells, cell, prevalence, work.class_probabilities)
        # Sparse tables have mostly single subjects, whose probabilities can share one logarithm.
        if cells.counts[cell] == 1 and min(product, probability) > 1e-150:
            product *= probability
        elif cells.counts[cell] == 1:
            log_density, product = log_density + np.log(product), probability
        else:
            log_density += cells.counts[cell] * np.log(probability)
    return float(log_density + np.log(product))
