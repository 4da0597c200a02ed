"""Collects the validation errors of an invalid document."""

import pytest
from marshmallow import ValidationError

from goldless.schemas.errors import flatten_errors
from goldless.schemas.job import load_job


def get_validation_errors(document, load=load_job):
    """Return {"path/to/field": message}."""
    with pytest.raises(ValidationError) as caught:
        load(document)
    return {"/".join(map(str, path)): message for path, message in flatten_errors(caught.value.messages)}
