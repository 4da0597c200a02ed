"""Chooses when the proposals are refitted, and the visited states that they are fitted to."""

import numpy as np

from goldless.arrays import TINY, Floats, Ints
from goldless.draws.quantiles import compute_quantiles

_MAX_WEIGHT = 25
_STATE_COUNT_RANGE = (100, 2000)
_MAX_SELECTED_VALUES = 2_000_000


def split_warmup(windows: Ints, warmup: int | None, default_factor: int) -> list[int]:
    """Return the nonzero sweep counts, in proportion to `windows`. They sum to `warmup`, if it is given."""
    total = windows.sum() * default_factor if warmup is None else warmup
    return [count for count in np.diff(windows.cumsum() * total // windows.sum(), prepend=0).tolist() if count]


def compute_max_state_count(state_size: int) -> int:
    return int(np.clip(_MAX_SELECTED_VALUES // state_size, *_STATE_COUNT_RANGE))


def weigh_states(values: Floats) -> Floats:
    """Favour the rows with extreme `values`: a chain can jump out of a minor mode only if the archive covers it."""
    lower, median, upper = compute_quantiles(values.T, [0.16, 0.5, 0.84]).T
    squares = (2 * (values - median) / (upper - lower + TINY**0.5)) ** 2
    weights = 1 + np.minimum(squares.max(axis=1, initial=0), _MAX_WEIGHT)
    return np.asarray(weights / weights.sum())


def select_states(rng: np.random.Generator, weights: Floats, count: int) -> Ints:
    """Sample indices without replacement (Efraimidis and Spirakis 2006)."""
    return np.argsort(rng.standard_exponential(len(weights)) / weights)[:count]
