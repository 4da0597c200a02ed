"""The agreement of each pair of tests, among the subjects who have both results."""

from itertools import combinations

import numpy as np
from scipy.special import ndtri

from goldless.analyses.classical.estimates import divide, make_point_estimates
from goldless.analyses.classical.intervals import compute_wilson_interval
from goldless.arrays import Floats
from goldless.checks.design.association import count_pair_tables
from goldless.data.dataset import Dataset
from goldless.results.classical import Agreement, PairTable, PointEstimate


def count_pairs(dataset: Dataset) -> Floats:
    """Return (4, tests, tests): both positive, only the first, only the second, both negative."""
    return np.concatenate(count_pair_tables(dataset))


def compute_agreement(dataset: Dataset, level: float, reference: int | None = None) -> tuple[Agreement, ...]:
    """The second test of each pair is the comparator, and the `reference` test is always second."""
    pairs = [(k, j) if j == reference else (j, k) for j, k in combinations(range(len(dataset.tests)), 2)]
    first, second = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    counts = count_pairs(dataset)[:, first, second]
    both, first_only, second_only, neither = counts

    def estimate_proportion(successes: Floats, failures: Floats) -> list[PointEstimate]:
        trials = successes + failures
        return make_point_estimates(divide(successes, trials), compute_wilson_interval(successes, trials, level))

    estimates = {
        "overall": estimate_proportion(both + neither, first_only + second_only),
        "positive": estimate_proportion(both, second_only),
        "negative": estimate_proportion(neither, first_only),
        "positive_reversed": estimate_proportion(both, first_only),
        "negative_reversed": estimate_proportion(neither, second_only),
        "kappa": make_point_estimates(*compute_kappa(counts, level)),
    }
    return tuple(
        Agreement(
            tests=(dataset.tests[j], dataset.tests[k]),
            subjects=int(counts[:, index].sum()),
            table=PairTable(*map(int, counts[:, index])),
            **{name: by_pair[index] for name, by_pair in estimates.items()},
        )
        for index, (j, k) in enumerate(pairs)
    )


def compute_kappa(counts: Floats, level: float) -> tuple[Floats, Floats]:
    """Return kappa (Cohen 1960) and its large-sample interval (Fleiss, Cohen and Everitt 1969)."""
    kappa, variance = _compute_kappa_and_variance(counts)
    # The variance can be 0 if a cell is empty, as at perfect agreement, so 0.5 is then added to each cell.
    variance = np.where((counts == 0).any(axis=0), _compute_kappa_and_variance(counts + 0.5)[1], variance)
    half_width = ndtri((1 + level) / 2) * np.sqrt(np.maximum(variance, 0))
    return kappa, np.clip([kappa - half_width, kappa + half_width], -1, 1)


def _compute_kappa_and_variance(counts: Floats) -> tuple[Floats, Floats]:
    subject_count = counts.sum(axis=0)
    both, first_only, second_only, neither = divide(counts, subject_count)
    first, second = both + first_only, both + second_only
    expected_disagreement = first * (1 - second) + second * (1 - first)
    ratio = divide(first_only + second_only, expected_disagreement)
    kappa = 1 - ratio
    concordant = both * (1 - (first + second) * ratio) ** 2 + neither * (1 - (2 - first - second) * ratio) ** 2
    discordant = ratio**2 * (first_only * (1 + second - first) ** 2 + second_only * (1 + first - second) ** 2)
    squared_mean = (kappa - (1 - expected_disagreement) * ratio) ** 2
    return kappa, divide(concordant + discordant - squared_mean, subject_count * expected_disagreement**2)
