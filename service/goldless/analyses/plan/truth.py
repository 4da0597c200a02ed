"""Draws a simulated study's data, with the true values of what its fit estimates."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan
from typing import Any

import numpy as np
from scipy.special import expit, logit

from goldless.analyses.plan.quantities import get_parameter_rows
from goldless.arrays import Floats
from goldless.data.dataset import Dataset
from goldless.models.dependence import RandomEffect
from goldless.models.model import ACCURACIES
from goldless.study.requests import CovariateDistribution, PlanRequest
from goldless.summaries.estimands import compute_estimand_draws, get_term_rows, list_estimands
from goldless.summaries.new_population import find_hyperparameter_rows
from goldless.summaries.reported import ReportedValues


def simulate_study(request: PlanRequest, size: int, rng: np.random.Generator) -> tuple[Dataset, Floats]:
    """Return the data, and the true value of each estimand in these subjects and populations."""
    truth, point = request.truth, _draw_populations(request, rng)
    if request.covariates:
        truth = replace(truth, dataset=draw_subjects(truth.dataset, request.covariates, size, rng))
        dataset = truth.replicate(point, rng)
    else:
        dataset = truth.simulate(point, size, rng)
    return dataset, compute_estimand_draws(ReportedValues(truth, point[:, None]), list_estimands(dataset))[:, 0]


def draw_subjects(
    template: Dataset, distributions: Mapping[str, CovariateDistribution], size: int, rng: np.random.Generator
) -> Dataset:
    """Return `size` subjects of each of the template's populations, with every test negative.

    Every level occurs, so that each simulated study has the same coefficients.
    """
    count = size * len(template.populations)
    covariates: dict[str, Any] = {}
    for name, distribution in distributions.items():
        if isinstance(distribution, tuple):
            covariates[name] = rng.normal(*distribution, count)
        else:
            levels = list(distribution)
            drawn = rng.choice(levels, count - len(levels), p=list(distribution.values()))
            covariates[name] = rng.permutation(np.concatenate([levels, drawn]))
    population, results = np.arange(count) // size, np.zeros((count, len(template.tests)))
    return Dataset.from_rows(template.tests, template.populations, population, results, covariates=covariates)


def _draw_populations(request: PlanRequest, rng: np.random.Generator) -> Floats:
    """Return the assumed values, with each population's hierarchical accuracies and freedom from disease drawn."""
    truth, point = request.truth, request.assumed.copy()
    for accuracy in ACCURACIES:
        for test in truth.layout.get_tests(f"population_{accuracy}"):
            for sd in point[find_hyperparameter_rows(truth, f"{accuracy}_sd", test)]:
                rows = truth.layout.get_test_rows(f"population_{accuracy}", test)
                point[rows] = expit(rng.normal(logit(point[rows]), sd))
    if request.herd_prevalence is not None:
        point[truth.layout["prevalence"]] *= rng.random(len(truth.dataset.populations)) < request.herd_prevalence
    return point


def get_true_parameters(request: PlanRequest) -> Floats:
    """Return the assumed value of each of the fitted model's `get_parameter_rows`, and NaN where none was assumed."""
    model = request.study.model
    assumed = dict(zip(request.truth.layout.names, request.assumed, strict=True))
    if request.herd_prevalence is not None:
        assumed["herd_prevalence"] = request.herd_prevalence
    values = np.array([assumed.get(name, nan) for name in model.layout.names])
    # A level's coefficient means something else against another reference.
    references = {coefficient.label: coefficient.reference for coefficient in request.truth.model.coefficients}
    for row, coefficient in zip(model.layout.get_rows("coefficient"), model.coefficients, strict=True):
        if coefficient.level is not None and references.get(coefficient.label) != coefficient.reference:
            values[row] = nan
    # Negating all of a term's loadings gives the same model, so use the signs that the fitted priors support.
    lower_bounds = model.layout.support[0][:, 0]
    for term in model.dependence.terms:
        rows = np.intersect1d(get_term_rows(model, term), model.layout.free)
        if term.block_name == RandomEffect.block_name and len(rows) and values[rows[0]] < lower_bounds[rows[0]]:
            values[rows] *= -1
    return values[get_parameter_rows(request.study)]
