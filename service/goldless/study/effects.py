"""Effects: the ways in which a job lets a prevalence, a sensitivity or a specificity vary among subjects."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from goldless.data.dataset import Dataset
from goldless.models.classes import Accuracy, Estimand
from goldless.models.predictors.coefficient import Coefficient

COEFFICIENT_SCALE = 1.5
"""The default prior's standard deviation for an indicator, or for one standard deviation of a numeric covariate."""


@dataclass(frozen=True)
class CovariateEffect:
    on: Estimand
    covariate: str
    test: str | None = None
    """None for an effect on prevalence."""
    reference: float | str | None = None
    prior: tuple[float, float] | None = None
    """The mean and the standard deviation of each coefficient's normal prior."""

    def resolve(self, dataset: Dataset) -> Self:
        """Return the effect with the default `reference` and `prior`, which depend on the data, filled in."""
        default_reference, sd = self._describe_covariate(dataset)
        reference = default_reference if self.reference is None else self.reference
        return replace(self, reference=reference, prior=self.prior or (0.0, COEFFICIENT_SCALE / sd))

    def _describe_covariate(self, dataset: Dataset) -> tuple[float | str, float]:
        """Return the first level and 1, or the mean and the standard deviation over the subjects."""
        if levels := dataset.covariate_levels.get(self.covariate):
            return levels[0], 1.0
        values = dataset.covariates[self.covariate]
        mean = float(np.average(values, weights=dataset.counts))
        return mean, float(np.average((values - mean) ** 2, weights=dataset.counts)) ** 0.5 if np.ptp(values) else 1.0

    def make_coefficients(self, dataset: Dataset) -> list[Coefficient]:
        """Return one coefficient for a numeric covariate, or one for each level but the reference."""
        resolved, unit = self.resolve(dataset), 1 / self._describe_covariate(dataset)[1]
        assert resolved.reference is not None and resolved.prior is not None
        levels = dataset.covariate_levels.get(self.covariate, (None,))
        return [
            Coefficient(self.on, self.test, self.covariate, level, resolved.reference, *resolved.prior, unit)
            for level in levels
            if level != resolved.reference
        ]

    def describe(self) -> dict[str, Any]:
        """Return the effect as a job gives it."""
        prior = self.prior and {"normal": list(self.prior)}
        entry = {"on": self.on, "test": self.test, "covariate": self.covariate, "reference": self.reference}
        return {key: value for key, value in (entry | {"prior": prior}).items() if value is not None}


@dataclass(frozen=True)
class PopulationEffect:
    on: Accuracy
    test: str
    hierarchical: bool = False

    def resolve(self, dataset: Dataset) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        """Return the effect as a job gives it."""
        return {"on": self.on, "test": self.test, "by": "population", "hierarchical": self.hierarchical}


Effect = CovariateEffect | PopulationEffect


def restore_effect(entry: Mapping[str, Any]) -> Effect:
    """Invert `describe`."""
    if "covariate" not in entry:
        return PopulationEffect(entry["on"], entry["test"], entry.get("hierarchical", False))
    prior = tuple(entry["prior"]["normal"]) if "prior" in entry else None
    return CovariateEffect(entry["on"], entry["covariate"], entry.get("test"), entry.get("reference"), prior)
