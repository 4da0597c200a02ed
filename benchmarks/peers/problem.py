"""The input and output of a peer. PyMC's environment also imports this module, so it depends only on NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHAINS = 4
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(21)
WEIGHTS /= WEIGHTS.sum()


@dataclass(frozen=True)
class Problem:
    model: str
    """`fixed_effect` means two tests with a covariance in both classes. `random_effect` means that the first test
    is perfectly specific, and that the others share one effect in the diseased."""
    patterns: NDArray[np.int8]
    """(distinct patterns, tests) of 1, 0 and -1 for missing."""
    cell_population: NDArray[np.int64]
    cell_pattern: NDArray[np.int64]
    counts: NDArray[np.int64]
    pooled: bool
    prevalence_prior: NDArray[np.float64]
    """(populations, 2): beta shapes, like the next two fields. Unused if pooled."""
    sensitivity_prior: NDArray[np.float64]
    specificity_prior: NDArray[np.float64]
    """For the tests whose specificity is not fixed."""

    @property
    def variables(self) -> list[str]:
        """The peers' names for the sampled parameters, in the order of `study.layout`."""
        dependence = {"fixed_effect": ["cov_diseased", "cov_healthy"], "random_effect": ["loading"]}
        return ["prev", "se", "sp", *dependence.get(self.model, []), *(["mu", "sigma"] if self.pooled else [])]

    def draw_inits(self, seed: int) -> list[dict[str, Any]]:
        rng = np.random.default_rng(seed)
        sizes = {"se": len(self.sensitivity_prior), "sp": len(self.specificity_prior)}
        return [{name: rng.uniform(0.67, 0.88, size) for name, size in sizes.items()} for _ in range(CHAINS)]


@dataclass(frozen=True)
class RegressionProblem:
    """Independent binary tests in one population, with no missing results and Beta(0.5, 0.5) base values."""

    results: NDArray[np.int8]
    """(cells, tests)."""
    counts: NDArray[np.int64]
    columns: NDArray[np.float64]
    """(cells, coefficients), centred."""
    coefficient_sd: NDArray[np.float64]
    coefficient_tests: list[int | None]
    """The test on whose sensitivity each coefficient acts, or None for the prevalence."""

    variables = ("prev", "se", "sp", "coefficient")


@dataclass(frozen=True)
class GradedProblem:
    """Independent binormal tests in one population, with default priors and no missing or censored results."""

    results: NDArray[np.int8]
    """(cells, tests): the levels."""
    counts: NDArray[np.int64]
    level_count: int

    variables = ("prev", "auc", "diseased_sd", "threshold")


AnyProblem = Problem | RegressionProblem | GradedProblem


@dataclass(frozen=True)
class Run:
    values: NDArray[np.float64]
    """(sampled parameters, chains, draws)."""
    cpu_seconds: float
    warmup: int
    """Iterations per chain."""


Sampler = Callable[[int, int, float], Run | float]
"""Takes (draws per chain, seed, timeout in seconds). On timeout, it returns the CPU seconds used."""


def stack_parameters(variables: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Stack variables shaped (chains, draws, ...) as (parameters, chains, draws)."""
    columns = np.concatenate([values.reshape(*values.shape[:2], -1) for values in variables], axis=2)
    return np.ascontiguousarray(np.moveaxis(columns, 2, 0))
