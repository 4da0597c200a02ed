"""Numeric results, such as Ct values, titres and percentages, and the cut-offs that classify them."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from goldless.intake.layout import CutoffLayout
from goldless.intake.normalization import normalize_key
from goldless.intake.vocabulary import EQUIVOCAL, NEGATIVE, POSITIVE, UNKNOWN
from goldless.limits import MAX_MAGNITUDE

Bounds = tuple[float, float]

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# A titre is represented by its dilution (1:160 is 160), and a percentage by its number (45% is 45).
_NUMBER = re.compile(r"([<>]=?|=)? ?(1 ?[:/] ?)?([-+]?(?:\d[\d.,' ]*?|[.,]\d+)(?:e[-+]?\d+)?) ?%?")
_COMPARISON_SIGNS = str.maketrans({"≤": "<=", "≥": ">="})
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_SENTINEL_DIGITS = re.compile(r"9+[789]|88+|77+|9+(?:\.9+)?")
_MIN_SENTINEL_RATIO = 2
_MIN_OUTLIER_RATIO = 20


def parse_readings(text: str) -> tuple[str, dict[str, float]]:
    """Return the comparison before the number, and its value under each decimal mark that its digits allow."""
    if _PLAIN_NUMBER.fullmatch(text) and not _GROUPED_NUMBER.fullmatch(text):
        return "", dict.fromkeys("." if "." in text else ".,", float(text))
    match = _NUMBER.fullmatch(normalize_key(text).translate(_COMPARISON_SIGNS))
    if not match:
        return "", {}
    digits, readings = match[3], {}
    for point, group in ((".", ","), (",", ".")):
        integer_part = rf"(?:\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+)"
        if re.fullmatch(rf"[-+]?{integer_part}(?:[{point}]\d*)?(?:e[-+]?\d+)?", digits):
            readings[point] = float(re.sub(f"[{group}' ]", "", digits).replace(point, "."))
    if match[2] and readings:
        readings = dict.fromkeys(".,", max(readings.values()))
    return (match[1] or "").lstrip("="), readings


def _parse(text: str, has_decimal_comma: bool) -> tuple[str, set[float]]:
    """Return the comparison before the number, and every value that its commas and points allow."""
    if not has_decimal_comma and _PLAIN_NUMBER.fullmatch(text):
        return "", {float(text)}
    comparison, readings = parse_readings(text)
    if "." in readings and "," not in text and not has_decimal_comma:
        return comparison, {readings["."]}
    return comparison, set(readings.values())


def parse_number(text: str) -> float:
    """Return the smallest value that `text` allows, ignoring a comparison, or NaN."""
    return min(_parse(text, has_decimal_comma=False)[1], default=math.nan)


def make_bounds(comparison: str, number: float) -> Bounds | None:
    """Return the interval that a number and its comparison denote, or None if the number is too large."""
    if abs(number) > MAX_MAGNITUDE:
        return None
    return -math.inf if "<" in comparison else number, math.inf if ">" in comparison else number


def parse_bounds(text: str) -> Bounds | None:
    """Return the interval that `text` denotes, such as (-inf, 0.5) for "<0.5", or None unless it has one reading."""
    comparison, values = _parse(text, has_decimal_comma=False)
    return make_bounds(comparison, values.pop()) if len(values) == 1 else None


def is_titre(text: str) -> bool:
    return ":" in text or "/" in text


def is_number(text: str) -> bool:
    return not math.isnan(parse_number(text))


def find_sentinels(frequencies: Mapping[float, int]) -> set[float]:
    """Return the numbers, such as 99.9 or -1, that lie so far outside the other measurements that they may be codes."""
    candidates = {n for n in frequencies if (n < 0 and n.is_integer()) or _SENTINEL_DIGITS.fullmatch(f"{abs(n):.15g}")}
    others = sorted(frequencies.keys() - candidates)
    if not others:
        return {number for number in candidates if number < 0}
    lowest, highest = others[0], others[-1]
    sentinels = {number for number in candidates if number > _MIN_SENTINEL_RATIO * highest > 0}
    negatives = {number for number in candidates if number < 0}
    are_differences = {-2, -1, 0} <= frequencies.keys() or len(negatives) > 3  # As in a comparative skin test.
    if lowest >= 0 and not are_differences:
        sentinels |= negatives
    sentinels |= {n for n in negatives if n <= -99 and _SENTINEL_DIGITS.fullmatch(f"{-n:.15g}") and n < 2 * lowest}
    is_isolated = len(others) > 2 and highest > _MIN_OUTLIER_RATIO * others[-2] > 0
    if is_isolated and highest.is_integer() and frequencies[highest] > 1:
        sentinels.add(highest)
    return sentinels


@dataclass(frozen=True)
class Bound:
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str) -> Bound:
        comparison, values = _parse(text, has_decimal_comma=False)
        if not comparison or len(values) != 1:
            raise ValueError('Give a comparison and a plain number, such as "<= 35", "> 0.5", ">= 40%" or ">= 1:160".')
        return cls(comparison, values.pop())

    @property
    def is_lower_bound(self) -> bool:
        return self.comparison.startswith(">")

    def contains(self, number: float) -> bool:
        return bool(_COMPARISONS[self.comparison](number, self.value))


@dataclass(frozen=True)
class Cutoff:
    positive: Bound
    negative: Bound | None
    """Numbers within neither bound are equivocal. If None, all that are not positive are negative."""
    is_titre: bool

    @classmethod
    def parse(cls, layout: CutoffLayout) -> Cutoff:
        positive = Bound.parse(layout["positive"])
        negative = Bound.parse(layout["negative"]) if "negative" in layout else None
        if negative and (
            positive.is_lower_bound == negative.is_lower_bound
            or (positive.contains(negative.value) and negative.contains(positive.value))
        ):
            raise ValueError("The ranges of `positive` and `negative` overlap: no number may lie in both.")
        return cls(positive, negative, is_titre(layout["positive"]))

    @property
    def is_cycle_threshold(self) -> bool:
        return not self.positive.is_lower_bound and self.positive.value > 1

    def get_meaning(self, text: str, has_decimal_comma: bool) -> int:
        """Return UNKNOWN unless every number that `text` may denote, as in "<40" or "1,250", has one meaning."""
        comparison, values = _parse(text, has_decimal_comma)
        if values == {0} and self.is_cycle_threshold:
            return UNKNOWN  # Many thermocyclers write a Ct of 0 for no amplification.
        if self.is_titre and not any(value.is_integer() for value in values):
            return UNKNOWN  # A spreadsheet converts 1:160 to a fraction of a day, and 1/160 to a decimal.
        if comparison:
            limit = math.inf if comparison.startswith(">") else -math.inf
            values = {limit, *(value if "=" in comparison else math.nextafter(value, limit) for value in values)}
        meanings = {self._classify(value) for value in values}
        return meanings.pop() if len(meanings) == 1 else UNKNOWN

    def _classify(self, number: float) -> int:
        if self.positive.contains(number):
            return POSITIVE
        return NEGATIVE if self.negative is None or self.negative.contains(number) else EQUIVOCAL
