"""Diagnostic test accuracy without a gold standard.

    result = goldless.fit(frame, tests=["PCR", "ELISA", "culture"], population="herd")
    result.summary()

`Client(url)` has the same functions as methods, and runs them on a server.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from goldless.sdk.client import Client
    from goldless.sdk.errors import GoldlessError, InvalidJobError, JobFailedError, ProblemError, UnusableResultError
    from goldless.sdk.local import check, classical, compare, fit, plan, reference_bias, run
    from goldless.sdk.result import Result

__all__ = [
    "Client",
    "GoldlessError",
    "InvalidJobError",
    "JobFailedError",
    "ProblemError",
    "Result",
    "UnusableResultError",
    "check",
    "classical",
    "compare",
    "fit",
    "plan",
    "reference_bias",
    "run",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import a public name on first use, since every process of the service imports this module too."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "errors" if name.endswith("Error") else name.lower() if name[0].isupper() else "local"
        return getattr(import_module(f"goldless.sdk.{module}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
