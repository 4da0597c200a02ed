"""A job's `alternative_priors`."""

from collections.abc import Iterable, Mapping
from typing import Any

from marshmallow import fields

from goldless import limits
from goldless.schemas.base import ByName
from goldless.schemas.errors import nest_errors
from goldless.schemas.requests.priors import PriorsSchema
from goldless.schemas.requests.study import build_study_priors
from goldless.study import Priors, Study


def make_alternative_priors_field(model_description: str) -> ByName:
    description = f"Sets of priors by name, each replacing all of `priors`, to refit {model_description} under."
    return ByName(fields.Nested(PriorsSchema), limits.MAX_ALTERNATIVE_PRIORS, description)


def build_alternative_priors(values: Mapping[str, Any], studies: Iterable[Study]) -> dict[str, Priors]:
    """Resolve a loaded job's sets, each of which must suit the effects of all the `studies`."""
    alternatives = {}
    for study in {study.effects: study for study in studies}.values():
        for name, entry in values.get("alternative_priors", {}).items():
            with nest_errors("alternative_priors", name):
                alternatives[name] = build_study_priors(entry, study)
    return alternatives
