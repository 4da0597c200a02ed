"""Lets a long computation show that it is advancing, without a callback in every signature."""

from collections.abc import Callable
from contextvars import ContextVar

HEARTBEAT_LISTENER: ContextVar[Callable[[float | None], None] | None] = ContextVar("heartbeat_listener", default=None)


def send_heartbeat(fraction: float | None = None) -> None:
    """Report that work was done, and if it is known the `fraction` of the current batch of draws. It is cheap."""
    if listener := HEARTBEAT_LISTENER.get():
        listener(fraction)
