"""The dependence structure of a named model: a list of terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from goldless.arrays import Bools, Floats
from goldless.models.classes import ClassName
from goldless.models.dependence.base import Factor, Term
from goldless.models.dependence.intervals import Intervals
from goldless.models.families import Family
from goldless.models.parameters import Parameter, ParameterBlock, format_label
from goldless.models.priors import FixedPrior

ModelType = Literal["independence", "fixed_effect", "random_effect"]


@dataclass(frozen=True)
class Structure:
    """Terms of one type, in the order of the request. Tests are indices into the dataset's."""

    type: ModelType
    terms: tuple[Term, ...] = ()

    @cached_property
    def term_rows(self) -> tuple[range, ...]:
        """Each term's rows among the dependence parameters."""
        bounds = accumulate((len(term.parameter_tests) for term in self.terms), initial=0)
        return tuple(range(*pair) for pair in pairwise(bounds))

    def with_terms(self, terms: tuple[Term, ...]) -> Structure:
        return Structure(self.type, terms) if terms else INDEPENDENCE

    def make_blocks(self, tests: Sequence[str], family: Family) -> tuple[ParameterBlock, ...]:
        parameters = tuple(parameter for term in self.terms for parameter in _make_parameters(term, tests, family))
        return (ParameterBlock(self.terms[0].block_name, ("term",), parameters),) if self.terms else ()

    def make_factors(self, class_name: ClassName, intervals: Intervals, degenerate: frozenset[int]) -> Sequence[Factor]:
        terms = [
            (term, rows, active_tests)
            for term, rows in zip(self.terms, self.term_rows, strict=True)
            if term.class_name == class_name and (active_tests := find_active_tests(term.tests, degenerate))
        ]
        return terms[0][0].make_factors(terms, intervals) if terms else ()

    def select_comparable_draws(self, dependence: Floats) -> Bools:
        return np.ones(dependence.shape[1], dtype=bool)


INDEPENDENCE = Structure("independence")


def find_active_tests(tests: Iterable[int], degenerate: frozenset[int]) -> tuple[int, ...]:
    """Return the `tests` that can covary: those that are not `degenerate`, if there are at least two."""
    active_tests = tuple(j for j in tests if j not in degenerate)
    return active_tests if len(active_tests) > 1 else ()


def format_term_label(tests: Iterable[str], class_name: ClassName) -> str:
    return format_label([*tests, class_name])


def _make_parameters(term: Term, tests: Sequence[str], family: Family) -> Iterator[Parameter]:
    active_tests = find_active_tests(term.tests, family.find_degenerate_tests(term.class_name))
    for members, prior in zip(term.parameter_tests, term.make_priors(active_tests), strict=True):
        label = format_term_label((tests[j] for j in members), term.class_name)
        yield Parameter(term.block_name, label, prior if set(members) & set(active_tests) else FixedPrior(0.0), term)
