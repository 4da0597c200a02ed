"""`goldless run`: one job, with no server."""

import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import IntEnum
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import click

if TYPE_CHECKING:
    from goldless.jobs.serialization import SerializedOutcome
    from goldless.schemas.job import Job

_OUTPUT_PATH = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


class ExitCode(IntEnum):
    FAILED = 1
    INVALID_INPUT = 2
    """The same as click's code for a usage error."""
    UNUSABLE = 3


@click.command("run", short_help="Run one job, with no server.")
@click.argument("input_file", metavar="[JOB.json|RESULTS]", type=click.File("rb"), required=False)
@click.option(
    "--file", "data_file", type=click.File("rb"), help="Read the test results from CSV, Excel, HL7 v2 or FHIR."
)
@click.option("--layout", "layout_file", type=click.File("rb"), help="A JSON file with the layout of the results.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON, instead of tables.")
@click.option("--estimates", type=_OUTPUT_PATH, help="Write the estimates to this CSV file, one in each row.")
@click.option("--draws", type=_OUTPUT_PATH, help="Write the posterior draws to this CSV file.")
@click.option(
    "--draws-format",
    type=click.Choice(["plain", "posterior"]),
    help="With `posterior`, the draws have the columns .chain, .iteration and .draw, for R.",
)
@click.option("--report", type=_OUTPUT_PATH, help="Write the report to this HTML file.")
@click.option("--reference", metavar="TEST", help="The test that the report treats as a perfect reference.")
@click.option("--unreliable", is_flag=True, help="Show and write the estimates and draws of an unusable result too.")
def run_job(
    input_file: BinaryIO | None,
    data_file: BinaryIO | None,
    layout_file: BinaryIO | None,
    as_json: bool,
    estimates: Path | None,
    draws: Path | None,
    draws_format: str | None,
    report: Path | None,
    reference: str | None,
    unreliable: bool,
) -> None:
    """Run one job, with no server. Give a job, a file of results, or a job and --file. - is standard input.

    Exits with 0 for a usable result, 1 if the job failed, 2 for invalid input and 3 if the result is not usable.
    """
    if not (input_file or data_file):
        raise click.UsageError("Give a job, or a file of results. `goldless examples` lists some jobs.")
    if draws_format and not draws:
        raise click.UsageError("--draws-format requires --draws.")
    if reference is not None and not report:
        raise click.UsageError("--reference requires --report.")
    options = {"--estimates": estimates, "--draws": draws, "--report": report}
    outputs = [(option, path) for option, path in options.items() if path]
    for (first_option, first_path), (second_option, second_path) in combinations(outputs, 2):
        if first_path.resolve() == second_path.resolve():
            raise click.UsageError(f"{first_option} and {second_option} name the same file: give two different paths.")
    for option, path in outputs:
        _check_output_path(option, path, [input_file, data_file, layout_file])
    # The matrices are too small to gain from BLAS threads. BLAS reads these variables when NumPy is imported.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1"))

    import orjson

    from goldless.analyses.registry import ANALYSES
    from goldless.cli.inputs import InvalidJobError, read_job
    from goldless.cli.results import print_result

    try:
        job = read_job(input_file, data_file, layout_file)
    except InvalidJobError as error:
        _exit_with_error(ExitCode.INVALID_INPUT, str(error))
    if draws and not ANALYSES[job.analysis].has_draws:
        raise click.UsageError(f"A {job.analysis} analysis has no draws: omit --draws.")
    if reference is not None:
        _check_reference(job, reference)
    outcome = _execute_or_exit(job)
    result = orjson.loads(outcome.result)
    if as_json:
        click.echo(orjson.dumps(result, option=orjson.OPT_INDENT_2))
    else:
        print_result(job.document, result, unreliable)
    if estimates:
        _write_estimates(job, outcome, estimates, unreliable)
    if draws:
        _write_draws(outcome, draws, draws_format or "plain", unreliable)
    if report:
        _write_report(job, outcome, report, reference, unreliable)
    if not outcome.usable:
        _exit_with_error(ExitCode.UNUSABLE, "The result is not usable: see its verdict.")


def _exit_with_error(code: ExitCode, message: str) -> NoReturn:
    click.echo(message, err=True)
    sys.exit(code)


def _check_output_path(option: str, path: Path, inputs: list[BinaryIO | None]) -> None:
    """Reject, before the job runs, a path that is not writable or that is one of the input files."""
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise click.BadParameter(f"the directory {path.parent} is missing or not writable.", param_hint=option)
    if path.exists() and any(os.path.samestat(path.stat(), os.fstat(file.fileno())) for file in inputs if file):
        raise click.BadParameter("writing it would overwrite an input file.", param_hint=option)


def _check_reference(job: Job, reference: str) -> None:
    from goldless.analyses.registry import ANALYSES
    from goldless.schemas.errors import format_unknown_name

    if not ANALYSES[job.analysis].has_draws:
        raise click.UsageError(f"The report of a {job.analysis} analysis has no reference test: omit --reference.")
    if reference not in (tests := job.tests):
        raise click.BadParameter(format_unknown_name("test", reference, tests), param_hint="--reference")


def _execute_or_exit(job: Job) -> SerializedOutcome:
    from goldless.cli.execution import execute_job
    from goldless.errors import AnalysisError

    try:
        return execute_job(job)
    except AnalysisError as error:
        _exit_with_error(ExitCode.FAILED, f"The job failed. {error}")


def _write_file(path: Path, chunks: Iterable[bytes]) -> None:
    try:
        with path.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        _exit_with_error(ExitCode.FAILED, f"{path} could not be written: {error.strerror}.")


def _write_estimates(job: Job, outcome: SerializedOutcome, path: Path, unreliable: bool) -> None:
    import orjson

    from goldless.analyses.registry import ANALYSES
    from goldless.presentation.estimate_table import format_estimates_csv, tabulate_estimates
    from goldless.results.serialization import load_result

    if outcome.usable or unreliable:
        result = load_result(ANALYSES[job.analysis].result_type, orjson.loads(outcome.result))
        _write_file(path, [format_estimates_csv(tabulate_estimates(result, unreliable=unreliable))])
    else:
        click.echo(f"{path} was not written: the estimates of an unusable result need --unreliable.", err=True)


def _write_draws(outcome: SerializedOutcome, path: Path, draws_format: str, unreliable: bool) -> None:
    import orjson

    from goldless.jobs.draws_csv import stream_draws_csv

    if outcome.draw_names is None:
        click.echo(f"{path} was not written: no model gave usable draws.", err=True)
    elif not (outcome.usable or unreliable):
        click.echo(f"{path} was not written: the draws of an unusable result need --unreliable.", err=True)
    else:
        _write_file(path, stream_draws_csv(orjson.loads(outcome.draw_names), outcome.chains, draws_format))


def _write_report(job: Job, outcome: SerializedOutcome, path: Path, reference: str | None, unreliable: bool) -> None:
    import orjson

    from goldless.jobs.serialization import deserialize_draws
    from goldless.web.report import Choices, render_report

    draws = deserialize_draws(orjson.loads(outcome.draw_names), outcome.chains) if outcome.draw_names else None
    choices, today = Choices(reference, unreliable=unreliable), datetime.now(UTC).date()
    html = render_report(job.document, orjson.loads(outcome.result), draws, choices, finished_on=today)
    _write_file(path, [html.encode()])
