"""Neyman's (1959) C(alpha) test of an extension of the model, from its scores alone.

The scores are regressed on those of the model's own parameters, which removes the part that fitting absorbs. The
regression and the covariance come from simulated subjects, because observed ones make such a test too liberal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from goldless.arrays import Floats, Ints, Patterns
from goldless.checks.parameter_roles import list_targets
from goldless.checks.posterior.reference_rows import ReferenceRows
from goldless.checks.posterior.residuals import compute_membership
from goldless.checks.scores import compute_scores
from goldless.data.subjects import Subjects
from goldless.study import Study

# Rows times parameters. A larger study is checked on a random sample.
_MAX_ELEMENTS = 4_000_000
_MAX_SEPARATE_POPULATIONS = 20
# In posterior standard deviations.
_DIFFERENCE_STEP = 1e-3
_REGRESSION_TOLERANCE = 1e-12
# A combination of scores that keeps less of its variance than this is one that the model already fits.
_MIN_REMAINING_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class ScoredRows:
    cells: Ints
    """The cell of the dataset that has each row's population and covariates."""
    subjects: Subjects
    patterns: Patterns
    counts: Ints
    membership: Floats
    """(classes, rows)."""
    scores: Floats
    """(rows, parameters)."""


@dataclass(frozen=True)
class ScoreResult:
    p_value: float
    excess: float
    """The statistic minus its degrees of freedom, scaled to the whole study."""


class ScoreTest:
    def __init__(
        self, study: Study, theta: Floats, centre: Floats, reference: ReferenceRows, rng: np.random.Generator
    ) -> None:
        dataset, steps = study.dataset, _make_steps(study, theta)

        def score_rows(cells: Ints, patterns: Patterns, counts: Ints) -> ScoredRows:
            rows = study.model, study.subjects.take(cells), patterns, centre
            return ScoredRows(cells, rows[1], patterns, counts, compute_membership(*rows), compute_scores(*rows, steps))

        fraction = _MAX_ELEMENTS / (len(dataset.counts) * max(steps.shape[1], 1))
        counts = dataset.counts if fraction >= 1 else rng.binomial(dataset.counts, fraction)
        cells = np.flatnonzero(counts)
        self._observed = score_rows(cells, dataset.cell_results[cells], counts[cells])
        self._scale = dataset.subject_count / counts.sum()

        self._simulated = score_rows(reference.cells, reference.patterns, reference.counts)
        self._weights = reference.counts * (counts.sum() / reference.counts.sum())
        weighted = self._simulated.scores.T * self._weights
        inverse_information = np.linalg.pinv(weighted @ self._simulated.scores, _REGRESSION_TOLERANCE, hermitian=True)
        self._projection = inverse_information @ weighted
        gradient = self._observed.counts @ self._observed.scores
        self.centre_statistic = float(gradient @ inverse_information @ gradient)
        """About twice the log likelihood that the model's own maximum gains over the centre."""

    def run(self, compute_terms: Callable[[ScoredRows], Floats]) -> ScoreResult | None:
        """Test the extension whose scores (rows, terms) `compute_terms` gives. Return None if the model spans them."""
        simulated, observed = compute_terms(self._simulated), compute_terms(self._observed)
        slopes = self._projection @ simulated
        scale = np.sqrt(self._weights @ simulated**2)
        scale[scale == 0] = 1
        simulated, observed = (
            (simulated - self._simulated.scores @ slopes) / scale,
            (observed - self._observed.scores @ slopes) / scale,
        )
        variances, directions = np.linalg.eigh((simulated.T * self._weights) @ simulated)
        is_testable = variances > _MIN_REMAINING_VARIANCE
        if not (degrees_of_freedom := int(is_testable.sum())):
            return None
        standardized = observed @ (directions[:, is_testable] / np.sqrt(variances[is_testable]))
        counts = self._observed.counts
        # A few extreme subjects, or reflex testing, can make the terms more variable than the simulated ones.
        statistic = float(((counts @ standardized) ** 2 / np.maximum(counts @ standardized**2, 1)).sum())
        return ScoreResult(float(chdtrc(degrees_of_freedom, statistic)), (statistic - degrees_of_freedom) * self._scale)


def _make_steps(study: Study, theta: Floats) -> Floats:
    """Return a step (parameters, directions) for each parameter. Those of many populations share a direction."""
    layout = study.layout
    rows = np.setdiff1d(np.intersect1d(study.model.likelihood_rows, layout.free), layout.get_rows("group"))
    direction = np.arange(len(layout))
    if len(study.dataset.populations) > _MAX_SEPARATE_POPULATIONS:
        for target in list_targets(study):
            direction[target.local_rows] = target.local_rows[:1]
    distinct, column = np.unique(direction[rows], return_inverse=True)
    steps = np.zeros((len(layout), len(distinct)))
    steps[rows, column] = _DIFFERENCE_STEP * theta.std(axis=1)[rows]
    return steps
