"""The questions, value meanings and layout settings of an imported file."""

import io

import openpyxl
from playwright.sync_api import expect

POPULATION_LABEL = "Column of herds, sites or other populations"
# 20 positive and 20 negative by ELISA; the other test agrees on 36.
RESULT_PAIRS = [("pos", "pos")] * 18 + [("pos", "neg")] * 2 + [("neg", "pos")] * 2 + [("neg", "neg")] * 18


def make_csv(headings, rows):
    return "\n".join([headings, *(",".join(map(str, row)) for row in rows)]).encode()


def expect_result_counts(tab, expected_counts):
    """Wait for the positive, negative, equivocal and missing counts of each test."""
    rows = tab.page.get_by_role("table", name="Results in the file").locator("tbody td")
    expect(rows).to_have_text([str(count) for counts in expected_counts for count in counts])


def test_meaning_of_a_value_applies_to_one_test_only(tab):
    tab.upload_file(make_csv("PCR,Culture", [*RESULT_PAIRS, ("ND", "neg"), ("ND", "neg"), ("pos", "ND")]))
    tab.get_field("Meaning of ND in Culture").select_option("missing")
    expect(tab[".questions"]).to_contain_text("Some values of PCR have")
    expect(tab.get_field("Meaning of ND in PCR")).to_have_value("choose…")
    expect(tab.get_button("Yes, use this table")).to_have_count(0)
    tab.get_field("Meaning of ND in PCR").select_option("negative")
    expect_result_counts(tab, [(21, 22, 0, 0), (20, 22, 0, 1)])


def test_recognised_value_is_listed_with_its_count_and_can_be_changed(tab):
    tab.upload_file(make_csv("ELISA,Xpert", [*RESULT_PAIRS, *[("neg", "yes")] * 3]))
    assert [row[:2] for row in tab.get_table_rows("Values of Xpert")][2] == ["yes", "3"]
    expect(tab.get_field("Meaning of yes in Xpert")).to_have_value("positive")
    tab.get_field("Meaning of yes in Xpert").select_option("negative")
    expect_result_counts(tab, [(20, 23, 0, 0), (20, 23, 0, 0)])


def make_ct_export():
    ct_values = {"pos": lambda index: 20 + index / 10, "neg": lambda index: ("", "N/A")[index % 2]}
    return make_csv("ELISA,culture,Ct", [(*pair, ct_values[pair[1]](index)) for index, pair in enumerate(RESULT_PAIRS)])


def test_blank_and_not_applicable_ct_values_can_be_made_negative(tab):
    tab.upload_file(make_ct_export())
    tab.get_field("Ct is positive when").fill("<= 35")
    tab.get_field("Ct is positive when").press("Enter")
    for value in ("(blank)", "N/A"):
        tab.get_field(f"Meaning of {value} in Ct").select_option("negative")
    expect_result_counts(tab, [(20, 20, 0, 0)] * 3)
    tab.page.get_by_text("20 other values").click()
    expect(tab.get_field("Meaning of 20.1 in Ct")).to_have_value("positive")
    tab.click("Yes, use this table")


def test_cutoff_input_keeps_its_text_and_caret_when_a_response_arrives(tab):
    tab.upload_file(make_ct_export())
    cutoff = tab.get_field("Ct is positive when")
    expect(cutoff).to_be_visible()
    routes = tab.intercept_request("**/v1/tables")
    tab.get_field("Meaning of pos in culture").select_option("equivocal")
    tab.wait_until(lambda: routes)
    cutoff.press_sequentially("< 35")
    for _ in range(3):
        cutoff.press("ArrowLeft")
    routes[0].continue_()
    expect(tab[".dropzone"]).not_to_contain_text("Reading the file")

    tab.page.keyboard.type("=")
    expect(cutoff).to_have_value("<= 35")
    assert len([request for request in tab.requests if request.url.endswith("/v1/tables")]) == 2
    tab.page.keyboard.press("Tab")
    expect(tab.get_field("Ct is negative when")).to_be_visible()


def make_workbook(rows_by_sheet):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def test_uncounted_sheet_warning_stays_when_the_population_is_selected(tab):
    rows = [("pen", "ELISA", "PCR"), *(("AB"[index % 2], *pair) for index, pair in enumerate(RESULT_PAIRS))]
    tab.upload_file(make_workbook({"spring": rows, "autumn": rows[:31]}), "results.xlsx")
    tab.get_field(POPULATION_LABEL).select_option("pen")
    tab.expect_text("40 subjects, 2 tests, 2 populations")
    expect(tab["#sections .notice.warning"].first).to_contain_text("sheet")
    expect(tab.get_button("Yes, use this table")).to_have_count(0)

    tab.page.get_by_text("Change how the file is read").click()
    for sheet in ("spring", "autumn"):
        tab.get_field(sheet).check()
    tab.get_field(POPULATION_LABEL).select_option("(sheet)")
    tab.expect_text("Populations: autumn (30), spring (40)")


def test_ids_that_restart_in_each_herd_are_resolved_by_the_population_select(tab):
    rows = [(index % 20 + 1, ("Moor", "Dale")[index // 20], *pair) for index, pair in enumerate(RESULT_PAIRS)]
    tab.upload_file(make_csv("animal id,owner,ELISA,PCR", rows))
    expect(tab[".questions"].get_by_role("button", name="owner")).to_be_visible()
    tab.get_field(POPULATION_LABEL).select_option("owner")
    tab.expect_text("40 subjects, 2 tests, 2 populations")


def test_column_of_0_and_1_can_be_the_population(tab):
    tab.upload_file(make_csv("barn,ELISA,PCR", [(index % 2, *pair) for index, pair in enumerate(RESULT_PAIRS)]))
    tab.get_field(POPULATION_LABEL).select_option("barn")
    tab.expect_text("40 subjects, 2 tests, 2 populations")
    tab.click("Yes, use this table")


def test_herd_named_na_is_a_population(tab):
    rows = [(("NA", "Dale")[index % 2], *pair) for index, pair in enumerate(RESULT_PAIRS)]
    tab.upload_file(make_csv("herd,ELISA,PCR", rows))
    tab.answer_question("NA. is")
    tab.expect_text("NA (20)")


def test_right_to_left_name_is_isolated_from_its_count(tab):
    tab.upload_file("herd,PCR,ELISA,count\nמרכז,1,1,30\nמרכז,0,0,20\nsouth,1,1,10\nsouth,0,0,30\n".encode())
    tab.expect_text("south (40), \u2068מרכז\u2069 (50)")


def test_table_with_an_open_question_cannot_be_confirmed_or_run(tab):
    tab.upload_file(make_csv("ELISA,PCR,HIV status", [(*pair, pair[0]) for pair in RESULT_PAIRS]))
    tab.expect_text("Provisionally: 40 subjects")
    tab["#run"].click()
    expect(tab[".questions"]).to_be_focused()
    expect(tab.get_button("Yes, use this table")).to_have_count(0)
    expect(tab[".questions .notice p"]).to_have_text("Is 'HIV status' a test or not?")
    tab.answer_question("Leave out")
    tab.click("Yes, use this table")
    assert tab.get_job()["tests"] == ["ELISA", "PCR"]


def test_row_filter_can_be_added_extended_and_removed(tab):
    rows = [("ABCD"[index % 4], *pair) for index, pair in enumerate(RESULT_PAIRS)]
    tab.upload_file(make_csv("herd,ELISA,PCR", rows))
    tab.page.get_by_text("Change how the file is read").click()
    tab.get_field("Filter").select_option("Keep only rows where")
    for herd, subject_count in (("A", 10), ("C", 20)):
        tab.get_field("Value").fill(herd)
        tab.click("Add the filter")
        tab.expect_text(f"{40 - subject_count} left out: excluded by a row filter")
    tab.expect_text("Keep only rows where herd is “A” or “C”")
    tab.click("Remove filter 1")
    tab.expect_text("40 subjects, 2 tests, 4 populations")


def test_outlying_code_under_a_cutoff_is_shown_for_a_decision_in_a_long_table(tab):
    rows = [(f"S{index}", "ELISA", elisa) for index, (elisa, _) in enumerate(RESULT_PAIRS)]
    rows += [(f"S{index}", "PCR", 999 if index == 39 else 20.5 + index / 2) for index in range(40)]
    tab.upload_file(make_csv("specimen,test,result", rows))
    tab.answer_question("PCR|all")
    tab.get_field("PCR is positive when").fill("<= 30")
    tab.get_field("PCR is positive when").press("Enter")
    tab.get_field("Meaning of 999 in PCR").select_option("missing")
    expect_result_counts(tab, [(20, 20, 0, 0), (20, 19, 0, 1)])


def test_invalid_cutoff_is_reported_and_can_be_corrected(tab):
    tab.upload_file(make_ct_export())
    cutoff = tab.get_field("Ct is positive when")
    cutoff.fill("low")
    cutoff.press("Enter")
    expect(tab[".questions"].get_by_role("alert")).to_contain_text("<=")
    expect(cutoff).to_be_focused()
    cutoff.fill("<= 35")
    cutoff.press("Enter")
    expect(tab.get_field("Meaning of N/A in Ct")).to_be_visible()


def test_transposition_can_be_switched_off_and_on(tab):
    elisa, pcr = zip(*RESULT_PAIRS, strict=True)
    tab.upload_file(
        make_csv(",".join(["id", *(f"S{index}" for index in range(40))]), [("ELISA", *elisa), ("PCR", *pcr)])
    )
    tab.expect_text("40 subjects, 2 tests")
    tab.page.get_by_text("Change how the file is read").click()
    tab.get_field("Each column is a subject").uncheck()
    expect(tab.get_field("Use of S7")).to_be_visible()
    tab.get_field("Each column is a subject").check()
    tab.expect_text("40 subjects, 2 tests")
