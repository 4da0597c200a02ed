"""Loads a job of any analysis."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from goldless.analyses.registry import ANALYSES
from goldless.schemas.base import Choice
from goldless.schemas.errors import make_validation_error, nest_errors
from goldless.schemas.requests.common import JobSchema
from goldless.schemas.shapes import normalize_document, unbox

_ANALYSIS = Choice(ANALYSES)
_SEEDED_SECTIONS = ("sampler", "bootstrap")
_NOT_APPLICABLE = "none"


@dataclass(frozen=True, eq=False)
class Job:
    request: Any
    """The argument of `run_analysis`."""
    document: dict[str, Any]
    """The job as submitted, with its seed filled in and its `data` reduced to the dataset's cells.

    Loading it gives the same job.
    """
    analysis: str
    tests: tuple[str, ...]
    """The names of the tests."""
    model: str
    """The requested type, or "none". Like `analysis` and `backend`, it is never free text from the caller."""
    backend: str
    """As requested, so possibly "auto"."""
    reference: str | None
    webhook: str | None
    time_limit: float | None


@cache
def get_job_schema(analysis: str) -> JobSchema[Any]:
    return ANALYSES[analysis].job_schema()


def _get_analysis(document: Any) -> str:
    if not isinstance(document, dict):
        raise make_validation_error('A job is a JSON object, such as {"tests": [...], "data": [...]}.')
    with nest_errors("analysis"):
        return str(_ANALYSIS.deserialize(unbox(document.get("analysis", "fit"))))


def normalize_job(document: Any) -> dict[str, Any]:
    """Return a copy of a parsed job in which each value has the shape of its field. It is not validated."""
    normalized: dict[str, Any] = normalize_document(get_job_schema(_get_analysis(document)), document)
    return normalized


def load_job(document: Any) -> Job:
    """Validate a parsed JSON document. Raises marshmallow's ValidationError."""
    analysis, document = _get_analysis(document), normalize_job(document)
    schema = get_job_schema(analysis)
    values = schema.load(document)
    sampler = values.get("sampler", {})
    return Job(
        request=schema.build_request(values),
        document=_canonicalize(document, values),
        analysis=analysis,
        tests=tuple(values["tests"]),
        model=values.get("model", {}).get("type", _NOT_APPLICABLE),
        backend=sampler.get("backend", _NOT_APPLICABLE),
        reference=values.get("client_reference"),
        webhook=values.get("webhook"),
        time_limit=sampler.get("time_limit"),
    )


def _canonicalize(document: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    canonical = {"analysis": values["analysis"], **document}
    if "data" in values:
        dataset = values["data"]
        canonical["data"] = dataset.to_rows()
        if dataset.scales:
            declared = zip(document["tests"], dataset.tests, strict=True)
            canonical["tests"] = [
                test | dataset.scales[name].describe() if name in dataset.scales else test for test, name in declared
            ]
    if values.get("dropped_subjects"):
        canonical["dropped_subjects"] = values["dropped_subjects"]
    if "ledger" in values:
        canonical["ledger"] = values["ledger"]  # Loading has removed everything that quotes the file.
    for key in _SEEDED_SECTIONS:
        if key in values:
            canonical[key] = {**document.get(key, {}), "seed": values[key]["seed"]}
    return canonical
