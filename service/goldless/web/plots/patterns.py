"""Plots with one row for each response pattern, and the predictive histogram of a single pattern."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from goldless.arrays import Floats, Ints, Patterns
from goldless.draws.quantiles import compute_quantiles
from goldless.web.plots.canvas import (
    ACCENT,
    FLAGGED,
    FOREGROUND,
    LIGHT_ACCENT,
    MUTED,
    PRIMARY,
    WARNING,
    WIDTH,
    Canvas,
    SeriesStyle,
)
from goldless.web.plots.intervals import Intervals, draw_intervals, draw_stripes
from goldless.web.plots.labels import (
    compute_label_width,
    format_count_tick,
    truncate_labels,
)
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

_ROW_HEIGHT = 16
_MAX_PATTERN_WIDTH = 300
_MAX_BIN_COUNT = 60
_POSITIVE, _NEGATIVE = SeriesStyle(FOREGROUND), SeriesStyle(MUTED, filled=False)


@dataclass(frozen=True, eq=False)
class PatternLabels:
    tests: Sequence[str]
    patterns: Patterns
    populations: Sequence[str]
    """One for each row; empty if the populations are combined."""


def _draw_pattern_rows(canvas: Canvas, labels: PatternLabels) -> tuple[Floats, float, float, float]:
    """Draw each pattern as markers. Return the row centres, and the left, top and bottom edges of the plot area."""
    column_width = min(17, _MAX_PATTERN_WIDTH / len(labels.tests))
    size = min(10, column_width)
    test_label_width, population_label_width = (
        compute_label_width(labels.tests, 110),
        compute_label_width(labels.populations, 120),
    )
    top = max(test_label_width + 10, 26)
    row_centres = draw_stripes(canvas, top, len(labels.patterns), _ROW_HEIGHT)
    for row, population in enumerate(populations := truncate_labels(labels.populations, population_label_width)):
        if row == 0 or population != populations[row - 1]:
            canvas.draw_text(8, row_centres[row], population)
    columns = population_label_width + 12 + column_width * (np.arange(len(labels.tests)) + 0.5)
    for x, test in zip(columns, truncate_labels(labels.tests, test_label_width, size), strict=True):
        canvas.draw_text(x, top - 6, test, size=size, angle=90)
    for result, style in (1, _POSITIVE), (0, _NEGATIVE):
        rows, tests = np.nonzero(labels.patterns == result)
        canvas.draw_markers(columns[tests], row_centres[rows], style, min(6.5, column_width - 2))
    return row_centres, columns[-1] + 32, top, top + _ROW_HEIGHT * len(row_centres)


def _draw_result_legend(canvas: Canvas, labels: PatternLabels, y: float) -> None:
    for x, name, style in (12, "positive", _POSITIVE), (82, "negative", _NEGATIVE):
        canvas.draw_markers(x, y, style)
        canvas.draw_text(x + 8, y, name, MUTED, size=10)
    if (labels.patterns < 0).any():
        canvas.draw_text(150, y, "blank: missing", MUTED, size=10)


def _choose_sqrt_ticks(max_count: float) -> list[float]:
    """Return round counts that are about evenly spaced on a square-root scale."""
    squares = max_count * np.linspace(0, 1, 6)[1:] ** 2
    unit = 10 ** np.floor(np.log10(np.maximum(squares, 1)))
    return [0, *map(float, np.unique(np.ceil(squares / unit) * unit))]


def plot_observed_predicted(labels: PatternLabels, observed: Ints, predicted: Intervals, interval: str) -> Canvas:
    canvas = Canvas()
    row_centres, left, top, bottom = _draw_pattern_rows(canvas, labels)
    max_count = float(np.nanmax(predicted, initial=observed.max(initial=1)))
    scale = Scale(_choose_sqrt_ticks(max_count), left, WIDTH - 28, format_count_tick, np.sqrt)
    canvas.draw_text(left, top - 12, "Subjects, on a square-root scale", bold=True)
    draw_x_axis(canvas, scale, top, bottom)
    centre, lower, upper = scale(predicted).T
    canvas.draw_segments(lower, row_centres, upper, row_centres, LIGHT_ACCENT, 8)
    canvas.draw_segments(centre, row_centres - 5, centre, row_centres + 5, ACCENT, 1.4)
    outside = (observed < predicted[:, 1]) | (observed > predicted[:, 2])
    canvas.draw_markers(scale(observed[~outside]), row_centres[~outside], PRIMARY, 5.5)
    canvas.draw_markers(scale(observed[outside]), row_centres[outside], FLAGGED, 7)
    _draw_result_legend(canvas, labels, bottom + 28)
    canvas.height = bottom + 36
    for x, name, style in (12, "Observed", PRIMARY), (102, "Observed, outside the interval", FLAGGED):
        canvas.draw_markers(x, bottom + 48, style)
        canvas.draw_text(x + 9, bottom + 48, name)
    canvas.draw_line([312, 340], bottom + 48, LIGHT_ACCENT, 8)
    canvas.draw_line(326, [bottom + 43, bottom + 53], ACCENT, 1.4)
    canvas.draw_text(347, bottom + 48, f"Predicted: mean and {interval}")
    canvas.height = bottom + 60
    return canvas


def plot_disease_probabilities(labels: PatternLabels, probabilities: Intervals, title: str) -> Canvas:
    canvas = Canvas()
    row_centres, left, top, bottom = _draw_pattern_rows(canvas, labels)
    scale = Scale([0, 0.25, 0.5, 0.75, 1], left, WIDTH - 28)
    canvas.draw_text(left, top - 12, title, bold=True, max_width=WIDTH - left)
    draw_x_axis(canvas, scale, top, bottom)
    draw_intervals(canvas, scale, row_centres, probabilities, PRIMARY)
    _draw_result_legend(canvas, labels, bottom + 28)
    canvas.height = bottom + 40
    return canvas


def plot_predictive_histogram(replicates: Ints, observed: int, title: str) -> Canvas:
    canvas, top, bottom = Canvas(242), 48, 200
    low, high = compute_quantiles(replicates.astype(np.float64), [0.0002, 0.9998])
    ticks = choose_ticks([low, high, observed], 8, bounds=(0, np.inf), integer=True)
    width = np.ceil((ticks[-1] - ticks[0] + 1) / _MAX_BIN_COUNT)
    # One edge lies just under the observed count, so each bin is entirely on one side of it.
    first_edge = observed - width * np.ceil((observed - ticks[0]) / width)
    edges = np.arange(first_edge, ticks[-1] + width + 1, width) - 0.5
    frequencies = np.histogram(replicates, edges)[0] / len(replicates)
    margin = (WIDTH - 80) * width / (ticks[-1] - ticks[0] + 2 * width)
    x_scale = Scale(ticks, 56 + margin, WIDTH - 24 - margin, format_count_tick)
    y_scale = Scale(choose_ticks([0, frequencies.max()], 4), bottom, top)
    canvas.draw_text(8, 10, title, bold=True, max_width=WIDTH - 16)
    canvas.draw_text(8, 30, "Share of simulated studies", MUTED, size=10)
    draw_y_axis(canvas, y_scale, 48, WIDTH - 16)
    draw_x_axis(canvas, x_scale, bottom, bottom + 3, "Subjects with this pattern")
    colours = np.where(edges[:-1] > observed - 1, ACCENT, LIGHT_ACCENT).tolist()
    canvas.draw_rectangles(
        x_scale(edges[:-1]) + 0.5, y_scale(frequencies), margin - 1, bottom - y_scale(frequencies), colours
    )
    x = float(x_scale(observed))
    canvas.draw_line(x, [top - 8, bottom], WARNING, 1.6)
    canvas.draw_text(min(max(x, 240), WIDTH - 90), top - 18, f"Observed: {observed:,}", WARNING, "center", bold=True)
    return canvas
