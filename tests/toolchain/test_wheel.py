"""The wheel, built from the source distribution. Its executables come from the cache that `make stan` populates."""

import json
import subprocess
import sys
import tarfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from goldless.examples import load_example
from toolchain import PROJECT_DIRECTORY
from toolchain.cache import CACHE_DIRECTORY


def build_distribution(target, source_directory, output_directory):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", output_directory]
    subprocess.run(command, cwd=source_directory, check=True)
    (distribution,) = output_directory.iterdir()
    return distribution


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("build")
    with tarfile.open(build_distribution("sdist", PROJECT_DIRECTORY, directory / "sdist")) as archive:
        assert not [name for name in archive.getnames() if "stan_bin" in name]
        archive.extractall(directory / "source")
    return build_distribution("wheel", next((directory / "source").iterdir()), directory / "wheel")


@pytest.fixture(scope="module")
def site_directory(wheel, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site-packages")
    options = ["--no-deps", "--no-compile", "--no-index", f"--target={directory}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
    return directory


def test_wheel_has_manylinux_tag_and_no_abi_tag(wheel):
    assert "-py3-none-manylinux_2_" in wheel.name


def test_wheel_contains_every_package_file(site_directory):
    def list_files(package):
        return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}

    assert list_files(site_directory / "goldless") == list_files(PROJECT_DIRECTORY / "service/goldless")


def test_executables_link_only_to_c_library(site_directory):
    for program in PROJECT_DIRECTORY.glob("stan/*.stan"):
        executable = site_directory / "goldless/backends/stan_bin" / program.stem
        libraries = subprocess.check_output(["ldd", executable], text=True)
        assert "libc.so" in libraries
        assert not [name for name in ("tbb", "stdc++", "libgcc", CACHE_DIRECTORY.name) if name in libraries]


def test_stan_samples_outside_checkout_with_empty_path(site_directory, tmp_path):
    job = load_example("pregnancy") | {"sampler": {"backend": "cmdstan", "seed": 1}}
    (tmp_path / "job.json").write_text(json.dumps(job))
    environment = {"PYTHONPATH": str(site_directory), "PATH": str(tmp_path), "HOME": str(tmp_path)}

    def run_python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run_python("-c", "import goldless; print(goldless.__file__)").startswith(str(site_directory))
    result = json.loads(run_python(site_directory / "bin/goldless", "run", "job.json", "--json"))
    assert result["provenance"]["backend"] == "cmdstan"
    assert result["verdict"]["usable"]


def test_unsupported_python_is_rejected_before_compilation(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.python_version", lambda: "3.99.0")
    monkeypatch.setattr(sys, "path", sys.path.copy())  # The build hook inserts an entry.
    monkeypatch.setenv("CMDSTAN", str(tmp_path))  # Compilation would fail with another message.
    with pytest.raises(SystemExit, match=r"but this is 3\.99\.0.*make venv"):
        next(WheelBuilder(str(PROJECT_DIRECTORY)).build(directory=str(tmp_path)))
