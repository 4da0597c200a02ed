"""Assigns roles to a table's columns: the ids, the population, the counts and so on."""

from contextlib import suppress

import numpy as np

from goldless.arrays import Ints
from goldless.intake.column import NO_ID, Column, are_rows_distinct, combine_codes, count_distinct
from goldless.intake.detection import headings
from goldless.intake.detection.cell_types import (
    get_result_fraction,
    get_sample_values,
    holds_codes,
    holds_labels_written_once,
    is_row_counter,
)
from goldless.intake.detection.statuses import holds_result_statuses
from goldless.intake.errors import FileImportError, make_question, quote, quote_list
from goldless.intake.layout import ROLES, CovariateLayout, FileLayout, Role
from goldless.intake.normalization import normalize_value
from goldless.intake.raw_table import COUNT_HEADING, RawTable
from goldless.intake.vocabulary import is_result

ROLES_BY_SHAPE: dict[str, tuple[Role, ...]] = {
    "long": ("test", "result", "population", "id", "patient", "status", "method", "device", "time"),
    "wide": ("population", "id", "patient", "status", "time"),
    "counts": ("population", "count"),
    "cross_table": ("population", "count"),
}
# Ranks of the id patterns in `headings`.
_SPECIFIC_ID_RANKS = (0, 1, 3)
_ROW_NUMBER_RANKS = (1, 4)
_MIN_DISTINCT_ID_FRACTION = 0.8


class Roles:
    """The roles that `layout` gives, and those that the headings suggest and the values allow."""

    def __init__(self, table: RawTable, layout: FileLayout) -> None:
        self.table, self._layout = table, layout
        given = {role: name for role in ROLES if (name := layout.get(role)) is not None}
        self.indices: dict[Role, int] = {
            role: table.find_column(name, role) for role, name in given.items() if not isinstance(name, list)
        }
        count_names = layout.get("count")
        self.population_count_indices = (
            [table.find_column(name, "count") for name in count_names] if isinstance(count_names, list) else []
        )
        """The count columns, if each population has its own."""
        self.covariate_indices: set[int] = set()
        for covariate in layout.get("covariates", ()):
            with suppress(FileImportError):  # It may be on a sheet that is not yet joined.
                self.covariate_indices.add(self.find_covariate(covariate))
        self._check_given_roles()
        test_positions = [name for test in layout.get("tests", ()) if isinstance(name := test.get("column"), int)]
        self._test_headings = {
            *(normalize_value(str(test.get("column", test["name"]))) for test in layout.get("tests", ())),
            *(normalize_value(heading) for n in test_positions for heading in table.headings[n - 1 : n]),
        }
        self.shape = layout.get("shape") or self._detect_shape(has_test_positions=bool(test_positions))
        if self.shape == "cross_table" and not table.is_cross_table:
            message = "`shape` is cross_table, but the headings hold no results such as PCR +, +/- or TP: leave it out."
            raise FileImportError("unused_setting", message, "shape")
        for role in given.keys() - ROLES_BY_SHAPE[self.shape]:
            message = f"`{role}` has no meaning in a table whose shape is {self.shape}: leave it out, or set `shape`."
            raise FileImportError("unused_setting", message, role)
        for role in ROLES_BY_SHAPE[self.shape]:
            if role not in layout and not self.population_count_indices and (index := self._detect(role)) is not None:
                self.indices[role] = index
        if self.has_counts and not self.population_count_indices:
            self.require_column("count")

    @property
    def has_counts(self) -> bool:
        return self.shape in ("counts", "cross_table")

    def get_column(self, role: Role) -> Column | None:
        return self.table.columns[self.indices[role]] if role in self.indices else None

    def require_column(self, role: Role) -> Column:
        if (column := self.get_column(role)) is None:
            names = [self.table.get_column_name(index) for index in self.get_unassigned_indices()]
            message = f"Which column is the {role}? Set `{role}` in the layout: {quote_list(names)}."
            raise make_question("column_needed", message, role, [(name, f"Column {quote(name)}") for name in names])
        return column

    def find_covariate(self, covariate: CovariateLayout) -> int:
        return self.table.find_column(covariate.get("column", covariate["name"]), "covariates")

    def get_subject_id_column(self) -> Column | None:
        return self.get_column("id" if "id" in self.indices else "patient")

    def get_unassigned_indices(self) -> list[int]:
        """Generated section columns are excluded."""
        assigned = {*self.indices.values(), *self.population_count_indices, *self.table.get_section_indices()}
        assigned |= self.covariate_indices
        return [index for index in range(len(self.table.columns)) if index not in assigned]

    def combine_with_roles(self, keys: Ints, *roles: Role) -> Ints:
        for role in roles:
            if (column := self.get_column(role)) is not None:
                keys = combine_codes(keys, column.ids)
        return keys

    def _check_given_roles(self) -> None:
        counts = self.population_count_indices
        if counts and ("population" in self.indices or len(set(counts)) < len(counts)):
            message = "With a column of counts for each population, list each once in `count`, and set no `population`."
            raise FileImportError("ambiguous_column", message, "count")
        if self.indices.get("population", -1) in (self.indices.get("id"), self.indices.get("patient")):
            message = "The names of populations are stored, so `population` cannot be the column of ids."
            raise FileImportError("ambiguous_column", message, "population")
        if not self.covariate_indices.isdisjoint((self.indices.get("id"), self.indices.get("patient"))):
            message = "Covariates are stored, so a column of ids cannot be one."
            raise FileImportError("identifying_covariate", message, "covariates")

    def _detect_shape(self, has_test_positions: bool) -> str:
        if self.table.is_cross_table:
            return "cross_table"
        if "test" in self.indices or "result" in self.indices:
            return "long"
        if "count" in self.indices or self.population_count_indices:
            return "counts"
        long_roles = ROLES_BY_SHAPE["long"][:2]
        if not has_test_positions and all(r not in self._layout and self._detect(r) is not None for r in long_roles):
            return "long"
        if "count" in self._layout or "id" in self.indices or self._detect("count") is None:
            return "wide"
        # Beside subject ids, a count is a measurement, such as eggs or cells.
        return "wide" if self._rank_candidates("id") and not self._are_patterns_distinct() else "counts"

    def _are_patterns_distinct(self) -> bool:
        """A group column that differs on every row is ignored: those groups are the subjects."""
        return are_rows_distinct(
            [
                column
                for index, (heading, column) in enumerate(zip(self.table.headings, self.table.columns, strict=True))
                if (
                    (headings.names_group(heading) or index in self.covariate_indices) and not _are_all_distinct(column)
                )
                or (not column.has_high_cardinality and get_result_fraction(column) == 1)
            ]
        )

    def _rank_candidates(self, role: Role) -> list[tuple[int, int]]:
        """Return (rank, index) for each unassigned column whose heading suggests `role`, best first."""
        return sorted(
            (rank, index)
            for index in self.get_unassigned_indices()
            if (rank := headings.get_role_rank(role, self.table.headings[index])) is not None
            and (role == "result" or not self._is_named_test(index))
        )

    def _is_named_test(self, index: int) -> bool:
        return normalize_value(self.table.headings[index]) in self._test_headings

    def _detect(self, role: Role) -> int | None:
        columns = self.table.columns
        if role == "status":
            return self._detect_status()
        if role == "patient" and "id" not in self.indices:
            return None
        candidates = [
            (rank, index) for rank, index in self._rank_candidates(role) if self._is_allowed(role, rank, index)
        ]
        if role == "result":
            return max(
                (index for _, index in candidates), key=lambda index: get_result_fraction(columns[index]), default=None
            )
        if role == "id" and len(candidates) > 1:
            candidates.sort(key=lambda candidate: not self._distinguishes_subjects(columns[candidate[1]]))
            if self.shape == "long":
                # An "id" or a "no." that differs on every row numbers the results, not the subjects.
                candidates.sort(key=lambda pair: pair[0] in _ROW_NUMBER_RANKS and _are_all_distinct(columns[pair[1]]))
        if role == "id" and not candidates and 0 in self.get_unassigned_indices() and self._starts_with_ids():
            return 0
        return candidates[0][1] if candidates else None

    def _detect_status(self) -> int | None:
        indices = [index for _, index in self._rank_candidates("status")]
        indices += [index for index in self.get_unassigned_indices() if not self._is_named_test(index)]
        table, is_long = self.table, self.shape == "long"
        return next((n for n in indices if holds_result_statuses(table.headings[n], table.columns[n], is_long)), None)

    def _is_allowed(self, role: Role, rank: int, index: int) -> bool:
        """Return whether the column's values are consistent with `role`."""
        column = self.table.columns[index]
        if not (values := get_sample_values(column)):
            return role == "result" or (role == "population" and holds_labels_written_once(column))
        match role:
            case "test":
                return get_result_fraction(column) < 0.5 or (rank == 0 and not all(map(is_result, values)))
            case "population":
                return rank == 0 or 2 * int(column.ids.max() + 1) <= len(column)
            case "count":
                if self.table.is_cross_table:
                    return self.table.headings[index] == COUNT_HEADING
                if self.table.headings[index] == "N" and all(map(is_result, values)):
                    return False  # N is also a gene.
                if is_row_counter(column) and (rank or len(column) > 4):
                    return False
                return rank == 0 or self._are_patterns_distinct()
            case "patient":
                return rank == 0 or not _holds_only_results(column)
            case "id":
                return rank in _SPECIFIC_ID_RANKS or (
                    not _holds_only_results(column) and self._distinguishes_subjects(column)
                )
        return True

    def _combine_with_sections(self, keys: Ints) -> Ints:
        for index in self.table.get_section_indices():
            keys = combine_codes(keys, self.table.columns[index].codes)
        return keys

    def _distinguishes_subjects(self, column: Column) -> bool:
        """False for a column headed "sample" that holds "blood" and "milk"."""
        if 2 * (column.ids.max() + 1) > len(column):
            return True
        keys = self._combine_with_sections(self.combine_with_roles(column.ids, "population", "test"))
        return bool(3 * (keys.max() + 1) > len(keys))

    def _starts_with_ids(self) -> bool:
        column, heading = self.table.columns[0], self.table.headings[0]
        if headings.names_group(heading) or headings.names_assay(heading):
            return False
        if self.shape == "long":
            return holds_codes(column) and self._distinguishes_subjects(column)
        if self.table.get_section_indices() and get_result_fraction(column) < 0.5:
            return count_distinct(self._combine_with_sections(column.ids)) > _MIN_DISTINCT_ID_FRACTION * len(column)
        if not holds_codes(column):
            return False
        return count_distinct(column.ids[column.ids != NO_ID]) > _MIN_DISTINCT_ID_FRACTION * len(column)


def _holds_only_results(column: Column) -> bool:
    """True for a column headed CAT, which is an agglutination test more often than an animal."""
    values = {normalize_value(value) for value in column.sample.values[:3]}
    return len(column) > 1 and get_result_fraction(column) == 1 and values != {"1"}


def _are_all_distinct(column: Column) -> bool:
    return bool(np.bincount(column.ids + 1).max() == 1)
