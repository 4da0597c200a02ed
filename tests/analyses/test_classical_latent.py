"""Maximum likelihood and the posterior mode."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.stats import beta

from goldless.analyses.classical.bootstrap import resample_counts
from goldless.examples import load_example
from goldless.geometry.mle import maximize_likelihood
from goldless.schemas.job import load_job
from tests.support.analyses import (
    compute_expected_counts,
    get_accuracies,
    get_finding,
    get_severities,
    make_data,
    run_classical_job,
    run_job,
)

# Rindskopf and Rindskopf 1986.
MYOCARDIAL = make_data(
    ["Q_wave", "history", "LDH", "CPK"],
    all={
        "++++": 24, "-+++": 5, "+-++": 4, "--++": 3, "++-+": 3, "-+-+": 5, "+--+": 2, "---+": 7, "--+-": 1,
        "-+--": 7, "----": 33,
    },
)  # fmt: skip
# Joseph, Gyorkos and Coupal 1995.
STRONGYLOIDES = make_data(["stool", "serology"], all={"++": 38, "+-": 2, "-+": 87, "--": 35})
STRONGYLOIDES_PRIORS = {
    "sensitivity": {"stool": {"beta": [4.44, 13.31]}, "serology": {"beta": [21.96, 5.49]}},
    "specificity": {"stool": {"beta": [71.25, 3.75]}, "serology": {"beta": [4.1, 1.76]}},
}
SENSITIVITY, SPECIFICITY = [0.9, 0.8, 0.7, 0.85], [0.95, 0.9, 0.98, 0.85]
FOUR_TESTS = compute_expected_counts(0.3, SENSITIVITY, SPECIFICITY, 1000)


def load_example_data(name):
    return {key: load_example(name)[key] for key in ("tests", "data")}


def make_study(table, **options):
    return load_job({"analysis": "classical", **table, **options}).request.study


def get_estimates(method):
    prevalences = [each["estimate"] for each in method["prevalence"].values()]
    return [*prevalences, *get_accuracies(method, "sensitivity"), *get_accuracies(method, "specificity")]


def test_the_myocardial_data_give_the_published_estimates():
    result = run_classical_job(MYOCARDIAL, "latent_class")
    method = result["methods"]["latent_class"]
    assert result["verdict"]["usable"]
    assert get_estimates(method) == approx([0.4578, 0.7668, 0.7914, 0.8279, 1, 1, 0.8049, 0.9731, 0.8044], abs=2e-4)
    fit = method["fit"]
    assert fit["residual_degrees_of_freedom"] == 6
    counts = np.array([row["count"] for row in MYOCARDIAL["data"]])
    assert fit["g_squared"] == approx(2 * (counts @ np.log(counts / 94) - fit["log_likelihood"]))
    assert fit["bic"] - fit["aic"] == approx(9 * (np.log(94) - 2))


def test_two_populations_give_the_estimates_of_hui_and_walter():
    method = run_classical_job(load_example_data("hui-walter"), "latent_class")["methods"]["latent_class"]
    assert get_estimates(method) == approx([0.0268, 0.7168, 0.9661, 0.9688, 0.9933, 0.9841], abs=1e-4)
    assert method["fit"]["g_squared"] == approx(0, abs=1e-6)
    assert method["fit"]["p_value"] is None


def test_melioidosis_has_the_published_aic_and_does_not_fit():
    result = run_classical_job(
        load_example_data("melioidosis"), "map", priors={"specificity": {"culture": {"fixed": 1}}}
    )
    assert result["methods"]["map"]["fit"]["aic"] == approx(233.7, abs=0.1)
    assert get_severities(result)["poor_fit"] == "warning"


def test_an_estimate_on_the_boundary_has_a_nonzero_interval():
    result = run_classical_job(MYOCARDIAL, "latent_class")
    tests = result["methods"]["latent_class"]["tests"]
    assert get_finding(result, "boundary_estimate")["parameters"] == ["sensitivity[CPK]", "specificity[Q_wave]"]
    assert tests["CPK"]["sensitivity"]["lower"] == approx(0.025 ** (1 / (94 * 0.4578)), abs=1e-3)
    for test in tests.values():
        for figure in (test["sensitivity"], test["specificity"], test["ppv"]["all"], test["npv"]["all"]):
            assert figure.keys() == {"estimate", "lower", "upper"}
            assert figure["lower"] < figure["estimate"] <= figure["upper"]


def test_missing_results_are_used():
    # Nobody has all four results, so dropping incomplete subjects would leave none.
    counts = {}
    for pattern, count in compute_expected_counts(0.3, SENSITIVITY, SPECIFICITY, 10**6).items():
        for j in range(4):
            masked = f"{pattern[:j]}?{pattern[j + 1 :]}"
            counts[masked] = counts.get(masked, 0) + count
    method = run_classical_job(make_data("ABCD", all=counts), "latent_class")["methods"]["latent_class"]
    assert get_estimates(method) == approx([0.3, *SENSITIVITY, *SPECIFICITY], abs=1e-4)


def test_a_tie_breaker_is_not_reported_as_a_reversed_test_or_a_poor_fit():
    counts = {}
    for pattern, count in compute_expected_counts(0.4, [0.95, 0.6, 0.9], [0.99, 0.8, 0.95], 20_000).items():
        seen = pattern if pattern[0] != pattern[1] else f"{pattern[:2]}?"
        counts[seen] = counts.get(seen, 0) + count
    result = run_classical_job(make_data("ABC", all=counts), "majority")
    assert get_severities(result) == {"selective_testing": "warning"}


def test_the_mode_under_proper_priors_matches_a_general_optimizer():
    method = run_classical_job(STRONGYLOIDES, "map", priors=STRONGYLOIDES_PRIORS, resamples=1000)["methods"]["map"]
    likelihood = make_study(STRONGYLOIDES).likelihood
    shapes = np.array([[1, 1], [4.44, 13.31], [21.96, 5.49], [71.25, 3.75], [4.1, 1.76]]).T
    found = minimize(
        lambda x: -likelihood.compute_log_likelihood(x[:, None])[0] - beta.logpdf(x, *shapes).sum(),
        [0.7, 0.3, 0.8, 0.9, 0.7],
        bounds=[(0.01, 0.999)] * 5,
        tol=1e-13,
    )
    assert get_estimates(method) == approx(found.x, abs=1e-4)
    # The published credible interval is 0.52 to 0.91: the priors' own uncertainty must show.
    prevalence = method["prevalence"]["all"]
    assert prevalence["upper"] - prevalence["lower"] > 0.25


def test_the_mode_under_the_default_prior_is_the_maximum_likelihood_with_a_finding():
    result = run_classical_job(MYOCARDIAL, "latent_class", "map")
    assert get_estimates(result["methods"]["map"]) == approx(get_estimates(result["methods"]["latent_class"]))
    assert get_severities(result)["priors_adjusted"] == "info"
    assert result["methods"]["map"]["priors"]["prevalence"] == {"all": {"beta": [1, 1]}}


def test_the_mode_honours_fixed_values_and_ranges_and_maximum_likelihood_does_not():
    priors = {"specificity": {"C": {"fixed": 1}}, "sensitivity": {"A": {"range": [0.5, 0.7]}}}
    methods = run_classical_job(make_data("ABCD", all=FOUR_TESTS), "map", "latent_class", priors=priors)["methods"]
    certain = {"estimate": 1, "lower": 1, "upper": 1, "fixed": True}
    assert methods["map"]["tests"]["C"]["specificity"] == methods["map"]["tests"]["C"]["ppv"]["all"] == certain
    assert methods["map"]["tests"]["A"]["sensitivity"]["estimate"] == 0.7
    assert methods["map"]["fit"]["parameters"] == 8
    assert get_accuracies(methods["latent_class"], "sensitivity") == approx(SENSITIVITY, abs=0.01)
    assert "priors_unused" in get_severities(
        run_classical_job(make_data("ABCD", all=FOUR_TESTS), "latent_class", priors=priors)
    )


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (STRONGYLOIDES, "not_identified"),
        (
            make_data("ABC", all=compute_expected_counts(0.3, [0.4, 0.5, 0.6], [0.6, 0.5, 0.4], 500)),
            "no_latent_classes",
        ),
        (make_data("ABC", all=compute_expected_counts(0.3, [0.9, 0.8, 0.5], [0.9, 0.9, 0.5], 500)), "not_identified"),
        (make_data("ABC", all=compute_expected_counts(0.3, [0.9, 0.8, 0], [0.9, 0.9, 1], 500)), "not_identified"),
        (
            make_data(
                "AB", north={"++": 60, "+-": 20, "-+": 15, "--": 205}, south={"++": 62, "+-": 18, "-+": 16, "--": 204}
            ),
            "similar_prevalences",
        ),
    ],
)
def test_a_design_that_cannot_give_estimates_gives_none(table, code):
    result = run_classical_job(table, "latent_class", "map")
    assert get_severities(result)[code] == "error"
    assert result["methods"] == {"latent_class": None, "map": None}
    assert result["unreliable_methods"] == {}
    assert result["agreement"]


def test_flat_ranges_give_no_unique_mode():
    narrow = {"stool": {"beta": [1, 1], "range": [0.2, 0.4]}}, {"stool": {"beta": [1, 1], "range": [0.9, 1]}}
    result = run_classical_job(
        STRONGYLOIDES, "map", priors=dict(zip(("sensitivity", "specificity"), narrow, strict=True))
    )
    assert get_severities(result)["not_identified"] == "error"
    assert result["methods"]["map"] is None


def test_one_method_failing_does_not_withhold_another():
    result = run_classical_job(STRONGYLOIDES, "latent_class", "reference", reference="stool")
    assert not result["verdict"]["usable"]
    assert result["methods"]["latent_class"] is None
    assert result["methods"]["reference"]["prevalence"]["all"]["estimate"] == 40 / 162


@pytest.mark.parametrize("resamples", [0, 200])
def test_a_reversed_test_is_named_and_every_method_is_withheld(resamples):
    table = make_data("ABCD", all=compute_expected_counts(0.3, [0.9, 0.05, 0.7, 0.85], [0.95, 0.02, 0.98, 0.85], 500))
    result = run_classical_job(table, "latent_class", "majority", "reference", reference="A", resamples=resamples)
    reversals = [each for each in result["verdict"]["findings"] if each["code"] == "reversed_test"]
    assert [each["parameters"] for each in reversals] == [["sensitivity[B]", "specificity[B]"]]
    assert set(result["methods"].values()) == {None}
    assert result["unreliable_methods"].keys() == result["methods"].keys()


def test_two_tests_that_disagree_are_both_reported_as_reversed():
    low, high = (compute_expected_counts(prevalence, [0.9, 0.1], [0.95, 0.1], 400) for prevalence in (0.1, 0.6))
    result = run_classical_job(make_data("AB", low=low, high=high), "latent_class")
    assert len(get_finding(result, "reversed_test")["parameters"]) == 4
    assert result["methods"]["latent_class"] is None


def test_many_tiny_populations_are_not_given_biased_accuracies():
    rng = np.random.default_rng(0)
    results = rng.random((600, 3)) < np.where(rng.random(600) < 0.3, 0.7, 0.05)[:, None]
    rows = [{"results": dict(zip("ABC", row, strict=True))} for row in results.tolist()]

    def run_with_herd_size(size):
        herds = [{**row, "population": f"herd {index // size}"} for index, row in enumerate(rows)]
        return run_classical_job({"tests": list("ABC"), "data": herds}, "latent_class", resamples=20)

    tiny, large = run_with_herd_size(2), run_with_herd_size(50)
    assert get_severities(tiny)["small_populations"] == "error" and tiny["methods"]["latent_class"] is None
    assert np.mean(get_accuracies(tiny["unreliable_methods"]["latent_class"], "sensitivity")) < 0.63
    assert np.mean(get_accuracies(large["methods"]["latent_class"], "sensitivity")) == approx(0.7, abs=0.04)


def test_no_resample_is_label_switched():
    table = make_data("ABC", all=compute_expected_counts(0.5, [0.8] * 3, [0.8] * 3, 150))
    method = run_classical_job(table, "latent_class", resamples=2000, level=0.999)["methods"]["latent_class"]
    assert min(get_accuracies(method, "sensitivity", "lower") + get_accuracies(method, "specificity", "lower")) > 0.45


def test_resamples_without_a_diseased_subject_are_counted():
    result = run_classical_job(make_data("ABC", all={"+++": 3, "---": 300}), "latent_class", resamples=1000)
    assert result["methods"]["latent_class"]["bootstrap"]["failed"] == approx(1000 * np.exp(-3), abs=25)
    assert get_severities(result)["bootstrap_failures"] == "warning"


def test_resamples_keep_the_size_of_each_population():
    table = make_study(
        make_data("AB", x={"++": 5, "--": 7}, y={"+-": 1}, z={"++": 30, "-?": 10}, w={"++": 1, "+-": 2, "--": 3})
    ).dataset
    counts = np.concatenate(list(resample_counts(table, 20_000, np.random.default_rng(0))), axis=1)
    assert counts.shape[1] == 20_000
    for population, size in enumerate(table.population_sizes):
        assert set(counts[table.cell_population == population].sum(axis=0)) == {size}
    assert counts.mean(axis=1) == approx(table.counts, abs=0.1)


def test_a_seeded_method_is_independent_of_the_other_methods():
    alone = run_classical_job(MYOCARDIAL, "latent_class")["methods"]["latent_class"]
    assert run_classical_job(MYOCARDIAL, "map", "majority", "latent_class")["methods"]["latent_class"] == alone
    job = {
        "analysis": "classical",
        **MYOCARDIAL,
        "methods": ["latent_class"],
        "bootstrap": {"resamples": 200, "seed": 2},
    }
    assert run_job(job)["methods"]["latent_class"] != alone


def test_progress_is_monotonic():
    reports = []
    run_job(load_example("classical"), lambda fraction, stage: reports.append(fraction))
    assert reports == sorted(reports) and len(set(reports)) > 2 and reports[-1] == 1


def test_thirty_tests_are_fitted_without_listing_their_patterns():
    rng = np.random.default_rng(3)
    diseased = rng.random(400) < 0.4
    results = rng.random((400, 30)) < np.where(diseased, 0.8, 0.1)[:, None]
    tests = [f"T{j}" for j in range(30)]
    table = {"tests": tests, "data": [{"results": dict(zip(tests, row, strict=True))} for row in results.tolist()]}
    result = run_classical_job(table, "latent_class", resamples=20)
    assert get_severities(result) == {}
    sensitivities = get_accuracies(result["methods"]["latent_class"], "sensitivity")
    assert sensitivities == approx(results[diseased].mean(axis=0), abs=1e-4)


@st.composite
def draw_small_dataset(draw):
    tests = draw(st.integers(1, 4))
    counts = st.dictionaries(st.text("+-+-?", min_size=tests, max_size=tests), st.integers(1, 300), min_size=1)
    populations = {
        f"p{k}": {"+" * tests: draw(st.integers(1, 400)), "-" * tests: draw(st.integers(0, 900)), **draw(counts)}
        for k in range(draw(st.integers(1, 3)))
    }
    return make_data("ABCD"[:tests], **populations)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(draw_small_dataset())
def test_any_dataset_gives_a_verdict_and_em_finds_the_global_maximum(table):
    composites = ("majority", "any_positive") if len(table["tests"]) > 1 else ()
    result = run_classical_job(table, "latent_class", "reference", *composites, reference="A", resamples=20)
    assert result["verdict"]["usable"] == all(result["methods"].values())
    if method := result["methods"]["latent_class"] or result["unreliable_methods"].get("latent_class"):
        other = maximize_likelihood(make_study(table), np.random.default_rng(0))
        assert method["fit"]["log_likelihood"] >= other.log_likelihood - 1e-4
