"""The parts that the rows of a layout play in the checks."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Bools, Ints
from goldless.checks.counts import count_tested
from goldless.models.classes import CLASS_ACCURACY, Estimand
from goldless.models.predictors import Predictor
from goldless.models.priors import HierarchicalPrior, HierarchicalShiftPrior
from goldless.study import Study

ACCURACY_BLOCKS = ("sensitivity", "specificity", "population_sensitivity", "population_specificity", "auc")
"""The blocks of the accuracies that a result reports."""


@dataclass(frozen=True, eq=False)
class Target:
    """A prevalence or an accuracy that varies among subjects."""

    on: Estimand
    test: int | None
    predictor: Predictor
    local_rows: Ints
    """One row for each population; empty if the populations do not differ."""
    is_shrunk: Bools
    """The mask of `local_rows` that are drawn from a common distribution: pooled, or hierarchical."""
    base_rows: Ints
    """The row of the base value that all populations share, if there is one."""

    @property
    def is_hierarchical(self) -> bool:
        return self.test is not None and bool(self.is_shrunk.any())


def list_targets(study: Study) -> list[Target]:
    """Return the prevalence, then each accuracy that has an effect."""
    model, layout = study.model, study.layout
    rows = layout.get_rows("prevalence")
    targets = [Target("prevalence", None, model.prevalence_predictor, rows, study.priors.pooled, rows[:0])]
    for class_name, predictors in model.accuracy_predictors.items():
        for test, predictor in predictors.items():
            accuracy, rows = (
                CLASS_ACCURACY[class_name],
                np.concatenate([predictor.population_rows, predictor.shift_rows]),
            )
            priors = (layout.parameters[row].prior for row in rows)
            is_shrunk = np.array(
                [isinstance(each, HierarchicalPrior | HierarchicalShiftPrior) for each in priors], bool
            )
            targets.append(Target(accuracy, test, predictor, rows, is_shrunk, layout.get_test_rows(accuracy, test)))
    return targets


def find_free_likelihood_rows(study: Study) -> Bools:
    """Return the mask of the layout's rows that are free, and that the results could determine directly.

    That omits what describes the distribution of pooled or hierarchical values: their base value, and the effect of a
    covariate that is constant within each population.
    """
    mask = np.zeros(len(study.layout), dtype=bool)
    mask[np.intersect1d(study.layout.free, study.model.likelihood_rows)] = True
    if study.model.is_plain:
        return mask
    tested_counts, subjects = count_tested(study.dataset), study.subjects
    is_same_population = np.diff(subjects.population) == 0
    for target in list_targets(study):
        if target.test is not None and len(target.local_rows):
            mask[target.local_rows[tested_counts[:, target.test] == 0]] = False
        if target.is_shrunk.any():
            # A graded test's own parameters are its base value, and absorb one of the populations' shifts.
            shift_rows = target.predictor.shift_rows
            mask[np.concatenate([target.base_rows, shift_rows[mask[shift_rows]][:1]])] = False
            for coefficient, row in zip(target.predictor.coefficients, target.predictor.coefficient_rows, strict=True):
                mask[row] &= np.diff(coefficient.make_column(subjects.covariates))[is_same_population].any()
    return mask


def find_informative_rows(study: Study) -> Bools:
    """Return the mask of the layout's rows whose priors are informative."""
    layout = study.layout
    mask = np.array([parameter.prior.is_informative for parameter in layout.parameters])
    # These priors are weak by construction, whatever the units of the data make their standard deviations.
    mask[layout.get_rows("healthy_mean", "healthy_sd", "threshold")] = False
    return mask


def get_estimate_rows(study: Study) -> Ints:
    """Return the rows of the prevalences, accuracies and effects, as opposed to those of nuisance parameters."""
    return study.layout.get_rows("prevalence", *ACCURACY_BLOCKS, "coefficient")
