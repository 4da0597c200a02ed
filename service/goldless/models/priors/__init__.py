"""Prior distributions, one class each. A new one subclasses `Prior` and provides a `PriorGroup`."""

from goldless.models.priors.base import INFORMATIVE_SD, Prior, ProbabilityPrior
from goldless.models.priors.beta import DEFAULT_PRIOR, FLAT_PRIOR, BetaPrior
from goldless.models.priors.fixed import FixedPrior
from goldless.models.priors.hierarchical import HierarchicalPrior, HierarchicalShiftPrior, Hierarchy
from goldless.models.priors.location_scale import (
    BINORMAL_SD_PRIOR,
    NORMAL_SD_PRIOR,
    LocationScalePrior,
    LogNormalPrior,
    make_healthy_priors,
)
from goldless.models.priors.logit_normal import LogitNormalPrior
from goldless.models.priors.normal import HalfNormalPrior, NormalPrior
from goldless.models.priors.pooled import POOLED_PRIOR, PooledPrior
from goldless.models.priors.thresholds import ThresholdPrior
from goldless.models.priors.zero_inflated import FreedomPrior, HerdPrior, ZeroInflatedPrior

__all__ = [
    "BINORMAL_SD_PRIOR",
    "DEFAULT_PRIOR",
    "FLAT_PRIOR",
    "INFORMATIVE_SD",
    "NORMAL_SD_PRIOR",
    "POOLED_PRIOR",
    "BetaPrior",
    "FixedPrior",
    "FreedomPrior",
    "HalfNormalPrior",
    "HerdPrior",
    "HierarchicalPrior",
    "HierarchicalShiftPrior",
    "Hierarchy",
    "LocationScalePrior",
    "LogNormalPrior",
    "LogitNormalPrior",
    "NormalPrior",
    "PooledPrior",
    "Prior",
    "ProbabilityPrior",
    "ThresholdPrior",
    "ZeroInflatedPrior",
    "make_healthy_priors",
]
