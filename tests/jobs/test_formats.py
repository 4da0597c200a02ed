"""A database of each stored format, as its release wrote it, is served without loss by this release."""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest
from alembic.script import ScriptDirectory

from goldless.jobs import migrations
from harness.server import Client, Server
from tests.support.formats import API_KEY, FIXTURE_DIRECTORY

FORMATS = sorted(path.stem for path in FIXTURE_DIRECTORY.glob("*.sqlite"))
AUTO_FITS = ["auto_dependence", "auto_independence", "auto_untestable"]
FITS = [*AUTO_FITS, "independence", "fixed_effect", "random_effect", "pooled", "file"]
FINISHED_JOBS = [*FITS, "unusable", "classical", "compare", "plan"]


@dataclass
class StoredDatabase:
    """A server on a copy of the fixture, and the fixture itself, which is never migrated."""

    client: Client
    connection: sqlite3.Connection
    responses: dict

    def get_job_id(self, name):
        return self.connection.execute("SELECT id FROM jobs WHERE client_reference = ?", [name]).fetchone()[0]

    def read_json(self, table, name):
        query = f"SELECT json FROM {table} WHERE job_id = ?"
        return json.loads(self.connection.execute(query, [self.get_job_id(name)]).fetchone()[0])

    def fetch(self, name, path, expected_status=200):
        response = self.client.get(f"/v1/jobs/{self.get_job_id(name)}/{path}")
        assert response.status == expected_status, (path, response.text)
        return response


@pytest.fixture(scope="module", params=FORMATS)
def stored(request, tmp_path_factory):
    database_path = FIXTURE_DIRECTORY / f"{request.param}.sqlite"
    server = Server(tmp_path_factory.mktemp("format"), workers=1)
    server.data_dir.mkdir()
    shutil.copy(database_path, server.data_dir / "jobs.sqlite")
    responses = json.loads(database_path.with_suffix(".json").read_text())
    with server, closing(sqlite3.connect(f"{database_path.as_uri()}?immutable=1", uri=True)) as connection:
        yield StoredDatabase(Client(server.port, API_KEY), connection, responses)


def test_every_superseded_format_has_fixture():
    _head, *superseded = ScriptDirectory(migrations.__path__[0]).walk_revisions()
    assert {script.revision for script in superseded} <= set(FORMATS)


def test_stored_api_key_is_required_and_lists_every_job(stored):
    assert Client(stored.client.port).get("/v1/jobs").status == 401
    names = [job["client_reference"] for job in stored.client.get("/v1/jobs").json["jobs"]]
    assert sorted(names) == sorted([*FINISHED_JOBS, "queued", "running"])


def test_fixture_covers_every_model(stored):
    model_types = {name: stored.read_json("results", name)["model"]["type"] for name in FITS}
    assert model_types["auto_dependence"] != "independence"
    assert model_types["auto_independence"] == "independence"
    assert set(model_types.values()) == {"independence", "fixed_effect", "random_effect"}
    assert stored.read_json("documents", "file")["ledger"]


@pytest.mark.parametrize("name", FINISHED_JOBS)
def test_state_request_and_result_are_unchanged(stored, name):
    job, expected_state = stored.client.get_job(stored.get_job_id(name)), stored.responses[name]["state"]
    assert {key: job[key] for key in expected_state} == expected_state
    assert job["result"] == stored.read_json("results", name)
    assert stored.fetch(name, "request").json == stored.read_json("documents", name)


@pytest.mark.parametrize("name", [*FITS, "unusable", "compare"])
def test_draws_are_unchanged(stored, name):
    header, _, rows = stored.fetch(name, "draws?unreliable=true").text.partition("\n")
    assert header == stored.responses[name]["draws_header"]
    table = np.loadtxt(io.StringIO(rows), delimiter=",", dtype=np.float32)
    query = "SELECT chain, npy FROM draws WHERE job_id = ? ORDER BY chain"
    chains = {
        chain: np.load(io.BytesIO(npy)) for chain, npy in stored.connection.execute(query, [stored.get_job_id(name)])
    }
    assert set(table[:, 0]) == chains.keys()
    for chain, expected_draws in chains.items():
        np.testing.assert_array_equal(table[table[:, 0] == chain, 2:], expected_draws)


def get_headline_values(name, result):
    """Proportions that the report of job `name` must show."""
    if name == "plan":
        return [size["prevalence"]["all"]["width"] for size in result["sizes"]]
    if name == "classical":
        tests = result["methods"]["latent_class"]["tests"]
        return [test["sensitivity"]["estimate"] for test in tests.values()]
    if name == "compare":
        result = result["models"][result["best"]]
    estimates = result["estimates"] or result["unreliable_estimates"]
    return [test["sensitivity"]["median"] for test in estimates["tests"].values()]


@pytest.mark.parametrize("name", FINISHED_JOBS)
def test_report_shows_stored_estimates(stored, name):
    html = stored.fetch(name, "report?unreliable=true").text
    for value in get_headline_values(name, stored.read_json("results", name)):
        assert f"{100 * value:.1f}" in html


@pytest.mark.parametrize("name", FINISHED_JOBS)
def test_every_released_plot_is_served(stored, name):
    for plot in stored.responses[name]["plots"]:
        svg = ElementTree.fromstring(stored.fetch(name, f"plots/{plot}.svg?unreliable=true").body)
        assert svg.tag == "{http://www.w3.org/2000/svg}svg"


def test_unusable_estimates_stay_withheld(stored):
    stored.fetch("unusable", "report")
    stored.fetch("unusable", "draws", expected_status=409)
    stored.fetch("unusable", "plots/accuracy.svg", expected_status=409)


@pytest.mark.parametrize("name", ["queued", "running"])
def test_unfinished_job_completes(stored, name):
    job = stored.client.get_job(stored.get_job_id(name), wait=300)
    assert job["status"] == "succeeded", job
    # "auto_untestable" has the same data and priors, and was fitted under independence.
    expected = stored.read_json("results", "auto_untestable")["estimates"]["prevalence"]["all"]["median"]
    assert job["result"]["under_independence"]["prevalence"]["all"]["median"] == pytest.approx(expected, abs=0.003)
    averaged = job["result"]["estimates"]["prevalence"]["all"]
    assert averaged["lower"] < expected < averaged["upper"]
