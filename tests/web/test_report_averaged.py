"""The report and the terminal's tables of a posterior that is averaged over dependence structures."""

import re

import numpy as np
import pytest

from goldless.web.report import Choices, render_report
from goldless.web.report.patterns import encode_pattern
from goldless.web.report.replicates import find_strata, replicate_counts
from tests.support.fitting import HUI_WALTER, MELIOIDOSIS, THREE_TESTS, make_fixed_prior, make_job
from tests.support.reports import (
    capture_terminal_output,
    extract_text,
    find_plots,
    find_section,
    make_context,
    parse_labels,
    parse_table,
    run_stored_job,
)

AUTO = {"type": "auto"}


@pytest.fixture(scope="module")
def job():
    tests = ["A", "B", {"name": "C", "mechanism": "strip"}, {"name": "D", "mechanism": "strip"}, "E"]
    document = make_job(
        MELIOIDOSIS, {"backend": "auto"}, model=AUTO, priors={"specificity": {"A": make_fixed_prior(1)}}
    )
    document, result, draws = run_stored_job(document | {"tests": tests})
    assert (result["selection"]["outcome"], result["verdict"]["usable"]) == ("averaged", True)
    return document, result, draws


@pytest.fixture(scope="module")
def html(job):
    return render_report(*job)


def test_every_term_is_shown_with_its_probability(job, html, capsys):
    rows = {tests: cells for tests, *cells in parse_table(html, "Probability of each dependence term, %")}
    terminal = capture_terminal_output(capsys, *job[:2])
    assert 2 * len(rows) == len(job[1]["selection"]["terms"]) == 20
    assert rows.pop("C, D") == ["100 (same mechanism)"] * 2
    for term in job[1]["selection"]["terms"]:
        if (tests := ", ".join(term["tests"])) != "C, D":
            column = ("diseased", "healthy").index(term["class"])
            assert rows[tests][column] not in ("0", "100")
            # Within one unit of the last digit, which is the distance from the bound ">99" to 100.
            percentage = round(100 * term["probability"])
            assert abs(int(rows[tests][column].lstrip("<>")) - percentage) <= 1
            printed = re.search(rf"{tests} [<>]?0\.(\d\d) [<>]?0\.(\d\d)", terminal)[column + 1]
            assert int(printed) == int(rows[tests][column].lstrip("<>"))


def test_estimates_under_independence_are_beside_the_averaged_ones(job, html, capsys):
    rows = parse_table(html, "Sensitivity and specificity, averaged and under independence, %")
    averaged, independent = (job[1][key]["tests"]["B"]["sensitivity"] for key in ("estimates", "under_independence"))
    assert [rows[1][column].split()[0] for column in (1, 3)] == [
        f"{100 * summary['median']:.1f}" for summary in (averaged, independent)
    ]
    assert "If the tests were independent" in parse_labels(find_plots(html)["accuracy-under-independence"])
    main, comparison = capture_terminal_output(capsys, *job[:2]).split("For comparison only")
    assert f"B {averaged['median']:.3f}" in main
    assert f"B {independent['median']:.3f}" in comparison


def test_methods_describe_averaging_and_not_the_most_probable_structure(job, html):
    methods = extract_text(find_section(html, "methods"))
    assert job[1]["model"]["dependence"]
    for phrase in ("Bayesian model averaging", "C and D (strip)", "reversible-jump", "NumPy backend"):
        assert phrase in methods
    for phrase in ("was modelled by", "assumed to be independent", "Stan", "do not allow for"):
        assert phrase not in methods
    assert "Averaged over dependence structures" in extract_text(find_section(html, "model"))


def test_predictions_come_from_the_averaged_model(job):
    context = make_context(*job)
    assert context.study.layout.names == job[2].names
    for check in context.result.fit.patterns:
        strata = find_strata(context.study, pattern := encode_pattern(check), 0)
        counts = replicate_counts(context.study, context.theta, pattern, strata, context.make_rng("test"), 20_000)
        assert counts.mean() == pytest.approx(check.expected, rel=0.02, abs=0.1)


def test_every_plot_of_a_fit_is_drawn_and_none_shows_a_structure_parameter(html):
    plots = find_plots(html)
    assert len(plots) == 12
    assert not re.search(
        "Group|Strength", " ".join(label or "" for svg in plots.values() for label in parse_labels(svg))
    )


def test_pooled_averaged_result_has_prior_densities_for_its_hyperparameters():
    cells = " ".join(f"herd{k}:{cell}" for k in range(10) for cell in THREE_TESTS.split())
    with np.errstate(all="raise", under="ignore"):
        html = render_report(*run_stored_job(make_job(cells, model=AUTO)), Choices(unreliable=True))
    svg = find_plots(html)["prior-posterior"]
    assert "Mean of the logit prevalences" in parse_labels(svg)
    # One dashed line for each of the 6 accuracies and 2 hyperparameters, and one in the legend.
    assert len(re.findall(r'<path d="M[^"]*L[^"]*"[^>]*stroke-dasharray', svg)) == 9


def test_unusable_averaged_result_shows_terms_but_no_estimate():
    html = render_report(*run_stored_job(make_job(MELIOIDOSIS, {"draws": 10, "warmup": 10}, model=AUTO)))
    assert "<title>Not usable" in html
    assert parse_table(html, "Probability of each dependence term, %")
    assert "Sensitivity and specificity" not in html


def test_two_tests_with_one_mechanism_are_described_as_dependent():
    tests = [{"name": name, "mechanism": "skin"} for name in "AB"]
    html = render_report(*run_stored_job(make_job(HUI_WALTER, model=AUTO) | {"tests": tests}))
    methods = extract_text(find_section(html, "methods"))
    assert "was modelled by a covariance between A and B" in methods
    assert "averaging" not in methods
