import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from goldless.results.serialization import dump_result
from goldless.schemas.requests.statement import StatementSchema, elicit_prior
from tests.support.validation import get_validation_errors


def elicit_statement(statement):
    return dump_result(elicit_prior(StatementSchema().load(statement)))


def test_a_narrow_statement_is_met_exactly():
    answer = elicit_statement({"mode": 0.99, "above": 0.98, "confidence": 0.95})
    a, b = answer["beta"]
    assert stats.beta(a, b).sf(0.98) == pytest.approx(0.95, abs=1e-9)
    assert (a - 1) / (a + b - 2) == pytest.approx(0.99)
    assert answer["achieved"]["confidence"] == pytest.approx(0.95)
    assert answer["achieved"]["sd"] == pytest.approx(stats.beta(a, b).std())


def test_the_prior_of_the_pregnancy_course_is_reproduced():
    # Dufour and Arango Sabogal, course on Bayesian latent class models, exercise 2.
    assert elicit_statement({"mode": 0.42, "below": 0.74, "confidence": 0.975})["beta"] == pytest.approx(
        [4.182, 5.394], abs=5e-4
    )


def test_a_mode_of_zero_or_one_has_its_closed_form():
    assert elicit_statement({"mode": 1, "above": 0.5, "confidence": 0.875})["beta"] == pytest.approx([3, 1])
    assert elicit_statement({"mode": 0, "below": 0.5, "confidence": 0.75})["beta"] == pytest.approx([1, 2])


def test_of_two_solutions_the_one_that_narrows_with_confidence_is_used():
    answer = elicit_statement({"mode": 0.1, "above": 0.05, "confidence": 0.9})
    (flatter,) = answer["alternatives"]
    assert [stats.beta(*shapes).sf(0.05) for shapes in (answer["beta"], flatter)] == pytest.approx([0.9, 0.9])
    more_confident = elicit_statement({"mode": 0.1, "above": 0.05, "confidence": 0.91})
    assert sum(flatter) < sum(answer["beta"]) < sum(more_confident["beta"])


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    st.floats(1.05, 300),
    st.floats(1.05, 300),
    st.sampled_from(["mode", "mean", "median", "interval"]),
    st.sampled_from(["above", "below"]),
    st.floats(0.7, 0.999),
    st.sampled_from([(0, 1), (0.1, 1), (0.05, 0.8)]),
)
def test_any_satisfiable_statement_is_solved_and_holds_after_truncation(a, b, centre, side, confidence, kept):
    source = stats.beta(a, b)
    lower, upper = source.ppf(kept)

    def quantile(beta, fraction):
        return float(beta.ppf(beta.cdf(lower) + fraction * (beta.cdf(upper) - beta.cdf(lower))))

    def compute_constraints(beta):
        if centre == "interval":
            return {"interval": [quantile(beta, (1 - confidence) / 2), quantile(beta, (1 + confidence) / 2)]}
        if centre == "mode":
            value = (beta.args[0] - 1) / (sum(beta.args) - 2)
        elif centre == "mean":
            value = float(integrate.fixed_quad(lambda x: 1 - beta.cdf(x), lower, upper, n=400)[0])
            value = lower + (value - beta.sf(upper) * (upper - lower)) / (beta.cdf(upper) - beta.cdf(lower))
        else:
            value = quantile(beta, 0.5)
        return {centre: value, side: quantile(beta, confidence if side == "below" else 1 - confidence)}

    statement = compute_constraints(source)
    assume(lower <= statement.get("mode", lower) <= upper)
    found = compute_constraints(
        stats.beta(*elicit_statement({**statement, "confidence": confidence, "range": [lower, upper]})["beta"])
    )
    for key, stated in statement.items():
        assert found[key] == pytest.approx(stated, abs=1e-5)


@pytest.mark.parametrize(
    ("statement", "field", "expected_text"),
    [
        ({"mode": 0.9, "above": 0.95}, "above", "between 0.00% and 10.3"),
        ({"mode": 0.9, "above": 0.01}, "above", "between 99.00% and 100.00%"),
        ({"median": 0.9, "below": 0.7}, "below", "Did you mean above it?"),
        ({"mode": 0.5, "above": 0.5, "confidence": 0.5}, "above", "does not determine one"),
        ({"median": 0.5, "above": 0.5}, "above", "another bound"),
        ({"interval": [0.5, 0.500001]}, "interval", "change its width"),
        ({"interval": [0, 1]}, "interval", "narrow it"),
        ({"interval": [0.3, 0.9], "range": [0.4, 1]}, "interval", "0.4 and 1"),
        ({"interval": [0.2, 0.4], "above": 0.1}, "above", "remove"),
        ({"mode": 0.3, "below": 0.8, "range": [0.4, 1]}, "mode", "0.4 and 1"),
        ({"mode": 0.9}, "", "one of `above` and `below`"),
        ({"mode": 0.9, "mean": 0.9, "above": 0.5}, "mean", "exactly one"),
        ({"mode": 0.9, "above": 0.5, "confidence": 95}, "confidence", "0.95"),
    ],
)
def test_a_statement_that_no_unique_beta_satisfies_is_explained(statement, field, expected_text):
    assert expected_text in get_validation_errors({"confidence": 0.95, **statement}, elicit_statement)[field]


@pytest.mark.parametrize(("interval", "beta"), [([0.5, 1], [3, 1]), ([0, 0.5], [1, 3])])
def test_an_interval_that_reaches_zero_or_one_has_its_mode_there(interval, beta):
    answer = elicit_statement({"interval": interval, "confidence": 0.875})
    assert answer["beta"] == pytest.approx(beta)
    assert (answer["achieved"]["interval"], answer["achieved"]["confidence"]) == (interval, pytest.approx(0.875))
