"""The Metropolis-Hastings updates of many walkers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from goldless.arrays import Bools, Floats, Ints
from goldless.backends.numpy.averaging.archive import Archive
from goldless.backends.numpy.averaging.batched.proposals import Dependences, propose_dependences
from goldless.backends.numpy.averaging.batched.ridge import Correlations, CurvedRidge, LinearRidge
from goldless.backends.numpy.averaging.structure_prior import make_partition_prior
from goldless.geometry.collapsed import CollapsedLikelihood, CollapsedTarget
from goldless.geometry.target import Target
from goldless.models.dependence.averaged import GROUP_STRENGTH_RANGE, PAIR_STRENGTH_RANGE, count_group_sizes
from goldless.models.freedom import FreedomLikelihood, IndicatorPrior
from goldless.quadrature import get_quadrature_rule
from goldless.samplers.hmc import BatchedHMC
from goldless.samplers.preconditioner import Preconditioner, SkewTransform
from goldless.study import Study
from goldless.study.separation import is_outside_bounds

_POOLED_NODES_PER_SIDE = 12


class States(NamedTuple):
    """Walkers are the first axis. `x` holds the coordinates that are not dependence."""

    x: Floats
    group: Floats
    strength: Floats

    def take(self, index: Ints | Bools) -> States:
        return States(*(each[index] for each in self))


@dataclass(frozen=True, eq=False)
class Tuning:
    ridge: LinearRidge
    curved_ridge: CurvedRidge
    preconditioner: Preconditioner
    """Of the coordinates' offsets from the ridge."""
    curvatures: Floats
    """(2, classes, tests): mean squared gradients by the strengths along the ridge, in pairs and larger groups."""
    archive: Archive


class AveragedTarget:
    """The posterior of `States`, without the prior of their dependence."""

    def __init__(self, study: Study, is_collapsed: bool) -> None:
        self._study = study
        self._target = CollapsedTarget(study, CollapsedLikelihood(study)) if is_collapsed else Target(study)
        self._indicator_prior, transform = IndicatorPrior.from_model(study.model), self._target.transform
        self._group_coordinates, self._strength_coordinates = (
            transform.row_coordinates[study.layout[name]] for name in ("group", "strength")
        )
        structure_coordinates = [*self._group_coordinates, *self._strength_coordinates]
        self._other_coordinates = np.delete(np.arange(transform.dimension), structure_coordinates)
        self.is_linked = np.isin(self._other_coordinates, np.arange(transform.dimension)[transform.linked])
        self.shared_count = self._target.shared_count - len(structure_coordinates)

    def _assemble(self, states: States) -> Floats:
        x = np.empty((self._target.dimension, len(states.x)))
        x[self._other_coordinates] = states.x.T
        x[self._group_coordinates] = states.group.reshape(len(states.x), -1).T
        x[self._strength_coordinates] = states.strength.reshape(len(states.x), -1).T
        return x

    def draw_theta(self, states: States, rng: np.random.Generator) -> Floats:
        return self._target.draw_theta(self._assemble(states), rng)

    def compute_log_density(self, states: States) -> Floats:
        return self._target.log_density(self._assemble(states))

    def compute_gradient(self, states: States) -> tuple[Floats, Floats, Floats]:
        """Return the log density, and its gradients by `x` (coordinates, walkers) and by the strengths."""
        log_density, gradient = self._target.with_gradient(self._assemble(states))
        grad_strength = gradient[self._strength_coordinates].T.reshape(states.strength.shape)
        return log_density, gradient[self._other_coordinates], grad_strength

    def is_within_bounds(self, states: States) -> Bools:
        """The densities ignore the bounds, which are tested only for proposals that pass otherwise."""
        study, theta = self._study, self._target.theta_of(self._assemble(states))
        infected: Floats | float = 1.0
        if isinstance(self._target, CollapsedTarget):
            # The pooled prevalences have no values here, so each is replaced by its prior mean.
            nodes, weights = get_quadrature_rule(_POOLED_NODES_PER_SIDE)
            logits = theta[study.layout["pooled_mean"]] + nodes[:, None] * theta[study.layout["pooled_sd"]]
            theta[study.layout["prevalence"]][study.priors.pooled] = weights @ expit(logits)
            infected = np.exp(self._indicator_prior.compute_log_probabilities(theta)[0])
        elif study.priors.may_be_free.any():
            infected = 1 - FreedomLikelihood(study.likelihood).compute_free_probabilities(theta)
        return ~is_outside_bounds(study, theta, infected)


def find_free_strengths(group: Floats) -> Bools:
    """Return (2, *group.shape): the masks of the strengths that are parameters, of pairs and of larger groups."""
    sizes = count_group_sizes(group)
    return np.array([(sizes == 2) & (group == np.arange(group.shape[-1])), sizes > 2])


class _ConditionalDensity:
    """The density given each walker's groups and signs.

    The coordinates are the offsets from the ridge, and then the scaled strengths. Those are unbounded, and are folded
    into their ranges, so that a trajectory reflects at the ends.
    """

    shared_count = 0

    def __init__(self, target: AveragedTarget, tuning: Tuning, states: States) -> None:
        self._target, self._ridge, self._group = target, tuning.ridge, states.group
        self._correlations, self._offset_count = Correlations(states.group), states.x.shape[1]
        is_pair, is_effect = find_free_strengths(states.group)
        self._scale = np.copysign(
            np.sqrt(np.where(is_effect, tuning.curvatures[1], tuning.curvatures[0])), states.strength
        )
        self._lower, upper = (
            np.where(is_effect, *ends) for ends in zip(GROUP_STRENGTH_RANGE, PAIR_STRENGTH_RANGE, strict=True)
        )
        self._width, self._is_free = upper - self._lower, is_pair | is_effect
        # The second test of a pair repeats the first's strength.
        self._source = np.where(is_effect, np.arange(states.group.shape[2]), states.group.astype(np.int64))

    def to_points(self, states: States) -> Floats:
        offsets = states.x.T - self._ridge.coefficients @ self._correlations.evaluate(states.strength)[0]
        return np.vstack([offsets, (states.strength * self._scale).reshape(len(states.x), -1).T])

    def _fold(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the strengths, and their derivatives by the coordinates."""
        magnitude = points[self._offset_count :].T.reshape(self._scale.shape) / np.abs(self._scale)
        phase = np.mod(magnitude - self._lower + self._width, 2 * self._width) - self._width
        strength = np.copysign(self._lower + np.abs(phase), self._scale) * self._is_free
        return np.take_along_axis(strength, self._source, axis=2), np.sign(phase) * self._is_free / self._scale

    def to_states(self, points: Floats) -> States:
        strength = self._fold(points)[0]
        ridge = self._ridge.coefficients @ self._correlations.evaluate(strength)[0]
        return States((points[: self._offset_count] + ridge).T, self._group, strength)

    def with_gradient(self, x: Floats) -> tuple[Floats, Floats]:
        strength, slope = self._fold(x)
        features, pull_back = self._correlations.evaluate(strength)
        states = States((x[: self._offset_count] + self._ridge.coefficients @ features).T, self._group, strength)
        log_density, grad_x, grad_strength = self._target.compute_gradient(states)
        grad_strength = (grad_strength + pull_back(self._ridge.coefficients.T @ grad_x)) * slope
        return log_density, np.vstack([grad_x, grad_strength.reshape(len(strength), -1).T])

    def log_density(self, x: Floats) -> Floats:
        return self._target.compute_log_density(self.to_states(x))


def _append_identity(preconditioner: Preconditioner, count: int) -> Preconditioner:
    """Return the preconditioner with `count` more local coordinates, which it leaves as they are."""

    def pad(array: Floats, value: float = 0) -> Floats:
        return np.pad(array, ((0, count), (0, 0)), constant_values=value)

    marginal = preconditioner.marginal
    return Preconditioner(
        SkewTransform(pad(marginal.centre), pad(marginal.slope, 1), pad(marginal.skew)),
        pad(preconditioner.mean),
        pad(preconditioner.shared_factor),
        pad(preconditioner.local_scale, 1),
    )


class Walkers:
    def __init__(self, study: Study, target: AveragedTarget, states: States, rng: np.random.Generator) -> None:
        self._target, self._prior, self._rng = target, make_partition_prior(study), rng
        self.states = States(*(np.array(each, order="C") for each in states))
        self.log_densities = target.compute_log_density(self.states)

    def _accept(self, index: Ints, proposed: States, log_densities: Floats) -> None:
        """Move the walkers at `index` to the proposed states that are within the bounds."""
        if len(index):
            is_allowed = self._target.is_within_bounds(proposed)
            for values, new in zip((*self.states, self.log_densities), (*proposed, log_densities), strict=True):
                values[index[is_allowed]] = new[is_allowed]

    def update_structures(self, tuning: Tuning, *, is_jump: bool) -> None:
        """Propose new dependence, and translate the other coordinates along the ridge."""
        (x, group, strength), log_ratios = self.states, np.empty(len(self.log_densities))
        new = Dependences(group.copy(), strength.copy())
        propose_dependences(
            self._prior, tuning.archive, self._rng, is_jump, Dependences(group, strength), new, log_ratios
        )
        features, _ = Correlations(np.concatenate([group, new.group])).evaluate(
            np.concatenate([strength, new.strength])
        )
        new_x, log_jacobians = tuning.curved_ridge.translate(x.T, *np.split(features, 2, axis=1))
        index = np.flatnonzero(np.isfinite(log_ratios) & np.isfinite(log_jacobians))
        if not len(index):
            return
        proposed = States(new_x.T, *new).take(index)
        log_densities = self._target.compute_log_density(proposed)
        log_ratios = log_ratios[index] + log_jacobians[index] + log_densities - self.log_densities[index]
        is_accepted = log_ratios > -self._rng.standard_exponential(len(index))
        self._accept(index[is_accepted], proposed.take(is_accepted), log_densities[is_accepted])

    def update_continuous(self, tuning: Tuning, step_size: float, integration_time: float) -> float:
        """Make one Hamiltonian transition, and return its acceptance statistic."""
        density = _ConditionalDensity(self._target, tuning, self.states)
        preconditioner = _append_identity(tuning.preconditioner, self.states.strength[0].size)
        hmc = BatchedHMC(density, preconditioner, density.to_points(self.states), self._rng, is_split=False)
        hmc.step_size, hmc.integration_time = step_size, integration_time
        acceptance = hmc.advance()
        proposed = density.to_states(hmc.x)
        self._accept(np.arange(len(proposed.x)), proposed, self._target.compute_log_density(proposed))
        return acceptance
