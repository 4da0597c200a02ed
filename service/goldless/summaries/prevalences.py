"""The prevalences at which predictive values are reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goldless.arrays import Floats


@dataclass(frozen=True, eq=False)
class Prevalences:
    overall: Floats
    """(draws,): the prevalence among all subjects."""
    populations: tuple[str, ...]
    """All the populations, or none if they are not reported separately."""
    population_draws: Floats
    """(populations, draws)."""
    requested: tuple[float, ...]
    """The job's `reporting.at_prevalence`."""

    @cached_property
    def draws(self) -> Floats:
        """One row for each of `populations`, then one for each of `requested`."""
        return np.concatenate([self.population_draws, np.outer(self.requested, np.ones_like(self.overall))])

    def align(self, by_population: Floats, overall: Floats) -> Floats:
        """Return an accuracy for each row of `draws`: the populations' own, then `overall` for each requested one."""
        requested = np.broadcast_to(overall, (len(self.requested), len(self.overall)))
        return np.concatenate([by_population[: len(self.populations)], requested])

    def select_by_population[T](self, values: Sequence[T]) -> dict[str, T]:
        """Return the populations' entries, given one value for each row of `draws`."""
        return dict(zip(self.populations, values, strict=False))

    def select_requested[T](self, values: Sequence[T]) -> list[tuple[float, T]]:
        """Return each requested prevalence with its entry, given one value for each row of `draws`."""
        return list(zip(self.requested, values[len(self.populations) :], strict=True))
