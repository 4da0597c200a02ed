"""Accuracies and dependence that are taken as known, for planning a study or computing a bias."""

from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats
from goldless.models.dependence import Structure


@dataclass(frozen=True, eq=False)
class Assumptions:
    sensitivity: Floats
    specificity: Floats
    structure: Structure
    dependence: Floats
    """The structure's covariances or loadings, in the order of its terms."""

    @property
    def positive_probabilities(self) -> tuple[Floats, Floats]:
        """Each test's probability of a positive result (tests, 1), in the diseased and in the healthy."""
        return self.sensitivity[:, None], np.asarray(1 - self.specificity[:, None])
