"""Validate the reported MCSE against the standard deviation of the posterior means over seeds."""

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.workloads import make_tuning_workloads
from goldless.arrays import Floats
from goldless.backends.sampling import sample_posterior
from goldless.schemas.job import load_job
from goldless.study import SamplerSettings, Study
from goldless.study.requests import FitRequest


def compute_sd_to_mcse_ratios(study: Study, backend: str, seed_count: int, target_ess: int) -> Floats:
    """Return the ratio for each free parameter."""
    means, errors = [], []
    for seed in range(seed_count):
        sample = sample_posterior(study, SamplerSettings(seed, backend, target_ess=target_ess))
        means.append(sample.theta[study.layout.free].mean(axis=1))
        errors.append(sample.diagnostics.mcse_mean)
    return np.asarray(np.std(means, axis=0, ddof=1) / np.sqrt(np.mean(np.square(errors), axis=0)))


@click.command(help=__doc__)
@click.option("--seeds", default=200, show_default=True)
@click.option("--backend", default="numpy", show_default=True)
def main(seeds: int, backend: str) -> None:
    threadpool_limits(1)
    print("| workload | parameters | SD / MCSE: minimum | median | maximum |\n| --- | --- | --- | --- | --- |")
    for name, job in make_tuning_workloads().items():
        request = load_job(job).request
        assert isinstance(request, FitRequest)
        ratios = compute_sd_to_mcse_ratios(request.study, backend, seeds, request.sampler.target_ess)
        print(
            f"| {name} | {len(ratios)} | {ratios.min():.2f} | {np.median(ratios):.2f} | {ratios.max():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
