"""Reports a posterior that reaches the boundary at which the class labels would switch (Stephens 2000).

The prior truncates the orientation, the sum of the tests' Youden indices, at 0.
"""

from collections.abc import Iterator

import numpy as np

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.names import get_accuracy_names
from goldless.checks.parameter_roles import ACCURACY_BLOCKS
from goldless.checks.posterior.context import PosteriorContext
from goldless.checks.posterior.projection import drop_dependence
from goldless.checks.posterior.reversed_test import format_coding_advice, make_coding_pointers
from goldless.results.common import Finding
from goldless.study import Study
from goldless.summaries.information_criteria import select_likelihood_draws

# The posterior reaches the boundary if this fraction of the draws is within this many standard deviations of it. For a
# normal posterior, that means that a little over 1% was truncated.
_BOUNDARY_FRACTION = 0.01
_BOUNDARY_WIDTH = 0.25
_MIN_REVERSAL_PROBABILITY = 0.9
_MIN_LOG_LIKELIHOOD_GAIN = 4.0
_ACCURACY_REDUCTIONS = np.geomspace(0.01, 0.5, 12)


def find_ambiguous_labels(study: Study, theta: Floats) -> Iterator[Finding]:
    youden, orientation = study.model.compute_youden(theta), study.model.compute_orientation(theta)
    if np.mean(orientation < _BOUNDARY_WIDTH * orientation.std()) < _BOUNDARY_FRACTION:
        return
    names = get_accuracy_names(study, range(len(youden)))
    advice = format_coding_advice(study, range(len(youden)))
    fields = make_coding_pointers(study, range(len(youden)))
    if _is_fit_better_beyond_boundary(study, theta):
        message = (
            "Given the priors, the results are positive more often in the healthy than in the diseased. Check that "
            f"each prevalence prior is given to the right population. {advice}"
        )
        yield make_finding("reversed_test", message, names, fields=[*fields, "/priors/prevalence"])
    elif np.mean(youden.min(axis=0) < -2 * _BOUNDARY_WIDTH * youden.std(axis=1).min()) > _MIN_REVERSAL_PROBABILITY:
        message = (
            "The tests contradict each other so evenly that it is unclear which subjects are the diseased ones. The "
            f"coding of at least one test is probably reversed. {advice}"
        )
        yield make_finding("reversed_test", message, names, fields=fields)
    else:
        message = (
            "Taken together the tests may be no better than chance, so it is unclear which subjects are the diseased "
            "ones. Test more subjects, include a population with a higher prevalence, or give informative priors on "
            "the accuracy of a test."
        )
        yield make_finding("no_latent_classes", message, names, fields=["/data", "/priors"])


def _is_fit_better_beyond_boundary(study: Study, theta: Floats) -> bool:
    """Return whether tests that are worse than chance fit clearly better than any draw.

    If the priors fix the class labels, reversed tests have no mirror solution, and their draws gather at the boundary.
    """
    theta, independent = select_likelihood_draws(study, theta), study.independent
    log_likelihoods = study.likelihood.compute_log_likelihood(theta)
    candidates = drop_dependence(study, theta[:, np.full(len(_ACCURACY_REDUCTIONS), log_likelihoods.argmax())])
    rows = np.intersect1d(independent.layout.get_rows(*ACCURACY_BLOCKS), independent.layout.free)
    candidates[rows] *= 1 - _ACCURACY_REDUCTIONS
    gains = independent.likelihood.compute_log_likelihood(candidates) - log_likelihoods.max()
    return bool((gains[independent.model.compute_orientation(candidates) < 0] > _MIN_LOG_LIKELIHOOD_GAIN).any())


CHECK = Check[PosteriorContext](
    lambda context: find_ambiguous_labels(context.study, context.theta), skip_after_error=True
)
