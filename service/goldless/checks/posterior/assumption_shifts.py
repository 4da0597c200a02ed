"""How far violations of the assumptions of a two-test model would move its estimates, with no refit.

The draws are reweighted to the model with the violation, by importance sampling. That fails when the shift is large
compared with the posterior's width. Linear response (Giordano, Broderick and Jordan 2018) is accurate in that case: a
change in the counts moves a posterior mean by its covariance with the change in the log likelihood, and the shift is
the fixed point at which that response cancels the violation's effect on the expected counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import softmax

from goldless.arrays import TINY, Floats, iterate_chunks
from goldless.data.design import Outcomes
from goldless.data.patterns import MISSING
from goldless.formatting import format_percent
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.models.model import ACCURACIES
from goldless.results.estimates import Assumption, AssumptionShift
from goldless.study import Study
from goldless.summaries.information_criteria import select_likelihood_draws

_COVARIANCE_FRACTION = 0.25
_ODDS_RATIO = 2
# Below this effective fraction of the draws, importance sampling understates a shift.
_MIN_IMPORTANCE_EFFICIENCY = 0.2
_DIFFERENCE_STEP = 1e-4
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class _Violation:
    assumption: Assumption
    description: str
    class_name: ClassName
    test: int | None = None
    """The test whose accuracy differs between populations, or None for a covariance."""


def compute_assumption_shifts(study: Study, theta: Floats) -> tuple[AssumptionShift, ...]:
    """Return the shifts under each plausible violation, or none unless the model is plain independence of two tests.

    An accuracy that differs between populations is estimated at the average prevalence of the subjects in its class.
    """
    design = study.dataset.design
    if len(study.dataset.tests) != 2 or study.structure.terms or not study.model.is_plain:
        return ()
    # The design's outcomes omit the tests that have no known order.
    if design.unordered.any() or (outcomes := design.possible) is None:
        return ()
    layout, theta = study.layout, select_likelihood_draws(study, theta)
    rows = np.intersect1d(study.model.estimand_rows, layout.free)
    rows = np.setdiff1d(rows, layout.get_rows("prevalence")[study.priors.pooled])
    violations = list(_list_violations(study, theta.mean(axis=1, keepdims=True)))
    if not len(rows) or not violations:
        return ()
    shifts = _estimate_shifts(study, outcomes, theta, violations)[rows].T.tolist()
    return tuple(
        AssumptionShift(each.assumption, each.description, dict(zip(layout.get_names(rows), values, strict=True)))
        for each, values in zip(violations, shifts, strict=True)
    )


def _list_violations(study: Study, centre: Floats) -> Iterator[_Violation]:
    prevalence = study.model.get_prevalence(centre)[~study.dataset.untested].ravel()
    by_class = zip(CLASSES, ACCURACIES, ("rises", "falls"), (prevalence, 1 - prevalence), strict=True)
    for class_name, accuracy, direction, class_fraction in by_class:
        degenerate = study.model.family.find_degenerate_tests(class_name)
        if class_fraction.any() and not degenerate:
            size = format_percent(_COVARIANCE_FRACTION, 0)
            description = f"a covariance between the tests in the {class_name} ({size} of its maximum)"
            yield _Violation("independence", description, class_name)
        for test, name in enumerate(study.dataset.tests):
            if test not in degenerate and len(np.unique(class_fraction[class_fraction > 0])) > 1:
                description = (
                    f"a {accuracy} of {name} that {direction} with prevalence (an odds ratio of {_ODDS_RATIO} from "
                    "the lowest prevalence to the highest)"
                )
                yield _Violation("equal_accuracy", description, class_name, test)


def _estimate_shifts(study: Study, outcomes: Outcomes, theta: Floats, violations: Sequence[_Violation]) -> Floats:
    """Return (parameters, violations)."""
    log_probabilities = np.empty((len(outcomes.counts), theta.shape[1]))
    log_weights = np.empty((len(violations), theta.shape[1]))
    for chunk in iterate_chunks(theta.shape[1], len(outcomes.counts)):
        log_probabilities[:, chunk] = np.log(_compute_probabilities(study, outcomes, theta[:, chunk]))
        for index, violation in enumerate(violations):
            violated = np.log(_compute_probabilities(study, outcomes, theta[:, chunk], [violation]))
            log_weights[index, chunk] = outcomes.counts @ (violated - log_probabilities[:, chunk])
    weights = softmax(log_weights, axis=1)
    shifts = theta @ weights.T - theta.mean(axis=1, keepdims=True)
    is_degenerate = 1 / (weights**2).sum(axis=1) < _MIN_IMPORTANCE_EFFICIENCY * theta.shape[1]
    if remaining := list(compress(violations, is_degenerate)):
        shifts[:, is_degenerate] = _solve_linear_response(study, outcomes, theta, log_probabilities, remaining)
    return np.asarray(shifts)


def _solve_linear_response(
    study: Study, outcomes: Outcomes, theta: Floats, log_probabilities: Floats, violations: Sequence[_Violation]
) -> Floats:
    centre = theta.mean(axis=1, keepdims=True)
    centred, (lower, upper) = theta - centre, study.layout.support
    fitted = _compute_probabilities(study, outcomes, centre)
    sizes = study.dataset.design.strata.size[outcomes.stratum, None]
    shifts = np.zeros((len(theta), len(violations)))
    for _ in range(_MAX_ITERATIONS):
        linear = (
            _compute_probabilities(study, outcomes, centre + _DIFFERENCE_STEP * shifts) - fitted
        ) / _DIFFERENCE_STEP
        count_changes = sizes * (fitted + linear - _compute_probabilities(study, outcomes, centre + shifts, violations))
        response = centred @ (log_probabilities.T @ count_changes) / theta.shape[1]
        shifts, previous = np.clip(centre + response, lower, upper) - centre, shifts
        if np.abs(shifts - previous).max() < _TOLERANCE:
            break
    return shifts


def _compute_probabilities(
    study: Study, outcomes: Outcomes, theta: Floats, violations: Sequence[_Violation] = ()
) -> Floats:
    """Return each outcome's probability within its stratum, under one violation or one for each column of `theta`."""
    dataset, patterns = study.dataset, outcomes.patterns.T[:, :, None]
    population = dataset.design.strata.population[outcomes.stratum]
    signs = np.where(patterns == MISSING, 0, 2.0 * patterns - 1)
    prevalence = study.model.get_prevalence(theta)
    probability = np.zeros((len(population), theta.shape[1]))
    for class_name, class_fraction in zip(CLASSES, (prevalence, 1 - prevalence), strict=True):
        positive = study.model.get_positive_probability(theta, class_name)
        is_active = np.array([[(v.class_name, v.test) == (class_name, j) for v in violations] for j in (0, 1, None)])
        is_varying, is_covarying = is_active[:-1, None], is_active[-1]
        by_outcome = positive[:, None]
        if is_varying.any():
            class_sizes = (dataset.population_sizes * ~dataset.untested)[:, None] * class_fraction
            odds_ratios = _ODDS_RATIO ** (is_varying * _scale_prevalence(prevalence, class_sizes))
            by_outcome = (by_outcome * odds_ratios / (1 + by_outcome * (odds_ratios - 1)))[:, population]
        in_class = ((patterns != 1) + signs * by_outcome).prod(axis=0)
        if is_covarying.any():
            in_class += (
                signs.prod(axis=0) * is_covarying * _COVARIANCE_FRACTION * compute_covariance_bounds(*positive)[1]
            )
        probability += class_fraction[population] * in_class
    probability = np.maximum(probability, TINY)
    starts = np.flatnonzero(np.diff(outcomes.stratum, prepend=-1))
    return np.asarray(probability / np.add.reduceat(probability, starts)[outcomes.stratum])


def _scale_prevalence(prevalence: Floats, class_sizes: Floats) -> Floats:
    """Centre the prevalences over the subjects in one class, and scale them to a range of 1.

    The logit of a positive result is linear in this, as in a spectrum effect (Leeflang et al. 2013).
    """
    is_present = class_sizes.any(axis=1)
    spread = np.ptp(prevalence[is_present], axis=0)
    deviations = prevalence - (class_sizes * prevalence).sum(axis=0) / np.maximum(class_sizes.sum(axis=0), TINY)
    return np.asarray(is_present[:, None] * deviations / np.where(spread > 0, spread, np.inf))
