"""Builds the report of a stored result, and renders it as HTML or SVG."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from goldless.analyses.outcome import DrawTable
from goldless.analyses.registry import ANALYSES
from goldless.formatting import format_list
from goldless.presentation.stored_job import StoredJob
from goldless.results.classical import ClassicalResult
from goldless.results.compare import CompareResult
from goldless.results.fit import FitResult
from goldless.results.plan import PlanResult
from goldless.results.reference_bias import ReferenceBiasAnswer
from goldless.results.serialization import load_result
from goldless.web.plots.labels import isolate_runs
from goldless.web.report.assumed_bias import build_assumed_bias_report
from goldless.web.report.blocks import MAX_TABLE_ROWS, Report
from goldless.web.report.choices import FIT_CHOICES, ChoiceError, Choices
from goldless.web.report.classical import build_classical_report
from goldless.web.report.compare import build_compare_report
from goldless.web.report.findings import get_finding_title, replace_api_names
from goldless.web.report.fit import build_fit_report
from goldless.web.report.fit_context import FitContext
from goldless.web.report.plan import build_plan_report

type Json = Mapping[str, Any]

_DEFAULT_CHOICES = Choices()
_MINUS = re.compile(r"(?<!\w)-(?=\d)")


class NoSuchPlotError(LookupError):
    pass


class WithheldError(Exception):
    """The plot shows the estimates of an unusable result."""


def _isolate_output(value: object) -> object:
    """Keep a name in any text of the report from reordering its neighbours. Markup has been processed already."""
    return isolate_runs(value) if type(value) is str else value


@cache
def _load_template() -> Template:
    environment = Environment(
        loader=PackageLoader("goldless.web", "templates/report"),
        autoescape=True,
        finalize=_isolate_output,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["max_table_rows"] = MAX_TABLE_ROWS
    environment.filters.update(
        format_list=format_list,
        finding_title=get_finding_title,
        replace_api_names=replace_api_names,
        type_name=lambda block: type(block).__name__,
        typeset_minus=lambda text: _MINUS.sub("\N{MINUS SIGN}", text),
    )
    return environment.get_template("report.html")


def _build_report(job: StoredJob, stored_result: Json, draws: DrawTable | None, choices: Choices) -> Report:
    result = load_result(ANALYSES[job.analysis].result_type, stored_result)
    for choice in () if isinstance(result, FitResult | CompareResult) else FIT_CHOICES:
        if getattr(choices, choice) is not None:
            raise ChoiceError(choice, f"`{choice}` does not apply to the report of a {job.analysis} analysis: omit it.")
    match result:
        case FitResult():
            return build_fit_report(FitContext(job, result, draws, choices))
        case CompareResult():
            return build_compare_report(job, result, draws, choices)
        case ClassicalResult():
            return build_classical_report(job, result)
        case PlanResult():
            return build_plan_report(job, result)
    raise NotImplementedError(f"The analysis {job.analysis!r} has no report.")


def render_report(
    document: Json,
    result: Json,
    draws: DrawTable | None,
    choices: Choices = _DEFAULT_CHOICES,
    *,
    job_id: str | None = None,
    finished_on: date | None = None,
) -> str:
    """Return the HTML report of a `Job.document` and its result. Plots that need `draws` are omitted without them."""
    job = StoredJob(document)
    return _load_template().render(
        report=_build_report(job, result, draws, choices),
        show_unreliable=choices.unreliable,
        client_reference=job.client_reference,
        acknowledged=job.acknowledged,
        job_id=job_id,
        finished_on=finished_on,
    )


def render_bias_report(answer: ReferenceBiasAnswer, computed_on: date | None = None) -> str:
    """Return the HTML report of the bias of a reference standard."""
    return _load_template().render(
        report=build_assumed_bias_report(answer), client_reference=None, job_id=None, finished_on=computed_on
    )


def list_plots(document: Json, result: Json, draws: DrawTable | None) -> tuple[str, ...]:
    """Return the names of the report's plots, in its order."""
    report = _build_report(StoredJob(document), result, draws, _DEFAULT_CHOICES)
    return tuple(dict.fromkeys(plot.name for plot, _ in report.iterate_plots()))


def render_plot(
    document: Json, result: Json, draws: DrawTable | None, name: str, choices: Choices = _DEFAULT_CHOICES
) -> str:
    """Return one of the report's plots as SVG."""
    report = _build_report(StoredJob(document), result, draws, choices)
    plots = {plot.name: (plot, is_unreliable) for plot, is_unreliable in report.iterate_plots()}
    if name not in plots:
        raise NoSuchPlotError(f"This job has no such plot. It has: {', '.join(plots) or 'none'}.")
    plot, is_unreliable = plots[name]
    if is_unreliable and not choices.unreliable:
        raise WithheldError("This plot shows estimates that are not usable: read the result's verdict.")
    return plot.render_svg()
