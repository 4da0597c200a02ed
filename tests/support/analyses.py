"""Builds and runs jobs of any analysis, from counts by pattern."""

import json

import numpy as np

from goldless.analyses.dispatch import run_analysis
from goldless.analyses.registry import ANALYSES
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job
from goldless.schemas.responses import make_response_schema

_RESULTS = {"+": 1, "-": 0, "?": None}


def make_data(tests, **populations):
    """Return `tests` and `data` from counts by pattern, where a pattern has a +, - or ? for each test."""
    rows = [
        {"population": name, "results": dict(zip(tests, map(_RESULTS.get, pattern), strict=True)), "count": count}
        for name, counts in populations.items()
        for pattern, count in counts.items()
    ]
    return {"tests": list(tests), "data": rows}


def compute_expected_counts(prevalence, sensitivity, specificity, subjects):
    """Return the counts by pattern that independent tests would give on average."""
    cells = {"": np.array([prevalence, 1 - prevalence])}
    for positive in np.array([sensitivity, 1 - np.array(specificity)]).T:
        outcomes = (("+", positive), ("-", 1 - positive))
        cells = {
            pattern + sign: joint * probability for pattern, joint in cells.items() for sign, probability in outcomes
        }
    return {pattern: round(subjects * joint.sum()) for pattern, joint in cells.items()}


def run_job(job, progress=ignore_progress):
    """Run a job, and assert that its result is strict JSON that conforms to its published schema."""
    result = run_analysis(load_job(job).request, progress).result
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert make_response_schema(ANALYSES[job["analysis"]].result_type)().validate(result) == {}
    return result


def run_classical_job(table, *methods, resamples=200, **options):
    bootstrap = {"resamples": resamples, "seed": 1}
    return run_job({"analysis": "classical", **table, "methods": list(methods), "bootstrap": bootstrap, **options})


def get_severities(result):
    return {finding["code"]: finding["severity"] for finding in reversed(result["verdict"]["findings"])}


def get_finding(result, code):
    return next(each for each in result["verdict"]["findings"] if each["code"] == code)


def get_accuracies(method, kind, key="estimate"):
    return [test[kind][key] for test in method["tests"].values()]
