"""The joint prior of a model: the product of its parameters' priors, truncated to a positive orientation."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from goldless.arrays import Floats
from goldless.errors import AnalysisError
from goldless.models.priors.base import Prior
from goldless.models.priors.link import Logits

if TYPE_CHECKING:
    from goldless.models.model import Model

_MAX_REJECTION_ROUNDS = 200


class JointPrior:
    def __init__(self, model: Model) -> None:
        self._model = model
        priors = [parameter.prior.sampled for parameter in model.layout.parameters]
        rows_by_type: defaultdict[type[Prior], list[int]] = defaultdict(list)
        for row, prior in enumerate(priors):
            rows_by_type[type(prior)].append(row)
        self.groups = [
            group
            for prior_type, rows in sorted(rows_by_type.items(), key=lambda item: item[0].is_conditional)
            for group in prior_type.make_groups([priors[row] for row in rows], np.array(rows), model)
        ]
        """In evaluation order: a conditional prior follows the parameters that it depends on."""

    def compute_log_densities(self, theta: Floats) -> Floats:
        """Return each parameter's log prior density up to a constant, and 0 for a fixed parameter.

        A covariance's density is that of its position between its bounds, and a pooled prevalence's that of its logit.
        """
        log_densities = np.zeros_like(theta)
        for group in self.groups:
            logits = Logits.from_logit(group.unconstrain(theta))
            log_densities[group.rows] = group.constrain(logits, theta).log_density
        return log_densities

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Return `count` draws, by rejection sampling."""
        batches: list[Floats] = []
        for _ in range(_MAX_REJECTION_ROUNDS):
            theta = np.repeat(self._model.layout.fixed_values[:, None], max(2 * count, 64), axis=1)
            for group in self.groups:
                theta[group.rows] = group.draw(theta, rng)
            batches.append(theta[:, (self._model.compute_orientation(theta) > 0) & ~np.isnan(theta).any(axis=0)])
            if sum(batch.shape[1] for batch in batches) >= count:
                return np.concatenate(batches, axis=1)[:, :count]
        raise AnalysisError(
            f"Cannot draw from the priors: fewer than 1 draw in {2 * _MAX_REJECTION_ROUNDS} has tests that are better "
            "than chance and a probability of at least 0 for every pattern."
        )
