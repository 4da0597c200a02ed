"""Coverage of AUC, and of the accuracies at a cut-off, when no transformation makes the results binormal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats

from benchmarks.calibration.ranks import compute_ranks
from benchmarks.simulation import make_short_settings
from benchmarks.workloads import make_continuous_job
from goldless.analyses.fit.sampling import sample_and_check
from goldless.arrays import Bools, Floats
from goldless.schemas.job import load_job

PREVALENCE = 0.35
QUANTITIES = ("AUC", "sensitivity", "specificity")
_TEST_COUNT = 3
_CUTOFF_SPECIFICITY = 0.9
_TRUTH_POINTS = 200_000

Quantile = Callable[[Floats], Floats]


def _mix_normals(weight: float, first: tuple[float, float], second: tuple[float, float]) -> Quantile:
    grid = np.linspace(-8, 14, 4401)
    cumulative = weight * stats.norm(*first).cdf(grid) + (1 - weight) * stats.norm(*second).cdf(grid)
    return lambda levels: np.interp(levels, cumulative, grid)


SHAPES: dict[str, tuple[Quantile, Quantile]] = {
    "binormal": (stats.norm(2, 1.3).ppf, stats.norm().ppf),
    "skewed": (stats.gamma(3, scale=1.3).ppf, stats.expon().ppf),
    "skewed in opposite directions": (stats.gumbel_l(2.6, 1).ppf, stats.gumbel_r(-0.4, 0.8).ppf),
    "heavy-tailed": (stats.t(3, 2.5).ppf, stats.t(3).ppf),
    "bimodal in the diseased": (_mix_normals(0.25, (0, 1), (3.5, 1)), stats.norm().ppf),
    "bimodal in the healthy": (stats.norm(2.5, 1).ppf, _mix_normals(0.85, (0, 0.7), (2.5, 0.7))),
}
"""The quantile functions of a result in the diseased and in the healthy."""


@dataclass(frozen=True, eq=False)
class ShapeCoverage:
    covered: Bools
    """(QUANTITIES, tests)."""
    errors: Floats
    """Of the posterior medians, in the same shape."""
    error_codes: frozenset[str]
    """Of the findings that withhold the estimates."""


@cache
def compute_truth(shape: str) -> tuple[float, Floats]:
    """Return the cut-off, and the true QUANTITIES."""
    diseased, healthy = (quantile((np.arange(_TRUTH_POINTS) + 0.5) / _TRUTH_POINTS) for quantile in SHAPES[shape])
    cutoff = round(float(np.quantile(healthy, _CUTOFF_SPECIFICITY)), 3)
    auc = np.searchsorted(healthy, diseased).mean() / _TRUTH_POINTS
    return cutoff, np.array([auc, (diseased >= cutoff).mean(), (healthy < cutoff).mean()])


def measure_coverage(shape: str, subject_count: int, backend: str, rng: np.random.Generator) -> ShapeCoverage:
    """Fit three independent tests that all have the `shape`."""
    cutoff, truth = compute_truth(shape)
    levels = rng.random((subject_count, _TEST_COUNT))
    values = np.where(rng.random((subject_count, 1)) < PREVALENCE, *(quantile(levels) for quantile in SHAPES[shape]))
    study = load_job(make_continuous_job(values, [cutoff])).request.study
    sample, report = sample_and_check(study, make_short_settings(rng, backend))
    draws = np.empty((len(QUANTITIES), _TEST_COUNT, sample.theta.shape[1]))
    draws[0] = sample.theta[study.layout["auc"]]
    for test, family in study.model.graded.items():
        threshold = study.dataset.scales[family.name].threshold_cutoffs.index(cutoff)
        draws[1, test] = family.evaluate(sample.theta, study.layout, "diseased")[threshold]
        draws[2, test] = 1 - family.evaluate(sample.theta, study.layout, "healthy")[threshold]
    covered = compute_ranks(draws.reshape(-1, draws.shape[2]), truth.repeat(_TEST_COUNT)).covered
    return ShapeCoverage(
        covered.reshape(draws.shape[:2]),
        np.median(draws, axis=2) - truth[:, None],
        frozenset(finding.code for finding in report.findings if finding.severity == "error"),
    )
