"""The point at which the model checks evaluate residuals and class memberships."""

from goldless.arrays import Floats
from goldless.checks.parameter_roles import list_targets
from goldless.draws.quantiles import thin_draws
from goldless.study import Study

_MAX_DRAWS = 1500


def compute_centre(study: Study, theta: Floats) -> Floats:
    """Return the posterior centre, with the pooled or hierarchical values of many small populations averaged.

    Such a value follows the observed results and not a replicate's, so weights taken from it bias a statistic.
    The bias grows with the number of populations, and the standard error with the root of the subjects.
    """
    centre = study.model.compute_centre(thin_draws(theta, _MAX_DRAWS))
    for target in list_targets(study):
        if len(rows := target.local_rows[target.is_shrunk]) ** 2 > study.dataset.subject_count:
            centre[rows] = centre[rows].mean()
    return centre
