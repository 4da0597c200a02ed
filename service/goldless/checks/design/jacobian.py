"""The Jacobian of the observable log probabilities at a generic point, and its null space."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from goldless.arrays import Bools, Floats
from goldless.checks.counts import sum_by_group
from goldless.checks.design.generic_point import DIFFERENCE_STEP, draw_generic_point, list_observable_rows
from goldless.checks.parameter_roles import list_targets
from goldless.checks.scores import compute_scores
from goldless.data.patterns import MISSING
from goldless.randomness import make_rng
from goldless.study import Study

# Relative to a column's norm. The error of finite differences and quadrature is below a tenth of this.
_RANK_TOLERANCE = 1e-6
# Relative to the largest eigenvalue of a population's own Gram matrix, whose rounding error is 1e-16.
_EIGENVALUE_TOLERANCE = 1e-13
_NULL_SPACE_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class RankDeficiency:
    nullity: int
    undetermined: Bools
    """The mask of the layout's rows that can change without changing any observable probability."""


class Jacobian:
    """The derivatives of the log probabilities of the observable patterns.

    `equal_prevalences` evaluates them where all subjects have one prevalence; `ignored_tests` drops those results.
    """

    def __init__(self, study: Study, *, equal_prevalences: bool = False, ignored_tests: Sequence[int] = ()) -> None:
        model, layout = study.model, study.layout
        rng = make_rng(0, "generic point")
        point, row_steps = draw_generic_point(study, rng, equal_prevalences)
        subjects, patterns = list_observable_rows(study, point, rng)
        patterns[:, list(ignored_tests)] = MISSING

        # A local parameter belongs to one population, so one step differentiates by those of all the populations.
        targets = [target for target in list_targets(study) if len(target.local_rows)]
        self._local_rows = np.column_stack([target.local_rows for target in targets])
        self._shared_rows = np.setdiff1d(np.intersect1d(model.likelihood_rows, layout.free), self._local_rows)
        shared_count, is_free = len(self._shared_rows), np.isnan(layout.fixed_values)
        steps = np.zeros((len(layout), shared_count + len(targets)))
        steps[self._shared_rows, np.arange(shared_count)] = row_steps[self._shared_rows]
        for column, target in enumerate(targets, shared_count):
            steps[target.local_rows, column] = (row_steps * is_free)[target.local_rows]
            # A hierarchical accuracy moves with its base value.
            steps[:, :shared_count][:, np.isin(self._shared_rows, target.base_rows)] += steps[:, [column]]
        scores = compute_scores(model, subjects, patterns, point[:, None], steps)
        # A step for a dependence term is small because its range is, and not because of its units.
        is_dependence = np.isin(self._shared_rows, np.arange(len(layout))[model.dependence_rows])
        shared_steps = np.where(is_dependence, row_steps[self._shared_rows], DIFFERENCE_STEP)
        self._population = subjects.population
        self._grad_shared, self._grad_local = (
            scores[:, :shared_count] / shared_steps,
            scores[:, shared_count:] / DIFFERENCE_STEP,
        )

    def compute_deficiency(self, is_unknown: Bools) -> RankDeficiency:
        """Return the rank deficiency in the free rows of the layout that are in the mask `is_unknown`.

        A local parameter affects only its own population's outcomes, so it is projected out of those. The matrix to
        decompose therefore has the same number of columns for any number of populations.
        """
        population, is_unknown_local, columns = (
            self._population,
            is_unknown[self._local_rows],
            is_unknown[self._shared_rows],
        )
        residual, local = self._grad_shared[:, columns], self._grad_local * is_unknown_local[population]

        def multiply_by_local(matrix: Floats) -> Floats:
            """Return each population's cross products: (populations, local parameters, columns)."""
            return np.stack(
                [sum_by_group(population, each[:, None] * matrix, len(is_unknown_local)) for each in local.T], axis=1
            )

        eigenvalues, eigenvectors = np.linalg.eigh(multiply_by_local(local))
        is_observable = eigenvalues > np.maximum(_RANK_TOLERANCE**2, _EIGENVALUE_TOLERANCE * eigenvalues[:, -1:])
        inverse = np.divide(1, eigenvalues, out=np.zeros_like(eigenvalues), where=is_observable)
        slopes = (eigenvectors * inverse[:, None]) @ (eigenvectors.swapaxes(1, 2) @ multiply_by_local(residual))
        for index, each in enumerate(local.T):
            residual -= each[:, None] * slopes[population, index]

        _, singular_values, directions = np.linalg.svd(np.linalg.qr(residual, mode="r"))
        null_space = directions[np.count_nonzero(singular_values > _RANK_TOLERANCE * np.sqrt(len(residual))) :].T
        local_null_norms = np.linalg.norm(eigenvectors * ~is_observable[:, None], axis=2) + np.linalg.norm(
            slopes @ null_space, axis=2
        )
        undetermined = np.zeros(len(is_unknown), dtype=bool)
        undetermined[self._shared_rows[columns]] = np.linalg.norm(null_space, axis=1) > _NULL_SPACE_TOLERANCE
        undetermined[self._local_rows] = is_unknown_local & (local_null_norms > _NULL_SPACE_TOLERANCE)
        return RankDeficiency(null_space.shape[1] + int(is_unknown_local.sum() - is_observable.sum()), undetermined)
