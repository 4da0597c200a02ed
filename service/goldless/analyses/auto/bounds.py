"""The bounds that keep the classes of the averaged model those of disease and health.

A strong random effect can explain the agreement between tests by itself, leaving the classes to split off some other
subgroup. The bounds are set by the classes that independence finds.
"""

from dataclasses import dataclass, replace

from goldless.arrays import Floats
from goldless.backends.sampling import sample_posterior
from goldless.draws.quantiles import compute_quantiles
from goldless.models.dependence import AveragedDependence
from goldless.study import SamplerSettings, Study
from goldless.study.separation import compute_study_separation, is_outside_bounds

_MIN_SEPARATION_RATIO = 0.7
# No bound is tighter than this quantile under independence, so a small study keeps its own uncertainty.
_TAIL_PROBABILITY = 0.005
_YOUDEN_MARGIN = 0.05
_UNBOUNDED_WARMUP, _UNBOUNDED_DRAWS = 60, 80
# The bounds contradict the data if they exclude this much, and the excluded fits have this much more log likelihood.
_CONFLICT_PROBABILITY = 0.9
_CONFLICT_LOG_LIKELIHOOD = 4.0


@dataclass(frozen=True)
class Exclusion:
    probability: float
    """The fraction of the unbounded posterior that is outside the bounds, estimated from a short run."""
    is_conflict: bool


def make_bounded_dependence(independent: Study, theta: Floats, is_testable: bool = True) -> AveragedDependence:
    """`theta` holds draws from the posterior of `independent`."""
    lower, median = compute_quantiles(compute_study_separation(independent, theta), [_TAIL_PROBABILITY, 0.5]).tolist()
    min_youden = compute_quantiles(independent.model.compute_youden(theta), _TAIL_PROBABILITY).clip(max=0)
    min_separation = min(_MIN_SEPARATION_RATIO * median, lower)
    return AveragedDependence(min_separation, tuple((min_youden - _YOUDEN_MARGIN).tolist()), is_testable)


def estimate_exclusion(study: Study, bounds: AveragedDependence, theta: Floats, seed: int) -> Exclusion:
    """`theta` holds draws from the posterior of `study`, which has the `bounds`."""
    settings = SamplerSettings(seed, warmup=_UNBOUNDED_WARMUP, draws=_UNBOUNDED_DRAWS)
    unbounded_study = replace(study, structure=AveragedDependence(is_testable=bounds.is_testable))
    unbounded = sample_posterior(unbounded_study, settings, is_brief=True).theta
    probability = float(is_outside_bounds(study, unbounded).mean())
    if probability < _CONFLICT_PROBABILITY:
        return Exclusion(probability, is_conflict=False)
    outside, inside = (study.likelihood.compute_log_likelihood(draws).mean() for draws in (unbounded, theta))
    return Exclusion(probability, bool(outside - inside > _CONFLICT_LOG_LIKELIHOOD))
