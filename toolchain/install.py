"""`python -m toolchain.install [--dev]` installs the project into the running environment, in editable mode."""

import argparse
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from toolchain import PROJECT_DIRECTORY, log_progress
from toolchain.cache import hash_inputs
from toolchain.cmdstan import CmdStan
from toolchain.pip import CONSTRAINTS_FILE, run_pip_install
from toolchain.stan import build_programs

PYPROJECT_FILE = PROJECT_DIRECTORY / "pyproject.toml"


def list_requirements(dev: bool) -> list[str]:
    """Return pip's arguments for the dependencies alone: installing the project would compile Stan first."""
    project = tomllib.loads(PYPROJECT_FILE.read_text())["project"]
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    return [*project["dependencies"], *(["--group=dev", *extras] if dev else [])]


def install_project(dev: bool) -> None:
    digest = hash_inputs([str(PROJECT_DIRECTORY), PYPROJECT_FILE.read_text(), CONSTRAINTS_FILE.read_text()])
    markers = [Path(sys.prefix, ".runtime"), *([Path(sys.prefix, ".dev")] if dev else [])]
    if all(marker.exists() and marker.read_text() == digest for marker in markers):
        build_programs()
        return
    log_progress("step 1 of 4: downloading the Python packages, CmdStan and a C++ compiler")
    run_pip_install(sys.executable, "--group=build")
    # Every download ends before compilation starts, so a missing package is reported in seconds.
    with ThreadPoolExecutor() as pool:
        cmdstan_download = pool.submit(CmdStan.find)
        run_pip_install(sys.executable, *list_requirements(dev))
        cmdstan_download.result()
    log_progress("step 2 of 4: compiling the Stan programs, which takes a few minutes the first time")
    build_programs()
    log_progress(f"step 3 of 4: installing goldless into {sys.prefix}")
    run_pip_install(sys.executable, "--no-deps", "--no-build-isolation", "--editable=.")
    log_progress("step 4 of 4: compiling the default model's sampler, which takes about half a minute")
    subprocess.run([sys.executable, "-m", "goldless.backends.numpy.averaging.precompile"], check=True)
    for marker in markers:
        marker.write_text(digest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="also install the extras, the test tools and the linters")
    install_project(parser.parse_args().dev)
