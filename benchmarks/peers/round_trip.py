"""End-to-end jobs on the numpy backend through a real server: client latency and peak worker memory."""

import tempfile
import time
from dataclasses import dataclass
from statistics import median

from benchmarks.interfaces.measurement import read_peak_megabytes
from benchmarks.workloads import Job
from harness.server import Server

_REPEAT_COUNT = 7


@dataclass(frozen=True)
class RoundTrip:
    seconds: float
    peak_megabytes: float
    """The largest resident set size of any of the worker's processes, shared libraries included."""


def measure_round_trip(job: Job) -> RoundTrip:
    """Start a new server, so that the peak memory is that of `job` alone."""
    with tempfile.TemporaryDirectory() as directory, Server(directory, workers=1) as server:
        latencies = []
        for seed in range(_REPEAT_COUNT):
            start_time = time.perf_counter()
            response = server.post("/v1/jobs", job | {"sampler": {"backend": "numpy", "seed": seed}}, wait=60)
            latencies.append(time.perf_counter() - start_time)
            if response.json["status"] != "succeeded":
                raise RuntimeError(response.text)
        return RoundTrip(median(latencies), read_peak_megabytes(server.get_process("worker")))
