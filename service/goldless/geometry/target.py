"""A study's posterior as a density over unconstrained coordinates."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, Self

import numpy as np

from goldless.arrays import Bools, Floats, Ints, iterate_chunks
from goldless.data.dataset import Dataset
from goldless.density import DifferentiableDensity
from goldless.geometry.initialization import Initializer
from goldless.geometry.projection import Projection
from goldless.geometry.standardization import anchor_thresholds, fit_shrinkage, has_shrinkage
from goldless.geometry.transforms import Transform
from goldless.models.dependence.covariance_block import find_connected_tests
from goldless.models.freedom import FreedomLikelihood
from goldless.models.likelihood import Likelihood
from goldless.models.priors import ProbabilityPrior
from goldless.models.priors.base import PriorGroup
from goldless.models.priors.link import compute_clipped_logit
from goldless.models.priors.quantile_thresholds import QuantileThresholdGroup
from goldless.models.priors.thresholds import ThresholdGroup
from goldless.optimize.newton import maximize_newton
from goldless.samplers.heartbeat import send_heartbeat
from goldless.study import Study
from goldless.study.initial_values import expand_estimates

# Beyond this many elements for each point, narrower chunks bound the memory.
_MAX_ELEMENTS_FOR_WIDE_CHUNKS = 150_000
_NARROW_CHUNK = 4
_MIN_WEIGHT = 0.01
_PENALTY_PER_POPULATION = 10.0
_REFIT_ITERATIONS = 12
_REFIT_TOLERANCE = 0.5


class SampledLikelihood(Protocol):
    """The methods of `Likelihood` that a sampler needs."""

    def compute_log_likelihood(self, theta: Floats) -> Floats: ...

    def compute_gradient(self, theta: Floats) -> tuple[Floats, Floats]: ...

    def compute_profile_log_likelihoods(self, theta: Floats) -> Floats: ...


def make_sampled_likelihood(study: Study, dataset: Dataset | None = None) -> SampledLikelihood:
    """Return the likelihood of `dataset`, by default the study's, with any indicators of freedom summed out."""
    likelihood = study.likelihood if dataset is None else Likelihood(study.model, dataset)
    return FreedomLikelihood(likelihood) if study.priors.may_be_free.any() else likelihood


class Target:
    """Implements the protocols of `goldless.density`. A prevalence that may be 0 is its value if infected."""

    def __init__(self, study: Study, *, quantile_thresholds: bool = True) -> None:
        """Without `quantile_thresholds` a graded test mixes more slowly, but its transform has a closed form."""
        self._quantile_thresholds = quantile_thresholds
        self.study, self._model, self._likelihood = study, study.model, make_sampled_likelihood(study)
        self.initializer = Initializer(study)
        self._likelihood_power, self._has_barrier = 1.0, False
        blocks = find_connected_tests(term.tests for term in study.structure.terms if len(term.tests) == 2)
        self._elements_per_point = max(len(study.dataset.counts), len(study.layout), *(2 ** len(b) for b in blocks))
        self.cost: float = len(study.dataset.counts)
        """Of one evaluation, in cells."""
        rows = np.setdiff1d(self._model.likelihood_rows, np.arange(len(study.layout))[self._model.dependence_rows])
        self._data_rows: Ints = rows
        is_probability = [isinstance(study.layout.parameters[row].prior, ProbabilityPrior) for row in rows]
        self._projection = Projection(self._model, rows[is_probability])
        self._set_groups(groups := self._make_groups())
        if self._model.coefficients and has_shrinkage(groups):
            # The populations' base values depend on the coefficients, which the first fit took to be 0.
            self._rough_mode: Floats = (
                self._find_rough_mode() if study.independent is study else Target(study.independent)._rough_mode
            )
            self._set_groups(self._fit_shrinkage(groups, self._rough_mode))

    def _find_rough_mode(self) -> Floats:
        start, objective = self.make_points(self.initializer.estimate()), self.make_search_objective()
        return self.theta_of(
            maximize_newton(objective, start, max_iterations=_REFIT_ITERATIONS, tolerance=_REFIT_TOLERANCE)
        )

    def _make_unfitted_groups(self) -> list[PriorGroup]:
        groups = list(self._model.prior.groups)
        for index, group in enumerate(groups):
            if isinstance(group, ThresholdGroup):
                groups[index] = group = anchor_thresholds(self.study, group)
                if self._quantile_thresholds:
                    prevalences = self.initializer.estimate()[self.study.layout["prevalence"], 0]
                    weight = np.average(prevalences, weights=self.study.dataset.population_sizes)
                    groups[index] = QuantileThresholdGroup(group, float(np.clip(weight, _MIN_WEIGHT, 1 - _MIN_WEIGHT)))
        return groups

    def _make_groups(self) -> Sequence[PriorGroup]:
        groups = self._make_unfitted_groups()
        if not has_shrinkage(groups):
            return groups
        return self._fit_shrinkage(groups, expand_estimates(self.study, self.initializer.estimate()))

    def _fit_shrinkage(self, groups: Sequence[PriorGroup], theta: Floats) -> list[PriorGroup]:
        point = np.nan_to_num(self.study.independent.layout.fixed_values)[:, None]
        point[self._data_rows] = theta[self._data_rows]
        return fit_shrinkage(self.study, groups, point)

    def _set_groups(self, groups: Sequence[PriorGroup]) -> None:
        self.transform = transform = Transform(self._model, groups)
        self.dimension, self.shared_count = transform.dimension, transform.shared_count
        self.local_blocks = transform.local_blocks
        self.is_factorized = self.local_blocks is None
        """Whether `with_local_terms` is available."""
        priors = [self.study.layout.parameters[row].prior.sampled for row in transform.rows]
        # Given a plausible mean, a shrunk parameter whose coordinate is 0 is near its conditional mode.
        is_shrunk = np.array([prior.is_conditional and not prior.is_linked for prior in priors], dtype=bool)
        self._is_from_data = np.isin(transform.rows, self._data_rows)
        self._is_initialized = self._is_from_data & ~is_shrunk
        self._is_initialized |= np.isin(transform.rows, self.study.layout.get_rows("pooled_mean"))

    def make_objective(self, likelihood_power: float = 1.0) -> Self:
        """Return the density to optimize: a log barrier replaces the hard orientation constraint."""
        objective = copy.copy(self)
        objective._likelihood_power, objective._has_barrier = likelihood_power, True
        return objective

    def make_search_objective(self) -> DifferentiableDensity:
        """Return the density whose maxima represent the posterior's modes.

        A correlation near 1 or -1 lets one coordinate fit both accuracies of a population. The joint density peaks
        there, with hardly any mass, so correlations are held near 0.
        """
        objective = self.make_objective()
        coordinates = self.transform.row_coordinates[self.study.layout["accuracy_correlation"]]
        precision = _PENALTY_PER_POPULATION * len(self.study.dataset.populations)
        return _PenalizedDensity(objective, coordinates, precision) if len(coordinates) else objective

    def _iterate_chunks(self, x: Floats) -> Iterator[slice]:
        chunks = iterate_chunks(x.shape[1], self._elements_per_point)
        if self._elements_per_point > _MAX_ELEMENTS_FOR_WIDE_CHUNKS:
            chunks = (slice(start, start + _NARROW_CHUNK) for start in range(0, x.shape[1], _NARROW_CHUNK))
        for chunk in chunks:
            yield chunk
            send_heartbeat()

    def _add_terms(self, theta: Floats, log_prior: Floats, log_likelihood: Floats) -> Floats:
        orientation = self._model.compute_orientation(theta)
        total = log_prior.sum(axis=0) + self._likelihood_power * log_likelihood
        if self._has_barrier:
            total += np.log(orientation)
        return np.where(np.isfinite(total) & (orientation > 0), total, -np.inf)

    @np.errstate(all="ignore")
    def log_density(self, x: Floats) -> Floats:
        """Return the log posterior up to a constant, and minus infinity where the prior is 0."""
        log_density = np.empty(x.shape[1])
        for chunk in self._iterate_chunks(x):
            theta, log_prior, _ = self.transform.constrain(x[:, chunk])
            log_density[chunk] = self._add_terms(theta, log_prior, self._likelihood.compute_log_likelihood(theta))
        return log_density

    @np.errstate(all="ignore")
    def with_gradient(self, x: Floats) -> tuple[Floats, Floats]:
        """Return `log_density` and its gradient, which continues smoothly beyond a hard orientation constraint."""
        log_density, gradient = np.empty(x.shape[1]), np.empty_like(x)
        for chunk in self._iterate_chunks(x):
            theta, log_prior, pull_back = self.transform.constrain(x[:, chunk])
            log_likelihood, grad_theta = self._likelihood.compute_gradient(theta)
            log_density[chunk] = self._add_terms(theta, log_prior, log_likelihood)
            if self._has_barrier:
                grad_theta *= self._likelihood_power
                grad_theta += self._model.orientation_gradient / self._model.compute_orientation(theta)
            gradient[:, chunk] = pull_back(grad_theta)
        return log_density, np.where(np.isfinite(gradient), gradient, 0)

    @np.errstate(all="ignore")
    def with_local_terms(self, x: Floats) -> tuple[Floats, Floats]:
        if not self.is_factorized:
            raise TypeError("The local coordinates of this target are not independent: `is_factorized` is False.")
        send_heartbeat()
        theta, log_prior, _ = self.transform.constrain(x)
        log_likelihoods = self._likelihood.compute_profile_log_likelihoods(theta)
        profiles = self.transform.rows[self.shared_count :] - self.study.layout["prevalence"].start
        local_terms = log_prior[self.shared_count :] + log_likelihoods[profiles]
        return self._add_terms(theta, log_prior, log_likelihoods.sum(axis=0)), local_terms

    def theta_of(self, x: Floats) -> Floats:
        """Return the parameter values, in the rows of `study.layout`."""
        theta = np.empty((len(self.study.layout), x.shape[1]))
        for chunk in self._iterate_chunks(x):
            theta[:, chunk] = self.transform.constrain(x[:, chunk])[0]
        return theta

    def draw_theta(self, x: Floats, rng: np.random.Generator) -> Floats:
        """Return `theta_of`, with a draw of any parameter that has been integrated out."""
        return self.theta_of(x)

    def draw_initial_points(self, rng: np.random.Generator, count: int) -> Floats:
        x = self.make_points(self.initializer.draw_dispersed(rng, count))
        x[~self._is_from_data] += rng.normal(0, 0.5, x[~self._is_from_data].shape)
        return x

    def make_points(self, estimands: Floats) -> Floats:
        """Return points with the prevalences and accuracies of `study.simplified`, and moderate dependence."""
        x, layout = np.zeros((self.dimension, estimands.shape[1])), self.study.layout
        theta = self.theta_of(x)
        theta[self._data_rows] = expand_estimates(self.study, estimands)[self._data_rows]
        theta[layout["pooled_mean"]] = compute_clipped_logit(estimands[layout["prevalence"]].mean(axis=0))
        return self._update(x, self._projection.project(theta), self._is_initialized)

    def swap_classes(self, x: Floats) -> Floats:
        """Return the points with the class labels exchanged, projected just inside the orientation constraint."""
        theta = self._projection.project(self._model.swap_classes(self.theta_of(x)))
        return self._update(x, theta, self._is_initialized)

    def with_inits(self, x: Floats, inits: Mapping[str, float]) -> Floats:
        """Set the caller's initial values in the points. Negatively oriented values have their classes swapped."""
        if not inits:
            return x
        theta = self.theta_of(x)
        for row, name in enumerate(self.study.layout.names):
            # An accuracy that is separate by population has no base value, so its initial value goes to each.
            parameter = self.study.layout.parameters[row]
            if name not in inits and parameter.block_name.startswith("population_") and parameter.test is not None:
                name = f"{parameter.block_name.removeprefix('population_')}[{self._model.tests[parameter.test]}]"
            if name in inits:
                theta[row] = inits[name]
        oriented = theta.copy()
        oriented[self._data_rows] = self._projection.orient(theta)[self._data_rows]
        return self._update(x, oriented, self._is_from_data)

    @np.errstate(all="ignore")
    def _update(self, x: Floats, theta: Floats, is_updated: Bools) -> Floats:
        return np.where(is_updated[:, None], self.transform.unconstrain(theta), x)


class _PenalizedDensity:
    """A target times a normal density, centred at 0, on some of its shared coordinates."""

    def __init__(self, target: Target, coordinates: Ints, precision: float) -> None:
        self._target, self._coordinates, self._precision = target, coordinates, precision
        self.shared_count, self.local_blocks = target.shared_count, target.local_blocks

    def _compute_penalty(self, x: Floats) -> Floats:
        return np.asarray(self._precision / 2 * (x[self._coordinates] ** 2).sum(axis=0))

    def log_density(self, x: Floats) -> Floats:
        return self._target.log_density(x) - self._compute_penalty(x)

    def with_gradient(self, x: Floats) -> tuple[Floats, Floats]:
        log_density, gradient = self._target.with_gradient(x)
        gradient[self._coordinates] -= self._precision * x[self._coordinates]
        return log_density - self._compute_penalty(x), gradient
