"""Installs conda-forge packages, without root."""

import subprocess
import sys
from pathlib import Path

from toolchain import PROJECT_DIRECTORY
from toolchain.cache import CACHE_DIRECTORY, get_cached_directory


def install_packages(prefix: Path, specs: list[str], python: str | Path = sys.executable) -> None:
    """Install `specs` into `prefix`, with the py-rattler that `python` has."""
    command = [python, "-m", "toolchain.rattler_process", prefix, *specs]
    if subprocess.run(command, cwd=PROJECT_DIRECTORY).returncode:
        raise SystemExit(f"Cannot install {', '.join(specs)} from conda-forge: see the error above.")


def get_conda_prefix(name: str, specs: list[str], root: Path = CACHE_DIRECTORY) -> Path:
    """Return the prefix of a cached environment that has `specs` installed."""
    return get_cached_directory(name, specs, lambda prefix: install_packages(prefix, specs), root)
