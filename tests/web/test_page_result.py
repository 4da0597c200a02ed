"""Job submission and the result panel."""

import json
import re

import pytest
from playwright.sync_api import expect

from harness.jobs import make_small_job
from harness.server import Server


def test_example_produces_estimates_a_report_and_downloads(open_tab, server):
    tab = open_tab()
    tab.click("Hui and Walter")
    job_id = tab.run_job()
    estimates = server.get_job(job_id)["result"]["estimates"]
    tine = estimates["tests"]["Tine"]["specificity"]
    assert abs(tine["median"] - 0.983) < 0.003
    assert tab.get_table_rows("Accuracy")[1][2] == "{median:.1%} {lower:.1%} to {upper:.1%}".format(**tine)

    expect(tab["#result-body"]).not_to_contain_text("`")

    report = tab.page.frame_locator("iframe")
    expect(report.locator("body")).to_contain_text("Mantoux")
    assert "allow-scripts" not in tab["iframe"].get_attribute("sandbox")
    tab.wait_until(lambda: report.locator("html").evaluate("root => root.scrollHeight <= innerHeight"))
    assert "Mantoux" in tab.download_file("Download the report")[1]
    assert json.loads(tab.download_file("Download JSON")[1])["result"]["estimates"] == estimates
    assert tab.download_file("Download draws")[1].startswith("chain,draw,")
    assert "Tine" in tab.download_file("Download the estimates as CSV")[1]
    tab.block_reports()
    with tab.page.expect_request("**/report?reference=Tine"):
        tab.page.get_by_label("Compare with this test").select_option("Tine")
    assert all(request.url.removeprefix("blob:").startswith(server.url) for request in tab.requests)


def test_result_is_marked_stale_and_can_be_reopened_by_url(tab, open_tab, server):
    tab.click("Hui and Walter")
    job_id, accuracy = tab.run_job(), tab.get_table_rows("Accuracy")
    expect(tab["#mismatch"]).to_be_hidden()
    tab.cells.first.fill("15")
    expect(tab["#mismatch"]).to_contain_text("The form has changed")
    tab.page.reload()
    expect(tab["#mismatch"]).to_be_visible()
    tab.cells.first.fill("14")
    expect(tab["#mismatch"]).to_be_hidden()

    tab.click("Copy link")
    expect(tab.page.get_by_text("Copied.")).to_be_visible()
    link = tab.page.evaluate("navigator.clipboard.readText()")
    other_tab = open_tab()
    other_tab.block_reports()
    other_tab.page.goto(link)
    assert other_tab.get_table_rows("Accuracy") == accuracy
    expect(other_tab["#mismatch"]).to_contain_text("opened from a link")

    other_tab.click("Load its inputs into the form")
    expect(other_tab["#mismatch"]).to_be_hidden()
    assert other_tab.get_counts() == tab.get_counts()
    assert other_tab.get_job()["sampler"] == {"seed": server.get_job(job_id)["result"]["provenance"]["seed"]}

    other_tab.page.on("dialog", lambda dialog: dialog.accept())
    other_tab.click("Delete")
    expect(other_tab["#result-body"]).to_have_text("The job has been deleted.")
    assert server.get(f"/v1/jobs/{job_id}").status == 404
    tab.page.reload()
    expect(tab["#result-body"]).to_contain_text("This result was not found")


def test_unusable_result_shows_no_estimates(open_tab):
    tab = open_tab()
    tab.click("Hui and Walter")
    tab.get_field("Number of populations").select_option("1")
    tab.run_job()
    expect(tab[".verdict"]).to_contain_text("No usable result")
    expect(tab["#result-body table"]).to_have_count(0)
    assert not re.search(r"\d\.\d%", tab["#result"].inner_text())
    expect(tab.page.frame_locator("iframe").locator("body")).to_contain_text("Not usable")
    assert not [request for request in tab.requests if "unreliable" in request.url]
    tab.block_reports()
    with tab.page.expect_request("**/report?unreliable=true"):
        tab.page.get_by_label("Show the unreliable numbers").check()
    assert tab.download_file("Download unreliable draws")[0].startswith("unreliable-")


def test_running_job_shows_progress_retries_network_errors_and_can_be_cancelled(tab, server):
    tab.click("Hui and Walter", "Advanced")
    tab.get_field("Backend").select_option("numpy")
    for label, text in {"Chains": "2", "Draws per chain": "500000", "Thinning": "1000"}.items():
        tab.get_field(label).fill(text)
    tab.page.route("**/v1/jobs/*", lambda route: route.abort(), times=1)
    job_id = tab.submit_job()
    try:
        expect(tab["#result-body"]).to_contain_text("Retrying")
        expect(tab["#result-body"]).to_contain_text(re.compile(r"\d+%: "))
        expect(tab["#run"]).to_be_disabled()
        tab.select_analysis("Plan a study")
        expect(tab["#mismatch"]).to_contain_text("Wait for it or cancel it")
        tab.click("Cancel")
        expect(tab["#result-body"]).to_contain_text("The run was cancelled.")
        expect(tab["#mismatch"]).to_contain_text("Run again")
        assert server.get_job(job_id)["status"] == "cancelled"
        expect(tab["#run"]).to_be_enabled()
    finally:
        server.request("DELETE", f"/v1/jobs/{job_id}")


def test_api_key_is_prompted_for_and_never_appears_in_a_url(open_tab, tmp_path):
    with Server(tmp_path, workers=1, api_processes=1) as server:
        server.key = server.run_cli("keys", "create", "ward").stdout.strip()
        tab = open_tab(f"{server.url}/#job={server.run_job(make_small_job())['id']}")
        for key in ("wrong", server.key):
            tab.page.get_by_label("API key").fill(key)
            tab.click("Use this key")
            if key == "wrong":
                expect(tab["#key-error"]).to_contain_text("unknown")
        expect(tab.page.frame_locator("iframe").locator("body")).to_contain_text("Mantoux")
        tab.click("Pregnancy")
        assert "Bearer $API_KEY" in tab.get_command()
        assert not any(server.key in text for text in (tab.get_command(), *(request.url for request in tab.requests)))

        tab.page.get_by_role("button", name="Forget the API key").click()
        expect(tab["#key-form"]).to_be_visible()
        expect(tab[".verdict"]).to_have_count(0)
        assert tab.get_counts() == ["138", "1", "10", "113"]


def test_every_form_fits_a_320_px_viewport_and_labels_its_controls(tab):
    tab.page.set_viewport_size({"width": 320, "height": 640})
    tab.click("Melioidosis", "Advanced")
    tab.get_field("Name of test 2").fill("W" * 120)
    for analysis in ("Estimate accuracy", "Classical methods", "Compare models", "Reference bias", "Plan a study"):
        tab.select_analysis(analysis)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 320
        tree = tab["body"].aria_snapshot()
        assert '- textbox "' in tree
        assert not re.search(r"- (textbox|combobox|checkbox|button)(?! \")", tree)


def test_content_security_policy_forbids_external_and_inline_resources(server):
    policy = server.get("/").headers["Content-Security-Policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert "default-src 'none'" in policy
    assert sources == {"'none'", "'self'"}
    assert "script-src" not in server.get("/report-frame").headers["Content-Security-Policy"]


def test_restoring_a_job_populates_the_form_and_lists_unsupported_settings(tab, server):
    def restore_job(job):
        job_id = server.submit_job(job, wait=60)
        tab.page.goto(f"{server.url}/#job={job_id}")
        with tab.page.expect_response("**/request"):
            tab.click("Load its inputs into the form")
        return server.get(f"/v1/jobs/{job_id}/request").json

    def get_nonzero_rows(job):
        return sorted(json.dumps(row, sort_keys=True) for row in job["data"] if row["count"])

    rows = [{"population": str(n), "results": {"A": n % 2, "10": 1}, "count": 9} for n in range(13)]
    job = {"analysis": "classical", "tests": ["A", "10"], "methods": ["reference"], "reference": "10", "level": 0.9}
    for data in (rows, [*rows[:2], {"population": "1", "results": {"A": 0}, "count": 4}]):
        stored = restore_job({**job, "data": data})
        expect(tab["#mismatch"]).to_be_hidden()
        assert get_nonzero_rows(tab.get_job()) == get_nonzero_rows(stored)
        assert {**tab.get_job(), "data": None} == {**stored, "data": None}

    restore_job(make_small_job(1, reporting={"per_population": True}))
    expect(tab["#mismatch"]).to_contain_text("cannot represent all of this job's settings for: reporting")


def test_findings_use_parameter_labels_in_the_page_and_the_report(open_tab):
    tab = open_tab()
    tab.set_design(["Ag [x]", "PCR"], ["clinic"])
    tab.paste_text("40\n7\n9\n88")
    expect(tab["#advice"]).to_contain_text("the sensitivity of Ag [x]")
    tab.run_job()
    for verdict in (tab[".verdict"], tab.page.frame_locator("iframe").locator("#verdict")):
        expect(verdict).to_contain_text("the prevalence in population clinic")
        expect(verdict).not_to_contain_text("sensitivity[")


@pytest.mark.parametrize("status", ["cancelled", "failed"])
def test_job_without_a_result_can_be_restored_and_deleted(tab, server, status):
    sampler = {"backend": "numpy", "chains": 2, "draws": 500_000, "thin": 1000}
    sampler["time_limit"] = 1 if status == "failed" else 60
    job_id = server.submit_job({**server.get("/v1/examples/hui-walter").json, "sampler": sampler})
    if status == "cancelled":
        server.post(f"/v1/jobs/{job_id}/cancel")
    assert server.get_job(job_id, wait=60)["status"] == status

    tab.page.goto(f"{server.url}/#job={job_id}")
    expect(tab["#result-body"]).to_contain_text(status)
    tab.click("Go to “Time limit”" if status == "failed" else "Load its inputs into the form")
    expect(tab.cells.last).to_have_value("367")
    expect(tab["#mismatch"]).to_be_hidden()
    expect(tab["#result-body"]).not_to_contain_text("time_limit")
    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.click("Delete")
    expect(tab["#result-body"]).to_have_text("The job has been deleted.")
    assert server.get(f"/v1/jobs/{job_id}").status == 404


def test_finding_names_and_links_the_control_of_its_remedy(tab, server):
    job = {**server.get("/v1/examples/hui-walter").json, "sampler": {"backend": "numpy", "draws": 20}}
    tab.page.goto(f"{server.url}/#job={server.submit_job(job, wait=60)}")
    expect(tab[".verdict em"].first).to_have_text("Draws per chain")
    expect(tab[".verdict"]).not_to_contain_text("sampler.")
    tab.get_button("Go to “Draws per chain”").first.click()
    expect(tab.get_field("Draws per chain")).to_be_focused()
    expect(tab.get_field("Draws per chain")).to_have_value("20")


def test_network_error_is_cleared_by_a_successful_run(tab):
    with tab.page.expect_response(lambda response: "Mantoux" in (response.request.post_data or "")):
        tab.click("Hui and Walter")
    tab.page.route("**/v1/jobs", lambda route: route.abort(), times=1)
    tab["#run"].click()
    expect(tab["#validation-status"]).to_contain_text("cannot be reached")
    tab.submit_job()
    expect(tab["#validation-status"]).to_contain_text("is enough")
