"""Runs pip with the pinned versions, and with source builds disabled."""

import subprocess
from pathlib import Path

from toolchain import PROJECT_DIRECTORY

CONSTRAINTS_FILE = PROJECT_DIRECTORY / "constraints.txt"


def run_pip_install(python: str | Path, *arguments: str) -> None:
    # Python compiles the modules that it imports, which are a small fraction of those installed.
    options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--only-binary=:all:"]
    command = [python, "-m", "pip", "install", *options, f"--constraint={CONSTRAINTS_FILE}", *arguments]
    if subprocess.run(command, cwd=PROJECT_DIRECTORY).returncode:
        raise SystemExit("pip failed: see its error above. goldless needs access to PyPI, and installs only wheels.")
