"""The data of a study: the number of subjects with each combination of population, covariates and results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from goldless.arrays import Bools, Covariates, Ints, Patterns
from goldless.data.design import Design
from goldless.data.patterns import MISSING, find_distinct_patterns
from goldless.data.reflex import find_stages
from goldless.data.scales import Scale, get_level_bounds
from goldless.data.subjects import Subjects


@dataclass(frozen=True, eq=False)
class Dataset:
    """One cell for each distinct row, sorted by population, then pattern, then covariates."""

    tests: tuple[str, ...]
    populations: tuple[str, ...]
    patterns: Patterns
    """(distinct patterns, tests)."""
    cell_population: Ints
    cell_pattern: Ints
    counts: Ints
    """The number of subjects in each cell; never 0."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """The scale of each ordinal or continuous test, which gives the meaning of its codes in `patterns`."""
    covariates: Covariates = field(default_factory=dict)
    """Each covariate's value in each cell."""

    @classmethod
    def from_rows(
        cls,
        tests: Sequence[str],
        populations: Sequence[str],
        row_population: ArrayLike,
        results: ArrayLike,
        counts: ArrayLike = 1,
        *,
        scales: Mapping[str, Scale] | None = None,
        covariates: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """Merge equal rows, which may be subjects or cells. `row_population` holds indices into `populations`."""
        rows = np.asarray(results, dtype=np.int8).reshape(-1, len(tests))
        weights = np.broadcast_to(np.asarray(counts, dtype=np.int64), len(rows))
        occurs = weights > 0
        population = np.broadcast_to(np.asarray(row_population, dtype=np.int64), len(rows))[occurs]
        columns = {name: np.asarray(values)[occurs] for name, values in (covariates or {}).items()}
        patterns, pattern = find_distinct_patterns(rows[occurs])
        keys, cell = np.unique(population * len(patterns) + pattern, return_inverse=True)
        for column in columns.values():
            values, value_index = np.unique(column, return_inverse=True)
            keys, cell = np.unique(cell * len(values) + value_index, return_inverse=True)
        source_rows = np.empty(len(keys), dtype=np.int64)
        source_rows[cell] = np.arange(len(cell))
        return cls(
            tuple(tests),
            tuple(populations),
            patterns,
            population[source_rows],
            pattern[source_rows],
            np.bincount(cell, weights[occurs], len(keys)).astype(np.int64),
            {test: scales[test] for test in tests if test in scales} if scales else {},
            {name: column[source_rows] for name, column in columns.items()},
        )

    def with_counts(self, counts: ArrayLike) -> Self:
        """Return the dataset with another count in each cell; cells whose count is 0 are removed."""
        columns = self.tests, self.populations, self.cell_population, self.cell_results
        return self.from_rows(*columns, counts, scales=self.scales, covariates=self.covariates)

    def to_rows(self) -> list[dict[str, Any]]:
        """Return the cells as the `data` of a job."""
        results = [self.label_results(pattern) for pattern in self.patterns]
        cells = zip(self.cell_population.tolist(), self.cell_pattern.tolist(), self.counts.tolist(), strict=True)
        rows: list[dict[str, Any]] = [
            {"population": self.populations[k], "results": results[u], "count": n} for k, u, n in cells
        ]
        for name, values in self.covariates.items():
            for row, value in zip(rows, values.tolist(), strict=True):
                row.setdefault("covariates", {})[name] = value
        return rows

    def label_results(self, pattern: Patterns) -> dict[str, Any]:
        """Return `pattern` as the `results` of a job's row."""
        return {
            test: self.scales[test].label(code) if test in self.scales else None if code == MISSING else code
            for test, code in zip(self.tests, pattern.tolist(), strict=True)
        }

    @property
    def cell_results(self) -> Patterns:
        """(cells, tests)."""
        return self.patterns[self.cell_pattern]

    @cached_property
    def level_counts(self) -> tuple[int, ...]:
        """Each test's number of levels. A test with 2 is binary to the model, whatever its scale."""
        return tuple(self.scales[test].level_count if test in self.scales else 2 for test in self.tests)

    @cached_property
    def graded_tests(self) -> tuple[int, ...]:
        """The tests with more than two levels."""
        return tuple(j for j, count in enumerate(self.level_counts) if count > 2)

    @cached_property
    def covariate_levels(self) -> Mapping[str, tuple[str, ...]]:
        """The sorted levels of each categorical covariate."""
        return {
            name: tuple(np.unique(values).tolist())
            for name, values in self.covariates.items()
            if not np.issubdtype(values.dtype, np.number)
        }

    def get_covariates(self, cells: Ints | slice) -> Covariates:
        return self.subjects.take(cells).covariates

    @property
    def subjects(self) -> Subjects:
        """Each cell's population and covariates."""
        return Subjects(self.cell_population, self.covariates)

    @cached_property
    def dichotomized_patterns(self) -> Patterns:
        """`patterns`, with each graded test split near its median. A censored result counts as its middle level."""
        patterns = self.patterns.copy()
        for j in self.graded_tests:
            codes, level_count = self.patterns[:, j], self.level_counts[j]
            levels = np.add(*get_level_bounds(level_count))[codes] // 2
            cumulative = np.cumsum(np.bincount(levels, self.pattern_counts * (codes != MISSING), level_count))
            threshold = np.abs(cumulative[:-1] - cumulative[-1] / 2).argmin()
            patterns[:, j] = np.where(codes == MISSING, MISSING, levels > threshold)
        return patterns

    @cached_property
    def design(self) -> Design:
        """The testing stages and multinomial strata, which ignore the covariates; see `Study.design`."""
        return Design.from_stages(self, find_stages(self))

    @cached_property
    def subject_count(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def population_sizes(self) -> Ints:
        return np.bincount(self.cell_population, self.counts, len(self.populations)).astype(np.int64)

    @cached_property
    def untested(self) -> Bools:
        """The mask of populations in which no subject has any result."""
        has_results = (self.patterns != MISSING).any(axis=1)[self.cell_pattern]
        return np.asarray(np.bincount(self.cell_population, has_results, len(self.populations)) == 0)

    @cached_property
    def pattern_counts(self) -> Ints:
        """The number of subjects with each distinct pattern, summed over populations."""
        return np.bincount(self.cell_pattern, self.counts, len(self.patterns)).astype(np.int64)
