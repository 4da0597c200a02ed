"""PyMC with nutpie, in a separate virtual environment and process."""

import pickle
import subprocess
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.peers.problem import AnyProblem, Run, Sampler
from toolchain import PROJECT_DIRECTORY
from toolchain.cache import get_cached_directory

REQUIREMENTS = ["pymc==5.28.5", "nutpie==0.16.8"]


def _create_environment(directory: Path) -> None:
    venv.create(directory, with_pip=True)
    subprocess.run(
        [directory / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *REQUIREMENTS], check=True
    )


@contextmanager
def open_nutpie_sampler(problem: AnyProblem) -> Iterator[Sampler]:
    python = get_cached_directory("pymc", REQUIREMENTS, _create_environment) / "bin/python"
    command = [python, "-W", "ignore", "-m", "benchmarks.peers.pymc_process"]
    with subprocess.Popen(command, cwd=PROJECT_DIRECTORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def sample(draw_count: int, seed: int, timeout: float) -> Run | float:
            pickle.dump((draw_count, seed, timeout), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        pickle.dump(problem, process.stdin)
        yield sample
