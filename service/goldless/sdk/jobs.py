"""Builds a job from the arguments of the Python API."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from goldless.intake.limits import MAX_FILE_BYTES
from goldless.schemas.files.ledger import LedgerSchema
from goldless.schemas.files.upload import attach_file
from goldless.sdk import frames
from goldless.sdk.errors import InvalidJobError, convert_validation_errors, make_argument_error
from goldless.sdk.values import convert_argument, convert_name

type Data = pd.DataFrame | str | os.PathLike[str]

_ROW_POINTER = re.compile(r"/data/(\d+)\b")


@dataclass(frozen=True)
class PreparedJob:
    document: dict[str, Any]
    population_column: Hashable | None = None
    row_labels: pd.Index | None = None
    """For each row of the document's `data`, the index label of a row of the frame."""


def convert_options(analysis: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of a job. An option that is None is omitted, and `seed` and model names are expanded."""
    job = {name: convert_argument(value, name) for name, value in options.items() if value is not None}
    if "analysis" in job:
        raise make_argument_error("analysis", "The function selects the analysis: omit it, or call `run`.")
    if "tests" in job:
        job["tests"] = frames.wrap_in_list(job["tests"])
    if "model" in job:
        job["model"] = _expand_model(job["model"])
    if isinstance(job.get("models"), dict):
        job["models"] = {name: _expand_model(model) for name, model in job["models"].items()}
    if "seed" in job:
        key = "bootstrap" if analysis == "classical" else "sampler"
        if not isinstance(section := job.setdefault(key, {}), dict) or "seed" in section:
            raise make_argument_error("seed", f"With `seed`, `{key}` must be a dict that has no seed of its own.")
        section["seed"] = job.pop("seed")
    return {"analysis": analysis, **job}


def _expand_model(model: Any) -> Any:
    return {"type": model} if isinstance(model, str) else model


def attach_data(job: dict[str, Any], data: Data, population: Hashable | None, count: Hashable | None) -> PreparedJob:
    if not isinstance(population, str | int | None) or not isinstance(count, str | int | None) or count is True:
        raise TypeError("`population` and `count` are each the name of one column.")
    if isinstance(data, pd.DataFrame):
        return _attach_frame(job, data, population, count)
    if isinstance(data, str | os.PathLike):
        return _attach_file(job, Path(data).expanduser(), population, count)
    raise TypeError(
        f"`data` is a pandas DataFrame or the path of a file, not a {type(data).__name__}. "
        "To run a job that is a dict, call `run`."
    )


def _attach_frame(
    job: dict[str, Any], frame: pd.DataFrame, population: Hashable | None, count: Hashable | None
) -> PreparedJob:
    if "layout" in job:
        raise make_argument_error("layout", "A layout describes a file: omit it for a DataFrame.")
    if not job.get("tests"):
        raise make_argument_error("tests", 'Name the columns of results, as in tests=["PCR", "ELISA"].')
    if frame.empty:
        raise make_argument_error("data", "The frame is empty.")
    tests = frames.declare_tests(frame, job["tests"])
    covariates = {
        name: frames.has_levels(frames.get_column(frame, name, "data")) for name in frames.list_covariates(job)
    }
    allow_missing = job.get("missing_covariates") == "drop"
    table = frames.convert_rows(frame, tests, population, covariates, allow_missing_covariates=allow_missing)
    if count is None:
        names = [test if isinstance(test, str) else test["name"] for test in tests]
        is_discrete = all(isinstance(test, str) or test.get("type") != "continuous" for test in tests) and not any(
            pd.api.types.is_any_real_numeric_dtype(frames.get_column(frame, name, "data")) for name in covariates
        )
        count = frames.find_count_column(frame, table, [*names, *covariates, population], is_discrete=is_discrete)
    rows = frames.add_counts(frame, table, None if count is False else count)
    for effect in frames.list_effects(job):
        if effect.get("reference") is not None and covariates.get(str(effect.get("covariate"))):
            effect["reference"] = convert_name(effect["reference"])
    return PreparedJob({**job, "tests": tests, "data": rows}, population, table.labels)


def _attach_file(job: dict[str, Any], path: Path, population: Hashable | None, count: Hashable | None) -> PreparedJob:
    """The file is read here, also by a client, so that its ids and unused columns are never sent."""
    if not isinstance(layout := job.pop("layout", {}), dict):
        raise make_argument_error("layout", "Give a dict.")
    for role, column in ("population", population), ("count", count):
        if column is not None:
            layout[role] = None if column is False else column
    with path.open("rb") as file, convert_validation_errors():
        document = attach_file(job, file.read(MAX_FILE_BYTES + 1), layout)
        population_column = document["ledger"]["layout"].get("population")
        # Loading removes everything that quotes the file.
        return PreparedJob({**document, "ledger": LedgerSchema().load(document["ledger"])}, population_column)


@contextmanager
def locate_row_errors(row_labels: pd.Index | None) -> Iterator[None]:
    """Add the frame's index label to an error about a row of `data`, whose position the caller never sees."""
    try:
        yield
    except InvalidJobError as error:
        if row_labels is None:
            raise
        errors = [
            {**entry, "detail": f"{entry['detail']} (In the row with index {row_labels[int(match[1])]}.)"}
            if (match := _ROW_POINTER.match(entry.get("pointer", "")))
            else entry
            for entry in error.errors
        ]
        raise InvalidJobError({**error.problem, "errors": errors}) from None
