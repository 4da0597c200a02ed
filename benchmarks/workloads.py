"""The jobs on which samplers are timed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.examples import load_example

Job = dict[str, Any]

_INDEPENDENCE = {"type": "independence"}
_TESTS = ["T1", "T2", "T3"]


def make_tuning_workloads() -> dict[str, Job]:
    """Return the jobs on which the backends were tuned."""
    rng = np.random.default_rng(1)
    covariance = {"type": "fixed_effect", "dependence": [{"tests": ["US", "PAG"], "class": "both"}]}
    herds = simulate_job(rng, rng.beta(2, 5, 50), 100, [0.9, 0.8, 0.7, 0.85], [0.95, 0.98, 0.99, 0.9])
    return {
        "hui-walter": load_example("hui-walter"),
        "walter-irwig": load_example("walter-irwig"),
        "pregnancy-independence": load_example("pregnancy"),
        "pregnancy-fixed-effect": load_example("pregnancy") | {"model": covariance},
        "50-herds": herds | {"priors": {"pooling": False}},
        "melioidosis-random-effect": load_example("melioidosis"),
    }


def make_held_out_workloads() -> dict[str, Job]:
    """Return jobs of other shapes and sizes, which show whether the tuning generalizes."""
    rng = np.random.default_rng(2)

    def simulate_panel(test_count: int) -> Job:
        sensitivity, specificity = rng.uniform(0.6, 0.95, test_count), rng.uniform(0.8, 0.98, test_count)
        return simulate_job(rng, [0.3], 1000, sensitivity.tolist(), specificity.tolist())

    return {
        "10-tests": simulate_panel(10),
        "20-tests": simulate_panel(20),
        "1000-herds-pooled": simulate_job(
            rng, expit(rng.normal(-1.5, 1, 1000)), 20, [0.7, 0.85, 0.8], [0.98, 0.95, 0.97]
        ),
        "30%-missing": simulate_job(
            rng, [0.15, 0.45], 600, [0.9, 0.75, 0.8, 0.65, 0.85], [0.92, 0.97, 0.9, 0.98, 0.95], missing_fraction=0.3
        ),
        "rare-disease": simulate_job(rng, [0.004], 50_000, [0.9, 0.8, 0.7, 0.85], [0.99, 0.995, 0.998, 0.98]),
    }


def make_extension_workloads() -> dict[str, Job]:
    """Return jobs with covariates or graded tests."""
    rng = np.random.default_rng(3)
    return {
        "2000-prevalence": simulate_covariate_job(rng, 2000, is_on_sensitivity=False),
        "2000-sensitivity": simulate_covariate_job(rng, 2000, is_on_sensitivity=True),
        "20000-sensitivity": simulate_covariate_job(rng, 20_000, is_on_sensitivity=True),
        "1000-graded": simulate_graded_job(rng, 1000),
        "100000-graded": simulate_graded_job(rng, 100_000),
    }


def simulate_covariate_job(rng: np.random.Generator, subject_count: int, *, is_on_sensitivity: bool) -> Job:
    """Return three tests and two numeric covariates. Both act on the prevalence, or one on the first sensitivity."""
    age, days = rng.normal(45, 15, subject_count), rng.uniform(0, 30, subject_count)
    days_effect = -0.08 * (days - 15)
    diseased = rng.random(subject_count) < expit(-0.7 + 0.04 * (age - 45) + days_effect * (not is_on_sensitivity))
    sensitivity = np.tile([0.85, 0.75, 0.8], (subject_count, 1))
    sensitivity[:, 0] = expit(1.5 + days_effect * is_on_sensitivity)
    results = rng.random(sensitivity.shape) < np.where(diseased[:, None], sensitivity, [0.03, 0.05, 0.1])
    dataset = Dataset.from_rows(_TESTS, ["all"], 0, results, covariates={"age": age, "days": days})
    on_days = {"on": "sensitivity", "test": _TESTS[0]} if is_on_sensitivity else {"on": "prevalence"}
    effects = [{"on": "prevalence", "covariate": "age"}, on_days | {"covariate": "days"}]
    return {"tests": _TESTS, "data": dataset.to_rows(), "model": _INDEPENDENCE, "effects": effects}


def simulate_graded_job(rng: np.random.Generator, subject_count: int) -> Job:
    """Return three binormal tests, whose AUCs are 0.92, 0.86 and 0.81."""
    diseased = rng.random((subject_count, 1)) < 0.35
    scores = rng.standard_normal((subject_count, len(_TESTS)))
    return make_continuous_job(np.where(diseased, [2.3, 1.5, 1.4] + scores * [1.3, 1.0, 1.2], scores))


def make_continuous_job(values: Floats, cutoffs: Sequence[float] = ()) -> Job:
    """Return a job of one population, given (subjects, tests). Every test gets the `cutoffs`."""
    options = {"cutoffs": list(cutoffs)} if cutoffs else {}
    return {
        "tests": [{"name": name, "type": "continuous", **options} for name in _TESTS],
        "data": [{"results": dict(zip(_TESTS, row, strict=True))} for row in values.tolist()],
        "model": _INDEPENDENCE,
    }


def simulate_job(
    rng: np.random.Generator,
    prevalence: Sequence[float] | Floats,
    subject_count: int,
    sensitivity: Sequence[float],
    specificity: Sequence[float],
    missing_fraction: float = 0.0,
) -> Job:
    """Return a job with independent tests on `subject_count` subjects of each population."""
    population = np.repeat(np.arange(len(prevalence)), subject_count)
    diseased = rng.random(len(population)) < np.asarray(prevalence)[population]
    probability = np.where(diseased[:, None], sensitivity, 1 - np.asarray(specificity))
    results = np.where(
        rng.random(probability.shape) < missing_fraction, MISSING, rng.random(probability.shape) < probability
    )
    has_result = (results != MISSING).any(axis=1)
    tests = [f"T{j + 1}" for j in range(len(sensitivity))]
    populations = [f"P{k + 1}" for k in range(len(prevalence))]
    dataset = Dataset.from_rows(tests, populations, population[has_result], results[has_result])
    return {"tests": tests, "data": dataset.to_rows(), "model": _INDEPENDENCE}
