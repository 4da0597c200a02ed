"""Draws for a population outside the study, from the distributions that the study's populations share."""

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats
from goldless.models.classes import Accuracy
from goldless.study import Study
from goldless.summaries.reported import ACCURACY_CLASS, is_hierarchical


def find_hyperparameter_rows(study: Study, block_name: str, test: int) -> list[int]:
    """Return the test's row in a block of its hierarchy, or no row if it has none."""
    layout, name = study.layout, study.dataset.tests[test]
    return [row for row in layout.get_rows(block_name).tolist() if layout.parameters[row].label == name]


def draw_accuracy_shifts(study: Study, theta: Floats, test: int, rng: np.random.Generator) -> dict[Accuracy, Floats]:
    """Return the log odds ratio (draws,) against the central value, for each hierarchical accuracy of `test`."""
    first, second = rng.standard_normal((2, theta.shape[1]))
    for correlation in theta[find_hyperparameter_rows(study, "accuracy_correlation", test)]:
        second = correlation * first + np.sqrt(1 - correlation**2) * second
    return {
        accuracy: theta[find_hyperparameter_rows(study, f"{accuracy}_sd", test)[0]] * scores
        for accuracy, scores in zip(ACCURACY_CLASS, (first, second), strict=True)
        if is_hierarchical(study, accuracy, test)
    }


def draw_prevalence(study: Study, theta: Floats, rng: np.random.Generator) -> Floats:
    """Return (draws,). The study's prevalences must be pooled."""
    [mean], [sd] = theta[study.layout["pooled_mean"]], theta[study.layout["pooled_sd"]]
    prevalence = expit(rng.normal(mean, sd))
    for herd_prevalence in theta[study.layout["herd_prevalence"]]:
        prevalence *= rng.random(len(prevalence)) < herd_prevalence
    return np.asarray(prevalence)
