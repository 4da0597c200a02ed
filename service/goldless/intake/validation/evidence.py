"""The results of each subject, arranged for comparison with the columns of a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goldless.arrays import Bools, Floats, Ints, Patterns
from goldless.intake.aggregation.subjects import Subjects
from goldless.intake.column import Column, get_sample_indices
from goldless.intake.detection.result_columns import ColumnSelection
from goldless.intake.detection.roles import Roles
from goldless.intake.raw_table import RawTable
from goldless.intake.records import Records
from goldless.intake.vocabulary import NEGATIVE, POSITIVE


def to_scores(results: Patterns) -> Floats:
    """Return 1 for positive, 0 for negative and NaN otherwise."""
    return np.where((results == POSITIVE) | (results == NEGATIVE), results, np.nan)


def average_scores(scores: Floats) -> Floats:
    """Return each subject's fraction of positive results, or NaN if it has none."""
    result_counts = (~np.isnan(scores)).sum(axis=0)
    return np.nansum(scores, axis=0) / np.where(result_counts, result_counts, np.nan)


def is_unanimous(mean_scores: Floats) -> Bools:
    return (mean_scores == 0) | (mean_scores == 1)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class ColumnSample:
    """One sampled cell for each subject, with that subject's results."""

    cells: Column
    scores: Floats
    """Tests by subjects."""

    @cached_property
    def mean_scores(self) -> Floats:
        return average_scores(self.scores)


@dataclass(frozen=True)
class TableEvidence:
    roles: Roles
    selection: ColumnSelection
    records: Records
    subjects: Subjects
    results: Patterns
    """Tests by subjects."""

    @property
    def table(self) -> RawTable:
        return self.roles.table

    def get_scores(self, row_indices: Ints) -> Floats:
        return to_scores(self.results[:, self.subjects.ids[row_indices]])

    def sample_column(self, index: int) -> ColumnSample:
        row_indices = get_sample_indices(len(self.table))
        offsets = np.arange(len(row_indices))
        if index in self.table.presence_masks:
            offsets = offsets[self.table.presence_masks[index][row_indices]]
        if not self.subjects.has_one_record_each:
            offsets = np.sort(offsets[np.unique(self.subjects.ids[row_indices[offsets]], return_index=True)[1]])
        return ColumnSample(self.table.columns[index].sample.take(offsets), self.get_scores(row_indices[offsets]))
