"""The likelihood of pooled populations with their prevalences integrated out, and exact draws of those prevalences.

Given the class probabilities and the pooled mean and sd, each population is a one-dimensional integral over its
standardized logit z. Populations with equal counts share one. It is taken by the trapezoidal rule of
`goldless.quadrature`: the curvature of the log integrand is at most 1 + sd^2 * subjects / 4, which sets the step.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from goldless.arrays import TINY, Floats, Ints
from goldless.models.freedom import IndicatorPrior
from goldless.models.priors.link import MARGIN

_STEP_PER_WIDTH = 1.2
# Added to the number of subjects, to allow for the poles of the logistic function.
_EXTRA_SUBJECTS = 8
_MIN_RANGE = 7.5
# Steps and ranges are powers of this, so that draws with the same rule are integrated together.
_RULE_RATIO = 2**0.25
# These bound the memory at implausible points, such as those that a line search tries.
_MAX_RESOLVED_SD = 12.0
_MAX_RANGE_INDEX = 16
# The mass beyond the range is below exp(-this). The greatest likelihood there is found at these logits.
_TAIL_MARGIN = 12.0
_PROBE_LOGITS = np.linspace(-6, 6, 7)
_CHUNK_ELEMENTS = 100_000
_MAX_DENSE_RATIO = 12


class Conditions(NamedTuple):
    """What the integrals depend on. Draws are the first axis in this module."""

    diseased: Floats
    healthy: Floats
    """(draws, patterns)."""
    mean: Floats
    sd: Floats
    log_infected: Floats
    log_free: Floats
    """(draws, tables): the prior probabilities."""

    def select(self, draws: Ints) -> Conditions:
        return Conditions(*(values[draws] for values in self))


class Gradient(NamedTuple):
    diseased: Floats
    healthy: Floats
    """The expected counts of each pattern in the class: (draws, patterns)."""
    mean: Floats
    sd: Floats
    free: Floats
    """The probability of freedom: (draws, tables)."""


@dataclass(frozen=True, eq=False)
class _Grid:
    """The integrands of some draws on one rule."""

    draws: Ints
    conditions: Conditions
    nodes: Floats
    prevalence: Floats
    """(draws, nodes)."""
    pattern_probabilities: Floats
    """(draws, nodes, patterns)."""
    weights: Floats
    """(draws, nodes, tables): the integrand if infected, divided by exp(`log_scale`)."""
    log_scale: Floats
    log_if_free: Floats
    log_marginal: Floats
    """(draws, tables), like the two above. Each includes the prior probability of the indicator."""


class TableGroup:
    """Distinct tables of counts, of similar sizes."""

    def __init__(self, counts: csr_array[np.float64], table_of_population: Ints, prior: IndicatorPrior) -> None:
        """`counts` is (tables, patterns), and `prior` has an entry for each table."""
        self.prior, self._sparse_counts, self._table_of_population = prior, counts, table_of_population
        self.multiplicities = np.bincount(table_of_population).astype(np.float64)
        self._table_count, self._pattern_count = counts.shape
        is_dense = self._table_count * self._pattern_count <= _MAX_DENSE_RATIO * counts.nnz
        self._counts = counts.toarray() if is_dense else counts
        self._sizes: Floats = counts.sum(axis=1)
        self._max_information = (float(self._sizes.max()) + _EXTRA_SUBJECTS) / 4
        self._may_be_free = bool((prior.zero_probabilities != 0).any())

    def estimate_cost(self, sd: float) -> float:
        """Return the number of exponentials and logarithms for one draw with this pooled sd."""
        node_count = 2 * _MIN_RANGE / _STEP_PER_WIDTH * (1 + sd**2 * self._max_information) ** 0.5
        return float((node_count + len(_PROBE_LOGITS)) * (self._table_count + 2 * self._pattern_count))

    def _sum_patterns(self, values: Floats) -> Floats:
        """Map (..., patterns) to (..., tables)."""
        return np.asarray(values.reshape(-1, self._pattern_count) @ self._counts.T).reshape(*values.shape[:-1], -1)

    def _compute_pattern_probabilities(self, conditions: Conditions, prevalence: Floats) -> Floats:
        diseased, healthy, prevalence = conditions.diseased[:, None], conditions.healthy[:, None], prevalence[..., None]
        return np.asarray(np.maximum(prevalence * diseased + (1 - prevalence) * healthy, TINY))

    def _iterate_grids(self, conditions: Conditions, is_precise: bool) -> Iterator[_Grid]:
        """Yield every draw once. One whose integrand may extend beyond the range is repeated with a wider range."""
        inverse_width = np.sqrt(1 + np.fmin(conditions.sd, _MAX_RESOLVED_SD) ** 2 * self._max_information)
        step_indices = np.ceil(np.log(inverse_width) / log(_RULE_RATIO)).astype(np.int64)
        pending = [(np.flatnonzero(step_indices == index), index, 0) for index in np.unique(step_indices).tolist()]
        while pending:
            draws, step_index, range_index = pending.pop()
            step, node_range = _STEP_PER_WIDTH / _RULE_RATIO**step_index, _MIN_RANGE * _RULE_RATIO**range_index
            nodes = step * np.arange(-(count := int(node_range / step) + 1), count + 1)
            chunk_size = max(_CHUNK_ELEMENTS // (len(nodes) * max(self._table_count, self._pattern_count)), 1)
            for start in range(0, len(draws), chunk_size):
                chunk = draws[start : start + chunk_size]
                grid, log_tail = self._make_grid(chunk, conditions.select(chunk), nodes, is_precise)
                is_short = (log_tail + _TAIL_MARGIN > node_range**2 / 2) & (range_index < _MAX_RANGE_INDEX)
                if not is_short.any():
                    yield grid
                    continue
                pending.append((chunk[is_short], step_index, range_index + 2))
                if not is_short.all():
                    pending.append((chunk[~is_short], step_index, range_index))

    def _make_grid(self, draws: Ints, conditions: Conditions, nodes: Floats, is_precise: bool) -> tuple[_Grid, Floats]:
        """Also return each draw's greatest log ratio of a table's maximum likelihood to its marginal likelihood."""
        logits = conditions.mean[:, None] + conditions.sd[:, None] * nodes
        prevalence = expit(np.hstack([logits, np.broadcast_to(_PROBE_LOGITS, (len(draws), len(_PROBE_LOGITS)))]))
        probabilities = self._compute_pattern_probabilities(conditions, prevalence)
        log_likelihoods = self._sum_patterns(np.log(probabilities))
        log_integrand, at_probes = log_likelihoods[:, : len(nodes)], log_likelihoods[:, len(nodes) :]
        log_maximum = np.maximum(at_probes.max(axis=1), np.maximum(log_integrand[:, 0], log_integrand[:, -1]))
        log_integrand -= (nodes * nodes / 2)[:, None]
        peak = log_integrand.max(axis=1)
        # Single precision is several times faster, and only finite differences need more.
        weights = np.empty(log_integrand.shape, np.float64 if is_precise else np.float32)
        np.subtract(log_integrand, peak[:, None], out=weights, casting="same_kind")
        np.exp(np.maximum(weights, -60, out=weights), out=weights)
        log_scale = peak + log((nodes[1] - nodes[0]) / (2 * pi) ** 0.5) + conditions.log_infected
        log_marginal = log_scale + np.log(weights.sum(axis=1), dtype=np.float64)
        log_if_free = conditions.log_free
        if self._may_be_free:
            log_if_free = log_if_free + self._sum_patterns(np.log(np.maximum(conditions.healthy, TINY)))
            log_marginal = np.logaddexp(log_marginal, log_if_free)
        own = slice(len(nodes))
        arrays = prevalence[:, own], probabilities[:, own], weights, log_scale, log_if_free, log_marginal
        return _Grid(draws, conditions, nodes, *arrays), (log_maximum - log_marginal).max(axis=1)

    def compute_log_likelihood(self, conditions: Conditions) -> Floats:
        total = np.empty(len(conditions.mean))
        for grid in self._iterate_grids(conditions, is_precise=False):
            total[grid.draws] = grid.log_marginal @ self.multiplicities
        return total

    def compute_gradient(self, conditions: Conditions) -> tuple[Floats, Gradient]:
        total = np.empty(len(conditions.mean))
        gradient = Gradient(*(np.empty(values.shape) for values in (*conditions[:4], conditions.log_free)))
        for grid in self._iterate_grids(conditions, is_precise=True):
            draws, prevalence = grid.draws, grid.prevalence
            total[draws] = grid.log_marginal @ self.multiplicities
            populations = grid.weights * (self.multiplicities * np.exp(grid.log_scale - grid.log_marginal))[:, None]
            counts = np.asarray(populations.reshape(-1, self._table_count) @ self._counts)
            counts = counts.reshape(grid.pattern_probabilities.shape)
            diseased = counts * (prevalence[..., None] * grid.conditions.diseased[:, None] / grid.pattern_probabilities)
            gradient.free[draws] = free = np.exp(grid.log_if_free - grid.log_marginal)
            gradient.diseased[draws] = diseased.sum(axis=1)
            gradient.healthy[draws] = (counts - diseased).sum(axis=1) + (free * self.multiplicities) @ self._counts
            grad_logits = diseased.sum(axis=2) - prevalence * counts.sum(axis=2)
            gradient.mean[draws], gradient.sd[draws] = grad_logits.sum(axis=1), grad_logits @ grid.nodes
        return total, gradient

    @cached_property
    def _padded_cells(self) -> tuple[Ints, Floats]:
        """The pattern and the count of each table's cells, padded with counts of 0: (cells, tables)."""
        counts = self._sparse_counts
        lengths = np.diff(counts.indptr)
        tables = np.repeat(np.arange(self._table_count), lengths)
        index = np.arange(counts.nnz) - counts.indptr[tables], tables
        patterns, values = (np.zeros((lengths.max(), self._table_count), dtype) for dtype in (np.int64, np.float64))
        patterns[index], values[index] = counts.indices, counts.data
        return patterns, values

    def draw_prevalences(self, conditions: Conditions, rng: np.random.Generator) -> Floats:
        """Return (draws, populations): each prevalence if infected, with the indicator summed out."""
        prevalences = np.empty((len(conditions.mean), len(self._table_of_population)))
        for grid in self._iterate_grids(conditions, is_precise=False):
            prevalences[grid.draws] = self._draw_by_rejection(grid, rng).reshape(len(grid.draws), -1)
        return prevalences

    def _draw_by_rejection(self, grid: _Grid, rng: np.random.Generator) -> Floats:
        """The envelope is constant between nodes. The bound on the curvature limits the excess over the higher one."""
        conditions, nodes, step = grid.conditions, grid.nodes, grid.nodes[1] - grid.nodes[0]
        log_factor = grid.log_scale - grid.log_marginal
        free, node_mass = np.exp(grid.log_if_free - grid.log_marginal), step / (2 * pi) ** 0.5
        masses = grid.weights * np.exp(log_factor)[:, None]
        if self._may_be_free:
            masses += free[:, None] * (node_mass * np.exp(-nodes * nodes / 2))[:, None]
        heights = np.maximum(masses[:, 1:], masses[:, :-1]).mT.reshape(-1, len(nodes) - 1)
        # Offsetting each row's cumulative sum by the previous total lets one search serve all rows.
        cumulative = np.cumsum(heights)
        ends = cumulative[len(nodes) - 2 :: len(nodes) - 1]
        widths = np.diff(ends, prepend=0.0)
        excess = np.exp(step**2 * (1 + conditions.sd**2 * self._max_information) / 8)

        prevalences = np.empty(len(grid.draws) * len(self._table_of_population))
        pending = np.arange(len(prevalences))
        while len(pending):
            draw, population = np.divmod(pending, len(self._table_of_population))
            table = self._table_of_population[population]
            row = draw * self._table_count + table
            segment = np.searchsorted(cumulative, ends[row] - widths[row] * rng.random(len(row)))
            z = nodes[0] + step * (segment - row * (len(nodes) - 1) + rng.random(len(row)))
            prevalences[pending] = prevalence = expit(conditions.mean[draw] + conditions.sd[draw] * z)
            log_ratio = (conditions.log_infected - grid.log_marginal).ravel()[row]
            for patterns, counts in zip(*self._padded_cells, strict=True):
                index = draw * self._pattern_count + patterns[table]
                diseased, healthy = conditions.diseased.take(index), conditions.healthy.take(index)
                log_ratio += counts[table] * np.log(np.maximum(healthy + prevalence * (diseased - healthy), TINY))
            mass = node_mass * (np.exp(log_ratio - z * z / 2) + free.ravel()[row] * np.exp(-z * z / 2))
            pending = pending[rng.random(len(row)) * heights.ravel()[segment] * np.minimum(excess, 2)[draw] > mass]
        return np.asarray(MARGIN + (1 - 2 * MARGIN) * prevalences)
