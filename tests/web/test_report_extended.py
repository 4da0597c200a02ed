"""Reports of fits with covariates, accuracy by population, freedom from disease and graded tests."""

import copy
import re
from functools import cache

import numpy as np
import pytest
from scipy.special import expit

from goldless.examples import load_example
from goldless.web.report import ChoiceError, Choices, WithheldError, list_plots, render_plot, render_report
from goldless.web.report.blocks import MAX_TABLE_ROWS
from goldless.web.report.patterns import encode_pattern
from goldless.web.report.replicates import find_strata, replicate_counts
from tests.support.fitting import THREE_TESTS, make_job
from tests.support.reports import (
    extract_text,
    find_plots,
    find_section,
    make_context,
    parse_labels,
    parse_table,
    run_stored_job,
)

SETTINGS = {"model": {"type": "independence"}, "sampler": {"backend": "numpy", "seed": 1, "target_ess": 400}}
LEVELS = ["none", "scanty", "1+", "2+"]
ACCURACY = "Sensitivity and specificity, %"


def simulate_rows(size, prevalences, *, has_covariates=False, is_graded=False):
    """A's sensitivity falls with `days` if there are covariates, and otherwise differs by population."""
    rng = np.random.default_rng(3)
    population = np.arange(size) % len(prevalences)
    days, is_vaccinated = rng.choice([2, 10, 30], size), rng.random(size) < 0.4
    is_diseased = rng.random(size) < np.array(prevalences)[population] * np.where(is_vaccinated, 0.6, 1)
    sensitivity = expit(3 - 0.12 * days) if has_covariates else 0.75 + 0.04 * (population % 5)
    columns = {
        name: (rng.random(size) < np.where(is_diseased, rate, 0.04)).astype(int).tolist()
        for name, rate in (("A", sensitivity), ("B", 0.85), ("C", 0.8))
    }
    if is_graded:
        smear, ct = rng.normal(2 * is_diseased, 1, (2, size))
        columns["B"] = [LEVELS[level] for level in np.digitize(smear, [0.5, 1.3, 2.2])]
        columns["C"] = [{"above": 40} if value > 40 else value for value in (39 - 4 * ct).round(1).tolist()]
    rows = [
        {"population": f"site {population[index]}", "results": {name: each[index] for name, each in columns.items()}}
        for index in range(size)
    ]
    for row, day, flag in zip(rows, days.tolist(), is_vaccinated, strict=True):
        row |= {"covariates": {"days": day, "vaccinated": "yes" if flag else "no"}} if has_covariates else {}
    return rows


def make_covariate_job():
    rows = simulate_rows(1500, [0.5], has_covariates=True)
    for row in rows[:7]:
        del row["covariates"]["days"]
    return {
        "tests": ["A", "B", "C"],
        "data": rows,
        "missing_covariates": "drop",
        "effects": [
            {"on": "sensitivity", "test": "A", "covariate": "days", "reference": 0, "prior": {"normal": [0, 0.2]}},
            {"on": "prevalence", "covariate": "vaccinated", "reference": "yes"},
        ],
        "priors": {"sensitivity": {"B": {"logit_normal": [1.5, 0.7]}}, "specificity": {"C": {"fixed": 0.96}}},
        "alternative_priors": {"flat": {"default": {"beta": [1, 1]}}},
        "reporting": {"by_covariate": ["vaccinated"]},
    }


def make_population_job():
    return {
        "tests": ["A", "B", "C"],
        "data": simulate_rows(1800, [0.3, 0.4, 0.5, 0.6, 0.7, 0.45]),
        "effects": [
            {"on": "sensitivity", "test": "A", "by": "population", "hierarchical": True},
            {"on": "specificity", "test": "A", "by": "population", "hierarchical": True},
            {"on": "sensitivity", "test": "C", "by": "population"},
        ],
    }


def make_freedom_job():
    priors = {"herd_prevalence": {"beta": [2, 3]}, "prevalence": {"site 0": {"beta": [1, 9], "zero_probability": 0.2}}}
    return {"tests": ["A", "B", "C"], "data": simulate_rows(600, [0, 0, 0.5, 0.6, 0.4]), "priors": priors}


def make_graded_job():
    criterion = {"criterion": "cost", "false_negative_cost": 4, "prevalence": 0.2}
    return {
        "tests": [
            "A",
            {"name": "B", "type": "ordinal", "levels": LEVELS},
            {"name": "C", "type": "continuous", "direction": "lower", "cutoffs": [35]},
        ],
        "data": simulate_rows(605, [0.45], is_graded=True),
        "priors": {"auc": {"C": {"beta": [8, 2]}}},
        "reporting": {"best_cutoff": {"B": criterion, "C": {"criterion": "sensitivity", "minimum": 0.9}}},
    }


JOB_FACTORIES = {
    "covariates": make_covariate_job,
    "populations": make_population_job,
    "freedom": make_freedom_job,
    "graded": make_graded_job,
}


@cache
def run_job(kind):
    job = run_stored_job(JOB_FACTORIES[kind]() | SETTINGS)
    assert job[1]["verdict"]["usable"], job[1]["verdict"]
    return job


@cache
def render_html(kind):
    return render_report(*run_job(kind))


def get_estimates(kind):
    return run_job(kind)[1]["estimates"]


def parse_point(cell):
    return float(cell.split()[0].replace("\N{MINUS SIGN}", "-").lstrip("<>"))


def approximate_percentage(summary):
    return pytest.approx(100 * summary["median"], abs=0.1)


METHODS_STATEMENTS = {
    "covariates": [
        "excludes 7 subjects for whom a covariate was missing",
        "The specificity of C was fixed at 96%.",
        "Normal(1.5, SD 0.7) on the logit scale for the sensitivity of B",
        "the sensitivity of A depended on days (linearly, centred at 0), with a Normal(0, SD 0.2) prior",
        "the prevalence depended on vaccinated (categorical, with the reference level yes), with a Normal(0, SD 1.5)",
        "its prior applied at their reference values",
        "Each reported prevalence is a mean over the population's subjects.",
        "the sensitivity of A is a mean over this study's subjects",
        "refitted under 1 alternative set of priors",
    ],
    "populations": [
        "the same for all subjects except as stated below",
        "The sensitivity of A varied between populations as a normal distribution on the logit scale",
        "The specificity of A varied between populations as a normal distribution on the logit scale",
        "For A, logit sensitivity and logit specificity were bivariate normal, with an LKJ(2) prior",
        "The sensitivity of C was separate in each population",
        "the sensitivity of C is a mean over this study's subjects",
        "the sensitivity of A and the specificity of A are the central values",
    ],
    "freedom": [
        "each test's accuracy the same in every population",
        "0 with probability 20% and otherwise Beta(1, 9) for the prevalence in site 0",
        "Each population with no prior of its own was either free of disease or infected",
        "probability of infection that had the prior Beta(2, 3)",
        "if infected, was Beta(0.5, 0.5)",
    ],
    "graded": [
        "B was analysed as ordinal, with the levels none, scanty, 1+ and 2+",
        "bins, with lower values suggesting disease",
        "Results of B and C followed a binormal model",
        "Beta(8, 2) for the AUC of C",
        "Beta(1, 1) for the AUC of B",
        "2 AUC \N{MINUS SIGN} 1",
        "C is reported at the analyst's cut-off, ≤ 35.",
        "B is reported at the cut-off with the lowest expected cost at a prevalence of 20%, where a false negative "
        "costs 4 and a false positive 1.",
    ],
}


@pytest.mark.parametrize("kind", JOB_FACTORIES)
def test_methods_state_the_settings_of_this_job_and_of_no_other(kind):
    methods = extract_text(find_section(render_html(kind), "methods"))
    for statement_kind, statements in METHODS_STATEMENTS.items():
        assert [each for each in statements if (each in methods) != (statement_kind == kind)] == []


@pytest.mark.parametrize("kind", JOB_FACTORIES)
def test_main_table_has_the_reported_values_and_no_text_is_undefined(kind):
    html = render_html(kind)
    for row, test in zip(parse_table(html, ACCURACY), get_estimates(kind)["tests"].values(), strict=True):
        assert parse_point(row[1]) == approximate_percentage(test["sensitivity"])
        assert parse_point(row[2]) == approximate_percentage(test["specificity"])
    assert not re.search(r"\b(nan|None|inf)\b", extract_text(html))
    assert all(map(parse_labels, find_plots(html).values()))


@pytest.mark.parametrize("kind", JOB_FACTORIES)
def test_every_summary_is_matched_with_its_own_draws(kind):
    context = make_context(*run_job(kind))
    means = [summary.mean for summary in context.summaries.values()]
    assert context.theta[list(context.summaries)].mean(axis=1) == pytest.approx(means, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "expected_plots"),
    [
        ("covariates", {"odds-ratios", "effect-1", "effect-2", "by-covariate"}),
        ("populations", {"forest-1", "summary-roc-1", "forest-3"}),
        ("freedom", {"freedom"}),
        ("graded", {"roc", "roc-2", "roc-3", "histogram-2", "histogram-3"}),
    ],
)
def test_unusable_result_withholds_the_added_sections(kind, expected_plots):
    document, result, draws = run_job(kind)
    assert expected_plots <= set(list_plots(document, result, draws))
    unusable = result | {"estimates": None, "unreliable_estimates": result["estimates"]}
    unusable |= {"verdict": {"usable": False, "findings": []}, "alternative_priors": None}
    html = render_report(document, unusable, None)
    assert find_plots(html).keys() <= {"agreement", "residuals"}
    assert not re.search("Odds ratios|Heterogeneity|Share infected|Best cut-off|Cut-offs of", html)
    with pytest.raises(WithheldError):
        render_plot(document, unusable, None, min(expected_plots))


def test_baseline_value_is_labelled_wherever_it_appears():
    html, estimates = render_html("covariates"), get_estimates("covariates")
    baseline = estimates["baseline"]["sensitivity[A]"]
    assert baseline["median"] > estimates["tests"]["A"]["sensitivity"]["median"] + 0.1
    assert parse_point(dict(parse_table(html, "Baseline values, %"))["Sensitivity at baseline: A"]) == (
        approximate_percentage(baseline)
    )
    for title in ("Priors", "Diagnostics by parameter"):
        titles = {row[0] for row in parse_table(html, title)}
        assert {"Sensitivity at baseline: A", "Prevalence at baseline", "Specificity: A"} <= titles
        assert not {"Sensitivity: A", "Prevalence"} & titles
    for name in ("prior-posterior", "traces"):
        assert "Sensitivity at baseline" in parse_labels(find_plots(html)[name])


def test_covariate_tables_match_the_result():
    html, estimates = render_html("covariates"), get_estimates("covariates")
    rows = parse_table(html, "Odds ratios")
    assert {row[1]: parse_point(row[2]) for row in rows} == {
        label: pytest.approx(effect["odds_ratio"]["median"], abs=0.005)
        for label, effect in zip(("days, per unit", "vaccinated: no against yes"), estimates["effects"], strict=True)
    }
    fitted = parse_table(html, "Fitted values, %")
    assert [row[2] for row in fitted] == ["2", "9", "16", "23", "30", "no", "yes"]
    assert parse_point(fitted[4][3]) == pytest.approx(
        100 * estimates["curves"][0]["probability"]["median"][-1], abs=0.1
    )
    for _, level, subjects, cell in parse_table(html, "Probability of disease by covariate, %"):
        expected = estimates["by_covariate"]["vaccinated"][level]
        assert subjects == str(expected["subjects"])
        assert parse_point(cell) == approximate_percentage(expected["disease_probability"])
    assert "1,500 subjects in the data 7 subjects left out" in extract_text(find_section(html, "data"))


def test_replicated_counts_allow_for_covariates():
    context = make_context(*run_job("covariates"))
    assert len(context.result.fit.patterns) == 8
    for check in context.result.fit.patterns:
        pattern = encode_pattern(check)
        strata = find_strata(context.study, pattern, 0)
        counts = replicate_counts(context.study, context.theta, pattern, strata, context.make_rng("test"), 20_000)
        assert counts.mean() == pytest.approx(check.expected, rel=0.02)


def test_alternative_priors_are_listed_with_the_fixed_value_that_they_replace():
    html = render_html("covariates")
    rows = parse_table(html, "The alternative sets of priors")
    assert ["Specificity: C", "Beta(1, 1)", "fixed at 96%"] in [row[1:] for row in rows]
    refit = run_job("covariates")[1]["alternative_priors"]["flat"]["estimates"]
    row = parse_table(html, "The model refitted under other priors")[0]
    assert parse_point(row[2]) == approximate_percentage(refit["tests"]["A"]["sensitivity"])
    assert "Estimates under other priors" in find_section(html, "stard")


def test_population_tables_match_the_result():
    html, test = render_html("populations"), get_estimates("populations")["tests"]["A"]
    expected = {"Overall": test, "New population": test["predicted"], **test["by_population"]}
    assert {row[0]: parse_point(row[2]) for row in parse_table(html, "A by population, %")} == {
        name: approximate_percentage(each["sensitivity"]) for name, each in expected.items()
    }
    assert expected.keys() <= set(parse_labels(find_plots(html)["forest-1"]))
    [[name, *cells]] = parse_table(html, "Heterogeneity")
    assert name == "A"
    assert list(map(parse_point, cells)) == pytest.approx(
        [s["median"] for s in test["heterogeneity"].values()], abs=0.01
    )
    assert "New population" not in parse_labels(find_plots(html)["forest-3"])


def test_freedom_matches_the_result():
    html, estimates = render_html("freedom"), get_estimates("freedom")
    assert {row[0]: parse_point(row[2]) for row in parse_table(html, "Probability of freedom, %")} == {
        name: pytest.approx(100 * probability, abs=0.11) for name, probability in estimates["freedom"].items()
    }
    share = re.search(r"Share infected ([\d.]+)%", extract_text(html))[1]
    assert float(share) == approximate_percentage(estimates["herd_prevalence"])


def test_cutoff_tables_match_the_result():
    html, estimates = render_html("graded"), get_estimates("graded")
    test = estimates["tests"]["C"]
    for row, entry in zip(parse_table(html, "Cut-offs of C"), test["cutoffs"], strict=True):
        assert row[0].startswith(entry["label"])
        assert ("best" in row[0], "requested" in row[0]) == (
            entry["cutoff"] == test["best_cutoff"]["cutoff"],
            entry["cutoff"] == 35,
        )
        assert parse_point(row[1]) == approximate_percentage(entry["sensitivity"])
        assert parse_point(row[4]) == pytest.approx(entry["lr_negative"]["median"], abs=0.001)
    assert parse_table(html, ACCURACY)[2][0] == "C (≤ 35)"
    assert parse_point(parse_table(html, "Area under the ROC curve")[1][1]) == pytest.approx(
        test["auc"]["median"], abs=1e-3
    )
    [[*pair, difference, _]] = parse_table(html, "Differences in AUC")
    assert pair == ["B", "C"]
    assert parse_point(difference) == pytest.approx(estimates["differences"][-1]["auc"]["median"], abs=1e-3)
    assert "the sensitivity reaches 90%" in extract_text(find_section(html, "cutoffs"))
    assert set(LEVELS) <= set(parse_labels(find_plots(html)["histogram-2"]))


def test_extreme_likelihood_ratio_is_shown_as_a_bound():
    document, result, _ = copy.deepcopy(run_job("graded"))
    result["estimates"]["tests"]["C"]["cutoffs"][-1]["lr_positive"] |= {"median": 3e7, "lower": 250.2, "upper": 4e19}
    rows = parse_table(render_report(document, result, None), "Cut-offs of C")
    assert rows[-1][3] == ">10,000 (250 to >10,000)"


def test_classical_estimates_use_the_stated_cutoff():
    results = [row["results"] for row in make_graded_job()["data"]]
    is_positive = [isinstance(each["C"], float) and each["C"] <= 35 for each in results if each["A"]]
    html = render_html("graded")
    assert parse_point(parse_table(html, ACCURACY)[2][3]) == pytest.approx(100 * np.mean(is_positive), abs=0.06)
    row = parse_table(html, "Agreement, pair by pair")[1]
    assert row[:2] == ["C (≤ 35)", "A"]
    assert parse_point(row[2]) == pytest.approx(100 * np.mean(is_positive), abs=0.06)
    assert "the job gives none for B" in html


@pytest.mark.parametrize("choices", [Choices(pattern="111"), Choices(population="site 0"), Choices(test="A")])
def test_choice_for_an_omitted_plot_is_refused(choices):
    with pytest.raises(ChoiceError, match="omit"):
        render_report(*run_job("graded"), choices)


def test_averaged_methods_give_a_covariance_only_to_binary_pairs():
    document, result, _ = run_job("graded")
    selection = {"outcome": "averaged", "terms": [], "candidates": [], "structures_scored": 1, "seconds": 0}
    html = render_report(document, result | {"selection": selection}, None)
    assert "A group of two binary tests had a covariance" in extract_text(find_section(html, "methods"))


@pytest.mark.parametrize("kind", ["covariates", "populations", "graded"])
def test_narrow_plots_have_an_untruncated_warning(kind):
    document, result, _ = run_job(kind)
    unusable = result | {"verdict": {"usable": False, "findings": []}}
    html = render_report(document, unusable, None, Choices(unreliable=True))
    names = re.findall(r'id="plot-([\w-]+)" class="narrow"', html)
    assert names
    assert all("NOT USABLE. For troubleshooting only." in parse_labels(find_plots(html)[name]) for name in names)


def test_comparison_describes_each_models_effects():
    job = make_covariate_job()
    models = {"constant": {"type": "independence"}, "varying": {"type": "independence", "effects": job.pop("effects")}}
    del job["alternative_priors"]
    html = render_report(
        *run_stored_job(job | {"analysis": "compare", "models": models, "sampler": SETTINGS["sampler"]})
    )
    descriptions = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", find_section(html, "ranking")))
    assert "depended on days" in descriptions["varying"]
    assert "days" not in descriptions["constant"]
    assert "odds-ratios" in find_plots(html)


def test_plan_states_the_assumed_effects_and_their_precision():
    job = load_example("plan") | {"sizes": [600], "simulations": 2, "sampler": {"seed": 1}}
    job["assume"] |= {
        "covariates": {"HIV": {"levels": {"no": 0.7, "yes": 0.3}}},
        "effects": [{"on": "prevalence", "covariate": "HIV", "odds_ratios": {"yes": 2}}],
    }
    html = render_report(*run_stored_job(job))
    methods = extract_text(find_section(html, "methods"))
    assert "HIV was simulated with the levels no (70%) and yes (30%)" in methods
    assert "the prevalence had odds ratios by HIV of 2 for yes" in methods
    assert re.search(r"\d+% of the simulated studies were usable", methods)
    assert parse_table(html, "Precision of the effects")[0][:3] == [
        "Log odds ratio: prevalence, HIV, yes",
        "600",
        "0.693",
    ]


def test_report_of_many_populations_is_truncated():
    document, result, _ = copy.deepcopy(run_job("freedom"))
    names = [f"herd {index}" for index in range(2 * MAX_TABLE_ROWS)]
    document["data"] += [document["data"][0] | {"population": name} for name in names]
    estimates = result["estimates"]
    estimates["prevalence"] |= dict.fromkeys(names, estimates["prevalence"]["site 1"])
    estimates["freedom"] |= dict.fromkeys(names, 0.5)
    result["fit"]["patterns"] = []
    for test in estimates["tests"].values():
        test["ppv"] = test["npv"] = {}
    html = render_report(document, result, None)
    assert (
        len(parse_table(html, "Probability of freedom, %")) == len(parse_table(html, "Prevalence, %")) == MAX_TABLE_ROWS
    )
    assert "the first 2,000 of 4,005 rows" in html
    assert "4,005 populations, from the lowest estimate to the highest" in parse_labels(find_plots(html)["freedom"])


def test_directional_names_are_isolated_in_tables_sentences_and_plots():
    document, result, draws = run_stored_job(make_job(THREE_TESTS))
    hebrew = "\N{HEBREW LETTER ALEF}\N{HEBREW LETTER BET}"
    names = {"A": "x\u202ey", "B": hebrew}

    def rename(value):
        if isinstance(value, dict):
            return {rename(key): rename(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(rename, value))
        if not isinstance(value, str):
            return value
        return re.sub(r"(?:^|(?<=\[))[AB](?=\]|$)", lambda match: names[match[0]], value)

    html = render_report(rename(document), rename(result), type(draws)(rename(draws.names), draws.values))
    isolated = f"\u2068{hebrew}\u2069"
    assert "\u202e" not in html
    assert html.count(hebrew) == html.count(isolated)
    assert [row[0] for row in parse_table(html, ACCURACY)] == [r"x\u202ey", isolated, "C"]
    assert {r"x\u202ey", isolated} <= set(parse_labels(find_plots(html)["accuracy"]))
