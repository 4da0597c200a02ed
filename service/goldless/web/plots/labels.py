"""Measures and truncates text, and formats tick labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix

from goldless.formatting import isolate_direction

FONT_SIZE = 11.0

_CONTROLS = "\u202a-\u202e\u2066-\u2069"
# The right-to-left mark, and the blocks that Unicode reserves for right-to-left scripts.
_RIGHT_TO_LEFT = "[\u200f\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_DIRECTIONAL_RUN = re.compile(
    f"\u2068[^{_CONTROLS}]*\u2069|[{_CONTROLS}]|{_RIGHT_TO_LEFT}(?:[ \u200c\u200d]*{_RIGHT_TO_LEFT})*"
)


def estimate_text_width(text: str, size: float = FONT_SIZE) -> float:
    """Return an upper estimate in points, because the viewer chooses the font."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" or character in "MWmw@" for character in text)
    return size * (0.6 * len(text) + 0.4 * wide_count + 0.08 * sum(map(str.isupper, text)))


def compute_label_width(labels: Sequence[str], max_width: float = 190) -> float:
    return min(max(map(estimate_text_width, labels), default=0), max_width)


def truncate_text(text: str, max_width: float, size: float = FONT_SIZE) -> str:
    """Elide the middle of `text` until it fits: names with a common prefix usually differ at the end."""
    length, truncated = len(text), text
    while length > 2 and (width := estimate_text_width(truncated, size)) > max_width:
        length = min(length - 1, int(length * max_width / width) + 1)
        truncated = f"{text[: length - length // 2]}…{text[len(text) - length // 2 :]}"
    return truncated


def truncate_labels(labels: Sequence[str], max_width: float, size: float = FONT_SIZE) -> list[str]:
    """Truncate each label, keeping distinct labels distinct.

    Labels that collide lose their common prefix. If some still collide, all are numbered in order.
    """
    groups = defaultdict(list)
    for label in dict.fromkeys(labels):
        groups[truncate_text(label, max_width, size)].append(label)
    truncated = {}
    for text, group in groups.items():
        start = commonprefix(group).rfind(" ") + 1  # noqa: RUF071
        for label in group:
            truncated[label] = truncate_text(f"…{label[start:]}", max_width, size) if start and group[1:] else text
    if len(set(truncated.values())) < len(truncated):
        for number, label in enumerate(dict.fromkeys(labels), 1):
            prefix = f"{number}. "
            truncated[label] = prefix + truncate_text(label, max_width - estimate_text_width(prefix, size), size)
    return [truncated[label] for label in labels]


def isolate_runs(text: str) -> str:
    """Isolate each run of right-to-left characters, and escape directional controls, wherever they occur in `text`."""
    return text if text.isascii() else _DIRECTIONAL_RUN.sub(lambda match: isolate_direction(match[0]), text)


def typeset_minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")


def format_percent_tick(value: float) -> str:
    return typeset_minus(f"{100 * value:z.6g}%")


def format_number_tick(value: float) -> str:
    return typeset_minus(f"{round(value, 12):z,.12g}")


def format_count_tick(value: float) -> str:
    for unit, suffix in (1e9, " bn"), (1e6, " m"):
        if value >= unit:
            return f"{value / unit:.9g}{suffix}"
    return format_number_tick(value)
