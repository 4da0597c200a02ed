"""The interfaces of a dependence structure, of its terms, and of the factors that they contribute to the likelihood.

Throughout, `positive` (values, draws) holds marginal probabilities of a positive result in one class, in the order that
`intervals` describes, and `dependence` (dependence parameters, draws) holds the parameters of the whole structure.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.models.classes import ClassName
from goldless.models.dependence.intervals import Intervals
from goldless.models.families import Family
from goldless.models.parameters import ParameterBlock
from goldless.models.priors import Prior

Pullback = Callable[[Floats, Floats, Floats], None]
"""Takes the gradient of a total by a factor's logarithm (patterns, draws), and adds the gradients of that total by
`positive` and by `dependence` to its second and third arguments."""


class Factor(Protocol):
    """A set of tests that is independent of all other tests within one class."""

    @property
    def tests(self) -> Ints: ...

    def evaluate(self, positive: Floats, dependence: Floats) -> tuple[Floats, Pullback]:
        """Return the probability of these tests' results in each pattern: (patterns, draws)."""

    def compute_count_distribution(self, positive: Floats, dependence: Floats, counted: frozenset[int]) -> Floats:
        """Return the probability that exactly 0, 1, ... of these tests that are in `counted` are positive."""


class Term(Protocol):
    """Dependence among some tests in one class. Implementations are frozen dataclasses."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    block_name: ClassVar[str]

    @property
    def tests(self) -> tuple[int, ...]: ...

    @property
    def class_name(self) -> ClassName: ...

    @property
    def parameter_tests(self) -> tuple[tuple[int, ...], ...]:
        """The tests that each of the term's parameters applies to."""

    def make_priors(self, active_tests: tuple[int, ...]) -> Sequence[Prior]:
        """Return each parameter's prior, given the tests whose results vary in the class."""

    def with_vague_prior(self) -> Self:
        """Return the term under a prior that does not obstruct the search for the maximum likelihood."""

    def describe(self) -> dict[str, Any]:
        """Return the options of the term's entry in a job's `dependence`."""

    def draw_interior_values(
        self, positive: Floats, term_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return generic parameter values well inside the support, and finite-difference steps for them.

        `positive` is one draw, and `term_count` is the number of terms in the structure.
        """

    def compute_quantities(self, positive: Floats, values: Floats) -> Mapping[str, Floats]:
        """Return derived quantities to report, by name, from the term's parameter `values`: each is (draws,)."""

    @classmethod
    def make_factors(
        cls, terms: Sequence[tuple[Self, range, tuple[int, ...]]], intervals: Intervals
    ) -> Sequence[Factor]:
        """Return the factors of one class's terms, each given with its rows in `dependence` and its active tests."""


class Dependence(Protocol):
    """All the dependence in a model."""

    @property
    def type(self) -> str:
        """The job's `model.type`."""

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms that are certain to be in the model."""

    def with_terms(self, terms: tuple[Term, ...]) -> Dependence:
        """Return the structure with `terms` in place of its own."""

    def make_blocks(self, tests: Sequence[str], family: Family) -> tuple[ParameterBlock, ...]: ...

    def make_factors(self, class_name: ClassName, intervals: Intervals, degenerate: frozenset[int]) -> Sequence[Factor]:
        """Return the factors of the tests that are not independent. `degenerate` tests have a constant result."""

    def select_comparable_draws(self, dependence: Floats) -> Bools:
        """Return the mask of the largest set of draws whose parameters have one meaning, and so can be averaged."""
