"""EM for the independence model (Dempster, Laird and Rubin 1977), vectorized over starting points and counts."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from goldless.arrays import TINY, Bools, Floats
from goldless.data.patterns import make_result_indicators
from goldless.models.likelihood import Likelihood
from goldless.models.model import ESTIMANDS
from goldless.models.priors import ProbabilityPrior
from goldless.models.priors.beta import compute_beta_log_density

TOLERANCE = 1e-7
MAX_CYCLES = 1000

# 0 and 1 are fixed points of EM, so free parameters are kept this far inside.
_BOUNDARY_MARGIN = 1e-10
# Near a boundary steps are small even when moving away; at this relative rate a parameter has not converged.
_ESCAPE_RATE = 1e-3
_MAX_DENSE_ELEMENTS = 20_000


@dataclass(frozen=True, eq=False)
class EMResult:
    theta: Floats
    """(parameters, columns)."""
    objective: Floats
    """The log likelihood plus the log prior."""
    converged: Bools


class ExpectationMaximization:
    """Finds a mode under beta priors with the shapes of the model's priors plus `shape_offset`, each at least 1.

    Points hold the model's estimands only. `counts` has a column for each point, with a row for each cell followed by
    the rows of `pseudo_counts`.
    """

    def __init__(self, likelihood: Likelihood, shape_offset: float = 0.0) -> None:
        self._likelihood, self._model = likelihood, likelihood.model
        layout, rows, dataset = self._model.layout, self._model.estimand_rows, likelihood.dataset
        self.lower, self.upper = (bound[rows] for bound in layout.support)
        is_free = self.lower < self.upper
        priors = [prior for row in rows if isinstance(prior := layout.parameters[row].prior, ProbabilityPrior)]
        pseudo_counts = ((np.array([prior.beta_shapes for prior in priors]) + shape_offset - 1) * is_free).T.ravel()
        self._pseudo_count_index = np.divmod(np.flatnonzero(pseudo_counts), len(rows))
        self.pseudo_counts = pseudo_counts[pseudo_counts != 0, None]
        """Beta(a, b) acts as a - 1 successes and b - 1 failures. These are the nonzero ones."""
        self._minimum = np.where(is_free, np.maximum(self.lower, _BOUNDARY_MARGIN), self.lower)
        self._maximum = np.where(is_free, np.minimum(self.upper, 1 - _BOUNDARY_MARGIN), self.upper)

        # Sums over cells: a row for each population, then each test's positives, then each test's negatives.
        cell_count, population_count = len(dataset.counts), len(dataset.populations)
        indicators = make_result_indicators(dataset.patterns)
        self._sum_matrix: csr_array[np.float64] | Floats
        if population_count <= indicators.shape[1] or len(rows) * cell_count <= _MAX_DENSE_ELEMENTS:
            membership = np.arange(population_count)[:, None] == dataset.cell_population
            self._sum_matrix = np.concatenate([membership, indicators[dataset.cell_pattern].T])
        else:
            entries = np.ones(cell_count), (np.arange(cell_count), dataset.cell_population)
            columns = [csr_array(entries, (cell_count, population_count)), csr_array(indicators)[dataset.cell_pattern]]
            self._sum_matrix = hstack(columns).T.tocsr()

    @property
    def observed_counts(self) -> Floats:
        """The `counts` of the dataset itself, as one column."""
        return np.concatenate([self._likelihood.dataset.counts[:, None], self.pseudo_counts])

    def maximize(self, theta: Floats, counts: Floats) -> EMResult:
        """Iterate from each column of `theta` to a mode with a positive orientation."""
        result = self._iterate(theta, counts)
        swapped = np.flatnonzero(self._model.compute_orientation(result.theta) < 0)
        if len(swapped):
            # Under asymmetric priors the label swap of a mode is not itself a mode.
            second = self._iterate(self._model.swap_classes(result.theta[:, swapped]), counts[:, swapped])
            is_oriented = self._model.compute_orientation(second.theta) >= 0
            result.theta[:, swapped] = second.theta
            result.objective[swapped] = np.where(is_oriented, second.objective, -np.inf)
            result.converged[swapped] = second.converged & is_oriented
        return result

    def _iterate(self, start: Floats, counts: Floats) -> EMResult:
        """Run SQUAREM (Varadhan and Roland 2008), removing each column as it converges."""
        theta = self._clip(start.copy())
        columns = np.arange(theta.shape[1])
        result = EMResult(theta.copy(), np.empty(len(columns)), np.zeros(len(columns), dtype=bool))
        max_step = np.full(len(columns), 4.0)
        for cycle in range(MAX_CYCLES):
            first, objective = self.update(theta, counts)
            change = first - theta
            escape = np.where(theta < 0.5, change / np.maximum(theta, TINY), -change / np.maximum(1 - theta, TINY))
            converged = np.asarray(((np.abs(change) < TOLERANCE) & (escape < _ESCAPE_RATE)).all(axis=0))
            done = converged | (cycle == MAX_CYCLES - 1)
            if done.any():
                finished = columns[done]
                result.theta[:, finished], result.objective[finished] = first[:, done], objective[done]
                result.converged[finished] = converged[done]
                if done.all():
                    break
                columns, max_step = columns[~done], max_step[~done]
                theta, first, change, counts = (array[:, ~done] for array in (theta, first, change, counts))
            second, objective = self.update(first, counts)
            curvature = second - first - change
            step = np.sqrt((change**2).sum(axis=0) / np.maximum((curvature**2).sum(axis=0), TINY)).clip(1, max_step)
            extrapolated = (theta + step * (2 * change + step * curvature)).clip(0.1 * second, 0.9 + 0.1 * second)
            stabilized, extrapolated_objective = self.update(self._clip(extrapolated), counts)
            improved = extrapolated_objective >= objective - 1e-13 * np.abs(objective)
            theta = np.where(improved, stabilized, second)
            max_step = np.where(improved, np.maximum(max_step, 4 * step), np.maximum(step / 4, 1))
        return result

    def update(self, theta: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Return the point after one E step and one M step, and the objective at `theta`."""
        diseased, healthy = self._likelihood.compute_joint_probabilities(theta)
        probability = np.maximum(diseased + healthy, TINY)
        counts, pseudo_counts = counts[: len(probability)], counts[len(probability) :]
        weight = counts / probability
        diseased, healthy = (np.asarray(self._sum_matrix @ (joint * weight)) for joint in (diseased, healthy))
        population, positive, negative = (self._model.layout[name] for name in ESTIMANDS)
        successes = [diseased[population], diseased[positive], healthy[negative]]
        failures = [healthy[population], diseased[negative], healthy[positive]]
        outcomes = np.concatenate([*successes, *failures]).reshape(2, *theta.shape)
        objective = np.einsum("ij,ij->j", counts, np.log(probability, out=probability))
        if len(pseudo_counts):
            shapes = np.ones_like(outcomes)
            shapes[self._pseudo_count_index] += pseudo_counts
            outcomes += shapes - 1
            log_values = np.log(np.maximum([theta, 1 - theta], TINY))
            objective += compute_beta_log_density(shapes[0], shapes[1], log_values[0], log_values[1]).sum(axis=0)
        trials = outcomes[0] + outcomes[1]
        return self._clip(np.divide(outcomes[0], trials, out=theta.copy(), where=trials > 0)), objective

    def _clip(self, theta: Floats) -> Floats:
        return np.clip(theta, self._minimum, self._maximum, out=theta)
