"""Independence proposals of dependence, from a kernel density estimate over states visited earlier.

They jump between structures that local moves connect only through improbable ones.
"""

from typing import NamedTuple

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.backends.numpy.averaging.structure_moves import draw_index
from goldless.backends.numpy.averaging.structure_prior import Partitions
from goldless.compilation import kernel
from goldless.data.patterns import find_distinct_patterns
from goldless.models.dependence.averaged import count_group_sizes

_MAX_KERNELS_PER_STRUCTURE = 24
_MIN_BANDWIDTH = 0.002
# The standard deviation of a strength in a structure with one state, and the number of states that this counts as.
_DEFAULT_SD = 0.2
_DEFAULT_WEIGHT = 1.0
# A structure's key is a polynomial hash of its groups.
_KEY_RADIX = 67
_KEY_MODULUS = 2**56 - 5

SCOPES = ((0, 1), (1, 2), (0, 2))
"""The ranges of classes that a jump replaces."""


class Archive(NamedTuple):
    """The structures of each scope, sorted by key. Columns are the tests of both classes."""

    scope_start: Ints
    keys: Ints
    kernel_start: Ints
    """Each structure's first row in `centres`."""
    cumulative_weights: Floats
    """Of the structures, within their scope."""
    groups: Floats
    bandwidths: Floats
    """0 where a test has no strength of its own."""
    centres: Floats


@kernel
def _compute_key(group: Floats, first_class: int, end_class: int) -> int:
    key = 0
    for c in range(first_class, end_class):
        for j in range(group.shape[1]):
            key = (key * _KEY_RADIX + int(group[c, j])) % _KEY_MODULUS
    return key


def make_archive(groups: Floats, strengths: Floats, weights: Floats) -> Archive:
    """`groups` and `strengths` are (states, classes, tests), in random order. `weights` sum to 1."""
    test_count, scopes = groups.shape[2], []
    for first, end in SCOPES:
        _, inverse = find_distinct_patterns(groups[:, first:end].reshape(len(groups), -1).astype(np.int8))
        sources = np.unique(inverse, return_index=True)[1]
        keys = np.zeros(len(sources), dtype=np.int64)
        for column in groups[sources, first:end].reshape(len(sources), -1).T.astype(np.int64):
            keys = (keys * _KEY_RADIX + column) % _KEY_MODULUS
        order = np.argsort(keys)
        inverse, own_groups, keys = np.argsort(order)[inverse], groups[sources[order]], keys[order]
        counts = np.bincount(inverse)
        sizes = count_group_sizes(own_groups)
        has_strength = (sizes > 2) | ((sizes == 2) & (own_groups == np.arange(test_count)))
        has_strength[:, :first] = has_strength[:, end:] = False
        by_structure = strengths[np.argsort(inverse, kind="stable")]
        starts, n = np.cumsum(counts) - counts, counts[:, None, None]
        squares = np.add.reduceat(by_structure**2, starts) - np.add.reduceat(by_structure, starts) ** 2 / n
        sds = np.sqrt((squares + _DEFAULT_WEIGHT * _DEFAULT_SD**2 / n) / (n - 1 + _DEFAULT_WEIGHT))
        kept = np.minimum(counts, _MAX_KERNELS_PER_STRUCTURE)
        # Scott's rule.
        factors = kept ** (-1 / (has_strength.sum(axis=(1, 2)) + 4))
        bandwidths = np.maximum(sds * factors[:, None, None], _MIN_BANDWIDTH) * has_strength
        # Shrinking the centres keeps the variance of the mixture near that of the states (Liu and West 2001).
        means = np.repeat(np.add.reduceat(by_structure, starts) / n, counts, axis=0)
        shrinkage = np.repeat(np.sqrt(np.maximum(1.1 - factors**2, 0)), counts)[:, None, None]
        is_kept = np.arange(len(groups)) - np.repeat(starts, counts) < _MAX_KERNELS_PER_STRUCTURE
        centres = (means + shrinkage * (by_structure - means))[is_kept]
        scopes.append((keys, kept, np.cumsum(np.bincount(inverse, weights)), own_groups, bandwidths, centres))
    keys, kept, *columns = map(np.concatenate, zip(*scopes, strict=True))
    return Archive(np.cumsum([0, *(len(scope[0]) for scope in scopes)]), keys, np.cumsum([0, *kept]), *columns)


@kernel
def _compute_log_density(archive: Archive, scope: int, structure: int, strength: Floats) -> float:
    bandwidths, start, end = (
        archive.bandwidths[structure],
        archive.kernel_start[structure],
        archive.kernel_start[structure + 1],
    )
    total, normalizer = 0.0, 1.0
    for row in range(start, end):
        distance = 0.0
        for c in range(len(strength)):
            for j in range(strength.shape[1]):
                if bandwidths[c, j] > 0:
                    distance += ((strength[c, j] - archive.centres[row, c, j]) / bandwidths[c, j]) ** 2
        total += np.exp(-distance / 2)
    for bandwidth in bandwidths.flat:
        normalizer *= np.sqrt(2 * np.pi) * bandwidth if bandwidth > 0 else 1.0
    weight = archive.cumulative_weights[structure]
    if structure > archive.scope_start[scope]:
        weight -= archive.cumulative_weights[structure - 1]
    return float(np.log(weight * total / ((end - start) * normalizer)))


@kernel
def _bisect(values: Floats | Ints, start: int, end: int, value: float) -> int:
    """Return the first index from `start` whose element is at least `value`, and at most `end` - 1."""
    end -= 1
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if values[middle] < value else (start, middle)
    return start


@kernel
def propose_jump(archive: Archive, rng: np.random.Generator, state: Partitions) -> float:
    """Replace the dependence of one class or both, and return the log Hastings ratio."""
    scope = min(draw_index(rng, 4), len(SCOPES) - 1)
    first_class, end_class = SCOPES[scope]
    start, end = archive.scope_start[scope], archive.scope_start[scope + 1]
    source = _bisect(archive.keys, start, end, _compute_key(state.group, first_class, end_class))
    for c in range(first_class, end_class):
        for j in range(state.group.shape[1]):
            if archive.groups[source, c, j] != state.group[c, j]:
                return -np.inf
    log_reverse = _compute_log_density(archive, scope, source, state.strength)
    structure = _bisect(archive.cumulative_weights, start, end, rng.random())
    row = archive.kernel_start[structure]
    row += draw_index(rng, archive.kernel_start[structure + 1] - row)
    for c in range(first_class, end_class):
        group, strength = state.group[c], state.strength[c]
        for j in range(len(group)):
            group[j], bandwidth = archive.groups[structure, c, j], archive.bandwidths[structure, c, j]
            if bandwidth > 0:
                strength[j] = archive.centres[row, c, j] + bandwidth * rng.standard_normal()
            else:
                strength[j] = strength[int(group[j])] if group[j] != j else 0.0
    return log_reverse - _compute_log_density(archive, scope, structure, state.strength)
