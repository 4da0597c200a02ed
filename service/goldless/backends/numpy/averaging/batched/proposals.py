"""Proposals of new dependence for many walkers, in one compiled call."""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats
from goldless.backends.numpy.averaging.archive import Archive, propose_jump
from goldless.backends.numpy.averaging.structure_moves import draw_index, propose_reassignment
from goldless.backends.numpy.averaging.structure_prior import PartitionPrior, compute_dependence_log_prior
from goldless.compilation import entry_point


class Dependences(NamedTuple):
    """Both arrays are (walkers, classes, tests), or one walker's part of that."""

    group: Floats
    strength: Floats


@entry_point
def propose_dependences(
    prior: PartitionPrior,
    archive: Archive,
    rng: np.random.Generator,
    is_jump: bool,
    current: Dependences,
    proposed: Dependences,
    log_ratios: Floats,
) -> None:
    """Edit `proposed`, a copy of `current`, and set the log ratios of the priors times those of the proposals."""
    for walker in range(len(log_ratios)):
        old = Dependences(current.group[walker], current.strength[walker])
        new = Dependences(proposed.group[walker], proposed.strength[walker])
        if is_jump:
            log_ratio = propose_jump(archive, rng, new)
        else:
            log_ratio = propose_reassignment(prior, rng, draw_index(rng, len(new.group)), old, new)
        if log_ratio > -np.inf:
            log_ratio += compute_dependence_log_prior(prior, new) - compute_dependence_log_prior(prior, old)
        log_ratios[walker] = log_ratio
