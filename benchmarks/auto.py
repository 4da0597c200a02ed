"""The coverage and the width of the default model's 95% intervals, against those under independence."""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import click
import numpy as np
from scipy.special import expit, ndtri
from threadpoolctl import threadpool_limits

from benchmarks.simulation import make_random_missingness, remove_results, simulate_study
from goldless.analyses.fit.run import run_fit
from goldless.arrays import Floats
from goldless.models.classes import CLASSES, ClassName
from goldless.models.dependence import Covariance, RandomEffect, Structure
from goldless.models.dependence.covariance_block import compute_covariance_bounds
from goldless.randomness import make_rng
from goldless.results.estimates import Estimates, IndependenceEstimates
from goldless.study import SamplerSettings, Study
from goldless.study.requests import FitRequest, Reporting

COVARIANCE_FRACTION = 0.6
"""Of its upper bound. It is halved where pairs overlap, which would otherwise give a pattern a negative probability."""
MIN_COVERAGE = 0.88
MIN_MEAN_COVERAGE = 0.93
MAX_WITHHELD = 0.02
FULL_SIZE = 200


@dataclass(frozen=True)
class Scenario:
    test_count: int
    prevalence: tuple[float, ...]
    size: int | tuple[int, ...]
    terms: tuple[Covariance, ...] | tuple[RandomEffect, ...] = ()
    mechanisms: str = ""
    """One letter for each test."""
    missing_fraction: float = 0.0
    loading: float = 1.2
    min_coverage: float = MIN_COVERAGE
    max_width_ratio: float = np.inf

    @property
    def is_testable(self) -> bool:
        return self.test_count > 3 or len(self.prevalence) > 1


def _make_pairs(*pairs: tuple[int, int], classes: tuple[ClassName, ...] = ("diseased",)) -> tuple[Covariance, ...]:
    return tuple(Covariance(pair, name) for pair in pairs for name in classes)


def _make_group(size: int, classes: tuple[ClassName, ...] = CLASSES) -> tuple[RandomEffect, ...]:
    return tuple(RandomEffect(tuple(range(size)), name) for name in classes)


_ONE, _TWO, _PAIR = (0.35,), (0.2, 0.5), _make_pairs((0, 1))
_HERDS = tuple(expit(-1 + ndtri((np.arange(40) + 0.5) / 40)).tolist())

TUNING_SCENARIOS = {
    "none; 3 tests, 1,000": Scenario(3, _ONE, 1000, max_width_ratio=2.5),
    "none; 3 tests, 1,000, distinct mechanisms": Scenario(3, _ONE, 1000, mechanisms="abc", max_width_ratio=1.5),
    "none; 3 tests, 2 x 500": Scenario(3, _TWO, 500, max_width_ratio=1.55),
    "none; 4 tests, 2 x 500": Scenario(4, _TWO, 500, max_width_ratio=1.2),
    "none; 5 tests, 1,000": Scenario(5, _ONE, 1000, max_width_ratio=1.2),
    "one pair, diseased; 3 tests, 1,000": Scenario(3, _ONE, 1000, _PAIR, min_coverage=0.8),
    "the same, mechanisms given": Scenario(3, _ONE, 1000, _PAIR, "aab", min_coverage=0.9),
    "one pair, diseased; 3 tests, 2 x 500": Scenario(3, _TWO, 500, _PAIR),
    "one pair, diseased; 4 tests, 2 x 500": Scenario(4, _TWO, 500, _PAIR),
    "one pair, healthy; 4 tests, 2 x 500": Scenario(4, _TWO, 500, _make_pairs((0, 1), classes=("healthy",))),
    "two pairs, diseased; 4 tests, 2 x 500": Scenario(4, _TWO, 500, _make_pairs((0, 1), (2, 3))),
    "one pair, both; 5 tests, 1,000": Scenario(5, _ONE, 1000, _make_pairs((0, 1), classes=CLASSES)),
    "three share an effect, both; 5 tests, 1,000": Scenario(5, _ONE, 1000, _make_group(3)),
    "all share an effect, diseased; 3 tests, 2 x 500": Scenario(3, _TWO, 500, _make_group(3, ("diseased",))),
    "all share an effect, diseased; 4 tests, 2 x 500": Scenario(4, _TWO, 500, _make_group(4, ("diseased",))),
    "all share an effect, diseased; 5 tests, 1,000": Scenario(5, _ONE, 1000, _make_group(5, ("diseased",))),
}
HELD_OUT_SCENARIOS = {
    "one pair, diseased; 4 tests, 120 and 900": Scenario(4, _TWO, (120, 900), _PAIR),
    "one pair, diseased; 4 tests, 2 x 500, 20% missing": Scenario(4, _TWO, 500, _PAIR, missing_fraction=0.2),
    "one pair, diseased; 3 tests, 40 herds of 25": Scenario(3, _HERDS, 25, _PAIR),
    "overlapping pairs, diseased; 4 tests, 2 x 500": Scenario(4, _TWO, 500, _make_pairs((0, 1), (1, 2))),
    "four share an effect, diseased; 8 tests, 600": Scenario(8, _ONE, 600, _make_group(4, ("diseased",))),
    "one pair, healthy; 3 tests, 2 x 500": Scenario(3, _TWO, 500, _make_pairs((0, 1), classes=("healthy",))),
    "all share an effect, diseased; 6 tests, 2 x 300": Scenario(6, _TWO, 300, _make_group(6, ("diseased",))),
}
SCENARIOS = TUNING_SCENARIOS | HELD_OUT_SCENARIOS
MANY_TESTS_SCENARIO = Scenario(30, _ONE, 2000, _make_group(30), loading=0.4)
"""For timing."""


def draw_study(scenario: Scenario, rng: np.random.Generator) -> tuple[Study, Floats]:
    """Return a study under the default model, and its true prevalences, sensitivities and specificities."""
    sensitivity, specificity = rng.uniform(0.7, 0.9, scenario.test_count), rng.uniform(0.85, 0.97, scenario.test_count)
    positive = {"diseased": sensitivity, "healthy": 1 - specificity}
    members = [(term.class_name, j) for term in scenario.terms for j in term.tests]
    fraction = COVARIANCE_FRACTION if len(set(members)) == len(members) else COVARIANCE_FRACTION / 2
    values = [
        fraction * float(compute_covariance_bounds(*positive[term.class_name][list(term.tests)])[1])
        if isinstance(term, Covariance)
        else scenario.loading
        for term in scenario.terms
    ]
    structure = Structure("random_effect" if scenario.loading in values else "fixed_effect", scenario.terms)
    study, truth = simulate_study(scenario.prevalence, sensitivity, specificity, scenario.size, rng, structure, values)
    if scenario.missing_fraction:
        study = remove_results(study, make_random_missingness(scenario.missing_fraction), rng)
    mechanisms = dict(zip(study.dataset.tests, scenario.mechanisms, strict=False))
    return replace(study, mechanisms=mechanisms).with_default_dependence(), truth[study.model.estimand_rows]


def _get_limits(estimates: Estimates | IndependenceEstimates) -> Floats:
    tests = estimates.tests.values()
    summaries = [*estimates.prevalence.values(), *(t.sensitivity for t in tests), *(t.specificity for t in tests)]
    return np.array([(summary.lower, summary.upper) for summary in summaries]).T


def run_trial(scenario: Scenario, target_ess: int, rng: np.random.Generator) -> list[float] | str:
    """Return the coverage under independence and the default, and the ratio of their widths; or the error's code."""
    study, truth = draw_study(scenario, rng)
    settings = SamplerSettings(int(rng.integers(2**32)), target_ess=target_ess)
    result = run_fit(FitRequest(study, settings, Reporting(rules=()))).result
    if not (result.estimates and result.under_independence):
        return next(finding.code for finding in result.verdict.findings if finding.severity == "error")
    # Many prevalences are well covered by any model, and would dilute the accuracies.
    scored = slice(len(scenario.prevalence) if len(scenario.prevalence) > 2 else 0, None)
    lower, upper = np.stack([_get_limits(result.under_independence), _get_limits(result.estimates)], axis=1)[
        ..., scored
    ]
    coverage = ((lower <= truth[scored]) & (truth[scored] <= upper)).mean(axis=1)
    widths = (upper - lower).mean(axis=1)
    return [*coverage, widths[1] / widths[0]]


@click.command(help=__doc__)
@click.argument("substrings", nargs=-1)
@click.option("--studies", default=FULL_SIZE, show_default=True, help="For each scenario.")
@click.option("--target-ess", default=400, show_default=True)
@click.option("--processes", default=2, show_default=True)
@click.option("--seed", default=2, show_default=True, help="The prior was tuned with seed 1.")
def main(substrings: tuple[str, ...], studies: int, target_ess: int, processes: int, seed: int) -> None:
    print("| true dependence; design | withheld | coverage: independence | default | width ratio |")
    print("| --- " * 5 + "|")
    failures, coverages = [], []
    with ProcessPoolExecutor(processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        for name, scenario in SCENARIOS.items():
            if substrings and not any(substring in name for substring in substrings):
                continue
            rngs = [make_rng(seed, name, index) for index in range(studies)]
            trials = list(pool.map(partial(run_trial, scenario, target_ess), rngs))
            errors = [trial for trial in trials if isinstance(trial, str)]
            withheld = len(errors) / studies
            independent, coverage, width_ratio = np.mean([trial for trial in trials if trial not in errors], axis=0)
            causes = f" ({', '.join(sorted(set(errors)))})" if errors else ""
            print(
                f"| {name} | {withheld:.1%}{causes} | {independent:.1%} | {coverage:.1%} | {width_ratio:.2f} |",
                flush=True,
            )
            if coverage < scenario.min_coverage or width_ratio > scenario.max_width_ratio or withheld > MAX_WITHHELD:
                failures.append(name)
            if scenario.is_testable:
                coverages.append(coverage)
    if coverages:
        print(f"\nMean coverage where the design can test dependence: {np.mean(coverages):.1%}")
        failures += ["the mean coverage"] * (np.mean(coverages) < MIN_MEAN_COVERAGE).item()
    if failures and studies >= FULL_SIZE:
        sys.exit(f"Outside the limits: {' / '.join(failures)}")


if __name__ == "__main__":
    main()
