"""What a study's informative priors establish without the data."""

from dataclasses import dataclass

import numpy as np

from goldless.data.patterns import make_result_indicators
from goldless.models.model import ACCURACIES
from goldless.models.priors import BetaPrior, ProbabilityPrior
from goldless.study import Study


@dataclass(frozen=True)
class ChanceComparison:
    """An informative prior on an accuracy, and the accuracy of random results at the test's rate of positives."""

    row: int
    test: int
    prior: ProbabilityPrior
    chance: ProbabilityPrior

    @property
    def z_score(self) -> float:
        return float((self.prior.mean - self.chance.mean) / np.hypot(self.prior.sd, self.chance.sd))


def has_known_accuracy(study: Study, test: int) -> bool:
    """Return whether `test` has informative priors on both its sensitivity and its specificity, or on its AUC."""
    if test in study.model.graded:
        return study.model.graded[test].auc_prior.is_informative
    return study.priors.sensitivity[test].is_informative and study.priors.specificity[test].is_informative


def do_priors_define_classes(study: Study) -> bool:
    """Return whether the priors define the latent classes even if the tests are not associated.

    The data then give only each test's rate of positives, so two of the three parameters behind one rate must be known.
    """
    priors = study.priors
    if any(has_known_accuracy(study, test) for test in range(len(study.dataset.tests))):
        return True
    # If two tests that are known to beat chance are not associated, nearly every subject is in one class.
    if (
        len({each.test for each in compare_priors_with_chance(study) if _is_clearly_greater(each.prior, each.chance)})
        > 1
    ):
        return True
    known_prevalences = [prior for prior in priors.prevalence if prior.is_informative]
    distinct = set(known_prevalences)
    if distinct and _is_clearly_greater(
        max(distinct, key=lambda p: p.mean - 2 * p.sd), min(distinct, key=lambda p: p.mean + 2 * p.sd)
    ):
        return True
    if all(prior.fixed in (0, 1) for prior in priors.prevalence):
        return True
    is_any_accuracy_known = any(
        each[j].is_informative for each in (priors.sensitivity, priors.specificity) for j in study.model.binary_tests
    )
    return is_any_accuracy_known and len(known_prevalences) == len(priors.prevalence)


def compare_priors_with_chance(study: Study) -> list[ChanceComparison]:
    dataset, layout = study.dataset, study.layout
    counts = (dataset.pattern_counts @ make_result_indicators(dataset.patterns)).reshape(2, -1)
    return [
        ChanceComparison(row, test, prior, BetaPrior(counts[index, test] + 1, counts[1 - index, test] + 1))
        for index, accuracy in enumerate(ACCURACIES)
        for test in layout.get_tests(accuracy)
        for row in layout.get_test_rows(accuracy, test).tolist()
        if (prior := getattr(study.priors, accuracy)[test]).is_informative
    ]


def _is_clearly_greater(first: ProbabilityPrior, second: ProbabilityPrior) -> bool:
    return first.mean - second.mean > 2 * (first.sd + second.sd)
