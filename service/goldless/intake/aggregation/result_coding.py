"""Codes each test's values as positive, negative, equivocal or missing, or ranks them if the test is graded."""

import math
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from goldless.arrays import Ints
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import CodedValue, Grading, TestCoding
from goldless.intake.aggregation.graded_coding import (
    rank_levels,
    rank_measurements,
    split_near_median,
)
from goldless.intake.column import combine_codes, factorize
from goldless.intake.cutoffs import Cutoff, find_sentinels, parse_number
from goldless.intake.layout import FileLayout, TestLayout, is_graded
from goldless.intake.measurements import may_be_code
from goldless.intake.normalization import normalize_key, normalize_value, normalize_whitespace
from goldless.intake.records import Records, TestRecords
from goldless.intake.vocabulary import (
    BOOLEAN_WORDS,
    FLAGS,
    GRADED,
    MEANING_BY_NAME,
    NEGATIVE,
    POSITIVE,
    SNOMED,
    UNKNOWN,
    get_layout_meanings,
    get_meaning,
)

_MAX_VALUES_LISTED = 200
MAX_VALUE_LENGTH = 500
_DECIMAL_COMMA = re.compile(r"\d,(?:\d\d?|\d{4,})[\s%]*$")
_NAME_BY_MEANING = {meaning: name for name, meaning in MEANING_BY_NAME.items()}


def code_results(records: Records, layout: FileLayout) -> list[TestCoding]:
    has_plus = any(normalize_value(value) == "+" for test in records.tests for value in test.values.values[:1_000])
    return [_code_test(test, records, layout, has_plus) for test in records.tests]


def _code_test(test: TestRecords, records: Records, layout: FileLayout, has_plus: bool) -> TestCoding:
    codes, texts = test.values.codes, test.values.values
    flags = units = [""] * len(texts)
    frequencies = test.values.frequencies
    if extra_columns := [column for column in (test.flags, test.units) if column is not None]:
        for column in extra_columns:
            codes = combine_codes(codes, column.codes)
        codes, indices = factorize(codes)
        texts, flags, units = (
            [""] * len(indices) if column is None else column.take(indices).to_list()
            for column in (test.values, test.flags, test.units)
        )
        frequencies = np.bincount(codes).tolist()
    if records.counts is not None:
        frequencies = np.bincount(codes, records.counts[test.selection]).astype(np.int64).tolist()

    layout_meanings = get_layout_meanings(layout, test.layout)
    values = []
    for text, unit, frequency in zip(texts, units, frequencies, strict=True):
        key = normalize_value(text)
        meaning = get_meaning(text, layout_meanings)
        is_given = key in layout_meanings or ("^" in key and meaning != get_meaning(text, {}))
        number = math.nan if is_given or key in SNOMED else parse_number(text)
        source = "layout" if is_given else "vocabulary"
        values.append(CodedValue(text, key, number, normalize_whitespace(unit), frequency, meaning, source))
    if test.layout.get("type") == "continuous":
        flagged = [value if value.key else _apply_flag(value, flag) for value, flag in zip(values, flags, strict=True)]
        return _expand_grading(*rank_measurements(flagged, test.layout, layout), codes)
    if test.layout.keys() & {"cutoff", "unit_cutoffs"}:
        values = _apply_cutoffs(values, test.layout)
    ambiguous_keys = _find_ambiguous_keys(values, has_plus, has_flags=test.flags is not None)
    values = [
        value._replace(meaning=UNKNOWN) if value.source == "vocabulary" and value.key in ambiguous_keys else value
        for value in values
    ]
    if test.flags is not None:
        values = list(map(_apply_flag, values, flags, strict=True))
    if is_graded(test.layout):
        return _expand_grading(*rank_levels(values, test.layout), codes)
    return TestCoding(values, np.array([value.meaning for value in values], dtype=np.int8).take(codes))


def _expand_grading(values: list[CodedValue], grading: Grading, codes: Ints) -> TestCoding:
    """`grading` ranks the distinct `values`, and `codes` holds each record's index into them."""
    meanings = split_near_median(values, grading).take(codes)
    return TestCoding(values, meanings, replace(grading, ranks=grading.ranks.take(codes)))


def _apply_cutoffs(values: list[CodedValue], test: TestLayout) -> list[CodedValue]:
    default = Cutoff.parse(test["cutoff"]) if "cutoff" in test else None
    by_unit = {
        normalize_key(unit): Cutoff.parse(layout) if layout else None
        for unit, layout in test.get("unit_cutoffs", {}).items()
    }
    measurements = [value for value in values if not math.isnan(value.number)]
    has_decimal_comma = any(_DECIMAL_COMMA.search(value.text) for value in measurements)
    frequencies: Counter[float] = Counter()
    for value in measurements:
        frequencies[value.number] += value.subject_count
    sentinels = find_sentinels(frequencies)
    # Beside 45%, 0.45 may be the same percentage as a fraction.
    has_percent_signs = any("%" in value.text for value in measurements)

    def apply_cutoff(value: CodedValue) -> CodedValue:
        if math.isnan(value.number):
            return value
        unit_key = normalize_key(value.unit)
        if not (cutoff := by_unit.get(unit_key, default)):
            return value._replace(meaning=MISSING if unit_key in by_unit else UNKNOWN, source="cutoff")
        is_sentinel = value.number in sentinels and may_be_code(value.text)
        may_be_fraction = has_percent_signs and "%" not in value.text and 0 < value.number <= 1
        meaning = UNKNOWN if is_sentinel or may_be_fraction else cutoff.get_meaning(value.text, has_decimal_comma)
        return value._replace(meaning=meaning, source="cutoff")

    return list(map(apply_cutoff, values))


def _find_ambiguous_keys(values: list[CodedValue], has_plus: bool, has_flags: bool) -> set[str]:
    """Return the vocabulary words whose usual meaning the test's other values put in doubt."""
    meanings = {value.key: value.meaning for value in values}
    decisive = {value.key for value in values if value.meaning in (POSITIVE, NEGATIVE) and value.source != "layout"}
    keys = set()
    if not has_plus and decisive - {"-"}:
        keys.add("-")  # Beside "pos" and "neg", a dash may mean "not done".
    if not {"t", "f"} <= decisive and decisive - (BOOLEAN_WORDS - {"0", "1"}):
        keys |= {"t", "f"}  # Trace and failed.
    if "n" not in decisive and decisive & {"pos", "positive"}:
        keys.add("p")  # Pending.
    if meanings.get("2", MISSING) in (UNKNOWN, POSITIVE) and NEGATIVE not in meanings.values():
        keys.add("1")  # In a coding by 1 and 2, either may be positive.
    if has_flags and any(value.meaning == UNKNOWN and not math.isnan(value.number) for value in values):
        keys |= {value.key for value in values if not math.isnan(value.number)}  # 1.0 is then a measurement too.
    return keys


def _apply_flag(value: CodedValue, flag: str) -> CodedValue:
    """A flag counts only for an empty value, or for a number without a cut-off."""
    is_undecided = not value.key or (value.meaning == UNKNOWN and not math.isnan(value.number))
    if is_undecided and flag in FLAGS and (value.source == "vocabulary" or not value.key):
        return value._replace(meaning=FLAGS[flag], source="flag")
    return value


def describe_values(test: TestRecords, coding: TestCoding) -> dict[str, Any]:
    """Return the test's entry of the ledger's `values`."""
    counts: Counter[tuple[str, int]] = Counter()
    examples: dict[tuple[str, int], CodedValue] = {}
    for value in coding.values:
        counts[value.key, value.meaning] += value.subject_count
        examples.setdefault((value.key, value.meaning), value)
    keys = sorted(
        counts, key=lambda key: (examples[key].source in ("cutoff", "scale") and key[1] != UNKNOWN, -counts[key])
    )
    names = _NAME_BY_MEANING | {GRADED: "level" if test.layout.get("type") == "ordinal" else "number"}
    return {
        "test": test.name,
        "values": [
            {
                "value": normalize_whitespace(examples[key].text)[:MAX_VALUE_LENGTH],
                "count": counts[key],
                "meaning": names.get(key[1]),
                "source": "unknown" if key[1] == UNKNOWN else examples[key].source,
            }
            for key in keys[:_MAX_VALUES_LISTED]
        ],
        "omitted": max(len(keys) - _MAX_VALUES_LISTED, 0),
    }
