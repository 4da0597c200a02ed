"""Reports an effect that the data do not bound (Albert and Anderson 1984), so that its prior sets its size.

The classes are latent, so separation cannot be read from the counts. The test is whether the likelihood is as high at
an extreme effect as at the centre of the posterior.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from goldless.arrays import Floats, Ints
from goldless.checks.base import Check
from goldless.checks.fields import make_effect_pointers
from goldless.checks.findings import make_finding
from goldless.checks.names import format_target
from goldless.checks.parameter_roles import Target, list_targets
from goldless.checks.posterior.context import PosteriorContext
from goldless.formatting import format_list
from goldless.models.dependence import Covariance
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.results.common import Finding
from goldless.study import Study

# Within this of the centre, an extreme effect is inside the 95% likelihood interval.
_MAX_LOG_LIKELIHOOD_LOSS = 1.92
_EXTREME_LOG_ODDS = 8.0
_EXTREME_SLOPE_FACTOR = 8.0


def _list_extreme_points(study: Study, target: Target, name: str, centre: Floats) -> Iterator[tuple[str, Ints, Floats]]:
    """Yield a description, the coefficients' rows, and `centre` with one covariate's effect made extreme."""
    is_own = np.array([each.covariate == name for each in target.predictor.coefficients])
    rows = target.predictor.coefficient_rows[is_own]
    coefficients = [each for each in target.predictor.coefficients if each.covariate == name]
    base_rows = target.predictor.population_rows if len(target.predictor.population_rows) else target.base_rows

    def change_effect(changed_rows: Ints, change: float, base_change: Floats | float = 0.0) -> Floats:
        point = centre.copy()
        point[changed_rows] += change
        point[base_rows] = expit(logit(point[base_rows]) + base_change)
        return _rescale_covariances(study, centre, point)

    where = f"on {format_target(study, target.on, target.test)}"
    if coefficients[0].level is None:
        # A steeper curve through the same midpoint, which tends to a step.
        factor = _EXTREME_SLOPE_FACTOR - 1
        yield f"{name} {where}", rows, change_effect(rows, factor * centre[rows[0]], factor * logit(centre[base_rows]))
        return
    for change in -_EXTREME_LOG_ODDS, _EXTREME_LOG_ODDS:
        for coefficient, own_rows in zip(coefficients, rows[:, None], strict=True):
            yield f"{name} = {coefficient.level} {where}", own_rows, change_effect(own_rows, change)
        if len(base_rows):
            yield f"{name} = {coefficients[0].reference} {where}", rows, change_effect(rows, -change, change)


def _rescale_covariances(study: Study, centre: Floats, point: Floats) -> Floats:
    """Keep each covariance of `point`, which has other base values, at the fraction of its bound that `centre` has."""
    model, structure = study.model, study.structure
    for term, rows in zip(structure.terms, structure.term_rows, strict=True):
        if isinstance(term, Covariance):
            covariance = point[model.dependence_rows][rows[0]]
            old, new = (
                compute_covariance_bounds(*model.get_positive_probability(each, term.class_name)[list(term.tests)])[
                    int(covariance[0] > 0)
                ]
                for each in (centre, point)
            )
            covariance *= np.divide(new, old, out=np.zeros_like(old), where=old != 0)
    return point


def _find_separation(context: PosteriorContext) -> Iterator[Finding]:
    study = context.study
    if not study.model.coefficients:
        return
    centre = study.model.compute_centre(context.theta)
    descriptions, rows, points = zip(
        *(
            candidate
            for target in list_targets(study)
            for name in dict.fromkeys(each.covariate for each in target.predictor.coefficients)
            for candidate in _list_extreme_points(study, target, name, centre)
        ),
        strict=True,
    )
    log_likelihoods = study.likelihood.compute_log_likelihood(np.hstack([centre, *points]))
    if unbounded := np.flatnonzero(log_likelihoods[1:] > log_likelihoods[0] - _MAX_LOG_LIKELIHOOD_LOSS).tolist():
        unbounded_rows = np.unique(np.concatenate([rows[index] for index in unbounded])).tolist()
        effects = format_list(dict.fromkeys(descriptions[index] for index in unbounded))
        message = (
            f"The results do not bound the effect of {effects}: they are also consistent with a probability of 0 or 1 "
            "there. One limit of the odds ratio's interval therefore comes from its prior. Report the fitted "
            "probabilities instead, merge levels, or test more subjects."
        )
        yield make_finding(
            "separation",
            message,
            study.layout.get_names(unbounded_rows),
            fields=make_effect_pointers(study, unbounded_rows),
        )


CHECK = Check(_find_separation, skip_after_error=True)
