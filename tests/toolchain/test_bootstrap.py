"""Finding an interpreter, creating .venv, and failing before compilation starts."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.programs import require_program
from toolchain import PROJECT_DIRECTORY, interpreter
from toolchain.conda import install_packages
from toolchain.interpreter import PYTHON_VERSION
from toolchain.pip import run_pip_install


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return path


@pytest.fixture
def clone(tmp_path):
    """The files of a fresh clone that the bootstrap reads."""
    directory = tmp_path / "a clone"
    shutil.copytree(PROJECT_DIRECTORY / "toolchain", directory / "toolchain")
    for name in ("Makefile", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(PROJECT_DIRECTORY / name, directory)
    return directory


def run_make(clone, target, bin_directory, **variables):
    """Run `make target` offline, with only `bin_directory` on PATH."""
    bin_directory.mkdir(exist_ok=True)
    if not (bin_directory / "cat").exists():
        (bin_directory / "cat").symlink_to(shutil.which("cat"))
    environment = {"PATH": str(bin_directory), "HOME": str(clone.parent), "PIP_NO_INDEX": "1", **variables}
    environment["PIP_CONFIG_FILE"] = os.devnull
    command = [require_program("make"), target]
    return subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True, timeout=600)


def test_failing_shim_and_other_builds_are_skipped(tmp_path, monkeypatch):
    name, abi = f"python{PYTHON_VERSION}", f"cpython-{PYTHON_VERSION.replace('.', '')}"
    monkeypatch.setattr(sys, "executable", str(write_script(tmp_path / "newer/python3", "echo cpython-399-x86_64")))
    shim = write_script(tmp_path / "shims" / name, "echo 'command not found' >&2; exit 127")
    free_threaded = write_script(tmp_path / "free-threaded" / name, f"echo {abi}t-x86_64")
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [shim.parent, free_threaded.parent, tmp_path / "real"])))
    assert interpreter.find_interpreter() is None

    (tmp_path / "real").mkdir()
    (tmp_path / "real" / name).symlink_to(Path("/proc/self/exe").resolve())
    assert interpreter.find_interpreter() == tmp_path / "real" / name


def test_make_replaces_stale_venv_and_reports_missing_package_before_compiling(clone, tmp_path):
    # Like pyenv's shim when the version in .python-version is not installed.
    write_script(tmp_path / "bin/python3", f'test -e .python-version && exit 127; exec {sys.executable} "$@"')
    write_script(clone / ".venv/bin/python", "echo cpython-311-x86_64")
    process = run_make(clone, "venv", tmp_path / "bin")
    assert process.returncode == 0, process.stderr
    assert "replacing" in process.stderr
    assert interpreter.is_compatible(clone / ".venv/bin/python", "pip")

    (clone / ".venv/user-file").touch()
    process = run_make(clone, "serve", tmp_path / "bin")
    assert process.returncode != 0
    assert "goldless needs access to PyPI" in process.stderr
    assert "compiling" not in process.stderr
    assert (clone / ".venv/user-file").exists()


def test_make_without_python_names_cause(clone, tmp_path):
    process = run_make(clone, "serve", tmp_path / "bin")
    assert process.returncode != 0
    assert "Python 3.10 or later is not on PATH" in process.stderr


def test_source_distribution_is_never_built(tmp_path, capfd):
    with tarfile.open(tmp_path / "source_only-1.0.tar.gz", "w:gz") as archive:
        archive.add(write_script(tmp_path / "setup.py", ""), "source_only-1.0/setup.py")
    with pytest.raises(SystemExit, match="installs only wheels"):
        run_pip_install(sys.executable, "--dry-run", "--no-index", f"--find-links={tmp_path}", "source-only")
    assert "No matching distribution found for source-only" in capfd.readouterr().err


def test_conda_failure_is_reported_without_traceback(tmp_path, capfd):
    with pytest.raises(SystemExit, match=r"Cannot install python \[ from conda-forge"):
        install_packages(tmp_path, ["python ["])
    error_output = capfd.readouterr().err
    assert error_output.strip() and "Traceback" not in error_output


@pytest.mark.parametrize("libc", [("glibc", "2.9"), ("glibc", "2.27"), ("musl", "1.2.5"), ("", "")])
def test_unsupported_c_library_is_rejected(libc, monkeypatch):
    monkeypatch.setattr("platform.libc_ver", lambda: libc)
    with pytest.raises(SystemExit, match=r"needs glibc 2\.28 or later"):
        interpreter.check_platform()
