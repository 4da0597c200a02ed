from dataclasses import replace

import numpy as np
import pytest

from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.findings import is_usable
from goldless.checks.posterior.multiple_modes import check_mode_masses
from goldless.checks.posterior.runner import check_posterior, check_usability
from goldless.geometry.modes import ModeMass
from goldless.study import SamplerSettings
from tests.support.fitting import (
    HUI_WALTER,
    PREGNANCY,
    THREE_TESTS,
    get_finding,
    get_severities,
    make_beta_prior,
    make_fixed_prior,
    make_sample,
    make_study,
    run_fit_job,
)

SETTINGS = SamplerSettings(seed=1, backend="numpy", target_ess=1000)
PERFECT = {"sensitivity": {"A": make_fixed_prior(1)}, "specificity": {"A": make_fixed_prior(1)}}
# Tests A and B detect one condition, and C and D another that is just as common: either can be "the disease".
AGREEING = {"00": 10, "11": 6, "01": 1, "10": 1}
TWO_CONDITIONS = " ".join(f"{ab}{cd}={m * n}" for ab, m in AGREEING.items() for cd, n in AGREEING.items())


def find_severities(study, sample, settings=SETTINGS):
    return {finding.code: finding.severity for finding in check_posterior(study, sample, settings).findings}


@pytest.fixture(scope="module")
def hui_walter():
    study = make_study(HUI_WALTER)
    return study, sample_posterior(study, SETTINGS)


def test_a_sound_study_has_no_warning(hui_walter):
    assert find_severities(*hui_walter) == {"dependence_untestable": "info"}


@pytest.mark.parametrize(("fraction", "severity"), [(0.0005, "info"), (0.01, "warning"), (0.1, "error")])
def test_the_severity_of_divergences_depends_on_their_fraction(hui_walter, fraction, severity):
    study, sample = hui_walter
    sample = make_sample(study, np.tile(sample.theta, 2), divergences=round(2 * fraction * sample.theta.shape[1]))
    assert find_severities(study, sample)["divergences"] == severity


def test_a_converged_run_below_its_target_ess_is_usable(hui_walter):
    assert find_severities(*hui_walter, replace(SETTINGS, target_ess=100_000))["below_target_ess"] == "warning"


def test_a_shifted_chain_is_reported_with_its_parameter(hui_walter):
    study, sample = hui_walter
    theta = sample.theta.copy()
    theta[1, ::4] += 0.02
    [finding] = [
        f for f in check_posterior(study, make_sample(study, theta), SETTINGS).findings if f.severity == "error"
    ]
    assert (finding.code, finding.parameters) == ("not_converged", ("prevalence[b]",))


def test_four_draws_have_not_converged():
    assert get_severities(run_fit_job(HUI_WALTER, sampler={"draws": 4}))["not_converged"] == "error"


def test_a_reversed_test_is_named():
    result = run_fit_job("001=304 101=21 011=24 111=13 000=30 100=22 010=34 110=50")
    assert not result["verdict"]["usable"]
    assert get_finding(result, "reversed_test")["parameters"] == ["sensitivity[C]", "specificity[C]"]


def test_two_equally_accurate_tests_with_one_reversed_have_ambiguous_labels():
    result = run_fit_job("a:10=60 a:11=20 a:00=20 a:01=200 b:10=200 b:11=20 b:00=20 b:01=60")
    assert "contradict" in get_finding(result, "reversed_test")["message"]
    assert not result["verdict"]["usable"]


@pytest.mark.parametrize(
    ("cells", "code"),
    [("a:1=10 a:0=90 b:1=97 b:0=3", "reversed_test"), ("a:1=50 a:0=50 b:1=52 b:0=48", "no_latent_classes")],
)
def test_known_prevalences_distinguish_a_reversed_test_from_an_uninformative_one(cells, code):
    result = run_fit_job(cells, priors={"prevalence": {"a": make_fixed_prior(1), "b": make_fixed_prior(0)}})
    assert [each for each, severity in get_severities(result).items() if severity == "error"] == [code]


def test_an_uninformative_test_among_accurate_ones_is_not_reported_as_reversed():
    cells = " ".join(cell.replace("=", f"{result}=") for cell in THREE_TESTS.split() for result in "01")
    assert get_severities(run_fit_job(cells)) == {}


def test_priors_that_allow_a_single_test_to_be_uninformative_give_no_latent_classes():
    priors = {"sensitivity": {"A": make_beta_prior(20, 20)}, "specificity": {"A": make_beta_prior(22, 18)}}
    assert get_severities(run_fit_job("1=50 0=50", priors=priors))["no_latent_classes"] == "error"


@pytest.fixture(scope="module")
def two_modes():
    study = make_study(TWO_CONDITIONS)
    theta = sample_posterior(study, SETTINGS).theta
    first = theta[:, theta[1] > theta[3]]
    # The table is symmetric, so one mode's draws give the other's.
    return study, first, first[[0, 3, 4, 1, 2, 7, 8, 5, 6]]


def test_draws_from_only_one_of_two_modes_are_an_error(two_modes):
    study, first, _ = two_modes
    shuffled = np.random.default_rng(1).permutation(first, axis=1)
    sample, design = make_sample(study, shuffled), check_design(study)
    findings = [
        each for seed in range(20) for each in check_usability(study, sample, replace(SETTINGS, seed=seed), design)
    ]
    assert [each.severity for each in findings if each.code == "multiple_modes"] == ["error"] * 20


def test_two_modes_in_the_right_proportion_are_a_warning(two_modes):
    study, *modes = two_modes
    shuffled = np.random.default_rng(1).permutation(np.concatenate(modes, axis=1), axis=1)
    assert find_severities(study, make_sample(study, shuffled))["multiple_modes"] == "warning"


@pytest.mark.parametrize(("expected", "sampled", "severity"), [(0.04, 0.001, "error"), (0.001, 0.04, "warning")])
def test_a_small_mode_is_an_error_only_if_it_was_undersampled(two_modes, expected, sampled, severity):
    study, first, second = two_modes
    masses = [ModeMass(first[:, 0], 1 - expected, 1 - sampled), ModeMass(second[:, 0], expected, sampled)]
    assert [finding.severity for finding in check_mode_masses(study, masses)] == [severity]


@pytest.mark.parametrize(("weight", "is_driven"), [(50, False), (800, True)])
def test_power_scaling_gives_a_beta_prior_its_share(weight, is_driven):
    priors = {**PERFECT, "prevalence": {"all": make_beta_prior(0.3 * weight, 0.7 * weight)}}
    result = run_fit_job("1=60 0=140", priors=priors, sampler={"target_ess": 4000})
    influence = result["estimates"]["prior_influence"]["prevalence[all]"]
    assert influence["prior_share"] == pytest.approx(weight / (weight + 200), abs=0.12)
    assert influence["prior_driven"] is is_driven
    assert ("prior_driven" in get_severities(result)) is is_driven


def test_the_shift_is_that_of_a_prior_with_twice_the_weight():
    def compute_mean(power):
        return (power * 19 + 1 + 100) / (power * 98 + 2 + 200)

    result = run_fit_job("1=100 0=100", priors={**PERFECT, "prevalence": {"all": make_beta_prior(20, 80)}})
    estimates = result["estimates"]
    expected = (compute_mean(2**0.5) - compute_mean(2**-0.5)) / estimates["prevalence"]["all"]["sd"]
    assert estimates["prior_influence"]["prevalence[all]"]["shift"] == pytest.approx(expected, rel=0.15)
    assert get_severities(result)["prior_driven"] == "warning"


def test_a_parameter_with_no_data_is_prior_driven_under_a_flat_prior():
    result = run_fit_job("00=200 01=9", priors={**PERFECT, "default": make_beta_prior(1, 1)})
    assert get_finding(result, "prior_driven")["parameters"] == ["sensitivity[B]"]


def test_an_estimate_at_its_bound_is_not_prior_driven():
    study = replace(make_study("000=200 111=100"), acknowledged=frozenset({"identical_tests"}))
    assert set(find_severities(study, sample_posterior(study, SETTINGS))) == {
        "identical_tests",
        "dependence_untestable",
    }


def test_each_code_appears_once():
    priors = {"sensitivity": {"A": make_beta_prior(1000, 50)}, "specificity": {"A": make_beta_prior(1000, 20)}}
    codes = [finding["code"] for finding in run_fit_job(PREGNANCY, priors=priors)["verdict"]["findings"]]
    assert codes == ["prior_driven", "dependence_untestable"]


def test_discarded_inits_are_a_warning(hui_walter):
    study, sample = hui_walter
    assert find_severities(study, replace(sample, discarded_inits=True))["inits_discarded"] == "warning"


def test_a_divergence_message_gives_the_count_and_the_limit(hui_walter):
    study, sample = hui_walter
    findings = check_posterior(study, make_sample(study, np.tile(sample.theta, 9)[:, :4000], 120), SETTINGS).findings
    [message] = [finding.message for finding in findings if finding.code == "divergences"]
    assert message.startswith("120 of 4,000 transitions diverged (3.0%; the limit is 2%)")


@pytest.mark.parametrize(("is_default_model", "severity"), [(False, "warning"), (True, "error")])
def test_a_clear_misfit_is_an_error_only_for_the_default_model(is_default_model, severity):
    cells = "a:00=400 a:11=60 a:10=10 a:01=10 b:00=150 b:11=300 b:10=20 b:01=20 c:00=200 c:11=150 c:10=120 c:01=5"
    study = replace(make_study(cells), is_default_model=is_default_model)
    sample = sample_posterior(study, SETTINGS)
    assert find_severities(study, sample)["poor_fit"] == severity
    assert is_usable(check_usability(study, sample, SETTINGS, check_design(study))) is not is_default_model


def test_a_clear_but_negligible_misfit_is_a_warning_for_the_default_model():
    a, b = "a:00=4e6 a:11=6e5 a:10=1e5 a:01=1e5", "b:00=15e5 b:11=3e6 b:10=2e5 b:01=2e5"
    study = replace(make_study(f"{a} {b} c:00=55e5 c:11=36e5 c:10=305e3 c:01=295e3"), is_default_model=True)
    report = check_posterior(study, sample_posterior(study, SETTINGS), SETTINGS)
    assert report.predictive.p_value < 0.002
    assert [finding.severity for finding in report.findings if finding.code == "poor_fit"] == ["warning"]


def test_a_substituted_backend_is_reported_for_a_named_model(hui_walter):
    assert find_severities(*hui_walter, replace(SETTINGS, backend="cmdstan"))["backend_substituted"] == "info"
