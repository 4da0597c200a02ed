"""Assigns each test to a factor of each class, and gives the entries of stan/general/mixture_data.stan."""

import numpy as np

from goldless.arrays import Ints
from goldless.backends.stan_data import StanData
from goldless.backends.stan_general.accuracies import Accuracies
from goldless.backends.stan_general.dependence import Block, Group, encode_blocks, encode_groups
from goldless.backends.stan_general.priors import Parameters
from goldless.backends.stan_general.results import Results
from goldless.backends.stan_general.values import ONE, ZERO, ValueAllocator
from goldless.data.patterns import MISSING
from goldless.geometry.target import Target
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.covariance_prior import CovarianceGroup
from goldless.models.dependence.random_effect_group import RandomEffectGroup
from goldless.study import Study


def encode_likelihood(
    target: Target, parameters: Parameters, accuracies: Accuracies, allocator: ValueAllocator
) -> StanData:
    study, model, dataset = target.study, target.study.model, target.study.dataset
    results, regressions, row_value = Results(allocator), accuracies.regressions, parameters.row_value
    pattern_count = len(dataset.patterns)
    certain_result = results.add(np.array([[ONE], [ZERO]]))
    pattern_factors = np.tile(certain_result, (len(model.tests), len(CLASSES), pattern_count))
    cell_factors: dict[ClassName, list[Ints]] = {name: [] for name in CLASSES}
    groups: list[Group] = []
    regression_counts = dict.fromkeys(CLASSES, 0)
    for class_index, name in enumerate(CLASSES):
        tests = set(range(len(model.tests)))
        for factor in model.make_class_model(name, dataset.patterns).dependent_factors:
            if isinstance(factor, RandomEffectGroup):
                groups.append(Group(name, factor.tests, row_value[model.dependence_rows][factor.rows], accuracies))
                tests -= set(factor.tests.tolist())
        for test in sorted(tests):
            if test not in model.accuracy_predictors[name]:
                bounds = accuracies.make_base_bounds(name, test, dataset.patterns[:, test])
                pattern_factors[test, class_index] = results.add(bounds)
            elif test in model.graded:
                cell_factors[name].append(results.add(accuracies.make_cell_bounds(name, test)))
            else:
                _add_result_regression(study, accuracies, name, test)
                regression_counts[name] += 1
    prevalences = row_value[model.layout["prevalence"]][dataset.cell_population]
    regressions.add(model.prevalence_predictor, dataset.subjects, prevalences)

    blocks = [Block(each, accuracies, results) for each in target.transform.groups if isinstance(each, CovarianceGroup)]
    factors: list[Block | Group] = [*blocks, *groups]
    for each in factors:
        cell_factors[each.class_name].append(allocator.allocate(each.row_count)[each.cell_row])
    for name in CLASSES:
        cell_factors[name].append(allocator.allocate(pattern_count)[dataset.cell_pattern])
    return {
        **regressions.encode(),
        **results.encode(),
        **encode_blocks(blocks, row_value),
        **encode_groups(groups),
        "n_pattern_factors": len(pattern_factors),
        "n_class_patterns": len(CLASSES) * pattern_count,
        "pattern_factor": pattern_factors.reshape(len(pattern_factors), -1),
        "n_cells": len(dataset.counts),
        "counts": dataset.counts.astype(np.float64),
        **{f"n_{name}_factors": len(cell_factors[name]) for name in CLASSES},
        **{f"{name}_factor": np.array(cell_factors[name]) for name in CLASSES},
        "n_diseased_regressions": regression_counts["diseased"],
        **_encode_freedom(study, parameters, accuracies),
    }


def _add_result_regression(study: Study, accuracies: Accuracies, class_name: ClassName, test: int) -> None:
    """Append the regression of the log odds against each cell's result of a binary test."""
    codes, subjects = accuracies.get_cell_codes(test), study.dataset.subjects
    signs = np.select([codes == MISSING, codes == int(class_name == "diseased")], [0.0, -1.0], 1.0)
    base_values = accuracies.find_base_values(class_name, test, subjects.population, np.zeros_like(subjects.population))
    accuracies.regressions.add(study.model.accuracy_predictors[class_name][test], subjects, base_values, signs)


def _encode_freedom(study: Study, parameters: Parameters, accuracies: Accuracies) -> StanData:
    log_odds = parameters.infection_log_odds.copy()
    if parameters.has_herd_prior.any():
        herd_prevalence = parameters.row_value[study.layout["herd_prevalence"]]
        log_odds[parameters.has_herd_prior] = accuracies.regressions.find_log_odds(herd_prevalence)
    # Cells are sorted by population. One with no cells has a likelihood of 1 in either state.
    cell_counts = np.bincount(study.dataset.cell_population, minlength=len(log_odds))
    populations = np.flatnonzero((log_odds > 0) & (cell_counts > 0))
    last_cells = np.cumsum(cell_counts)[populations]
    return {
        "n_free": len(populations),
        "infection_log_odds": log_odds[populations],
        "first_cell": last_cells - cell_counts[populations] + 1,
        "last_cell": last_cells,
    }
