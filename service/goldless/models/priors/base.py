"""The interface of a prior."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from goldless.arrays import Floats, Ints
from goldless.models.parameters import ParameterBlock
from goldless.models.priors.link import Logits

if TYPE_CHECKING:
    from goldless.models.model import Model

INFORMATIVE_SD = 0.15
"""A prior whose standard deviation is below this counts as informative."""


class Constrained(NamedTuple):
    """The result of mapping a group's unconstrained logits to parameter values. Arrays are (rows, draws)."""

    values: Floats
    log_density: Floats
    """Of the prior, up to a constant."""
    log_jacobian: Floats | float
    pull_back: Callable[[Floats], Floats]
    """Maps the gradient of a total by `theta` to the gradient, by the logits, of that total plus `log_density` and
    `log_jacobian`. It adds in place to the rows of the parameters that the group is conditional on."""


class PriorGroup(Protocol):
    """The priors of several parameters, evaluated together. `theta` holds the parameters they are conditional on."""

    @property
    def rows(self) -> Ints: ...

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        """Return one draw for each column of `theta`, with NaN where it is outside the support."""

    def constrain(self, logits: Logits, theta: Floats) -> Constrained: ...

    def unconstrain(self, theta: Floats) -> Floats:
        """Invert `constrain`. A value outside the support maps to its boundary."""


class Prior(ABC):
    is_conditional = False
    """Whether the prior depends on other parameters, and so is evaluated after them."""
    is_linked = True
    """Whether the logit is the `Link` of the sampler's coordinate, not the coordinate itself."""
    is_nuisance = False
    """Whether the parameter only indexes a structure, so that it is neither diagnosed nor summarized."""

    @property
    def sampled(self) -> Prior:
        """The prior of the value that samplers see, which supplies the transform."""
        return self

    @property
    def fixed(self) -> float | None:
        """The parameter's value, if it is known exactly."""
        return None

    @property
    def support(self) -> tuple[float, float]:
        return -inf, inf

    @property
    def suits_unit_cube(self) -> bool:
        """Whether the density of the square root of the unit value, and of its complement, is bounded."""
        return False

    @property
    def hyperparameters(self) -> tuple[ParameterBlock, ...]:
        return ()

    @property
    @abstractmethod
    def sd(self) -> float: ...

    @property
    def is_informative(self) -> bool:
        return self.sd < INFORMATIVE_SD

    @classmethod
    @abstractmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        """Vectorize the `priors` of the given rows of the model's layout."""


class ProbabilityPrior(Prior):
    """A prior on a prevalence, a sensitivity or a specificity."""

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def sampled(self) -> ProbabilityPrior:
        return self

    @property
    @abstractmethod
    def mean(self) -> float: ...

    @property
    def beta_shapes(self) -> tuple[float, float]:
        """The shapes of the beta distribution that stands for this prior in EM."""
        return 1.0, 1.0

    @abstractmethod
    def with_beta_shapes(self, a: float, b: float) -> ProbabilityPrior:
        """Return Beta(a, b) on the same support; a fixed value stays fixed."""

    @abstractmethod
    def describe(self) -> dict[str, Any] | None:
        """Return the prior as a job gives it, or None if a job gives it by omission."""
