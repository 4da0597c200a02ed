"""The estimates that every classical method gives, as rows of one array."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from goldless.arrays import Bools, Floats, Ints
from goldless.data.dataset import Dataset
from goldless.results.classical import ClassicalTest, Method, PointEstimate
from goldless.study import Study
from goldless.summaries.estimands import group_estimands, list_estimands


@dataclass(frozen=True)
class EstimateLayout:
    """The rows of an array of estimates: the study's estimands, then the PPVs and the NPVs, by test and population."""

    study: Study
    has_predictive_values: bool

    @property
    def dataset(self) -> Dataset:
        return self.study.dataset

    @cached_property
    def _estimand_names(self) -> tuple[str, ...]:
        return self.study.layout.get_names(self.study.model.estimand_rows)

    @cached_property
    def accuracy_rows(self) -> Ints:
        model = self.study.model
        return np.flatnonzero(np.isin(model.estimand_rows, model.accuracy_rows))

    def stack(self, prevalence: Floats, sensitivity: Floats, specificity: Floats, ppv: Floats, npv: Floats) -> Floats:
        """Return (rows, columns). `ppv` and `npv` are (tests, populations, columns)."""
        blocks = [prevalence, sensitivity, specificity, *([ppv, npv] if self.has_predictive_values else [])]
        return np.concatenate([block.reshape(-1, block.shape[-1]) for block in blocks])

    def get_names(self, mask: Bools) -> tuple[str, ...]:
        """Return the names of the estimands that `mask` selects. Predictive values follow from those."""
        return tuple(compress(self._estimand_names, mask))

    def make_method(self, estimates: list[PointEstimate]) -> Method:
        """Group one estimate for each row into the fields of a method's result."""
        remaining = iter(estimates)
        by_key = dict(zip(list_estimands(self.dataset), remaining, strict=False))
        prevalence, accuracies, _ = group_estimands(by_key, lambda *accuracy: accuracy)
        populations = self.dataset.populations if self.has_predictive_values else ()
        ppv, npv = ({test: {name: next(remaining) for name in populations} for test in accuracies} for _ in range(2))
        tests = {
            test: ClassicalTest(sensitivity, specificity, ppv[test], npv[test])
            for test, (sensitivity, specificity) in accuracies.items()
        }
        return Method(prevalence, tests)


def divide(numerator: Floats, denominator: Floats) -> Floats:
    """Return NaN where `denominator` is not positive."""
    return np.asarray(
        np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)
    )


def make_point_estimates(estimate: Floats, interval: Floats) -> list[PointEstimate]:
    """`interval` is (2, rows). An undefined estimate has no interval."""
    lower, upper = np.where(np.isnan(estimate), np.nan, interval).tolist()
    return list(map(PointEstimate, estimate.tolist(), lower, upper, strict=False))
