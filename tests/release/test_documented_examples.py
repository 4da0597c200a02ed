"""Programs that follow the documentation of release 0.1.0 (commit 00df899) keep working.

examples/ has verbatim copies of the Python blocks in that release's docs/backends.md and docs/report.md. They are
never updated, so a later edit of the documentation cannot hide a breaking change.
"""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from goldless.examples import load_example
from harness.server import Server
from tests.support.formats import build_independent_study

EXAMPLES_DIRECTORY = Path(__file__).with_name("examples")
SAMPLER = {"backend": "random_walk", "seed": 1, "target_ess": 1000}
# Maximum likelihood estimates in Hui and Walter 1980.
PUBLISHED_PREVALENCE, PUBLISHED_MANTOUX_SENSITIVITY = 0.7168, 0.9661


@pytest.fixture(scope="module")
def plugin_server(tmp_path_factory):
    """A server that finds the example backend through the entry point that docs/backends.md declares."""
    site_directory = tmp_path_factory.mktemp("site-packages")
    shutil.copy(EXAMPLES_DIRECTORY / "random_walk_backend.py.txt", site_directory / "my_package.py")
    metadata_directory = site_directory / "my_package-1.0.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text("Metadata-Version: 2.1\nName: my-package\nVersion: 1.0\n")
    (metadata_directory / "entry_points.txt").write_text(
        "[goldless.backends]\nrandom_walk = my_package:RandomWalkBackend\n"
    )
    environment = {"PYTHONPATH": str(site_directory)}
    with Server(tmp_path_factory.mktemp("server"), workers=1, environment=environment) as server:
        yield server


def test_example_backend_is_listed(plugin_server):
    backends = {backend["name"]: backend for backend in plugin_server.get("/v1/backends").json["backends"]}
    assert backends["random_walk"]["available"]
    assert backends["random_walk"]["description"] == "Random-walk Metropolis."


@pytest.mark.parametrize("model", [{"model": {"type": "independence"}}, {}], ids=["independence", "default_model"])
def test_example_backend_reproduces_published_estimates(plugin_server, model):
    example = load_example("hui-walter")
    job = {"tests": example["tests"], "data": example["data"], "sampler": SAMPLER, **model}
    result = plugin_server.run_job(job)["result"]
    assert result["verdict"]["usable"]
    assert result["provenance"]["backend"] == "random_walk"
    assert result["provenance"]["versions"]["numpy"] == np.__version__
    estimates = result["estimates"]
    assert estimates["prevalence"]["sanatorium"]["median"] == pytest.approx(PUBLISHED_PREVALENCE, abs=0.003)
    sensitivity = estimates["tests"]["Mantoux"]["sensitivity"]["median"]
    assert sensitivity == pytest.approx(PUBLISHED_MANTOUX_SENSITIVITY, abs=0.003)


def test_a_job_that_names_the_example_backend_and_no_model_still_runs(plugin_server):
    """The default model averages over structures, which only the `numpy` backend can sample."""
    job = build_independent_study(4, {"all": 0.4}, 1000) | {"sampler": SAMPLER | {"target_ess": 500}}
    result = plugin_server.run_job(job)["result"]
    assert result["verdict"]["usable"], result["verdict"]
    assert result["provenance"]["backend"] == "numpy"
    assert "backend_substituted" in {finding["code"] for finding in result["verdict"]["findings"]}
    assert result["estimates"]["prevalence"]["all"]["median"] == pytest.approx(0.4, abs=0.01)


def test_example_backend_receives_warmup_and_inits(plugin_server):
    inits = {"prevalence": {"sanatorium": 0.7}}
    job = load_example("hui-walter") | {"sampler": SAMPLER | {"chains": 2, "warmup": 300, "draws": 50, "inits": inits}}
    job_id = plugin_server.run_job(job)["id"]
    assert len(plugin_server.get(f"/v1/jobs/{job_id}/draws?unreliable=true").text.splitlines()) == 1 + 2 * 50


def test_example_report_renders_html_and_svg():
    exec((EXAMPLES_DIRECTORY / "render_report.py.txt").read_text(), namespace := {})
    job, result = namespace["job"], namespace["outcome"].result
    assert result["verdict"]["usable"]
    assert f"{100 * result['estimates']['tests']['ELISA']['sensitivity']['median']:.1f}" in namespace["html"]
    assert "ELISA" in "".join(ElementTree.fromstring(namespace["svg"]).itertext())
    assert 0 < namespace["render_report"](job.document, result, None).count("<svg") < namespace["html"].count("<svg")
