"""Measure the time that the checks and summaries add to a job: python -m benchmarks.checking."""

import json
from statistics import median

import click
from threadpoolctl import threadpool_limits

from benchmarks.workloads import make_held_out_workloads, make_tuning_workloads
from goldless.analyses.fit.run import run_fit
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job
from goldless.study.requests import FitRequest


@click.command(help=__doc__)
@click.option("--backend", default="cmdstan", show_default=True)
@click.option("--repeats", default=5, show_default=True)
@click.option("--large", is_flag=True, help="Add up to 20 tests and 1,000 populations.")
def main(backend: str, repeats: int, large: bool) -> None:
    threadpool_limits(1)
    print("| job | sampling, ms | checking, ms | added | result, kB |\n| --- | --- | --- | --- | --- |")
    for name, job in (make_tuning_workloads() | (make_held_out_workloads() if large else {})).items():
        results = []
        for seed in range(repeats):
            request = load_job(job | {"sampler": {"backend": backend, "seed": seed}}).request
            assert isinstance(request, FitRequest)
            results.append(dump_result(run_fit(request).result))
        sampling, checking = (
            1000 * median(result["timings"][key] for result in results)
            for key in ("sampling_seconds", "checking_seconds")
        )
        kilobytes = len(json.dumps(results[0])) / 1000
        print(
            f"| {name} | {sampling:,.0f} | {checking:,.0f} | {checking / sampling:.0%} | {kilobytes:,.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
