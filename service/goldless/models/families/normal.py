"""A continuous test whose values are themselves normal in each class, so that its thresholds are the bins' edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from goldless.arrays import Floats
from goldless.data.scales import ContinuousScale
from goldless.models.families.graded import Graded
from goldless.models.parameters import Layout, Parameter
from goldless.models.priors import NORMAL_SD_PRIOR, make_healthy_priors


@dataclass(frozen=True, eq=False)
class NormalValues(Graded):
    """`healthy_mean` and `healthy_sd` are in the units of the data. Their priors are scaled by the edges."""

    sd_prior = NORMAL_SD_PRIOR

    scale: ContinuousScale

    @cached_property
    def _edges(self) -> Floats:
        return np.array(self.scale.edges)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        mean_prior, sd_prior = make_healthy_priors(float(self._edges.mean()), float(self._edges.std()))
        return (
            *super().parameters,
            Parameter("healthy_mean", self.name, mean_prior, test=self.test),
            Parameter("healthy_sd", self.name, sd_prior, test=self.test),
        )

    def compute_thresholds(self, theta: Floats, layout: Layout) -> Floats:
        mean, sd = theta[self.get_row(layout, "healthy_mean")], theta[self.get_row(layout, "healthy_sd")]
        return np.asarray((self._edges[:, None] - mean) * (self.scale.sign / sd))

    def add_threshold_gradient(
        self, grad_thresholds: Floats, theta: Floats, grad_theta: Floats, layout: Layout
    ) -> None:
        sd_row = self.get_row(layout, "healthy_sd")
        grad_scaled = grad_thresholds / theta[sd_row]
        grad_theta[self.get_row(layout, "healthy_mean")] -= self.scale.sign * grad_scaled.sum(axis=0)
        grad_theta[sd_row] -= (grad_scaled * self.compute_thresholds(theta, layout)).sum(axis=0)

    def set_thresholds(self, thresholds: Floats, theta: Floats, layout: Layout) -> None:
        centre, signed_sd = self._edges.mean(), self.scale.sign * self._edges.std() / thresholds.std(axis=0)
        theta[self.get_row(layout, "healthy_mean")] = centre - signed_sd * thresholds.mean(axis=0)
        theta[self.get_row(layout, "healthy_sd")] = np.abs(signed_sd)
