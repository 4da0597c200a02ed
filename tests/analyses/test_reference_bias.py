"""The apparent accuracy of a test against an imperfect reference."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import multivariate_normal, norm

from goldless.analyses.reference_bias import compute_reference_bias
from goldless.data.patterns import enumerate_patterns
from goldless.models.classes import CLASSES
from goldless.models.dependence.class_model import ClassModel
from goldless.results.reference_bias import ReferenceBiasAnswer
from goldless.results.serialization import dump_result
from goldless.schemas.requests.reference_bias import load_reference_bias
from goldless.schemas.responses import make_response_schema
from tests.support.validation import get_validation_errors


def make_test(sensitivity, specificity, **more):
    return {"sensitivity": sensitivity, "specificity": specificity, **more}


# Dendukuri et al. 2018.
DENDUKURI = {
    "prevalence": 0.1,
    "components": [make_test(0.7, 0.98)] * 3,
    "rule": "any_positive",
    "test": make_test(0.9, 0.98),
}


def compute_bias(**changes):
    result = dump_result(compute_reference_bias(load_reference_bias({**DENDUKURI, **changes})))
    assert make_response_schema(ReferenceBiasAnswer)().validate(json.loads(json.dumps(result, allow_nan=False))) == {}
    return result


def test_apparent_sensitivity_follows_prevalence_as_published():
    result = compute_bias(prevalences=[0.05, 0.1, 0.3])
    assert [row["apparent"]["sensitivity"] for row in result["by_prevalence"]] == approx([0.43, 0.59, 0.79], abs=0.005)
    assert result["apparent"] == result["by_prevalence"][1]["apparent"]
    assert result["bias"]["sensitivity"] == approx(0.59 - 0.9, abs=0.005)


def test_the_answer_repeats_the_rule_the_tests_and_their_dependence():
    components = [make_test(0.7, 0.98, name="culture"), make_test(0.6, 0.99)]
    dependence = [
        {"tests": ["culture", "test"], "class": "healthy", "loadings": {"culture": 1, "test": 2}},
        {"tests": ["culture", "component 2"], "class": "diseased", "loading": 0.5},
    ]
    result = compute_bias(components=components, rule="majority", tie="negative", dependence=dependence)
    assert [result[key] for key in ("prevalence", "rule", "tie", "positives_needed")] == [
        0.1,
        "majority",
        "negative",
        2,
    ]
    assert result["components"] == [components[0], make_test(0.6, 0.99, name="component 2")]
    assert result["test"] == make_test(0.9, 0.98, name="test")
    assert [term["loadings"] for term in result["dependence"]] == [
        {"culture": 1, "test": 2},
        {"culture": 0.5, "component 2": 0.5},
    ]


def test_more_components_find_more_cases_and_misclassify_more_subjects():
    rows = compute_bias()["by_components"]
    assert [round(100 - row["misclassified"]["false_negatives"]) for row in rows] == [70, 91, 97]
    assert [row["misclassified"]["false_positives"] for row in rows] == approx([900 * (1 - 0.98**n) for n in (1, 2, 3)])
    assert rows[2]["misclassified"]["total"] > rows[0]["misclassified"]["total"]


@pytest.mark.parametrize(
    ("reference", "test", "apparent"),
    [
        pytest.param(make_test(0.8, 1), make_test(0.95, 1), (80 / 200, 76 / 80, 101 / 120), id="Lim et al. 2013"),
        pytest.param(
            make_test(0.6, 1), make_test(0.95, 0.95), (0.3, 570 / 600, 970 / 1400), id="Limmathurotsakul et al. 2010"
        ),
    ],
)
def test_one_imperfect_reference_gives_the_published_examples(reference, test, apparent):
    assert tuple(compute_bias(prevalence=0.5, components=[reference], test=test)["apparent"].values()) == approx(
        apparent
    )


def test_shared_false_positives_make_the_test_look_more_specific_than_it_is():
    shared = [{"tests": ["component 1", "component 2", "component 3", "test"], "class": "healthy", "loading": 4}]
    assert compute_bias()["apparent"]["specificity"] < 0.98 < compute_bias(dependence=shared)["apparent"]["specificity"]


def test_opposite_loadings_give_the_bivariate_normal_probability():
    dependence = [{"tests": ["component 1", "test"], "class": "diseased", "loadings": {"component 1": 1, "test": -2}}]
    correlation = -2 / np.sqrt(2 * 5)
    both_positive = multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(norm.ppf([0.7, 0.9]))
    apparent = compute_bias(components=[make_test(0.7, 1)], dependence=dependence)["apparent"]
    assert apparent["sensitivity"] == approx(both_positive / 0.7, abs=1e-4)
    assert apparent["sensitivity"] < 0.9


def test_a_reference_that_is_never_positive_gives_no_sensitivity():
    assert compute_bias(prevalence=0, components=[make_test(0.7, 1)])["apparent"] == {
        "prevalence": 0,
        "sensitivity": None,
        "specificity": approx(0.98),
    }


def test_a_rare_outcome_of_many_components_keeps_its_precision():
    result = compute_bias(prevalence=0, components=[make_test(0.7, 0.99)] * 20, rule="all_positive")
    assert result["apparent"]["prevalence"] == approx(1e-40, rel=1e-9, abs=0)
    assert result["apparent"]["sensitivity"] == approx(0.02)


accuracy = st.floats(0.55, 0.9)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.builds(make_test, accuracy, accuracy), min_size=4, max_size=4),
    st.integers(1, 3),
    st.sampled_from([{"covariance": 0.02}, {"loading": 1.5}, {"loadings": {"component 2": 0.5, "test": 2}}]),
)
def test_the_bias_matches_enumeration_of_all_patterns(tests, k, strength):
    dependence = [{"tests": ["test", "component 2"], "class": "both", **strength}]
    document = {"components": tests[:3], "test": tests[3], "rule": "at_least_k", "k": k, "dependence": dependence}
    assumed, patterns = load_reference_bias({**DENDUKURI, **document}).assumed, enumerate_patterns(4)
    diseased, healthy = (
        model.evaluate(positive, assumed.dependence[:, None])[0][:, 0]
        for model, positive in zip(
            [ClassModel(assumed.structure, name, patterns) for name in CLASSES],
            assumed.positive_probabilities,
            strict=True,
        )
    )
    probability, is_positive = 0.1 * diseased + 0.9 * healthy, patterns[:, :3].sum(axis=1) >= k
    assert compute_bias(**document)["apparent"] == approx(
        {
            "prevalence": probability[is_positive].sum(),
            "sensitivity": np.average(patterns[:, 3], weights=probability * is_positive),
            "specificity": np.average(1 - patterns[:, 3], weights=probability * ~is_positive),
        }
    )


def make_pair(second, **strength):
    return {"tests": ["component 1", second], "class": "diseased", **strength}


@pytest.mark.parametrize(
    ("changes", "path", "expected_text"),
    [
        ({"prevalence": 10}, "prevalence", "write 10% as 0.1"),
        ({"rule": "at_least_k", "k": 4}, "k", "from 1 to 3"),
        ({"components": [make_test(0.7, 0.9)] * 21}, "components", "at most 20"),
        ({"components": [make_test(0.7, 0.9, name="test")]}, "test/name", "its own name"),
        ({"dependence": [make_pair("test", covariance=0.1)]}, "dependence/0/covariance", "from -0.03 to 0.07"),
        ({"dependence": [make_pair("PCR", loading=1)]}, "dependence/0/tests/1", "Unknown test"),
        ({"dependence": [make_pair("test")]}, "dependence/0", "exactly one"),
        ({"dependence": [make_pair("test", loadings={"test": 1})]}, "dependence/0/loadings", "a loading for"),
        (
            {"dependence": [make_pair("test", loading=1), make_pair("component 2", covariance=0)]},
            "dependence/1",
            "not both",
        ),
        (
            {"dependence": [make_pair("component 2", covariance=0.2), make_pair("component 3", covariance=0.2)]},
            "dependence",
            "negative probability",
        ),
    ],
)
def test_inconsistent_options_are_rejected_at_their_field(changes, path, expected_text):
    assert expected_text in get_validation_errors({**DENDUKURI, **changes}, load_reference_bias)[path]
