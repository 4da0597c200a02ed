"""The versions that the project declares are the ones that are tested."""

import ast
import re
import sys
import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from toolchain import PROJECT_DIRECTORY
from toolchain.interpreter import PYTHON_VERSION

PYPROJECT = tomllib.loads((PROJECT_DIRECTORY / "pyproject.toml").read_text())
PINS = dict(re.findall(r"^([\w-]+)==(\S+)", (PROJECT_DIRECTORY / "constraints.txt").read_text(), re.M))
REQUIREMENTS = [
    *PYPROJECT["project"]["dependencies"],
    *(requirement for extra in PYPROJECT["project"]["optional-dependencies"].values() for requirement in extra),
    *PYPROJECT["build-system"]["requires"],
]


@pytest.mark.parametrize("requirement", [*map(Requirement, REQUIREMENTS)], ids=lambda requirement: requirement.name)
def test_lower_bound_is_pinned_and_installed_version(requirement):
    (lower_bound,) = [specifier.version for specifier in requirement.specifier if specifier.operator == ">="]
    assert lower_bound == PINS[requirement.name] == version(requirement.name)


def test_every_file_names_same_python_version():
    major, minor = sys.version_info[:2]
    assert f"{major}.{minor}" == PYTHON_VERSION
    supported = SpecifierSet(PYPROJECT["project"]["requires-python"])
    assert [*supported.filter(f"{major}.{minor + offset}" for offset in (-1, 0, 1))] == [PYTHON_VERSION]
    assert PYPROJECT["tool"]["mypy"]["python_version"] == PYTHON_VERSION
    assert PYPROJECT["tool"]["ruff"]["target-version"] == f"py{major}{minor}"
    assert set(re.findall(r"FROM python:([\d.]+)", (PROJECT_DIRECTORY / "Dockerfile").read_text())) == {PYTHON_VERSION}


@pytest.mark.parametrize("module", ["__init__", "cache", "conda", "hook", "interpreter", "pip", "rattler_process"])
def test_bootstrap_module_has_python_3_10_syntax(module):
    ast.parse((PROJECT_DIRECTORY / f"toolchain/{module}.py").read_text(), feature_version=(3, 10))
