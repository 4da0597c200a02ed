import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import goldless
from goldless.sdk import result as result_module
from tests.support.frames import QUICK_FIT, TUBERCULIN_TESTS, load_count_frame

NEW_SUBJECTS = pd.DataFrame(
    {
        "site": ["school", "sanatorium", "school", "school"],
        "Mantoux": ["positive", "negative", None, "positive"],
        "Tine": pd.array([False, True, pd.NA, False]),
    },
    index=["d", "b", "b", "a"],
)


@pytest.fixture(scope="module")
def result():
    return goldless.fit(load_count_frame(), TUBERCULIN_TESTS, population="site", **QUICK_FIT)


def test_predictions_follow_bayes_rule_on_index_of_frame(result, monkeypatch):
    monkeypatch.setattr(result_module, "MAX_PREDICTED_ROWS", 2)
    draws, probabilities = result.draws(), result.predict(NEW_SUBJECTS)
    prevalence = draws["prevalence[school]"]
    diseased = prevalence * draws["sensitivity[Mantoux]"] * (1 - draws["sensitivity[Tine]"])
    healthy = (1 - prevalence) * (1 - draws["specificity[Mantoux]"]) * draws["specificity[Tine]"]
    expected = (diseased / (diseased + healthy)).mean()
    assert list(probabilities.index) == ["d", "b", "b", "a"]
    assert list(probabilities.iloc[[0, 2, 3]]) == pytest.approx([expected, prevalence.mean(), expected], abs=0.005)
    assert result.predict(NEW_SUBJECTS[:0]).empty


def test_client_gives_same_predictions(result, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    remote = goldless.Client(server.url).fit(load_count_frame(), TUBERCULIN_TESTS, population="site", **QUICK_FIT)
    pd.testing.assert_frame_equal(remote.predict_intervals(NEW_SUBJECTS), result.predict_intervals(NEW_SUBJECTS))


def test_invalid_frame_is_rejected_by_column_or_index_label(result):
    with pytest.raises(goldless.InvalidJobError, match='Unknown column "Tine"'):
        result.predict(NEW_SUBJECTS.drop(columns="Tine"))
    with pytest.raises(goldless.InvalidJobError, match=r'no population "prison".*index a'):
        result.predict(NEW_SUBJECTS.assign(site=["school", "school", "school", "prison"]))


def test_covariates_and_graded_tests_from_frame_to_predictions():
    rng, size = np.random.default_rng(1), 600
    parity = rng.integers(1, 3, size)
    is_diseased = rng.random(size) < np.where(parity == 2, 0.6, 0.2)
    ct = rng.normal(38 - 9 * is_diseased, 3).round(1)
    smear = pd.cut(rng.normal(2 * is_diseased), [-np.inf, 0.8, 1.8, np.inf], labels=["negative", "1+", "2+"])
    frame = pd.DataFrame(
        {
            "parity": pd.Categorical(parity),
            "culture": rng.random(size) < np.where(is_diseased, 0.7, 0.02),
            "smear": smear,
            "Ct": [">40" if value > 40 else value for value in ct],
        }
    )
    tests = ["culture", "smear", {"name": "Ct", "type": "continuous", "direction": "lower"}]
    result = goldless.fit(frame, tests, effects=[{"on": "prevalence", "covariate": "parity"}], **QUICK_FIT)

    summary = result.summary()
    true_values = {
        "effects.odds_ratio[prevalence,parity,2]": 6,
        "baseline.prevalence[all]": 0.2,
        "auc[smear]": norm.cdf(2 / np.sqrt(2)),
        # The AUC in this sample, with the classes known.
        "auc[Ct]": (ct[is_diseased, None] < ct[~is_diseased]).mean(),
    }
    for parameter, value in true_values.items():
        assert summary.loc[parameter, "lower"] < value < summary.loc[parameter, "upper"], parameter
    assert "auc[Ct]" in repr(result)
    assert list(result.to_arviz().posterior["auc"].shape[2:]) == [2]
    probabilities = result.predict(frame.astype({"parity": int, "smear": str}))
    assert ((probabilities > 0.5) == is_diseased).mean() > 0.92
