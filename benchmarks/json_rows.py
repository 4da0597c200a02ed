"""Time the parsing and validation of a job with one JSON row for each subject, against `json.loads` alone."""

import argparse
import json
import time
from collections.abc import Callable

import numpy as np

from goldless.schemas.job import load_job
from goldless.schemas.json_parsing import parse_json

DESIGNS = ((2, 2), (5, 1), (5, 1_000), (20, 50))


def make_job_json(subject_count: int, test_count: int, population_count: int) -> bytes:
    rng = np.random.default_rng(1)
    names = [f"test {j}" for j in range(test_count)]
    probability = np.where(rng.random((subject_count, 1)) < 0.3, 0.8, 0.05)
    results = (rng.random((subject_count, test_count)) < probability).astype(int).tolist()
    rows = [
        {"population": f"herd {subject % population_count}", "results": dict(zip(names, row, strict=True))}
        for subject, row in enumerate(results)
    ]
    return json.dumps({"tests": names, "data": rows}).encode()


def measure_cpu_seconds(parse: Callable[[bytes], object], body: bytes) -> float:
    start_time = time.process_time()
    parse(body)
    return time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=100_000)
    subject_count = parser.parse_args().subjects
    print("| tests | populations | `json.loads` | parsed and validated | ratio |\n| --- | --- | --- | --- | --- |")
    for test_count, population_count in DESIGNS:
        body = make_job_json(subject_count, test_count, population_count)
        baseline_seconds = min(measure_cpu_seconds(json.loads, body) for _ in range(3))
        load_seconds = min(measure_cpu_seconds(lambda content: load_job(parse_json(content)), body) for _ in range(3))
        times, ratio = f"{baseline_seconds:.2f} s | {load_seconds:.2f} s", load_seconds / baseline_seconds
        print(f"| {test_count} | {population_count:,} | {times} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
