"""The length of a run's first batch, which a backend may need before it is asked for the draws."""

from dataclasses import replace
from math import ceil

from goldless.draws.diagnostics import MIN_ESS
from goldless.study import SamplerSettings

MAX_STORED_VALUES = 40_000_000
"""Above this many draws times parameters, every second draw is dropped and `thin` is doubled."""

# The least of many thousands of ESS estimates is about half the number of draws, even if those are independent.
_MAX_ESS_PER_STORED_DRAW = 0.4
_INITIAL_DRAWS_PER_EFFECTIVE_DRAW = 1.4
_MIN_INITIAL_DRAWS = 250


def get_target_ess(settings: SamplerSettings) -> int:
    return max(settings.target_ess, MIN_ESS)


def get_initial_draw_count(settings: SamplerSettings) -> int:
    """Return the draws of each chain: `settings.draws`, or enough for the target ESS if the chains mix well."""
    draw_count = ceil(_INITIAL_DRAWS_PER_EFFECTIVE_DRAW * get_target_ess(settings) / settings.chains)
    return settings.draws or max(draw_count, _MIN_INITIAL_DRAWS)


def get_attainable_ess(settings: SamplerSettings, parameter_count: int) -> int:
    """Return the target ESS, lowered if the draws that it needs would exceed MAX_STORED_VALUES."""
    max_ess = int(_MAX_ESS_PER_STORED_DRAW * MAX_STORED_VALUES / parameter_count)
    return min(get_target_ess(settings), max(max_ess, MIN_ESS))


def limit_first_batch(settings: SamplerSettings, parameter_count: int) -> SamplerSettings:
    """Return settings whose first batch has at most MAX_STORED_VALUES values, unless `draws` requests more."""
    max_ess = int(MAX_STORED_VALUES / parameter_count / _INITIAL_DRAWS_PER_EFFECTIVE_DRAW)
    return replace(settings, target_ess=min(settings.target_ess, max_ess))
