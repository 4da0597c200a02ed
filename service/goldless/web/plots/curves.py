"""Line plots: bias against the number of component tests, and interval width against sample size."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from goldless.arrays import Floats
from goldless.web.plots.canvas import FOREGROUND, MUTED, PRIMARY, SERIES_STYLES, WIDTH, Canvas, SeriesStyle
from goldless.web.plots.labels import (
    estimate_text_width,
    format_count_tick,
    format_number_tick,
    truncate_labels,
)
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

_TOP, _BOTTOM = 30, 200
_PANEL_WIDTH = WIDTH / 3
_REFERENCE_LINE = SeriesStyle(FOREGROUND, "", dashed=True)


def _draw_curve(canvas: Canvas, x: Floats, y: Floats, style: SeriesStyle) -> None:
    canvas.draw_line(x, y, style.colour, 1.4)
    canvas.draw_markers(x, y, style, 5.5)


def plot_reference_bias(sizes: Sequence[int], apparent_values: Floats, true_values: Sequence[float]) -> Canvas:
    """`apparent_values` is (3, sizes). Its rows and `true_values` are the sensitivity, specificity and prevalence."""
    canvas = Canvas(_BOTTOM + 46)
    ticks = choose_ticks(sizes, 6, bounds=(1, np.inf), integer=True)
    panels = zip(("Sensitivity", "Specificity", "Prevalence"), apparent_values, true_values, strict=True)
    for index, (title, apparent, true_value) in enumerate(panels):
        left, right = index * _PANEL_WIDTH + 48, (index + 1) * _PANEL_WIDTH - 12
        x_scale = Scale(ticks, left + 10, right - 10, format_number_tick)
        y_scale = Scale(choose_ticks([*apparent, true_value - 0.005, true_value + 0.005], 4), _BOTTOM, _TOP)
        canvas.draw_text(left, 10, title, bold=True)
        draw_y_axis(canvas, y_scale, left, right)
        draw_x_axis(canvas, x_scale, _BOTTOM, _BOTTOM + 3, "Tests in the reference")
        canvas.draw_line([left, right], y_scale(true_value), FOREGROUND, 1.2, dashed=True)
        _draw_curve(canvas, x_scale(sizes), y_scale(apparent), PRIMARY)
    canvas.draw_legend([("Apparent value against the reference", PRIMARY), ("True value", _REFERENCE_LINE)], 48)
    return canvas


def _choose_size_ticks(sizes: Sequence[int], axis_length: float) -> list[float]:
    """Return the sizes whose labels do not overlap on a logarithmic axis, including the first and the last."""
    if len(sizes) == 1:
        return [sizes[0] / 2, sizes[0], sizes[0] * 2]
    min_ratio = (sizes[-1] / sizes[0]) ** (estimate_text_width(format_count_tick(sizes[-1]), 10) / axis_length)
    ticks: list[float] = [sizes[0]]
    for size in sizes[1:-1]:
        if ticks[-1] * min_ratio < size < sizes[-1] / min_ratio:
            ticks.append(size)
    return [*ticks, sizes[-1]]


def plot_interval_widths(
    sizes: Sequence[int], panels: Mapping[str, Mapping[str, Floats]], target: float | None
) -> Canvas:
    """Each panel maps a test or population to its width at each size. Of many lines, only the widest are labelled."""
    canvas = Canvas(_BOTTOM + 40)
    all_widths = [width for lines in panels.values() for widths in lines.values() for width in widths]
    y_scale = Scale(
        choose_ticks([0, target or 0, *all_widths]),
        _BOTTOM,
        _TOP,
        lambda width: f"{format_number_tick(100 * width)} pt",
    )
    for index, (title, lines) in enumerate(panels.items()):
        left, right = index * _PANEL_WIDTH + 44, (index + 1) * _PANEL_WIDTH - 12
        x_scale = Scale(_choose_size_ticks(sizes, right - left - 28), left + 12, right - 16, format_count_tick, np.log)
        canvas.draw_text(left, 10, title, bold=True)
        draw_y_axis(canvas, y_scale, left, right)
        draw_x_axis(canvas, x_scale, _BOTTOM, _BOTTOM + 3, "Subjects in each population")
        if target:
            canvas.draw_line([left, right], y_scale(target), FOREGROUND, 1.2, dashed=True)
        names = list(lines)
        if len(names) > len(SERIES_STYLES):
            names = sorted(names, key=lambda name: -np.nansum(lines[name]))[:3]
            unlabelled = [np.append(widths, np.nan) for name, widths in lines.items() if name not in names]
            canvas.draw_line(
                np.tile(np.append(x_scale(sizes), np.nan), len(unlabelled)),
                y_scale(unlabelled).ravel(),
                (MUTED, 0.4),
                0.7,
            )
            canvas.draw_text(
                left + 22, _BOTTOM + 54 + 16 * len(names), f"{len(unlabelled):,} narrower, in grey", MUTED, size=10
            )
        labels = truncate_labels(names, right - left - 22)
        for row, (name, style) in enumerate(zip(names, cycle(SERIES_STYLES))):
            _draw_curve(canvas, x_scale(sizes), y_scale(lines[name]), style)
            y = _BOTTOM + 54 + 16 * row
            _draw_curve(canvas, np.array([left + 6]), np.array([y]), style)
            canvas.draw_text(left + 22, y, labels[row])
        canvas.height = max(canvas.height, _BOTTOM + 48 + 16 * (len(names) + (len(names) < len(lines))))
    if target:
        canvas.draw_legend(
            [(f"Target: {format_number_tick(100 * target)} percentage points (pt)", _REFERENCE_LINE)], 44
        )
    return canvas
