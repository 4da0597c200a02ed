"""Quantities that follow from a sensitivity and a specificity, of a test or of a decision rule."""

import numpy as np

from goldless.arrays import Floats


def compute_misdiagnosis_rates(sensitivity: Floats, specificity: Floats, prevalence: Floats) -> dict[str, Floats]:
    """Return the fractions of all subjects that are false positives and false negatives."""
    return {"overdiagnosed": (1 - prevalence) * (1 - specificity), "underdiagnosed": prevalence * (1 - sensitivity)}


def compute_predictive_values(sensitivity: Floats, specificity: Floats, prevalence: Floats) -> dict[str, Floats]:
    """Return the PPV and the NPV, which are NaN where no subject has that result."""
    false_positive, false_negative = compute_misdiagnosis_rates(sensitivity, specificity, prevalence).values()
    true_positive, true_negative = prevalence * sensitivity, (1 - prevalence) * specificity
    with np.errstate(invalid="ignore"):
        return {
            "ppv": true_positive / (true_positive + false_positive),
            "npv": true_negative / (true_negative + false_negative),
        }


def compute_likelihood_ratios(sensitivity: Floats, specificity: Floats) -> dict[str, Floats]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"lr_positive": sensitivity / (1 - specificity), "lr_negative": (1 - sensitivity) / specificity}
