"""The sensitivity of each estimate to the priors, by power-scaling the existing draws (Kallioinen et al. 2024).

Raising the prior or the likelihood to a power reweights the draws, and the derivative of any posterior mean by that
power is its covariance with the log density. For a normal posterior, the rate at which the variance shrinks is exactly
that density's fraction of the precision.
"""

import numpy as np

from goldless.arrays import TINY, Floats, iterate_chunks
from goldless.checks.parameter_roles import find_informative_rows, list_targets
from goldless.checks.posterior.projection import drop_dependence
from goldless.results.estimates import PriorInfluence
from goldless.study import Study
from goldless.summaries.information_criteria import select_likelihood_draws

_MAX_PRIOR_FRACTION = 0.5
_MAX_SHIFT = 1.0
_STANDARD_ERROR_MARGIN = 2.0
# With more parameters, the variance of the log likelihood makes its covariances too noisy to use.
_MAX_PARAMETERS_FOR_LIKELIHOOD = 45


def compute_prior_influence(study: Study, theta: Floats) -> dict[str, PriorInfluence]:
    """Return the influence on each free parameter, by name.

    Pooled and hierarchical values have none, because the data set their prior. Nor do thresholds, and prevalences that
    may be 0, whose priors have no density to scale.
    """
    theta = select_likelihood_draws(study, theta)
    is_averaged = study.is_averaged
    if is_averaged:
        # Its dependence parameters are labels and strengths, which have no prior density and no meaningful mean.
        study, theta = study.independent, drop_dependence(study, theta)
    layout = study.layout
    shrunk_rows = np.concatenate([target.local_rows[target.is_shrunk] for target in list_targets(study)])
    omitted_rows = [shrunk_rows, layout.get_rows("threshold"), layout.get_rows("prevalence")[study.priors.may_be_free]]
    rows = np.setdiff1d(layout.free, np.concatenate(omitted_rows))
    values = theta[rows]
    z = (values - values.mean(axis=1, keepdims=True)) / np.maximum(values.std(axis=1, keepdims=True), TINY)
    narrowing = 1 - z**2
    with np.errstate(divide="ignore", invalid="ignore"):
        chunks = iterate_chunks(theta.shape[1], len(layout))
        log_priors = np.nan_to_num(
            np.hstack([study.model.prior.compute_log_densities(theta[:, each])[rows] for each in chunks])
        )

    shift, shift_error = _compute_covariances(z * np.log(2), log_priors.sum(axis=0))
    if not (is_averaged or len(shrunk_rows)) and len(layout.free) <= _MAX_PARAMETERS_FOR_LIKELIHOOD:
        # Preferred, because a flat prior is unchanged by any power, however much the estimate depends on it.
        data_fraction, fraction_error = _compute_covariances(narrowing, study.likelihood.compute_log_likelihood(theta))
        prior_fraction = 1 - data_fraction
    else:
        is_informative = find_informative_rows(study)[rows]
        prior_fraction, fraction_error = _compute_covariances(narrowing, log_priors[is_informative].sum(axis=0))
    is_driven = prior_fraction - _STANDARD_ERROR_MARGIN * fraction_error > _MAX_PRIOR_FRACTION
    is_driven |= np.abs(shift) - _STANDARD_ERROR_MARGIN * shift_error > _MAX_SHIFT
    entries = map(
        PriorInfluence, np.clip(prior_fraction, 0, 1).tolist(), shift.tolist(), is_driven.tolist(), strict=True
    )
    return dict(zip(layout.get_names(rows), entries, strict=True))


def _compute_covariances(centred: Floats, log_density: Floats) -> tuple[Floats, Floats]:
    """Return each row's covariance with `log_density`, and its standard error."""
    products = centred * (log_density - log_density.mean())
    return products.mean(axis=1), products.std(axis=1) / np.sqrt(len(log_density))
