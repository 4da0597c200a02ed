"""The map from unconstrained coordinates to a model's free parameters, with the prior density of the coordinates.

The local coordinates are the prevalences and, if there are many, the populations' own accuracies. Given the shared
coordinates, those of different populations are independent. The order is: unlinked shared, linked shared, linked local,
unlinked local. So the linked coordinates are consecutive, as are the shared ones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from goldless.arrays import Floats, Ints, compact_index
from goldless.models.model import Model
from goldless.models.priors.base import PriorGroup
from goldless.models.priors.link import Link, Logits, invert_link

Pullback = Callable[[Floats], Floats]
"""Maps the gradient of a total by `theta`, which it overwrites, to that of the total plus the log prior by `x`."""

# Each has consecutive runs of one row for every population.
_POPULATION_BLOCKS = ("population_sensitivity", "population_specificity", "population_shift")
# Shared coordinates get a dense covariance, which fits better but costs the square of their number.
_MAX_SHARED_POPULATION_ROWS = 48


class Transform:
    def __init__(self, model: Model, groups: Sequence[PriorGroup]) -> None:
        layout, self.groups = model.layout, groups
        free_rows = np.concatenate([layout.free[:0], *(group.rows for group in reversed(groups))])
        population_rows = layout.get_rows(*_POPULATION_BLOCKS)
        if len(population_rows) <= _MAX_SHARED_POPULATION_ROWS:
            population_rows = population_rows[:0]
        local_rows = np.concatenate([layout.get_rows("prevalence"), population_rows])
        is_local = np.isin(free_rows, local_rows)
        is_linked = np.array([layout.parameters[row].prior.sampled.is_linked for row in free_rows], dtype=bool)
        self.rows: Ints = free_rows[np.lexsort([is_linked ^ is_local, is_local])]
        """Each coordinate's row in `theta`."""
        self.dimension, self.shared_count, self.linked_count = (
            len(free_rows),
            int((~is_local).sum()),
            int(is_linked.sum()),
        )
        first_linked = int((~is_linked & ~is_local).sum())
        self.linked = slice(first_linked, first_linked + self.linked_count)
        self.row_coordinates = np.zeros(len(layout), dtype=np.int64)
        """The coordinate of each free row of `theta`."""
        self.row_coordinates[self.rows] = np.arange(self.dimension)
        self.local_blocks: Ints | None = None
        """(populations, parameters of each): their coordinates, or -1. None if the prevalences alone are local."""
        if len(population_rows):
            coordinates = np.where(np.isin(local_rows, free_rows), self.row_coordinates[local_rows], -1)
            self.local_blocks = coordinates.reshape(-1, len(layout.get_rows("prevalence"))).T
        self._fixed_values = np.nan_to_num(layout.fixed_values)[:, None]
        self._steps = [
            (
                group,
                compact_index(group.rows),
                compact_index(self.row_coordinates[group.rows]),
                compact_index(self.row_coordinates[group.rows] - first_linked)
                if layout.parameters[group.rows[0]].prior.sampled.is_linked
                else None,
            )
            for group in groups
        ]

    def constrain(self, x: Floats) -> tuple[Floats, Floats, Pullback]:
        """Return `theta`, and the log prior density of `x` up to a constant and without the orientation constraint.

        The density has a term for each coordinate. Only its population's terms depend on a local coordinate.
        """
        linked = self.linked
        link = Link(x[linked])
        logits = Logits.from_logit(link.logit)
        theta = self._fixed_values.repeat(x.shape[1], axis=1)
        log_prior = np.empty_like(x)
        pullbacks = []
        for group, rows, coordinates, linked_index in self._steps:
            own_logits = Logits(*[x[coordinates]] * 4) if linked_index is None else logits.select(linked_index)
            theta[rows], log_density, log_jacobian, pull_back_group = group.constrain(own_logits, theta)
            log_prior[coordinates] = log_density + log_jacobian
            pullbacks.append((coordinates, pull_back_group))
        log_prior[linked] += np.log(link.slope)

        def pull_back(grad_theta: Floats) -> Floats:
            grad_x = np.empty_like(x)
            for coordinates, pull_back_group in reversed(pullbacks):
                grad_x[coordinates] = pull_back_group(grad_theta)
            grad_x[linked] = link.pull_back(grad_x[linked])
            return grad_x

        return theta, log_prior, pull_back

    def unconstrain(self, theta: Floats) -> Floats:
        """Invert `constrain`. A value outside its support maps to the boundary."""
        x = np.empty((self.dimension, theta.shape[1]))
        for group, _, coordinates, _ in self._steps:
            x[coordinates] = group.unconstrain(theta)
        x[self.linked] = invert_link(x[self.linked])
        return x
