"""A basic study as data for its model's Stan program, whose `data` block documents each entry. Indices start at 1."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from goldless.arrays import TINY, Floats, Ints
from goldless.data.patterns import make_result_indicators
from goldless.geometry.target import Target
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.covariance_block import FIRST_RESULT, SECOND_RESULT, SIGN, CovarianceBlock
from goldless.models.dependence.covariance_prior import CovarianceGroup
from goldless.models.dependence.random_effect_group import RandomEffectGroup
from goldless.models.priors.beta import BetaGroup
from goldless.models.priors.link import MARGIN
from goldless.models.priors.normal import HalfNormalGroup, NormalGroup
from goldless.models.priors.pooled import PooledGroup
from goldless.quadrature import NODE_RANGE, NODES_PER_SIDE, STEP_PER_WIDTH
from goldless.samplers.preconditioner import Preconditioner
from goldless.study import Study

StanData = dict[str, Any]

QUADRATURE_DATA: StanData = {
    "n_rules": len(NODES_PER_SIDE),
    "nodes_per_side": NODES_PER_SIDE,
    "node_range": NODE_RANGE,
    "nodes_per_width": NODE_RANGE / STEP_PER_WIDTH,
}


class _ProbabilityVector:
    """The indices of Stan's `probabilities`, which holds each prevalence and accuracy and its complement."""

    def __init__(self, study: Study) -> None:
        layout, pooled = study.layout, study.priors.pooled
        prevalence, sensitivity, specificity = map(layout.get_rows, ("prevalence", "sensitivity", "specificity"))
        parts = [*[sensitivity] * 2, *[specificity] * 2, *[prevalence[~pooled]] * 2, *[prevalence[pooled]] * 2]
        self.rows = np.concatenate(parts)
        """Each element's row in `theta`."""
        self.is_complement = np.repeat([False, True, True, False, False, True, False, True], list(map(len, parts)))
        self.value_index, self.complement_index = np.zeros((2, len(layout)), dtype=np.int64)
        self.value_index[self.rows[~self.is_complement]] = np.flatnonzero(~self.is_complement) + 1
        self.complement_index[self.rows[self.is_complement]] = np.flatnonzero(self.is_complement) + 1


def make_stan_data(target: Target, preconditioner: Preconditioner) -> StanData:
    vector = _ProbabilityVector(target.study)
    return {
        **_encode_dataset(target.study, vector),
        **_encode_priors(target, vector),
        **encode_preconditioner(preconditioner),
        **_DEPENDENCE_ENCODERS[target.study.structure.type](target),
    }


def _get_factors[T](study: Study, factor_type: type[T]) -> list[tuple[ClassName, T]]:
    class_models = study.likelihood.class_models
    return [
        (c, factor) for c in CLASSES for factor in class_models[c].dependent_factors if isinstance(factor, factor_type)
    ]


def _encode_dataset(study: Study, vector: _ProbabilityVector) -> StanData:
    dataset = study.dataset
    indicators = {name: make_result_indicators(dataset.patterns) for name in CLASSES}
    # The probabilities of tests with a random effect are integrals, which multiply the product of the others.
    for name, group in _get_factors(study, RandomEffectGroup):
        indicators[name][:, [*group.tests, *(group.tests + len(dataset.tests))]] = 0
    prevalence_rows = study.layout.get_rows("prevalence")[dataset.cell_population]
    return {
        "n_tests": len(dataset.tests),
        "n_patterns": len(dataset.patterns),
        "n_cells": len(dataset.counts),
        "cell_diseased": vector.value_index[prevalence_rows],
        "cell_healthy": vector.complement_index[prevalence_rows],
        "cell_pattern": dataset.cell_pattern + 1,
        "counts": dataset.counts.astype(np.float64),
        "diseased_indicators": indicators["diseased"],
        "healthy_indicators": indicators["healthy"],
    }


def _encode_priors(target: Target, vector: _ProbabilityVector) -> StanData:
    transform, layout = target.transform, target.study.layout
    coordinates, test_count = transform.row_coordinates, len(target.study.dataset.tests)
    offset, width = np.nan_to_num(layout.fixed_values), np.zeros(len(layout))
    unit_power, complement_power, logit_precision, softplus_scale = np.zeros((4, transform.linked_count))
    truncated: list[int] = []
    truncated_power: list[float] = []
    data: StanData = {
        "pooled_mean_coordinate": 1,
        "pooled_sd_coordinate": 1,
        "pooled_precision": [],
        "pooled_weighted_mean": [],
    }
    for group in transform.groups:
        own = coordinates[group.rows]
        match group:
            case BetaGroup():
                offset[group.rows], width[group.rows] = group.offset[:, 0], group.width[:, 0]
                unit_power[own], complement_power[own] = (shape[:, 0] for shape in group.unit_shapes)
                rows = group.rows[group.truncated]
                truncated = [*vector.value_index[rows], *vector.complement_index[rows]]
                truncated_power = (np.concatenate(group.truncated_shapes)[:, 0] - 1).tolist()
            case CovarianceGroup():
                unit_power[own], complement_power[own] = group.a[:, 0], group.b[:, 0]
            case NormalGroup():
                logit_precision[own] = group.scale[:, 0] ** -2
            case HalfNormalGroup():
                unit_power[own], softplus_scale[own] = 1, group.scale[:, 0]
            case PooledGroup():
                data = {
                    "pooled_mean_coordinate": coordinates[group.mean_row] + 1,
                    "pooled_sd_coordinate": coordinates[group.sd_row] + 1,
                    "pooled_precision": group.precision[:, 0],
                    "pooled_weighted_mean": group.weighted_mean[:, 0],
                }
            case _:
                raise NotImplementedError(f"stan/common/model.stan has no transform for {type(group).__name__}.")
    offset, width = offset[vector.rows], width[vector.rows]
    normal, half_normal = np.flatnonzero(logit_precision), np.flatnonzero(softplus_scale)
    return data | {
        "n_linked": transform.linked_count,
        "n_pooled": transform.dimension - transform.linked_count,
        "unit_power": unit_power,
        "complement_power": complement_power,
        "n_normal": len(normal),
        "normal_coordinate": normal + 1,
        "normal_precision": logit_precision[normal],
        "n_half_normal": len(half_normal),
        "half_normal_coordinate": half_normal + 1,
        "half_normal_scale": softplus_scale,
        "n_probabilities": len(vector.rows),
        "intercept": np.maximum(np.where(vector.is_complement, 1 - offset, offset), TINY),
        "width": np.where(vector.is_complement, -width, width),
        "source": np.minimum(coordinates[vector.rows] + 1, transform.linked_count),
        "youden_weight": np.repeat([1.0, 0.0, -1.0, 0.0], [*[test_count] * 3, len(vector.rows) - 3 * test_count]),
        "n_truncated": len(truncated),
        "truncated": truncated,
        "truncated_power": truncated_power,
    }


def encode_preconditioner(preconditioner: Preconditioner) -> StanData:
    return {
        "n_shared": preconditioner.shared_count,
        "linear_mean": preconditioner.mean[:, 0],
        "shared_factor": preconditioner.shared_factor,
        "local_scale": preconditioner.local_scale[:, 0],
        "marginal_centre": preconditioner.marginal.centre[:, 0],
        "marginal_slope": preconditioner.marginal.slope[:, 0],
        "marginal_skew": preconditioner.marginal.skew[:, 0],
    }


def _pad_and_stack(matrices: list[Floats], row_count: int) -> Floats:
    padded = [np.pad(matrix, ((0, row_count - len(matrix)), (0, 0))) for matrix in matrices]
    return np.hstack([np.zeros((row_count, 0)), *padded])


def _find_probability_indices(study: Study, class_name: ClassName, tests: Ints, results: Ints) -> list[int]:
    """Return the index in Stan's `probabilities` of each of `results` on each of `tests`."""
    sections = 2 * CLASSES.index(class_name) + 1 - results[:, None]
    return list((sections * len(study.dataset.tests) + tests + 1).ravel().tolist())


def encode_covariance_priors(groups: list[CovarianceGroup]) -> StanData:
    pattern_counts = [len(group.block.complete_selection) for group in groups]
    max_patterns = max(pattern_counts, default=0)
    return {
        "n_blocks": len(groups),
        "n_pairs": sum(len(group.rows) for group in groups),
        "block_start": list(accumulate((len(group.rows) for group in groups), initial=1)),
        "signs": block_diag(np.zeros((0, 0)), *(np.kron(SIGN[:, 0], np.eye(len(group.rows))) for group in groups)),
        "may_be_negative": [value for group in groups for value in group.may_be_negative[:, 0]],
        "beta_a": [value for group in groups for value in group.a[:, 0]],
        "beta_b": [value for group in groups for value in group.b[:, 0]],
        "block_patterns": pattern_counts,
        "max_block_patterns": max_patterns,
        "complete_selection": _pad_and_stack([group.block.complete_selection for group in groups], max_patterns),
    }


def _encode_covariances(target: Target) -> StanData:
    study, groups = target.study, [g for g in target.transform.groups if isinstance(g, CovarianceGroup)]
    return {
        **encode_covariance_priors(groups),
        "block_is_diseased": [int(group.class_name == "diseased") for group in groups],
        "first_probability": [
            i for g in groups for i in _find_probability_indices(study, g.class_name, g.block.first, FIRST_RESULT)
        ],
        "second_probability": [
            i for g in groups for i in _find_probability_indices(study, g.class_name, g.block.second, SECOND_RESULT)
        ],
        "pair_coordinate": [index + 1 for group in groups for index in target.transform.row_coordinates[group.rows]],
        "margin": MARGIN,
        "selection": _pad_and_stack(
            [block.selection for _, block in _get_factors(study, CovarianceBlock)], len(study.dataset.patterns)
        ),
    }


def _encode_random_effects(target: Target) -> StanData:
    study, factors = target.study, _get_factors(target.study, RandomEffectGroup)
    groups = [group for _, group in factors]
    coordinates = target.transform.row_coordinates[study.model.dependence_rows]
    pattern_counts = [len(group.indicators) for group in groups]
    max_patterns = max(pattern_counts, default=0)
    positive_result = np.ones(1, dtype=np.int64)
    return {
        "n_groups": len(groups),
        "n_members": sum(len(group.tests) for group in groups),
        "group_is_diseased": [int(name == "diseased") for name, _ in factors],
        "group_start": list(accumulate((len(group.tests) for group in groups), initial=1)),
        "member_probability": [
            i for name, group in factors for i in _find_probability_indices(study, name, group.tests, positive_result)
        ],
        "member_coordinate": [index + 1 for group in groups for index in coordinates[group.rows]],
        "group_patterns": pattern_counts,
        "max_group_patterns": max_patterns,
        "is_positive": _pad_and_stack([group.indicators[:, : len(group.tests)] for group in groups], max_patterns),
        "is_negative": _pad_and_stack([group.indicators[:, len(group.tests) :] for group in groups], max_patterns),
        "group_pattern": [group.pattern_index + 1 for group in groups],
        **QUADRATURE_DATA,
    }


_DEPENDENCE_ENCODERS: dict[str, Callable[[Target], StanData]] = {
    "independence": lambda target: {},
    "fixed_effect": _encode_covariances,
    "random_effect": _encode_random_effects,
}
