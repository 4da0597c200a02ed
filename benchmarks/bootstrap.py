"""Time the latent class bootstrap against StepMix's, on the same data and one core.

python -m benchmarks.bootstrap [--resamples N] [--stepmix PYTHON]
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from goldless.analyses.classical.run import run_classical
from goldless.arrays import Floats
from goldless.results.serialization import dump_result
from goldless.schemas.job import load_job

# Subject count, missing fraction, sensitivities and specificities. The first is the ClinicoPath vignette's.
STUDIES = [
    (200, 0.0, [0.9, 0.75, 0.85, 0.7], [0.9, 0.95, 0.85, 0.95]),
    (300, 0.0, [0.8, 0.65, 0.7], [0.85, 0.9, 0.8]),
    (1000, 0.05, [0.9, 0.6, 0.75, 0.8, 0.7, 0.85], [0.97, 0.99, 0.9, 0.85, 0.95, 0.9]),
]
PREVALENCE = 0.3
REPEAT_COUNT = 5


def simulate_results(
    subject_count: int, missing_fraction: float, sensitivity: list[float], specificity: list[float]
) -> Floats:
    rng = np.random.default_rng(123)
    diseased = rng.random((subject_count, 1)) < PREVALENCE
    results = rng.random((subject_count, len(sensitivity))) < np.where(diseased, sensitivity, 1 - np.array(specificity))
    return np.where(rng.random(results.shape) < missing_fraction, np.nan, results)


def time_goldless(results: Floats, resample_count: int) -> dict[str, Any]:
    """Time the whole job, from one row for each subject to the checked result."""
    tests = [f"T{j}" for j in range(results.shape[1])]
    rows = [{test: int(y) for test, y in zip(tests, row, strict=True) if not np.isnan(y)} for row in results]
    job = {
        "analysis": "classical",
        "tests": tests,
        "data": [{"results": row} for row in rows],
        "methods": ["latent_class"],
        "bootstrap": {"resamples": resample_count, "seed": 1},
    }
    seconds = []
    for _ in range(REPEAT_COUNT):
        start_time = time.process_time()
        result = dump_result(run_classical(load_job(job).request).result)
        seconds.append(time.process_time() - start_time)
    prevalence = result["methods"]["latent_class"]["prevalence"]["all"]
    return {"seconds": statistics.median(seconds), "prevalence": list(prevalence.values())}


def time_stepmix(python: Path, results: Floats, resample_count: int) -> dict[str, Any]:
    process = subprocess.run(
        [python, "-I", Path(__file__).with_name("stepmix_bootstrap.py")],
        input=json.dumps({"results": results.tolist(), "resamples": resample_count}),
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return dict(json.loads(process.stdout))


def install_stepmix(directory: Path) -> Path:
    venv.create(directory, with_pip=True)
    python = directory / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "stepmix"], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--stepmix", type=Path, help="an interpreter with StepMix; by default, a temporary environment")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory, threadpool_limits(1):
        python = options.stepmix or install_stepmix(Path(temp_directory))
        print(
            "| subjects | tests | missing | goldless | StepMix | ratio | prevalence, goldless | prevalence, StepMix |"
        )
        print("| --- " * 8 + "|")
        for study in STUDIES:
            results = simulate_results(*study)
            goldless, stepmix = (
                time_goldless(results, options.resamples),
                time_stepmix(python, results, options.resamples),
            )
            cells = [
                *(f"{study[0]:,}", results.shape[1], f"{study[1]:.0%}"),
                *(f"{timing['seconds']:.3g} s" for timing in (goldless, stepmix)),
                f"{stepmix['seconds'] / goldless['seconds']:,.0f}x",
                *("{:.3f} ({:.3f} to {:.3f})".format(*timing["prevalence"]) for timing in (goldless, stepmix)),
            ]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\nCPU seconds for {options.resamples:,} resamples. StepMix {stepmix['version']} with its default settings.")


if __name__ == "__main__":
    main()
