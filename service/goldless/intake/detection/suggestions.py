"""Suggests uses of a column as a covariate or as a graded test. Only the layout applies a suggestion."""

import math
import re
from typing import Any

import numpy as np

from goldless import limits
from goldless.data.scales import MAX_LEVELS
from goldless.intake.column import Column
from goldless.intake.cutoffs import is_number, parse_bounds, parse_number
from goldless.intake.detection import headings
from goldless.intake.identifying_values import classify_levels, classify_numbers
from goldless.intake.layout import TestLayout
from goldless.intake.normalization import normalize_value, normalize_whitespace
from goldless.intake.vocabulary import EQUIVOCAL, NEGATIVE, POSITIVE, get_meaning, is_missing

MAX_SUGGESTED_COLUMNS = 100
_MAX_NUMERIC_LEVELS = 10
_PLUS_GRADE = re.compile(r"(\++)|(\d) ?\+|\+ ?(\d)")
_GRADE_WORDS = {"trace": 0.5, "scanty": 0.5, "very low": 0.7, "weak": 0.7, "low": 1, "medium": 2, "moderate": 2}
_GRADE_WORDS |= {"high": 3, "strong": 3, "weak positive": 0.7, "strong positive": 3}
_GRADES_BY_MEANING = {NEGATIVE: -math.inf, EQUIVOCAL: 0.3, POSITIVE: 1.0}


def _get_filled_values(column: Column) -> dict[str, int]:
    """Return the frequency of each value that is not missing, in a sample if there are many."""
    source = column.sample if column.has_high_cardinality else column
    pairs = zip(source.values, source.frequencies, strict=True)
    return {text: frequency for text, frequency in pairs if not is_missing(text)}


def detect_covariate_type(column: Column) -> str:
    """A few words among many numbers do not make them categories, and a leading zero makes a number a code."""
    texts = list(_get_filled_values(column))
    numbers = [text for text in texts if is_number(text) and not re.match(r"\s*(?:0\d|[<>≤≥])", text)]
    is_numeric = len(numbers) == len(texts) or len(numbers) > max(_MAX_NUMERIC_LEVELS, len(texts) / 2)
    return "numeric" if is_numeric else "categorical"


def suggest_covariate(heading: str, column: Column) -> dict[str, Any] | None:
    """Return the column's `type` and its `levels` or `range`, or None if it cannot be a covariate."""
    frequencies = _get_filled_values(column)
    if len(frequencies) < 2:
        return None
    row_count = sum(frequencies.values())
    entry = {"type": detect_covariate_type(column)}
    missing_fraction = 1 - row_count / len(column.sample if column.has_high_cardinality else column)
    missing = {"missing": round(missing_fraction * len(column))}
    if entry["type"] == "numeric":
        numbers = np.unique([number for text in frequencies if math.isfinite(number := parse_number(text))])
        if not len(numbers) or classify_numbers(heading, numbers, row_count):
            return None
        return entry | missing | {"range": numbers[[0, -1]].tolist()}
    if len(frequencies) > 2 * limits.MAX_COVARIATE_LEVELS:
        return None
    levels = sorted((column.sample if column.has_high_cardinality else column).factorize_names()[1])
    is_valid = 1 < len(levels) <= limits.MAX_COVARIATE_LEVELS and max(map(len, levels)) <= limits.MAX_LEVEL_LENGTH
    return entry | missing | {"levels": levels} if is_valid and not classify_levels(levels, row_count) else None


def suggest_scale(heading: str, column: Column) -> TestLayout | None:
    """Return the `type` and the `levels` or `direction` of a test with these results, if they are graded."""
    spellings: dict[str, str] = {}
    for text in _get_filled_values(column):
        spellings.setdefault(normalize_value(text), normalize_whitespace(text))
    if len(spellings) < 3:
        return None
    numbers = [number for text in spellings.values() if not math.isnan(number := parse_number(text))]
    is_cycle_threshold = headings.names_cycle_threshold(heading)
    if len(numbers) > 2 and 2 * len(numbers) > len(spellings):
        are_steps = len(numbers) <= _MAX_NUMERIC_LEVELS and all(number.is_integer() for number in numbers)
        if is_cycle_threshold or not are_steps:
            return {"type": "continuous", "direction": "lower" if is_cycle_threshold else "higher"}
    grades = {text: _get_grade(key, text) for key, text in spellings.items()}
    by_grade = {grade: text for text, grade in grades.items() if grade is not None}
    if len(by_grade) < len(grades) or len(grades) > MAX_LEVELS:
        return None  # Some value has no evident rank, or two have the same.
    if any(len(text) > limits.MAX_LEVEL_LENGTH for text in grades):
        return None
    return {"type": "ordinal", "levels": [by_grade[grade] for grade in sorted(by_grade)]}


def _get_grade(key: str, text: str) -> tuple[float, int] | None:
    """Return a sort key, or None if the value has no evident rank."""
    if match := _PLUS_GRADE.fullmatch(key):
        return len(match[1]) if match[1] else int(match[2] or match[3]), 0
    if bounds := parse_bounds(text):
        lower, upper = bounds
        return (upper, -1) if lower == -math.inf else (lower, int(upper == math.inf))
    grade = _GRADE_WORDS.get(key, _GRADES_BY_MEANING.get(get_meaning(text, {})))
    return None if grade is None else (grade, 0)


def suggest_graded_test(test: TestLayout, column: Column) -> dict[str, Any] | None:
    """Return an entry of the ledger's `graded_columns`, without its position. `test` identifies the results."""
    if not (scale := suggest_scale(test["name"], column)):
        return None
    entry = {"heading": test["name"], "type": scale["type"], "test": test | scale}
    if "levels" in scale:
        return entry | {"values": scale["levels"]}
    frequencies = _get_filled_values(column)
    numbers = np.unique([number for text in frequencies if math.isfinite(number := parse_number(text))])
    if len(numbers) == len(frequencies) and classify_numbers(test["name"], numbers, sum(frequencies.values())):
        return None
    return entry | {"range": numbers[[0, -1]].tolist()}
