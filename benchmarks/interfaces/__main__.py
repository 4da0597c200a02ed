"""Time every analysis, model, backend, file format and download, over HTTP and at the command line.

With KEYWORDS, run only the cases whose names contain one of them.
"""

import json
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import click

from benchmarks.interfaces.cases import SCALING_PAIRS, Case, list_cases, make_study_job
from benchmarks.interfaces.measurement import Measurement, measure_call, measure_command
from benchmarks.tables import print_table
from harness.server import Response, Server

_STORED_JOB_COUNTS = (10_000, 100_000)
_ACCURACY = {"sensitivity": 0.8, "specificity": 0.95}
_BIAS = {"prevalence": 0.2, "components": [_ACCURACY] * 3, "rule": "majority", "test": _ACCURACY}


def _require_ok(response: Response) -> Response:
    if response.status != 200:
        raise RuntimeError(response.text)
    return response


def _format_cells(*measurements: Measurement) -> list[str]:
    return [
        text for measurement in measurements for text in (f"{measurement.seconds:.2f}", f"{measurement.megabytes:.0f}")
    ]


def _time_case(server: Server, case: Case, directory: Path) -> tuple[Measurement, Measurement, list[str] | None]:
    """Return the measurements over HTTP and at the command line, and the table row of the downloads."""
    (directory / "job.json").write_text(json.dumps(case.job))
    command: list[str | Path] = ["run", directory / "job.json"]
    submit = partial(server.post, "/v1/jobs", case.job, wait=300)
    if case.file:
        (directory / "results").write_bytes(content := case.file())
        command += ["--file", directory / "results"]
        submit = partial(server.upload, "/v1/jobs", content, job=case.job, wait=300)
    responses: list[Response] = []
    over_http = measure_call(server.process, lambda: responses.append(_require_ok(submit())))
    if not (job := responses[0].json)["usable"]:
        raise RuntimeError(f"{case.name} was not usable: {job['error'] or job['result']['verdict']}")
    at_command_line = measure_command(*command)
    if not case.downloads:
        return over_http, at_command_line, None

    def measure_download(part: str) -> Measurement:
        return measure_call(server.process, lambda: _require_ok(server.get(f"/v1/jobs/{job['id']}/{part}")))

    has_draws = job["analysis"] in ("fit", "compare")
    command += ["--report", directory / "report.html", *(["--draws", directory / "draws.csv"] if has_draws else [])]
    draws = _format_cells(measure_download("draws")) if has_draws else ["", ""]
    return (
        over_http,
        at_command_line,
        [*_format_cells(measure_download("report")), *draws, *_format_cells(measure_command(*command))],
    )


def _print_cases(server: Server, cases: list[Case], directory: Path) -> None:
    measurements_by_case = {}
    for case in cases:
        click.echo(f"timing {case.name}", err=True)
        measurements_by_case[case.name] = _time_case(server, case, directory)
    print_table(
        ["job", "HTTP, s", "MB", "`goldless run`, s", "MB"],
        ([name, *_format_cells(over_http, command)] for name, (over_http, command, _) in measurements_by_case.items()),
    )
    print_table(
        ["job", "report over HTTP, s", "MB", "draws over HTTP, s", "MB", "`goldless run` with both, s", "MB"],
        ([name, *downloads] for name, (_, _, downloads) in measurements_by_case.items() if downloads),
    )

    def format_time_ratio(backend: str, baseline: str, scaled: str) -> str:
        pair = [measurements_by_case.get(f"{backend}: {name}") for name in (baseline, scaled)]
        return f"{pair[1][0].seconds / pair[0][0].seconds:.1f}x" if all(pair) else ""

    print_table(
        ["ten times the", "cmdstan, over HTTP", "numpy"],
        (
            [dimension, format_time_ratio("cmdstan", *names), format_time_ratio("numpy", *names)]
            for dimension, names in SCALING_PAIRS.items()
        ),
    )


def _insert_job_copies(server: Server, total: int) -> None:
    with closing(sqlite3.connect(server.data_dir / "jobs.sqlite", timeout=30)) as database, database:
        columns = [name for _, name, *_ in database.execute("PRAGMA table_info(jobs)")]
        expressions = {"id": "hex(randomblob(16))", "created_at": "created_at - n"}
        database.execute(
            "WITH RECURSIVE counter(n) AS (SELECT count(*) FROM jobs UNION ALL SELECT n + 1 FROM counter WHERE n < ?) "
            f"INSERT INTO jobs SELECT {', '.join(expressions.get(name, name) for name in columns)} "
            "FROM counter, (SELECT * FROM jobs LIMIT 1)",
            [total - 1],
        )


def _print_calls(server: Server) -> None:
    job = make_study_job() | {"sampler": {"backend": "numpy", "seed": 1}}
    job_id = server.run_job(job)["id"]
    calls: dict[str, Callable[[], Response]] = {
        "a small `numpy` job": partial(server.post, "/v1/jobs", job, wait=60),
        "fetch its result": partial(server.get, f"/v1/jobs/{job_id}"),
        "one of its plots": partial(server.get, f"/v1/jobs/{job_id}/plots/accuracy.svg"),
        "list jobs": partial(server.get, "/v1/jobs"),
        "find a job by reference": partial(server.get, "/v1/jobs?client_reference=none"),
        "`/metrics`": partial(server.get, "/metrics"),
        "`/v1/checks`": partial(server.post, "/v1/checks", job),
        "`/v1/priors`": partial(server.post, "/v1/priors", {"mode": 0.85, "above": 0.7, "confidence": 0.9}),
        "`/v1/reference-bias`": partial(server.post, "/v1/reference-bias", _BIAS),
    }

    def time_call_milliseconds(call: Callable[[], Response]) -> float:
        started_at = time.perf_counter()
        _require_ok(call())
        return 1000 * (time.perf_counter() - started_at)

    columns = []
    for total in _STORED_JOB_COUNTS:
        _insert_job_copies(server, total)
        columns.append([f"{median(time_call_milliseconds(call) for _ in range(9)):.0f}" for call in calls.values()])
    print_table(
        ["call", *(f"ms, {total:,} jobs stored" for total in _STORED_JOB_COUNTS)], zip(calls, *columns, strict=True)
    )


@click.command(help=__doc__)
@click.argument("keywords", nargs=-1)
def main(keywords: tuple[str, ...]) -> None:
    cases = [case for case in list_cases() if not keywords or any(keyword in case.name for keyword in keywords)]
    with tempfile.TemporaryDirectory() as directory, Server(directory) as server:
        server.run_job(make_study_job())
        _print_cases(server, cases, Path(directory))
        _print_calls(server)
    click.echo(f"\n`goldless --help`: {median(measure_command('--help').seconds for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
