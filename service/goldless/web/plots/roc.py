"""Narrow plots in ROC space, and the histogram of a graded test's results by class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats
from goldless.results.effects import RocPath, SummaryRoc
from goldless.web.plots.canvas import (
    ACCENT,
    FLAGGED,
    FOREGROUND,
    LIGHT_ACCENT,
    MUTED,
    NARROW_WIDTH,
    PRIMARY,
    SECONDARY,
    SERIES_STYLES,
    Align,
    Canvas,
    SeriesStyle,
)
from goldless.web.plots.intervals import Intervals, draw_labelled_rows
from goldless.web.plots.labels import estimate_text_width, format_count_tick
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

_LEFT, _TOP, _SIDE = 48, 28, 280
_UNIT_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)
_MAX_POPULATION_MARKERS = 500


@dataclass(frozen=True, eq=False)
class RocSeries:
    name: str
    false_positive_rate: Floats
    sensitivity: Intervals
    cutoff_points: Floats
    """(cut-offs, 2): the false positive rate and the sensitivity."""
    reported_index: int
    reported_label: str


def _draw_roc_axes(x_ticks: Sequence[float], y_ticks: Sequence[float]) -> tuple[Canvas, Scale, Scale]:
    canvas = Canvas(_TOP + _SIDE + 40, NARROW_WIDTH)
    x_scale, y_scale = Scale(x_ticks, _LEFT, _LEFT + _SIDE), Scale(y_ticks, _TOP + _SIDE, _TOP)
    canvas.draw_text(_LEFT, 10, "Sensitivity", bold=True)
    draw_y_axis(canvas, y_scale, _LEFT, _LEFT + _SIDE)
    draw_x_axis(canvas, x_scale, _TOP, _TOP + _SIDE, "1 \N{MINUS SIGN} specificity")
    return canvas, x_scale, y_scale


def plot_roc_curves(curves: Sequence[RocSeries]) -> Canvas:
    """A single curve is drawn with its band and its reported cut-off."""
    canvas, x_scale, y_scale = _draw_roc_axes(_UNIT_TICKS, _UNIT_TICKS)
    canvas.draw_line(x_scale([0, 1]), y_scale([0, 1]), MUTED, 0.7, dashed=True)
    legend = []
    for curve, style in zip(curves, SERIES_STYLES, strict=False):
        x, (median, lower, upper) = x_scale(curve.false_positive_rate), y_scale(curve.sensitivity).T
        if len(curves) == 1:
            canvas.draw_band(x, lower, upper, (LIGHT_ACCENT, 0.7))
        canvas.draw_line(x, median, style.colour, 1.5)
        canvas.draw_markers(x_scale(curve.cutoff_points[:, 0]), y_scale(curve.cutoff_points[:, 1]), style, 4.5)
        legend.append((curve.name, style))
    if len(curves) == 1:
        false_positive_rate, sensitivity = curves[0].cutoff_points[curves[0].reported_index]
        canvas.draw_markers(x_scale(false_positive_rate), y_scale(sensitivity), FLAGGED, 9)
        legend.append((f"Reported: {curves[0].reported_label}", FLAGGED))
    canvas.draw_legend(legend, _LEFT)
    return canvas


def plot_summary_roc(summary: SummaryRoc, populations: Floats, centre: Floats) -> Canvas:
    """The rows of `populations` (2, populations) and of `centre` (2,) are the sensitivity and the specificity."""
    paths = summary.prediction_region, summary.credible_region, summary.curve
    sensitivities = np.concatenate([populations[0], *(path.sensitivity for path in paths)])
    specificities = np.concatenate([populations[1], *(path.specificity for path in paths)])
    canvas, x_scale, y_scale = _draw_roc_axes(
        choose_ticks([0, *(1 - specificities)]), choose_ticks([1, *sensitivities])
    )

    def get_coordinates(path: RocPath) -> tuple[Floats, Floats]:
        return x_scale(1 - np.array(path.specificity)), y_scale(path.sensitivity)

    canvas.draw_polygon(*get_coordinates(summary.credible_region), (LIGHT_ACCENT, 0.7))
    canvas.draw_line(*get_coordinates(summary.prediction_region), FOREGROUND, 1.2, dashed=True)
    canvas.draw_line(*get_coordinates(summary.curve), ACCENT, 1.6)
    sensitivity, specificity = populations[:, :: -(-populations.shape[1] // _MAX_POPULATION_MARKERS)]
    canvas.draw_markers(x_scale(1 - specificity), y_scale(sensitivity), SECONDARY, 5)
    canvas.draw_markers(x_scale(1 - centre[1]), y_scale(centre[0]), FLAGGED, 9)
    prediction_style, curve_style = SeriesStyle(FOREGROUND, "", dashed=True), SeriesStyle(PRIMARY.colour, "")
    entries = ("Central value", FLAGGED), ("Population", SECONDARY), ("Summary curve", curve_style)
    canvas.draw_legend([*entries, ("Prediction region", prediction_style)], _LEFT)
    return canvas


def _format_bar_count(count: float) -> str:
    """Counts from a million up have three significant digits, so that their labels stay short."""
    return format_count_tick(float(f"{count:.3g}") if count >= 1e6 else round(count))


def plot_class_histogram(labels: Sequence[str], counts: Floats, threshold: int) -> Canvas:
    """Draw opposed bars. `counts` is (levels, 2): the healthy and the diseased. A line follows row `threshold`."""
    canvas, row_height = Canvas(0, NARROW_WIDTH), float(np.clip(_SIDE / len(labels), 13, 30))
    row_centres, left, bottom = draw_labelled_rows(canvas, labels, row_height, 130)
    texts = [[_format_bar_count(count) for count in column] for column in counts.T.tolist()]
    margin = max(estimate_text_width(text, 10) for column in texts for text in column) + 4
    left, right = left - 20 + margin, NARROW_WIDTH - margin
    widths = counts * (right - left) / counts.max(axis=0).sum()
    centre = left + widths[:, 0].max()
    sides: tuple[tuple[str, int, Align, str], ...] = (
        ("Healthy", -1, "right", LIGHT_ACCENT),
        ("Diseased", 1, "left", ACCENT),
    )
    title_x = min(centre, NARROW_WIDTH - 66)
    for (title, sign, align, colour), lengths, column in zip(sides, widths.T, texts, strict=True):
        canvas.draw_text(title_x + 5 * sign, 14, title, FOREGROUND, align, bold=True)
        canvas.draw_rectangles(centre, row_centres - 0.4 * row_height, sign * lengths, 0.8 * row_height, colour)
        for y, length, text in zip(row_centres, lengths, column, strict=True):
            canvas.draw_text(centre + sign * (length + 3), y, text, MUTED, align, size=10)
    canvas.draw_line(centre, [_TOP, bottom], MUTED, 0.7)
    canvas.draw_line([0, NARROW_WIDTH], row_centres[threshold] + row_height / 2, FLAGGED.colour, 1.4, dashed=True)
    canvas.height = bottom + 6
    return canvas
