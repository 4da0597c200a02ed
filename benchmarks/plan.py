"""Time a plan against separate fits of the same number of simulated studies.

python -m benchmarks.plan [--simulations N]
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from goldless.analyses.fit.assembly import fit_study
from goldless.analyses.plan.run import run_plan
from goldless.examples import load_example
from goldless.schemas.job import load_job
from goldless.study import SamplerSettings
from goldless.study.requests import Reporting

SUBJECT_COUNT = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=200)
    simulations = parser.parse_args().simulations
    job = {**load_example("plan"), "sizes": [SUBJECT_COUNT], "simulations": simulations, "sampler": {"seed": 1}}
    request = load_job(job).request
    rng = np.random.default_rng(1)
    with threadpool_limits(1):
        start_time = time.process_time()
        run_plan(request)
        plan_end_time = time.process_time()
        for seed in range(simulations):
            study = replace(request.study, dataset=request.truth.simulate(request.assumed, SUBJECT_COUNT, rng))
            fit_study(study, SamplerSettings(seed, "numpy"), Reporting())
        plan_seconds, fit_seconds = plan_end_time - start_time, time.process_time() - plan_end_time
    print("| studies of three tests | as a plan | as default `numpy` fits | ratio |\n| --- | --- | --- | --- |")
    print(f"| {simulations:,} | {plan_seconds:.1f} s | {fit_seconds:.1f} s | {fit_seconds / plan_seconds:.1f}x |")
    print("\nCPU seconds.")


if __name__ == "__main__":
    main()
