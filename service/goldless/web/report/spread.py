"""The range of the estimates across the models that the data support."""

from collections.abc import Iterator

from goldless.formatting import format_interval
from goldless.results.spread import ParameterSpread, Spread
from goldless.web.report.blocks import Row, Table
from goldless.web.report.cells import format_percentage, format_points
from goldless.web.report.parameter_titles import format_parameter_name, iterate_estimands


def build_spread_tables(spread: Spread | None) -> Iterator[Table]:
    if spread is None or len(spread.models) < 2:
        return
    rows = [_make_row(name, values) for name, values in iterate_estimands(spread, spread.auc)]
    columns = ("Parameter", "Lowest median", "Highest median", "Range, points", "Union of the intervals")
    note = f"Over the {len(spread.models)} models that the data support, each from a sample of its draws."
    yield Table("Spread across the supported models, %", columns, rows, note)


def _make_row(name: str, spread: ParameterSpread) -> Row:
    medians = format_percentage(spread.lowest), format_percentage(spread.highest)
    union = format_interval(format_percentage(spread.lower), format_percentage(spread.upper)).strip("()")
    return [format_parameter_name(name), *medians, format_points(spread.range), union]
