"""The request: a dataset, priors, effects and a dependence structure, and the settings of each analysis."""

from goldless.study.effects import CovariateEffect, Effect, PopulationEffect
from goldless.study.priors import Priors
from goldless.study.settings import SamplerSettings
from goldless.study.study import Study

__all__ = ["CovariateEffect", "Effect", "PopulationEffect", "Priors", "SamplerSettings", "Study"]
