import re
from itertools import product

import pytest

from goldless.examples import load_example
from goldless.web.report import ChoiceError, Choices, WithheldError, render_plot, render_report
from tests.support.fitting import (
    HUI_WALTER,
    MELIOIDOSIS,
    PREGNANCY,
    THREE_TESTS,
    make_beta_prior,
    make_dependent_model,
    make_job,
)
from tests.support.reports import (
    capture_terminal_output,
    extract_text,
    find_plots,
    find_section,
    parse_labels,
    parse_table,
    run_stored_job,
)

ACCURACY = "Sensitivity and specificity, %"


def make_data(cells):
    return {key: make_job(cells)[key] for key in ("tests", "data")}


def run_comparison(cells, **options):
    models = {"plain": {"type": "independence"}, "<linked>": make_dependent_model("fixed_effect", ("AB", "both"))}
    return run_stored_job(
        {"analysis": "compare", **make_data(cells), "models": models, "sampler": make_job(cells)["sampler"], **options}
    )


def run_plan(**changes):
    return run_stored_job(
        {**load_example("plan"), "sizes": [300, 1200], "simulations": 5, "sampler": {"seed": 1}, **changes}
    )


def test_classical_report_lists_each_method_and_its_cross_tables():
    job = run_stored_job(load_example("classical"))
    html = render_report(*job)
    iha = {row[1]: row[2].split()[0] for row in parse_table(html, ACCURACY)[4:8]}
    assert iha["If culture were perfect"] == "71.4"
    assert iha["Composite: any positive"] == f"{100 * 158 / 260:.1f}"
    assert ["", "IHA", "85", "34", "73", "128"] in parse_table(html, "Each test against each reference")
    assert set(find_plots(html)) == {"accuracy", "prevalence", "agreement"}
    assert f"random seed {job[1]['provenance']['seed']}" in extract_text(find_section(html, "methods"))
    with pytest.raises(ChoiceError, match="does not apply"):
        render_report(*job, Choices(reference="IHA"))


@pytest.mark.parametrize(("tie", "components"), list(product(("positive", "negative"), ("ABCDE", "ABCD"))))
@pytest.mark.parametrize("method", ["majority", "all_positive", "any_positive", "at_least_k"])
def test_stated_composite_rule_reproduces_the_cross_tables(method, tie, components):
    options = {"majority": {"tie": tie}, "at_least_k": {"k": 2}}.get(method, {})
    job = {"analysis": "classical", **make_data(MELIOIDOSIS), "methods": [method], "components": list(components)}
    document, result, _ = run_stored_job(job | options | {"exclude_judged_test": True, "bootstrap": {"resamples": 0}})
    text = extract_text(find_section(render_report(document, result, None), "methods"))
    thresholds = {int(count): int(threshold) for threshold, count in re.findall(r"at least (\d) of (\d)", text)}
    for test, estimates in result["methods"][method]["tests"].items():
        others = [name for name in components if name != test]
        positive_count = sum(
            row["count"]
            for row in document["data"]
            if sum(row["results"][name] for name in others) >= thresholds[len(others)]
        )
        assert positive_count == estimates["table"]["true_positives"] + estimates["table"]["false_negatives"]
    assert (f"a tie counts as {tie}" in text) == (method == "majority")


@pytest.mark.parametrize("methods", [["latent_class", "majority"], ["majority", "reference"]])
def test_confidence_intervals_are_promised_only_where_they_exist(methods, capsys):
    job = {"analysis": "classical", **make_data(THREE_TESTS), "methods": methods, "bootstrap": {"resamples": 0}}
    document, result, _ = run_stored_job(job | ({"reference": "A"} if "reference" in methods else {}))
    html = render_report(document, result, None)
    for anchor in ("estimates", "methods"):
        text = extract_text(find_section(html, anchor))
        assert re.search("No (bootstrap )?resamples were drawn", text, re.IGNORECASE)
        assert ("confidence interval" in text) == ("reference" in methods)
        assert "percentile" not in text
    assert "majority: estimates with no intervals" in capture_terminal_output(capsys, document, result)


def test_comparison_of_one_population_says_nothing_of_differences_between_populations():
    # A and B are strongly dependent, so leaving out either one changes the other estimates.
    cells = " ".join(
        f"{a}{b}{pattern}={int(count) * (12 if a == b else 1)}"
        for pattern, count in (cell.split("=") for cell in THREE_TESTS.split())
        for a, b in ((pattern[0], pattern[0]), (0, 0), (1, 1), (0, 1), (1, 0))
    )
    document, result, draws = run_comparison(cells, models={"plain": {"type": "independence"}}, leave_out=["tests"])
    assert "accuracy_varies" in [finding["code"] for finding in result["verdict"]["findings"]]
    methods = extract_text(find_section(render_report(document, result, draws), "methods"))
    assert "populations" not in methods
    stated = re.search(r"changed materially without ([^.;]*)", methods)[1]
    assert re.findall("[A-E]", stated) == [
        name for name, refit in result["leave_out"]["tests"].items() if refit["moved"]
    ]


def test_withheld_method_does_not_affect_other_methods():
    job = {"analysis": "classical", **make_data(PREGNANCY), "methods": ["latent_class", "reference"], "reference": "A"}
    html = render_report(*run_stored_job(job))
    assert extract_text(find_section(html, "verdict")).startswith("Only partly usable")
    assert "Not usable here: Latent class, maximum likelihood." in html
    assert [len(row) for row in parse_table(html, ACCURACY)] == [3, 3]


def test_unreliable_method_is_shown_only_on_request():
    reversed_c = " ".join(f"{cell[:2]}{1 - int(cell[2])}{cell[3:]}" for cell in THREE_TESTS.split())
    methods = ["majority", "at_least_k", "all_positive", "map"]
    job = run_stored_job({"analysis": "classical", **make_data(reversed_c), "methods": methods, "k": 2})
    assert job[1]["unreliable_methods"]
    assert ACCURACY not in render_report(*job)
    with pytest.raises(WithheldError):
        render_plot(*job, "unreliable-accuracy")
    assert "NOT USABLE" in parse_labels(
        find_plots(render_report(*job, Choices(unreliable=True)))["unreliable-accuracy"]
    )


def test_comparison_shows_no_estimate_of_an_unusable_model():
    job = run_comparison(
        HUI_WALTER, alternative_priors={"flat": {"default": make_beta_prior(1, 1)}}, leave_out=["populations"]
    )
    html = render_report(*job)
    assert [row[:2] for row in parse_table(html, "Ranking")] == [["plain", "Not compared"], ["<linked>", "Not usable"]]
    assert "Why <linked> is not usable" in extract_text(html)
    assert "linked" not in find_section(html, "robustness")
    flat = job[1]["alternative_priors"]["flat"]["estimates"]["tests"]["A"]["sensitivity"]
    assert parse_table(html, "The best model refitted under other priors")[0][2].startswith(
        f"{100 * flat['median']:.1f}"
    )
    without = parse_table(html, "The best model refitted without each population")
    assert [row[1].split(" (")[0] for row in without] == ["Not usable"] * 2
    assert "Only one of 2 models gave a usable result, so no models were compared." in find_section(html, "methods")
    assert "ranks first" not in find_section(html, "verdict")
    assert {"ranking", "accuracy-by-model", "accuracy", "traces"} <= find_plots(html).keys()


def test_comparison_without_usable_model_shows_only_reasons_and_data():
    html = render_report(*run_comparison(PREGNANCY, sampler={"backend": "numpy", "seed": 1, "warmup": 10, "draws": 20}))
    assert re.findall(r'<section id="(\w+)"', html) == ["verdict", "ranking", "data", "methods"]
    assert "<title>Not usable" in html


def test_plan_states_the_size_needed_and_plots_width_against_size():
    document, result, draws = run_plan()
    html = render_report(document, result, draws)
    assert "the smallest that is enough is 1,200 subjects" in extract_text(find_section(html, "verdict"))
    widths = [f"{100 * size['tests']['PCR']['sensitivity']['width']:.1f}" for size in result["sizes"]]
    assert [row[2] for row in parse_table(html, "Precision by parameter")[:2]] == widths
    assert {"300", "1,200", "PCR", "culture"} <= set(parse_labels(find_plots(html)["interval-width"]))


def test_plan_states_the_assumed_dependence():
    dependence = [{"tests": ["PCR", "ELISA"], "class": "diseased", "covariance": 0.02}]
    job = run_plan(assume=load_example("plan")["assume"] | {"dependence": dependence}, sizes=[300], simulations=2)
    assert "PCR and ELISA in the diseased (covariance 0.02)" in extract_text(render_report(*job))


def test_plan_for_unidentified_design_shows_no_widths():
    accuracy = {"A": 0.9, "B": 0.8}
    assume = {"prevalence": {"all": 0.3}, "sensitivity": accuracy, "specificity": accuracy}
    html = render_report(*run_plan(tests=["A", "B"], assume=assume))
    assert "<title>Not usable" in html
    assert not find_plots(html)


def test_stored_comparison_without_the_warning_is_not_shown_as_clean():
    document, result, _ = run_comparison(HUI_WALTER)
    result["verdict"]["findings"] = []
    verdict = extract_text(find_section(render_report(document, result, None), "verdict"))
    assert verdict.startswith("Usable, with caution")
    assert 'There is no usable result for "<linked>"' in verdict
