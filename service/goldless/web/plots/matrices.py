"""Heat maps with one cell for each pair of tests."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from goldless.arrays import Bools, Floats
from goldless.web.plots.canvas import ACCENT, FOREGROUND, MUTED, STRIPE, WARNING, WHITE, WIDTH, Canvas
from goldless.web.plots.labels import (
    compute_label_width,
    estimate_text_width,
    truncate_labels,
    typeset_minus,
)

_COLOURS = (WARNING, STRIPE, ACCENT)
_MIN_ANNOTATED_CELL_WIDTH = 24
_MIN_RESIDUAL_LIMIT = 0.3


def _map_colours(intensity: Floats) -> Floats:
    """Map `intensity` from orange at -1 to blue at 1."""
    return np.asarray(LinearSegmentedColormap.from_list("", _COLOURS)((np.clip(intensity, -1, 1) + 1) / 2))


def _plot_matrix(tests: Sequence[str], intensity: Floats, values: Floats, is_percent: Bools, outlined: Bools) -> Canvas:
    """Draw the cells whose value is not NaN."""
    max_width = compute_label_width(tests, 150)
    width = min((WIDTH - max_width - 16) / len(tests), 88)
    height, size = min(width * 0.72, 32) if width >= _MIN_ANNOTATED_CELL_WIDTH else width, min(11, width)
    rotated = max(map(estimate_text_width, tests)) > width - 2
    left, top = max_width + 12, max_width + 10 if rotated else 24
    canvas = Canvas(top + height * len(tests) + 8)
    for index, test in enumerate(truncate_labels(tests, max_width, size)):
        centre_x = left + width * (index + 0.5)
        canvas.draw_text(left - 8, top + height * (index + 0.5), test, FOREGROUND, "right", size=size)
        if rotated:
            canvas.draw_text(centre_x, top - 6, test, size=size, angle=90)
        else:
            canvas.draw_text(centre_x, top - 12, test, FOREGROUND, "center")
    rows, columns = np.nonzero(~np.isnan(values))
    x, y = left + width * columns, top + height * rows
    canvas.draw_rectangles(x + 0.5, y + 0.5, width - 1, height - 1, _map_colours(intensity[rows, columns]))
    for cell, cell_x, cell_y in zip(zip(rows, columns, strict=True), x, y, strict=True):
        if width >= _MIN_ANNOTATED_CELL_WIDTH:
            annotation = f"{values[cell]:.0%}" if is_percent[cell] else typeset_minus(f"{values[cell]:z.2f}")
            colour = WHITE if abs(intensity[cell]) > 0.72 else FOREGROUND
            centre = cell_x + width / 2, cell_y + height / 2
            canvas.draw_text(
                *centre, annotation, colour, "center", size=min(11, width / 3.5), bold=bool(outlined[cell])
            )
        if outlined[cell]:
            corner_x, corner_y = np.array([[0, 1, 1, 0, 0, 1], [0, 0, 1, 1, 0, 0]])
            canvas.draw_line(cell_x + 1 + corner_x * (width - 2), cell_y + 1 + corner_y * (height - 2), FOREGROUND, 1.8)
    return canvas


def _draw_colour_bar(canvas: Canvas, low: str, high: str, note: str) -> None:
    y, step_count = canvas.height + 8, 21
    canvas.draw_text(42, y + 5, low, MUTED, "right", size=10)
    canvas.draw_rectangles(48 + 5 * np.arange(step_count), y, 5.3, 10, _map_colours(np.linspace(-1, 1, step_count)))
    canvas.draw_text(54 + 5 * step_count, y + 5, high, MUTED, size=10)
    canvas.draw_text(204, y + 5, note, MUTED, size=10)
    canvas.height = y + 18


def plot_agreement(tests: Sequence[str], overall: Floats, kappa: Floats) -> Canvas:
    """Both matrices are symmetric. Kappa colours both triangles, because chance alone gives high agreement."""
    upper_triangle = np.triu(np.ones(kappa.shape, dtype=bool))
    canvas = _plot_matrix(
        tests,
        np.nan_to_num(kappa),
        np.where(upper_triangle, overall, kappa),
        upper_triangle,
        np.zeros_like(upper_triangle),
    )
    note = "Colour: kappa. Above the diagonal: results that agree. Below it: kappa."
    _draw_colour_bar(canvas, "\N{MINUS SIGN}1", "1", note)
    return canvas


def plot_residuals(tests: Sequence[str], residuals: Floats, fails: Bools) -> Canvas:
    limit = max(np.nanmax(np.abs(residuals), initial=0), _MIN_RESIDUAL_LIMIT)
    canvas = _plot_matrix(tests, residuals / limit, residuals, np.zeros_like(fails), fails)
    note = "Above the diagonal: in the diseased. Below it: in the healthy. Boxed: fails the check."
    _draw_colour_bar(canvas, f"\N{MINUS SIGN}{limit:.2f}", f"{limit:.2f}", note)
    return canvas
