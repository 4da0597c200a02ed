"""Merges a job's rows into a dataset, with the covariates that the job names and continuous results in bins."""

from collections.abc import Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from goldless import limits
from goldless.arrays import Bools
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.formatting import format_list
from goldless.schemas.errors import (
    FieldPath,
    format_quoted_list,
    format_unknown_name,
    format_value,
    make_validation_error,
    nest_errors,
)
from goldless.schemas.requests.covariates import Covariate, load_covariate, validate_covariate
from goldless.schemas.requests.data import LoadedRows

_MAX_NAMES_SEARCHED = 100_000


def build_dataset(
    rows: LoadedRows, covariate_paths: Mapping[str, FieldPath], *, drops_missing: bool
) -> tuple[Dataset, int]:
    """Return the dataset, and the number of subjects that were dropped because they lack a covariate.

    `covariate_paths` gives the field that names each covariate. Error paths are relative to the job.
    """
    if not rows.counts.any():
        raise make_validation_error("Every count is 0, so there are no subjects: give at least one.", "data")
    covariates = _load_covariates(rows, covariate_paths)
    counts = rows.counts
    for covariate in covariates:
        if not drops_missing:
            with nest_errors("data"):
                require_covariate(
                    covariate,
                    counts > 0,
                    'Fill it in, give such subjects a level of their own, or set `missing_covariates` to "drop".',
                )
        counts = np.where(covariate.is_missing, 0, counts)
    if not counts.any():
        raise make_validation_error(f"No subject has all of {format_quoted_list(covariate_paths)}.", "data")
    for covariate in covariates:
        with nest_errors(*covariate_paths[covariate.name]):
            validate_covariate(covariate, counts)
    with nest_errors("data"):
        scales = rows.results.make_scales(counts)
        columns: dict[str, Any] = {covariate.name: covariate.to_array() for covariate in covariates}
        dataset = Dataset.from_rows(
            tuple(rows.results.tests),
            rows.populations,
            rows.row_population,
            rows.results.encode(scales),
            counts,
            scales=scales,
            covariates=columns,
        )
        _validate_dataset(dataset)
    return dataset, int(rows.counts.sum()) - dataset.subject_count


def require_covariate(covariate: Covariate, is_required: Bools, hint: str) -> None:
    """Reject the rows that lack the covariate. The error's path starts with the index of the first."""
    if (indices := np.flatnonzero(covariate.is_missing & is_required)).size:
        listed = format_list(indices[:20].tolist(), total=len(indices))
        raise make_validation_error(
            f"The covariate {format_value(covariate.name)} is missing in row{'s' * (len(indices) > 1)} {listed}, "
            f"counted from 0. {hint}",
            *(int(indices[0]), "covariates", covariate.name),
        )


def _load_covariates(rows: LoadedRows, paths: Mapping[str, FieldPath]) -> list[Covariate]:
    if len(paths) > limits.MAX_COVARIATES:
        message = f"A job may name at most {limits.MAX_COVARIATES} covariates, not {len(paths)}."
        raise make_validation_error(message, *list(paths.values())[limits.MAX_COVARIATES])
    if not paths:
        return []
    with nest_errors("data"):
        objects = rows.get_covariates()
        covariates = [load_covariate(name, objects) for name in paths]
    for covariate in covariates:
        if covariate.is_missing.all():
            known = dict.fromkeys(islice(chain.from_iterable(objects), _MAX_NAMES_SEARCHED))
            if known and covariate.name not in known:
                message = format_unknown_name("covariate", covariate.name, known)
            else:
                name = format_value(covariate.name)
                message = f'No row has the covariate {name}. Give it in each, as in "covariates": {{{name}: 4}}.'
            raise make_validation_error(message, *paths[covariate.name])
    return covariates


def _validate_dataset(dataset: Dataset) -> None:
    if len(dataset.counts) > limits.MAX_CELLS:
        hint = "round the covariates, or use fewer" if dataset.covariates else "use fewer tests or populations"
        raise make_validation_error(
            f"There are {len(dataset.counts):,} distinct rows, and the limit is {limits.MAX_CELLS:,}: {hint}."
        )
    if empty := [dataset.populations[k] for k in np.flatnonzero(dataset.population_sizes == 0)]:
        raise make_validation_error(
            f"There are no subjects in population {format_quoted_list(empty)}"
            f"{' that have every covariate' * bool(dataset.covariates)}: give its counts, or remove its rows."
        )
    if unused := [dataset.tests[j] for j in np.flatnonzero((dataset.patterns == MISSING).all(axis=0))]:
        raise make_validation_error(
            f"No subject has a result for {format_quoted_list(unused)}: give its results, or remove it from `tests`."
        )
    count = sum(scale.level_count - 1 for scale in dataset.scales.values() if scale.distribution == "binormal")
    if count > limits.MAX_THRESHOLDS:
        raise make_validation_error(
            f"The ordinal and continuous tests have {count:,} thresholds between their levels or bins, and the limit "
            f"is {limits.MAX_THRESHOLDS}: use fewer such tests, or fewer levels."
        )
    for name in dataset.scales:
        if len(set(np.unique(dataset.patterns[:, dataset.tests.index(name)]).tolist()) - {MISSING}) < 2:
            raise make_validation_error(
                f"Every result of {format_value(name)} is the same, so it ranks no subject above another: remove it."
            )
