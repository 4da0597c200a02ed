"""Print the calibration tables as Markdown, and fail if a value is outside its limits."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration import parts, ranks, shapes, truths, values, verdicts
from goldless.checks.posterior.runner import PosteriorReport
from goldless.models.model import ESTIMANDS
from goldless.randomness import make_rng

FULL_SIZE = 500
"""With fewer data sets, chance alone could break the limits below, so they are not applied."""
COVERAGE = (0.93, 0.97)
MAX_UNUSABLE = 0.02
MAX_POOR_FIT = 0.07
MIN_SHAPE_COVERAGE = 0.9
SHAPE_SIZES = (300, 1500)


@dataclass(frozen=True)
class Run:
    pool: Executor
    dataset_count: int
    seed: int
    backend: str

    def repeat[T](self, trial: Callable[..., T], count: int, *arguments: object) -> list[T]:
        """Each study has its own seed, so the results do not depend on the number of processes."""
        stream = repr((trial.__name__, arguments))
        generators = [make_rng(self.seed, stream, index) for index in range(max(count, 1))]
        return list(self.pool.map(partial(trial, *arguments), generators))


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_header(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    _print_row(*columns)
    _print_row(*["---"] * len(columns))


def _report_ranks(run: Run) -> Iterator[str]:
    return _report_model_ranks(run, "Ranks", ranks.MODELS | ranks.SLOW_MODELS)


def _report_parts(run: Run) -> Iterator[str]:
    return _report_model_ranks(run, "Ranks of effects, freedom and graded tests", parts.PARTS)


def _report_model_ranks(run: Run, title: str, models: Iterable[str]) -> Iterator[str]:
    _print_header(title, "model", "data sets", "parameters", "outside the bands", "95% intervals cover")
    for model in models:
        results = run.repeat(
            ranks.rank_truth, run.dataset_count // (5 if model in ranks.SLOW_MODELS else 1), model, run.backend
        )
        outside, covered = ranks.find_outside_bands(results), ranks.compute_coverage(results)
        _print_row(model, len(results), len(outside), outside.sum(), f"{covered:.1%}")
        if outside.any() or (len(results) >= FULL_SIZE and not COVERAGE[0] <= covered <= COVERAGE[1]):
            yield f"{model} is not calibrated"


def _report_truths(run: Run) -> Iterator[str]:
    _print_header("Fixed truths", "truth", "studies", "usable", *(f"{block}: bias, coverage" for block in ESTIMANDS))
    for name, truth in truths.TRUTHS.items():
        results = run.repeat(truths.estimate_truth, run.dataset_count // (2 * truth.cost), name, run.backend)
        cells = [
            f"{np.mean([r.errors[block] for r in results]):+.4f}, {np.mean([r.covered[block] for r in results]):.1%}"
            for block in ESTIMANDS
        ]
        _print_row(name, len(results), f"{np.mean([result.usable for result in results]):.1%}", *cells)
    yield from ()


def _report_sound(run: Run) -> Iterator[str]:
    def print_rates(name: str, results: Sequence[PosteriorReport]) -> tuple[float, float]:
        unusable = float(np.mean([not result.usable for result in results]))
        poor_fit = float(np.mean([result.predictive.fails for result in results]))
        errors = Counter(f.code for result in results for f in result.findings if f.severity == "error")
        _print_row(
            name, len(results), f"{unusable:.1%}", f"{poor_fit:.1%}", ", ".join(f"{n} {c}" for c, n in errors.items())
        )
        return unusable, poor_fit

    _print_header("Sound studies", "design", "studies", "unusable", "poor_fit", "errors")
    all_results: list[PosteriorReport] = []
    for name in verdicts.SOUND:
        results = run.repeat(verdicts.check_sound_study, run.dataset_count // len(verdicts.SOUND), name, run.backend)
        print_rates(name, results)
        all_results += results
    unusable, poor_fit = print_rates("all", all_results)
    if len(all_results) >= FULL_SIZE and (unusable > MAX_UNUSABLE or poor_fit > MAX_POOR_FIT):
        yield "the verdict raises too many false alarms"


def _report_dependent(run: Run) -> Iterator[str]:
    count = max(run.dataset_count // 5, 1)
    title = f"Ignored dependence: poor_fit (with the right pair named) in {count} studies at each strength"
    _print_header(title, "design", *map(str, verdicts.STRENGTHS))
    for name in verdicts.DEPENDENT:
        cells = []
        for strength in verdicts.STRENGTHS:
            results = run.repeat(verdicts.check_dependent_study, count, name, strength, run.backend)
            detected = np.mean([result.predictive.fails for result in results])
            cells.append(f"{detected:.0%} ({np.mean(list(map(verdicts.is_dependent_pair_reported, results))):.0%})")
        _print_row(name, *cells)
    yield from ()


def _report_values(run: Run) -> Iterator[str]:
    codes = "identical_tests", "derived_test", "nested_results", "no_latent_classes", "not_identified"
    _print_header("Sound studies, before sampling", "design", "studies", *codes)
    for name in values.SOUND:
        results = run.repeat(values.find_sound_study_codes, run.dataset_count, name)
        _print_row(name, len(results), *(f"{np.mean([code in each for each in results]):.1%}" for code in codes))
    count = max(run.dataset_count // 5, 1)
    _print_header(f"A derived test added: refused in {count} studies", "design", *values.RULES)
    for name in values.DERIVED:
        rates = (np.mean(run.repeat(values.is_derived_test_refused, count, name, rule)) for rule in values.RULES)
        _print_row(name, *(f"{rate:.0%}" for rate in rates))
    yield from ()


def _report_shapes(run: Run) -> Iterator[str]:
    columns = (f"{quantity}: bias, coverage, covered or withheld" for quantity in shapes.QUANTITIES)
    _print_header("Graded tests of other shapes", "shape", "subjects", "studies", "withheld", *columns)
    for shape, size in product(shapes.SHAPES, SHAPE_SIZES):
        results = run.repeat(shapes.measure_coverage, run.dataset_count // 5, shape, size, run.backend)
        covered = np.array([result.covered for result in results])
        is_withheld = np.array([bool(result.error_codes) for result in results])
        is_safe = (covered | is_withheld[:, None, None]).mean(axis=(0, 2))
        figures = zip(
            np.mean([r.errors for r in results], axis=(0, 2)), covered.mean(axis=(0, 2)), is_safe, strict=True
        )
        cells = (f"{bias:+.3f}, {coverage:.0%}, {safe:.0%}" for bias, coverage, safe in figures)
        _print_row(shape, f"{size:,}", len(results), f"{is_withheld.mean():.0%}", *cells)
        if run.dataset_count >= FULL_SIZE and is_safe.min() < MIN_SHAPE_COVERAGE:
            yield f"{shape} results on {size:,} subjects are neither covered nor withheld"


SECTIONS = {
    "ranks": _report_ranks,
    "parts": _report_parts,
    "shapes": _report_shapes,
    "truths": _report_truths,
    "sound": _report_sound,
    "dependent": _report_dependent,
    "values": _report_values,
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--sets", default=FULL_SIZE, show_default=True, help="Data sets for each model.")
@click.option("--processes", default=2, show_default=True)
@click.option("--backend", default="numpy", show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(sections: tuple[str, ...], sets: int, processes: int, backend: str, seed: int) -> None:
    with ProcessPoolExecutor(processes, initializer=threadpool_limits, initargs=(1,)) as pool:
        failures = [
            failure for name in sections or SECTIONS for failure in SECTIONS[name](Run(pool, sets, seed, backend))
        ]
    if failures:
        sys.exit("; ".join(failures))


if __name__ == "__main__":
    main()
