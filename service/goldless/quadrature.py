"""The trapezoidal rule for expectations under a standard normal; stan/functions/quadrature.stan has the same one.

Its error on a smooth integrand of a given width falls as exp(-2 pi^2 width^2 / step^2) (Trefethen and Weideman 2014).
With a random effect the width is at least 1 / sqrt(1 + the sum of squared loadings), so the step is proportional to it.
"""

from functools import cache

import numpy as np

from goldless.arrays import Floats, Ints

NODE_RANGE = 6.25
"""The nodes span this many standard deviations on each side of 0."""
STEP_PER_WIDTH = 1.3
NODES_PER_SIDE = (7, 9, 11, 13, 16, 20, 25, 32, 44, 64, 96, 144, 216, 324, 512, 1024)
"""The available rules. They are few, so that draws with the same rule can be integrated together."""


@cache
def get_quadrature_rule(nodes_per_side: int) -> tuple[Floats, Floats]:
    """Return the nodes and the weights."""
    nodes = np.linspace(-NODE_RANGE, NODE_RANGE, 2 * nodes_per_side + 1)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


def choose_quadrature_rules(loadings: Floats) -> Ints:
    """Return the index into NODES_PER_SIDE for each draw of `loadings` (tests, draws)."""
    required = NODE_RANGE / STEP_PER_WIDTH * np.sqrt(1 + (loadings**2).sum(axis=0))
    return np.asarray(np.searchsorted(NODES_PER_SIDE[:-1], required))


def compute_normal_density(x: Floats) -> Floats:
    """Return the standard normal density, floored at about 1e-300 so that it can be a divisor."""
    return np.asarray(np.exp(np.maximum(-(x**2) / 2, -690)) / np.sqrt(2 * np.pi))
