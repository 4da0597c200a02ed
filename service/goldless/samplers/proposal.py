"""Fits a mixture to a density by adaptive importance sampling with weighted EM (Cappé et al. 2008)."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import TINY, Floats
from goldless.density import Density
from goldless.samplers.mixture import Mixture
from goldless.samplers.preconditioner import Preconditioner
from goldless.samplers.weights import (
    compute_effective_size,
    compute_log_sum_exp,
    normalize_weights,
    resample_systematic,
    temper_weights,
)

MAX_DIMENSION = 28
"""Above this, no such mixture is close enough to a posterior to be worth fitting."""

_TARGET_EFFICIENCY = 0.33
_MAX_ROUNDS = 12
_TAIL_WEIGHTS = np.array([0.04, 0.1, 0.2, 0.35])
_MAX_TAIL_ROUNDS = 3
_MAX_TAIL_HOLDING_TIME = 0.25
_TAIL_DENSITY_RATIO = 6
_EXPLORATION_SCALE = 0.5
_TAIL_SCALE = 1.25


@dataclass(frozen=True, eq=False)
class Proposal:
    density: Density
    mixture: Mixture
    efficiency: float
    """The expected number of effective draws for each proposed point."""
    tail_holding_time: float
    """The part of the mean time between acceptances that comes from regions where the mixture is far too light."""
    sample: Floats
    weights: Floats
    """The importance weights of `sample`, the points that the mixture was last fitted to."""

    def resample(self, rng: np.random.Generator, count: int) -> Floats:
        """Return approximate draws from the density."""
        return self.sample[:, resample_systematic(rng, self.weights, count)]

    def compute_log_weights(self, x: Floats) -> Floats:
        return self.density.log_density(x) - self.mixture.log_density(x)


def fit_proposal(density: Density, initial: Mixture, rng: np.random.Generator) -> Proposal | None:
    """Return None if no mixture fits."""
    # Minor components are overweighted at first, so that their mass is measured.
    initial_weights = initial.weights + 0.3 / len(initial.weights)
    mixture = Mixture(initial.components, initial_weights / initial_weights.sum())
    # In few dimensions components are cheap, and even a poor fit is faster than HMC.
    max_components, min_efficiency = (16, 0.04) if mixture.dimension <= 8 else (4, 0.15)
    points_per_component = 12 * mixture.dimension + 30
    previous_efficiency = 0.0
    for round_index in range(_MAX_ROUNDS):
        count = points_per_component * (1 + len(mixture.components)) * (2 + min(round_index, 2))
        x = mixture.draw(rng, count)
        log_weights = density.log_density(x) - mixture.log_density(x)
        if np.isfinite(log_weights).sum() < points_per_component:
            return None
        efficiency = compute_effective_size(normalize_weights(log_weights)) / count
        weights = temper_weights(log_weights, points_per_component * len(mixture.components))
        mixture = _refit(mixture, x, weights)
        if efficiency > _TARGET_EFFICIENCY:
            break
        if round_index and efficiency < 1.5 * previous_efficiency + 0.1:
            if len(mixture.components) < max_components:
                mixture = _refit(_split_components(mixture, x, weights, max_components), x, weights)
            elif efficiency < 1.1 * previous_efficiency:
                break
        previous_efficiency = efficiency
    for _ in range(_MAX_TAIL_ROUNDS):
        count = int(14 * points_per_component * len(mixture.components) ** 0.7)
        proposal = _add_tail_component(density, mixture, rng, count)
        if proposal is None:
            return None
        if proposal.tail_holding_time < _MAX_TAIL_HOLDING_TIME or len(mixture.components) >= max_components:
            break
        mixture = _split_components(proposal.mixture, proposal.sample, proposal.weights, max_components)
    return proposal if proposal and proposal.efficiency >= min_efficiency else None


def _add_tail_component(density: Density, mixture: Mixture, rng: np.random.Generator, count: int) -> Proposal | None:
    """Sample more widely, and add a component where the density most exceeds the mixture.

    Such regions have little mass, but an independence sampler that enters one rejects many proposals in a row.
    """
    scale = 1 + _EXPLORATION_SCALE * min((7 / mixture.dimension) ** 0.5, 1) / len(mixture.components) ** 0.5
    widened = Mixture(tuple(component.scale(scale) for component in mixture.components), mixture.weights)
    x = widened.draw(rng, count)
    log_density = density.log_density(x)
    log_weights = log_density - widened.log_density(x)
    weights = normalize_weights(log_weights)
    if compute_effective_size(weights) < 5 * len(x):
        return None
    log_density -= compute_log_sum_exp(log_weights[:, None]) - np.log(count)
    core = _refit(mixture, x, weights)
    log_core = core.log_density(x)
    excess = np.maximum(log_density - log_core, -100)
    tail = Preconditioner.fit(x, temper_weights(log_weights + 1.5 * excess, 3 * len(x) + 10)).scale(_TAIL_SCALE)

    tail_over_core = np.exp(np.minimum(Mixture((tail,), np.ones(1)).log_density(x) - log_core, 100))
    ratios = np.exp(np.minimum(excess, 100)) / (1 + _TAIL_WEIGHTS[:, None] * (tail_over_core - 1))
    best = np.argmin(ratios**3 @ weights)
    extended = Mixture(
        (*core.components, tail), np.append(core.weights * (1 - _TAIL_WEIGHTS[best]), _TAIL_WEIGHTS[best])
    )
    holding_times = ratios[best] * weights
    tail_holding_time = float(holding_times[ratios[best] > _TAIL_DENSITY_RATIO].sum())
    return Proposal(density, extended, min(1 / float(holding_times.sum()), 1), tail_holding_time, x, weights)


def _compute_responsibilities(mixture: Mixture, x: Floats, weights: Floats) -> Floats:
    if len(mixture.components) == 1:
        return weights[None]
    log_densities = mixture.compute_component_log_densities(x)
    return np.asarray(np.exp(log_densities - compute_log_sum_exp(log_densities)) * weights)


def _fit_components(x: Floats, responsibilities: Floats, previous: tuple[Preconditioner, ...]) -> Mixture:
    """Fit a component to each row. One with too few points stays as it was, or is dropped if it is negligible."""
    totals = responsibilities.sum(axis=1)
    kept = np.flatnonzero(totals > 1e-5)
    components = tuple(
        Preconditioner.fit(x, responsibilities[k] / totals[k])
        if compute_effective_size(responsibilities[k]) > 3 * len(x) + 5
        else previous[k]
        for k in kept
    )
    # A floor on the weights reduces the variance of a minor mode's importance weights.
    weights = np.maximum(totals[kept], 0.1 / len(kept))
    return Mixture(components, weights / weights.sum())


def _refit(mixture: Mixture, x: Floats, weights: Floats) -> Mixture:
    return _fit_components(x, _compute_responsibilities(mixture, x, weights), mixture.components)


def _split_components(mixture: Mixture, x: Floats, weights: Floats, max_components: int) -> Mixture:
    """Split the heaviest components along their principal axes, so that the mixture can follow a curved ridge."""
    responsibilities, components = list(_compute_responsibilities(mixture, x, weights)), list(mixture.components)
    for k in np.argsort(-mixture.weights)[: max(max_components - len(components), 0)]:
        own = responsibilities[k] + TINY
        centred = x - (x @ own / own.sum())[:, None]
        projection = np.linalg.eigh((centred * own) @ centred.T)[1][:, -1] @ centred
        side = 0.5 + 0.5 * np.tanh(2 * projection / np.sqrt(projection**2 @ own / own.sum()))
        responsibilities[k] = own * side
        responsibilities.append(own * (1 - side))
        components.append(components[k])
    return _fit_components(x, np.array(responsibilities), tuple(components))
