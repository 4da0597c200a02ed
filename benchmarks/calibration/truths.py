"""Bias and coverage of the default priors at fixed, realistic truths, which ranks cannot show."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from benchmarks.calibration.ranks import compute_ranks
from benchmarks.simulation import make_short_settings, simulate_study
from goldless.arrays import Bools, Floats
from goldless.backends.sampling import sample_posterior
from goldless.checks.posterior.runner import check_posterior
from goldless.draws.quantiles import compute_quantiles
from goldless.models.model import ESTIMANDS

_HERD_COUNT = 60


@dataclass(frozen=True)
class Truth:
    prevalence: tuple[float, ...]
    sensitivity: tuple[float, ...]
    specificity: tuple[float, ...]
    size: int
    cost: int = 1
    """The number of simulated studies is divided by this."""


TRUTHS = {
    "rare disease": Truth((0.02,), (0.9, 0.8, 0.7), (0.98, 0.99, 0.97), 2000),
    "near-perfect specificity": Truth((0.1, 0.4), (0.85, 0.75, 0.9), (0.999, 0.995, 0.9999), 300),
    "many small herds": Truth(
        tuple(expit(-2 + ndtri((np.arange(_HERD_COUNT) + 0.5) / _HERD_COUNT))),
        (0.7, 0.8, 0.6),
        (0.95, 0.97, 0.99),
        11,
        cost=4,
    ),
}


@dataclass(frozen=True, eq=False)
class EstimationErrors:
    errors: dict[str, Floats]
    """Of the posterior medians, by parameter block."""
    covered: dict[str, Bools]
    usable: bool


def estimate_truth(name: str, backend: str, rng: np.random.Generator) -> EstimationErrors:
    scenario = TRUTHS[name]
    study, truth = simulate_study(scenario.prevalence, scenario.sensitivity, scenario.specificity, scenario.size, rng)
    settings = make_short_settings(rng, backend)
    sample = sample_posterior(study, settings)
    errors, covered = compute_quantiles(sample.theta, 0.5) - truth, compute_ranks(sample.theta, truth).covered
    rows = {block: study.layout[block] for block in ESTIMANDS}
    return EstimationErrors(
        {block: errors[block_rows] for block, block_rows in rows.items()},
        {block: covered[block_rows] for block, block_rows in rows.items()},
        check_posterior(study, sample, settings).usable,
    )
