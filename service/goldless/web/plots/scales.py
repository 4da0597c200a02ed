"""Scales, which map values to canvas coordinates, and their axes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from goldless.arrays import Floats
from goldless.web.plots.canvas import GRIDLINE, MUTED, Canvas
from goldless.web.plots.labels import format_percent_tick

_TICK_FONT_SIZE = 10


@dataclass(frozen=True)
class Scale:
    ticks: Sequence[float]
    """Ascending. The first maps to `start` and the last to `end`."""
    start: float
    end: float
    format_tick: Callable[[float], str] = format_percent_tick
    transform: Callable[[Floats], Floats] = np.asarray

    def __call__(self, values: ArrayLike) -> Floats:
        """Return the coordinates of `values`. None maps to NaN, which is not drawn."""
        low, high = self.transform(np.array([self.ticks[0], self.ticks[-1]]))
        fraction = (self.transform(np.asarray(values, dtype=np.float64)) - low) / (high - low)
        return np.asarray(self.start + fraction * (self.end - self.start))


def choose_ticks(
    values: ArrayLike, max_intervals: int = 5, *, bounds: tuple[float, float] = (0, 1), integer: bool = False
) -> list[float]:
    """Return round numbers that span the finite `values`, clipped to `bounds`."""
    finite = np.asarray(values, dtype=np.float64)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    if high - low < 1e-9:
        low, high = (low - 1, high + 1) if integer else (low - 0.01, high + 0.01)
    low, high = np.clip([low, high], *bounds)
    ticks = np.round(MaxNLocator(max_intervals, steps=[1, 2, 5, 10], integer=integer).tick_values(low, high), 12)
    in_range = (np.append(ticks[1:], np.inf) > low) & (np.append(-np.inf, ticks[:-1]) < high)
    return list(map(float, np.unique(np.clip(ticks[in_range], *bounds))))


def draw_x_axis(canvas: Canvas, scale: Scale, top: float, bottom: float, title: str = "") -> None:
    """Draw gridlines from `top` to `bottom`, with tick labels below."""
    coordinates = scale(scale.ticks)
    canvas.draw_segments(coordinates, top, coordinates, bottom, GRIDLINE, 0.7)
    for x, tick in zip(coordinates, scale.ticks, strict=True):
        canvas.draw_text(x, bottom + 10, scale.format_tick(tick), MUTED, "center", size=_TICK_FONT_SIZE)
    if title:
        canvas.draw_text(
            (scale.start + scale.end) / 2,
            bottom + 28,
            title,
            MUTED,
            "center",
            max_width=abs(scale.end - scale.start) + 40,
        )


def draw_y_axis(canvas: Canvas, scale: Scale, left: float, right: float) -> None:
    coordinates = scale(scale.ticks)
    canvas.draw_segments(left, coordinates, right, coordinates, GRIDLINE, 0.7)
    for y, tick in zip(coordinates, scale.ticks, strict=True):
        canvas.draw_text(left - 6, y, scale.format_tick(tick), MUTED, "right", size=_TICK_FONT_SIZE)
