"""Predicates on the cells of a column. Each reads a sample, so its cost does not grow with the table."""

import re

import numpy as np

from goldless.arrays import Floats
from goldless.intake.column import Column
from goldless.intake.normalization import normalize_value
from goldless.intake.vocabulary import NEGATIVE, POSITIVE, get_meaning, is_missing, is_result

_MAX_VALUES_READ = 200
_CODE = re.compile(r"(?=.*\d)(?:0\d+|[A-Za-z][\w/-]+)")
_DATE = re.compile(r"\d{1,4}([./-])\d\d?\1\d{1,4}\b|\d\d?:\d\d|\d\d?[ -][A-Za-z]{3}")
_COUNT = re.compile(r"\d{1,12}|[1-9]\d{0,2}(?:[,' ]\d{3}){1,3}")
# Matches 40, 1.250, "40 (28%)" and 28%, but not 007 or a telephone number.
_POSSIBLE_COUNT = re.compile(r"(?:0|[1-9]\d{0,5}|[1-9]\d{0,2}[.,' ]\d{3}|[\d.,]+ ?%)(?: ?\(.*\))?")


def get_sample_values(column: Column) -> list[str]:
    """Return the first distinct values that are not missing."""
    return [value for value in column.sample.values[:_MAX_VALUES_READ] if not is_missing(value)]


def get_result_fraction(column: Column) -> float:
    """Return the fraction of the non-missing cells that are known results."""
    sample = column.sample
    pairs = zip(sample.values[:_MAX_VALUES_READ], sample.frequencies, strict=False)
    filled = [(value, frequency) for value, frequency in pairs if not is_missing(value)]
    filled_count = sum(frequency for _, frequency in filled) + sum(sample.frequencies[_MAX_VALUES_READ:])
    return sum(frequency for value, frequency in filled if is_result(value)) / max(filled_count, 1)


def to_binary_scores(column: Column) -> Floats:
    """Return 1 for positive, 0 for negative and NaN for any other cell."""
    scores = {POSITIVE: 1.0, NEGATIVE: 0.0}
    return column.map(lambda value: scores.get(get_meaning(value, {}), np.nan), np.float64)


def holds_codes(column: Column) -> bool:
    """Return whether all cells are codes such as S001 or 007."""
    values = get_sample_values(column)
    return len(values) > 2 and all(_CODE.fullmatch(value.strip()) for value in values)


def holds_dates(column: Column) -> bool:
    values = get_sample_values(column)
    return 2 * sum(bool(_DATE.match(value.strip())) for value in values) > len(values)


def holds_possible_counts(column: Column) -> bool:
    values = get_sample_values(column)
    return 2 * sum(bool(_POSSIBLE_COUNT.fullmatch(normalize_value(value))) for value in values) >= max(len(values), 1)


def parse_count(text: str) -> int:
    """Return -1 for anything but an integer. 1.250 is rejected, since it may be a decimal."""
    value = normalize_value(text)
    return int(re.sub(r"\D", "", value)) if _COUNT.fullmatch(value) else -1


def is_row_counter(column: Column) -> bool:
    """Return whether the first cells are consecutive integers, such as 101, 102, 103."""
    cells = [normalize_value(cell) for cell in column.take(np.arange(min(len(column), 8))).to_list()]
    return len(cells) > 2 and cells[0].isdecimal() and cells == [str(int(cells[0][:18]) + n) for n in range(len(cells))]


def fill_labels(column: Column) -> Column:
    return column.fill_down() if holds_labels_written_once(column) else column


def holds_labels_written_once(column: Column) -> bool:
    """Return whether each label appears once, on the first row of its group, with empty cells below it."""
    if column.has_high_cardinality or not column.take(np.arange(1)).values[0].strip():
        return False
    frequencies = [n for value, n in zip(column.values, column.frequencies, strict=True) if value.strip()]
    return len(frequencies) > 1 and max(frequencies) == 1 and 2 * len(frequencies) <= len(column)
