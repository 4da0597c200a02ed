"""The base of priors under which a probability's logit is normal, given hyperparameters."""

from goldless.models.priors.base import ProbabilityPrior
from goldless.models.priors.beta import BetaPrior


class MultilevelPrior(ProbabilityPrior):
    is_conditional = True
    is_linked = False

    @property
    def mean(self) -> float:
        return 0.5

    @property
    def sd(self) -> float:
        """Marginal over vague hyperparameters, to two digits."""
        return 0.35

    def with_beta_shapes(self, a: float, b: float) -> BetaPrior:
        return BetaPrior(a, b)

    def describe(self) -> None:
        return None
