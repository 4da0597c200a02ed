"""Time both backends against PyMC with nutpie, on covariates and graded tests: python -m benchmarks.extensions

The first run installs PyMC in the build cache.
"""

import click
from threadpoolctl import threadpool_limits

from benchmarks.peers.measure import Measurement, measure_backend, measure_peer
from benchmarks.peers.nutpie import open_nutpie_sampler
from benchmarks.samplers import MAX_Z_SCORE
from benchmarks.tables import print_table
from benchmarks.workloads import Job, make_extension_workloads
from goldless.backends.routing import choose_backend, is_supported
from goldless.schemas.job import load_job
from goldless.study import SamplerSettings

BACKENDS = ("cmdstan", "numpy")


def _format_cells(own: Measurement | None, peer: Measurement) -> list[str]:
    if own is None:
        return ["not run", "", ""]
    z_score = "" if peer.timed_out else f"{own.compute_max_z_score(peer):.1f}"
    return [f"{own.seconds:.2f}", f"{'>' if peer.timed_out else ''}{peer.seconds / own.seconds:.1f}x", z_score]


def _measure_workload(
    name: str, job: Job, backends: tuple[str, ...], timeout: float, mismatches: list[str]
) -> list[str]:
    study = load_job(job).request.study
    peer = measure_peer(open_nutpie_sampler, study, timeout)
    cells = [name, f"{len(study.dataset.counts):,}", choose_backend(study, SamplerSettings(1))]
    cells.append(f"{'>' if peer.timed_out else ''}{peer.seconds:.2f}")
    for backend in BACKENDS:
        own = measure_backend(backend, study, timeout) if backend in backends and is_supported(backend, study) else None
        cells += _format_cells(own, peer)
        if own and not peer.timed_out and not own.compute_max_z_score(peer) <= MAX_Z_SCORE:
            mismatches.append(f"{backend} on {name}")
    return cells


@click.command(help=__doc__)
@click.argument("workloads", nargs=-1)
@click.option("--backend", "backends", multiple=True, default=BACKENDS, type=click.Choice(BACKENDS))
@click.option("--timeout", default=300.0, show_default=True, help="The limit on each run of nutpie, in seconds.")
def main(workloads: tuple[str, ...], backends: tuple[str, ...], timeout: float) -> None:
    threadpool_limits(1)  # As in a worker.
    jobs = make_extension_workloads()
    if unknown := set(workloads) - set(jobs):
        raise click.BadParameter(f"{', '.join(sorted(unknown))} is not one of {', '.join(jobs)}.")
    click.echo("CPU seconds for 4,000 effective draws of the worst parameter; z compares posterior means with nutpie's")
    mismatches: list[str] = []
    print_table(
        [
            "workload",
            "cells",
            "default",
            "nutpie",
            *(title for name in BACKENDS for title in (name, "speedup", "max z")),
        ],
        (_measure_workload(name, jobs[name], backends, timeout, mismatches) for name in workloads or jobs),
    )
    if mismatches:
        raise click.ClickException(f"The z-score against nutpie exceeds {MAX_Z_SCORE} for {', '.join(mismatches)}.")


if __name__ == "__main__":
    main()
