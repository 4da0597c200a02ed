"""Textbook Stan: bounded parameters, a loop over cells and cmdstanpy's defaults."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cmdstanpy

from benchmarks.peers.clock import get_cpu_seconds
from benchmarks.peers.problem import CHAINS, NODES, WEIGHTS, Problem, Run, Sampler, stack_parameters
from toolchain.cache import get_cached_directory
from toolchain.cmdstan import CmdStan

WARMUP = 1000


def _compile_program(name: str) -> Path:
    """Compile with CmdStan's own makefile and flags, as cmdstanpy does."""
    cmdstan, sources = CmdStan.find(), sorted(Path(__file__).parent.glob("*.stan"))

    def build(directory: Path) -> None:
        for source in sources:
            shutil.copy(source, directory)
        make_variables = (f"CXX={cmdstan.compiler}", f"STANCFLAGS=--include-paths={directory}")
        cmdstan.run_command("make", *make_variables, directory / name, cwd=cmdstan.home)

    return get_cached_directory(name, [cmdstan.version, *map(Path.read_text, sources)], build) / name


@contextmanager
def open_stan_sampler(problem: Problem) -> Iterator[Sampler]:
    cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)
    model = cmdstanpy.CmdStanModel(exe_file=_compile_program(f"textbook_{problem.model}"))
    data = {
        "J": problem.patterns.shape[1],
        "S": len(problem.specificity_prior),
        "P": len(problem.prevalence_prior),
        "C": len(problem.counts),
        "Q": len(NODES),
        "y": problem.patterns[problem.cell_pattern],
        "pop": problem.cell_population + 1,
        "count": problem.counts,
        "pooled": int(problem.pooled),
        "prev_prior": problem.prevalence_prior,
        "se_prior": problem.sensitivity_prior,
        "sp_prior": problem.specificity_prior,
        "node": NODES,
        "weight": WEIGHTS,
    }

    def sample(draw_count: int, seed: int, timeout: float) -> Run | float:
        inits = problem.draw_inits(seed)
        with tempfile.TemporaryDirectory() as directory:
            start_seconds = get_cpu_seconds()
            try:
                fit = model.sample(
                    data,
                    chains=CHAINS,
                    seed=seed,
                    inits=inits,
                    iter_warmup=WARMUP,
                    iter_sampling=draw_count,
                    show_progress=False,
                    output_dir=directory,
                    timeout=timeout / 2,  # Per process; two of the four chains run at a time.
                )
            except TimeoutError:
                return get_cpu_seconds() - start_seconds
            variables = [fit.stan_variable(name).reshape(CHAINS, draw_count, -1) for name in problem.variables]
            cpu_seconds = get_cpu_seconds() - start_seconds
        return Run(stack_parameters(variables), cpu_seconds, WARMUP)

    yield sample
