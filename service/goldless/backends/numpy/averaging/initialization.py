"""The states that the chains start from."""

import numpy as np
from scipy.special import expit

from goldless.backends.numpy.averaging.density import get_powers
from goldless.backends.numpy.averaging.posterior import LOWER, UPPER, Posterior, State, make_state
from goldless.backends.numpy.averaging.structure_prior import make_initial_partitions
from goldless.geometry.modes import choose_start_count, draw_near_modes, find_major_modes
from goldless.geometry.target import Target
from goldless.models.priors.link import MARGIN, compute_clipped_logit
from goldless.study import SamplerSettings, Study

_STATE_COUNT = 100
_GRID = expit(np.linspace(-16, 16, 257))


def draw_initial_states(
    study: Study, posterior: Posterior, settings: SamplerSettings, rng: np.random.Generator
) -> State:
    """Draw from the Laplace approximation under independence. The first states are the chains' own."""
    target = Target(study.independent)
    modes = find_major_modes(target, rng, choose_start_count(target))
    x = rng.permutation(draw_near_modes(target, modes, rng, max(_STATE_COUNT, settings.chains), 1.0), axis=1)
    x[:, : settings.chains] = target.with_inits(x[:, : settings.chains], settings.inits)
    theta, states = target.theta_of(x), make_state(posterior, x.shape[1])

    states.estimands[:] = theta[target.study.model.estimand_rows].T
    states.pooling[:] = theta[target.study.layout.get_rows("pooled_mean", "pooled_sd")].T if posterior.is_pooled else 1
    lower, upper = posterior.priors[:, [LOWER, UPPER]].T
    logits = compute_clipped_logit((states.estimands - lower) / np.maximum(upper - lower, MARGIN))
    states.logits[:] = logits[:, posterior.local_populations]
    for index, estimand in enumerate(posterior.coordinate_estimands):
        first, second = get_powers(posterior.priors[estimand])
        states.coordinates[:, index] = np.interp(
            logits[:, estimand], first * np.log(_GRID) - second * np.log1p(-_GRID), _GRID
        )

    states.group[:], states.strength[:] = make_initial_partitions(posterior.partition_prior, x.shape[1])
    return states
