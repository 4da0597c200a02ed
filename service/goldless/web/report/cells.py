"""Converts estimates to table cells and to arrays for plots."""

from collections.abc import Iterable

import numpy as np

from goldless.formatting import format_interval, format_number, format_proportion
from goldless.presentation.estimates import (
    Estimate,
    format_proportion_parts,
    format_quantity_parts,
    get_point_estimate,
)
from goldless.results.summary import Band, Summary
from goldless.web.plots.intervals import Intervals
from goldless.web.report.blocks import Cell

_MAX_RATIO = 10_000


def format_percentage(proportion: float | None, decimals: int = 1) -> str:
    """Format without the percent sign, which is in the column's heading."""
    return format_proportion(proportion, decimals, scale=100)


def format_points(difference: float) -> str:
    """Format a difference of proportions in percentage points."""
    return format_number(100 * difference)


def make_percentage_cell(estimate: Estimate | None) -> Cell:
    return Cell(*format_proportion_parts(estimate, scale=100))


def make_quantity_cell(estimate: Estimate | None, decimals: int = 2, scale: int = 1) -> Cell:
    return Cell(*format_quantity_parts(estimate, decimals, scale))


def make_ratio_cell(ratio: Summary | None, decimals: int) -> Cell:
    """Show a value above _MAX_RATIO as a bound: in a distribution's tail, a likelihood ratio can have many digits."""
    if ratio is None or ratio.fixed or ratio.upper <= _MAX_RATIO:
        return make_quantity_cell(ratio, decimals)
    median, lower, upper = (
        f">{_MAX_RATIO:,}" if value > _MAX_RATIO else format_number(value, 0 if value >= 100 else decimals)
        for value in (ratio.median, ratio.lower, ratio.upper)
    )
    return Cell(median, "" if lower == upper else format_interval(lower, upper))


def make_difference_cell(difference: float | None, standard_error: float | None) -> Cell:
    return Cell(format_number(difference), f"({format_number(standard_error)})")


def stack_band(band: Band) -> Intervals:
    return np.column_stack([band.median, band.lower, band.upper])


def stack_intervals(estimates: Iterable[Estimate | None]) -> Intervals:
    rows = [(get_point_estimate(each), each.lower, each.upper) if each else (np.nan,) * 3 for each in estimates]
    return np.array(rows, dtype=np.float64).reshape(-1, 3)
