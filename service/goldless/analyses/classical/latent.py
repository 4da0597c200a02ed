"""The maximum likelihood estimate or posterior mode of the independence model, by EM (Dawid and Skene 1979)."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from goldless.analyses.classical.estimates import EstimateLayout, divide
from goldless.arrays import Bools, Floats, iterate_chunks
from goldless.data.patterns import MISSING
from goldless.models.model import ESTIMANDS
from goldless.models.priors import BetaPrior
from goldless.optimize.em import ExpectationMaximization
from goldless.randomness import make_rng
from goldless.study import Study
from goldless.summaries.classification import compute_predictive_values

START_COUNT = 40

_FLAT_PRIOR = BetaPrior(1, 1)
_OBJECTIVE_TOLERANCE = 1e-6
# Solutions are distinct if any parameter differs by more than this.
_PARAMETER_TOLERANCE = 0.02
# A resample is also fitted from this many local maxima whose objective is within this gap of the best.
_MAX_LOCAL_MAXIMA = 2
_MAX_OBJECTIVE_GAP = 8.0
# EM cannot leave 0 or 1, so a starting value is at least this far from both.
_START_MARGIN = 0.02
_ZERO_TOLERANCE = 1e-5


def with_flat_priors(study: Study) -> Study:
    """Return the study whose posterior mode is the maximum likelihood estimate."""
    return replace(study, priors=study.priors.map(lambda _: _FLAT_PRIOR))


def with_bounded_priors(study: Study) -> Study:
    """Return the study under priors whose densities are bounded, so that the posterior has a mode.

    A beta shape below 1 gives an infinite density at that end for any data, so it is raised to 1. The density of pooled
    prevalences is infinite where they are all equal, so they are not pooled.
    """
    priors = study.priors.map(lambda prior: prior.with_beta_shapes(*(max(shape, 1.0) for shape in prior.beta_shapes)))
    return replace(study, priors=priors)


class LatentClassMode:
    """The best solution that EM finds from `START_COUNT` random starting points."""

    def __init__(self, study: Study, rng: np.random.Generator) -> None:
        self.study = study
        self._em = em = ExpectationMaximization(study.likelihood)
        fractions = rng.uniform(0.05, 0.95, (len(study.layout), START_COUNT))
        # Half of the starting points have tests that are better than chance.
        accuracies = study.model.accuracy_rows
        fractions[accuracies, ::2] = 0.5 + fractions[accuracies, ::2] / 2
        starts = em.lower + (em.upper - em.lower) * fractions
        counts = np.repeat(em.observed_counts, START_COUNT, axis=1)
        runs = [em.maximize(starts[:, chunk], counts[:, chunk]) for chunk in iterate_chunks(START_COUNT, len(counts))]
        objective = np.concatenate([run.objective for run in runs])
        order = np.argsort(-objective, kind="stable")
        self._solutions = np.concatenate([run.theta for run in runs], axis=1)[:, order]
        self.oriented = bool(np.isfinite(objective.max()))
        """False if the sum of the tests' Youden indices is not positive in any solution."""
        self._objective_gap = objective.max() - objective[order] if self.oriented else np.zeros(START_COUNT)
        self._is_optimal = self._objective_gap <= _OBJECTIVE_TOLERANCE + 1e-13 * abs(objective.max())
        self.converged = bool(np.concatenate([run.converged for run in runs])[order][self._is_optimal].any())
        self.starts_at_maximum = int(self._is_optimal.sum())

    @cached_property
    def theta(self) -> Floats:
        """(parameters, 1)."""
        return self._round_to_boundary(self._solutions[:, :1])

    def _round_to_boundary(self, theta: Floats) -> Floats:
        """EM converges to 0 and 1 only in the limit, so round the values that are within tolerance of them."""
        is_close = np.minimum(theta, 1 - theta) < min(_ZERO_TOLERANCE, 0.01 / self.study.dataset.subject_count)
        return np.clip(np.where(is_close, np.round(theta), theta), self._em.lower, self._em.upper)

    @cached_property
    def undetermined(self) -> Bools:
        """The mask of parameters that differ between equally good solutions, so that the maximum is not unique."""
        return np.asarray(np.ptp(self._solutions[:, self._is_optimal], axis=1) > _PARAMETER_TOLERANCE)

    def refit(self, counts: Floats, rng: np.random.Generator) -> Floats:
        """Return the mode for each resample of the cell counts, and NaN for a resample that has none.

        The priors' pseudo-counts are resampled too. If they were constant, the intervals would treat them as exact.
        """
        pseudo_counts = self._em.pseudo_counts
        counts = np.concatenate([counts, rng.gamma(pseudo_counts, size=(len(pseudo_counts), counts.shape[1]))])
        best = np.full((len(self.theta), counts.shape[1]), np.nan)
        best_objective = np.full(counts.shape[1], -np.inf)
        for start in self._local_maxima:
            run = self._em.maximize(np.repeat(start[:, None], counts.shape[1], axis=1), counts)
            is_better = run.converged & (run.objective > best_objective)
            best[:, is_better], best_objective[is_better] = run.theta[:, is_better], run.objective[is_better]
        best[:, np.abs(self.study.model.compute_youden(best)).max(axis=0) < _ZERO_TOLERANCE] = np.nan
        return self._round_to_boundary(best)

    @cached_property
    def _local_maxima(self) -> list[Floats]:
        """The best solution and the next best distinct ones, any of which may be the best for a resample."""
        maxima: list[Floats] = []
        for solution in self._solutions.T[self._objective_gap <= _MAX_OBJECTIVE_GAP]:
            is_distinct = all(np.abs(solution - other).max() > _PARAMETER_TOLERANCE for other in maxima)
            if is_distinct and len(maxima) <= _MAX_LOCAL_MAXIMA:
                maxima.append(solution)
        return [np.clip(point, _START_MARGIN, 1 - _START_MARGIN) for point in maxima]

    def compute_estimates(self, layout: EstimateLayout, theta: Floats) -> Floats:
        if not layout.has_predictive_values:
            return theta[self.study.model.estimand_rows]
        prevalence, sensitivity, specificity = (theta[self.study.layout[name]] for name in ESTIMANDS)
        predictive_values = compute_predictive_values(sensitivity[:, None], specificity[:, None], prevalence)
        return layout.stack(prevalence, sensitivity, specificity, **predictive_values)

    def find_fixed(self, layout: EstimateLayout) -> Bools:
        """Return the mask of estimates that the fixed values determine: those equal at two generic points."""
        fixed_values = self.study.layout.fixed_values[:, None]
        generic = make_rng(0, "generic points").uniform(0.1, 0.9, (len(fixed_values), 2))
        first, second = self.compute_estimates(layout, np.where(np.isnan(fixed_values), generic, fixed_values)).T
        return np.asarray(first == second)

    def count_trials(self, layout: EstimateLayout) -> Floats:
        """Return the expected number of subjects in the denominator of each estimate."""
        dataset = self.study.dataset
        joint_diseased, joint_healthy = self.study.likelihood.compute_joint_probabilities(self.theta)
        diseased = np.nan_to_num(divide(joint_diseased, joint_diseased + joint_healthy)) * dataset.counts[:, None]
        healthy = dataset.counts[:, None] - diseased
        results = dataset.cell_results.T
        is_tested = results != MISSING

        def count_by_population(result: int) -> Floats:
            weights = (results == result) * dataset.counts
            counts = [np.bincount(dataset.cell_population, row, len(dataset.populations)) for row in weights]
            return np.array(counts, np.float64)[..., None]

        sizes = dataset.population_sizes[:, None].astype(np.float64)
        ppv_trials, npv_trials = count_by_population(1), count_by_population(0)
        return layout.stack(sizes, is_tested @ diseased, is_tested @ healthy, ppv_trials, npv_trials)[:, 0]
