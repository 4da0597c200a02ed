"""The entries of stan/general/dependence_data.stan."""

from collections.abc import Sequence

import numpy as np

from goldless.arrays import Floats, Ints, find_distinct_rows
from goldless.backends.stan_data import QUADRATURE_DATA, StanData, encode_covariance_priors
from goldless.backends.stan_general.accuracies import Accuracies, make_bounds
from goldless.backends.stan_general.results import Results
from goldless.backends.stan_general.values import ONE, ZERO, compute_starts, join_indices, pad_rows
from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.models.classes import ClassName
from goldless.models.dependence.covariance_block import FIRST_RESULT, SECOND_RESULT
from goldless.models.dependence.covariance_prior import CovarianceGroup


class Block:
    """The rows of tests that covariances link. Each cell has the row `cell_row`, among the first `row_count`."""

    def __init__(self, group: CovarianceGroup, accuracies: Accuracies, results: Results) -> None:
        self.group, self.class_name, tests = group, group.class_name, group.block.tests.tolist()
        own_accuracies = np.array([accuracies.find_cell_accuracies(self.class_name, j)[0] for j in tests])
        codes = np.array([accuracies.get_cell_codes(j) for j in tests])
        cells, self.cell_row = find_distinct_rows([*own_accuracies, *codes])
        own_accuracies, codes, self.row_count = own_accuracies[:, cells], codes[:, cells], len(cells)
        base_accuracies = np.array([accuracies.base[self.class_name, j] for j in tests])
        if len(group.rows) > 1 and (own_accuracies != base_accuracies).any():
            profiles, patterns = (
                own_accuracies[:, find_distinct_rows(own_accuracies)[0]],
                enumerate_patterns(len(tests)),
            )
            own_accuracies = np.hstack([own_accuracies, profiles.repeat(len(patterns), axis=1)])
            codes = np.hstack([codes, np.tile(patterns.T, profiles.shape[1])])
        row_results = np.array(
            [results.add(make_bounds(self.class_name, c, 2, a)) for c, a in zip(codes, own_accuracies, strict=True)]
        )
        binary_codes = np.array([0, 1], dtype=np.int8)
        base_results = np.array(
            [results.add(accuracies.make_base_bounds(self.class_name, j, binary_codes)) for j in tests]
        )

        first, second = np.searchsorted(tests, [group.block.first, group.block.second])
        self.first_probability: Ints = base_results[first, FIRST_RESULT[:, None]].ravel()
        self.second_probability: Ints = base_results[second, SECOND_RESULT[:, None]].ravel()
        self.first_result: Ints = row_results[first]
        self.second_result: Ints = row_results[second]
        signs = np.where(codes == MISSING, 0, 2 * codes - 1)
        self.agreement: list[Floats] = [
            (products == sign).astype(np.float64) for products in signs[first] * signs[second] for sign in (1, -1)
        ]


def encode_blocks(blocks: Sequence[Block], row_value: Ints) -> StanData:
    row_counts = [block.first_result.shape[1] for block in blocks]
    max_rows = max(row_counts, default=0)
    return {
        **encode_covariance_priors([block.group for block in blocks]),
        "max_block_pairs": max((len(block.group.rows) for block in blocks), default=1),
        "first_probability": join_indices(block.first_probability for block in blocks),
        "second_probability": join_indices(block.second_probability for block in blocks),
        "pair_position": join_indices(row_value[block.group.rows] for block in blocks),
        "max_block_rows": max_rows,
        "block_observed_rows": [block.row_count for block in blocks],
        "block_rows": row_counts,
        "first_result": pad_rows([row for block in blocks for row in block.first_result], max_rows),
        "second_result": pad_rows([row for block in blocks for row in block.second_result], max_rows),
        "pair_agreement": pad_rows([column for block in blocks for column in block.agreement], max_rows).T,
    }


class Group:
    """The rows of tests that share a random effect. Each cell has the row `cell_row`, of `row_count`.

    In the healthy an accuracy falls as the effect rises. Negating every loading changes nothing, so that is ignored.
    """

    def __init__(self, class_name: ClassName, tests: Ints, loadings: Ints, accuracies: Accuracies) -> None:
        self.class_name, self.test_loading = class_name, loadings
        bounds = np.stack([accuracies.make_cell_bounds(class_name, j) for j in tests.tolist()], axis=1)
        cells, self.cell_row = find_distinct_rows(bounds.reshape(2 * len(tests), -1))
        self.row_count = len(cells)
        self.accuracies, index = np.unique(bounds[:, :, cells], return_inverse=True)
        index = index.reshape(2, len(tests), -1)
        self.accuracy_loading = np.empty_like(self.accuracies)
        self.accuracy_loading[index] = loadings[:, None]
        self.accuracy_loading[np.isin(self.accuracies, (ZERO, ONE))] = ZERO
        distinct, result = find_distinct_rows(index.reshape(2, -1))
        self.minuend, self.subtrahend = index.reshape(2, -1)[:, distinct] + 1
        self.row_results: Ints = result.reshape(len(tests), -1) + 1


def encode_groups(groups: Sequence[Group]) -> StanData:
    max_rows = max((group.row_count for group in groups), default=0)
    accuracies = join_indices(group.accuracies for group in groups)
    return {
        "n_groups": len(groups),
        "group_test_start": compute_starts(group.test_loading for group in groups),
        "group_accuracy_start": compute_starts(group.accuracies for group in groups),
        "group_result_start": compute_starts(group.minuend for group in groups),
        "n_group_tests": sum(len(group.test_loading) for group in groups),
        "n_group_accuracies": len(accuracies),
        "n_group_results": sum(len(group.minuend) for group in groups),
        "test_loading": join_indices(group.test_loading for group in groups),
        "group_accuracy": accuracies,
        "accuracy_loading": join_indices(group.accuracy_loading for group in groups),
        "accuracy_offset": (accuracies == ONE).astype(np.float64),
        "group_minuend": join_indices(group.minuend for group in groups),
        "group_subtrahend": join_indices(group.subtrahend for group in groups),
        "max_group_rows": max_rows,
        "group_rows": [group.row_count for group in groups],
        "group_row_results": pad_rows([row for group in groups for row in group.row_results], max_rows),
        **QUADRATURE_DATA,
    }
