"""The fields that the jobs of all analyses share."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import urlsplit

from marshmallow import fields, post_load, validates_schema

from goldless import limits
from goldless.checks.severities import ACKNOWLEDGEABLE_CODES
from goldless.schemas.base import Choice, Integer, ListOf, Name, Probability, StrictSchema, make_section
from goldless.schemas.errors import FieldPath, make_validation_error
from goldless.schemas.files.ledger import LedgerSchema
from goldless.schemas.requests.data import Rows
from goldless.schemas.requests.dataset import build_dataset
from goldless.schemas.requests.effects import make_effects_field
from goldless.schemas.requests.features import FEATURES, Feature, reject_features
from goldless.schemas.requests.priors import PriorsSchema
from goldless.schemas.requests.tests import DeclaredTests
from goldless.study.ledger import LedgerNote, LedgerSummary
from goldless.study.requests import DEFAULT_LEVEL


def _require_http_url(text: str) -> None:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text
    except ValueError:
        valid = False
    if not valid:
        raise make_validation_error("Give a full http or https URL, such as https://lis.example.org/goldless.")


class JobSchema[Request](StrictSchema):
    """A subclass adds `analysis`, as a `Choice` of its one name, and its own fields."""

    unsupported: ClassVar[frozenset[Feature]] = FEATURES
    """A job that uses one of these features is rejected."""

    tests = DeclaredTests()
    effects = make_effects_field()
    priors = make_section(PriorsSchema, "Prior distributions of prevalence, sensitivity and specificity.")
    level = Probability(
        "The probability that an interval contains the true value.", exclusive=True, load_default=DEFAULT_LEVEL
    )
    client_reference = Name("The caller's own name for the job, by which it can be found.")
    webhook = Name("A URL to notify when the job ends.", limits.MAX_URL_LENGTH, validate=_require_http_url)

    @validates_schema
    def _reject_unsupported_features(self, values: Mapping[str, Any], **_: Any) -> None:
        reject_features(values, self.unsupported)

    def build_request(self, values: Mapping[str, Any]) -> Request:
        """Return the analysis's request from the loaded fields, rejecting inconsistent combinations."""
        raise NotImplementedError


class DataJobSchema[Request](JobSchema[Request]):
    """A job on observed results. `data` loads as a `Dataset`."""

    unsupported: ClassVar[frozenset[Feature]] = frozenset()

    data = Rows(required=True)
    missing_covariates = Choice(
        ("refuse", "drop"), 'What to do with subjects who lack a covariate that the job names; "refuse" if omitted.'
    )
    dropped_subjects = Integer(
        0,
        limits.MAX_SUBJECTS,
        "Subjects already removed from `data` because they lack a covariate, as in a stored job.",
    )
    ledger = fields.Nested(LedgerSchema, metadata={"description": "From POST /v1/tables: how `data` came from a file."})
    acknowledge = ListOf(
        Choice(ACKNOWLEDGEABLE_CODES),
        0,
        len(ACKNOWLEDGEABLE_CODES),
        "Findings that the caller has checked and found not to be faults. They become warnings.",
        unique=True,
    )

    def get_effect_entries(self, values: Mapping[str, Any]) -> Iterator[tuple[FieldPath, Mapping[str, Any]]]:
        """Yield every effect of a loaded job with its path. Their covariates are kept in the dataset."""
        return ((("effects", index), entry) for index, entry in enumerate(values.get("effects", ())))

    @post_load
    def _build_dataset(self, values: dict[str, Any], **_: Any) -> dict[str, Any]:
        paths: dict[str, FieldPath] = {}
        for path, entry in self.get_effect_entries(values):
            if "covariate" in entry:
                paths.setdefault(entry["covariate"], (*path, "covariate"))
        for index, name in enumerate(values.get("reporting", {}).get("by_covariate", ())):
            paths.setdefault(name, ("reporting", "by_covariate", index))
        drops_missing = values.get("missing_covariates") == "drop"
        dataset, dropped_count = build_dataset(values["data"], paths, drops_missing=drops_missing)
        return values | {"data": dataset, "dropped_subjects": values.get("dropped_subjects", 0) + dropped_count}


def summarize_ledger(values: Mapping[str, Any]) -> LedgerSummary | None:
    """Return the part of a loaded job's `ledger` that its result repeats."""
    if not (ledger := values.get("ledger")):
        return None
    notes = tuple(LedgerNote(note["code"], note["message"]) for note in ledger.get("notes", ()))
    return LedgerSummary(ledger["read"], ledger["used"], ledger["left_out"], tuple(ledger.get("summary", ())), notes)
