"""The goodness of fit of a point estimate of the latent class model, by the likelihood-ratio statistic G²."""

from dataclasses import dataclass
from math import log, nan

import numpy as np
from scipy.special import chdtrc

from goldless.analyses.classical.latent import START_COUNT, LatentClassMode
from goldless.checks.posterior.predictive import run_predictive_check
from goldless.results.classical import LatentFit

_SIGNIFICANCE_LEVEL = 0.01
# With fewer subjects than this for each possible pattern, G² does not follow its chi-squared distribution.
_MIN_SUBJECTS_PER_OUTCOME = 5
# Above this, the approximation errors of the rare patterns add up to a false rejection.
_MAX_CHI_SQUARED_DEGREES_OF_FREEDOM = 100
_REPLICATE_COUNT = 1000
_MAX_EXACT_JSON_INTEGER = 2**53


@dataclass(frozen=True)
class GoodnessOfFit:
    statistics: LatentFit
    fails: bool


def assess_fit(mode: LatentClassMode, rng: np.random.Generator) -> GoodnessOfFit:
    """A dataset that is too sparse for the chi-squared test is assessed by a parametric bootstrap."""
    study, dataset = mode.study, mode.study.dataset
    design, observed = dataset.design, dataset.design.observed
    log_likelihood = float(study.likelihood.compute_log_likelihood(mode.theta)[0])
    saturated_log_likelihood = float(observed.counts @ np.log(observed.counts / design.strata.size[observed.stratum]))
    g_squared = max(2 * (saturated_log_likelihood - log_likelihood), 0.0)
    parameter_count = len(study.layout.free)
    residual_df = int(design.outcome_count) - len(design.strata.size) - parameter_count
    is_ordered = not design.unordered.any()
    is_dense = dataset.subject_count >= _MIN_SUBJECTS_PER_OUTCOME * design.outcome_count
    if residual_df <= 0 or not is_ordered:
        p_value, fails = nan, False
    elif is_dense and residual_df <= _MAX_CHI_SQUARED_DEGREES_OF_FREEDOM:
        p_value = float(chdtrc(residual_df, g_squared))
        fails = p_value < _SIGNIFICANCE_LEVEL
    else:
        check = run_predictive_check(study, np.repeat(mode.theta, _REPLICATE_COUNT, axis=1), rng)
        p_value, fails = check.p_value, check.fails
    deviance = -2 * (log_likelihood + design.log_constant)
    statistics = LatentFit(
        log_likelihood=log_likelihood,
        deviance=deviance,
        parameters=parameter_count,
        aic=deviance + 2 * parameter_count,
        bic=deviance + log(dataset.subject_count) * parameter_count,
        g_squared=g_squared if is_ordered else nan,
        residual_degrees_of_freedom=min(max(residual_df, 0), _MAX_EXACT_JSON_INTEGER) if is_ordered else None,
        p_value=p_value,
        starts=START_COUNT,
        starts_at_maximum=mode.starts_at_maximum,
    )
    return GoodnessOfFit(statistics, fails)
