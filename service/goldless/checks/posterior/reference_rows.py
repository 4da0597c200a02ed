"""Simulated subjects like those of the study, from which the checks take moments under the model."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.data.patterns import MISSING
from goldless.data.reflex import group_rows
from goldless.models.simulate import simulate_results
from goldless.study import Study

_MIN_SUBJECTS = 3000
_SUBJECTS_PER_COEFFICIENT = 20
# Where the possible outcomes are few, more subjects cost nothing.
_MAX_SUBJECTS = 10**7


@dataclass(frozen=True, eq=False)
class ReferenceRows:
    cells: Ints
    """The cell of the dataset that has each row's population and covariates."""
    patterns: Patterns
    counts: Ints


def simulate_reference_rows(study: Study, point: Floats, rng: np.random.Generator) -> ReferenceRows:
    """Resample the subjects, and run the tests of their last stage again."""
    dataset, design = study.dataset, study.design
    size = _MIN_SUBJECTS + _SUBJECTS_PER_COEFFICIENT * len(study.model.coefficients)
    size = _MAX_SUBJECTS if design.outcome_count <= size else size
    has_result = dataset.cell_results != MISSING
    cells, group = group_rows(design.cell_stratum, has_result.astype(np.int8))
    sizes = rng.multinomial(size, np.bincount(group, dataset.counts) / dataset.subject_count)
    cells, sizes = cells[sizes > 0], sizes[sizes > 0]
    given = design.strata.given[design.cell_stratum[cells]]
    is_run = has_result[cells] & (given == MISSING)
    index, patterns, counts = simulate_results(
        study.model, point, study.subjects.take(cells), given, is_run, sizes, rng
    )
    return ReferenceRows(cells[index], patterns, counts)
