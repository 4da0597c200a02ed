"""Merges the outcomes of a sparse table. With about one subject in each, G² hardly depends on the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from goldless.arrays import Ints
from goldless.checks.counts import merge_levels
from goldless.data.dataset import Dataset
from goldless.data.design import Design, Outcomes
from goldless.data.patterns import MISSING
from goldless.data.reflex import group_rows
from goldless.data.scales import MAX_LEVELS

_MIN_MEAN_COUNT = 5
_MIN_PROFILE_SIZE = 20


@dataclass(frozen=True, eq=False)
class TablePooling:
    dataset: Dataset
    design: Design
    stratum_group: Ints
    """Each stratum's population, or its profile of covariates if those are large."""
    level_count: int
    """The number of levels that a graded test keeps."""

    @classmethod
    def from_design(cls, dataset: Dataset, design: Design) -> Self | None:
        """Return None for binary tests in strata that need no merging."""
        profile_count = int(design.cell_profile.max()) + 1
        merges_profiles = profile_count > max(len(dataset.populations), dataset.subject_count / _MIN_PROFILE_SIZE)
        if not (merges_profiles or dataset.graded_tests):
            return None
        group = design.strata.population if merges_profiles else design.cell_profile[design.strata.cell]
        outcome_count = dataset.subject_count / (
            _MIN_MEAN_COUNT * (group.max() + 1) * 2.0 ** (len(dataset.tests) - len(dataset.graded_tests))
        )
        return cls(
            dataset,
            design,
            group,
            int(np.clip(outcome_count ** (1 / max(len(dataset.graded_tests), 1)), 2, MAX_LEVELS)),
        )

    def find_pools(self, outcomes: Outcomes) -> Ints:
        """Return the index of each outcome's pool."""
        merged = merge_levels(self.dataset, outcomes.patterns, np.arange(1, self.level_count) / self.level_count)
        # A result of an earlier stage is a condition, and not an outcome.
        is_given = self.design.strata.given[outcomes.stratum] != MISSING
        return group_rows(
            self.stratum_group[outcomes.stratum], np.where(is_given, merged + np.int8(self.level_count), merged)
        )[1]
