"""Compares a real server's throughput with direct calls of the same jobs, and times small jobs under mixed load."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import base64
import json
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import Any

import click
import numpy as np
import psutil

from benchmarks.tables import print_table
from goldless.analyses.dispatch import run_analysis
from goldless.examples import load_example
from goldless.progress import ignore_progress
from goldless.schemas.job import load_job
from goldless.worker.child import warm_up
from harness.jobs import find_samplers, make_long_job, make_small_job
from harness.server import Client, Server, is_running, wait_until
from harness.webhooks import Receiver, run_receiver

Job = dict[str, Any]

_ROUND_COUNT = 5
_SLOW_RECEIVER_COUNT = 20


def make_mixed_jobs(count: int) -> list[Job]:
    """Of every ten: six numpy fits, two cmdstan fits, one fit with dependent tests and one classical analysis."""
    independence = {"model": {"type": "independence"}}
    covariance = {"model": {"type": "fixed_effect", "dependence": [{"tests": ["US", "PAG"], "class": "both"}]}}
    fits = [(name, independence, "numpy") for name in ("hui-walter", "walter-irwig", "pregnancy")] * 2
    fits += [("hui-walter", independence, "cmdstan"), ("pregnancy", independence, "cmdstan")]
    fits += [("pregnancy", covariance, "numpy")]
    jobs = []
    for seed in range(count):
        if seed % 10 == len(fits):
            jobs.append(load_example("classical") | {"bootstrap": {"seed": seed}})
        else:
            name, model, backend = fits[seed % 10]
            jobs.append(load_example(name) | model | {"sampler": {"backend": backend, "seed": seed}})
    return jobs


def _call_directly(job: Job) -> float:
    """Return the CPU seconds, including those of Stan's processes."""
    before = sum(os.times()[:4])
    run_analysis(load_job(job).request, ignore_progress)
    return sum(os.times()[:4]) - before


def _call_over_http(server: Server, job: Job) -> tuple[int, str]:
    response = server.post("/v1/jobs", job, wait=300)
    return response.status, json.loads(response.body).get("status", "")


def _measure_pss_megabytes(server: Server) -> float:
    """Proportional set size, so that pages which the processes share count once."""
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def _measure_overhead_cpu_seconds(server: Server) -> float:
    """Return the CPU seconds of the API and the worker, excluding the children that run jobs."""
    return sum(
        sum(process.cpu_times()[:2])
        for process in (server.get_process("worker"), *server.get_process("api").children())
    )


def _measure_latency(server: Server, job: Job, repeats: int = 30) -> tuple[float, float]:
    """Return the median milliseconds for one job on an idle server, and for the same job called directly."""
    over_http, direct = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        _call_over_http(server, job)
        middle = time.perf_counter()
        _call_directly(job)
        over_http.append(middle - start)
        direct.append(time.perf_counter() - middle)
    return 1000 * statistics.median(over_http), 1000 * statistics.median(direct)


def _measure_recovery(server: Server, job: Job, cores: int) -> list[tuple[str, str]]:
    """Time a small job, a restart and a cancellation while a long job occupies every core."""
    long_jobs = [server.submit_job(make_long_job("cmdstan")) for _ in range(cores)]
    wait_until(lambda: len(find_samplers(server)) >= cores)
    start = time.perf_counter()
    _call_over_http(server, job)
    small_job_seconds = time.perf_counter() - start

    server.kill()
    start = time.perf_counter()
    server.start()
    wait_until(lambda: all(server.get_job(job_id)["attempts"] == 2 for job_id in long_jobs))
    restart_seconds = time.perf_counter() - start

    samplers = wait_until(lambda: len(found := find_samplers(server)) >= cores and found)
    start = time.perf_counter()
    for job_id in long_jobs:
        server.post(f"/v1/jobs/{job_id}/cancel")
    wait_until(lambda: not any(map(is_running, samplers)))
    return [
        ("the same job over HTTP, with a long job on each core", f"{1000 * small_job_seconds:.0f} ms"),
        ("from a restart after `kill -9` of everything, until those jobs run again", f"{restart_seconds:.1f} s"),
        ("from cancelling them, until their samplers have stopped", f"{time.perf_counter() - start:.2f} s"),
    ]


def make_underestimated_job(seed: int) -> Job:
    """Twelve linked tests on 100 subjects: a small table, whose fit takes minutes."""
    rng, tests = random.Random(seed), [f"T{index}" for index in range(12)]
    rates = [0.85 if rng.random() < 0.4 else 0.1 for _ in range(100)]
    return {
        "tests": tests,
        "data": [{"results": {test: int(rng.random() < rate) for test in tests}} for rate in rates],
        "model": {
            "type": "fixed_effect",
            "dependence": [{"tests": list(pair), "class": "both"} for pair in pairwise(tests)],
        },
        "sampler": {"seed": seed},
    }


def _time_small_jobs(client: Client, receiver: Receiver, count: int) -> tuple[float, float]:
    """Return the 95th percentiles, in milliseconds, of the response time and of the time until the webhook."""
    response_seconds, webhook_seconds = [], []
    for seed in range(count):
        path, start = f"/{time.monotonic_ns()}", time.perf_counter()
        response = client.post("/v1/jobs", make_small_job(seed, webhook=receiver.url + path), wait=300)
        response_seconds.append(time.perf_counter() - start)
        assert response.json["status"] == "succeeded", response.text
        wait_until(lambda path=path: any(request[0] == path for request in receiver.requests), interval=0.002)
        webhook_seconds.append(time.perf_counter() - start)
    return tuple(1000 * np.percentile([response_seconds, webhook_seconds], 95, axis=1))


def _measure_mixed_load(small_job_count: int, cores: int) -> list[tuple[str, Any]]:
    """Time one key's small jobs on an idle server, then beside another key's long jobs and slow receivers."""
    secret = base64.b64encode(os.urandom(24)).decode()
    with tempfile.TemporaryDirectory() as directory, run_receiver() as receiver:
        server = Server(directory, workers=cores, drain_seconds=0, webhook_hosts="127.0.0.1", webhook_secret=secret)
        client, heavy_client = server.create_client("small"), server.create_client("heavy")
        with server:
            _time_small_jobs(client, receiver, 3)  # Waits for the fork server, and warms up its children.
            idle = _time_small_jobs(client, receiver, small_job_count)
            for index in range(_SLOW_RECEIVER_COUNT):
                path = f"/{'hang' if index % 2 else 'trickle'}/{index}"
                heavy_client.run_job(make_small_job(webhook=receiver.url + path))
            for seed in range(4 * cores):
                heavy_client.submit_job(make_long_job("cmdstan"))
                heavy_client.submit_job(make_underestimated_job(seed))
            loaded = _time_small_jobs(client, receiver, small_job_count)
            demoted_count = len(server.find_log_entries(message="job demoted"))
    return [
        ("mixed run: small jobs, long jobs, slow receivers", f"{small_job_count}, {8 * cores}, {_SLOW_RECEIVER_COUNT}"),
        ("jobs demoted during the mixed run", demoted_count),
        *(
            (f"95th percentile {name}: idle, mixed, ratio", f"{before:.0f} ms, {after:.0f} ms, {after / before:.1f}")
            for name, before, after in zip(("of a small job", "until its webhook"), idle, loaded, strict=True)
        ),
    ]


def _measure_throughput(count: int, clients: int, cores: int) -> list[tuple[str, Any]]:
    jobs = make_mixed_jobs(count)
    warm_up()
    responses: Counter[tuple[int, str]] = Counter()
    service_seconds = direct_seconds = overhead_cpu = analysis_cpu = 0.0
    pss_samples = []
    with (
        multiprocessing.get_context("fork").Pool(cores) as pool,
        tempfile.TemporaryDirectory() as directory,
        Server(directory, workers=cores) as server,
        ThreadPoolExecutor(clients) as client_pool,
    ):
        server.run_job(jobs[0])  # Waits for the fork server to start.
        # The two measurements alternate, so that a change in the machine's load affects both.
        for round_index in range(_ROUND_COUNT):
            batch = jobs[round_index * count // _ROUND_COUNT : (round_index + 1) * count // _ROUND_COUNT]
            start, overhead_cpu = time.perf_counter(), overhead_cpu - _measure_overhead_cpu_seconds(server)
            responses.update(client_pool.map(lambda job: _call_over_http(server, job), batch))
            service_seconds += time.perf_counter() - start
            overhead_cpu += _measure_overhead_cpu_seconds(server)
            pss_samples.append(_measure_pss_megabytes(server))
            start = time.perf_counter()
            analysis_cpu += sum(pool.map(_call_directly, batch, chunksize=1))
            direct_seconds += time.perf_counter() - start
        succeeded_count = server.get_metric("goldless_jobs_total", status="succeeded") - 1
        http_milliseconds, direct_milliseconds = _measure_latency(server, jobs[0])
        recovery_rows = _measure_recovery(server, jobs[0], cores)
    return [
        ("jobs, clients, cores", f"{count:,}, {clients}, {cores}"),
        ("responses with status succeeded", f"{responses[200, 'succeeded']:,}"),
        ("counted in /metrics", f"{succeeded_count:,.0f}"),
        (
            "5xx responses",
            sum(response_count for (status, _), response_count in responses.items() if status >= 500),
        ),
        ("jobs per second, through the service", f"{count / service_seconds:.1f}"),
        ("jobs per second, called directly", f"{count / direct_seconds:.1f}"),
        ("fraction of direct throughput", f"{direct_seconds / service_seconds:.0%}"),
        ("CPU per job, for the analysis", f"{1000 * analysis_cpu / count:.0f} ms"),
        ("CPU per job, for HTTP, storage and supervision", f"{1000 * overhead_cpu / count:.1f} ms"),
        ("PSS of all processes after each round, MB", ", ".join(f"{size:.0f}" for size in pss_samples)),
        ("one small job on an idle server, over HTTP", f"{http_milliseconds:.0f} ms"),
        ("the same job called directly", f"{direct_milliseconds:.0f} ms"),
        *recovery_rows,
    ]


@click.command(help=__doc__)
@click.option("--jobs", "count", default=250, type=click.IntRange(10 * _ROUND_COUNT), show_default=True)
@click.option("--clients", default=32, show_default=True)
@click.option("--small-jobs", "small_job_count", default=100, type=click.IntRange(2), show_default=True)
@click.option("--only", type=click.Choice(["throughput", "mixed"]), help="Run only this part.")
def main(count: int, clients: int, small_job_count: int, only: str | None) -> None:
    cores, rows = os.process_cpu_count(), []
    if only != "mixed":
        rows += _measure_throughput(count, clients, cores)
    if only != "throughput":
        rows += _measure_mixed_load(small_job_count, cores)
    print_table(["measure", "value"], rows)


if __name__ == "__main__":
    main()
