"""Small multiples with one panel for each parameter: prior and posterior densities, traces and autocorrelation."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from goldless.arrays import Floats
from goldless.draws.quantiles import compute_quantiles
from goldless.web.plots.canvas import (
    ACCENT,
    FOREGROUND,
    GRIDLINE,
    LIGHT_ACCENT,
    MUTED,
    SUCCESS,
    WARNING,
    WIDTH,
    Canvas,
    SeriesStyle,
)
from goldless.web.plots.labels import (
    format_number_tick,
    format_percent_tick,
    truncate_labels,
)
from goldless.web.plots.scales import Scale, choose_ticks, draw_x_axis, draw_y_axis

_COLUMN_COUNT = 3
_PANEL_WIDTH = WIDTH / _COLUMN_COUNT
_PANEL_HEIGHT = 114
_PLOT_HEIGHT = 54
_BIN_COUNT = 48
_TRACE_POINTS = 200
_CHAIN_COLOURS = (ACCENT, WARNING, SUCCESS, FOREGROUND)
_MAX_LAG = 30


def _iterate_panels(canvas: Canvas, titles: Sequence[str], inset: float) -> Iterator[tuple[float, float, float, float]]:
    """Draw each title on two lines, split at a colon, and yield the panel's left, right, top and bottom edges."""
    canvas.height = _PANEL_HEIGHT * ceil(len(titles) / _COLUMN_COUNT)
    max_width = _PANEL_WIDTH - inset - 4
    names = truncate_labels([title.split(": ", 1)[-1] for title in titles], max_width, 10.5)
    for index, (title, name) in enumerate(zip(titles, names, strict=True)):
        row, column = divmod(index, _COLUMN_COUNT)
        left, top = column * _PANEL_WIDTH + inset, row * _PANEL_HEIGHT + 36
        kind = title.partition(": ")[0] if ": " in title else ""
        canvas.draw_text(left, top - 26, kind, MUTED, size=10, max_width=max_width)
        canvas.draw_text(left, top - 13, name, size=10.5)
        yield left, (column + 1) * _PANEL_WIDTH - 26, top, top + _PLOT_HEIGHT


def _choose_parameter_ticks(values: Floats, is_proportion: bool, max_intervals: int, margin: float = 0) -> list[float]:
    """The axis extends below 0 only if `values` do."""
    limits = np.array([values.min(), values.max()]) + margin * np.ptp(values) * np.array([-1, 1])
    return choose_ticks(
        limits, max_intervals, bounds=(0 if values.min() >= 0 else -np.inf, 1 if is_proportion else np.inf)
    )


def plot_prior_posterior(
    titles: Sequence[str],
    proportions: Sequence[bool],
    posterior: Floats,
    prior_cdfs: Sequence[Callable[[Floats], Floats] | None],
) -> Canvas:
    """Both densities share one scale, over the posterior's range."""
    canvas = Canvas()
    panels = zip(_iterate_panels(canvas, titles, 18), proportions, posterior, prior_cdfs, strict=True)
    for (left, right, top, bottom), is_proportion, draws, prior_cdf in panels:
        ticks = _choose_parameter_ticks(compute_quantiles(draws, [0.001, 0.999]), is_proportion, 4, margin=0.1)
        x_scale = Scale(ticks, left, right, format_percent_tick if is_proportion else format_number_tick)
        edges = np.linspace(ticks[0], ticks[-1], _BIN_COUNT + 1)
        posterior_mass = np.histogram(draws, edges)[0] / len(draws)
        prior_mass = np.diff(prior_cdf(edges)) if prior_cdf else np.full(_BIN_COUNT, np.nan)
        y_scale = Scale([0, np.nanmax([posterior_mass, prior_mass])], bottom, top)
        draw_x_axis(canvas, x_scale, top, bottom)
        canvas.draw_polygon(
            x_scale(np.repeat(edges, 2)), y_scale(np.pad(np.repeat(posterior_mass, 2), 1)), LIGHT_ACCENT
        )
        canvas.draw_line(x_scale(np.repeat(edges, 2)), y_scale(np.pad(np.repeat(posterior_mass, 2), 1)), ACCENT, 0.8)
        canvas.draw_line(x_scale((edges[1:] + edges[:-1]) / 2), y_scale(prior_mass), WARNING, 1.4, dashed=True)
    canvas.draw_legend([("Posterior", SeriesStyle(ACCENT, "")), ("Prior", SeriesStyle(WARNING, "", dashed=True))], 18)
    return canvas


def plot_traces(titles: Sequence[str], proportions: Sequence[bool], values: Floats, show_axis: bool) -> Canvas:
    """`values` is (parameters, chains, draws). Without the axis, the plot reveals no estimate."""
    canvas = Canvas()
    chain_count, draw_count = values.shape[1:]
    point_count = min(_TRACE_POINTS, max(4 * _TRACE_POINTS // chain_count, 50), draw_count)
    draw_indices = np.linspace(0, draw_count - 1, point_count).round().astype(int)
    panels = zip(
        _iterate_panels(canvas, titles, 46 if show_axis else 18), proportions, values[:, :, draw_indices], strict=True
    )
    for (left, right, top, bottom), is_proportion, traces in panels:
        y_scale = Scale(
            _choose_parameter_ticks(traces, is_proportion, 3),
            bottom + 10,
            top,
            format_percent_tick if is_proportion else format_number_tick,
        )
        if show_axis:
            draw_y_axis(canvas, y_scale, left, right + 18)
        else:
            canvas.draw_segments(
                left, [y_scale.start, y_scale.end], right + 18, [y_scale.start, y_scale.end], GRIDLINE, 0.7
            )
        for chain, trace in enumerate(traces):
            colour = _CHAIN_COLOURS[chain % len(_CHAIN_COLOURS)]
            canvas.draw_line(np.linspace(left, right + 18, point_count), y_scale(trace), (colour, 0.6), 0.6)
    canvas.draw_text(
        WIDTH / 2, canvas.height + 2, f"Draws 1 to {draw_count:,} of each chain, left to right", MUTED, "center"
    )
    canvas.height += 12
    if chain_count <= len(_CHAIN_COLOURS):
        canvas.draw_legend(
            [(f"Chain {n + 1}", SeriesStyle(colour, "")) for n, colour in enumerate(_CHAIN_COLOURS[:chain_count])], 18
        )
    return canvas


def compute_autocorrelation(values: Floats, max_lag: int) -> Floats:
    """Return (parameters, max_lag + 1), centred on the mean of all chains so that unmixed chains give high values."""
    centred = values - values.mean(axis=(1, 2), keepdims=True)
    length = next_fast_len(values.shape[2] + max_lag, real=True)
    covariance = irfft((np.abs(rfft(centred, length)) ** 2).mean(axis=1), length)[:, : max_lag + 1]
    return np.asarray(np.divide(covariance, covariance[:, :1], np.ones_like(covariance), where=covariance[:, :1] > 0))


def plot_autocorrelation(titles: Sequence[str], values: Floats) -> Canvas:
    canvas = Canvas()
    correlations = compute_autocorrelation(values, _MAX_LAG)
    ticks = [-0.5, 0, 0.5, 1] if correlations.min() < -0.1 else [0, 0.5, 1]
    for (left, right, top, bottom), correlation in zip(_iterate_panels(canvas, titles, 34), correlations, strict=True):
        x_scale, y_scale = (
            Scale([0, 10, 20, _MAX_LAG], left + 4, right, format_number_tick),
            Scale(ticks, bottom, top, format_number_tick),
        )
        draw_y_axis(canvas, y_scale, left, right + 4)
        draw_x_axis(canvas, x_scale, bottom, bottom + 2)
        lags = x_scale(np.arange(len(correlation)))
        canvas.draw_segments(lags, y_scale(0), lags, y_scale(np.maximum(correlation, ticks[0])), ACCENT, 3)
    canvas.draw_text(WIDTH / 2, canvas.height + 6, "Lag, in draws", MUTED, "center")
    canvas.height += 16
    return canvas
