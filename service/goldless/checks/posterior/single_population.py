"""Reports a single test whose values one skewed or heavy-tailed population explains as well as two normal classes.

Such values fit a mixture of two normal distributions, and pass its checks (MacLean et al. 1976).
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, ndtr

from goldless.arrays import Floats
from goldless.checks.base import Check
from goldless.checks.findings import make_finding
from goldless.checks.names import format_tests, get_accuracy_names
from goldless.checks.posterior.context import PosteriorContext
from goldless.data.scales import ContinuousScale, get_level_bounds
from goldless.results.common import Finding

type Distribution = Callable[[Floats, Floats], Floats]
"""Maps parameters and standardized values to cumulative probabilities."""

# The mixture has one parameter more, and a gain of 1 is what that gives by chance.
_MIN_LOG_LIKELIHOOD_GAIN = 4.0
_MIN_PROBABILITY = 1e-12
_PARAMETER_BOUND = 8.0


def _compute_mixture(parameters: Floats, values: Floats) -> Floats:
    weight, (first, second) = (
        expit(parameters[0]),
        ndtr((values - parameters[1:3, None]) / np.exp(parameters[3:, None])),
    )
    return np.asarray((1 - weight) * first + weight * second)


def _compute_johnson(parameters: Floats, values: Floats) -> Floats:
    """Johnson's (1949) unbounded family, which has heavy tails, and the log-normal as a limit."""
    location, log_scale, skew, log_shape = parameters
    return np.asarray(ndtr(np.exp(log_shape) * (np.arcsinh((values - location) / np.exp(log_scale)) - skew)))


def _compute_sinh_arcsinh(parameters: Floats, values: Floats) -> Floats:
    """The family of Jones and Pewsey (2009), which also has light tails."""
    location, log_scale, skew, log_shape = parameters
    return np.asarray(ndtr(np.sinh(np.exp(log_shape) * np.arcsinh((values - location) / np.exp(log_scale)) - skew)))


def _find_single_population(context: PosteriorContext) -> Iterator[Finding]:
    study, dataset = context.study, context.study.dataset
    scale = dataset.scales.get(dataset.tests[0])
    if (
        len(dataset.tests) > 1
        or not isinstance(scale, ContinuousScale)
        or scale.distribution != "normal"
        or not context.is_shape_driven
    ):
        return
    scores = study.model.graded[0].compute_scores(context.centre, study.layout)
    lowest, highest = (bound[dataset.patterns[:, 0]] for bound in get_level_bounds(scale.level_count))
    # The thresholds are a linear function of the edges, so they serve as the values.
    location, spread = float(np.median(scores.thresholds)), float(scores.thresholds.std())
    values = (scores.thresholds[:, 0] - location) / spread

    def maximize_likelihood(distribution: Distribution, *starts: list[float]) -> float:
        def compute_loss(parameters: Floats) -> float:
            cumulative = np.concatenate([[0], distribution(parameters, values), [1]])
            probabilities = np.maximum(cumulative[highest + 1] - cumulative[lowest], 0) + _MIN_PROBABILITY
            return float(-dataset.pattern_counts @ np.log(probabilities))

        bounds = [(-_PARAMETER_BOUND, _PARAMETER_BOUND)] * len(starts[0])
        with np.errstate(over="ignore"):
            return -min(float(minimize(compute_loss, start, bounds=bounds).fun) for start in starts)

    prevalence = np.average(
        study.model.compute_prevalence(context.centre, study.subjects)[:, 0], weights=dataset.counts
    )
    means, sds = (np.array([0, scores.mean[0]]) - location) / spread, np.array([1, scores.sd[0]]) / spread
    mixture = maximize_likelihood(_compute_mixture, [logit(np.clip(prevalence, 1e-3, 1 - 1e-3)), *means, *np.log(sds)])
    starts = [0.0, 0, 0, 0], [-1.0, -1, 1, 0], [1.0, -1, -1, 0]
    if (
        mixture - max(maximize_likelihood(each, *starts) for each in (_compute_johnson, _compute_sinh_arcsinh))
        < _MIN_LOG_LIKELIHOOD_GAIN
    ):
        message = (
            f"One skewed or heavy-tailed population explains the results of {format_tests(study, [0])} about as well "
            "as two normal classes do, so they do not show that there are diseased and healthy subjects. Run another "
            "test on the same subjects, or test more of them."
        )
        yield make_finding("no_latent_classes", message, get_accuracy_names(study, [0]), fields=["/tests", "/data"])


CHECK = Check(_find_single_population, skip_after_error=True)
