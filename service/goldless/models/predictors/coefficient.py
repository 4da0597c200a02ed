"""A coefficient of a logistic regression."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Covariates, Floats
from goldless.models.classes import Estimand
from goldless.models.parameters import format_label


@dataclass(frozen=True)
class Coefficient:
    """A log odds ratio: for one unit of a numeric covariate, or for `level` against the `reference` level."""

    on: Estimand
    test: str | None
    covariate: str
    level: str | None
    reference: float | str
    prior_mean: float
    prior_sd: float
    unit: float = 1.0
    """The coefficient at which the log odds change by 1 for one standard deviation of a numeric covariate."""

    @property
    def label(self) -> str:
        return format_label(part for part in (self.on, self.test, self.covariate, self.level) if part is not None)

    def make_column(self, covariates: Covariates) -> Floats:
        """Return the coefficient's column of the design matrix."""
        values = covariates[self.covariate]
        return np.asarray(values - self.reference if self.level is None else values == self.level, dtype=np.float64)
