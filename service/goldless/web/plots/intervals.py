"""Forest plots: estimates with their intervals, one row for each test, population or model."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from goldless.arrays import Floats
from goldless.web.plots.canvas import LIGHT_ACCENT, MUTED, PRIMARY, STRIPE, WHITE, WIDTH, Canvas, SeriesStyle
from goldless.web.plots.labels import (
    compute_label_width,
    format_number_tick,
    truncate_labels,
)
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

Intervals = Floats
"""(rows, 3): the point estimate, the lower limit and the upper limit; NaN where undefined."""

_TOP = 28
_PANEL_GAP = 56
_MARGIN = 22


def draw_intervals(canvas: Canvas, scale: Scale, y: Floats, intervals: Intervals, style: SeriesStyle) -> None:
    estimate, lower, upper = scale(intervals).T
    canvas.draw_segments(lower, y, upper, y, style.colour, 1.6)
    canvas.draw_markers(estimate, y, style)


def draw_stripes(canvas: Canvas, top: float, row_count: int, row_height: float) -> Floats:
    """Shade alternate rows, and return each row's vertical centre."""
    canvas.draw_rectangles(0, top + row_height * np.arange(0, row_count, 2), canvas.width, row_height, STRIPE)
    return np.asarray(top + row_height * (np.arange(row_count) + 0.5))


def draw_labelled_rows(
    canvas: Canvas, labels: Sequence[str], row_height: float, max_label_width: float = 190
) -> tuple[Floats, float, float]:
    """Return the row centres, and the left and bottom edges of the plot area."""
    max_width = compute_label_width(labels, max_label_width)
    row_centres = draw_stripes(canvas, _TOP, len(labels), row_height)
    for y, label in zip(row_centres, truncate_labels(labels, max_width), strict=True):
        canvas.draw_text(8, y, label)
    return row_centres, max(max_width, 30) + 32, _TOP + row_height * len(labels)


def plot_intervals(
    labels: Sequence[str],
    panels: Mapping[str, Sequence[Intervals]],
    series: Sequence[tuple[str, SeriesStyle]],
    *,
    share_rows: bool = True,
) -> Canvas:
    """Plot proportions. Each panel holds one set of intervals for each series.

    Without `share_rows`, each row has a value in only one series, so the series are not offset.
    """
    spacing = 10 if share_rows else 0
    canvas = Canvas()
    row_centres, left, bottom = draw_labelled_rows(canvas, labels, max(13 + spacing * len(series), 17))
    width = (WIDTH - _MARGIN - left + _PANEL_GAP) / len(panels)
    for index, (title, intervals) in enumerate(panels.items()):
        start = left + index * width
        scale = Scale(choose_ticks(intervals, 10 // len(panels)), start, start + width - _PANEL_GAP)
        if index:
            canvas.draw_rectangles(start - _PANEL_GAP / 2 - 8, _TOP - 1, 16, bottom - _TOP + 2, WHITE)
        canvas.draw_text(start, 12, title, bold=True)
        draw_x_axis(canvas, scale, _TOP, bottom)
        for series_index, (series_intervals, (_, style)) in enumerate(zip(intervals, series, strict=True)):
            draw_intervals(
                canvas, scale, row_centres + spacing * (series_index - (len(series) - 1) / 2), series_intervals, style
            )
    canvas.height = bottom + 26
    canvas.draw_legend(series, 8)
    return canvas


def plot_ranked_intervals(intervals: Intervals, label: str, title: str = "Prevalence") -> Canvas:
    """Plot the proportions of many populations in ascending order, without labels."""
    canvas, bottom, max_count = Canvas(274), 240, 2000
    ranked = intervals[np.argsort(intervals[:, 0])]
    ranked = ranked[np.unique(np.linspace(0, len(ranked) - 1, max_count).round().astype(int))]
    scale = Scale(choose_ticks(ranked), bottom, _TOP)
    left, right = 48, WIDTH - 8
    canvas.draw_text(left, 10, title, bold=True)
    draw_y_axis(canvas, scale, left, right)
    step = (right - left) / len(ranked)
    x = left + step * (np.arange(len(ranked)) + 0.5)
    estimate, lower, upper = scale(ranked).T
    canvas.draw_segments(x, lower, x, upper, LIGHT_ACCENT, min(max(0.6 * step, 0.8), 4))
    canvas.draw_markers(x, estimate, PRIMARY, min(max(0.6 * step, 1), 5))
    caption = f"{len(intervals):,} populations, from the lowest estimate to the highest"
    canvas.draw_text((left + right) / 2, bottom + 16, caption, MUTED, "center")
    canvas.draw_legend([(label, PRIMARY)], left)
    return canvas


def _plot_around_zero(
    labels: Sequence[str],
    intervals: Intervals,
    title: str,
    ticks: Sequence[float],
    format_tick: Callable[[float], str],
    max_label_width: float,
) -> Canvas:
    canvas = Canvas()
    row_centres, left, bottom = draw_labelled_rows(canvas, labels, 24 if len(labels) <= 24 else 17, max_label_width)
    scale = Scale(ticks, left, WIDTH - _MARGIN, format_tick)
    canvas.draw_text(left, 12, title, bold=True)
    draw_x_axis(canvas, scale, _TOP, bottom)
    canvas.draw_line(scale(0), [_TOP, bottom], MUTED, dashed=True)
    draw_intervals(canvas, scale, row_centres, intervals, PRIMARY)
    canvas.height = bottom + 22
    return canvas


def plot_differences(labels: Sequence[str], differences: Intervals, title: str) -> Canvas:
    ticks = choose_ticks(np.append(differences, 0), 8, bounds=(-np.inf, np.inf))
    return _plot_around_zero(labels, differences, title, ticks, format_number_tick, 190)


def plot_odds_ratios(labels: Sequence[str], coefficients: Intervals) -> Canvas:
    """`coefficients` are log odds ratios. The ticks are powers of 10 or 2, or round ratios in a narrow range."""
    extent = np.append(coefficients, 0)
    base = 10 if np.ptp(extent) > 4 else 2
    if np.ptp(extent) > 1:
        exponents = choose_ticks(extent / np.log(base), 6, bounds=(-np.inf, np.inf), integer=True)
    else:
        exponents = np.log2(choose_ticks(np.exp(extent), 6, bounds=(0.25, np.inf))).tolist()

    def format_tick(exponent: float) -> str:
        return f"1e{exponent:g}" if abs(exponent) > 5 and base == 10 else f"{base**exponent:,.6g}"

    title = "Odds ratio, on a logarithmic scale"
    return _plot_around_zero(labels, coefficients / np.log(base), title, exponents, format_tick, 340)
