"""`python -m toolchain.interpreter` creates .venv with the Python version in .python-version.

This module and those that it imports run on the machine's own interpreter, which may be any version from 3.10.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from toolchain import PROJECT_DIRECTORY, VENV_DIRECTORY, log_progress
from toolchain.cache import get_cached_directory
from toolchain.conda import install_packages
from toolchain.pip import run_pip_install

PYTHON_VERSION = (PROJECT_DIRECTORY / ".python-version").read_text().strip()
# Not in the cache directory: deleting that must not break the virtual environments that link to the interpreter.
INTERPRETER_DIRECTORY = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "goldless-python"
# Required by the wheels of NumPy and SciPy.
MIN_GLIBC_VERSION = "2.28"


def check_platform() -> None:
    if sys.platform != "linux":
        raise SystemExit("goldless builds on Linux only. Elsewhere, use its Dockerfile, or WSL on Windows.")
    library, version = platform.libc_ver()
    if library != "glibc" or [*map(int, version.split("."))] < [*map(int, MIN_GLIBC_VERSION.split("."))]:
        found = f"{library} {version}".strip() or "another C library"
        raise SystemExit(f"goldless needs glibc {MIN_GLIBC_VERSION} or later, but found {found}. Use its Dockerfile.")


def is_compatible(python: Path, installer_module: str) -> bool:
    """Run `python`, because a version manager's shim can exist and still fail, and a local build can lack modules."""
    # The ABI tag also excludes free-threaded builds, which need other wheels.
    script = f"import ctypes, sqlite3, ssl, sysconfig, {installer_module}; print(sysconfig.get_config_var('SOABI'))"
    try:
        process = subprocess.run([python, "-I", "-c", script], capture_output=True, text=True)
    except OSError:
        return False
    return process.stdout.startswith(f"cpython-{PYTHON_VERSION.replace('.', '')}-")


def find_interpreter() -> Path | None:
    candidates = [Path(sys.executable), *(Path(entry, f"python{PYTHON_VERSION}") for entry in os.get_exec_path())]
    return next((python for python in candidates if is_compatible(python, "ensurepip")), None)


def fetch_interpreter() -> Path:
    specs = [f"python {PYTHON_VERSION}.*", f"python_abi * *_cp{PYTHON_VERSION.replace('.', '')}"]

    def install(prefix: Path) -> None:
        log_progress(f"Python {PYTHON_VERSION} is not on PATH; downloading it from conda-forge")
        with tempfile.TemporaryDirectory() as directory:
            python = create_venv(Path(sys.executable), Path(directory))
            run_pip_install(python, "py-rattler")
            install_packages(prefix, specs, python)

    return get_cached_directory("python", specs, install, INTERPRETER_DIRECTORY) / "bin/python"


def create_venv(python: Path, directory: Path) -> Path:
    """Replace `directory` with a new virtual environment, and return its interpreter."""
    if subprocess.call([python, "-m", "venv", "--clear", directory]):
        raise SystemExit(f"{python} cannot create a virtual environment. On Debian or Ubuntu, install python3-venv.")
    return directory / "bin/python"


def ensure_venv(directory: Path) -> None:
    """Keep `directory` if it is a working environment of PYTHON_VERSION, and otherwise create it again."""
    if not is_compatible(directory / "bin/python", "pip"):
        python = find_interpreter() or fetch_interpreter()
        log_progress(f"{'replacing' if directory.exists() else 'creating'} {directory} with {python}")
        create_venv(python, directory)


if __name__ == "__main__":
    check_platform()
    ensure_venv(VENV_DIRECTORY)
