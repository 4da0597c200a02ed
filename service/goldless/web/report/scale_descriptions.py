"""Sentences and labels for ordinal and continuous tests."""

from collections.abc import Iterator, Mapping
from typing import Any

from goldless.data.dataset import Dataset
from goldless.data.patterns import MISSING
from goldless.data.scales import ContinuousScale, Level, OrdinalScale, Scale
from goldless.formatting import format_count
from goldless.models.priors import BINORMAL_SD_PRIOR, NORMAL_SD_PRIOR
from goldless.models.priors.location_scale import HEALTHY_LOG_SD_SCALE, HEALTHY_MEAN_SCALE
from goldless.presentation.stored_job import StoredJob
from goldless.results.estimates import Estimates
from goldless.study.requests import CutoffCriterion
from goldless.web.report.descriptions import (
    RESULT_SYMBOLS,
    format_full_list,
    format_given_percent,
    format_label,
    format_normal,
)

# By direction: the relations to a bin's lower and upper edges. A value on an edge is on its positive side.
_RELATIONS = {"higher": {"above": "\u2265", "below": "<"}, "lower": {"above": ">", "below": "\u2264"}}


def list_graded_tests(dataset: Dataset) -> list[str]:
    return [dataset.tests[test] for test in dataset.graded_tests]


def format_cutoff(scale: Scale, cutoff: Level) -> str:
    """Return the results that count as positive, such as "≤ 35"."""
    relation = _RELATIONS[scale.direction]["above" if scale.direction == "higher" else "below"]
    return f"{relation} {format_label(cutoff)}"


def format_result(scale: Scale | None, code: int) -> str:
    if scale is None or code == MISSING:
        return RESULT_SYMBOLS[code]
    if isinstance(scale, OrdinalScale):
        return format_label(scale.levels[code])
    edges = scale.label(code) or {}
    return ", ".join(f"{_RELATIONS[scale.direction][side]}{format_label(edge)}" for side, edge in edges.items())


def count_censored(dataset: Dataset, test: int) -> int:
    """Return the number of the test's results that span several bins."""
    return int(dataset.pattern_counts @ (dataset.patterns[:, test] >= dataset.level_counts[test]))


def _describe_scale(name: str, scale: Scale) -> str:
    if scale.level_count == 2:
        return f"{name} was analysed as binary, positive at {format_cutoff(scale, scale.threshold_cutoffs[0])}."
    if isinstance(scale, ContinuousScale):
        return (
            f"{name} was analysed as continuous, in {scale.level_count} bins, with {scale.direction} values "
            "suggesting disease."
        )
    levels = format_full_list([format_label(level) for level in scale.levels])
    return f"{name} was analysed as ordinal, with the levels {levels}, from the most negative."


def describe_scales(dataset: Dataset) -> Iterator[str]:
    yield from (_describe_scale(name, scale) for name, scale in dataset.scales.items())
    binormal, normal = (
        format_full_list([name for name in list_graded_tests(dataset) if dataset.scales[name].distribution == kind])
        for kind in ("binormal", "normal")
    )
    if binormal:
        prior = format_normal(BINORMAL_SD_PRIOR.location, BINORMAL_SD_PRIOR.scale)
        yield (
            f"Results of {binormal} followed a binormal model, which uses only their order: a latent score was normal "
            f"in each class, with a {prior} prior on the log ratio of the standard deviations, and thresholds whose "
            "prior was that of sorted draws from the equal mixture of the classes."
        )
    if normal:
        prior = format_normal(NORMAL_SD_PRIOR.location, NORMAL_SD_PRIOR.scale)
        yield (
            f"Values of {normal} were taken to be normal in each class, with a {prior} prior on the log ratio of the "
            f"standard deviations. With m and s the mean and SD of the bins' edges, the prior was Normal(m, SD "
            f"{HEALTHY_MEAN_SCALE:g} s) for the healthy mean and Normal(log s, SD {HEALTHY_LOG_SD_SCALE:g}) for the "
            "log of the healthy SD."
        )
    if censored_count := sum(count_censored(dataset, test) for test in dataset.graded_tests):
        results = format_count(censored_count, "result")
        yield f"A censored result that spanned several bins ({results}) was treated as their union."


def get_criterion(job: StoredJob, test: str) -> CutoffCriterion:
    entry: Mapping[str, Any] = job.document.get("reporting", {}).get("best_cutoff", {}).get(test, {})
    return CutoffCriterion(**{"name" if key == "criterion" else key: value for key, value in entry.items()})


def describe_criterion(criterion: CutoffCriterion) -> str:
    """Complete the phrase "the cut-off with ..."."""
    if criterion.name == "youden":
        return "the highest expected Youden index"
    if criterion.name == "cost":
        prevalence = criterion.prevalence
        scope = (
            "the study's prevalence" if prevalence is None else f"a prevalence of {format_given_percent(prevalence)}"
        )
        return (
            f"the lowest expected cost at {scope}, where a false negative costs {criterion.false_negative_cost:g} and "
            f"a false positive {criterion.false_positive_cost:g}"
        )
    other = "specificity" if criterion.name == "sensitivity" else "sensitivity"
    return (
        f"the highest expected {other} among those with a probability of at least 50% that the {criterion.name} "
        f"reaches {format_given_percent(criterion.minimum or 0)}"
    )


def describe_reported_cutoffs(job: StoredJob, estimates: Estimates) -> Iterator[str]:
    """Yield how each graded test's reported cut-off was chosen. No sentence quotes one that is an estimate."""
    tests_by_criterion: dict[CutoffCriterion, list[str]] = {}
    for name in list_graded_tests(job.dataset):
        if (scale := job.dataset.scales[name]).cutoffs:
            yield f"{name} is reported at the analyst's cut-off, {format_cutoff(scale, scale.cutoffs[0])}."
        else:
            criterion = get_criterion(job, name) if estimates.tests[name].best_cutoff else CutoffCriterion()
            tests_by_criterion.setdefault(criterion, []).append(name)
    for criterion, names in tests_by_criterion.items():
        verb = "is" if len(names) == 1 else "are each"
        yield f"{format_full_list(names)} {verb} reported at the cut-off with {describe_criterion(criterion)}."
    if tests_by_criterion:
        yield "Accuracy at a cut-off that was chosen from the same data is slightly optimistic."
