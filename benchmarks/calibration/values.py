"""False alarms and power of the checks that need no sampling, such as those for copied and derived tests."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.simulation import (
    Missingness,
    do_first_two_disagree,
    is_first_positive,
    make_random_missingness,
    make_reflex_missingness,
    make_sparse_missingness,
    remove_results,
    simulate_study,
)
from goldless.arrays import Bools, Patterns
from goldless.checks.design.runner import check_design, check_values
from goldless.data.dataset import Dataset
from goldless.study import Priors, Study


@dataclass(frozen=True)
class Scenario:
    """One population. Each test's accuracies are uniform on the given ranges."""

    test_count: int
    subject_count: int
    prevalence: float = 0.3
    sensitivity: tuple[float, float] = (0.7, 0.95)
    specificity: tuple[float, float] = (0.85, 0.995)
    missingness: Missingness | None = None
    has_perfect_test: bool = False

    def simulate(self, rng: np.random.Generator) -> Study:
        accuracies = np.array([rng.uniform(*each, self.test_count) for each in (self.sensitivity, self.specificity)])
        if self.has_perfect_test:
            accuracies[:, -1] = 1
        study, _ = simulate_study([self.prevalence], accuracies[0], accuracies[1], self.subject_count, rng)
        return remove_results(study, self.missingness, rng) if self.missingness else study


_NEAR_PERFECT = Scenario(4, 1000, sensitivity=(0.97, 0.999), specificity=(0.99, 0.9999))
_SPECIFIC = Scenario(3, 500, sensitivity=(0.6, 0.99), specificity=(1, 1))
_WITH_PERFECT = Scenario(4, 300, has_perfect_test=True)
SOUND = {
    "3 tests, 50 subjects": Scenario(3, 50),
    "3 tests, 500 subjects": Scenario(3, 500),
    "5 tests, 100 subjects": Scenario(5, 100),
    "20 tests, 200 subjects": Scenario(20, 200),
    "prevalence 0.01, 3 tests, 3,000 subjects": Scenario(3, 3000, 0.01, specificity=(0.98, 0.9999)),
    "specificities of 1, 3 tests, 500 subjects": _SPECIFIC,
    "one perfect test of 4, 300 subjects": _WITH_PERFECT,
    "one perfect test of 10, 300 subjects": replace(_WITH_PERFECT, test_count=10),
    "one perfect test of 4, 30% missing": replace(_WITH_PERFECT, missingness=make_random_missingness(0.3)),
    "perfect confirmation of positives": replace(_WITH_PERFECT, missingness=make_reflex_missingness(is_first_positive)),
    "perfect tie-breaker": replace(_WITH_PERFECT, missingness=make_reflex_missingness(do_first_two_disagree)),
    "one perfect test of 3, specificities of 1": replace(_SPECIFIC, has_perfect_test=True),
    "4 near-perfect tests, 100 subjects": replace(_NEAR_PERFECT, subject_count=100),
    "4 near-perfect tests, 1,000 subjects": _NEAR_PERFECT,
    "4 near-perfect tests, 100,000 subjects": replace(_NEAR_PERFECT, subject_count=100_000),
    "30 raters, 3 for each of 500 subjects": Scenario(30, 500, missingness=make_sparse_missingness(3)),
}
RULES: dict[str, Callable[[Patterns], Bools]] = {
    "OR of 2": lambda results: (results[:, :2] == 1).sum(axis=1) >= 1,
    "AND of 2": lambda results: (results[:, :2] == 1).sum(axis=1) >= 2,
    "2 of 3": lambda results: (results[:, :3] == 1).sum(axis=1) >= 2,
}
"""Each counts a missing result as negative."""
DERIVED = {
    "3 tests, 200 subjects": Scenario(3, 200),
    "3 tests, 1,000 subjects": Scenario(3, 1000),
    "3 tests, 1,000 subjects, 20% missing": Scenario(3, 1000, missingness=make_random_missingness(0.2)),
    "20 tests, 1,000 subjects": Scenario(20, 1000),
}


def add_derived_test(study: Study, rule: Callable[[Patterns], Patterns | Bools]) -> Study:
    """Return the study with a last test named "derived", computed from each cell's results by `rule`."""
    dataset = study.dataset
    tests, results = (*dataset.tests, "derived"), np.column_stack([dataset.cell_results, rule(dataset.cell_results)])
    extended = Dataset.from_rows(tests, dataset.populations, dataset.cell_population, results, dataset.counts)
    return Study(extended, Priors.make_default(len(tests), len(dataset.populations)))


def find_sound_study_codes(name: str, rng: np.random.Generator) -> set[str]:
    return {finding.code for finding in check_design(SOUND[name].simulate(rng)).findings}


def is_derived_test_refused(name: str, rule: str, rng: np.random.Generator) -> bool:
    findings = check_values(add_derived_test(DERIVED[name].simulate(rng), RULES[rule]))
    return any(finding.severity == "error" for finding in findings)
