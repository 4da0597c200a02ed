"""Populations that may be free of disease.

Samplers see each prevalence as it would be if the population were infected, with the indicator of infection summed out.
The indicators are drawn afterwards, given each draw of the parameters.
"""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats, iterate_chunks
from goldless.models.likelihood import Likelihood
from goldless.models.model import Model
from goldless.models.priors import HerdPrior, ZeroInflatedPrior


class IndicatorPrior:
    """The prior probability that each population is free."""

    def __init__(self, zero_probabilities: Floats, herd_rows: slice) -> None:
        self.zero_probabilities = zero_probabilities
        """One for each population; NaN where it is one minus the herd prevalence."""
        self.herd_rows = herd_rows
        self._is_herd = np.isnan(zero_probabilities)

    @classmethod
    def from_model(cls, model: Model) -> IndicatorPrior:
        priors = (parameter.prior for parameter in model.layout.parameters[model.layout["prevalence"]])
        zero_probabilities = [
            np.nan if isinstance(p, HerdPrior) else p.zero_probability if isinstance(p, ZeroInflatedPrior) else 0.0
            for p in priors
        ]
        return cls(np.array(zero_probabilities), model.layout["herd_prevalence"])

    @np.errstate(divide="ignore")
    def compute_log_probabilities(self, theta: Floats) -> tuple[Floats, Floats]:
        """Return the logarithms of P(infected) and P(free), which broadcast to (populations, draws)."""
        zero = self.zero_probabilities[:, None]
        if not self._is_herd.any():
            return np.log1p(-zero), np.log(zero)
        is_herd, herd_prevalence = self._is_herd[:, None], theta[self.herd_rows]
        log_infected = np.where(is_herd, np.log(herd_prevalence), np.log1p(-zero))
        return log_infected, np.where(is_herd, np.log1p(-herd_prevalence), np.log(zero))

    @np.errstate(divide="ignore", invalid="ignore")
    def add_gradient(self, theta: Floats, infected_counts: Floats, free_counts: Floats, grad_theta: Floats) -> None:
        """The counts are the expected numbers of infected and of free populations: (populations, draws)."""
        herd_prevalence = theta[self.herd_rows]
        infected, free = self._is_herd @ infected_counts, self._is_herd @ free_counts
        grad_theta[self.herd_rows] += infected / herd_prevalence - free / (1 - herd_prevalence)


class _Mixture(NamedTuple):
    log_likelihoods: Floats
    log_free: Floats
    """Of the joint probability of each population's results and its freedom."""

    @property
    def free_probabilities(self) -> Floats:
        return np.asarray(np.exp(self.log_free - self.log_likelihoods))


class FreedomLikelihood:
    """The likelihood with the indicators summed out. Arrays are (populations, draws) unless they are totals."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._likelihood, self._prior = likelihood, IndicatorPrior.from_model(likelihood.model)

    def _mix(self, theta: Floats, if_infected: Floats, if_free: Floats) -> _Mixture:
        log_infected, log_free = self._prior.compute_log_probabilities(theta)
        log_infected, log_free = log_infected + if_infected, log_free + if_free
        return _Mixture(np.logaddexp(log_infected, log_free), log_free)

    def compute_profile_log_likelihoods(self, theta: Floats) -> Floats:
        return self._mix(theta, *self._likelihood.evaluate_freedom(theta)[:2]).log_likelihoods

    def compute_log_likelihood(self, theta: Floats) -> Floats:
        return np.asarray(self.compute_profile_log_likelihoods(theta).sum(axis=0))

    def compute_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        if_infected, if_free, pull_back = self._likelihood.evaluate_freedom(theta)
        mixture = self._mix(theta, if_infected, if_free)
        free = mixture.free_probabilities
        grad_theta = pull_back(1 - free)
        self._prior.add_gradient(theta, 1 - free, free, grad_theta)
        return mixture.log_likelihoods.sum(axis=0), grad_theta

    def compute_free_probabilities(self, theta: Floats) -> Floats:
        """Return the probability that each population is free, given its results and each draw."""
        return self._mix(theta, *self._likelihood.evaluate_freedom(theta)[:2]).free_probabilities

    def mark_free_draws(self, theta: Floats, rng: np.random.Generator) -> None:
        """Draw the indicators, and negate each free population's prevalence in place, which keeps both values."""
        prevalence = theta[self._likelihood.model.layout["prevalence"]]
        for chunk in iterate_chunks(theta.shape[1], len(self._likelihood.dataset.counts) + len(theta)):
            free = self.compute_free_probabilities(np.ascontiguousarray(theta[:, chunk]))
            prevalence[:, chunk] *= np.where(rng.random(free.shape) < free, -1, 1)
