"""The verdict's false alarm rate on sound studies, and its power to detect unmodelled dependence."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.simulation import (
    Missingness,
    do_first_two_disagree,
    is_first_positive,
    make_random_missingness,
    make_reflex_missingness,
    make_short_settings,
    remove_results,
    simulate_study,
)
from goldless.backends.sampling import sample_posterior
from goldless.checks.posterior.runner import PosteriorReport, check_posterior
from goldless.models.dependence import INDEPENDENCE, Covariance, RandomEffect, Structure
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.study import Study

ONE_PAIR = Structure("fixed_effect", (Covariance((0, 1), "diseased"),))
ONE_GROUP = Structure("random_effect", (RandomEffect((0, 1, 2), "diseased"),))
STRENGTHS = (0.0, 0.2, 0.4, 0.6, 0.8)
"""The covariance of the first two tests in the diseased, as a fraction of its upper bound."""


@dataclass(frozen=True)
class Scenario:
    test_count: int
    population_count: int
    size: int
    missingness: Missingness | None = None
    structure: Structure = INDEPENDENCE


SOUND = {
    "2 tests, 2 populations of 300": Scenario(2, 2, 300),
    "3 tests, 500 subjects": Scenario(3, 1, 500),
    "3 tests, 3 populations of 150": Scenario(3, 3, 150),
    "5 tests, 300 subjects": Scenario(5, 1, 300),
    "8 tests, 300 subjects": Scenario(8, 1, 300),
    "4 tests, 2 populations of 200, 20% missing": Scenario(4, 2, 200, make_random_missingness(0.2)),
    "3 tests, 2 populations of 400, reflex": Scenario(3, 2, 400, make_reflex_missingness(is_first_positive)),
    "4 tests, 2 populations of 300, tie-breaker": Scenario(4, 2, 300, make_reflex_missingness(do_first_two_disagree)),
    "4 tests, 2 populations of 300, fixed effect": Scenario(4, 2, 300, structure=ONE_PAIR),
    "5 tests, 500 subjects, random effect": Scenario(5, 1, 500, structure=ONE_GROUP),
}
DEPENDENT = {
    "3 tests, 2 populations of 500": Scenario(3, 2, 500, structure=ONE_PAIR),
    "4 tests, 500 subjects": Scenario(4, 1, 500, structure=ONE_PAIR),
    "5 tests, 1,000 subjects": Scenario(5, 1, 1000, structure=ONE_PAIR),
}


def draw_study(scenario: Scenario, strength: float, rng: np.random.Generator) -> Study:
    """Draw sensitivities from 0.7 to 0.95, specificities from 0.85 to 0.995, and prevalences that are well apart."""
    centres = np.linspace(0.15, 0.55, scenario.population_count) if scenario.population_count > 1 else np.array([0.35])
    prevalence = centres + rng.uniform(-0.05, 0.05, scenario.population_count)
    sensitivity, specificity = (
        rng.uniform(0.7, 0.95, scenario.test_count),
        rng.uniform(0.85, 0.995, scenario.test_count),
    )
    upper_bound = float(compute_covariance_bounds(sensitivity[0], sensitivity[1])[1])
    dependence = [strength * upper_bound if isinstance(term, Covariance) else 1.0 for term in scenario.structure.terms]
    study, _ = simulate_study(prevalence, sensitivity, specificity, scenario.size, rng, scenario.structure, dependence)
    return remove_results(study, scenario.missingness, rng) if scenario.missingness else study


def check_sound_study(name: str, backend: str, rng: np.random.Generator) -> PosteriorReport:
    return _sample_and_check(draw_study(SOUND[name], 0.5, rng), backend, rng)


def check_dependent_study(name: str, strength: float, backend: str, rng: np.random.Generator) -> PosteriorReport:
    return _sample_and_check(replace(draw_study(DEPENDENT[name], strength, rng), structure=INDEPENDENCE), backend, rng)


def is_dependent_pair_reported(report: PosteriorReport) -> bool:
    return any(pair.tests == ("A", "B") for pair in report.predictive.failed_pairs)


def _sample_and_check(study: Study, backend: str, rng: np.random.Generator) -> PosteriorReport:
    settings = make_short_settings(rng, backend)
    return check_posterior(study, sample_posterior(study, settings), settings)
