"""Narrow plots of a prevalence or an accuracy against one covariate."""

from collections.abc import Sequence

import numpy as np

from goldless.arrays import Floats
from goldless.web.plots.canvas import ACCENT, LIGHT_ACCENT, NARROW_WIDTH, PRIMARY, Canvas
from goldless.web.plots.intervals import Intervals, draw_intervals, draw_labelled_rows
from goldless.web.plots.labels import format_count_tick
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

_TOP, _BOTTOM = 28, 190
_LEFT, _RIGHT = 48, NARROW_WIDTH - 28


def plot_numeric_effect(grid: Floats, band: Intervals, covariate: str, quantity: str) -> Canvas:
    canvas = Canvas(_BOTTOM + 40, NARROW_WIDTH)
    x_scale = Scale(choose_ticks(grid, 4, bounds=(-np.inf, np.inf)), _LEFT, _RIGHT, format_count_tick)
    y_scale = Scale(choose_ticks(band), _BOTTOM, _TOP)
    canvas.draw_text(_LEFT, 10, quantity, bold=True)
    draw_y_axis(canvas, y_scale, _LEFT, _RIGHT)
    draw_x_axis(canvas, x_scale, _BOTTOM, _BOTTOM + 3, covariate)
    median, lower, upper = y_scale(band).T
    canvas.draw_band(x_scale(grid), lower, upper, (LIGHT_ACCENT, 0.7))
    canvas.draw_line(x_scale(grid), median, ACCENT, 1.8)
    return canvas


def plot_level_probabilities(levels: Sequence[str], intervals: Intervals, quantity: str) -> Canvas:
    canvas = Canvas(0, NARROW_WIDTH)
    row_centres, left, bottom = draw_labelled_rows(canvas, levels, 24 if len(levels) < 20 else 13, 110)
    scale = Scale(choose_ticks(intervals, 4), left, _RIGHT)
    canvas.draw_text(left, 10, quantity, bold=True)
    draw_x_axis(canvas, scale, _TOP, bottom)
    draw_intervals(canvas, scale, row_centres, intervals, PRIMARY)
    canvas.height = bottom + 22
    return canvas
