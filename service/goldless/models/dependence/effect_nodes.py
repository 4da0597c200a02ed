"""Compiled probabilities of a positive result at the nodes of a random effect, given the test's strength."""

import numpy as np
from scipy.special import ndtr

from goldless.arrays import TINY, Floats
from goldless.compilation import kernel

# The effect is a standard normal discretized to a fixed number of nodes, so that loops over them compile to SIMD.
NODE_COUNT = 24
_NODES = 0.42 * (np.arange(NODE_COUNT) - (NODE_COUNT - 1) / 2)
WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()

# Linear interpolation in this table gives the normal distribution function to 2e-6, faster than erfc.
_PROBIT_LIMIT = 8.0
_POINTS_PER_PROBIT = 128
_NORMAL_CDF = ndtr(np.arange(2 * _PROBIT_LIMIT * _POINTS_PER_PROBIT + 2) / _POINTS_PER_PROBIT - _PROBIT_LIMIT)
_NORMAL_DENSITY = np.diff(_NORMAL_CDF) * _POINTS_PER_PROBIT


@kernel
def _clip_position(position: float) -> float:
    """Keep a position inside the table. A diverging trajectory can make it NaN, which `max` would pass on."""
    return min(position, len(_NORMAL_CDF) - 2.0) if position > 0 else 0.0


@kernel
def _compute_probit(probability: float) -> float:
    """Invert the interpolated distribution function, by bisection."""
    index, half = 0, int(_PROBIT_LIMIT) * _POINTS_PER_PROBIT
    while half:
        index += half * (_NORMAL_CDF[index + half] <= probability)
        half >>= 1
    step = max(_NORMAL_CDF[index + 1] - _NORMAL_CDF[index], TINY)
    return (index + min(max((probability - _NORMAL_CDF[index]) / step, 0.0), 1.0)) / _POINTS_PER_PROBIT - _PROBIT_LIMIT


@kernel
def convert_strength[T: (float, Floats)](strength: T) -> tuple[T, T]:
    """Return the loading b, and sqrt(1 + b^2). The likelihood's curvature is more even in the strength than in b."""
    denominator = 1 - strength * strength
    return 2 * strength / denominator, 2 / denominator - 1


@kernel
def fill_conditionals(positive: float, strength: float, out: Floats) -> None:
    """Set `out` to a test's probability of a positive result at each node of the effect."""
    loading, scale = convert_strength(strength)
    intercept, slope = (
        (_compute_probit(positive) * scale + _PROBIT_LIMIT) * _POINTS_PER_PROBIT,
        loading * _POINTS_PER_PROBIT,
    )
    for q in range(NODE_COUNT):
        position = _clip_position(intercept + slope * _NODES[q])
        index = np.uint32(np.int32(position))
        below = _NORMAL_CDF[index]
        out[q] = below + (position - index) * (_NORMAL_CDF[index + np.uint32(1)] - below)


@kernel
def _get_normal_density(probit: float) -> float:
    """Return the slope of the interpolated distribution function."""
    position = _clip_position((probit + _PROBIT_LIMIT) * _POINTS_PER_PROBIT)
    return float(_NORMAL_DENSITY[np.uint32(np.int32(position))])


@kernel
def pull_back_conditionals(positive: float, strength: float, adjoint: Floats) -> tuple[float, float]:
    """Return the gradient by `positive` and by `strength`, given that by each conditional over its node's weight."""
    (loading, scale), probit = convert_strength(strength), _compute_probit(positive)
    total = moment = 0.0
    for q in range(NODE_COUNT):
        slope = WEIGHTS[q] * _get_normal_density(probit * scale + loading * _NODES[q]) * adjoint[q]
        total, moment = total + slope, moment + slope * _NODES[q]
    grad_positive = total * scale / max(_get_normal_density(probit), TINY)
    return grad_positive, (total * probit * loading + moment * scale) * (scale + 1)
