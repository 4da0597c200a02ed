"""Posterior summaries of draws."""

from collections.abc import Mapping
from itertools import chain
from math import isfinite

import numpy as np

from goldless.arrays import Floats, Ints, iterate_chunks
from goldless.draws.quantiles import compute_quantiles, get_interval_levels, interpolate_quantiles
from goldless.draws.sample import Sample
from goldless.results.summary import Band, Summary
from goldless.study import Study


def compute_statistics(values: Floats, level: float) -> list[list[float]]:
    """Return the median, lower limit, upper limit, mean and SD of each row of (quantities, draws)."""
    draw_count = values.shape[1]
    statistics = np.empty((5, len(values)))
    median, lower, upper, mean, sd = statistics
    with np.errstate(invalid="ignore", over="ignore"):
        for rows in iterate_chunks(len(values), draw_count):
            draws = np.sort(values[rows])
            lower[rows], median[rows], upper[rows] = interpolate_quantiles(draws, get_interval_levels(level)).T
            # Centring on the median gives a constant exactly its own value as its mean, and an SD of exactly 0.
            draws -= median[rows, None]
            offset = draws.mean(axis=1)
            mean[rows] = median[rows] + offset
            sum_of_squares = np.maximum(np.vecdot(draws, draws) - draw_count * offset**2, 0)
            sd[rows] = np.sqrt(sum_of_squares / max(draw_count - 1, 1))
    by_quantity: list[list[float]] = statistics.T.tolist()
    return by_quantity


def summarize(values: Floats, level: float) -> list[Summary | None]:
    """Summarize each row of (quantities, draws) over the draws in which it is not NaN.

    A quantity whose median is not finite, such as one that is always 0 / 0, gives None.
    """
    statistics, is_undefined = compute_statistics(values, level), np.isnan(values)
    # A perfectly specific test has no positive result, and so no PPV, in the draws where a population is free.
    for row in np.flatnonzero(is_undefined.any(axis=1) & ~is_undefined.all(axis=1)):
        [statistics[row]] = compute_statistics(values[row, ~is_undefined[row]][None], level)
    return [
        Summary(median, lower, upper, mean, sd) if isfinite(median) else None
        for median, lower, upper, mean, sd in statistics
    ]


def summarize_defined(values: Floats, level: float) -> list[Summary]:
    """Summarize each row of (quantities, draws), for quantities that are defined in every draw."""
    return [
        Summary(median, lower, upper, mean, sd) for median, lower, upper, mean, sd in compute_statistics(values, level)
    ]


def summarize_band(values: Floats, level: float) -> Band:
    """Summarize a curve from (points, draws)."""
    lower, median, upper = map(tuple, compute_quantiles(values, get_interval_levels(level)).T.tolist())
    return Band(median, lower, upper)


def summarize_by_name(quantities: Mapping[str, Floats], level: float) -> dict[str, list[Summary | None]]:
    """Summarize several arrays of (quantities, draws) that have the same shape."""
    summaries = summarize(np.concatenate(list(quantities.values())), level)
    row_count = len(summaries) // len(quantities)
    return {name: summaries[index * row_count : (index + 1) * row_count] for index, name in enumerate(quantities)}


def summarize_parameters(study: Study, sample: Sample, rows: Ints, level: float) -> list[Summary]:
    """Summarize `rows` of the layout, each with its convergence diagnostics if it has any."""
    diagnostics = sample.diagnostics
    columns = np.column_stack([diagnostics.rhat, diagnostics.ess_bulk, diagnostics.ess_tail, diagnostics.mcse_mean])
    diagnostics_by_row = dict(zip(sample.diagnosed_rows.tolist(), columns.tolist(), strict=True))
    is_fixed = (~np.isnan(study.layout.fixed_values)).tolist()
    theta = sample.theta
    chunks = iterate_chunks(len(rows), theta.shape[1])
    statistics = chain.from_iterable(compute_statistics(theta[rows[chunk]], level) for chunk in chunks)
    summaries = []
    for row, (median, lower, upper, mean, sd) in zip(rows.tolist(), statistics, strict=True):
        rhat, ess_bulk, ess_tail, mcse_mean = diagnostics_by_row.get(row, (None,) * 4)
        summaries.append(Summary(median, lower, upper, mean, sd, rhat, ess_bulk, ess_tail, mcse_mean, is_fixed[row]))
    return summaries
