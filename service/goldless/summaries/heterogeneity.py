"""How a test's accuracy differs between populations: the estimates of a meta-analysis (Chu et al. 2009)."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from goldless.arrays import Floats
from goldless.draws.sample import Sample
from goldless.randomness import make_rng
from goldless.results.effects import Heterogeneity, PopulationAccuracy, RocPath, SummaryRoc
from goldless.results.estimates import AccuracyEstimates
from goldless.summaries.new_population import draw_accuracy_shifts, find_hyperparameter_rows
from goldless.summaries.reported import ACCURACY_CLASS, ReportedValues, count_tested, find_population_effect
from goldless.summaries.statistics import summarize_defined, summarize_parameters

_HYPERPARAMETERS = {
    "sensitivity_sd": "sensitivity_sd",
    "specificity_sd": "specificity_sd",
    "correlation": "accuracy_correlation",
}
_PATH_POINTS = 49
_MIN_PROBABILITY = 1e-12


def summarize_population_effects(
    values: ReportedValues, sample: Sample, test: int, threshold: int, level: float
) -> dict[str, Any]:
    """Return the fields of `TestEstimates` that describe the test's effects by population, if it has any."""
    study = values.study
    if not any(find_population_effect(study, accuracy, test) for accuracy in ACCURACY_CLASS):
        return {}
    subject_counts = count_tested(study, test)
    tested = np.flatnonzero(subject_counts)
    sensitivity, specificity = (
        summarize_defined(values.compute_population_accuracy(accuracy, test, threshold)[tested], level)
        for accuracy in ACCURACY_CLASS
    )
    entries = map(PopulationAccuracy, sensitivity, specificity, subject_counts[tested].tolist(), strict=True)
    fields: dict[str, Any] = {
        "by_population": dict(zip((study.dataset.populations[k] for k in tested), entries, strict=True))
    }
    # The posterior draws depend on the job's seed, so these deviates need not.
    if not (shifts := draw_accuracy_shifts(study, values.theta, test, make_rng(0, "new population", test))):
        return fields

    hyperparameters = {
        key: summarize_parameters(study, sample, np.array(rows), level)[0]
        for key, block_name in _HYPERPARAMETERS.items()
        if (rows := find_hyperparameter_rows(study, block_name, test))
    }
    central = np.array([values.get_accuracy(accuracy, test)[threshold] for accuracy in ACCURACY_CLASS])
    predicted = expit(
        logit(central) + [shifts.get(accuracy, np.zeros(central.shape[1])) for accuracy in ACCURACY_CLASS]
    )
    fields["heterogeneity"] = Heterogeneity(**hyperparameters)
    if all(accuracy in shifts or not find_population_effect(study, accuracy, test) for accuracy in ACCURACY_CLASS):
        fields["predicted"] = AccuracyEstimates(*summarize_defined(predicted, level))
    if len(shifts) == len(ACCURACY_CLASS):
        sensitivity_sd, specificity_sd, correlation = (
            values.theta[find_hyperparameter_rows(study, block_name, test)[0]]
            for block_name in _HYPERPARAMETERS.values()
        )
        medians = _compute_logits(np.array([summary.median for summary in specificity]))
        curve = _compute_curve(_compute_logits(central), correlation * sensitivity_sd / specificity_sd, medians)
        credible, prediction = (_compute_region(_compute_logits(draws), level) for draws in (central, predicted))
        fields["summary_roc"] = SummaryRoc(credible, prediction, curve)
    return fields


def _compute_logits(probabilities: Floats) -> Floats:
    return np.asarray(logit(probabilities.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)))


def _make_path(logits: Floats) -> RocPath:
    return RocPath(*map(tuple, expit(logits).tolist()))


def _compute_region(logits: Floats, level: float) -> RocPath:
    """Return the ellipse that has the shape of the draws' covariance and holds `level` of them."""
    centre = logits.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(logits))
    scales = np.sqrt(np.maximum(variances, _MIN_PROBABILITY))[:, None]
    radius = np.quantile(np.hypot(*(axes.T @ (logits - centre) / scales)), level)
    angles = np.linspace(0, 2 * np.pi, _PATH_POINTS)
    return _make_path(centre + radius * axes @ (scales * np.array([np.cos(angles), np.sin(angles)])))


def _compute_curve(central: Floats, slope: Floats, specificities: Floats) -> RocPath:
    """Return the regression of logit sensitivity on logit specificity, over the range of `specificities`."""
    grid = np.linspace(specificities.max(), specificities.min(), _PATH_POINTS)
    return _make_path(np.array([np.median(central[0] + slope * (grid[:, None] - central[1]), axis=1), grid]))
