"""The tables of the classical methods."""

from rich.text import Text

from goldless.cli.results.tables import (
    Renderables,
    build_table,
    format_heading,
    format_proportion_cell,
    render_estimates,
)
from goldless.formatting import format_interval_name
from goldless.presentation.estimates import has_intervals
from goldless.results.classical import ClassicalResult


def render_classical(result: ClassicalResult, unreliable: bool) -> Renderables:
    intervals = f"{format_interval_name(result.level, 'confidence')}s"
    for name, method in result.methods.items():
        if method:
            yield format_heading(f"{name}: estimates with {intervals if has_intervals(method) else 'no intervals'}")
            yield from render_estimates(method)
        elif unreliable and name in result.unreliable_methods:
            yield Text(f"{name}: UNRELIABLE, do not report", "bold red")
            yield from render_estimates(result.unreliable_methods[name])
        else:
            yield format_heading(f"{name}: no usable estimates")
    if result.agreement:
        rows = (
            (*pair.tests, *map(format_proportion_cell, (pair.overall, pair.positive, pair.negative, pair.kappa)))
            for pair in result.agreement
        )
        yield build_table(("Test", "Comparator", "Overall agreement", "Positive", "Negative", "Kappa"), rows, 2)
    yield f"Random seed: {result.provenance.seed}"
