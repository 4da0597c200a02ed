"""Example jobs on published data, as they are served, shown on the page and written to schemas/examples."""

from copy import deepcopy
from typing import Any

from goldless.examples.published import EXAMPLES
from goldless.results.catalogue import Example


def list_examples() -> list[str]:
    return list(EXAMPLES)


def load_example(name: str) -> dict[str, Any]:
    """Return a job that the caller may modify."""
    return deepcopy(EXAMPLES[name].job)


def describe_example(name: str) -> Example:
    example = EXAMPLES[name]
    return Example(name, example.title, example.description, example.citation, load_example(name))
