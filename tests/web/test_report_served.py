"""The report over HTTP, from the command line, and in a browser."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner

from goldless.cli import main
from goldless.web.report import render_report
from harness.jobs import make_small_job, make_unusable_job
from tests.support.fitting import make_job
from tests.support.reports import extract_text, find_plots, parse_labels, parse_table, run_stored_job

# Lists the elements that overflow the page, a scroll container or a plot.
FIND_OVERFLOWS = """() => [
  ...(document.documentElement.scrollWidth > innerWidth ? ['the page'] : []),
  ...[...document.querySelectorAll('.scroll')].filter(s => s.scrollWidth > s.clientWidth + 1).map(s => s.textContent),
  ...[...document.querySelectorAll('svg text')].filter(text => {
    const box = text.getBoundingClientRect(), plot = text.closest('svg').getBoundingClientRect();
    return box.width && (box.left < plot.left - 1 || box.right > plot.right + 1
      || box.top < plot.top - 1 || box.bottom > plot.bottom + 1);
  }).map(text => `${text.closest('figure').id}: ${text.textContent}`),
]"""


@pytest.fixture(scope="module")
def job(server):
    return f"/v1/jobs/{server.run_job(make_small_job())['id']}"


def invoke_cli(tmp_path, document, *options):
    (path := tmp_path / "job.json").write_text(json.dumps(document))
    return CliRunner().invoke(main, ["run", str(path), *map(str, options)], catch_exceptions=False)


def test_service_and_command_line_reports_differ_only_in_metadata(server, job, tmp_path):
    response = server.get(f"{job}/report?reference=Tine")
    assert (response.status, response.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "If Tine were perfect" in response.text
    assert (
        invoke_cli(tmp_path, make_small_job(), "--report", tmp_path / "report.html", "--reference", "Tine").exit_code
        == 0
    )
    state = server.get(job).json
    assert f"Job {state['id']} Analysed on {state['finished_at'][:10]}" in extract_text(response.text)
    cli_header, _, cli_body = (tmp_path / "report.html").read_text().partition("<h1>")
    assert re.search(r"Analysed on \d{4}-\d\d-\d\d", cli_header)
    assert cli_body == response.text.partition("<h1>")[2]


def test_concurrently_fetched_plots_equal_those_in_the_report(server, job):
    plots = find_plots(server.get(f"{job}/report").text)
    with ThreadPoolExecutor(5) as pool:
        responses = list(pool.map(lambda name: server.get(f"{job}/plots/{name}.svg"), plots))
    assert {response.headers.get_content_type() for response in responses} == {"image/svg+xml"}
    assert [response.text.strip() for response in responses] == list(plots.values())


def test_query_selects_pattern_and_population(server, job):
    histogram = f"{job}/plots/predictive-histogram.svg?pattern=01"
    assert "Observed: 46" in parse_labels(server.get(histogram).text)
    assert "Observed: 9" in parse_labels(server.get(f"{histogram}&population=school").text)


@pytest.mark.parametrize(
    "query", ["reference=PCR", "pattern=1", "population=x", "test=Tine", "unreliable=1", "colour=red"]
)
def test_invalid_parameter_is_named(server, job, query):
    response = server.get(f"{job}/report?{query}")
    assert (response.status, response.json["errors"][0]["parameter"]) == (422, query.split("=")[0])


def test_unknown_plot_or_job_returns_404(server, job):
    response = server.get(f"{job}/plots/interval-width.svg")
    assert response.status == 404
    assert "accuracy, prevalence" in response.json["detail"]
    assert server.get("/v1/jobs/none/report").status == 404


def test_unusable_estimates_are_plotted_only_on_request(server):
    plot = f"/v1/jobs/{server.run_job(make_unusable_job())['id']}/plots/accuracy.svg"
    assert server.get(plot).status == 409
    assert "NOT USABLE" in parse_labels(server.get(f"{plot}?unreliable=true").text)


def test_reference_bias_endpoint_returns_a_plot(server):
    test = {"sensitivity": 0.7, "specificity": 0.98}
    request = {"prevalence": 0.1, "components": [test] * 3, "rule": "any_positive", "test": test}
    assert {"1", "3", "True value"} <= set(parse_labels(server.post("/v1/reference-bias/plot.svg", request).text))
    assert server.post("/v1/reference-bias/plot.svg", {**request, "prevalence": 2}).status == 422


@pytest.mark.parametrize(("tie", "threshold"), [("positive", "1 of 2 is"), ("negative", "2 of 2 are")])
def test_reference_bias_report_states_the_request_and_the_response(server, tie, threshold):
    request = {
        "prevalence": 0.1,
        "components": [{"name": name, "sensitivity": 0.7, "specificity": 0.98} for name in ("<A>", "B")],
        "rule": "majority",
        "tie": tie,
        "test": {"name": "new", "sensitivity": 0.9, "specificity": 0.975},
        "dependence": [{"tests": ["B", "new"], "class": "diseased", "covariance": 0.02}],
    }
    response, answer = (
        server.post("/v1/reference-bias/report", request),
        server.post("/v1/reference-bias", request).json,
    )
    assert response.headers["Content-Type"] == "text/html; charset=utf-8"
    text = extract_text(response.text)
    assert f"a composite of <A> and B (positive if at least {threshold}, so a tie counts as {tie})" in text
    assert "90% and 97.5% for new; 70% and 98% for <A>" in text
    assert "B and new in the diseased (covariance 0.02)" in text
    assert re.search(r"Analysed on \d{4}-\d\d-\d\d", text)
    assert "Usable" not in response.text
    assert [row[2] for row in parse_table(response.text, "True and apparent values")] == [
        f"{100 * answer['apparent'][name]:.1f}" for name in ("sensitivity", "specificity", "prevalence")
    ]
    assert server.post("/v1/reference-bias/report", {**request, "prevalence": 2}).status == 422


def test_command_line_writes_report_of_unusable_result(tmp_path):
    assert invoke_cli(tmp_path, make_unusable_job(), "--report", tmp_path / "report.html").exit_code == 3
    assert "<title>Not usable" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--report", "job.json"], "overwrite an input"),
        (["--report", "missing/report.html"], "missing or not writable"),
        (["--report", "out", "--draws", "out"], "the same file"),
        (["--report", "out", "--reference", "tine"], 'Did you mean "Tine"?'),
        (["--reference", "Tine"], "requires --report"),
    ],
)
def test_command_line_validates_options_before_running(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    result = invoke_cli(tmp_path, make_small_job(), *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def make_large_job(tests, populations, size):
    rng = np.random.default_rng(1)
    diseased = rng.random((populations, size, 1)) < rng.beta(3, 5, (populations, 1, 1))
    results = rng.random((populations, size, tests)) < np.where(diseased, 0.85, 0.05)
    cells = (f"herd{k}:{''.join('01'[int(y)] for y in row)}=1" for k, rows in enumerate(results) for row in rows)
    text = json.dumps(make_job(" ".join(cells), {"target_ess": 400}))
    return json.loads(re.sub(r'"([A-T])"', r'"Enzyme-linked immunosorbent assay, kit \1"', text))


@pytest.mark.parametrize("design", [(20, 1, 600), (3, 1000, 8)], ids=["20 tests", "1,000 populations"])
def test_large_study_does_not_overflow_and_prints_every_row(browser, design):
    job = run_stored_job(make_large_job(*design))
    assert job[1]["verdict"]["usable"]
    page = browser.new_page(viewport={"width": 900, "height": 800})
    page.set_content(render_report(*job))
    assert page.evaluate(FIND_OVERFLOWS) == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 672, "height": 800})
    assert page.evaluate(FIND_OVERFLOWS) == []
    assert page.locator("details:not([open])").count() > 0
    assert page.evaluate("[...document.querySelectorAll('tr')].every(row => row.checkVisibility())")
    page.close()


def test_plots_keep_legible_text_on_a_phone(browser, server, job):
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.set_content(server.get(f"{job}/report").text)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    scales = page.evaluate("[...document.querySelectorAll('svg')].map(svg => svg.getScreenCTM().a)")
    assert min(scales) > 0.85
    page.close()


def test_stored_request_reproduces_the_result(server):
    job = make_small_job(1)
    del job["sampler"]["seed"]
    first = server.submit_job(job, wait=60)
    second = server.submit_job(server.get(f"/v1/jobs/{first}/request").json, wait=60)
    assert server.get_job(second)["result"]["estimates"] == server.get_job(first)["result"]["estimates"] is not None
