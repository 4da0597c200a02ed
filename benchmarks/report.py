"""Measures the CPU time of a report, in a new process and in a warm one: python -m benchmarks.report."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

import click
from threadpoolctl import threadpool_limits

from benchmarks.workloads import make_held_out_workloads
from goldless.analyses.dispatch import run_analysis
from goldless.analyses.outcome import Outcome
from goldless.examples import list_examples, load_example
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job


def _time_reports(document: dict[str, Any], outcome: Outcome, repeat_count: int) -> tuple[list[float], int]:
    """The first call's time includes importing matplotlib, as it does in a server."""
    threadpool_limits(1)
    seconds = []
    for _ in range(1 + repeat_count):
        start_time = time.process_time()
        from goldless.web.report import render_report

        report = render_report(document, outcome.result, outcome.draws)
        seconds.append(time.process_time() - start_time)
    return seconds, len(report.encode())


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True)
@click.option("--large", is_flag=True, help="Add 20 tests and 1,000 populations.")
def main(repeats: int, large: bool) -> None:
    threadpool_limits(1)
    documents = {name: load_example(name) for name in list_examples()}
    if large:
        documents |= {name: make_held_out_workloads()[name] for name in ("20-tests", "1000-herds-pooled")}
    print("| job | first report, CPU s | later reports, CPU s | size, kB |\n| --- | --- | --- | --- |")
    for name, document in documents.items():
        job = load_job(document if name == "classical" else document | {"sampler": {"backend": "numpy", "seed": 1}})
        outcome = run_analysis(job.request, ignore_progress)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            (first, *later), size = executor.submit(_time_reports, job.document, outcome, repeats).result()
        print(f"| {name} | {first:.2f} | {median(later):.2f} | {size / 1000:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
