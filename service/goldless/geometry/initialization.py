"""Initial values of the prevalences and accuracies: dispersed, positively oriented, and consistent with the data."""

from functools import cached_property

import numpy as np

from goldless.arrays import Floats, iterate_chunks
from goldless.geometry.projection import Projection
from goldless.optimize.em import ExpectationMaximization
from goldless.study import Study

_EM_ITERATIONS = 6
# A mode that attracts a tenth of the starting points is missed by this many with probability 0.001.
_SEARCH_POINTS = 64
_SEARCH_ITERATIONS = 15
# Points are distinct if a sensitivity or a specificity differs by more than this.
_DISTINCT_DIFFERENCE = 0.15


class Initializer:
    """Works on `study.simplified`. Values are shaped (estimands, points), in the order of its `estimand_rows`."""

    def __init__(self, study: Study) -> None:
        self._study = study.simplified
        self._model = self._study.model
        self._projection = Projection(self._model, self._model.estimand_rows)
        self._row_count = len(self._model.estimand_rows)

    @cached_property
    def _em(self) -> ExpectationMaximization:
        # With shapes raised by 1 the mode is the posterior mean, which is off the boundary.
        return ExpectationMaximization(self._study.likelihood, shape_offset=1.0)

    def draw_dispersed(self, rng: np.random.Generator, count: int) -> Floats:
        """Alternate between accurate tests refined by EM, and tests of any accuracy left as drawn."""
        prevalence, accuracies = self._model.layout["prevalence"], self._model.accuracy_rows
        values = rng.uniform(0.1, 0.9, (self._row_count, count))
        # The prevalences of one point are correlated; otherwise, with many populations, all points would be alike.
        values[prevalence] = 0.3 * values[prevalence] + rng.uniform(0, 0.7, count)
        values[accuracies] = rng.uniform(0.3, 0.98, values[accuracies].shape)
        values[accuracies, ::2] = rng.uniform(0.67, 0.88, values[accuracies, ::2].shape)
        values[:, ::2] = self._refine(values[:, ::2], _EM_ITERATIONS)
        return self._projection.orient(values)

    def estimate(self, iterations: int = 25) -> Floats:
        """Return one point near the mode under independence."""
        values, layout = np.empty((self._row_count, 1)), self._model.layout
        values[layout["prevalence"]], values[layout["sensitivity"]], values[layout["specificity"]] = 0.3, 0.8, 0.9
        return self._projection.orient(self._refine(values, iterations))

    def find_distinct(self, rng: np.random.Generator, known: Floats | None, max_count: int) -> Floats:
        """Run EM from many points, and return the best results that differ from `known` and from each other."""
        accuracies = self._model.accuracy_rows
        selected = np.empty((self._row_count, 0)) if known is None else known
        known_count, ends, objectives = selected.shape[1], [], []
        starts = self.draw_dispersed(rng, _SEARCH_POINTS)
        for chunk in iterate_chunks(_SEARCH_POINTS, len(self._study.dataset.counts)):
            ends.append(self._projection.orient(self._refine(starts[:, chunk], _SEARCH_ITERATIONS)))
            objectives.append(self._em.update(ends[-1], self._em.observed_counts)[1])
        for point in np.hstack(ends).T[np.argsort(-np.concatenate(objectives)), :, None]:
            if np.abs(selected[accuracies] - point[accuracies]).max(axis=0).min(initial=1) > _DISTINCT_DIFFERENCE:
                selected = np.hstack([selected, point])
        return selected[:, known_count:][:, :max_count]

    def _refine(self, values: Floats, iterations: int) -> Floats:
        counts = self._em.observed_counts
        for _ in range(iterations):
            values, _ = self._em.update(self._projection.clip(values), counts)
        return values
