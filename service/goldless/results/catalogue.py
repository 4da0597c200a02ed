"""The responses of GET /v1/backends and GET /v1/examples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any


@dataclass(frozen=True, slots=True)
class Backend:
    name: Annotated[str, "A value for `sampler.backend`."]
    default: bool
    description: str | None
    available: Annotated[bool, "Whether it can run on the machine that responds."]
    problem: Annotated[str | None, "Why it cannot run."]
    versions: Annotated[Mapping[str, str], "The software whose version could change the draws."]


@dataclass(frozen=True, slots=True)
class Backends:
    backends: tuple[Backend, ...]


@dataclass(frozen=True, slots=True)
class Example:
    name: str
    title: str
    description: str
    citation: Annotated[str, "The source of the data."]
    job: Annotated[dict[str, Any], "Ready for POST /v1/jobs."]


@dataclass(frozen=True, slots=True)
class Examples:
    examples: tuple[Example, ...]
