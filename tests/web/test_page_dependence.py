"""Test mechanisms, model averaging, and the acknowledgement of copied or derived tests."""

from playwright.sync_api import expect

ANTIBODIES = "antibodies (serology)"


def test_mechanisms_are_in_the_request_and_survive_a_rename_and_a_reload(tab):
    tab.click("Walter and Irwig")
    for name in "AB":
        tab.get_field(f"{name} detects").select_option(ANTIBODIES)
    tab.get_field("Name of test 1").fill("ELISA")
    tab.page.reload()
    tab.expect_text("Same principle: ELISA and B.")
    expected_tests = [{"name": "ELISA", "mechanism": "antibodies"}, {"name": "B", "mechanism": "antibodies"}, "C"]
    assert tab.get_job()["tests"] == expected_tests
    for analysis in ("Classical methods", "Estimate accuracy"):
        tab.select_analysis(analysis)
        expect(tab["#validation-status"]).to_contain_text("is enough")
        assert tab.get_job()["tests"] == expected_tests


def test_restored_job_keeps_custom_mechanisms_and_signed_loadings(tab, server):
    tests = [{"name": "A", "mechanism": "film"}, "B", {"name": "C", "mechanism": "film"}]
    term = {"tests": ["A", "C"], "class": "diseased", "loadings": "signed"}
    job = {
        "tests": tests,
        "data": server.get("/v1/examples/walter-irwig").json["data"],
        "model": {"type": "random_effect", "dependence": [term]},
        "sampler": {"backend": "auto"},
    }
    tab.page.goto(f"{server.url}/#job={server.run_job(job)['id']}")
    tab.click("Load its inputs into the form")
    expect(tab["#mismatch"]).to_be_hidden()
    expect(tab.get_field("C detects")).to_have_value("film")
    assert tab.get_job()["tests"] == tests
    assert tab.get_job()["model"] == job["model"]


def test_averaged_result_lists_the_most_probable_dependence(tab, server):
    tab.click("Melioidosis", "Advanced")
    tab.get_field("Dependence").select_option("Automatic: average over the possibilities")
    tab.get_field("Seed").fill("1")
    terms = server.get_job(tab.run_job())["result"]["selection"]["terms"]
    expected = max(terms, key=lambda term: term["probability"])
    expect(tab["#result-body"]).to_contain_text("averaged over")
    names, disease_class, probability = tab.get_table_rows("Most probable dependence")[0]
    assert names.replace(" and ", ", ").split(", ") == expected["tests"]
    assert disease_class == f"the {expected['class']}"
    assert abs(float(probability.strip(">%")) / 100 - expected["probability"]) <= 0.01


def enter_identical_tests(tab):
    tab.set_design(["A", "B", "copy of B"], ["clinic"])
    tab.paste_text("80\n0\n0\n12\n9\n0\n0\n200")


def test_identical_tests_can_be_acknowledged_from_the_result(tab, server):
    enter_identical_tests(tab)
    tab.run_job()
    expect(tab[".verdict"]).to_contain_text("No usable result")
    expect(tab[".verdict"]).not_to_contain_text("identical_tests")
    tab.click("Pregnancy")
    with tab.page.expect_response("**/v1/jobs") as response_info:
        tab.click("The tests are separate: run again")
    assert response_info.value.request.post_data_json["acknowledge"] == ["identical_tests"]
    findings = server.get_job(response_info.value.json()["id"], wait=120)["result"]["verdict"]["findings"]
    assert [finding["severity"] for finding in findings if finding["code"] == "identical_tests"] == ["warning"]


def test_acknowledgement_before_the_run_expires_when_the_data_change(tab):
    tab.set_design(["A", "B", "A or B"], ["clinic"])
    tab.paste_text("80\n0\n35\n0\n40\n0\n0\n200")
    checkbox = tab.page.get_by_label("no test was calculated")
    checkbox.check()
    assert tab.get_job()["acknowledge"] == ["derived_test"]
    expect(tab["#advice"]).to_contain_text("confirmed to be separate")
    expect(tab["#advice"]).not_to_contain_text("Problem")
    expect(checkbox).to_be_checked()

    tab.cells.first.fill("81")
    expect(tab["#advice"]).to_contain_text("Problem")
    expect(checkbox).not_to_be_checked()
    assert "acknowledge" not in tab.get_job()
