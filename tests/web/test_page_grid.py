"""Typing and pasting counts."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.support.programs import require_program

TUBERCULIN = "14\t887\r\n4\t31\r\n9\t37\r\n528\t367\r\n"
COUNTS = TUBERCULIN.split()


def test_study_can_be_entered_and_submitted_with_the_keyboard(tab, server):
    keyboard = tab.page.keyboard
    tab.get_field("Number of tests").focus()
    for text in ("Mantoux", "Tine", "", "school", "sanatorium"):
        keyboard.press("Tab")
        keyboard.type(text)
    keyboard.press("Tab")
    expect(tab.get_field("school: Mantoux positive, Tine positive")).to_be_focused()
    keyboard.type("14\n4\n9\n528\n887\n31\n37\n367\n")
    expect(tab["#run"]).to_be_focused()
    expect(tab[".grid tfoot td"]).to_have_text(["555", "1,322"])
    assert tab.get_job()["data"] == server.get("/v1/examples/hui-walter").json["data"]

    tab["#run"].press("Enter")
    expect(tab[".verdict"]).to_contain_text("The result is usable")
    expect(tab["#result-title"]).to_be_focused()
    expect(tab["#announcement"]).to_have_text("The result is usable")


def test_paste_is_atomic(tab):
    tab.paste_text(TUBERCULIN, cell_index=2)
    expect(tab.page.get_by_text("Nothing was pasted")).to_contain_text("4 rows and 2 columns")
    assert tab.get_counts() == [""] * 8
    tab.paste_text(TUBERCULIN)
    expect(tab.cells.last).to_have_value("367")
    assert tab.get_counts() == COUNTS


@pytest.mark.parametrize(
    ("text", "test_names"),
    [
        (f"school\tsanatorium\r\n{TUBERCULIN}", ["Test A", "Test B"]),
        ("X\tY\tschool\tsanatorium\n-\t-\t528\t367\n+\t+\t14\t887\n-\t+\t9\t37\n+\t-\t4\t31", ["X", "Y"]),
    ],
    ids=["populations", "patterns"],
)
def test_counts_pasted_with_headings_fill_the_grid(tab, text, test_names):
    tab.paste_text(text)
    expect(tab[".grid thead th"]).to_have_text([*test_names, "school", "sanatorium"])
    assert tab.get_counts() == COUNTS


def test_pasted_rows_of_subjects_are_imported_as_a_file(tab):
    tab.paste_text(TUBERCULIN)
    expect(tab.cells.last).to_have_value("367")
    tab.paste_text("ELISA\tPCR\n1\t1\n1\t0\n0\t0\n0\t0\n")
    expect(tab.page.get_by_text("4 subjects, 2 tests, 1 population")).to_be_visible()
    tab.click("Type counts")
    assert tab.get_counts() == COUNTS


def test_enter_in_a_name_input_does_not_submit_the_form(tab):
    tab.click("Hui and Walter")
    with tab.page.expect_request(lambda request: "Heaf" in (request.post_data or "")):
        tab.get_field("Name of test 2").fill("Heaf")
        tab.get_field("Name of test 2").press("Enter")
    expect(tab["#validation-status"]).to_contain_text("is enough")
    assert not [request for request in tab.requests if request.url.endswith("/v1/jobs")]


def test_result_columns_stay_visible_when_a_wide_grid_scrolls(tab):
    tab.get_field("Number of tests").select_option("3")
    tab.get_field("Number of populations").select_option("12")
    signs = tab[".grid tbody tr"].first.locator(".sign")
    expected_offsets = [sign.bounding_box()["x"] for sign in signs.all()]
    tab.cells.nth(11).focus()
    tab.wait_until(lambda: tab[".grid"].evaluate("grid => grid.parentElement.scrollLeft") > 200)
    assert [sign.bounding_box()["x"] for sign in signs.all()] == pytest.approx(expected_offsets, abs=1)


def test_blank_and_ambiguous_counts_are_rejected(tab):
    tab.paste_text("14\t1,887\n\t３１\n9\t1.250\n528\t367")  # noqa: RUF001
    assert "“1.250” is not a whole number" in tab.get_error_message(tab.cells.nth(5))
    expect(tab["[aria-invalid]"]).to_have_count(1)
    tab.cells.nth(5).fill("1 250")

    tab["#run"].click()
    expect(tab.cells.nth(2)).to_be_focused()
    assert "Type 0" in tab.get_error_message(tab.cells.nth(2))
    assert not [request for request in tab.requests if request.url.endswith("/v1/jobs")]
    tab.click("Fill the blanks with 0")
    expect(tab["[aria-invalid]"]).to_have_count(0)
    assert [row["count"] for row in tab.get_job()["data"]] == [14, 0, 9, 528, 1887, 31, 1250, 367]

    tab.click("Add a row with a missing result")
    tab.get_field("Result of Test A").select_option("positive")
    for number in (1, 2):
        tab.get_field(f"Population {number}: Test A positive, Test B not done").fill("7")
    assert tab.get_job()["data"][4] == {
        "population": "Population 1",
        "results": {"Test A": 1, "Test B": None},
        "count": 7,
    }


def test_input_persists_across_design_changes_examples_and_reloads(tab):
    tab.set_design(["mine", "yours"], ["north", "south"])
    tab.paste_text(TUBERCULIN)
    expect(tab.cells.last).to_have_value("367")
    expected_job = tab.get_job()

    tab.get_field("Number of populations").select_option("1")
    tab.get_field("Number of tests").select_option("3")
    assert tab.get_counts() == [""] * 8
    tab.get_field("Number of tests").select_option("2")
    tab.get_field("Number of populations").select_option("2")
    assert tab.get_job() == expected_job

    tab.click("Melioidosis", "Pregnancy", "Clear")
    tab.page.reload()
    tab.click("Restore your previous input")
    assert tab.get_job() == expected_job
    tab.cells.first.fill("15")
    tab.page.reload()
    assert tab.get_counts() == ["15", *COUNTS[1:]]


def test_duplicate_population_names_are_rejected(tab):
    tab.click("Hui and Walter")
    tab.get_field("Name of population 2").fill(" school")
    tab["#run"].click()
    assert "Two populations are named “school”" in tab.get_error_message(tab.get_field("Name of population 2"))


def test_names_keep_their_text_and_order_in_the_page_and_the_curl_command(tab, server, tmp_path):
    tests = ["10", "1", "__proto__"]
    populations = ["<b>検査</b> $x$", 'it\'s "$(touch made)" `touch made` \\n !! JSON', "2"]
    tab.set_design(tests, populations)
    tab.paste_text("\n".join(f"{count}\t{count}\t{count}" for count in (34, 12, 19, 23, 11, 59, 21, 1513)))
    tab.click("Advanced")
    tab.set_prior("Specificity of __proto__", "Known exactly", Value="99%")
    tab.get_field("Backend").select_option("numpy")
    tab.get_field("Seed").fill("1")

    require_program("curl")
    process = subprocess.run(["sh"], input=tab.get_command(), cwd=tmp_path, capture_output=True, text=True, check=True)
    job = json.loads(process.stdout)
    estimates = server.get_job(job["id"], wait=120)["result"]["estimates"]
    assert (list(estimates["tests"]), list(estimates["prevalence"])) == (tests, populations)
    assert estimates["tests"]["__proto__"]["specificity"]["median"] == 0.99
    assert not list(tmp_path.iterdir())

    tab.page.goto(f"{server.url}/#job={job['id']}")
    accuracy = tab.get_table_rows("Accuracy")
    assert [row[0] for row in accuracy] == tests
    assert accuracy[0][1].startswith(f"{estimates['tests']['10']['sensitivity']['median']:.1%}")
    assert accuracy[2][2] == "99.0%fixed, not estimated"
    assert [row[0] for row in tab.get_table_rows("Prevalence")] == populations
    expect(tab["main b"]).to_have_count(0)


def test_json_round_trip_preserves_key_text_and_order(tab):
    fragments = st.sampled_from(["1", "10", "0", '"', "\\", ",", "{", ":", "u0000", "__proto__", "検"])
    round_trip = """async (text) => {
        const { fromEntries, getEntries, parseJson, stringifyJson } = await import("./static/lib/json.js");
        return stringifyJson(fromEntries(getEntries(parseJson(text))));
    }"""

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.lists(st.lists(fragments, min_size=1, max_size=5).map("".join), unique=True))
    def check_round_trip(names):
        text = json.dumps({name: name for name in names}, ensure_ascii=False, separators=(",", ":"))
        assert tab.page.evaluate(round_trip, text) == text

    check_round_trip()
