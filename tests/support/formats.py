"""`python -m tests.support.formats` writes the fixtures of the current stored format, for later releases to open.

FORMAT.sqlite is the database, and FORMAT.json is what the release that wrote it served for each finished job.
Run this once, with the release that introduces the format. The fixtures of a released format are never rewritten.
"""

import hashlib
import json
import sqlite3
import tempfile
from contextlib import closing
from itertools import product
from pathlib import Path

from goldless.examples import load_example
from harness.server import Client, Server

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "jobs/formats"
API_KEY = "only-in-tests"
# The draws are most of the database, so target_ess is close to the lowest that gives a usable verdict.
_SAMPLER = {"seed": 1, "target_ess": 500}
_NUMPY_SAMPLER = _SAMPLER | {"backend": "numpy"}


def build_independent_study(test_count, prevalences, subject_count):
    """The expected counts of independent tests, each with sensitivity 0.85 and specificity 0.9."""
    tests, rows = [f"T{index}" for index in range(test_count)], []
    for (population, prevalence), results in product(prevalences.items(), product((0, 1), repeat=test_count)):
        positive_count, negative_count = results.count(1), results.count(0)
        diseased = prevalence * 0.85**positive_count * 0.15**negative_count
        healthy = (1 - prevalence) * 0.1**positive_count * 0.9**negative_count
        count = round(subject_count * (diseased + healthy))
        rows.append({"population": population, "results": dict(zip(tests, results, strict=True)), "count": count})
    return {"tests": tests, "data": rows}


def _load_with_default_model(example_name):
    return {key: value for key, value in load_example(example_name).items() if key != "model"}


def _build_finished_jobs():
    melioidosis, compare = load_example("melioidosis"), load_example("compare")
    covariance = {"type": "fixed_effect", "dependence": [{"tests": ["IHA", "IgM_ICT"], "class": "diseased"}]}
    herd_prevalences = {f"Höfe {index}": 0.05 + 0.07 * index for index in range(10)}
    reporting = {"at_prevalence": [0.01], "rules": [{"rule": "at_least_k", "k": 2}]}
    return {
        "auto_dependence": _load_with_default_model("melioidosis") | {"sampler": _SAMPLER},
        "auto_independence": build_independent_study(4, {"all": 0.4}, 1000) | {"sampler": _SAMPLER},
        "auto_untestable": _load_with_default_model("walter-irwig") | {"sampler": _SAMPLER, "reporting": reporting},
        "independence": load_example("pregnancy") | {"sampler": _SAMPLER, "level": 0.9},
        "fixed_effect": melioidosis | {"model": covariance, "sampler": _NUMPY_SAMPLER},
        "random_effect": melioidosis | {"sampler": _NUMPY_SAMPLER},
        "pooled": build_independent_study(2, herd_prevalences, 200) | {"sampler": _NUMPY_SAMPLER},
        "unusable": load_example("hui-walter") | {"sampler": _NUMPY_SAMPLER | {"warmup": 5, "draws": 10}},
        "classical": load_example("classical"),
        "compare": compare
        | {"models": {name: compare["models"][name] for name in ("independence", "all serology")}}
        | {"sampler": _NUMPY_SAMPLER},
        "plan": load_example("plan") | {"sizes": [200, 500], "simulations": 10, "sampler": _NUMPY_SAMPLER},
    }


def _build_csv():
    """The Hui-Walter study with one row per subject, and one more subject who has a missing result."""
    words = ("neg", "pos")
    rows = [
        f"{row['population']},{words[row['results']['Mantoux']]},{words[row['results']['Tine']]}"
        for row in load_example("hui-walter")["data"]
        for _ in range(row["count"])
    ]
    numbered_rows = [f"S{index},{row}" for index, row in enumerate([*rows, "sanatorium,pos,"])]
    return "\n".join(["specimen,population,Mantoux,Tine", *numbered_rows]).encode()


def _fetch_responses(client, job_id):
    state = client.get_job(job_id, wait=300)
    assert state["status"] == "succeeded", state
    del state["result"]  # The database has it.
    draws = client.get(f"/v1/jobs/{job_id}/draws?unreliable=true")
    detail = client.get(f"/v1/jobs/{job_id}/plots/unknown.svg?unreliable=true").json["detail"]
    return {
        "state": state,
        "draws_header": draws.text.partition("\n")[0] if draws.status == 200 else None,
        "plots": detail.partition("It has: ")[2].rstrip(".").split(", "),
    }


def _run_finished_jobs(client):
    job_ids = {
        name: client.submit_job(job | {"client_reference": name}) for name, job in _build_finished_jobs().items()
    }
    upload = client.upload("/v1/jobs", _build_csv(), job={"client_reference": "file", "sampler": _NUMPY_SAMPLER})
    return {name: _fetch_responses(client, job_id) for name, job_id in (job_ids | {"file": upload.json["id"]}).items()}


def _submit_unfinished_jobs(client, database):
    for name in ("queued", "running"):
        client.submit_job(_load_with_default_model("walter-irwig") | {"client_reference": name, "sampler": _SAMPLER})
    # What a worker that was killed leaves behind: a running job whose lease has expired.
    database.execute(
        "UPDATE jobs SET status = 'running', attempt = 1, started_at = created_at, lease_until = created_at "
        "WHERE client_reference = 'running'"
    )


def main():
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory, workers=1)
        assert server.run_cli("keys", "create", "lims").returncode == 0
        with closing(sqlite3.connect(server.data_dir / "jobs.sqlite", isolation_level=None)) as database:
            database.execute("UPDATE api_keys SET sha256 = ?", [hashlib.sha256(API_KEY.encode()).hexdigest()])
            with server:
                responses = _run_finished_jobs(Client(server.port, API_KEY))
            with Server(directory, workers=0) as server:
                _submit_unfinished_jobs(Client(server.port, API_KEY), database)
            (version,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
            database.execute("VACUUM INTO ?", [str(FIXTURE_DIRECTORY / f"{version}.sqlite")])
    (FIXTURE_DIRECTORY / f"{version}.json").write_text(json.dumps(responses, indent=1) + "\n")


if __name__ == "__main__":
    main()
