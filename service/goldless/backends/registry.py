"""Finds installed backends. Listing them imports none."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points

from goldless.backends.base import Backend


@cache
def _find_entry_points() -> EntryPoints:
    return entry_points(group="goldless.backends")


def list_backends() -> list[str]:
    return sorted(_find_entry_points().names)


@cache
def load_backend(name: str) -> Backend:
    backend: Backend = _find_entry_points()[name].load()()
    return backend
