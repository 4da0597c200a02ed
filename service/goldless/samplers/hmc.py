"""Hamiltonian Monte Carlo (Duane et al. 1987; Neal 2011), vectorized over walkers.

The integrator is split (Shahbaba et al. 2014): motion under a standard normal is a rotation, which is exact, and only
the rest of the gradient is applied in half steps. The closer the preconditioner fits, the longer a step can be.
"""

from math import acos, ceil, exp, pi

import numpy as np

from goldless.arrays import TINY, Floats
from goldless.density import DifferentiableDensity
from goldless.samplers.preconditioner import Preconditioner

_TARGET_ACCEPTANCE = 0.87
_MAX_STEP_SIZE = 1.2
_CAREFUL_STEP_FACTOR = 0.45
_DIVERGENT_ENERGY_ERROR = 1000.0
# A few large energy errors indicate a region of high curvature, so they weigh more in step size adaptation.
_LARGE_ENERGY_ERROR = 20.0
_LARGE_ERROR_PENALTY = 6.0
# An occasional short step lets a walker leave a region of high curvature.
_SHORT_STEP_PROBABILITY = 0.04
_INITIAL_ITERATIONS = 5
_WINDOW_DRAWS = (250, 300, 400, 500, 700, 1000, 1500)
_MIN_WINDOW_ITERATIONS = 7
_FINAL_ITERATIONS = 4
_MAX_AUTOCORRELATION = 0.48


class BatchedHMC:
    """Independent Markov chains, called walkers, that share a preconditioner and a step size."""

    def __init__(
        self,
        density: DifferentiableDensity,
        preconditioner: Preconditioner,
        x: Floats,
        rng: np.random.Generator,
        careful: bool = False,
        max_leapfrog_steps: int = 128,
        *,
        is_split: bool = True,
    ) -> None:
        """Without `is_split` the integrator is plain leapfrog, which has no centre and so commutes with reflections."""
        self._stiffness = float(is_split)
        self._density, self._rng, self._max_leapfrog_steps = density, rng, max_leapfrog_steps
        self._final_step_factor = _CAREFUL_STEP_FACTOR if careful else 1.0
        self.step_size = 1.1 * len(x) ** -0.25
        self.integration_time = pi / 2
        self.set_state(preconditioner, x)

    def set_state(self, preconditioner: Preconditioner, x: Floats) -> None:
        self.preconditioner = preconditioner
        self.is_divergent = np.zeros(x.shape[1], dtype=bool)
        """For each walker, whether its last transition had a very large or non-finite energy error."""
        self._position, _ = preconditioner.invert(x)
        self._log_density, self._gradient = preconditioner.pull_back(self._position, self._density.with_gradient)

    @property
    def x(self) -> Floats:
        return self.preconditioner.apply(self._position)

    def advance(self) -> float:
        """Make one transition, and return the acceptance statistic that the step size is adapted to."""
        rng, walker_count = self._rng, len(self._log_density)
        integration_time = self.integration_time * rng.uniform(0.75, 1.25)
        step_count = min(ceil(integration_time / self.step_size), self._max_leapfrog_steps)
        jitter = np.where(rng.random(walker_count) < _SHORT_STEP_PROBABILITY, 0.25, rng.uniform(0.9, 1.1, walker_count))
        step_size = min(integration_time / step_count, self.step_size) * jitter
        momentum = rng.standard_normal(self._position.shape)
        energy = (momentum**2).sum(axis=0) / 2 - self._log_density
        position, gradient = self._position, self._gradient
        stiffness = self._stiffness
        cosine, sine = (np.cos(step_size), np.sin(step_size)) if stiffness else (1.0, step_size)
        with np.errstate(all="ignore"):
            for step in range(step_count):
                momentum += (step_size if step else step_size / 2) * (gradient + stiffness * position)
                position, momentum = (
                    cosine * position + sine * momentum,
                    cosine * momentum - stiffness * sine * position,
                )
                np.clip(position, -1e4, 1e4, out=position)
                log_density, gradient = self.preconditioner.pull_back(position, self._density.with_gradient)
            momentum += step_size / 2 * (gradient + stiffness * position)
            energy_error = (momentum**2).sum(axis=0) / 2 - log_density - energy
        energy_error = np.nan_to_num(energy_error, nan=np.inf, posinf=np.inf, neginf=np.inf)
        accepted = energy_error < rng.standard_exponential(walker_count)
        self._position = np.where(accepted, position, self._position)
        self._gradient = np.where(accepted, gradient, self._gradient)
        self._log_density = np.where(accepted, log_density, self._log_density)
        self.is_divergent = energy_error > _DIVERGENT_ENERGY_ERROR
        # A shorter step does not prevent a trajectory from leaving the support.
        errors = energy_error[np.isfinite(energy_error)]
        statistic = np.exp(-np.maximum(errors, 0)) - _LARGE_ERROR_PENALTY * (errors > _LARGE_ENERGY_ERROR)
        return max(float(statistic.mean()), 0.0) if len(errors) else 0.0

    def _adapt_step_size(self, iterations: int, learning_rate: float) -> list[Floats]:
        draws = []
        for _ in range(iterations):
            factor = exp(learning_rate * (self.advance() - _TARGET_ACCEPTANCE))
            self.step_size = min(self.step_size * factor, _MAX_STEP_SIZE)
            draws.append(self.x)
        return draws

    def warm_up(self, iterations: int | None = None) -> None:
        """Adapt for exactly `iterations`, or by default until successive draws are nearly independent."""
        remaining = np.inf if iterations is None else iterations
        shared_count = self._density.shared_count
        remaining -= len(self._adapt_step_size(int(min(_INITIAL_ITERATIONS, remaining)), learning_rate=1.5))
        for window, draw_count in enumerate(_WINDOW_DRAWS):
            length = max(max(draw_count, 4 * shared_count) // len(self._log_density), _MIN_WINDOW_ITERATIONS)
            if remaining < length + _FINAL_ITERATIONS:
                break
            remaining -= length
            self._reinitialize_outliers()
            draws = np.stack(self._adapt_step_size(length, learning_rate=0.7), axis=1)
            points = draws.reshape(len(draws), -1)
            _, gradients = self._density.with_gradient(points)
            self.set_state(Preconditioner.fit_with_gradients(points, gradients, shared_count), self.x)
            autocorrelation = compute_max_autocorrelation(draws[: shared_count or None])
            if autocorrelation < _MAX_AUTOCORRELATION and iterations is None:
                break
            # The first window ran under the initial preconditioner, so it does not show the integration time needed.
            if autocorrelation > _MAX_AUTOCORRELATION and window:
                quarter_period = self.integration_time * min(pi / 2 / acos(min(autocorrelation, 0.99)), 2.5)
                self.integration_time = min(quarter_period, self._max_leapfrog_steps * self.step_size)
        self._adapt_step_size(_FINAL_ITERATIONS if iterations is None else int(remaining), learning_rate=0.5)
        self.step_size *= self._final_step_factor

    def _reinitialize_outliers(self) -> None:
        """Reinitialize walkers whose log density is more than 10 + 5 sqrt(dimension) below the median."""
        is_outlier = self._log_density < np.median(self._log_density) - 10 - 5 * len(self._position) ** 0.5
        if is_outlier.any():
            x = self.x
            x[:, is_outlier] = x[:, self._rng.choice(np.flatnonzero(~is_outlier), int(is_outlier.sum()))]
            self.set_state(self.preconditioner, x)


def compute_max_autocorrelation(draws: Floats) -> float:
    """Return the greatest lag-1 autocorrelation of draws shaped (coordinates, iterations, walkers)."""
    squared_jumps = (np.diff(draws, axis=1) ** 2).mean(axis=(1, 2))
    return float((1 - squared_jumps / np.maximum(2 * draws.var(axis=(1, 2)), TINY)).max())
