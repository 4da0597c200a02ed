"""Session storage written by earlier releases, and backups of the user's input."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness.jobs import make_small_job
from harness.server import Server
from tests.support.formats import API_KEY, FIXTURE_DIRECTORY

# Session storage written by the page at commit 00df899, with the request that its curl command showed.
FORMAT_1 = json.loads(Path(__file__).with_name("test_page_storage_format_1.json").read_text())


def load_storage(tab, storage):
    """Write from another document of the same origin, because the page saves its own state on unload."""
    tab.page.goto(f"{tab.url}static/icon.svg")
    tab.page.evaluate(
        "items => Object.entries(items).forEach(([key, value]) => sessionStorage.setItem(key, JSON.stringify(value)))",
        storage,
    )


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_form_produces_the_same_request(tab, name):
    stored = FORMAT_1[name]
    load_storage(tab, stored["storage"])
    tab.page.goto(tab.url)
    assert tab.get_job() == stored["job"]
    expect(tab["#validation-status"]).to_contain_text("is enough")
    if "backup_job" in stored:
        tab.click("Restore your previous input")
        assert tab.get_job() == stored["backup_job"]


def test_format_1_api_key_and_run_signature_are_used(tab, server):
    storage = FORMAT_1["grid"]["storage"]
    [(_, signature)] = storage["goldless.runs"]
    job_id = server.submit_job(make_small_job(), wait=60)
    load_storage(tab, {**storage, "goldless.key": "stored-key", "goldless.runs": [[job_id, signature]]})
    tab.page.goto(f"{tab.url}#job={job_id}")
    expect(tab[".verdict"]).to_be_visible()
    expect(tab["#mismatch"]).to_be_hidden()
    assert {request.headers.get("authorization") for request in tab.requests if job_id in request.url} >= {
        "Bearer stored-key"
    }


def test_editing_an_example_does_not_overwrite_the_backup_of_a_study(tab):
    tab.paste_text("1\t2\n3\t4\n5\t6\n7\t8")
    expect(tab.cells.last).to_have_value("8")
    tab.click("Pregnancy")
    tab.cells.first.fill("139")
    tab.click("Clear")
    tab.page.reload()
    tab.click("Restore your previous input")
    assert tab.get_counts() == list("12345678")
    tab.click("Restore the modified example")
    assert tab.get_counts() == ["139", "1", "10", "113"]


def test_older_backups_can_be_restored(tab):
    for count in "12":
        tab.cells.first.fill(count)
        tab.click("Clear")
    tab.get_field("Restore older input").select_option(index=1)
    expect(tab.cells.first).to_have_value("1")


def test_format_1_jobs_are_displayed_and_load_into_the_form(open_tab, tmp_path):
    server = Server(tmp_path, workers=1, api_processes=1)
    server.data_dir.mkdir()
    shutil.copy(FIXTURE_DIRECTORY / "1.sqlite", server.data_dir / "jobs.sqlite")
    with server:
        server.key = API_KEY
        job_ids = {job["client_reference"]: job["id"] for job in server.get("/v1/jobs").json["jobs"]}
        tab = open_tab(f"{server.url}/")
        tab.block_reports()
        load_storage(tab, {"goldless.key": API_KEY})
        assert server.get_job(job_ids["auto_dependence"])["result"]["selection"]["candidates"]
        for name in ("auto_dependence", "file", "compare"):
            tab.page.goto(f"{tab.url}#job={job_ids[name]}")
            expect(tab.get_field("Link to this result")).to_have_value(tab.page.url)
            expected_tests = server.get(f"/v1/jobs/{job_ids[name]}/request").json["tests"]
            assert [row[0] for row in tab.get_table_rows("Accuracy")] == expected_tests
            expect(tab["#result-body"]).not_to_contain_text("averaged")
            with tab.page.expect_response("**/request"):
                tab.click("Load its inputs into the form")
            expect(tab["#mismatch"]).to_be_hidden()
            assert tab.get_job()["tests"] == expected_tests
