import json
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, reject, settings
from hypothesis import strategies as st
from marshmallow import ValidationError

from goldless.analyses.reference_bias import compute_reference_bias
from goldless.checks.severities import CODES
from goldless.examples import load_example
from goldless.models.dependence import Covariance, Structure
from goldless.schemas.files.upload import attach_file
from goldless.study.assumptions import Assumptions
from goldless.study.requests import ReferenceBiasRequest
from goldless.study.rules import Rule
from goldless.web.report import ChoiceError, Choices, WithheldError, render_plot, render_report
from goldless.web.report.findings import FINDING_TITLES
from goldless.web.report.patterns import encode_pattern
from goldless.web.report.reference_bias import (
    choose_composite,
    compute_apparent_values,
    select_representative_theta,
)
from goldless.web.report.replicates import find_strata, replicate_counts
from tests.support.fitting import (
    HUI_WALTER,
    PREGNANCY,
    THREE_TESTS,
    make_beta_prior,
    make_dependent_model,
    make_fixed_prior,
    make_job,
)
from tests.support.reports import (
    extract_text,
    find_plots,
    find_section,
    make_context,
    parse_labels,
    parse_table,
    run_stored_job,
)

QUICK_SAMPLER = {"backend": "numpy", "seed": 1, "target_ess": 1000}
DASH, MINUS = "\N{EN DASH}", "\N{MINUS SIGN}"
ACCURACY = "Sensitivity and specificity, %"
ESTIMATE_PLOTS = {"accuracy", "prevalence", "disease-probability", "reference-bias", "prior-posterior"}
CHECK_PLOTS = {"agreement", "observed-predicted", "predictive-histogram", "residuals", "traces", "autocorrelation"}


@cache
def run_example(name):
    return run_stored_job({**load_example(name), "sampler": QUICK_SAMPLER})


@cache
def run_unusable_job():
    return run_stored_job(make_job(PREGNANCY))


def format_summary(summary):
    return f"{100 * summary['median']:.1f} ({100 * summary['lower']:.1f}{DASH}{100 * summary['upper']:.1f})"


def test_verdict_is_first_and_lists_every_finding():
    job = run_example("melioidosis")
    html = render_report(*job)
    assert re.search(r'<section id="(\w+)"', html)[1] == "verdict"
    verdict = extract_text(find_section(html, "verdict"))
    assert verdict.startswith("Usable, with caution")
    assert all(finding["message"] in verdict for finding in job[1]["verdict"]["findings"])


def test_every_finding_code_has_a_title():
    assert set(FINDING_TITLES) == set(CODES)


def test_reference_estimates_match_published_values():
    job = run_example("melioidosis")
    html = render_report(*job)
    iha, summary = parse_table(html, ACCURACY)[1], job[1]["estimates"]["tests"]["IHA"]
    assert iha[:3] == ["IHA", format_summary(summary["sensitivity"]), format_summary(summary["specificity"])]
    # Limmathurotsakul et al. 2010, table 2.
    assert [cell.split()[0] for cell in iha[3:]] == ["71.4", "63.7"]
    assert parse_table(html, "Prevalence, %")[0][3] == f"37.2 (31.9{DASH}42.7)"
    assert parse_table(html, "Predictive values, %")[1][3].startswith("53.8")
    assert parse_table(html, ACCURACY)[0][2:] == ["100 (fixed)", "100 (by definition)", "100 (by definition)"]


def test_reference_can_be_chosen():
    html = render_report(*run_example("melioidosis"), Choices(reference="ELISA"))
    assert "If ELISA were perfect" in html
    # Of 152 with a positive ELISA, 98 had a positive culture.
    assert parse_table(html, ACCURACY)[0][3].startswith("64.5")


def test_every_plot_is_identical_alone_and_in_the_report():
    job = run_example("melioidosis")
    plots = find_plots(render_report(*job))
    assert set(plots) == ESTIMATE_PLOTS | CHECK_PLOTS
    assert {name: render_plot(*job, name).strip() for name in plots} == plots


def test_report_is_self_contained_and_its_links_resolve():
    html = render_report(*run_example("melioidosis"))
    assert not re.search(r"<script|<link|<img|\bsrc=|url\(|@import", html)
    identifiers = re.findall(r' id="([^"]+)"', html)
    assert len(identifiers) == len(set(identifiers))
    assert set(re.findall(r'href="([^"]*)"', html)) <= {f"#{each}" for each in identifiers}


def test_plots_that_need_draws_are_omitted_without_them():
    plots = find_plots(render_report(*run_example("melioidosis")[:2], None))
    assert set(plots) == {"accuracy", "prevalence", "disease-probability", "reference-bias", "agreement", "residuals"}


def test_methods_state_model_priors_seed_and_versions():
    document, result, draws = run_example("melioidosis")
    methods = extract_text(find_section(render_report(document, result, draws), "methods"))
    for phrase in (
        "5 tests on 320 subjects",
        "random effect shared by IHA, IgM_ICT, IgG_ICT and ELISA in the diseased",
        "The specificity of culture was fixed at 100%.",
        "Beta(0.5, 0.5) for every other",
        f"4 chains of {result['diagnostics']['draws']:,} draws",
        "random seed 1.",
        "The software warned: the model does not fit the data well.",
        *result["provenance"]["versions"].values(),
    ):
        assert phrase in methods


def test_informative_priors_are_stated_as_resolved():
    html = render_report(*run_example("pregnancy"))
    assert ["Sensitivity: US", "Beta(100, 12)", "informative"] in [row[:3] for row in parse_table(html, "Priors")]
    assert "Beta(100, 12) for the sensitivity of US" in extract_text(find_section(html, "methods"))


def test_counts_are_cross_classified_by_population():
    rows = parse_table(render_report(*run_stored_job(make_job(HUI_WALTER))), "Cross-classified counts")
    assert [row[:4] for row in rows[:2] + rows[-1:]] == [
        ["a", "+", "+", "14"],
        ["a", "+", MINUS, "4"],
        ["b", MINUS, MINUS, "367"],
    ]


def test_flow_chart_accounts_for_every_record():
    cells = [cell.split("=") for cell in THREE_TESTS.split()]
    results = [",".join(pattern) for pattern, count in cells for _ in range(int(count))] + [
        "1,,1",
        ",,",
        "equivocal,0,0",
    ]
    lines = ["id,A,B,C", *(f"S{number},{row}" for number, row in enumerate(results)), "S0,0,0,0"]
    job = attach_file({"model": {"type": "independence"}, "sampler": QUICK_SAMPLER}, "\n".join(lines).encode(), None)
    html = render_report(*run_stored_job(job))
    flow = extract_text(re.search(r'<ol class="flow">.*?</ol>', html, re.DOTALL)[0])
    assert flow.startswith(
        "502 records in the file 2 records left out 1 repeating another record 1 with no result "
        "500 subjects analysed 498 with every result 2 with some results missing"
    )
    assert parse_table(html, "Results by test")[0][-1] == "1 (counted as missing)"


def test_percent_agreement_is_given_with_either_test_as_comparator():
    rows = parse_table(render_report(*run_stored_job(make_job(HUI_WALTER))), "Agreement, pair by pair")
    values = {tuple(row[:2]): [cell.split()[0] for cell in row[2:4]] for row in rows}
    # 901 are positive on both, 35 on A alone, 46 on B alone, and 895 on neither.
    assert values == {
        ("A", "B"): [f"{100 * 901 / 947:.1f}", f"{100 * 895 / 930:.1f}"],
        ("B", "A"): [f"{100 * 901 / 936:.1f}", f"{100 * 895 / 941:.1f}"],
    }


def test_unusable_result_shows_no_estimate():
    document, result, draws = run_unusable_job()
    html = render_report(document, result, draws)
    assert "<title>Not usable" in html
    assert extract_text(find_section(html, "verdict")).startswith("Not usable")
    assert set(find_plots(html)) == CHECK_PLOTS
    assert not [label for label in parse_labels(find_plots(html)["traces"]) if label and "%" in label]
    # If any estimate were shown, changing all of them would change the report.
    altered = json.loads(
        json.dumps(result["unreliable_estimates"]),
        object_hook=lambda summary: (
            summary | {key: summary[key] / 2 for key in ("median", "mean", "lower", "upper") if key in summary}
        ),
    )
    assert render_report(document, {**result, "unreliable_estimates": altered}, draws) == html
    with pytest.raises(WithheldError):
        render_plot(document, result, draws, "accuracy")


def test_unreliable_estimates_are_marked_in_every_table_and_plot():
    job = run_unusable_job()
    plain, shown = render_report(*job), render_report(*job, Choices(unreliable=True))
    tables = [set(re.findall(r"<table.*?</table>", html, re.DOTALL)) for html in (plain, shown)]
    assert len(added := tables[1] - tables[0]) >= 5
    assert all("NOT USABLE" in table for table in added)
    assert len(plots := find_plots(shown).keys() - CHECK_PLOTS) >= 3
    assert all("NOT USABLE" in parse_labels(render_plot(*job, name, Choices(unreliable=True))) for name in plots)


def test_names_are_rendered_verbatim():
    names = {"A": "<b>", "B": "$x$", "C": "検査", "a": '_"&amp;', "b": "</svg>{{7}}"}
    job = make_job(" ".join(f"{k}:{cell}" for k in "ab" for cell in THREE_TESTS.split()), client_reference="<i>")
    renamed = re.sub(r'"([ABCab])"', lambda match: json.dumps(names[match[1]]), json.dumps(job))
    html = render_report(*run_stored_job(json.loads(renamed)))
    assert not re.search("<b>|<i>", html)
    assert [row[0] for row in parse_table(html, ACCURACY) + parse_table(html, "Prevalence, %")] == list(names.values())
    plots = find_plots(html)
    for name in ("accuracy", "agreement", "residuals"):
        assert {"<b>", "$x$", "検査"} <= set(parse_labels(plots[name]))
    for name in ("disease-probability", "observed-predicted", "prior-posterior", "traces", "autocorrelation"):
        assert set(names.values()) <= set(parse_labels(plots[name]))


def test_histogram_matches_published_p_value_and_chosen_pattern():
    job = run_example("melioidosis")
    # Limmathurotsakul et al. 2010 give 0.27 for the 69 patients with every test positive.
    p_value = re.search(r"at least the 69 observed: p = ([\d.]+\d)", render_report(*job))[1]
    assert float(p_value) == pytest.approx(0.27, abs=0.03)
    labels = parse_labels(render_plot(*job, "predictive-histogram", Choices(pattern="01110")))
    assert {"Observed: 15", "IHA, IgM_ICT and IgG_ICT positive; culture and ELISA negative"} <= set(labels)


@pytest.mark.parametrize(
    "cells",
    [
        HUI_WALTER,
        f"{THREE_TESTS} 1.1=20 0.0=90 1.0=12 .11=9",
        "a:0..=400 a:111=60 a:110=12 a:101=9 a:100=25 b:0..=150 b:111=160 b:110=22 b:101=29 b:100=15",
    ],
    ids=["complete", "missing", "reflex"],
)
def test_replicated_counts_match_expected_counts(cells):
    context = make_context(*run_stored_job(make_job(cells)))
    for check in context.result.fit.patterns:
        pattern = encode_pattern(check)
        strata = find_strata(context.study, pattern, context.dataset.populations.index(check.population))
        counts = replicate_counts(context.study, context.theta, pattern, strata, context.make_rng("test"), 20_000)
        assert counts.mean() == pytest.approx(check.expected, rel=0.02, abs=0.05)
        assert (counts >= check.observed).mean() == pytest.approx(check.p_value, abs=0.03)


def test_bias_plot_matches_reference_bias_analysis():
    job = run_stored_job(make_job(THREE_TESTS, model=make_dependent_model("fixed_effect", ("AC", "diseased"))))
    context = make_context(*job, Choices(reference="C", test="A"))
    assert choose_composite(context) == ([2, 1], 0)
    # The analysis takes the components first and the evaluated test last.
    estimates = context.estimates
    tests = [estimates.tests[name] for name in "CBA"]
    assumed = Assumptions(
        np.array([test.sensitivity.median for test in tests]),
        np.array([test.specificity.median for test in tests]),
        Structure("fixed_effect", (Covariance((0, 2), "diseased"),)),
        np.array([estimates.dependence[0].covariance.median]),
    )
    request = ReferenceBiasRequest(assumed, Rule("any_positive", (0, 1)), estimates.prevalence["all"].median, (), 1)
    steps = [step.apparent for step in compute_reference_bias(request).by_components]
    apparent = compute_apparent_values(context, select_representative_theta(context), [2, 1], 0)
    np.testing.assert_allclose(apparent.T, [(step.sensitivity, step.specificity, step.prevalence) for step in steps])


@pytest.mark.parametrize(
    ("choice", "value", "message"),
    [
        ("reference", "Culture", 'Did you mean "culture"?'),
        ("test", "PCR", "Unknown test"),
        ("population", "ward", "Unknown population"),
        ("pattern", "111", "Give 5 characters"),
        ("pattern", "+++++", "1, 0, or ."),
        ("pattern", "1111.", "Choose a pattern in the data"),
    ],
)
def test_invalid_choice_is_rejected_with_a_hint(choice, value, message):
    with pytest.raises(ChoiceError, match=re.escape(message)) as error:
        render_report(*run_example("melioidosis"), Choices(**{choice: value}))
    assert error.value.choice == choice


@st.composite
def small_jobs(draw):
    tests, populations = draw(st.integers(1, 4)), draw(st.sampled_from([1, 2, 11]))
    patterns = st.text("0011.", min_size=tests, max_size=tests).filter(lambda pattern: set(pattern) != {"."})
    counts = st.sampled_from([1, 3, 40, 900, 10**8])
    cells = [
        f"p{k}:{pattern}={draw(counts)}"
        for k in range(populations)
        for pattern in draw(st.lists(patterns, min_size=1, max_size=6, unique=True))
    ]
    models = [{"type": "independence"}]
    if tests > 1:
        models += [
            make_dependent_model("fixed_effect", ("BA", "both")),
            make_dependent_model("random_effect", ("AB", "diseased"), loadings="per_test"),
        ]
    prior = st.sampled_from(
        [
            make_fixed_prior(1),
            make_fixed_prior(0.8),
            make_beta_prior(900, 30),
            make_beta_prior(2, 1) | {"range": [0.6, 0.9]},
        ]
    )
    priors = draw(st.dictionaries(st.sampled_from(["sensitivity", "specificity"]), st.fixed_dictionaries({"A": prior})))
    sampler = {"draws": draw(st.sampled_from([4, 60])), "warmup": 10, "chains": draw(st.sampled_from([1, 2, 5]))}
    return make_job(" ".join(cells), sampler, model=draw(st.sampled_from(models)), priors=priors)


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(small_jobs())
def test_any_result_renders_without_nan_or_none(job):
    try:
        document, result, draws = run_stored_job(job)
    except ValidationError:
        reject()
    with np.errstate(all="raise", under="ignore"):
        html = render_report(document, result, draws, Choices(unreliable=True))
    assert not re.search(r"\b(nan|inf|None)\b", extract_text(html).replace("None: every", ""))
    assert all(parse_labels(svg) for svg in find_plots(html).values())
    assert ("<title>Not usable" in html) != result["verdict"]["usable"]
