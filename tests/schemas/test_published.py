"""The published files in schemas/ match the code."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from goldless.analyses.dispatch import run_analysis
from goldless.analyses.registry import ANALYSES
from goldless.api.export import build_published_files
from goldless.examples import list_examples, load_example
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job
from goldless.schemas.responses import make_response_schema

SCHEMA_DIRECTORY = Path(__file__).parents[2] / "schemas"
QUICK = {"sampler": {"backend": "numpy", "seed": 1, "target_ess": 400}}
PAIR = {"type": "fixed_effect", "dependence": [{"tests": ["IHA", "IgG_ICT"], "class": "both"}]}
HERDS = [{**row, "population": f"herd {k}"} for k in range(51) for row in load_example("walter-irwig")["data"]]


def load_validator(name):
    schema = json.loads((SCHEMA_DIRECTORY / f"{name}.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_directory_is_up_to_date():
    found = {
        str(path.relative_to(SCHEMA_DIRECTORY)): path.read_text("utf-8")
        for path in SCHEMA_DIRECTORY.rglob("*")
        if path.is_file()
    }
    expected = build_published_files()
    stale = [path for path in found.keys() | expected.keys() if found.get(path) != expected.get(path)]
    assert not stale, "run `make schemas`"


def test_the_job_schema_accepts_every_example_and_rejects_invalid_jobs():
    jobs = load_validator("job")
    for name in list_examples():
        jobs.validate(load_job(load_example(name)).document)
    good = load_example("hui-walter")
    jobs.validate({**good, "data": [{"results": {"Mantoux": True, "Tine": None}}]})
    for mistake in {"prior": {}}, {"level": 1}, {"data": [{"results": {"Tine": [1, 0]}}]}, {"analysis": "plan"}:
        assert not jobs.is_valid({**good, **mistake})


@pytest.mark.parametrize(
    ("example", "changes"),
    [
        ("hui-walter", {**QUICK, "reporting": {"at_prevalence": [0.1]}}),
        ("melioidosis", QUICK),
        ("melioidosis", {**QUICK, "model": {"type": "auto"}}),
        ("melioidosis", {"sampler": {"backend": "numpy", "seed": 1, "draws": 10}, "model": PAIR}),
        ("walter-irwig", {**QUICK, "model": {"type": "independence"}, "data": HERDS}),
        ("classical", {"bootstrap": {"resamples": 20, "seed": 1}}),
        ("compare", {**QUICK, "models": {"plain": {"type": "independence"}}}),
        ("plan", {**QUICK, "sizes": [300], "simulations": 2}),
    ],
    ids=["usable", "random effect", "auto", "unusable", "many populations", "classical", "compare", "plan"],
)
def test_real_results_conform_to_their_schemas(example, changes):
    job = load_job({**load_example(example), **changes})
    result = json.loads(json.dumps(run_analysis(job.request, ignore_progress).result, allow_nan=False))
    assert make_response_schema(ANALYSES[job.analysis].result_type)().validate(result) == {}
    load_validator("result").validate(result)
