"""The sensitivity and specificity of decision rules, under the fitted dependence and effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from goldless.arrays import Floats, iterate_chunks
from goldless.data.patterns import MISSING, enumerate_patterns
from goldless.models.classes import CLASS_ACCURACY, CLASSES
from goldless.models.likelihood import RowModel
from goldless.study import Study
from goldless.study.rules import Rule
from goldless.summaries.profiles import compute_class_weights, find_profiles
from goldless.summaries.reported import find_estimated_populations


@dataclass(frozen=True, eq=False)
class RuleAccuracies:
    overall: Floats
    """(sensitivity and specificity, rules, draws)."""
    by_population: Floats | None = None
    """(sensitivity and specificity, rules, populations, draws); None if they are the same in every population."""


def _is_varying(study: Study, tests: tuple[int, ...]) -> bool:
    return any(test in predictors for predictors in study.model.accuracy_predictors.values() for test in tests)


def count_enumerated_rows(study: Study, rules: Sequence[Rule]) -> int:
    """Return the number of patterns times profiles that the rules whose accuracies vary are summed over."""
    pattern_count: int = sum(2 ** len(tests) for tests in {rule.tests for rule in rules} if _is_varying(study, tests))
    return pattern_count and pattern_count * len(find_profiles(study)[0])


def compute_rule_accuracies(
    study: Study, theta: Floats, rules: Sequence[Rule], *, by_population: bool
) -> RuleAccuracies:
    is_grouped = by_population and any(_is_varying(study, rule.tests) for rule in rules)
    group_count = len(study.dataset.populations) if is_grouped else 1
    positive, negative = np.empty((2, len(CLASSES), len(rules), group_count, theta.shape[1]))
    for tests in {rule.tests for rule in rules}:
        if _is_varying(study, tests):
            distributions = _enumerate_counts(study, theta, tests, group_count)
        else:
            distributions = np.array(
                [study.model.compute_count_distribution(theta, c, tests)[:, None] for c in CLASSES]
            )
        indices = [index for index, rule in enumerate(rules) if rule.tests == tests]
        is_positive = np.array([rules[index].threshold for index in indices])[:, None] <= np.arange(len(tests) + 1)
        for index, distribution in enumerate(distributions):
            positive[index, indices] = np.tensordot(is_positive, distribution, 1)
            negative[index, indices] = np.tensordot(~is_positive, distribution, 1)
    overall = _compute_accuracies(positive.sum(axis=2), negative.sum(axis=2))
    return RuleAccuracies(overall, _compute_accuracies(positive, negative) if is_grouped else None)


@np.errstate(invalid="ignore")
def _compute_accuracies(positive: Floats, negative: Floats) -> Floats:
    """Return each class's fraction of correct results, or NaN if it has no subjects.

    A rule that never errs gets exactly 1. A rounding error would give it a PPV of 0 where the prevalence is 0.
    """
    return np.asarray((np.array([positive[0], negative[1]]) / (positive + negative)).clip(0, 1))


def _enumerate_counts(study: Study, theta: Floats, tests: tuple[int, ...], group_count: int) -> Floats:
    """Return the expected number of subjects: (classes, counts of positive `tests`, groups, draws).

    A population is left out of a class if a test's accuracy in it has no results, and so only its prior.
    """
    patterns = np.full((2 ** len(tests), len(study.dataset.tests)), MISSING, dtype=np.int8)
    patterns[:, tests] = enumerate_patterns(len(tests))
    positive_counts = (patterns == 1).sum(axis=1)
    cells, sizes = find_profiles(study)
    groups = study.dataset.cell_population[cells] % group_count
    is_estimated = {
        name: np.all([find_estimated_populations(study, CLASS_ACCURACY[name], test) for test in tests], axis=0)
        for name in CLASSES
    }
    totals = np.zeros((2, (len(tests) + 1) * group_count, theta.shape[1]))
    rows = np.arange(len(cells) * len(patterns))
    for chunk in iterate_chunks(len(rows), theta.shape[1] // 4):
        profile, pattern = np.divmod(rows[chunk], len(patterns))
        subjects = study.subjects.take(cells[profile])
        model = RowModel(study.model, subjects, patterns[pattern])
        prevalence = model.compute_prevalence(theta)
        targets, target = np.unique(positive_counts[pattern] * group_count + groups[profile], return_inverse=True)
        summation = csr_array((sizes[profile].astype(np.float64), (target, np.arange(len(target)))))
        for total, name, probability in zip(totals, CLASSES, model.compute_class_probabilities(theta), strict=True):
            weights = compute_class_weights(prevalence, name) * is_estimated[name][subjects.population, None]
            total[targets] += summation @ (weights * probability)
    return totals.reshape(2, len(tests) + 1, group_count, -1)
