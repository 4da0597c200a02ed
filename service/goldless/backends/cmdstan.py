"""NUTS (Hoffman and Gelman 2014) in the precompiled Stan programs, run by cmdstanpy.

A pilot run in NumPy supplies a preconditioner under which the posterior is close to a standard normal. Stan then adapts
only its step size, and needs few leapfrog steps for each draw.
"""

import logging
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np
import orjson

from goldless.arrays import Floats, iterate_chunks
from goldless.backends.base import Batch, Chains
from goldless.backends.routing import is_basic
from goldless.backends.stan_data import make_stan_data
from goldless.backends.stan_general import make_general_data
from goldless.backends.stan_general.size import estimate_gradient_bytes
from goldless.errors import AnalysisError
from goldless.geometry.pilot import pilot
from goldless.geometry.target import Target
from goldless.randomness import make_rng
from goldless.samplers.heartbeat import send_heartbeat
from goldless.samplers.preconditioner import Preconditioner
from goldless.study import SamplerSettings, Study

EXECUTABLE_DIRECTORY = Path(__file__).with_name("stan_bin")

# Under a good preconditioner long steps are the most efficient, and the step size adapts quickly.
_FAST_ADAPTATION = {"iter_warmup": 100, "adapt_delta": 0.65, "max_treedepth": 7}
_CAREFUL_ADAPTATION = {"iter_warmup": 400, "adapt_delta": 0.95, "max_treedepth": 10}
_NO_ADAPTATION = {"adapt_engaged": False, "adapt_delta": None}
# If warm-up finds a step this long, the posterior is close to normal, and a third doubling of the trajectory adds
# little to the tail ESS. Omitting it saves about 40% of the gradients, which matters where they are costly.
_MIN_NORMAL_STEP_SIZE = 0.7
_NORMAL_TREE_DEPTH = 2
_MIN_COSTLY_CELLS = 1000
# Of each chain. Several chains run at once, and a job should stay under 1 GB.
_MAX_GRADIENT_BYTES = 200_000_000
_HEARTBEAT_SECONDS = 1.0


@contextmanager
def _suppress_cmdstanpy_logs() -> Iterator[None]:
    """cmdstanpy logs the start and end of every chain; its failures are raised as exceptions too."""
    # It installs a handler if it finds none. Each call has its own filter and handler, so threads may overlap.
    logger, handler = logging.getLogger("cmdstanpy"), logging.NullHandler()

    def reject_record(_: logging.LogRecord) -> bool:
        return False

    logger.addHandler(handler)
    logger.addFilter(reject_record)
    try:
        yield
    finally:
        logger.removeFilter(reject_record)
        logger.removeHandler(handler)


def choose_stan_program(study: Study) -> str:
    """A basic study has a program for its model, which is faster than the general one."""
    return study.structure.type if is_basic(study) else "general"


@cache
def load_stan_program(name: str) -> cmdstanpy.CmdStanModel:
    return cmdstanpy.CmdStanModel(exe_file=_find_built_file(name))


def _find_built_file(name: str) -> Path:
    path = EXECUTABLE_DIRECTORY / name
    if not path.exists():
        raise AnalysisError('The Stan programs are not built. Run `make stan`, or set `sampler.backend` to "numpy".')
    return path


def write_stan_data(target: Target, preconditioner: Preconditioner, path: Path) -> None:
    data = (make_stan_data if is_basic(target.study) else make_general_data)(target, preconditioner)
    path.write_bytes(orjson.dumps(data, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY))


def _run_with_heartbeats[T](run: Callable[[], T], output_directory: Path, draw_count: int) -> T:
    """Call `run` in another thread, and report which fraction of `draw_count` draws are in its CSV files."""
    offsets: dict[Path, int] = {}
    written_count = 0
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(run)
        while wait([future], _HEARTBEAT_SECONDS).not_done:
            for path in output_directory.glob("*.csv"):
                with path.open("rb") as file:
                    file.seek(offsets.get(path, 0))
                    written_count += sum(not line.startswith(b"#") and line.endswith(b"\n") for line in file)
                    offsets[path] = file.tell()
            send_heartbeat(min(written_count / draw_count, 1.0))
        return future.result()


class CmdStanBackend:
    description = "NUTS in precompiled Stan programs."

    def versions(self) -> dict[str, str]:
        cmdstan = _find_built_file("VERSION").read_text().strip()
        return {"cmdstan": cmdstan, "cmdstanpy": version("cmdstanpy"), "numpy": np.__version__}

    def supports(self, study: Study) -> bool:
        if study.is_averaged:
            return False
        return is_basic(study) or estimate_gradient_bytes(study) <= _MAX_GRADIENT_BYTES

    @contextmanager
    def start(self, study: Study, settings: SamplerSettings, careful: bool) -> Iterator[Chains]:
        options = _CAREFUL_ADAPTATION if careful else _FAST_ADAPTATION
        with _suppress_cmdstanpy_logs(), tempfile.TemporaryDirectory(prefix="goldless-stan-") as directory:
            yield _StanChains(Target(study, quantile_thresholds=False), settings, options, Path(directory))


class _StanChains:
    def __init__(self, target: Target, settings: SamplerSettings, options: dict[str, Any], directory: Path) -> None:
        self._target, self._settings, self._directory = target, settings, directory
        self._program = load_stan_program(choose_stan_program(target.study))
        self._rng = make_rng(settings.seed, "cmdstan")
        self._preconditioner, starts = pilot(target, self._rng, settings.chains)
        self._positions, _ = self._preconditioner.invert(target.with_inits(starts, settings.inits))
        self._options = options | {"step_size": 0.8 * target.dimension**-0.25}
        if settings.warmup is not None:
            self._options["iter_warmup"] = settings.warmup
        write_stan_data(target, self._preconditioner, directory / "data.json")
        is_costly = not is_basic(target.study) and len(target.study.dataset.counts) >= _MIN_COSTLY_CELLS
        if is_costly and options is _FAST_ADAPTATION and self._options["iter_warmup"]:
            self.draw(1, 1)
            if self._options["step_size"] >= _MIN_NORMAL_STEP_SIZE:
                self._options["max_treedepth"] = _NORMAL_TREE_DEPTH

    def draw(self, count: int, thin: int) -> Batch:
        standard, divergences = self._run_chains(count, thin)
        self._positions = standard[:, :, -1].copy()
        theta = np.empty((len(self._target.study.layout), *standard.shape[1:]))
        for chain, points in enumerate(standard.swapaxes(0, 1)):
            for chunk in iterate_chunks(points.shape[1], len(points)):
                theta[:, chain, chunk] = self._target.theta_of(self._preconditioner.apply(points[:, chunk]))
        return Batch(theta, divergences)

    def _run_chains(self, count: int, thin: int) -> tuple[Floats, int]:
        """Return the draws of `standard` (coordinates, chains, draws), and the number of divergent transitions."""
        options = self._options if self._options["iter_warmup"] else self._options | _NO_ADAPTATION
        with tempfile.TemporaryDirectory(dir=self._directory) as output_directory:
            sample = partial(
                self._program.sample,
                data=str(self._directory / "data.json"),
                chains=self._settings.chains,
                seed=int(self._rng.integers(2**31)),
                inits=[{"standard": position} for position in self._positions.T],
                iter_sampling=count * thin,
                thin=thin,
                metric="unit_e",
                output_dir=output_directory,
                sig_figs=7,
                refresh=2**30,
                show_progress=False,
                **options,
            )
            try:
                fit = _run_with_heartbeats(sample, Path(output_directory), count * self._settings.chains)
            except RuntimeError as error:
                # Stan does not fail on valid data, so it was killed or the disk is full, and a retry may succeed.
                raise ChildProcessError(f"CmdStan did not finish: {error}") from error
            columns = {name: index for index, name in enumerate(fit.column_names)}
            draws: Floats = fit.draws().transpose(2, 1, 0)
        self._options |= {"iter_warmup": 0, "step_size": float(np.median(draws[columns["stepsize__"], :, -1]))}
        return draws[-len(self._positions) :], int(draws[columns["divergent__"]].sum())
