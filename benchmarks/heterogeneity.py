"""Measure the false alarms and the power of `accuracy_varies`: python -m benchmarks.heterogeneity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import click
import numpy as np
from scipy.special import expit, logit, ndtr
from threadpoolctl import threadpool_limits

from benchmarks.simulation import (
    Missingness,
    is_first_positive,
    make_blank_study,
    make_random_missingness,
    make_reflex_missingness,
    remove_results,
)
from benchmarks.tables import print_table
from goldless.backends.sampling import sample_posterior
from goldless.checks.design.runner import check_design
from goldless.checks.posterior import accuracy_varies
from goldless.checks.posterior.context import PosteriorContext
from goldless.data.dataset import Dataset
from goldless.models.dependence import INDEPENDENCE, AveragedDependence, RandomEffect, Structure
from goldless.models.model import ACCURACIES
from goldless.randomness import make_rng
from goldless.results.common import Finding
from goldless.study import SamplerSettings, Study

ONE_GROUP = Structure("random_effect", (RandomEffect((0, 1), "diseased"),))


@dataclass(frozen=True)
class Scenario:
    test_count: int
    population_count: int
    size: int
    missingness: Missingness | None = None
    structure: Structure | AveragedDependence = INDEPENDENCE
    """The fitted one. Unless it is independence, the first two tests share an effect in the diseased."""


SCENARIOS = {
    "3 tests, 2 x 500": Scenario(3, 2, 500),
    "3 tests, 4 x 100": Scenario(3, 4, 100),
    "2 tests, 5 x 300": Scenario(2, 5, 300),
    "8 tests, 3 x 200, 20% missing": Scenario(8, 3, 200, make_random_missingness(0.2)),
    "3 tests, 3 x 400, reflex": Scenario(3, 3, 400, make_reflex_missingness(is_first_positive)),
    "3 tests, 100 x 15": Scenario(3, 100, 15),
    "4 tests, 2 x 500, random effect": Scenario(4, 2, 500, structure=ONE_GROUP),
    "4 tests, 2 x 500, auto": Scenario(4, 2, 500, structure=AveragedDependence()),
}


def draw_study(scenario: Scenario, accuracy: str | None, rng: np.random.Generator) -> Study:
    """Let the log odds of the last test's `accuracy` have a standard deviation of 0.75 between the populations.

    Sensitivities are 0.7 to 0.95, and specificities 0.85 to 0.995. Prevalences are 0.15 to 0.55; of ten or more
    populations, a third are free of disease.
    """
    shape = scenario.population_count, scenario.test_count
    prevalence = np.linspace(0.15, 0.55, shape[0]) * (rng.random(shape[0]) > (1 / 3 if shape[0] >= 10 else 0))
    ranges = (0.7, 0.95), (0.85, 0.995)
    accuracies = np.array([np.broadcast_to(rng.uniform(*each, shape[1]), shape) for each in ranges])
    if accuracy:
        shifts, varying = rng.standard_normal(shape[0]), accuracies[ACCURACIES.index(accuracy), :, -1]
        varying[:] = expit(logit(varying) + 0.75 * (shifts - shifts.mean()) / shifts.std())
    population = np.repeat(np.arange(shape[0]), scenario.size)
    is_diseased = rng.random((len(population), 1)) < prevalence[population, None]
    scores = rng.standard_normal((len(population), shape[1]))
    if scenario.structure != INDEPENDENCE:
        shared = (scores[:, :2] + rng.standard_normal((len(population), 1))) / np.sqrt(2)
        scores[:, :2] = np.where(is_diseased, shared, scores[:, :2])
    results = ndtr(scores) < np.where(is_diseased, accuracies[0, population], 1 - accuracies[1, population])
    blank = make_blank_study(shape[1], shape[0])
    dataset = Dataset.from_rows(blank.dataset.tests, blank.dataset.populations, population, results)
    study = replace(blank, dataset=dataset, structure=scenario.structure, is_default_model=True)
    return remove_results(study, scenario.missingness, rng) if scenario.missingness else study


def find_varying_accuracy(study: Study, seed: int = 1) -> Finding | None:
    settings = SamplerSettings(seed, "numpy", chains=2, draws=200)
    context = PosteriorContext(
        study, sample_posterior(study, settings), settings, check_design(study, include_values=False)
    )
    return next(iter(accuracy_varies.CHECK.find(context)), None)


def _measure_rates(name: str, sound_count: int, varying_count: int) -> Iterator[str]:
    def find_all(accuracy: str | None, count: int) -> list[Finding | None]:
        studies = (draw_study(SCENARIOS[name], accuracy, make_rng(seed, f"{name} {accuracy}")) for seed in range(count))
        return [find_varying_accuracy(study, seed) for seed, study in enumerate(studies)]

    def format_rates(findings: list[Finding | None]) -> str:
        severities = [each and each.severity for each in findings]
        return f"{np.mean([bool(each) for each in severities]):.1%} ({severities.count('error') / len(findings):.1%})"

    yield name
    yield format_rates(find_all(None, sound_count))
    last_test, is_right = chr(ord("A") + SCENARIOS[name].test_count - 1), list[bool]()
    for accuracy in ACCURACIES:
        yield format_rates(findings := find_all(accuracy, varying_count))
        is_right += [each.parameters == (f"{accuracy}[{last_test}]",) for each in findings if each]
    yield f"{np.mean(is_right):.0%}" if is_right else ""


@click.command(help=__doc__)
@click.option("--sound", "sound_count", default=200, show_default=True, help="Studies with constant accuracies.")
@click.option("--varying", "varying_count", default=40, show_default=True, help="Studies for each varying accuracy.")
@click.option("--only", default="", help="Run the designs whose names contain this text.")
def main(sound_count: int, varying_count: int, only: str) -> None:
    threadpool_limits(1)
    print_table(
        ["design", "constant: reported (withheld)", "a sensitivity varies", "a specificity varies", "named correctly"],
        (list(_measure_rates(name, sound_count, varying_count)) for name in SCENARIOS if only in name),
    )


if __name__ == "__main__":
    main()
