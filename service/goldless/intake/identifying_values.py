"""Recognizes ids and dates, which identify subjects and so may not be stored as covariates."""

import re
from collections.abc import Sequence

import numpy as np

from goldless.arrays import Floats

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{4}}([-/.])\d\d?\1\d\d?(?!\d)|\d\d?([-/.])\d\d?\2(?:\d{{4}}|\d\d)(?!\d)"
    rf"|\d\d?[-. ]*{_MONTH}[-., ]*\d\d|{_MONTH}[. ]+\d\d?,? \d{{4}}",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_DATE_WORDS = frozenset({"date", "dob", "birthday", "datum", "fecha", "data", "timestamp", "datetime"})
_ID_WORDS = frozenset({"id", "identifier", "mrn", "accession", "barcode", "tag", "eartag"})
_MIN_SUBJECTS = 10
_MIN_DAY_NUMBER = 3_650
"""Spreadsheets, R and Unix count days or seconds from an epoch, which makes any recent date larger than this."""
_MIN_SERIAL_DIGITS = 6
_MIN_EXPECTED_TIES = 5
_HINTS = {
    "dates": "Give a number that is derived from it, such as an age or the days since onset, or a season.",
    "ids": "Give a measurement, or a category that many subjects share.",
}


def explain_rejection(quoted_name: str, kind: str) -> str:
    return (
        f"The covariate {quoted_name} appears to hold {kind}, which can identify subjects and are never stored. "
        f"{_HINTS[kind]}"
    )


def is_date(text: str) -> bool:
    return bool(_DATE.match(text.strip()))


def classify_levels(levels: Sequence[str], subject_count: int) -> str | None:
    """Return "dates" or "ids" if a categorical covariate's distinct `levels` are such."""
    if any(map(is_date, levels[:1_000])):
        return "dates"
    return "ids" if subject_count >= _MIN_SUBJECTS and 2 * len(levels) > subject_count else None


def classify_numbers(name: str, numbers: Floats, subject_count: int) -> str | None:
    """Return "dates" or "ids" if a numeric covariate's distinct, sorted `numbers` are such and not measurements."""
    words = [word.lower() for word in _WORD.findall(name)]
    if numbers[0] > _MIN_DAY_NUMBER and not _DATE_WORDS.isdisjoint(words):
        return "dates"
    if (numbers % 1).any() or numbers[0] < 0:
        return None
    year, month, day = numbers // 10_000, numbers // 100 % 100, numbers % 100
    if ((year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
        return "dates"
    if subject_count < _MIN_SUBJECTS:
        return None
    if _ID_WORDS.intersection(words[-1:]) and 4 * len(numbers) > subject_count:
        return "ids"
    if len(numbers) < subject_count:
        return None
    # Whole-number measurements this close together would have ties, and sparser ones would differ in length.
    lower_quartile, upper_quartile = np.quantile(numbers, [0.25, 0.75])
    expected_ties = subject_count**2 / (4 * (upper_quartile - lower_quartile))
    is_serial = len(str(int(numbers[0]))) == len(str(int(numbers[-1]))) >= _MIN_SERIAL_DIGITS
    return "ids" if expected_ties > _MIN_EXPECTED_TIES or is_serial else None
