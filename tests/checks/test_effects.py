import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from benchmarks.heterogeneity import SCENARIOS, Scenario, draw_study, find_varying_accuracy
from goldless.checks.design.runner import check_design
from goldless.data.dataset import Dataset
from goldless.models.dependence import Covariance, Structure
from goldless.study import CovariateEffect, PopulationEffect, Priors, Study
from tests.checks.verdicts import find_design_findings, find_findings
from tests.support.fitting import (
    HUI_WALTER,
    THREE_TESTS,
    get_finding,
    get_severities,
    make_beta_prior,
    make_study,
    run_fit_job,
)

KNOWN_A = {"sensitivity": {"A": make_beta_prior(100, 12)}, "specificity": {"A": make_beta_prior(100, 6)}}
ON_PREVALENCE = CovariateEffect("prevalence", "x")
# The second population has the same accuracies, except for the specificity of test A.
CROSS_REACTION = (
    " ".join(f"a:{cell}" for cell in THREE_TESTS.split())
    + " b:000=220 b:100=105 b:010=18 b:110=19 b:001=23 b:101=29 b:011=33 b:111=51"
)


def simulate_study(covariates, effects, prevalence, *, sensitivity=0.85, test_count=3, population=0, seed=1):
    """`prevalence`, and the first test's `sensitivity`, may differ for each subject."""
    rng, size = np.random.default_rng(seed), len(next(iter(covariates.values())))
    sensitivities = np.full((size, test_count), 0.85)
    sensitivities[:, 0] = sensitivity
    is_diseased = rng.random(size) < prevalence
    results = rng.random(sensitivities.shape) < np.where(is_diseased[:, None], sensitivities, 0.07)
    populations = [str(k) for k in range(np.max(population) + 1)]
    dataset = Dataset.from_rows("ABCDE"[:test_count], populations, population, results, covariates=covariates)
    return Study(dataset, Priors.make_default(test_count, len(populations)), effects=tuple(effects))


def draw_normal(size, seed=0):
    return np.random.default_rng(seed).standard_normal(size)


def make_population_effects(test, **options):
    return [{"on": on, "test": test, "by": "population", **options} for on in ("sensitivity", "specificity")]


@pytest.mark.parametrize(("location", "unit"), [(0, 1), (2020, 5), (0, 1e6), (0, 1e-6)])
def test_a_covariate_of_the_prevalence_identifies_two_tests_in_any_units(location, unit):
    x = draw_normal(600)
    study = simulate_study({"x": location + unit * x}, [ON_PREVALENCE], expit(1.5 * x), test_count=2)
    report = check_design(study)
    assert (report.identifiability.parameters, report.identifiability.rank) == (6, 6)
    assert [finding.code for finding in report.findings] == ["dependence_untestable"]


def test_a_covariate_that_does_not_change_the_prevalence_does_not_identify_two_tests():
    study = simulate_study({"x": draw_normal(600)}, [ON_PREVALENCE], 0.4, test_count=2)
    assert find_design_findings(study)["similar_prevalences"].severity == "error"


def test_one_test_is_identified_only_by_the_logistic_form():
    x = draw_normal(600)
    assert "shape_driven" in find_design_findings(simulate_study({"x": x}, [ON_PREVALENCE], expit(2 * x), test_count=1))


def test_separate_accuracies_need_priors_on_the_other_test():
    effects = make_population_effects("B")
    identifiability = check_design(make_study(HUI_WALTER, effects=effects)).identifiability
    assert (identifiability.parameters, identifiability.rank, identifiability.identified) == (8, 6, False)
    assert "sensitivity[A] and specificity[A]" in identifiability.remedies[0]
    assert identifiability.remedies[-1].startswith("Remove `effects`")
    assert check_design(make_study(HUI_WALTER, effects=effects, priors=KNOWN_A)).identifiability.identified


def test_an_accuracy_in_a_population_without_the_test_is_no_parameter():
    cells = f"{CROSS_REACTION} c:00.=90 c:11.=30 c:10.=9 c:01.=8"
    identifiability = check_design(make_study(cells, effects=make_population_effects("C"))).identifiability
    assert (identifiability.parameters, identifiability.rank) == (11, 11)


def test_a_hierarchy_identifies_only_what_equal_accuracies_would():
    effects = make_population_effects("B", hierarchical=True)
    findings = find_design_findings(make_study(HUI_WALTER, effects=effects))
    assert set(findings) == {"prior_driven", "few_populations", "dependence_untestable"}
    assert findings["few_populations"].parameters == ("sensitivity_sd[B]", "specificity_sd[B]")
    assert findings["few_populations"].fields == ("/effects/0", "/effects/1")
    reflex = "a:0.=200 a:10=15 a:11=40 b:0.=100 b:10=25 b:11=140"
    assert "sensitivity[B]" in find_design_findings(make_study(reflex, effects=effects))["not_identified"].parameters


def test_pooling_identifies_a_covariate_of_whole_herds():
    herd = np.repeat(np.arange(20), 30)
    covariates = {"x": np.where(herd % 2, "dairy", "beef")}
    study = simulate_study(covariates, [ON_PREVALENCE], 0.2 + 0.3 * (herd % 2), population=herd)
    assert find_design_findings(study) == {}


def test_a_rare_level_and_nearly_collinear_covariates_are_named():
    x = draw_normal(400)
    covariates = {"x": x, "y": x + 0.1 * draw_normal(400, 1), "site": np.array(["north"] * 397 + ["south"] * 3)}
    effects = [CovariateEffect("prevalence", name) for name in covariates]
    findings = find_design_findings(replace(simulate_study(covariates, effects, expit(x)), dropped_subjects=25))
    assert set(findings) == {"collinear_covariates", "sparse_covariate", "missing_covariates"}
    assert findings["collinear_covariates"].fields == ("/effects/0", "/effects/1")
    assert "site is south in 3 tested subjects" in findings["sparse_covariate"].message
    assert findings["missing_covariates"].message.startswith("25 of 425 subjects")


def test_a_sound_study_of_individual_rows_has_no_finding():
    x, group = draw_normal(600), np.resize(["a", "b"], 600)
    effects = [ON_PREVALENCE, CovariateEffect("sensitivity", "group", "A")]
    study = simulate_study({"x": x, "group": group}, effects, expit(x), sensitivity=np.where(group == "a", 0.8, 0.5))
    assert find_findings(study) == {}


@pytest.mark.parametrize("on", ["prevalence", "sensitivity"])
def test_a_curved_effect_is_named(on):
    x = draw_normal(800)
    curve, effect = expit(1.5 - 1.5 * x**2), CovariateEffect(on, "x", None if on == "prevalence" else "A")
    options = {"prevalence": 0.5} | {on: curve}
    assert find_findings(simulate_study({"x": x}, [effect], **options))["nonlinear_effect"].fields == ("/effects/0",)


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_with_no_disease_is_separated_even_as_the_reference(level):
    x = np.resize(["a", "b", "c"], 450)
    finding = find_findings(simulate_study({"x": x}, [ON_PREVALENCE], 0.5 * (x != level)))["separation"]
    assert f"the effect of x = {level} on the prevalence:" in finding.message


def test_a_number_that_decides_the_disease_is_separated():
    x = draw_normal(200)
    assert "separation" in find_findings(simulate_study({"x": x}, [ON_PREVALENCE], x > 0.3))


@pytest.mark.parametrize("test_count", [3, 5])
def test_dependence_is_found_among_individual_rows(test_count):
    x = draw_normal(1200)
    study = simulate_study({"x": x}, [ON_PREVALENCE], expit(2 * x), test_count=test_count)
    dataset = study.dataset
    results = dataset.cell_results
    is_copied = np.random.default_rng(2).random(len(results)) < 0.7
    results[is_copied, 1] = results[is_copied, 0]
    dataset = Dataset.from_rows(dataset.tests, dataset.populations, 0, results, covariates=dataset.covariates)
    assert "poor_fit" in find_findings(replace(study, dataset=dataset))


def test_the_suggested_entry_removes_the_finding_of_a_varying_accuracy():
    finding = get_finding(run_fit_job(CROSS_REACTION), "accuracy_varies")
    entry = {"on": "specificity", "test": "A", "by": "population", "hierarchical": False}
    assert (finding["severity"], finding["parameters"]) == ("warning", ["specificity[A]"])
    assert finding["suggested_effects"] == [entry]
    assert finding["message"].endswith(f"`{json.dumps(entry)}`.")
    assert get_severities(run_fit_job(CROSS_REACTION, effects=[entry])) == {}


def test_a_varying_accuracy_withholds_the_default_model():
    assert find_varying_accuracy(replace(make_study(CROSS_REACTION), is_default_model=True)).severity == "error"


def test_many_herds_get_a_hierarchical_entry():
    study = draw_study(Scenario(4, 40, 80), "specificity", np.random.default_rng(1))
    [entry] = find_varying_accuracy(study).suggested_effects
    assert PopulationEffect(entry.on, entry.test, entry.hierarchical) == PopulationEffect("specificity", "D", True)


@pytest.mark.parametrize("name", ["3 tests, 2 x 500", "2 tests, 5 x 300", "3 tests, 3 x 400, reflex"])
def test_constant_accuracies_raise_no_alarm(name):
    rng = np.random.default_rng(1)
    assert not any(find_varying_accuracy(draw_study(SCENARIOS[name], None, rng)) for _ in range(8))


def test_a_pattern_too_rare_to_occur_raises_no_alarm():
    # Branscum, Gardner and Johnson 2005: trout, of which none is positive on microscopy alone.
    priors = {
        "prevalence": {"a": make_beta_prior(1.27, 9.65) | {"zero_probability": 0.05}, "b": make_beta_prior(1.73, 2.71)},
        "sensitivity": {"A": make_beta_prior(2.82, 2.49), "B": make_beta_prior(8.29, 1.81)},
        "specificity": {"A": make_beta_prior(15.7, 1.3), "B": make_beta_prior(10.69, 2.71)},
    }
    assert "accuracy_varies" not in find_findings(make_study("a:00=129 a:01=3 b:00=3 b:01=24 b:11=3", priors=priors))


def test_a_covariance_does_not_make_a_bounded_effect_seem_separated():
    days = np.resize([2.0, 5, 9, 14], 1500)
    effects = [CovariateEffect("sensitivity", "days", "A")]
    study = simulate_study({"days": days}, effects, 0.4, sensitivity=expit(2.6 - 0.15 * days), test_count=4)
    study = replace(study, structure=Structure("fixed_effect", (Covariance((0, 1), "diseased", positive=True),)))
    assert "separation" not in find_findings(study)


def test_a_test_that_fails_only_at_the_reference_of_a_covariate_is_not_reversed():
    days = np.resize(np.arange(20.0), 2000)
    effects = [CovariateEffect("sensitivity", "days", "A", reference=0)]
    study = simulate_study({"days": days}, effects, 0.5, sensitivity=expit(0.6 * days - 5), test_count=4)
    assert "reversed_test" not in find_findings(study)
