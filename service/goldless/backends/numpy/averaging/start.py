"""Chooses the sampler of an averaged study."""

from goldless.backends.base import Chains
from goldless.backends.numpy.averaging.batched.chains import BatchedAveragingChains
from goldless.backends.numpy.averaging.chains import AveragingChains
from goldless.backends.routing import is_basic
from goldless.study import SamplerSettings, Study


def start_averaging_chains(study: Study, settings: SamplerSettings, careful: bool) -> Chains:
    return (AveragingChains if is_basic(study) else BatchedAveragingChains)(study, settings, careful)
