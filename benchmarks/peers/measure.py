"""CPU time to reach TARGET_ESS, with the same effective sample size estimator for every sampler."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from benchmarks.peers.problem import AnyProblem, GradedProblem, Problem, RegressionProblem, Run, Sampler
from goldless.arrays import Floats
from goldless.backends.sampling import sample_posterior
from goldless.draws.diagnostics import compute_diagnostics
from goldless.models.priors import ProbabilityPrior
from goldless.study import SamplerSettings, Study

TARGET_ESS = 4000
_PILOT_DRAWS = 1000
_MAX_VALUES = 30_000_000
_MAX_RUNS = 5


@dataclass(frozen=True)
class Measurement:
    seconds: float
    """CPU time for the target ESS; a lower bound if the run timed out."""
    timed_out: bool = False
    ess: float = np.nan
    rhat: float = np.nan
    means: Floats | None = None
    mcse: Floats | None = None

    @classmethod
    def from_draws(cls, values: Floats, seconds: float) -> Measurement:
        diagnostics = compute_diagnostics(values)
        return cls(
            seconds, False, diagnostics.min_ess, diagnostics.max_rhat, values.mean(axis=(1, 2)), diagnostics.mcse_mean
        )

    def compute_max_z_score(self, other: Measurement) -> float:
        """Return the largest difference between posterior means, in standard errors."""
        return float(np.max(np.abs(self.means - other.means) / np.hypot(self.mcse, other.mcse)))


def measure_backend(backend: str, study: Study, timeout: float) -> Measurement:
    """Time a complete default run. An ESS above TARGET_ESS does not reduce the time."""

    def measure_run(seed: int) -> tuple[Measurement, float]:
        sample = sample_posterior(study, SamplerSettings(seed, backend, target_ess=TARGET_ESS))
        measurement = Measurement.from_draws(sample.values[study.layout.free], sample.cpu_seconds)
        seconds = measurement.seconds * max(TARGET_ESS / measurement.ess, 1)
        return replace(measurement, seconds=seconds), sample.cpu_seconds

    return _measure_median(measure_run, timeout)


def measure_peer(
    open_sampler: Callable[[Any], AbstractContextManager[Sampler]], study: Study, timeout: float
) -> Measurement:
    """Time the warm-up plus exactly the draws that TARGET_ESS needs. `timeout` applies to each run."""
    with open_sampler(_build_problem(study)) as sample:
        pilot = sample(_PILOT_DRAWS, 0, timeout)
        if not isinstance(pilot, Run):
            return Measurement(pilot, timed_out=True)
        pilot_measurement = _scale_to_target_ess(pilot)
        draw_budget = (_PILOT_DRAWS + pilot.warmup) * timeout / 4 / pilot.cpu_seconds - pilot.warmup
        draw_count = ceil(_PILOT_DRAWS * TARGET_ESS / pilot_measurement.ess)
        max_draws = int(min(draw_budget, _PILOT_DRAWS * _MAX_VALUES / pilot.values.size))
        if max_draws < 2 * _PILOT_DRAWS:
            return pilot_measurement

        def measure_run(seed: int) -> tuple[Measurement, float]:
            result = sample(min(draw_count, max_draws), seed, timeout)
            if isinstance(result, Run):
                return _scale_to_target_ess(result), result.cpu_seconds
            return pilot_measurement, result

        return _measure_median(measure_run, timeout)


def _scale_to_target_ess(run: Run) -> Measurement:
    measurement, draw_count = Measurement.from_draws(run.values, run.cpu_seconds), run.values.shape[2]
    seconds_per_iteration = run.cpu_seconds / (run.warmup + draw_count)
    return replace(
        measurement, seconds=seconds_per_iteration * (run.warmup + draw_count * TARGET_ESS / measurement.ess)
    )


def _measure_median(measure_run: Callable[[int], tuple[Measurement, float]], timeout: float) -> Measurement:
    """Repeat with new seeds until _MAX_RUNS or `timeout` / 10 CPU seconds, and return the lower median."""
    runs: list[Measurement] = []
    total_seconds = 0.0
    while len(runs) < _MAX_RUNS and total_seconds < timeout / 10:
        measurement, seconds = measure_run(len(runs) + 1)
        runs.append(measurement)
        total_seconds += seconds
    return sorted(runs, key=lambda measurement: measurement.seconds)[(len(runs) - 1) // 2]


def _build_problem(study: Study) -> AnyProblem:
    def get_beta_shapes(priors: tuple[ProbabilityPrior, ...]) -> Floats:
        return np.array([prior.beta_shapes for prior in priors if prior.fixed is None], dtype=float)

    dataset, priors = study.dataset, study.priors
    if dataset.graded_tests:
        return GradedProblem(dataset.cell_results, dataset.counts, int(max(dataset.level_counts)))
    if coefficients := study.model.coefficients:
        return RegressionProblem(
            dataset.cell_results,
            dataset.counts,
            np.column_stack([each.make_column(dataset.covariates) for each in coefficients]),
            np.array([each.prior_sd for each in coefficients]),
            [dataset.tests.index(each.test) if each.test else None for each in coefficients],
        )
    return Problem(
        study.structure.type,
        *(dataset.patterns, dataset.cell_population, dataset.cell_pattern, dataset.counts),
        bool(priors.pooled.any()),
        *(get_beta_shapes(priors.prevalence), get_beta_shapes(priors.sensitivity), get_beta_shapes(priors.specificity)),
    )
