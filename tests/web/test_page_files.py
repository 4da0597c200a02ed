"""File import on the page."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

PATTERNS = {"+++": 60, "++-": 8, "+-+": 9, "+--": 7, "-++": 6, "-+-": 8, "--+": 9, "---": 140}


def make_laboratory_export():
    """PCR is a Ct value, one ELISA result is an unrecognised value, and one subject has no result."""
    lines = ["sample id,ward,ELISA,culture,PCR Ct"]
    for pattern, count in PATTERNS.items():
        elisa, culture = ("pos" if sign == "+" else "neg" for sign in pattern[:2])
        for _ in range(count):
            row_number = len(lines)
            ct = (20 if pattern[2] == "+" else 38) + row_number % 50 / 10
            lines.append(
                f"X{row_number},{'AB'[row_number % 2]},{'glowing' if row_number == 1 else elisa},{culture},{ct}"
            )
    return "\n".join([*lines, "X0,A,,,"]).encode()


def test_file_import_with_questions_layout_changes_and_confirmation(tab, server):
    tab.upload_file(make_laboratory_export())
    tab.get_field("Meaning of glowing in ELISA").select_option("positive")
    expect(tab.page.get_by_text("247 subjects, 2 tests")).to_be_visible()
    expect(tab["#sections"]).to_contain_text("1 left out: with no result (row 249)")

    tab.get_field("PCR Ct is positive when").fill("<= 35")
    tab.get_field("PCR Ct is positive when").press("Enter")
    expect(tab.page.get_by_text("247 subjects, 3 tests")).to_be_visible()
    tab.page.get_by_text("Change how the file is read").click()
    tab.get_field("Use of ward").select_option("Population")
    expect(tab.page.get_by_text("247 subjects, 3 tests, 2 populations")).to_be_visible()
    assert [row[:2] for row in tab.get_table_rows("Results in the file")] == [
        ["ELISA", "84"],
        ["culture", "82"],
        ["PCR Ct", "84"],
    ]

    tab["#run"].click()
    expect(tab.get_button("Yes, use this table")).to_be_focused()
    tab.click("Yes, use this table")
    tab.page.reload()
    assert tab.get_job()["ledger"]["left_out"]["no_result"] == 1
    assert list(server.get_job(tab.run_job())["result"]["estimates"]["tests"]) == ["ELISA", "culture", "PCR Ct"]
    tab.page.get_by_text("How the file was read: 247 of 248 records used").click()
    expect(tab["#result-body details[open]"]).to_contain_text("<= 35")


def test_dropped_file_supersedes_a_pending_upload(tab):
    routes = tab.intercept_request("**/v1/tables")
    tab.upload_file(b"ELISA,PCR\npos,neg\n")
    tab.wait_until(lambda: routes)
    tab.drop_files({"<b>.csv": "ELISA,PCR\npos,neg\nneg,neg\n"})
    expect(tab.page.get_by_text("2 subjects")).to_be_visible()
    routes[0].continue_()
    tab.click("Yes, use this table")
    expect(tab[".dropzone"]).to_contain_text("<b>.csv")
    assert len(tab.get_job()["data"]) == 2


@pytest.mark.parametrize(
    "content", ["", "%PDF-1.7", "name,city\nAda,Leeds\nBo,York\n"], ids=["empty", "pdf", "no tests"]
)
def test_unusable_file_does_not_replace_the_confirmed_table(tab, content):
    tab.upload_file(b"ELISA,PCR\npos,pos\nglowing,neg\nneg,neg\n")
    tab.get_field("Meaning of glowing in ELISA").select_option("positive")
    tab.click("Yes, use this table")
    expected_job = tab.get_job()

    tab.drop_files({"wrong.csv": content})
    tab.expect_text("wrong.csv was not loaded")
    tab.expect_text("Still in use: results.csv")
    assert tab.get_job() == expected_job
    tab.page.get_by_text("Values and their meanings").click()
    expect(tab.get_field("Meaning of glowing in ELISA")).to_have_value("positive")


def test_replaced_file_can_be_restored_with_its_answers(tab):
    tab.upload_file(b"ELISA,PCR\npos,pos\nglowing,neg\nneg,neg\n")
    tab.get_field("Meaning of glowing in ELISA").select_option("positive")
    tab.click("Yes, use this table")
    expected_job = tab.get_job()
    for name in ("second.csv", "third.csv"):
        tab.drop_files({name: "ELISA,PCR\npos,neg\nneg,neg\n"})
        expect(tab[".dropzone"]).to_contain_text(name)
    tab.click("Go back to results.csv")
    assert tab.get_job() == expected_job
    tab.click("Undo the last answer or change")
    expect(tab.get_field("Meaning of glowing in ELISA")).to_have_value("choose…")


def test_several_dropped_files_prompt_for_a_choice(tab):
    tab.drop_files({"north.csv": "ELISA,PCR\npos,neg\n", "south.csv": "ELISA,PCR\npos,neg\nneg,neg\n"})
    tab.expect_text("2 files were added")
    assert not [request for request in tab.requests if request.url.endswith("/v1/tables")]
    tab.click("Read south.csv")
    tab.expect_text("2 subjects, 2 tests")


def test_table_can_be_pasted_in_the_file_view(tab):
    tab.page.evaluate("text => navigator.clipboard.writeText(text)", "ELISA\tPCR\npos\tpos\nneg\tpos\nneg\tneg\n")
    tab.click("Use a file")
    tab.page.keyboard.press("ControlOrMeta+v")
    tab.expect_text("3 subjects, 2 tests")


def test_failed_request_can_be_retried_without_losing_the_answer(tab):
    tab.page.route("**/v1/tables", lambda route: route.abort(), times=1)
    tab.upload_file(b"ELISA,PCR\npos,pos\nglowing,neg\nneg,neg\n")
    tab.click("Try again")
    expect(tab.get_field("Meaning of glowing in ELISA")).to_be_visible()
    tab.page.route("**/v1/tables", lambda route: route.abort(), times=1)
    tab.get_field("Meaning of glowing in ELISA").select_option("positive")
    tab.click("Try again")
    assert tab.get_table_rows("Results in the file")[0][:3] == ["ELISA", "2", "1"]


def test_large_table_is_summarised_and_submitted_as_a_file(tab, server):
    rng = np.random.default_rng(1)
    results = rng.random((4000, 20)) < np.where(rng.random((4000, 1)) < 0.3, 0.9, 0.1)
    lines = [",".join(["herd", *(f"ELISA {number}" for number in range(20))])]
    lines += [",".join([f"H{index // 4}", *np.where(row, "pos", "neg")]) for index, row in enumerate(results)]
    tab.page.route("**/v1/checks", lambda route: route.abort())
    tab.upload_file("\n".join(lines).encode())
    expect(tab.page.get_by_text("4,000 subjects, 20 tests, 1,000 populations")).to_be_visible()
    expect(tab["#sections"]).to_contain_text("and 992 more")

    tab.click("Yes, use this table", "Advanced")
    tab.get_field("ELISA 3 detects").select_option("antibodies (serology)")
    tab.get_field("Add a prior for the population").select_option("H500")
    tab.set_prior("Prevalence in H500", "Known exactly", Value="0")
    assert tab["#form input, #form select"].count() < 200
    assert tab.get_command().endswith("--data-binary @job.json\n")
    assert '"priors": {"prevalence":{"H500":{"fixed":0}}}' in tab.download_file("Download job.json")[1]

    # Chromium does not report the body of a request that contains a file.
    tab.page.evaluate("""() => {
        const originalFetch = fetch;
        window.fetch = (url, options) => {
            if (url === "v1/jobs") window.jobPart = options.body.get("job");
            return originalFetch(url, options);
        };
    }""")
    job_id = tab.submit_job()
    server.request("DELETE", f"/v1/jobs/{job_id}")
    job_part = json.loads(tab.page.evaluate("jobPart"))
    assert job_part["tests"][2:4] == ["ELISA 2", {"name": "ELISA 3", "mechanism": "antibodies"}]
    job_request = next(request for request in tab.requests if request.url.endswith("/v1/jobs"))
    assert job_request.headers["content-type"].startswith("multipart/form-data")

    tab.page.reload()
    expect(tab["#sections"]).to_contain_text("Choose the file again")
    tab.upload_file("\n".join(lines).encode())
    expect(tab.get_group("Prevalence in H500").get_by_label("Value")).to_have_value("0")


def test_count_column_per_population_is_resolved_by_one_choice(tab):
    tab.upload_file(b"PCR,ELISA,Urban,Rural\n+,+,40,3\n+,-,7,0\n-,-,88,21\n")
    tab.click("Each is a population: Urban and Rural")
    expect(tab.page.get_by_text("159 subjects, 2 tests, 2 populations")).to_be_visible()


def test_population_column_is_selectable_beside_the_table(tab):
    tab.upload_file(b"s_no,PCR,ELISA\n1,1,1\n1,1,1\n2,0,0\n2,0,0\n")
    expect(tab["#sections"]).to_contain_text("Columns not used: s_no")
    tab.get_field("Column of herds, sites or other populations").select_option("s_no")
    expect(tab.page.get_by_text("4 subjects, 2 tests, 2 populations")).to_be_visible()


def test_answers_are_reused_when_the_file_is_chosen_again_after_a_reload(tab):
    content = b"ELISA,PCR\npos,pos\nglowing,neg\nneg,neg\n"
    tab.upload_file(content)
    tab.get_field("Meaning of glowing in ELISA").select_option("positive")
    tab.click("Yes, use this table")
    tab.page.reload()
    tab.upload_file(content)
    expect(tab.get_field("Meaning of glowing in ELISA")).to_have_value("positive")
