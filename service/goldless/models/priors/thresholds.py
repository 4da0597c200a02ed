"""The prior on a graded test's thresholds: sorted draws from the equal mixture of its two classes' scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import ndtri

from goldless.arrays import Floats, Ints, compact_index
from goldless.models.priors.base import Constrained, Prior, PriorGroup
from goldless.models.priors.link import MARGIN, Logits, invert_softplus
from goldless.models.priors.normal import compute_normal_log_density
from goldless.quadrature import compute_normal_density

if TYPE_CHECKING:
    from goldless.models.model import Model


@dataclass(frozen=True)
class ThresholdPrior(Prior):
    """Give it to each of a test's thresholds, which are consecutive and ascending, on the healthy score's scale."""

    is_conditional = True

    test: str
    """The label of the test's rows in the blocks `auc` and `diseased_sd`."""

    @property
    def sd(self) -> float:
        """Of one unsorted draw, roughly."""
        return 1.5

    @classmethod
    def make_groups(cls, priors: Sequence[Self], rows: Ints, model: Model) -> Sequence[PriorGroup]:
        row_by_name = {name: row for row, name in enumerate(model.layout.names)}
        counts = Counter(prior.test for prior in priors)
        auc_rows, sd_rows = np.array([[row_by_name[f"{name}[{t}]"] for t in counts] for name in ("auc", "diseased_sd")])
        sizes = np.array(list(counts.values()))
        return [ThresholdGroup(rows, auc_rows, sd_rows, sizes, sizes // 2)]


class ThresholdGroup:
    """The thresholds of all tests. Each test's anchor is its logit, and each other threshold is the softplus of its
    logit further from the anchor than its neighbour. An anchor that the data determine well keeps the ridges straight.
    """

    def __init__(self, rows: Ints, auc_rows: Ints, sd_rows: Ints, sizes: Ints, anchors: Ints) -> None:
        self.rows, self.auc_rows, self.sd_rows, self.sizes = rows, auc_rows, sd_rows, sizes
        self.anchors = anchors
        """For each test, the anchor's index among its thresholds."""
        self._index, self._starts = compact_index(rows), np.cumsum(sizes) - sizes
        self._test = test = np.repeat(np.arange(len(sizes)), sizes)
        self._anchor_index = self._starts + anchors
        offset = np.arange(len(rows)) - self._anchor_index[test]
        is_between = (test[:, None] == test) & (offset[:, None] * offset >= offset * offset)
        self._accumulation: Floats = is_between * np.where(offset < 0, -1.0, 1.0)
        self._differencing = np.linalg.inv(self._accumulation)

    def with_anchors(self, anchors: Ints) -> ThresholdGroup:
        return ThresholdGroup(self.rows, self.auc_rows, self.sd_rows, self.sizes, anchors)

    def compute_diseased_scores(self, theta: Floats) -> tuple[Floats, Floats, Callable[[Floats, Floats, Floats], None]]:
        """Return the mean and the sd of the diseased score of each threshold's test, and a pullback.

        It takes the gradients by those two, and adds to the gradient by `theta`.
        """
        probit, sd = ndtri(np.clip(theta[self.auc_rows], MARGIN, 1 - MARGIN)), theta[self.sd_rows]
        root = np.sqrt(1 + sd * sd)

        def pull_back(grad_mean: Floats, grad_sd: Floats, grad_theta: Floats) -> None:
            grad_mean, grad_sd = np.add.reduceat(grad_mean, self._starts), np.add.reduceat(grad_sd, self._starts)
            grad_theta[self.auc_rows] += grad_mean * root / compute_normal_density(probit)
            grad_theta[self.sd_rows] += grad_sd + grad_mean * probit * sd / root

        return (probit * root)[self._test], sd[self._test], pull_back

    def accumulate(self, logits: Logits) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
        """Return the ordered values, the log Jacobian, and a pullback that includes the gradient of that."""
        anchors = self._anchor_index
        steps, log_jacobian = -logits.log_complement, logits.log_unit.copy()
        steps[anchors], log_jacobian[anchors] = logits.logit[anchors], 0

        def pull_back(grad_values: Floats) -> Floats:
            grad_steps = self._accumulation.T @ grad_values
            grad_logits = (grad_steps - 1) * logits.unit + 1
            grad_logits[anchors] = grad_steps[anchors]
            return np.asarray(grad_logits)

        return self._accumulation @ steps, log_jacobian, pull_back

    def invert_accumulation(self, values: Floats) -> Floats:
        steps = self._differencing @ values
        logits = invert_softplus(steps)
        logits[self._anchor_index] = steps[self._anchor_index]
        return logits

    def draw(self, theta: Floats, rng: np.random.Generator) -> Floats:
        mean, sd, _ = self.compute_diseased_scores(theta)
        scores = rng.standard_normal(mean.shape)
        scores = np.where(rng.random(scores.shape) < 0.5, scores, mean + sd * scores)
        return np.concatenate([np.sort(part, axis=0) for part in np.split(scores, self._starts[1:])])

    def constrain(self, logits: Logits, theta: Floats) -> Constrained:
        values, log_jacobian, pull_back_order = self.accumulate(logits)
        mean, sd, pull_back_scores = self.compute_diseased_scores(theta)
        standardized = (values - mean) / sd
        log_diseased = compute_normal_log_density(standardized) - np.log(sd)
        log_density = np.logaddexp(compute_normal_log_density(values), log_diseased)

        def pull_back(grad_theta: Floats) -> Floats:
            membership = np.exp(log_diseased - log_density)
            grad_mean = membership * standardized / sd
            pull_back_scores(grad_mean, grad_mean * standardized - membership / sd, grad_theta)
            return pull_back_order(grad_theta[self._index] - grad_mean - (1 - membership) * values)

        return Constrained(values, log_density, log_jacobian, pull_back)

    def unconstrain(self, theta: Floats) -> Floats:
        return self.invert_accumulation(theta[self._index])
