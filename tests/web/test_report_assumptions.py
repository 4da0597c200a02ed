"""What the report and the terminal say of the file, the tests' mechanisms and the model's assumptions."""

import re

import pytest

from goldless.schemas.files.upload import attach_file
from goldless.web.report import render_report
from tests.support.fitting import HUI_WALTER, MELIOIDOSIS, THREE_TESTS, make_dependent_model, make_fixed_prior, make_job
from tests.support.reports import capture_terminal_output, extract_text, find_section, parse_table, run_stored_job

MINUS = "\N{MINUS SIGN}"


def read_section(job, anchor):
    return extract_text(find_section(render_report(*job), anchor))


@pytest.fixture(scope="module")
def file_job():
    cells = (cell.split("=") for cell in THREE_TESTS.split())
    results = [",".join(pattern) for pattern, count in cells for _ in range(int(count))]
    lines = ["id,A,B,C", *(f"S{index},{row}" for index, row in enumerate([*results, ",,"])), "S0,0,0,0"]
    settings = {key: make_job(THREE_TESTS)[key] for key in ("model", "sampler")}
    return run_stored_job(attach_file(settings, "\n".join(lines).encode(), None))


def test_ledger_summary_is_shown_in_full(file_job, capsys):
    document, result, _ = file_job
    summary = document["ledger"]["summary"]
    assert any("1 repeating another record" in sentence for sentence in summary)
    for text in read_section(file_job, "data"), capture_terminal_output(capsys, document, result):
        assert [sentence for sentence in summary if sentence not in text] == []
    expected = "500 records, of which 2 were left out (1 repeating another record and 1 with no result)"
    assert expected in read_section(file_job, "methods")


def test_ledger_notes_and_edited_counts_are_stated(file_job, capsys):
    document, result, draws = file_job
    note = {"code": "other_sheets", "message": "Sheet <2> was not counted."}
    document = document | {"ledger": document["ledger"] | {"subjects": 7, "notes": [note]}}
    for text in read_section((document, result, draws), "data"), capture_terminal_output(capsys, document, result):
        assert note["message"] in text
        assert "it gave 7 subjects, and the analysis has 498" in text


def test_job_without_a_file_mentions_none(capsys):
    document, result, draws = run_stored_job(make_job(THREE_TESTS))
    assert "file" not in extract_text(render_report(document, result, draws))
    assert "file" not in capture_terminal_output(capsys, document, result)


def test_mechanisms_are_listed_but_not_claimed_as_part_of_a_named_model(capsys):
    tests = [{"name": "A", "mechanism": "<antibody>"}, "B", {"name": "C", "mechanism": "<antibody>"}]
    job = run_stored_job(make_job(THREE_TESTS) | {"tests": tests})
    assert "Mechanisms A and C (<antibody>)." in read_section(job, "model")
    assert "mechanism" not in read_section(job, "methods")
    assert "Mechanisms: A and C (<antibody>)" in capture_terminal_output(capsys, *job[:2])


def test_signed_loadings_are_described_and_keep_their_sign(capsys):
    model = make_dependent_model("random_effect", ("BCDE", "diseased"), loadings="signed", loading_sd=0.5)
    document, result, draws = run_stored_job(
        make_job(MELIOIDOSIS, model=model, priors={"specificity": {"A": make_fixed_prior(1)}})
    )
    result["estimates"]["dependence"][0]["loadings"]["C"] |= {"median": -0.4, "lower": -0.9, "upper": 0.1}
    html = render_report(document, result, draws)
    assert parse_table(html, "Dependence between tests")[1][2:] == [
        "Loading of C",
        f"{MINUS}0.40 ({MINUS}0.90 to 0.10)",
    ]
    assert "normal with mean 0 and SD 0.5 on each test's signed loading" in extract_text(find_section(html, "methods"))
    assert "Loading of C -0.400 (-0.900 to 0.100)" in capture_terminal_output(capsys, document, result)


@pytest.mark.parametrize("acknowledge", [[], ["identical_tests"]])
def test_only_an_acknowledged_finding_is_labelled(acknowledge, capsys):
    copied = " ".join(cell[0] + cell for cell in THREE_TESTS.split())
    job = run_stored_job(make_job(copied, **({"acknowledge": acknowledge} if acknowledge else {})))
    labelled = re.findall(r"(\w+) Acknowledged by the analyst", read_section(job, "verdict"))
    assert labelled == acknowledge
    assert ("the analyst acknowledged" in read_section(job, "methods")) == bool(acknowledge)
    assert re.findall(r"(\w+) \(acknowledged\)", capture_terminal_output(capsys, *job[:2])) == acknowledge


def test_two_test_result_shows_the_shift_under_each_violation(capsys):
    document, result, draws = run_stored_job(make_job(HUI_WALTER))
    violations = result["estimates"]["assumption_shifts"]
    assert {each["assumption"] for each in violations} == {"independence", "equal_accuracy"}
    rows = parse_table(render_report(document, result, draws), "Shift in the estimates, percentage points")
    assert "`" not in read_section((document, result, draws), "verdict")
    terminal = capture_terminal_output(capsys, document, result)
    for row, violation in zip(rows, violations, strict=True):
        shifts = violation["shifts"]
        expected = [shifts[f"{block}[{test}]"] for block in ("sensitivity", "specificity") for test in "AB"]
        expected.append(max(shifts["prevalence[a]"], shifts["prevalence[b]"], key=abs))
        assert row[0][1:] == violation["violation"][1:]
        assert [float(cell.replace(MINUS, "-")) / 100 for cell in row[1:]] == pytest.approx(expected, abs=0.00051)
        assert " ".join(f"{shift:+z.3f}" for shift in expected) in terminal


@pytest.mark.parametrize(
    ("backend", "expected"), [("cmdstan", "No-U-Turn sampler in Stan"), ("mine", "the mine backend")]
)
def test_methods_name_the_backend_in_the_provenance_and_not_the_requested_one(backend, expected):
    document, result, draws = run_stored_job(make_job(THREE_TESTS))
    result["provenance"]["backend"] = backend
    assert expected in read_section((document, result, draws), "methods")
