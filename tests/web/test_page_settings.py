"""The advanced view, and the forms of the other analyses."""

import re

from playwright.sync_api import expect

from goldless.schemas.job import load_job
from goldless.study.describe import describe_priors


def list_observed_rows(data):
    return sorted(
        (row["population"], sorted(item for item in row["results"].items() if item[1] is not None), row["count"])
        for row in data
        if row["count"]
    )


def test_every_example_round_trips_through_the_form(tab, server):
    analysis_titles = {"classical": "Classical methods", "compare": "Compare models", "plan": "Plan a study"}
    for example in server.get("/v1/examples").json["examples"]:
        expected = example["job"]
        tab.select_analysis(analysis_titles.get(expected.get("analysis"), "Estimate accuracy"))
        tab[f"[data-field='example.{example['name']}']"].click()
        actual = tab.get_job()
        load_job(actual)
        assert list_observed_rows(actual.pop("data", [])) == list_observed_rows(expected.pop("data", []))
        assert sorted(actual.pop("methods", [])) == sorted(expected.pop("methods", []))
        for model in (actual.get("model", {}), *actual.get("models", {}).values()):
            for term in model.get("dependence", []):
                assert term.pop("loadings", "shared") == "shared"
        assert actual.pop("tie", "positive") == "positive"
        assert actual == expected


def test_identifiability_is_checked_before_counts_are_entered(tab):
    expect(tab["#validation-status"]).to_contain_text("is enough")
    tab.get_field("Number of populations").select_option("1")
    expect(tab["#validation-status"]).to_contain_text("is not enough")
    expect(tab["#advice"]).to_contain_text("Add a population")

    tab.click("Go to “Priors”")
    expect(tab["select[aria-label^='Prior: ']:focus"]).to_have_count(1)
    expect(tab["#validation-status"]).to_contain_text("5 unknowns, 3 degrees of freedom")
    tab.set_prior("Sensitivity of Test A", "Beta distribution", Shape_a="2", Shape_b="1")
    expect(tab["#advice"]).to_contain_text("too wide to count: the sensitivity of Test A")
    tab.set_prior("Sensitivity of Test A", "Beta distribution", Shape_a="100", Shape_b="12")
    tab.set_prior("Specificity of Test A", "Known exactly", Value="1")
    expect(tab["#validation-status"]).to_contain_text("with your priors")
    tab.click("Simple")
    expect(tab["#sections"]).to_contain_text("This analysis also uses 2 priors.")

    tab.select_analysis("Plan a study")
    tab.get_field("Number of populations").select_option("1")
    expect(tab["#validation-status"]).to_contain_text("is not enough")


def test_stale_check_response_is_discarded(tab):
    expect(tab["#validation-status"]).to_contain_text("is enough")
    routes = tab.intercept_request("**/v1/checks")
    tab.get_field("Number of populations").select_option("1")
    tab.wait_until(lambda: routes)
    stale_response = routes[0].fetch()
    assert not stale_response.json()["identifiability"]["identified"]
    with tab.page.expect_response("**/v1/checks"):
        tab.get_field("Number of tests").select_option("3")
    routes[0].fulfill(response=stale_response)
    tab.page.wait_for_timeout(300)
    assert "is enough" in tab["#validation-status"].text_content()


def test_elicited_prior_is_plotted_on_input_and_errors_appear_beside_the_field(tab):
    tab.click("Hui and Walter", "Advanced")
    tab.set_prior("Specificity of Tine", "Expert's best guess", Best_guess="0,99", Bound="98%")
    prior = tab.get_group("Specificity of Tine")
    expect(prior.get_by_role("img")).to_have_attribute("aria-label", "Beta(560.7, 6.654); median 98.9%")

    tab.get_field("Name of test 2").fill("a/b~c")
    guess = tab.get_group("Specificity of a/b~c").get_by_label("Best guess")
    guess.fill("99")
    assert "0 to 1" in tab.get_error_message(guess)
    expect(tab[".density-plot"]).to_have_count(0)

    tab.click("Simple")
    tab["#run"].click()
    expect(guess).to_be_focused()
    guess.fill("0.99")
    expect(tab["[aria-invalid]"]).to_have_count(0)


def test_every_advanced_setting_is_in_the_request(tab):
    tab.click("Walter and Irwig", "Advanced")
    tab.set_prior("Sensitivity of A", "Expert's interval", From="0.6", To="0.9", Confidence="90%")
    tab.set_prior("Sensitivity of B", "Uniform in a range", Minimum="0.4")
    tab.set_prior("All parameters left at Default", "Beta distribution", Shape_a="2", Shape_b="1", Maximum="0.999")
    tab.get_field("Dependence").select_option("Between pairs of tests (covariance)")
    tab["#run"].click()
    assert "Select at least two tests" in tab.get_error_message(tab.get_group("Pair 1"))
    for label in ("A", "C", "Never negative"):
        tab.get_group("Pair 1").get_by_label(label, exact=True).check()
    tab.get_field("Among").select_option("both")
    tab.get_field("Backend").select_option("numpy")
    tab.page.get_by_text("Starting values").click()
    inputs = {"Warm-up": "300", "Draws per chain": "1,000", "Chains": "2", "Thinning": "2", "Seed": "0"}
    inputs |= {"Level of intervals": "90%", "Predictive values at these prevalences": "1%, 0.1"}
    for label, text in {**inputs, "Sensitivity of B, starting value": "0.3"}.items():
        tab.get_field(label).fill(text)
    assert "above 0.4" in tab.get_error_message(tab.get_field("Sensitivity of B, starting value"))
    tab.get_field("Sensitivity of B, starting value").fill("0.5")

    job = tab.get_job()
    assert job["model"]["dependence"] == [{"tests": ["A", "C"], "class": "both", "positive": True}]
    assert job["priors"]["sensitivity"]["A"] == {"interval": [0.6, 0.9], "confidence": 0.9}
    assert job["sampler"] == {
        **{"backend": "numpy", "chains": 2, "warmup": 300, "draws": 1000, "thin": 2, "seed": 0},
        "inits": {"sensitivity": {"B": 0.5}},
    }
    assert (job["level"], job["reporting"]) == (0.9, {"at_prevalence": [0.01, 0.1]})
    priors = describe_priors(load_job(job).request.study)["sensitivity"]
    assert priors["B"] == {"beta": [1, 1], "range": [0.4, 1]}
    assert priors["C"] == {"beta": [2, 1], "range": [0, 0.999]}


def test_the_classical_methods_and_a_comparison_share_the_data(tab, server):
    tab.click("Walter and Irwig")
    tab.select_analysis("Classical methods")
    tab.get_field("One test taken as perfect").check()
    tab["#run"].click()
    assert "Choose the test" in tab.get_error_message(tab.get_field("The test taken as perfect"))
    tab.get_field("The test taken as perfect").select_option("B")
    tab.click("Advanced")
    tab.get_field("Resamples").fill("50")
    assert server.get_job(tab.run_job())["result"]["methods"]["reference"]["reference"] == "B"

    tab.select_analysis("Compare models")
    tab.get_group("Model 2").get_by_label("Name").fill("1")
    for test in "AB":
        tab.get_group("Model 2").get_by_label(test, exact=True).check()
    tab.get_field("Backend").select_option("numpy")
    tab.get_field("Effective draws").fill("500")
    result = server.get_job(tab.run_job())["result"]
    assert list(result["models"]) == ["Model 1", "1"]
    expect(tab["#result-body"]).to_contain_text(f"The model that ranks first is “{result['best']}”")
    assert len(tab.get_table_rows("Accuracy")) == 3


def test_design_check_covers_every_model_of_a_comparison(tab):
    tab.click("Hui and Walter")
    tab.select_analysis("Compare models")
    for test in ("Mantoux", "Tine"):
        tab.get_group("Model 2").get_by_label(test, exact=True).check()
    expect(tab["#validation-status"]).to_contain_text("not enough for “Model 2”, so nothing would be compared")
    expect(tab["#advice"]).to_contain_text("“Model 2” has 7 unknowns")
    expect(tab["#advice"]).not_to_contain_text("“Model 1” has")


def test_set_of_priors_keeps_the_main_priors_that_it_does_not_change(tab):
    tab.click("Walter and Irwig")
    tab.select_analysis("Compare models")
    tab.click("Remove Model 2", "Advanced", "Add another set of priors")
    main_priors, prior_set = tab["[data-field='study.priors']"], tab.get_group("Set 1")
    for test in "AB":
        main_priors.get_by_label(f"Prior: Specificity of {test}").select_option("Known exactly")
        main_priors.get_by_role("group", name=f"Specificity of {test}").get_by_label("Value").fill("0.99")
    prior_set.get_by_label("Prior: Specificity of B").select_option("Default")
    prior_set.get_by_label("Prior: Sensitivity of C").select_option("Uniform in a range")
    assert tab.get_job()["alternative_priors"] == {
        "Set 1": {"sensitivity": {"C": {"beta": [1, 1]}}, "specificity": {"A": {"fixed": 0.99}}}
    }


def test_plan_shows_the_required_sample_size(tab):
    tab.select_analysis("Plan a study")
    tab.click("How many subjects are needed?")
    sizes = tab.get_field("Sizes to try, in each population")
    sizes.fill("100,200")
    assert "space between" in tab.get_error_message(sizes)
    sizes.fill("20, 5000")
    tab.get_field("Simulations per size").fill("3")
    tab.click("Advanced")
    tab.get_field("Seed").fill("1")
    tab.run_job()
    expect(tab["#result-body"]).to_contain_text("5,000 subjects in each population")


def test_reference_bias_matches_the_published_example_and_has_an_address(tab, open_tab):
    """Lim et al. 2013, PLoS ONE 8:e79489: with reference sensitivity 80%, specificity 100% appears as 84%."""
    tab.select_analysis("Reference bias")
    inputs = {"Prevalence": "50%", "New test: sensitivity": "95%", "New test: specificity": "1"}
    inputs |= {"Reference test 1: sensitivity": "0.8", "Reference test 1: specificity": "1"}
    for label, text in inputs.items():
        tab.get_field(label).fill(text)
    tab["#run"].click()
    assert [row[2] for row in tab.get_table_rows("Bias")] == ["95.0%", "84.2%", "40.0%"]
    expect(tab.page.frame_locator("iframe").locator("body")).to_contain_text("84.2%")
    assert "Reference test 1" in tab.download_file("Download the report")[1]

    other_tab = open_tab(tab.get_field("Link to this result").input_value())
    assert other_tab.get_table_rows("Bias") == tab.get_table_rows("Bias")
    other_tab.click("Load its inputs into the form")
    assert other_tab.get_job() == tab.get_job()
    other_tab.page.goto(other_tab.page.url[:-9])
    expect(other_tab["#result-body"]).to_contain_text("This link is incomplete")


def test_typed_sizes_are_parsed_or_rejected_as_ambiguous(tab):
    tab.select_analysis("Plan a study")
    tab.click("How many subjects are needed?")
    sizes = tab.get_field("Sizes to try, in each population")
    for text, ambiguous_part in {"200 1 500": "1 500", "500 10 000": "10 000", "50,100": "50,100"}.items():
        sizes.fill(text)
        expect(tab["#validation-status"]).to_contain_text(f"“{ambiguous_part}”")
    for text, expected_sizes in {"1,000": [1000], "50 1,500, 20,000": [50, 1500, 20000], "5; 100": [5, 100]}.items():
        sizes.fill(text)
        assert tab.get_job()["sizes"] == expected_sizes


def test_interval_that_ends_at_100_percent_is_accepted(tab):
    tab.click("Hui and Walter", "Advanced")
    tab.set_prior("Specificity of Tine", "Expert's interval", From="90%", To="100%")
    # The mode is 1, so the prior is Beta(a, 1) with 0.9^a = 0.05.
    expect(tab.get_group("Specificity of Tine").get_by_role("img")).to_have_accessible_name(
        re.compile(r"Beta\(28.43, 1\)")
    )
    expect(tab["#validation-status"]).to_contain_text("is enough")


def test_error_in_a_prior_stays_marked_while_another_prior_is_edited(tab):
    tab.click("Hui and Walter", "Advanced")
    tab.set_prior("Specificity of Tine", "Expert's best guess", Best_guess="0.9", Bound="0.95")
    marked_controls = tab.get_group("Specificity of Tine").locator("[aria-invalid]")
    expect(marked_controls).to_have_count(1)

    tab.set_prior("Sensitivity of Tine", "Known exactly")
    expect(tab["#validation-status"]).to_be_empty()
    assert marked_controls.count() == 1
    tab.set_prior("Sensitivity of Tine", "Known exactly", Value="7")
    assert "0 to 1" in tab.get_error_message(tab.get_group("Sensitivity of Tine").get_by_label("Value"))
    assert marked_controls.count() == 1
    tab.get_group("Specificity of Tine").get_by_label("Bound").fill("0.8")
    expect(marked_controls).to_have_count(0)


def test_status_with_an_emphasised_key_is_laid_out_as_one_paragraph(tab):
    tab.click("Hui and Walter")
    tab.select_analysis("Classical methods")
    tab.get_field("Positive if at least k tests are").check()
    tab.get_field("k").fill("3")
    status = tab["#validation-status"]
    expect(status.locator("em").first).to_be_visible()
    assert status.locator("em").first.bounding_box()["height"] < 25
    assert status.evaluate("status => status.childNodes.length") == 1
