"""The document model of a report. The templates render these types and depend on no analysis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from goldless.results.common import Finding, Verdict
from goldless.web.plots.canvas import Canvas

MAX_TABLE_ROWS = 2000
"""A longer table is truncated, which bounds the size of a report."""
MAX_PLOT_ROWS = 40
"""The labelled rows that are legible on one printed page."""

_NARROW_WATERMARK = "NOT USABLE. For troubleshooting only."
_WATERMARK = "NOT USABLE. For troubleshooting only: do not report or act on this plot."


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Secondary text, such as an interval."""
    flagged: bool = False
    monospace: bool = False


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    label_count: int = 1
    """The number of leading text columns. The others are numeric."""
    column_groups: Sequence[tuple[str, int]] = ()
    """Headings above `columns`, each with its column span."""
    collapse_above: int = 40
    """A table with more rows is initially collapsed on screen."""


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    draw: Callable[[], Canvas]
    watermarked: bool = False
    is_narrow: bool = False
    """Whether its canvas has NARROW_WIDTH, so that two fit side by side."""

    def render_svg(self) -> str:
        canvas = self.draw()
        if self.watermarked:
            canvas.draw_watermark(_NARROW_WATERMARK if self.is_narrow else _WATERMARK)
        return canvas.render_svg(self.name, self.title)


@dataclass(frozen=True)
class Paragraph:
    text: str
    copyable: bool = False


@dataclass(frozen=True)
class BulletList:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class DefinitionList:
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class FlowNode:
    text: str
    details: Sequence[str] = ()
    is_exclusion: bool = False


@dataclass(frozen=True)
class FlowChart:
    nodes: Sequence[FlowNode]


@dataclass(frozen=True)
class FindingList:
    title: str
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Unreliable:
    """Blocks that show unusable estimates. They are rendered only on request, with a warning."""

    description: str
    blocks: Sequence[Block]


Block = Table | Plot | Paragraph | BulletList | DefinitionList | FlowChart | FindingList | Unreliable


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
    model_name: str = ""
    """The model that the section describes, in a report of several."""


@dataclass(frozen=True)
class ChecklistItem:
    """An item of STARD-BLCM, and the section that covers it."""

    number: str
    topic: str
    anchor: str
    author_task: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    verdict: Verdict | None
    """None for a calculation that uses no data."""
    sections: Sequence[Section]
    conclusion: str = ""
    partly_usable: bool = False
    checklist: Sequence[ChecklistItem] = ()

    def iterate_plots(self) -> Iterator[tuple[Plot, bool]]:
        """Yield each plot, and whether it is unreliable."""
        for block in (block for section in self.sections for block in section.blocks):
            is_unreliable, children = (True, block.blocks) if isinstance(block, Unreliable) else (False, [block])
            yield from ((child, is_unreliable) for child in children if isinstance(child, Plot))


def mark_unreliable(blocks: Iterable[Block], description: str, *, unless: bool = False) -> list[Block]:
    """Wrap `blocks` in `Unreliable`. Every block that shows an estimate must pass through this function."""
    if unless:
        return list(blocks)
    marked = [replace(block, watermarked=True) if isinstance(block, Plot) else block for block in blocks]
    return [Unreliable(description, marked)] if marked else []
