"""A study as the arrays that the kernels take, and the state of a chain."""

from math import prod
from typing import NamedTuple, cast

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.numpy.averaging.structure_prior import PartitionPrior, make_partition_prior
from goldless.compilation import kernel
from goldless.data.dataset import Dataset
from goldless.models.classes import CLASSES
from goldless.models.dependence import averaged
from goldless.models.dependence.partition import (
    PatternTable,
    make_pattern_table,
)
from goldless.models.priors import ProbabilityPrior
from goldless.models.priors.pooled import POOLING_THRESHOLD
from goldless.study import Study

# The columns of `Posterior.priors`. A pooled prevalence has the shapes 0.
SHAPE_A, SHAPE_B, LOWER, UPPER = range(4)


class Cells(NamedTuple):
    population: Ints
    pattern: Ints
    counts: Floats

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Cells:
        return cls(dataset.cell_population.copy(), dataset.cell_pattern.copy(), dataset.counts.astype(np.float64))


class Posterior(NamedTuple):
    """Estimands are the prevalences, the sensitivities and the specificities, in that order."""

    cells: Cells
    priors: Floats
    """(estimands, 4)."""
    coordinate_estimands: Ints
    """The estimand of each coordinate t."""
    local_populations: Ints
    is_pooled: bool
    population_weights: Floats
    partition_prior: PartitionPrior
    min_separation: float
    min_youden: Floats


class State(NamedTuple):
    """Every array is a view of `buffer`, so that a state is copied in one loop."""

    buffer: Floats
    continuous: Floats
    """Spans `strength`, `pooling`, `coordinates` and `logits`."""
    estimands: Floats
    group: Floats
    """(classes, tests), as is `strength`."""
    strength: Floats
    pooling: Floats
    """The pooled mean and standard deviation."""
    coordinates: Floats
    logits: Floats
    """Of the local prevalences."""
    log_densities: Floats
    """The result of `evaluate`, and the log prior of the dependence."""


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    table: PatternTable
    positive: Floats
    """(classes, tests)."""
    class_probabilities: Floats
    """(classes, patterns), as is `class_counts`."""
    class_counts: Floats
    slopes: Floats
    """(2, estimands): the derivatives of each estimand, and of its log prior, by its coordinate."""


def make_posterior(study: Study) -> Posterior:
    """`study` must be basic, as `routing.is_basic` defines."""
    dataset, model, structure = study.dataset, study.model, study.structure
    assert isinstance(structure, averaged.AveragedDependence)
    priors = cast("list[ProbabilityPrior]", [model.layout.parameters[row].prior for row in model.estimand_rows])
    table = np.array([(*prior.beta_shapes, *prior.support) for prior in priors], dtype=np.float64)
    table[np.flatnonzero(study.priors.pooled), :LOWER] = 0
    free = np.flatnonzero(table[:, LOWER] < table[:, UPPER])
    is_local = free < len(dataset.populations)
    is_local &= study.priors.pooled.any() or is_local.sum() >= POOLING_THRESHOLD
    return Posterior(
        Cells.from_dataset(dataset),
        table,
        free[~is_local],
        free[is_local],
        bool(study.priors.pooled.any()),
        dataset.population_sizes / dataset.subject_count,
        make_partition_prior(study),
        structure.min_separation,
        np.array(structure.min_youden or [-1.0] * len(dataset.tests)),
    )


def view_state(posterior: Posterior, buffer: Floats) -> State:
    """Return the state held in the last axis of `buffer`, which starts with the rows of the study's layout."""
    shapes = _get_field_shapes(posterior)
    ends = np.cumsum([prod(shape) for shape in shapes]).tolist()
    parts = np.split(buffer, ends[:-1], axis=-1)
    fields = (part.reshape(*buffer.shape[:-1], *shape) for part, shape in zip(parts, shapes, strict=True))
    return State(buffer, buffer[..., ends[1] : ends[-2]], *fields)


def make_state(posterior: Posterior, *leading_shape: int) -> State:
    return view_state(posterior, np.zeros((*leading_shape, sum(map(prod, _get_field_shapes(posterior))))))


def _get_field_shapes(posterior: Posterior) -> list[tuple[int, ...]]:
    estimands, by_test = posterior.priors.shape[:1], posterior.partition_prior.units.shape
    return [
        estimands,
        by_test,
        by_test,
        (2,),
        posterior.coordinate_estimands.shape,
        posterior.local_populations.shape,
        (2,),
    ]


def make_workspace(dataset: Dataset) -> Workspace:
    test_count, by_pattern = len(dataset.tests), (len(CLASSES), len(dataset.patterns))
    return Workspace(
        make_pattern_table(dataset.patterns),
        np.empty((len(CLASSES), test_count)),
        np.empty(by_pattern),
        np.empty(by_pattern),
        np.zeros((2, len(dataset.populations) + 2 * test_count)),
    )


@kernel
def copy_array(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]
