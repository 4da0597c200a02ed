"""A matplotlib figure with absolute coordinates, in points from the top left, saved as SVG.

An `Axes` costs 25 ms and a report has up to a hundred panels, so artists are added directly to the figure. Canvases
share no state, so they can be drawn in any thread.
"""

import io
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from goldless.arrays import Floats
from goldless.web.plots.labels import FONT_SIZE, estimate_text_width, isolate_runs, truncate_labels, truncate_text

# Text is not converted to paths, so the viewer's fonts can render any script.
_SVG_SETTINGS: dict[Any, str] = {"svg.fonttype": "none", "svg.hashsalt": "goldless"}
# matplotlib's settings are process-wide, so they are changed only while one canvas is saved.
_settings_lock = threading.Lock()

WIDTH = 720
NARROW_WIDTH = 360
"""Of a plot that fits a phone without scrolling."""
FOREGROUND, MUTED, GRIDLINE, ACCENT, WARNING, ERROR, SUCCESS = (
    "#1c2733", "#5b6876", "#dde3e9", "#0b5cad", "#b45309", "#b42318", "#0f766e",
)  # fmt: skip
LIGHT_ACCENT, STRIPE, WHITE = "#b9d2ec", "#f5f7f9", "#ffffff"

Align = Literal["left", "center", "right"]

_FONTS = 'font-family="system-ui, Segoe UI, Roboto, Helvetica Neue, Arial, sans-serif"'
_BANNER_HEIGHT = 34
_INVALID_XML_CHARACTERS = dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)


@dataclass(frozen=True)
class SeriesStyle:
    """Series differ in marker as well as colour. An empty `marker` draws only the line."""

    colour: str
    marker: str = "o"
    filled: bool = True
    dashed: bool = False


PRIMARY, SECONDARY, FLAGGED = SeriesStyle(ACCENT), SeriesStyle(MUTED, "s", filled=False), SeriesStyle(WARNING, "D")
SERIES_STYLES = (
    PRIMARY,
    FLAGGED,
    SeriesStyle(SUCCESS, "^", filled=False),
    SeriesStyle(FOREGROUND, "s"),
    SeriesStyle(ACCENT, "v", filled=False),
    SECONDARY,
    SeriesStyle(WARNING, "x"),
)


def _stack_coordinates(*coordinates: ArrayLike) -> Floats:
    """Broadcast the arguments to rows of equal length, rounded to 0.1 point to keep the SVG small."""
    return np.array(np.broadcast_arrays(*coordinates), dtype=np.float64).reshape(len(coordinates), -1).round(1)


class _LiteralText(Text):
    """Text that is neither parsed as mathtext nor measured in a font that the viewer may lack."""

    def draw(self, renderer: RendererBase) -> None:
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        x, y = self.get_transform().transform(self.get_position())
        baseline = x, renderer.get_canvas_width_height()[1] - y
        renderer.draw_text(
            context, *baseline, self.get_text(), self.get_fontproperties(), self.get_rotation(), mtext=self
        )


class Canvas:
    def __init__(self, height: float = 0, width: int = WIDTH) -> None:
        self.height, self.width = height, width
        self._figure = Figure(dpi=72, facecolor=WHITE)
        self._figure.set_layout_engine("none")
        self._transform = Affine2D()

    def _add_artist(self, artist: Artist) -> None:
        artist.set_transform(self._transform)
        artist.set_clip_on(False)
        artist.set_zorder(1)
        self._figure.add_artist(artist)

    def draw_text(
        self,
        x: float,
        y: float,
        text: str,
        colour: ColorType = FOREGROUND,
        align: Align = "left",
        *,
        size: float = FONT_SIZE,
        bold: bool = False,
        angle: float = 0,
        max_width: float = WIDTH,
    ) -> None:
        """Draw one line of text, vertically centred on `y`."""
        dx, dy = 0.35 * size * np.sin(np.radians(angle)), 0.35 * size * np.cos(np.radians(angle))
        text = isolate_runs(truncate_text(text, min(max_width, self.width), size))
        text = text.translate(_INVALID_XML_CHARACTERS)
        label = _LiteralText(x + dx, y + dy, text, color=colour, horizontalalignment=align, rotation=angle)
        label.set_rotation_mode("anchor")
        label.set_fontsize(size)
        label.set_fontweight(600 if bold else 400)
        self._add_artist(label)

    def draw_line(self, x: ArrayLike, y: ArrayLike, colour: ColorType, width: float = 1, dashed: bool = False) -> None:
        x, y = _stack_coordinates(x, y)
        style: Any = (0, (4, 3)) if dashed else "-"
        self._add_artist(Line2D(x, y, color=colour, linewidth=width, linestyle=style, solid_capstyle="butt"))

    def draw_segments(
        self, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, colour: ColorType, width: float = 1
    ) -> None:
        x0, y0, x1, y1, gap = np.broadcast_arrays(x0, y0, x1, y1, np.nan)
        self.draw_line(np.stack([x0, x1, gap], -1).ravel(), np.stack([y0, y1, gap], -1).ravel(), colour, width)

    def draw_markers(self, x: ArrayLike, y: ArrayLike, style: SeriesStyle, size: float = 6) -> None:
        x, y = _stack_coordinates(x, y)
        size *= 0.85 if style.marker in "Ds" else 1
        markers = Line2D(x, y, linestyle="", marker=style.marker, markersize=size)
        markers.set_markeredgecolor(style.colour)
        markers.set_markerfacecolor(style.colour if style.filled else WHITE)
        self._add_artist(markers)

    def draw_polygon(self, x: ArrayLike, y: ArrayLike, colour: ColorType) -> None:
        self._add_artist(PolyCollection([_stack_coordinates(x, y).T], facecolors=[colour], linewidths=0))

    def draw_band(self, x: Floats, lower: Floats, upper: Floats, colour: ColorType) -> None:
        self.draw_polygon(np.concatenate([x, x[::-1]]), np.concatenate([lower, upper[::-1]]), colour)

    def draw_rectangles(self, x: ArrayLike, y: ArrayLike, width: ArrayLike, height: ArrayLike, colours: Any) -> None:
        left, top, dx, dy = _stack_coordinates(x, y, width, height)
        corners = np.round([[left, top], [left + dx, top], [left + dx, top + dy], [left, top + dy]], 1)
        self._add_artist(PolyCollection(list(corners.transpose(2, 0, 1)), facecolors=colours, linewidths=0))

    def draw_legend(self, entries: Sequence[tuple[str, SeriesStyle]], left: float = 0) -> None:
        """Append a legend at the bottom, extending `height`."""
        x, y = left, self.height + 10
        labels = truncate_labels([label for label, _ in entries], min(WIDTH / 2, self.width - left - 44))
        for label, (_, style) in zip(labels, entries, strict=True):
            entry_width = 44 + estimate_text_width(label)
            if x > left and x + entry_width > self.width:
                x, y = left, y + 18
            self.draw_line([x, x + 22], y, style.colour, 1.5, style.dashed)
            if style.marker:
                self.draw_markers(x + 11, y, style)
            self.draw_text(x + 28, y, label)
            x += entry_width
        self.height = y + 12

    def draw_watermark(self, warning: str) -> None:
        """Draw `warning` as a banner, and a repeated watermark that survives cropping."""
        for y in np.arange(0.5, row_count := max(round(self.height / 130), 1)) * self.height / row_count:
            for x in np.arange(NARROW_WIDTH / 2, self.width, NARROW_WIDTH):
                self.draw_text(x, y, "NOT USABLE", (ERROR, 0.16), "center", size=38, bold=True, angle=10)
        self.draw_rectangles(0, -_BANNER_HEIGHT, self.width, _BANNER_HEIGHT - 10, ERROR)
        self.draw_text(self.width / 2, 12 - _BANNER_HEIGHT, warning, WHITE, "center", bold=True)
        self._transform.translate(0, _BANNER_HEIGHT)
        self.height += _BANNER_HEIGHT

    def render_svg(self, name: str, title: str) -> str:
        """Return an `svg` element for a file or a page. Its ids are prefixed with `name`, so plots can share a page."""
        height = int(np.ceil(self.height))
        self._transform.scale(1, -1).translate(0, height)
        self._figure.set_size_inches(self.width / 72, height / 72)
        buffer = io.StringIO()
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with _settings_lock, matplotlib.rc_context(_SVG_SETTINGS):
            FigureCanvasSVG(self._figure).print_svg(buffer, metadata=metadata)  # type: ignore[no-untyped-call]
        body = buffer.getvalue().partition("<svg")[2].partition(">")[2]
        # Each pattern starts with "<", which is always escaped in text content.
        body = re.sub(r'<g id="[^"]*"', "<g", body)
        body = re.sub(r'(<path id="|<use xlink:href="#)', rf"\g<1>{name}-", body)
        body = re.sub(r'(<text style="[^"]*?)font-family: [^;"]*', r"\1white-space: pre", body)
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" role="img" '
            f'width="{self.width}" height="{height}" viewBox="0 0 {self.width} {height}" {_FONTS}>'
            f"<title>{escape(isolate_runs(title)).translate(_INVALID_XML_CHARACTERS)}</title>{body}"
        )
