"""The documentation's examples run, and its links resolve. Blocks marked `console` are not run."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from goldless.backends import sampling
from goldless.schemas.job import load_job
from goldless.study import SamplerSettings
from tests.support.programs import require_program
from tests.support.studies import load_example_study

PROJECT_DIRECTORY = Path(__file__).parents[1]
README, DOCS_DIRECTORY = PROJECT_DIRECTORY / "README.md", PROJECT_DIRECTORY / "docs"
PAGES = [README, *sorted(DOCS_DIRECTORY.glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def strip_code_blocks(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


@pytest.fixture
def run_shell(server, tmp_path):
    require_program("curl")
    (tmp_path / "schemas").symlink_to(PROJECT_DIRECTORY / "schemas")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}

    def run_script(script):
        command = ["bash", "-euo", "pipefail", "-c", script.replace("http://127.0.0.1:8000", server.url)]
        process = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run_script


@pytest.mark.parametrize(
    "script", [pytest.param(script, id=page.stem) for page in PAGES for script in extract_code_blocks(page, "sh")]
)
def test_shell_example_succeeds(script, run_shell, server):
    output = run_shell(script)
    if output.startswith("{") and "status" in (job := json.loads(output)):
        assert server.get_job(job["id"], wait=300)["usable"]


def assert_matches_subset(expected, actual):
    """The documentation omits keys and rounds floats."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_matches_subset(value, actual[key])
    elif isinstance(expected, list):
        for value, actual_item in zip(expected, actual, strict=True):
            assert_matches_subset(value, actual_item)
    else:
        assert actual == (pytest.approx(expected, abs=0.003) if isinstance(expected, float) else expected)


def test_readme_response_matches_its_request(run_shell):
    assert_matches_subset(
        json.loads(extract_code_blocks(README, "json")[0]), json.loads(run_shell(extract_code_blocks(README, "sh")[0]))
    )


def test_example_job_is_valid():
    job = load_job(json.loads(extract_code_blocks(DOCS_DIRECTORY / "api.md", "json")[0]))
    assert job.request.study.structure.type == "fixed_effect"


def test_report_example_renders():
    exec(extract_code_blocks(DOCS_DIRECTORY / "report.md", "python")[0], namespace := {})
    assert "ELISA" in namespace["html"] and "<svg" in namespace["svg"]


def test_example_backend_reproduces_published_prevalence(monkeypatch):
    exec(extract_code_blocks(DOCS_DIRECTORY / "backends.md", "python")[0], namespace := {})
    monkeypatch.setattr(sampling, "load_backend", lambda _: namespace["RandomWalkBackend"]())
    sample = sampling.sample_posterior(load_example_study("hui-walter"), SamplerSettings(1, target_ess=400))
    assert sample.theta[1].mean() == pytest.approx(0.716, abs=0.003)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", strip_code_blocks(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", strip_code_blocks(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README.read_text()] == []
