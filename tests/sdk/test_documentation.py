"""The examples of docs/python.md and docs/r.md, and the notebook, run and give the published estimates."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from traitlets.config import Config

from goldless.schemas.job import load_job
from harness.server import TIMEOUT_SECONDS
from tests.support.programs import require_program
from tests.test_docs import DOCS_DIRECTORY, PROJECT_DIRECTORY, extract_code_blocks

# The maximum likelihood estimate in Hui and Walter 1980.
MANTOUX_SENSITIVITY = pytest.approx(0.9661, abs=0.003)


@pytest.fixture(autouse=True)
def use_temp_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.chdir(tmp_path)


def read_examples(page, language, server):
    return "\n".join(extract_code_blocks(DOCS_DIRECTORY / page, language)).replace("http://127.0.0.1:8000", server.url)


def run_r(script):
    """Return the last line of the output, parsed as JSON."""
    Path("script.R").write_text(script)
    process = subprocess.run([require_program("Rscript"), "script.R"], capture_output=True, text=True, timeout=300)
    if "there is no package called" in process.stderr and not os.environ.get("CI"):
        pytest.skip(process.stderr)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout.splitlines()[-1])


def test_python_page(server):
    exec(read_examples("python.md", "python", server), namespace := {})
    assert namespace["sensitivity"]["median"] == MANTOUX_SENSITIVITY
    pd.testing.assert_frame_equal(namespace["remote"].summary(), namespace["result"].summary())
    assert "<svg" in Path("report.html").read_text()


def test_r_page(server):
    output = run_r(
        read_examples("r.md", "r", server)
        + """
        cat("\n", jsonlite::toJSON(auto_unbox = TRUE, digits = NA, list(
          estimates = subset(estimates, parameter == "sensitivity[Mantoux]"),
          summary = as.data.frame(lapply(posterior::summarise_draws(draws), as.vector)),
          chains = posterior::nchains(draws), uploaded = uploaded$id
        )))"""
    )
    [estimate], summary = output["estimates"], {row["variable"]: row for row in output["summary"]}
    assert (estimate["median"], output["chains"], len(summary)) == (MANTOUX_SENSITIVITY, 4, 6)
    assert summary["sensitivity[Mantoux]"]["ess_bulk"] == pytest.approx(estimate["ess_bulk"], rel=0.01)
    uploaded = server.get_job(output["uploaded"], wait=300)["result"]
    assert uploaded["estimates"]["tests"]["Mantoux"]["sensitivity"]["median"] == MANTOUX_SENSITIVITY
    assert "<svg" in Path("report.html").read_text()


def test_every_jsonlite_form_loads_as_same_job():
    payloads = run_r("""
        make_job <- function(convert_result, convert_herd) {
          rows <- data.frame(population = convert_herd(c(7, 7, 7, 100000, 100000)), count = c(5, 9, 1e5, 4, 2))
          rows$results <- data.frame(A = convert_result(c(1, 0, 1, NA, 1)), B = convert_result(c(1, 0, 0, 1, 1)))
          list(
            tests = c("A", "B"), data = rows[-3, ], acknowledge = "identical_tests",
            model = list(type = "fixed_effect", dependence = list(list(tests = c("A", "B"), class = "diseased"))),
            priors = list(prevalence = list("7" = list(beta = c(2, 8))), sensitivity = list()),
            reporting = list(at_prevalence = 0.1), sampler = list(seed = 1)
          )
        }
        payloads <- c()
        for (convert_result in c(as.numeric, as.integer, as.logical))
          for (convert_herd in c(as.numeric, as.integer, function(herd) factor(as.integer(herd))))
            for (unbox in c(TRUE, FALSE))
              for (options in list(list(), list(na = "null"), list(na = "string"))) {
                job <- make_job(convert_result, convert_herd)
                payloads <- c(payloads, do.call(jsonlite::toJSON, c(list(job, auto_unbox = unbox), options)))
              }
        cat(jsonlite::toJSON(payloads))""")
    documents = [load_job(json.loads(payload)).document for payload in payloads]
    assert documents == [documents[0]] * 54
    assert {row["population"] for row in documents[0]["data"]} == {"7", "100000"}
    assert sum(row["count"] for row in documents[0]["data"] if row["results"].get("A") is None) == 4


def test_notebook_reproduces_published_estimates(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    shutil.copytree(PROJECT_DIRECTORY / "notebooks", tmp_path, dirs_exist_ok=True)
    notebook = nbformat.read("melioidosis.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell('print(result.summary()["median"].to_json())'))
    notebook.cells.append(nbformat.v4.new_code_cell("print(comparison.details.best)"))
    # With TCP, another test could take a port between Jupyter's choice of it and the kernel's bind.
    config = Config({"KernelManager": {"transport": "ipc"}})
    timeouts = dict.fromkeys(("timeout", "startup_timeout", "iopub_timeout"), 3 * TIMEOUT_SECONDS)
    NotebookClient(notebook, config=config, coalesce_streams=True, **timeouts).execute()

    medians, best = (cell.outputs[0].text for cell in notebook.cells[-2:])
    # Table 2 of Limmathurotsakul et al. 2010.
    assert json.loads(medians)["prevalence[all]"] == pytest.approx(0.616, abs=0.015)
    assert json.loads(medians)["sensitivity[culture]"] == pytest.approx(0.602, abs=0.015)
    assert best == "shared effect\n"
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs)
    assert "<svg" in Path("melioidosis.html").read_text()
