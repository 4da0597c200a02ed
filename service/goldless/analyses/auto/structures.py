"""The posterior probabilities of dependence structures, and of their terms."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from goldless.arrays import Floats
from goldless.data.patterns import find_distinct_patterns
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence import INDEPENDENCE, Covariance, RandomEffect, Structure
from goldless.models.dependence.random_effect import Loadings
from goldless.results.selection import TermProbability
from goldless.study import Study

MAX_LISTED_STRUCTURES = 5
# Among more tests than this, a pair is listed only if its probability is at least _MIN_LISTED_PROBABILITY.
_MAX_TESTS_WITH_ALL_PAIRS = 10
_MIN_LISTED_PROBABILITY = 0.05


@dataclass(frozen=True)
class ProbableStructure:
    name: str
    structure: Structure
    """The named model with the same groups."""
    probability: float


def _get_by_class(study: Study, theta: Floats, block_name: str) -> Floats:
    """Return (classes, tests, draws)."""
    return theta[study.layout[block_name]].reshape(len(CLASSES), len(study.dataset.tests), -1)


def compute_term_probabilities(study: Study, theta: Floats) -> tuple[TermProbability, ...]:
    """Return, for each pair of tests and each class, the probability that the two covary, the highest first."""
    tests = study.dataset.tests
    terms = [
        TermProbability((tests[j], tests[k]), name, float(np.mean(group[j] == group[k])))
        for name, group in zip(CLASSES, _get_by_class(study, theta, "group"), strict=True)
        for j, k in combinations(range(len(tests)), 2)
    ]
    threshold = _MIN_LISTED_PROBABILITY if len(tests) > _MAX_TESTS_WITH_ALL_PAIRS else 0
    return tuple(sorted((term for term in terms if term.probability >= threshold), key=lambda term: -term.probability))


def find_probable_structures(study: Study, theta: Floats) -> tuple[list[ProbableStructure], int]:
    """Return the most probable structures, the best first, and the number of distinct structures among the draws."""
    distinct, inverse = find_distinct_patterns(theta[study.layout["group"]].T.astype(np.int8))
    counts, strengths = np.bincount(inverse), _get_by_class(study, theta, "strength")
    structures = []
    for index in np.argsort(-counts, kind="stable")[:MAX_LISTED_STRUCTURES]:
        labels = distinct[index].reshape(len(CLASSES), -1)
        groups = list(_iterate_groups(labels, strengths[:, :, inverse == index], study.model.graded))
        name = _format_structure(groups, study.dataset.tests)
        structures.append(ProbableStructure(name, _make_named_structure(groups), float(counts[index] / len(inverse))))
    return structures, len(distinct)


@dataclass(frozen=True)
class _Group:
    tests: tuple[int, ...]
    class_name: ClassName
    has_negative_pair: bool
    is_covariance: bool

    @property
    def loadings(self) -> Loadings:
        return "signed" if self.has_negative_pair else "per_test" if len(self.tests) > 2 else "shared"


def _iterate_groups(labels: np.ndarray, strengths: Floats, graded: Container[int]) -> Iterator[_Group]:
    for name, own_labels, own_strengths in zip(CLASSES, labels, strengths, strict=True):
        for leader in np.flatnonzero(np.bincount(own_labels) > 1):
            tests = np.flatnonzero(own_labels == leader)
            members = own_strengths[tests]
            covariances = members.mean(axis=1) if len(tests) == 2 else members @ members.T
            is_covariance = len(tests) == 2 and not any(j in graded for j in tests.tolist())
            yield _Group(tuple(tests.tolist()), name, bool((covariances < 0).any()), is_covariance)


def _make_named_structure(groups: Sequence[_Group]) -> Structure:
    """A named model has terms of one type, so beside a larger group a pair becomes a random effect too."""
    if not groups:
        return INDEPENDENCE
    if all(group.is_covariance for group in groups):
        return Structure("fixed_effect", tuple(Covariance(group.tests, group.class_name) for group in groups))
    return Structure("random_effect", tuple(RandomEffect(g.tests, g.class_name, g.loadings) for g in groups))


def _format_structure(groups: Sequence[_Group], tests: Sequence[str]) -> str:
    parts = (
        f"{'covariance' if group.is_covariance else 'random effect'} of "
        f"{', '.join(tests[j] for j in group.tests)} in the {group.class_name}"
        for group in groups
    )
    return "; ".join(parts) or "independence"
