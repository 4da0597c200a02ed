"""Typed results survive conversion to JSON and back, including those that the released format stores."""

import json
import sqlite3
from contextlib import closing
from math import inf, isnan, nan

import numpy as np
import pytest

from goldless.results.classical import ClassicalResult
from goldless.results.compare import CompareResult
from goldless.results.estimates import Summary
from goldless.results.fit import FitResult
from goldless.results.plan import PlanResult
from goldless.results.serialization import dump_result, load_result
from goldless.schemas.job import load_job
from goldless.summaries.resolved import resolve_model, resolve_priors, restore_study
from tests.support.formats import FIXTURE_DIRECTORY

RESULT_TYPES = {"fit": FitResult, "classical": ClassicalResult, "compare": CompareResult, "plan": PlanResult}
KEYS_ADDED_AFTER_FORMAT_1 = {"under_independence": None, "assumption_shifts": []}


def read_stored_jobs():
    query = """SELECT client_reference, analysis, documents.json, results.json
               FROM jobs JOIN documents ON documents.job_id = id JOIN results ON results.job_id = id"""
    with closing(sqlite3.connect(f"file:{FIXTURE_DIRECTORY / '1.sqlite'}?immutable=1", uri=True)) as connection:
        return [
            pytest.param(analysis, json.loads(document), json.loads(result), id=name)
            for name, analysis, document, result in connection.execute(query)
        ]


def drop_added_keys(entries):
    return {key: value for key, value in entries.items() if (key, value) not in KEYS_ADDED_AFTER_FORMAT_1.items()}


@pytest.mark.parametrize(("analysis", "document", "stored"), read_stored_jobs())
def test_stored_result_round_trips(analysis, document, stored):
    result = load_result(RESULT_TYPES[analysis], stored)
    assert json.loads(json.dumps(dump_result(result), allow_nan=False), object_hook=drop_added_keys) == stored
    if analysis == "fit":
        study = restore_study(load_job(document).request.study.dataset, result.model, result.priors)
        assert resolve_model(study.structure, study.dataset.tests) == result.model
        assert resolve_priors(study) == result.priors


def test_undefined_floats_dump_as_null_and_defaults_are_omitted():
    document = dump_result(Summary(np.float64(0.5), 0.1, inf, nan, 0.2, rhat=nan))
    assert document == {"median": 0.5, "lower": 0.1, "upper": None, "mean": None, "sd": 0.2, "rhat": None}
    assert type(document["median"]) is float
    loaded = load_result(Summary, document)
    assert isnan(loaded.upper) and isnan(loaded.rhat)
    assert loaded.ess_bulk is None
