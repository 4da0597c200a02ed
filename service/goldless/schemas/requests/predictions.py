"""The request body of POST /v1/jobs/{id}/predictions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from goldless import limits
from goldless.arrays import Covariates, Patterns
from goldless.data.dataset import Dataset
from goldless.schemas.base import StrictSchema
from goldless.schemas.errors import format_unknown_name, make_validation_error, nest_errors
from goldless.schemas.requests.covariates import Covariate, load_covariate
from goldless.schemas.requests.data import RowList, load_rows
from goldless.schemas.requests.dataset import require_covariate


class PredictionRequestSchema(StrictSchema):
    data = RowList(
        limits.MAX_PREDICTED_ROWS,
        "Rows as in a job, each with the covariates of the job's effects. `count` is ignored.",
        required=True,
    )


_SCHEMA = PredictionRequestSchema()


@dataclass(frozen=True)
class NewRows:
    """Subjects that a fit has not seen, in the order of the request."""

    populations: list[str | None]
    """None where a row names none. A name need not be one of the study's."""
    results: Patterns
    """(rows, tests), coded by the dataset's scales."""
    covariates: Covariates


def load_new_rows(document: Any, dataset: Dataset, covariate_names: Iterable[str]) -> NewRows:
    """Validate a parsed body against a fit's dataset. Raises marshmallow's ValidationError."""
    data = _SCHEMA.load(document)["data"]
    tests = {name: dataset.scales[name].describe() if name in dataset.scales else {} for name in dataset.tests}
    covariates = {}
    with nest_errors("data"):
        rows = load_rows(data, tests)
        for name in covariate_names:
            levels = dataset.covariate_levels.get(name)
            covariate = load_covariate(name, rows.get_covariates(), is_numeric=levels is None)
            require_covariate(covariate, np.ones(len(data), dtype=bool), "The job has an effect of it: fill it in.")
            _require_known_levels(covariate, levels or ())
            covariates[name] = covariate.to_array()
    populations = [
        rows.populations[index] if "population" in row else None
        for row, index in zip(rows.rows, rows.row_population.tolist(), strict=True)
    ]
    return NewRows(populations, rows.results.encode(dataset.scales), covariates)


def _require_known_levels(covariate: Covariate, known: tuple[str, ...]) -> None:
    for code, level in enumerate(covariate.levels or ()):
        if level not in known:
            row = int(np.argmax(covariate.values == code))
            raise make_validation_error(format_unknown_name("level", level, known), row, "covariates", covariate.name)
