"""Writes the counted cells as the `tests` and `data` of a job."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goldless import limits
from goldless.arrays import Bools, Ints, Patterns
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.covariates import SubjectCovariate
from goldless.intake.aggregation.deduplication import TestOutcomes
from goldless.intake.errors import FileImportError, make_size_error
from goldless.intake.layout import SCALE_KEYS
from goldless.intake.vocabulary import EQUIVOCAL, NEGATIVE, POSITIVE

_MIDDLE_LEVELS = {NEGATIVE: "negative", EQUIVOCAL: "equivocal", POSITIVE: "positive"}


@dataclass(frozen=True)
class Cells:
    """Each array has one entry for each cell."""

    patterns: Patterns
    """Tests by cells. EQUIVOCAL remains only where it is a level."""
    ranks: dict[int, Ints]
    """The results of each graded test, by its index."""
    covariates: list[SubjectCovariate]
    population_codes: Ints
    weights: Ints

    def take(self, mask: Bools) -> Cells:
        return Cells(
            self.patterns[:, mask],
            {index: ranks[mask] for index, ranks in self.ranks.items()},
            [replace(covariate, codes=covariate.codes[mask]) for covariate in self.covariates],
            self.population_codes[mask],
            self.weights[mask],
        )


def build_table(tests: list[TestOutcomes], cells: Cells, population_names: list[str]) -> dict[str, Any]:
    """Continuous results are not yet in bins, since those depend on the job's cut-offs."""
    dataset = _merge_cells(tests, cells, population_names)
    rows = replace(dataset, covariates={}).to_rows()
    entries: list[Any] = list(dataset.tests)
    columns: dict[str, list[Any]] = {}
    for index, outcomes in enumerate(tests):
        name, layout = outcomes.test.name, outcomes.test.layout
        if outcomes.grading:
            entries[index] = {key: value for key, value in layout.items() if key in ("name", *SCALE_KEYS)}
            results, ranks = outcomes.grading.results, dataset.covariates[f"test {index}"].tolist()
            columns[name] = [None if rank == MISSING else results[rank] for rank in ranks]
        elif (cells.patterns[index] == EQUIVOCAL).any():
            entries[index] = {"name": name, "type": "ordinal", "levels": list(_MIDDLE_LEVELS.values())}
            columns[name] = list(map(_MIDDLE_LEVELS.get, dataset.cell_results[:, index].tolist()))
    for row, *results in zip(rows, *columns.values(), strict=True) if columns else ():
        row["results"] = row["results"] | dict(zip(columns, results, strict=True))
    for index, covariate in enumerate(cells.covariates):
        for row, code in zip(rows, dataset.covariates[f"covariate {index}"].tolist(), strict=True):
            row.setdefault("covariates", {})[covariate.name] = covariate.values[code]
    return {"tests": entries, "data": rows}


def _merge_cells(tests: list[TestOutcomes], cells: Cells, names: list[str]) -> Dataset:
    """The dataset's covariates hold the codes of the graded results and of the covariates."""
    if not len(cells.weights):
        raise FileImportError(
            "no_results", "No subject has a final result that is positive or negative: check the export."
        )
    occurring_codes, codes = np.unique(cells.population_codes, return_inverse=True)
    test_names, population_names = [outcomes.test.name for outcomes in tests], [names[code] for code in occurring_codes]
    if any(len(name) > limits.MAX_NAME_LENGTH for name in (*test_names, *population_names)):
        raise make_size_error("characters in the name of a test or a population", limits.MAX_NAME_LENGTH)
    keys = {f"test {index}": ranks for index, ranks in cells.ranks.items()}
    keys |= {f"covariate {index}": covariate.codes for index, covariate in enumerate(cells.covariates)}
    dataset = Dataset.from_rows(test_names, population_names, codes, cells.patterns.T, cells.weights, covariates=keys)
    if len(dataset.counts) > limits.MAX_CELLS:
        raise make_size_error("different combinations of population, covariates and results", limits.MAX_CELLS)
    return dataset
