"""Ordinal and continuous tests. A result is the interval in which a latent score falls.

The score is Normal(0, 1) in the healthy and Normal(mean, sd) in the diseased (Dorfman and Alf 1969), and the parameters
are the sd and the AUC, which is Phi(mean / sqrt(1 + sd^2)). Subclasses differ in where the thresholds come from.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from goldless.arrays import Floats
from goldless.models.classes import ClassName
from goldless.models.parameters import Layout, Parameter
from goldless.models.priors import Prior, ProbabilityPrior
from goldless.models.priors.link import MARGIN
from goldless.quadrature import compute_normal_density


class Scores(NamedTuple):
    """On the scale of the healthy."""

    mean: Floats
    sd: Floats
    """Of the diseased: (draws,)."""
    thresholds: Floats
    """(thresholds, draws)."""


@dataclass(frozen=True, eq=False)
class Graded(ABC):
    sd_prior: ClassVar[Prior]

    test: int
    name: str
    level_count: int
    auc_prior: ProbabilityPrior

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("auc", self.name, self.auc_prior, test=self.test),
            Parameter("diseased_sd", self.name, self.sd_prior, test=self.test),
        )

    @abstractmethod
    def compute_thresholds(self, theta: Floats, layout: Layout) -> Floats: ...

    @abstractmethod
    def add_threshold_gradient(
        self, grad_thresholds: Floats, theta: Floats, grad_theta: Floats, layout: Layout
    ) -> None:
        """Back-propagate the gradient by the result of `compute_thresholds` into `grad_theta`."""

    @abstractmethod
    def set_thresholds(self, thresholds: Floats, theta: Floats, layout: Layout) -> None:
        """Write the parameters that give `thresholds`, or come nearest to them, to `theta`."""

    def get_row(self, layout: Layout, block_name: str) -> int:
        return int(layout.get_test_rows(block_name, self.test)[0])

    def compute_scores(self, theta: Floats, layout: Layout) -> Scores:
        auc, sd = theta[self.get_row(layout, "auc")], theta[self.get_row(layout, "diseased_sd")]
        mean = ndtri(np.clip(auc, MARGIN, 1 - MARGIN)) * np.sqrt(1 + sd * sd)
        return Scores(mean, sd, self.compute_thresholds(theta, layout))

    def set_scores(self, scores: Scores, theta: Floats, layout: Layout) -> None:
        """Invert `compute_scores`, writing to `theta`."""
        theta[self.get_row(layout, "auc")] = ndtr(scores.mean / np.sqrt(1 + scores.sd**2))
        theta[self.get_row(layout, "diseased_sd")] = scores.sd
        self.set_thresholds(scores.thresholds, theta, layout)

    def evaluate(self, theta: Floats, layout: Layout, class_name: ClassName) -> Floats:
        """Return the marginal probability that the score exceeds each threshold: (thresholds, draws)."""
        if class_name == "healthy":
            return np.asarray(ndtr(-self.compute_thresholds(theta, layout)))
        mean, sd, thresholds = self.compute_scores(theta, layout)
        return np.asarray(ndtr((mean - thresholds) / sd))

    def add_gradient(
        self, grad_values: Floats, theta: Floats, grad_theta: Floats, layout: Layout, class_name: ClassName
    ) -> None:
        """Back-propagate `grad_values`, the gradient by the result of `evaluate`, into `grad_theta`."""
        if class_name == "healthy":
            grad_distances = grad_values * compute_normal_density(self.compute_thresholds(theta, layout))
        else:
            mean, sd, thresholds = self.compute_scores(theta, layout)
            probits, scale = (mean - thresholds) / sd, np.sqrt(1 + sd * sd)
            grad_distances = grad_values * compute_normal_density(probits) / sd
            grad_mean = grad_distances.sum(axis=0)
            grad_theta[self.get_row(layout, "auc")] += grad_mean * scale / compute_normal_density(mean / scale)
            grad_sd = grad_mean * mean * sd / scale**2 - (grad_distances * probits).sum(axis=0)
            grad_theta[self.get_row(layout, "diseased_sd")] += grad_sd
        self.add_threshold_gradient(-grad_distances, theta, grad_theta, layout)

    def swap_classes(self, theta: Floats, swapped: Floats, layout: Layout) -> None:
        """Write the test's parameters in `theta`, with the classes exchanged, to `swapped`."""
        mean, sd, thresholds = self.compute_scores(theta, layout)
        self.set_scores(Scores(-mean / sd, 1 / sd, (thresholds - mean) / sd), swapped, layout)
