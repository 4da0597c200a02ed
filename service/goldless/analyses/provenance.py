"""The software whose version could change a result."""

import platform
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version

from goldless.backends import load_backend
from goldless.results.common import Provenance


@cache
def get_package_versions() -> Mapping[str, str]:
    return {**{name: version(name) for name in ("goldless", "numpy", "scipy")}, "python": platform.python_version()}


@cache
def _get_backend_versions(backend: str) -> Mapping[str, str]:
    return load_backend(backend).versions()


def make_provenance(backends: Iterable[str], seed: int) -> Provenance:
    """`backends` are those that produced draws. Only a plan can have several, whose names are joined with commas."""
    names = sorted(set(backends))
    versions = dict(get_package_versions())
    for name in names:
        versions |= _get_backend_versions(name)
    return Provenance(", ".join(names), seed, versions)
