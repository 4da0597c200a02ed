"""The bounds of an averaged study's prior, which keep its classes those of disease and health."""

import numpy as np

from goldless.arrays import Bools, Floats
from goldless.models.dependence.averaged import AveragedDependence, compute_separation
from goldless.study.averages import compute_mean_prevalence
from goldless.study.study import Study


def compute_study_separation(study: Study, theta: Floats, infected: Floats | float = 1.0) -> Floats:
    """`infected` (populations, draws) is each one's probability of infection, if `theta` is as if all were infected."""
    weights = study.dataset.population_sizes / study.dataset.subject_count
    by_population = compute_mean_prevalence(study, theta)
    prevalence = np.einsum("p,pd,pd->d", weights, np.broadcast_to(infected, by_population.shape), by_population)
    return compute_separation(prevalence.clip(0, 1), study.model.compute_orientation(theta))


def is_outside_bounds(study: Study, theta: Floats, infected: Floats | float = 1.0) -> Bools:
    bounds = study.structure
    assert isinstance(bounds, AveragedDependence)
    is_reversed = (study.model.compute_youden(theta) < np.array(bounds.min_youden or [-1.0])[:, None]).any(axis=0)
    is_unseparated = compute_study_separation(study, theta, infected) < bounds.min_separation
    return np.asarray(theta[study.layout["strength"]].any(axis=0) & (is_reversed | is_unseparated))
