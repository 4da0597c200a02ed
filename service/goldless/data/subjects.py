"""The population and the covariates of rows: all that a model knows of a subject before any test is run."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from goldless.arrays import Bools, Covariates, Ints, find_distinct_rows


@dataclass(frozen=True, eq=False)
class Subjects:
    population: Ints
    covariates: Covariates = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.population)

    def take(self, index: Ints | Bools | slice) -> Subjects:
        return Subjects(self.population[index], {name: values[index] for name, values in self.covariates.items()})

    def select_covariates(self, names: Iterable[str]) -> Subjects:
        try:
            return Subjects(self.population, {name: self.covariates[name] for name in names})
        except KeyError as error:
            raise ValueError(f"The model has an effect of the covariate {error}, but the rows lack it.") from None

    def find_profiles(self, *, by_population: bool = True) -> tuple[Ints, Ints]:
        """Return a representative row of each distinct population and covariates, and each row's index among them."""
        population = self.population if by_population else np.zeros_like(self.population)
        return find_distinct_rows([population, *self.covariates.values()])


def as_subjects(subjects: Subjects | Ints) -> Subjects:
    """Accept each row's population alone, which suffices for a model without covariates."""
    return subjects if isinstance(subjects, Subjects) else Subjects(subjects)
