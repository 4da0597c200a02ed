"""Progress reporting for long computations."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done, from 0 to 1, and a short description of the current stage."""


def ignore_progress(fraction: float, stage: str) -> None:
    """Discard a progress report."""


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Map one step's progress from [0, 1] to [`start`, `end`] of the overall progress."""
    return lambda fraction, stage: progress(start + (end - start) * fraction, stage)
