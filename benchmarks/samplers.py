"""Time both backends against JAGS, textbook Stan and PyMC with nutpie: python -m benchmarks.samplers

Needs `jags` on the PATH. The first run also installs PyMC and compiles the textbook programs, in the build cache.
"""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

import click
from threadpoolctl import threadpool_limits

from benchmarks.peers.jags import open_jags_sampler
from benchmarks.peers.measure import Measurement, measure_backend, measure_peer
from benchmarks.peers.nutpie import open_nutpie_sampler
from benchmarks.peers.round_trip import measure_round_trip
from benchmarks.peers.stan import open_stan_sampler
from benchmarks.tables import print_table
from benchmarks.workloads import Job, make_held_out_workloads, make_tuning_workloads
from goldless.schemas.job import load_job

PEERS = {"JAGS": open_jags_sampler, "textbook Stan": open_stan_sampler, "nutpie": open_nutpie_sampler}
BACKENDS = ("cmdstan", "numpy")
# Among a thousand parameters, two correct samplers differ by more than this once in 2,000 runs.
MAX_Z_SCORE = 5

Row = dict[str, Measurement]


@dataclass(frozen=True)
class Speedup:
    """The speedup of a backend over the fastest of `peers`."""

    backend: str
    peers: tuple[str, ...]
    min_speedup: float | None
    min_mean_speedup: float | None

    @property
    def title(self) -> str:
        return f"{self.backend} against {self.peers[0] if len(self.peers) == 1 else 'the fastest peer'}"

    def format_cells(self, rows: Sequence[Row]) -> list[str]:
        """Return a cell for each row, and one for their geometric mean."""
        fastest = [min((row[peer] for peer in self.peers), key=lambda measurement: measurement.seconds) for row in rows]
        ratios = [peer.seconds / row[self.backend].seconds for peer, row in zip(fastest, rows, strict=True)]
        cells = [
            _format_speedup(ratio, peer.timed_out, self.min_speedup)
            for ratio, peer in zip(ratios, fastest, strict=True)
        ]
        return [
            *cells,
            _format_speedup(geometric_mean(ratios), any(peer.timed_out for peer in fastest), self.min_mean_speedup),
        ]


SPEEDUPS = (
    Speedup("cmdstan", ("textbook Stan",), min_speedup=2, min_mean_speedup=None),
    Speedup("cmdstan", ("nutpie",), min_speedup=None, min_mean_speedup=1),
    Speedup("numpy", tuple(PEERS), min_speedup=3, min_mean_speedup=10),
)


def _format_speedup(ratio: float, is_lower_bound: bool, target: float | None) -> str:
    suffix = f" (target {target})" if target and ratio < target else ""
    return f"{'>' if is_lower_bound else ''}{ratio:.1f}x{suffix}"


def _format_milliseconds(measurement: Measurement) -> str:
    return f"{'>' if measurement.timed_out else ''}{measurement.seconds * 1000:,.0f}"


def _format_diagnostics(measurement: Measurement, reference: Measurement) -> str:
    return (
        "timed out"
        if measurement.timed_out
        else f"{measurement.ess:,.0f}; {measurement.rhat:.3f}; {measurement.compute_max_z_score(reference):.1f}"
    )


def _print_captioned_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    click.echo(f"\n{caption}")
    print_table(header, rows)


def _measure_workload(name: str, job: Job, timeout: float) -> Row:
    click.echo(f"timing {name}", err=True)
    study = load_job(job).request.study
    peers = {peer: measure_peer(open_sampler, study, timeout) for peer, open_sampler in PEERS.items()}
    return peers | {backend: measure_backend(backend, study, timeout) for backend in BACKENDS}


def _print_speeds(group: str, rows: dict[str, Row]) -> None:
    times = [[name, *map(_format_milliseconds, row.values())] for name, row in rows.items()]
    times.append(["geometric mean", *[""] * (len(PEERS) + len(BACKENDS))])
    ratios = zip(*(speedup.format_cells(list(rows.values())) for speedup in SPEEDUPS), strict=True)
    _print_captioned_table(
        f"{group}: CPU milliseconds for 4,000 effective draws of the worst parameter (> marks a timeout)",
        ["workload", *PEERS, *BACKENDS, *(speedup.title for speedup in SPEEDUPS)],
        ([*left, *right] for left, right in zip(times, ratios, strict=True)),
    )


def _print_round_trips(jobs: dict[str, Job], rows: dict[str, Row]) -> None:
    round_trips = {name: measure_round_trip(job) for name, job in jobs.items()}
    _print_captioned_table(
        "The numpy backend over HTTP, verdict included",
        ["workload", "round trip, ms", "JAGS sampling alone, ms", "worker's peak, MB"],
        (
            [
                name,
                f"{trip.seconds * 1000:,.0f}",
                _format_milliseconds(rows[name]["JAGS"]),
                f"{trip.peak_megabytes:.0f}",
            ]
            for name, trip in round_trips.items()
        ),
    )


@click.command(help=__doc__)
@click.argument("workloads", nargs=-1, type=click.Choice([*make_tuning_workloads(), *make_held_out_workloads()]))
@click.option("--timeout", default=20.0, show_default=True, help="The limit on each run of a peer, in seconds.")
def main(workloads: tuple[str, ...], timeout: float) -> None:
    if not shutil.which("jags"):
        raise click.ClickException("JAGS is not on the PATH. On Debian: apt-get install jags")
    threadpool_limits(1)  # As in a worker.
    tuning, held_out = (
        {name: job for name, job in jobs.items() if name in workloads or not workloads}
        for jobs in (make_tuning_workloads(), make_held_out_workloads())
    )
    rows = {name: _measure_workload(name, job, timeout) for name, job in (tuning | held_out).items()}
    for group, jobs in {"Tuning workloads": tuning, "Held-out workloads": held_out}.items():
        if jobs:
            _print_speeds(group, {name: rows[name] for name in jobs})
    _print_captioned_table(
        "Each run's minimum ESS; maximum R-hat; maximum z-score of a posterior mean against numpy's",
        ["workload", *PEERS, *BACKENDS],
        (
            [name, *(_format_diagnostics(measurement, row["numpy"]) for measurement in row.values())]
            for name, row in rows.items()
        ),
    )
    if tuning:
        _print_round_trips(tuning, rows)
    mismatches = [
        f"{sampler} on {name}"
        for name, row in rows.items()
        for sampler, measurement in row.items()
        if not (measurement.timed_out or measurement.compute_max_z_score(row["numpy"]) <= MAX_Z_SCORE)
    ]
    if mismatches:
        raise click.ClickException(f"The z-score against numpy exceeds {MAX_Z_SCORE} for {', '.join(mismatches)}.")


if __name__ == "__main__":
    main()
