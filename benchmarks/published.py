"""Compare posterior medians with published ones, in percent."""

from dataclasses import dataclass
from statistics import fmean

import click

from benchmarks.tables import print_table
from benchmarks.workloads import Job
from goldless.analyses.dispatch import run_analysis
from goldless.examples import load_example
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job


@dataclass(frozen=True)
class PublishedAnalysis:
    job: Job
    prevalence: dict[str, float]
    accuracy: dict[str, tuple[float | None, float | None]]
    """Sensitivity and specificity by test, or None where the source omits one."""
    tolerance: float
    """In percentage points. It allows for the source's Monte Carlo error and for priors that it does not state."""


def _make_three_test_analysis(first: str, second: str, prevalence: float, *accuracies: float) -> PublishedAnalysis:
    """`accuracies` are culture's sensitivity, then the sensitivity and specificity of `first` and of `second`."""
    job, tests = load_example("melioidosis"), ["culture", first, second]
    data = [row | {"results": {test: row["results"][test] for test in tests}} for row in job["data"]]
    model = {"type": "fixed_effect", "dependence": [{"tests": [first, second], "class": "diseased"}]}
    accuracy = {"culture": (accuracies[0], None), first: accuracies[1:3], second: accuracies[3:]}
    return PublishedAnalysis(job | {"tests": tests, "data": data, "model": model}, {"all": prevalence}, accuracy, 2.5)


def _make_five_test_analysis(
    overrides: Job, prevalence: float, sensitivity: list[float], specificity: list[float]
) -> PublishedAnalysis:
    job = load_example("melioidosis") | overrides
    accuracy = dict(zip(job["tests"], zip(sensitivity, [None, *specificity], strict=True), strict=True))
    return PublishedAnalysis(job, {"all": prevalence}, accuracy, 2.0)


_INDEPENDENCE = {"model": {"type": "independence"}}
_COVARIANCES = {"model": {"type": "fixed_effect", "dependence": [{"tests": ["US", "PAG"], "class": "both"}]}}

PUBLISHED_ANALYSES = {
    "Hui and Walter, in Lim et al. 2013": PublishedAnalysis(
        load_example("hui-walter"),
        {"school": 2.8, "sanatorium": 71.6},
        {"Mantoux": (96.6, None), "Tine": (None, 98.3)},
        0.5,
    ),
    "Walter and Irwig, in Lim et al. 2013": PublishedAnalysis(
        load_example("walter-irwig"), {}, {"A": (75.1, None), "B": (63.1, None), "C": (73.5, None)}, 2.0
    ),
    "Lim et al. 2013, table 1, set 1": _make_three_test_analysis("IHA", "IgM_ICT", 62.6, 59.4, 70.3, 86.0, 81.0, 68.4),
    "Lim et al. 2013, table 1, set 2": _make_three_test_analysis("IHA", "IgG_ICT", 63.1, 58.8, 70.7, 87.1, 86.7, 74.1),
    "Lim et al. 2013, table 1, set 3": _make_three_test_analysis("IHA", "ELISA", 55.4, 67.1, 71.3, 78.0, 81.9, 95.2),
    "Lim et al. 2013, table 1, set 4": _make_three_test_analysis(
        "IgM_ICT", "IgG_ICT", 63.8, 58.2, 80.5, 69.6, 86.8, 75.2
    ),
    "Lim et al. 2013, table 1, set 5": _make_three_test_analysis(
        "IgM_ICT", "ELISA", 52.6, 70.5, 80.8, 58.2, 81.7, 90.6
    ),
    "Lim et al. 2013, table 1, set 6": _make_three_test_analysis(
        "IgG_ICT", "ELISA", 57.2, 64.9, 87.4, 66.6, 81.6, 98.3
    ),
    "Limmathurotsakul et al. 2010, table 2, model 0": _make_five_test_analysis(
        _INDEPENDENCE, 61.0, [60.9, 73.0, 80.4, 91.1, 77.1], [87.7, 65.5, 77.5, 99.4]
    ),
    "Limmathurotsakul et al. 2010, table 2, final model": _make_five_test_analysis(
        {}, 61.6, [60.2, 69.9, 77.5, 88.0, 75.6], [83.9, 62.0, 74.1, 97.9]
    ),
    "Dufour and Arango Sabogal, independence": PublishedAnalysis(
        load_example("pregnancy"), {"all": 55.4}, {"US": (92.3, 97.0), "PAG": (99.3, 97.9)}, 0.5
    ),
    "Dufour and Arango Sabogal, covariances": PublishedAnalysis(
        load_example("pregnancy") | _COVARIANCES, {"all": 55.5}, {"US": (90.6, 95.1), "PAG": (95.2, 92.4)}, 1.0
    ),
}


def compare_medians(published: PublishedAnalysis, backend: str) -> dict[str, tuple[float, float]]:
    """Return the published and the computed median, by parameter."""
    request = load_job(published.job | {"sampler": {"backend": backend, "seed": 1}}).request
    estimates = run_analysis(request, ignore_progress).result["estimates"]
    pairs = {f"prevalence[{k}]": (value, estimates["prevalence"][k]) for k, value in published.prevalence.items()}
    for test, values in published.accuracy.items():
        for kind, value in zip(("sensitivity", "specificity"), values, strict=True):
            if value is not None:
                pairs[f"{kind}[{test}]"] = value, estimates["tests"][test][kind]
    return {name: (value, 100 * summary["median"]) for name, (value, summary) in pairs.items()}


def _make_row(source: str, backend: str) -> list[object]:
    medians = compare_medians(PUBLISHED_ANALYSES[source], backend)
    differences = {parameter: abs(expected - actual) for parameter, (expected, actual) in medians.items()}
    parameter = max(differences, key=differences.__getitem__)
    expected, actual = medians[parameter]
    return [source, len(medians), f"{fmean(differences.values()):.1f}", f"`{parameter}`", expected, f"{actual:.1f}"]


@click.command(help=__doc__)
@click.option("--backend", default="cmdstan", show_default=True)
def main(backend: str) -> None:
    print_table(
        ["source", "estimates", "mean difference", "largest difference", "published", "goldless"],
        (_make_row(source, backend) for source in PUBLISHED_ANALYSES),
    )


if __name__ == "__main__":
    main()
