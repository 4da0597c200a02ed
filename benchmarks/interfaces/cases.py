"""The benchmark cases. Their studies are simulated from a seed that is used nowhere else."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import auto, intake
from benchmarks.workloads import Job, simulate_job
from goldless.examples import load_example

_PAIR = {"type": "fixed_effect", "dependence": [{"tests": ["T1", "T2"], "class": "both"}]}
_GROUP = {"type": "random_effect", "dependence": [{"tests": ["T1", "T2", "T3"], "class": "diseased"}]}
_NUMPY = {"sampler": {"backend": "numpy", "seed": 1}}


@dataclass(frozen=True)
class Case:
    name: str
    job: Job
    file: Callable[[], bytes] | None = None
    downloads: bool = False
    """Whether its report, a plot and its draws are timed too."""


def make_study_job(tests: int = 4, populations: int = 2, size: int = 300) -> Job:
    rng = np.random.default_rng(77)
    sensitivity, specificity = rng.uniform(0.65, 0.92, tests).tolist(), rng.uniform(0.88, 0.99, tests).tolist()
    return simulate_job(rng, np.linspace(0.1, 0.5, populations), size, sensitivity, specificity)


def _make_fit_cases(backend: str) -> list[Case]:
    def make_case(name: str, job: Job, downloads: bool = False) -> Case:
        sampler = {"sampler": {"backend": backend, "seed": 1}}
        return Case(f"{backend}: {name}", job | sampler, downloads=downloads and backend == "numpy")

    return [
        make_case("independence", make_study_job(), downloads=True),
        make_case("fixed effect", make_study_job() | {"model": _PAIR}),
        make_case("random effect", make_study_job() | {"model": _GROUP}),
        make_case("3,000 per population", make_study_job(size=3000)),
        make_case("20 herds of 300", make_study_job(populations=20)),
        make_case("200 herds of 300", make_study_job(populations=200), downloads=True),
        make_case("2 tests", make_study_job(tests=2)),
        make_case("20 tests", make_study_job(tests=20), downloads=True),
    ]


def _make_default_cases() -> list[Case]:
    """Jobs that name neither a model nor a backend."""

    def make_case(name: str, job: Job) -> Case:
        return Case(f"default: {name}", {key: job[key] for key in job.keys() - {"model"}} | {"sampler": {"seed": 1}})

    def simulate(scenario: auto.Scenario) -> Job:
        dataset = auto.draw_study(scenario, np.random.default_rng(77))[0].dataset
        return {"tests": list(dataset.tests), "data": dataset.to_rows()}

    return [
        *(make_case(f"{count} independent tests", make_study_job(tests=count)) for count in (3, 4, 5)),
        make_case("3 tests in one population", make_study_job(tests=3, populations=1, size=1000)),
        make_case("4 tests, one dependent pair", simulate(auto.SCENARIOS["one pair, diseased; 4 tests, 2 x 500"])),
        make_case("melioidosis", load_example("melioidosis")),
        make_case("200 herds of 300", make_study_job(populations=200)),
        make_case("30 tests that share an effect", simulate(auto.MANY_TESTS_SCENARIO)),
    ]


def _make_analysis_cases() -> list[Case]:
    def make_data(**design: int) -> Job:
        return {key: value for key, value in make_study_job(**design).items() if key != "model"}

    models = {"independence": {"type": "independence"}, "pair": _PAIR, "group": _GROUP}
    classical = {"analysis": "classical", "methods": ["latent_class", "majority"], "bootstrap": {"seed": 1}}
    compare = {"analysis": "compare", "models": models} | _NUMPY
    plan = load_example("plan") | _NUMPY
    return [
        Case("classical", make_data() | classical, downloads=True),
        Case("classical, 20 tests", make_data(tests=20) | classical),
        Case("classical, 200 herds", make_data(populations=200) | classical),
        Case("compare 3 models", make_data() | compare, downloads=True),
        Case("compare 3 models, 20 herds", make_data(populations=20) | compare),
        Case("plan, 20 studies", plan | {"sizes": [400], "simulations": 20}, downloads=True),
        Case("plan, 200 studies", plan | {"sizes": [400], "simulations": 200}),
    ]


def _make_file_cases() -> list[Case]:
    job = {"tests": list(intake.TESTS), "model": {"type": "independence"}} | _NUMPY
    formats = {
        "CSV": (intake.write_digits, 100_000),
        "long CSV": (intake.write_long, 100_000),
        "xlsx": (intake.write_workbook, 5000),
    }
    formats |= {"HL7": (intake.write_hl7, 10_000), "FHIR": (intake.write_ndjson, 10_000)}
    return [
        Case(f"{name}, {records:,} records", job, partial(write, records))
        for name, (write, baseline_count) in formats.items()
        for records in (baseline_count, 10 * baseline_count)
    ]


def list_cases() -> list[Case]:
    return [
        *_make_fit_cases("cmdstan"),
        *_make_fit_cases("numpy"),
        *_make_default_cases(),
        *_make_analysis_cases(),
        *_make_file_cases(),
    ]


SCALING_PAIRS = {
    "subjects": ("independence", "3,000 per population"),
    "populations": ("20 herds of 300", "200 herds of 300"),
    "tests": ("2 tests", "20 tests"),
}
