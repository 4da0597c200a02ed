"""The report of a study plan: the expected precision at each sample size."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from goldless.formatting import (
    NOT_AVAILABLE,
    format_count,
    format_interval_name,
    format_list,
    format_number,
    format_percent,
)
from goldless.presentation.estimates import format_parameter_title, iterate_parameters
from goldless.presentation.stored_job import StoredJob
from goldless.results.plan import PlannedParameter, PlannedSize, PlanResult
from goldless.results.resolved import ResolvedEffect
from goldless.web.plots.curves import plot_interval_widths
from goldless.web.report.blocks import Block, DefinitionList, Plot, Report, Row, Section, Table, mark_unreliable
from goldless.web.report.cells import format_percentage, format_points
from goldless.web.report.descriptions import (
    describe_model,
    describe_prior,
    describe_shared_prior,
    format_full_list,
    format_given_percent,
    format_normal,
    index_priors,
)
from goldless.web.report.effect_descriptions import describe_effects, describe_target
from goldless.web.report.findings import get_finding_title, replace_api_names
from goldless.web.report.methods import build_methods_section, describe_priors
from goldless.web.report.model import list_mechanism_entries, list_model_entries
from goldless.web.report.parameter_titles import format_parameter_name

_MAX_VALUES_IN_METHODS = 16
_SIZE_HEADING = "Subjects per population"


def build_plan_report(job: StoredJob, result: PlanResult) -> Report:
    first = result.sizes[0]
    design = f"{format_count(len(first.tests), 'test')} in {format_count(len(first.prevalence), 'population')}"
    widths = mark_unreliable(_build_width_blocks(result), "The widths", unless=result.verdict.usable)
    sections = [
        Section("sizes", "What each size would give", [_build_usability_table(result), *widths]),
        Section("model", "Assumptions", list(_build_assumption_blocks(job, result))),
        build_methods_section(job, result.verdict, _describe_methods(job, result, design), result.provenance),
    ]
    title = "Planning a study without a gold standard"
    subtitle = f"{design}. {format_count(result.simulations, 'simulation')} at each size."
    return Report(title, subtitle, result.verdict, sections, _describe_conclusion(result))


def _index_parameters(size: PlannedSize) -> dict[str, PlannedParameter]:
    return dict(iterate_parameters(size))


def _describe_targets(result: PlanResult) -> str:
    if _index_parameters(result.sizes[0]).keys() == set(result.targets):
        return "every sensitivity, specificity and prevalence"
    return format_list([replace_api_names(name, [name]) for name in result.targets])


def _describe_conclusion(result: PlanResult) -> str:
    if result.size_needed is None or result.target_width is None:
        largest = result.sizes[-1]
        usable = f"At the largest size, {format_percent(largest.usable_share, 0)} of the simulated studies were usable."
        return usable if result.target_width is None else f"The plan recommends none of the simulated sizes. {usable}"
    needed = next(size for size in result.sizes if size.size == result.size_needed)
    total = needed.subjects
    scope = f" in each population ({total:,} in all)" if total != result.size_needed else ""
    return (
        f"Of the simulated sizes, the smallest that is enough is {format_count(result.size_needed, 'subject')}{scope}: "
        f"it typically gives {format_interval_name(result.level)}s no wider than {100 * result.target_width:g} "
        f"percentage points for {_describe_targets(result)}. At that size, "
        f"{format_percent(needed.usable_share, 0)} of the simulated studies were usable."
    )


def _build_usability_table(result: PlanResult) -> Table:
    rows: list[Row] = []
    for size in result.sizes:
        errors = "; ".join(f"{get_finding_title(code)} ({format_percent(p, 0)})" for code, p in size.errors.items())
        usable = format_percentage(size.usable_share, 0)
        rows.append([f"{size.size:,}", errors or NOT_AVAILABLE, f"{size.subjects:,}", usable])
    columns = (_SIZE_HEADING, "Why studies failed", "Subjects in all", "Usable studies, %")
    return Table("How often a study would be usable", columns, rows, label_count=2)


def _build_width_blocks(result: PlanResult) -> Iterator[Block]:
    sizes, target, interval_name = result.sizes, result.target_width, format_interval_name(result.level)
    if not any(size.usable_share for size in sizes):
        return
    tests, populations = sizes[0].tests, sizes[0].prevalence
    panels = {
        "Sensitivity": {test: np.array([size.tests[test].sensitivity.width for size in sizes]) for test in tests},
        "Specificity": {test: np.array([size.tests[test].specificity.width for size in sizes]) for test in tests},
        "Prevalence": {name: np.array([size.prevalence[name].width for size in sizes]) for name in populations},
    }
    yield Plot(
        "interval-width",
        "Interval width against sample size",
        f"The median full width of the {interval_name} over the usable studies. Halving it takes about four times as "
        "many subjects; where a line levels off, more subjects will not help.",
        partial(plot_interval_widths, [size.size for size in sizes], panels, target),
    )
    if target:
        rows: list[Row] = [
            [f"{size.size:,}", format_points(size.widest), format_percentage(size.target_share, 0)] for size in sizes
        ]
        columns = (_SIZE_HEADING, "Widest median interval, points", "Studies that meet the target, %")
        note = f"The target is {100 * target:g} percentage points, for {_describe_targets(result)}."
        yield Table("Against the target", columns, rows, note)
    by_size = {size.size: _index_parameters(size) for size in sizes}
    rows = [
        [
            format_parameter_title(name) if index == 0 else "",
            f"{size:,}",
            *map(format_points, (planned[name].width, planned[name].width_90, planned[name].bias)),
            format_percentage(planned[name].coverage, 0),
        ]
        for name in by_size[sizes[0].size]
        for index, (size, planned) in enumerate(by_size.items())
    ]
    yield Table(
        "Precision by parameter",
        ("Parameter", _SIZE_HEADING, "Median width", "90th percentile", "Bias", "Coverage, %"),
        rows,
        "Widths and bias are in percentage points. "
        f"Coverage is how often the {interval_name} contained the assumed value.",
    )
    rows = [
        [
            format_parameter_name(name),
            f"{size.size:,}",
            *(format_number(value, 3) for value in (each.assumed, each.width, each.width_90, each.bias)),
            format_percentage(each.coverage, 0),
        ]
        for name in sizes[0].effects or ()
        for size in sizes
        if (each := (size.effects or {}).get(name))
    ]
    if rows:
        headings = ("Parameter", _SIZE_HEADING, "Assumed", "Median width", "90th percentile", "Bias", "Coverage, %")
        note = "On each parameter's own scale, where a target of 10 points is a width of 0.1."
        yield Table("Precision of the effects", headings, rows, note)


def _describe_assumed_effect(entry: Mapping[str, Any]) -> str:
    target = describe_target(ResolvedEffect(entry["on"], entry.get("test")))
    if "odds_ratio" in entry:
        return f"{target} had an odds ratio of {entry['odds_ratio']:g} per unit of {entry['covariate']}"
    if "sd" in entry:
        return f"{target} varied between populations with an SD of {entry['sd']:g} on the logit scale"
    if "values" in entry:
        values = [f"{format_given_percent(value)} in {name}" for name, value in entry["values"].items()]
        return f"{target} was {format_list(values, limit=_MAX_VALUES_IN_METHODS)}"
    ratios = format_full_list([f"{ratio:g} for {level}" for level, ratio in entry["odds_ratios"].items()])
    return f"{target} had odds ratios by {entry['covariate']} of {ratios}"


def _describe_assumed_effects(job: StoredJob) -> Iterator[str]:
    assumed = job.document["assume"]
    for name, entry in assumed.get("covariates", {}).items():
        levels = [f"{level} ({format_given_percent(fraction)})" for level, fraction in entry.get("levels", {}).items()]
        distribution = (
            f"with the levels {format_full_list(levels)}" if levels else f"as {format_normal(*entry['normal'])}"
        )
        yield f"The covariate {name} was simulated {distribution}."
    yield from (f"In the simulations, {_describe_assumed_effect(entry)}." for entry in assumed.get("effects", ()))
    if (probability := assumed.get("herd_prevalence")) is not None:
        yield f"Each simulated population was infected with probability {format_given_percent(probability)}."
    if assumed.get("effects") or probability is not None:
        yield "An assumed value that varies is given as the mean of its true values over the simulated studies."


def _describe_assumed_dependence(job: StoredJob) -> Iterator[str]:
    for term in job.assumed_dependence:
        values = ", ".join(f"{label} {value:g}" for label, value in term.values.items())
        classes = "both classes" if term.class_name == "both" else f"the {term.class_name}"
        yield f"{format_full_list(term.tests)} in {classes} ({values})"


def _build_assumption_blocks(job: StoredJob, result: PlanResult) -> Iterator[Block]:
    yield DefinitionList(
        [
            *(("Assumed dependence", f"{text}.") for text in _describe_assumed_dependence(job)),
            *(("Assumed effects", text) for text in _describe_assumed_effects(job)),
            *((f"Fitted {name.lower()}", text) for name, text in list_model_entries(result.model, result.priors)),
            *(("Fitted effects", text) for text in describe_effects(result.effects)),
            *list_mechanism_entries(job),
        ]
    )
    priors = {name: describe_prior(prior) for name, prior in index_priors(result.priors).items()}
    rows: list[Row] = [
        [
            format_parameter_title(name),
            priors.get(name) or describe_shared_prior(result.priors),
            f"{100 * planned.assumed:g}",
        ]
        for name, planned in _index_parameters(result.sizes[0]).items()
    ]
    note = "The plan holds only if these values are about right."
    yield Table("Assumed values and priors", ("Parameter", "Prior", "Assumed, %"), rows, note, 2)


def _describe_methods(job: StoredJob, result: PlanResult, design: str) -> Iterator[str]:
    sizes, first = format_full_list([f"{size.size:,}" for size in result.sizes]), result.sizes[0]
    yield (
        f"The sample size for a study of {design} was explored by simulation, with "
        f"{format_count(result.simulations, 'replicate')} at {sizes} subjects per population."
    )
    if len(_index_parameters(first)) <= _MAX_VALUES_IN_METHODS:
        accuracies = "; ".join(
            f"{100 * test.sensitivity.assumed:g}% and {100 * test.specificity.assumed:g}% for {name}"
            for name, test in first.tests.items()
        )
        prevalences = format_full_list([f"{100 * planned.assumed:g}%" for planned in first.prevalence.values()])
        yield f"The assumed sensitivity and specificity were {accuracies}, at a prevalence of {prevalences}."
    if dependence := list(_describe_assumed_dependence(job)):
        yield f"The data were simulated with dependence between {'; '.join(dependence)}."
    yield from _describe_assumed_effects(job)
    yield "Each replicate was analysed with a Bayesian latent class model."
    yield describe_model(result.model)
    yield from describe_priors(result.priors, result.model)
    yield from describe_effects(result.effects)
    yield _describe_conclusion(result)
