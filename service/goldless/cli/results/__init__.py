"""Prints a result as tables, with the verdict first."""

import sys
from collections.abc import Mapping
from typing import Any

from rich.console import Console

from goldless.analyses.registry import ANALYSES
from goldless.cli.results.classical import render_classical
from goldless.cli.results.compare import render_comparison
from goldless.cli.results.fit import render_fit
from goldless.cli.results.plan import render_plan
from goldless.cli.results.tables import Renderables, format_heading, format_verdict
from goldless.presentation.ledger import describe_reading
from goldless.presentation.stored_job import StoredJob
from goldless.results.classical import ClassicalResult
from goldless.results.compare import CompareResult
from goldless.results.fit import FitResult
from goldless.results.plan import PlanResult
from goldless.results.serialization import load_result

_NON_TTY_WIDTH = 120


def print_result(document: Mapping[str, Any], stored_result: Mapping[str, Any], unreliable: bool) -> None:
    job = StoredJob(document)
    result = load_result(ANALYSES[job.analysis].result_type, stored_result)
    # Names are user input, so `[bold]` and `:smile:` must not be interpreted as markup.
    width = None if sys.stdout.isatty() else _NON_TTY_WIDTH
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    console.print(format_verdict(result.verdict, job.acknowledged))
    for renderable in (*_render_analysis(job, result, unreliable), *_render_reading(job)):
        console.print()
        console.print(renderable)


def _render_analysis(job: StoredJob, result: object, unreliable: bool) -> Renderables:
    match result:
        case FitResult():
            return render_fit(job, result, unreliable)
        case CompareResult():
            return render_comparison(job, result, unreliable)
        case ClassicalResult():
            return render_classical(result, unreliable)
        case PlanResult():
            return render_plan(result, unreliable)
    raise NotImplementedError(f"The analysis {job.analysis!r} has no tables.")


def _render_reading(job: StoredJob) -> Renderables:
    if sentences := describe_reading(job):
        yield format_heading("How the file was read")
        yield "\n".join(f"- {sentence}" for sentence in sentences)
