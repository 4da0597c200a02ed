"""The ROC curve of an ordinal or continuous test, and the area under it.

With effects on the test, it is the curve of the study's subjects as a whole, so that it passes through the reported
accuracies at the cut-offs.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_ndtr, ndtr, ndtri

from goldless.arrays import TINY, Floats, iterate_chunks
from goldless.models.classes import Accuracy
from goldless.results.roc import RocCurve
from goldless.summaries.profiles import compute_class_weights, find_profiles
from goldless.summaries.reported import ACCURACY_CLASS, ReportedValues, find_estimated_populations, is_subject_mean
from goldless.summaries.statistics import summarize_band

FALSE_POSITIVE_RATES = np.concatenate([[0, 0.001, 0.0025, 0.005], np.arange(1, 10) / 100, np.arange(4, 41) / 40])

# Subjects with similar shifts are averaged in this many groups, so the curve's cost does not grow with the rows.
_MAX_GROUPS = 24
# The curve is evaluated at these standard scores of each class.
_STANDARD_SCORES = np.linspace(-5, 5, 61)[:, None]


def compute_auc(values: ReportedValues, test: int) -> Floats:
    """Return (draws,)."""
    return _compute_roc(values, test)[1]


def summarize_roc_curve(values: ReportedValues, test: int, level: float) -> RocCurve:
    return RocCurve(tuple(FALSE_POSITIVE_RATES.tolist()), summarize_band(_compute_roc(values, test)[0], level))


def _compute_roc(values: ReportedValues, test: int) -> tuple[Floats, Floats]:
    """Return the sensitivity (FALSE_POSITIVE_RATES, draws) and the AUC (draws,)."""
    if test not in values.roc_cache:
        study = values.study
        mean, sd, _ = study.model.graded[test].compute_scores(values.theta, study.layout)
        if any(is_subject_mean(study, accuracy, test) for accuracy in ACCURACY_CLASS):
            values.roc_cache[test] = _compute_mixed_roc(values, test, mean, sd)
        else:
            sensitivity = ndtr((mean + ndtri(FALSE_POSITIVE_RATES)[:, None]) / sd)
            values.roc_cache[test] = sensitivity, ndtr(mean / np.hypot(1, sd))
    return values.roc_cache[test]


def _compute_mixed_roc(values: ReportedValues, test: int, mean: Floats, sd: Floats) -> tuple[Floats, Floats]:
    diseased_scores = mean + sd * _STANDARD_SCORES
    thresholds = np.sort(np.vstack([diseased_scores, _STANDARD_SCORES + np.zeros_like(mean)]), axis=0)[::-1]
    sensitivity = _average_over_subjects(values, "sensitivity", test, (mean - thresholds) / sd)
    false_positive_rate = 1 - _average_over_subjects(values, "specificity", test, thresholds)
    x, y = (
        np.pad(rate, ((1, 1), (0, 0)), constant_values=((0, 1), (0, 0))) for rate in (false_positive_rate, sensitivity)
    )
    curve = np.array([np.interp(FALSE_POSITIVE_RATES, *points) for points in zip(x.T, y.T, strict=True)]).T
    curve[0], curve[-1] = 0, 1
    return curve, np.asarray(np.trapezoid(y, x, axis=0))


def _average_over_subjects(values: ReportedValues, accuracy: Accuracy, test: int, scores: Floats) -> Floats:
    """Return the reported accuracy at thresholds where the base accuracy is Phi(scores): (thresholds, draws)."""
    if not is_subject_mean(values.study, accuracy, test):
        return np.asarray(ndtr(scores))
    inverse_odds = np.exp(np.clip(log_ndtr(-scores) - log_ndtr(scores), -200, 200))
    total = np.zeros_like(scores)
    for weight, shift in zip(*_group_shifts(values, accuracy, test), strict=True):
        total += weight / (1 + inverse_odds * np.exp(-shift))
    return total


def _group_shifts(values: ReportedValues, accuracy: Accuracy, test: int) -> tuple[Floats, Floats]:
    """Return each group's fraction of the class, and its mean shift in the log odds: (groups, draws)."""
    study, theta = values.study, values.theta
    model, dataset = study.model, study.dataset
    class_name = ACCURACY_CLASS[accuracy]
    cells, sizes = find_profiles(study)
    is_estimated = find_estimated_populations(study, accuracy, test)[dataset.cell_population[cells]]
    cells, sizes = cells[is_estimated], sizes[is_estimated]
    subjects = study.subjects.take(cells)
    typical = model.compute_log_odds_ratios(theta.mean(axis=1, keepdims=True), class_name, subjects, test)[:, 0]
    distinct, group = np.unique(typical, return_inverse=True)
    if len(distinct) > _MAX_GROUPS:
        group = np.digitize(typical, np.linspace(distinct[0], distinct[-1], _MAX_GROUPS + 1)[1:-1])
    summation = csr_array((sizes.astype(np.float64), (np.arange(len(cells)), group)))
    weights, shifts = np.zeros((2, summation.shape[1], theta.shape[1]))
    for chunk in iterate_chunks(len(cells), theta.shape[1] // 4):
        rows = subjects.take(chunk)
        weight = compute_class_weights(model.compute_prevalence(theta, rows), class_name)
        weights += summation[chunk].T @ weight
        shifts += summation[chunk].T @ (weight * model.compute_log_odds_ratios(theta, class_name, rows, test))
    return weights / weights.sum(axis=0), shifts / np.maximum(weights, TINY)
