from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulation import simulate_study
from goldless.analyses.dispatch import run_analysis
from goldless.data.dataset import Dataset
from goldless.examples import load_example
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.progress import ignore_progress
from goldless.results.fit import FitResult
from goldless.schemas.job import load_job
from goldless.schemas.responses import make_response_schema
from goldless.study import SamplerSettings
from goldless.study.requests import FitRequest
from tests.support.fitting import HUI_WALTER, THREE_TESTS, get_severities, make_job

SAMPLER = SamplerSettings(1, target_ess=500)
SENSITIVITY, SPECIFICITY = [0.75, 0.7, 0.85, 0.8, 0.9], [0.95, 0.92, 0.97, 0.9, 0.94]
# Schumacher et al. 2016, Am J Epidemiol 184:690: culture, Xpert, microscopy, radiography and the skin test.
CHILDHOOD_TB = (
    "00000=296 00001=149 00010=87 00011=78 00101=1 01000=5 01001=7 01010=2 01011=2 10000=3 10001=8 10010=1 10011=20 "
    "11000=1 11001=17 11010=4 11011=27 11100=8 11101=5 11110=21 11111=7"
)


def run_study(study):
    return run_analysis(FitRequest(study.with_default_dependence(), SAMPLER), ignore_progress).result


def run_job(job, mechanisms=(), **sampler):
    tests = [{"name": name, "mechanism": label} for name, label in zip(job["tests"], mechanisms, strict=False)]
    job = job | {"tests": tests or job["tests"], "sampler": {"seed": 1, "target_ess": 500, **sampler}}
    job.pop("model", None)
    return run_analysis(load_job(job).request, ignore_progress).result


def simulate(size, *terms, strengths=(), test_count=5):
    accuracies = SENSITIVITY[:test_count], SPECIFICITY[:test_count]
    structure = Structure("fixed_effect", terms)
    return simulate_study([0.2, 0.5], *accuracies, size, np.random.default_rng(1), structure, strengths)[0]


def get_width(summary):
    return summary["upper"] - summary["lower"]


def test_two_tests_are_independent_unless_they_share_a_mechanism():
    result = run_job(make_job(HUI_WALTER), mechanisms=["skin", "blood"])
    assert (result["selection"]["outcome"], result["model"]["type"]) == ("dependence_untestable", "independence")
    assert result["verdict"]["usable"]
    shared = run_job(make_job(HUI_WALTER), mechanisms=["skin", "skin"])
    assert [term["class"] for term in shared["model"]["dependence"]] == ["diseased", "healthy"]
    assert get_severities(shared)["not_identified"] == "error"


def test_independent_tests_keep_the_estimates_of_the_named_model():
    result = run_study(simulate(2000))
    assert (result["selection"]["outcome"], result["model"]["type"]) == ("averaged", "independence")
    assert get_severities(result) == {"dependence_averaged": "info"}
    for name, test in result["estimates"]["tests"].items():
        named = result["under_independence"]["tests"][name]["sensitivity"]
        assert test["sensitivity"]["median"] == pytest.approx(named["median"], abs=0.3 * named["sd"])


@pytest.mark.parametrize(("name", "strength"), [("diseased", 0.12), ("healthy", 0.035)])
def test_a_dependent_pair_is_found_and_the_intervals_hold_the_truth(name, strength):
    result = run_study(simulate(20_000, Covariance((0, 1), name), strengths=[strength]))
    assert result["selection"]["terms"][0] == {"tests": ["A", "B"], "class": name, "probability": 1}
    assert [(term["tests"], term["class"]) for term in result["model"]["dependence"]] == [(["A", "B"], name)]

    def get_max_z_score(estimates):
        summaries = [test[kind] for kind in ("sensitivity", "specificity") for test in estimates["tests"].values()]
        return max(
            abs(s["median"] - truth) / s["sd"] for s, truth in zip(summaries, SENSITIVITY + SPECIFICITY, strict=True)
        )

    assert get_max_z_score(result["estimates"]) < 3 < 5 < get_max_z_score(result["under_independence"])


def test_where_dependence_cannot_be_tested_the_mechanisms_decide_the_width():
    unknown, distinct, shared = (run_job(make_job(THREE_TESTS), labels) for labels in ([], "abc", "aab"))
    widths = [get_width(result["estimates"]["tests"]["A"]["sensitivity"]) for result in (distinct, unknown, shared)]
    assert get_width(unknown["under_independence"]["tests"]["A"]["sensitivity"]) < widths[1]
    assert widths[0] < min(widths[1:])
    assert [(term["tests"], term["probability"]) for term in shared["selection"]["terms"][:2]] == [(["A", "B"], 1)] * 2


def test_childhood_tuberculosis_no_longer_makes_culture_a_perfect_test():
    """The authors give culture a sensitivity of 0.60 (0.46 to 0.76)."""
    priors = {"specificity": {"A": {"beta": [366, 1]}, "B": {"beta": [183, 1]}}}
    result = run_job(make_job(CHILDHOOD_TB, priors=priors), ["bacilli"] * 3 + ["imaging", "immunity"], target_ess=2000)
    assert result["estimates"]["tests"]["A"]["sensitivity"]["lower"] < 0.66
    assert result["under_independence"]["tests"]["A"]["sensitivity"]["lower"] > 0.8
    [diseased] = [term for term in result["model"]["dependence"] if term["class"] == "diseased"]
    assert (diseased["loadings"], "E" in diseased["tests"]) == ("signed", True)


def test_melioidosis_fits_keeps_its_classes_and_names_a_model_that_a_job_accepts():
    result = run_job(load_example("melioidosis"))
    assert make_response_schema(FitResult)().validate(result) == {}
    prevalence = result["estimates"]["prevalence"]["all"]
    assert prevalence["median"] == pytest.approx(0.616, abs=0.06)
    assert prevalence["lower"] < 0.616 < prevalence["upper"] < 0.92
    assert result["fit"]["p_value"] > 0.05
    [chosen] = [each for each in result["selection"]["candidates"] if each["chosen"]]
    assert chosen["model"] == result["model"]
    assert load_job(load_example("melioidosis") | {"model": result["model"]}).model == "random_effect"


def test_a_job_that_names_cmdstan_and_no_model_says_which_backend_ran():
    result = run_job(make_job(THREE_TESTS), backend="cmdstan")
    assert (result["provenance"]["backend"], get_severities(result)["backend_substituted"]) == ("numpy", "info")
    assert result["verdict"]["usable"]


def test_a_reversed_test_is_refused_before_averaging():
    job = load_example("melioidosis")
    job["data"] = [row | {"results": row["results"] | {"IHA": 1 - row["results"]["IHA"]}} for row in job["data"]]
    result = run_job(job)
    assert (result["selection"]["outcome"], get_severities(result)["reversed_test"]) == ("design_unusable", "error")


def simulate_unequal_accuracy(size, other_sensitivity):
    """No dependence can explain a test whose sensitivity differs in the second population."""
    rng = np.random.default_rng(2)
    first, _ = simulate_study([0.3], SENSITIVITY[:4], SPECIFICITY[:4], size, rng)
    second, _ = simulate_study([0.5], [other_sensitivity, *SENSITIVITY[1:4]], SPECIFICITY[:4], size, rng)
    parts = [first.dataset, second.dataset]
    population = np.repeat([0, 1], [len(part.counts) for part in parts])
    results, counts = np.concatenate([p.patterns for p in parts]), np.concatenate([p.counts for p in parts])
    dataset = Dataset.from_rows("ABCD", ["first", "second"], population, results, counts)
    return replace(first, dataset=dataset, priors=replace(first.priors, prevalence=first.priors.prevalence * 2))


def test_a_misfit_that_no_structure_explains_withholds_the_estimates():
    result = run_study(simulate_unequal_accuracy(1500, 0.4))
    assert get_severities(result)["poor_fit"] == "error"
    assert result["estimates"] is result["under_independence"] is None


def test_a_negligible_misfit_in_a_huge_study_is_only_a_warning():
    result = run_study(simulate_unequal_accuracy(10**7, 0.745))
    assert get_severities(result)["poor_fit"] == "warning"
    assert result["estimates"]["tests"]["A"]["sensitivity"]["median"] == pytest.approx(0.7475, abs=0.003)


def test_a_gross_misfit_of_two_tests_is_an_error():
    result = run_job(make_job("a:11=60 a:10=20 a:01=20 a:00=200 b:11=60 b:10=80 b:01=20 b:00=140"))
    assert (result["selection"]["outcome"], get_severities(result)["poor_fit"]) == ("dependence_untestable", "error")


def test_a_pair_that_independence_takes_for_perfect_keeps_the_truth_in_its_intervals():
    terms = (Covariance((0, 1), "diseased"), Covariance((0, 1), "healthy"))
    study, _ = simulate_study(
        [0.3], [0.75, 0.75, 0.85, 0.8], [0.9, 0.9, 0.95, 0.93], 800, np.random.default_rng(1),
        Structure("fixed_effect", terms), [0.165, 0.08],
    )  # fmt: skip
    result = run_study(study)
    assert result["estimates"]["tests"]["A"]["sensitivity"]["lower"] < 0.75
    assert result["under_independence"]["tests"]["A"]["sensitivity"]["lower"] > 0.85


def test_dependence_that_dominates_a_rare_disease_withholds_the_estimates():
    """Independence takes the effect among the healthy for the disease, so the bounds exclude the truth."""
    structure = Structure("random_effect", (RandomEffect((0, 1, 2, 3), "healthy"),))
    study, _ = simulate_study([0.01], SENSITIVITY, SPECIFICITY, 50_000, np.random.default_rng(1), structure, [1.5])
    result = run_study(study)
    assert result["selection"]["excluded_probability"] > 0.9
    assert get_severities(result)["model_sensitive"] == "error"
    assert result["estimates"] is None
