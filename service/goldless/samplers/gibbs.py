"""Metropolis within Gibbs, vectorized over walkers, for densities with many local coordinates.

Given the shared coordinates the local ones are independent, so one evaluation accepts or rejects an independent
proposal for each. A second evaluation tests new shared coordinates, which the preconditioner moves the local ones with.
Neither needs a gradient, nor shorter moves as the dimension grows.
"""

from math import ceil

import numpy as np

from goldless.arrays import Floats
from goldless.density import FactorizedDensity
from goldless.samplers.mixture import Mixture
from goldless.samplers.preconditioner import Preconditioner

_TUNING_PROPOSALS = 400
# Accepted shared moves in each transition. Sweeps cost less than storing and diagnosing repeated draws.
_MOVES_PER_TRANSITION = 1.3


class BatchedGibbs:
    def __init__(
        self, density: FactorizedDensity, preconditioner: Preconditioner, x: Floats, rng: np.random.Generator
    ) -> None:
        self._density, self._preconditioner, self._rng = density, preconditioner, rng
        shared = self._shared_count = density.shared_count
        standard_normal = Preconditioner.from_normal(np.zeros(shared), np.eye(shared), np.zeros(shared))
        self._proposal = Mixture((standard_normal,), np.ones(1))
        self._position, _ = preconditioner.invert(x)
        self._log_density, self._local_terms = self._evaluate(self._position)
        self._log_proposal = self._proposal.log_density(self._position[:shared])
        self.is_divergent = np.zeros(x.shape[1], dtype=bool)
        self._sweep_count = 1

    @property
    def x(self) -> Floats:
        return self._preconditioner.apply(self._position)

    def tune(self) -> float:
        """Set the number of sweeps in a transition, and return the acceptance rate of the shared moves."""
        sweep_count = ceil(_TUNING_PROPOSALS / len(self._log_density))
        acceptance = float(np.mean([self._sweep() for _ in range(sweep_count)]))
        self._sweep_count = round(_MOVES_PER_TRANSITION / max(acceptance, 0.25))
        return acceptance

    def advance(self) -> None:
        for _ in range(self._sweep_count):
            self._sweep()

    def _sweep(self) -> float:
        self._update_local()
        return self._update_shared()

    def _evaluate(self, position: Floats) -> tuple[Floats, Floats]:
        x, log_jacobians = self._preconditioner.apply_with_jacobians(position)
        log_density, local_terms = self._density.with_local_terms(x)
        return log_density + log_jacobians.sum(axis=0), local_terms + log_jacobians[self._shared_count :]

    def _update_local(self) -> None:
        current, position = self._position[self._shared_count :], self._position.copy()
        # Student's t with 2 degrees of freedom: among many coordinates, the preconditioner misses some tails.
        uniform = self._rng.uniform(-1 + 1e-9, 1 - 1e-9, current.shape)
        position[self._shared_count :] = proposed = uniform * np.sqrt(2 / (1 - uniform * uniform))
        _, local_terms = self._evaluate(position)
        log_ratio = local_terms - self._local_terms
        log_proposal_ratio = 1.5 * np.log((2 + proposed * proposed) / (2 + current * current))
        accepted = log_ratio + log_proposal_ratio > -self._rng.standard_exponential(current.shape)
        self._log_density += np.where(accepted, log_ratio, 0).sum(axis=0)
        self._local_terms = np.where(accepted, local_terms, self._local_terms)
        current[:] = np.where(accepted, proposed, current)

    def _update_shared(self) -> float:
        walker_count, position = len(self._log_density), self._position.copy()
        position[: self._shared_count] = self._proposal.draw(self._rng, walker_count)
        log_proposal = self._proposal.log_density(position[: self._shared_count])
        log_density, local_terms = self._evaluate(position)
        log_ratio = log_density - self._log_density - log_proposal + self._log_proposal
        accepted = log_ratio > -self._rng.standard_exponential(walker_count)
        self._position[:, accepted], self._local_terms[:, accepted] = position[:, accepted], local_terms[:, accepted]
        self._log_density[accepted], self._log_proposal[accepted] = log_density[accepted], log_proposal[accepted]
        return float(np.exp(np.minimum(log_ratio, 0)).mean())
