"""Number and list formats shared by messages, reports and the terminal."""

import re
from collections.abc import Collection
from itertools import islice
from math import isnan
from unicodedata import bidirectional

NOT_AVAILABLE = "\N{EN DASH}"
MAX_LISTED = 6

_MAX_DECIMALS = 7
# An interval gets enough decimals to span this many units of the last one.
_MIN_INTERVAL_UNITS = 4
# A narrower interval is rounding error in a quantity that fixed parameters determine.
_MIN_INTERVAL_WIDTH = 1e-12
_MIN_P_VALUE = 0.001
_DRAW_FRACTION_MARGIN = 1e-9
_BIDI_CONTROLS = "\u202a-\u202e\u2066-\u2069"
_ISOLATED_OR_CONTROL = re.compile(f"\u2068[^{_BIDI_CONTROLS}]*\u2069|([{_BIDI_CONTROLS}])")


def isolate_direction(text: str) -> str:
    """Keep a user's `text` from reordering what is displayed beside it (Unicode Standard Annex 9).

    Directional controls are escaped, and right-to-left text is enclosed in an isolate. Text that is already isolated
    is left as it is.
    """
    if text.isascii():
        return text
    escaped = _ISOLATED_OR_CONTROL.sub(lambda match: f"\\u{ord(match[1]):04x}" if match[1] else match[0], text)
    if any(bidirectional(character) in ("R", "AL", "AN") for character in _ISOLATED_OR_CONTROL.sub("", text)):
        return f"\u2068{re.sub('[\u2068\u2069]', '', escaped)}\u2069"
    return escaped


def format_list(
    items: Collection[object], conjunction: str = "and", *, limit: int | None = MAX_LISTED, total: int | None = None
) -> str:
    """Join `items` as in a sentence: "a, b and c", or "a, b and 7 more" when there are more than `limit`.

    Pass `total` when `items` holds only the first few.
    """
    total = total or len(items)
    listed = islice(items, None if limit is None or total <= limit else limit - 1)
    names = [isolate_direction(str(item)) for item in listed]
    if total > len(names):
        names.append(f"{total - len(names):,} more")
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else "".join(names)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 test" or "1,200 tests"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def _is_undefined(value: float | None) -> bool:
    return value is None or isnan(value)


def format_number(value: float | None, decimals: int = 1) -> str:
    return NOT_AVAILABLE if _is_undefined(value) else f"{value:z,.{decimals}f}"


def format_proportion(value: float | None, decimals: int = 3, *, scale: int = 1) -> str:
    """Format `scale * value`, with a bound such as ">0.999" where rounding to 0 or 1 would imply certainty."""
    if value is not None and 0 < value < 1 and (rounded := round(scale * value, decimals)) in (0, scale):
        unit = 10.0**-decimals
        return f"<{unit:.{decimals}f}" if rounded == 0 else f">{scale - unit:.{decimals}f}"
    return format_number(None if value is None else scale * value, decimals)


def format_draw_fraction(value: float, decimals: int, *, scale: int = 1) -> str:
    """Format a probability that is a fraction of finitely many draws, so 0 and 1 are shown as bounds."""
    return format_proportion(min(max(value, _DRAW_FRACTION_MARGIN), 1 - _DRAW_FRACTION_MARGIN), decimals, scale=scale)


def format_percent(value: float | None, decimals: int = 1) -> str:
    """Format a proportion as a percentage: "95.3%", or ">99.9%"."""
    return NOT_AVAILABLE if _is_undefined(value) else f"{format_proportion(value, decimals, scale=100)}%"


def format_p_value(value: float | None) -> str:
    """Format a p-value. It comes from finitely many replicates, so 0 and 1 are shown as bounds."""
    if value is not None and (value < _MIN_P_VALUE or value > 1 - _MIN_P_VALUE):
        return f"<{_MIN_P_VALUE}" if value < _MIN_P_VALUE else f">{1 - _MIN_P_VALUE}"
    return format_number(value, 3)


def format_p_clause(value: float | None) -> str:
    """Return "p = 0.042" or "p < 0.001"."""
    text = format_p_value(value)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def format_interval_name(level: float, kind: str = "credible") -> str:
    return f"{100 * level:g}% {kind} interval"


def format_interval(lower: str, upper: str) -> str:
    """Join formatted limits. A dash would be ambiguous beside a minus sign or a bound."""
    return f"({lower}\N{EN DASH}{upper})" if lower[0].isdigit() and upper[0].isdigit() else f"({lower} to {upper})"


def format_estimate_parts(point: float, lower: float | None, upper: float | None, *, scale: int = 1) -> tuple[str, str]:
    """Format a proportion and its interval, with more decimals where the interval is narrow.

    The second string is empty when there is no interval. Pass `scale=100` for percentages.
    """
    decimals, max_decimals = (1, 3) if scale == 100 else (3, _MAX_DECIMALS)
    if lower is None or upper is None or isnan(upper - lower):
        return format_proportion(point, decimals, scale=scale), ""
    if upper - lower < _MIN_INTERVAL_WIDTH:
        return f"{round(scale * point, _MAX_DECIMALS):g}", ""
    while decimals < max_decimals and scale * (upper - lower) < _MIN_INTERVAL_UNITS * 10.0**-decimals:
        decimals += 1
    point_text, lower_text, upper_text = (format_proportion(x, decimals, scale=scale) for x in (point, lower, upper))
    return point_text, "" if lower_text == upper_text else format_interval(lower_text, upper_text)
