"""Renders a stored result as one self-contained HTML file, and each of its plots as SVG. It does not need Flask."""

from goldless.web.report.choices import ChoiceError, Choices
from goldless.web.report.rendering import (
    NoSuchPlotError,
    WithheldError,
    list_plots,
    render_bias_report,
    render_plot,
    render_report,
)

__all__ = [
    "ChoiceError",
    "Choices",
    "NoSuchPlotError",
    "WithheldError",
    "list_plots",
    "render_bias_report",
    "render_plot",
    "render_report",
]
