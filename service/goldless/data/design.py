"""The sampling design of a dataset: what it could have observed, as a set of independent multinomials.

A stratum is the subjects of one population who had the same results at earlier stages, and then had the same tests run.
Without reflex testing there is one stage, and a stratum is the subjects of a population with the same tests missing.
Covariates that have an effect split the strata as populations do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from math import prod
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import gammaln

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.data.reflex import UNORDERED, group_rows

if TYPE_CHECKING:
    from goldless.data.dataset import Dataset

# All outcomes are enumerated if there are at most this many for each one that occurred, within these bounds.
_MAX_OUTCOMES_PER_OBSERVED = 8
_ENUMERATION_BOUNDS = (4096, 200_000)
_MAX_TESTS_FOR_MARGINS = 12
# The largest integer that every JSON parser represents exactly.
_MAX_DEGREES_OF_FREEDOM = 2**53 - 1


@dataclass(frozen=True, eq=False)
class Strata:
    population: Ints
    given: Patterns
    """(strata, tests): the results of earlier stages."""
    run: Bools
    """(strata, tests): the tests run at this stage."""
    size: Ints
    trials: Ints
    """The size of the first-stage stratum that this one descends from."""
    fraction: Floats
    """The probability of having had this stratum's tests run, given its earlier results."""
    cell: Ints
    """A cell of the dataset with the stratum's population and covariates."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    stratum: Ints
    patterns: Patterns
    """The stratum's given results together with those of the tests run."""
    counts: Ints


@dataclass(frozen=True, eq=False)
class Design:
    stages: Ints
    """(populations, tests), from `find_stages`."""
    strata: Strata
    observed: Outcomes
    cell_stratum: Ints
    """The stratum of each of the dataset's cells at the last stage."""
    cell_profile: Ints
    """Equal for cells with the same population, and the same covariates among those that split the strata."""
    level_counts: Ints

    @classmethod
    def from_stages(cls, dataset: Dataset, stages: Ints, covariates: Sequence[str] = ()) -> Design:
        population, results = dataset.cell_population, dataset.cell_results
        profile = dataset.subjects.select_covariates(covariates).find_profiles()[1] if covariates else population
        cell_stages = stages[population]
        known_results = np.full_like(results, MISSING)
        strata: list[Strata] = []
        observed: list[Outcomes] = []
        for stage in range(max(int(stages.max()), 0) + 1):
            run = (cell_stages == stage) & (results != MISSING)
            representatives, stratum = group_rows(profile, np.where(run, np.int8(1), known_results))
            size = np.bincount(stratum, dataset.counts).astype(np.int64)
            if stage == 0:
                trials, fraction, parent_size = size[stratum], np.ones(len(stratum)), size[stratum]
            fraction = fraction * size[stratum] / parent_size
            cell_stratum = stratum + sum(len(earlier.size) for earlier in strata)
            strata.append(
                Strata(
                    population[representatives],
                    known_results[representatives],
                    run[representatives],
                    size,
                    trials[representatives],
                    fraction[representatives],
                    representatives,
                )
            )
            known_results = np.where(run, results, known_results)
            representatives, outcome = group_rows(profile, known_results)
            counts = np.bincount(outcome, dataset.counts).astype(np.int64)
            observed.append(Outcomes(cell_stratum[representatives], known_results[representatives], counts))
            parent_size = counts[outcome]
        return cls(
            stages,
            Strata(*_concatenate_fields(strata)),
            Outcomes(*_concatenate_fields(observed)),
            cell_stratum,
            profile,
            np.array(dataset.level_counts),
        )

    @cached_property
    def reflex(self) -> Bools:
        """The mask of tests that were run according to other results, in any population."""
        return np.asarray((self.stages != 0).any(axis=0))

    @cached_property
    def unordered(self) -> Bools:
        """The mask of populations whose tests have no known order, so that their results cannot be replicated."""
        return np.asarray((self.stages == UNORDERED).any(axis=1))

    @cached_property
    def outcome_count(self) -> float:
        return float(np.where(self.strata.run, self.level_counts, 1.0).prod(axis=1).sum())

    @cached_property
    def possible(self) -> Outcomes | None:
        """Every outcome of every stratum, stratum by stratum.

        None where there are too many to enumerate, or where a censored result is not one of them.
        """
        observed, run = self.observed, self.strata.run
        max_count = np.clip(_MAX_OUTCOMES_PER_OBSERVED * len(observed.counts), *_ENUMERATION_BOUNDS)
        if self.outcome_count > max_count or (observed.patterns >= self.level_counts).any():
            return None
        # The digits of an outcome's index within its stratum are its results.
        radix = np.where(run, self.level_counts, 1)
        digit_value: Ints = np.cumprod(radix[:, ::-1], axis=1)[:, ::-1] // radix
        lengths = radix.prod(axis=1)
        starts = np.cumsum(lengths) - lengths
        stratum = np.repeat(np.arange(len(run)), lengths)
        index = np.arange(len(stratum)) - starts[stratum]
        digits = index[:, None] // digit_value[stratum] % self.level_counts
        patterns = np.where(run[stratum], digits, self.strata.given[stratum])
        counts = np.zeros(len(stratum), dtype=np.int64)
        offsets = (observed.patterns * (run * digit_value)[observed.stratum]).sum(axis=1)
        counts[starts[observed.stratum] + offsets] = observed.counts
        return Outcomes(stratum, patterns.astype(np.int8), counts)

    @cached_property
    def log_constant(self) -> float:
        """The logarithm of the multinomial coefficients."""
        return float(gammaln(self.strata.size + 1).sum() - gammaln(self.observed.counts + 1).sum())

    def count_degrees_of_freedom(self, dataset: Dataset) -> int:
        """Count the independent proportions that the design can observe."""
        strata, profile, level_counts = self.strata, self.cell_profile, self.level_counts.tolist()
        representatives, node = group_rows(profile[strata.cell], strata.given)
        runs: list[set[int]] = [set() for _ in representatives]
        for node_index, tests in zip(node.tolist(), _to_bit_sets(strata.run), strict=True):
            runs[node_index].add(tests)
        count_margins = cache(lambda tests_run: _count_margins(tests_run, level_counts))
        by_profile = [0] * (int(profile.max()) + 1)
        for k, tests_run in zip(profile[strata.cell[representatives]].tolist(), runs, strict=True):
            by_profile[k] += count_margins(frozenset(tests_run))
        unordered_cells = self.unordered[dataset.cell_population]
        distinct_cells, _ = group_rows(profile[unordered_cells], dataset.cell_results[unordered_cells])
        for k, cell_count in zip(*np.unique(profile[unordered_cells][distinct_cells], return_counts=True), strict=True):
            by_profile[k] = max(by_profile[k], int(cell_count) - 1)
        is_ever_run = np.zeros((len(by_profile), len(level_counts)), dtype=bool)
        np.logical_or.at(is_ever_run, profile, dataset.cell_results != MISSING)
        complete = (count_margins(frozenset([tests])) for tests in _to_bit_sets(is_ever_run))
        return min(sum(map(min, by_profile, complete, strict=True)), _MAX_DEGREES_OF_FREEDOM)


def _concatenate_fields(parts: list[Strata] | list[Outcomes]) -> list[np.ndarray]:
    return [np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(parts[0])]


def _to_bit_sets(run: Bools) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(run, axis=1, bitorder="little")]


def _count_margins(runs: frozenset[int], level_counts: list[int]) -> int:
    """Count the free proportions: for each set of tests run together, that of each combination of non-zero levels.

    With many tests, only the sets within the largest run are counted, which is exact if some subject had them all.
    """

    def select_level_counts(tests: int) -> list[int]:
        return [count for j, count in enumerate(level_counts) if tests >> j & 1]

    largest = max(runs, key=int.bit_count)
    if largest.bit_count() > _MAX_TESTS_FOR_MARGINS or all(run | largest == largest for run in runs):
        return prod(select_level_counts(largest)) - 1
    subsets: set[int] = set()
    for run in sorted(runs, key=int.bit_count, reverse=True):
        subset = 0 if run in subsets else run
        while subset:
            subsets.add(subset)
            subset = (subset - 1) & run
    return sum(prod(count - 1 for count in select_level_counts(subset)) for subset in subsets)
