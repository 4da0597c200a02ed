"""Ranks the values of an ordinal or continuous test."""

import math
from collections import Counter

import numpy as np

from goldless.arrays import Patterns
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import CodedValue, Grading
from goldless.intake.cutoffs import Bounds, find_sentinels, is_titre, parse_bounds
from goldless.intake.errors import FileImportError, Option, quote
from goldless.intake.layout import FileLayout, TestLayout, change_test
from goldless.intake.measurements import may_be_code, parse_measurements
from goldless.intake.normalization import normalize_key, normalize_value
from goldless.intake.vocabulary import EQUIVOCAL, GRADED, NEGATIVE, POSITIVE, UNKNOWN, get_given_meanings, get_meaning

UNKNOWN_RANK = -2
_END_SCORES = {NEGATIVE: (-math.inf, -math.inf), POSITIVE: (math.inf, math.inf)}
DIRECTION_LABELS = {"higher": "higher values suggest disease", "lower": "lower values suggest disease"}


def rank_levels(values: list[CodedValue], test: TestLayout) -> tuple[list[CodedValue], Grading]:
    """Match each value to a level by its text, by its number, or by its meaning, as "neg" matches "negative"."""
    labels = list(map(str, test["levels"]))
    by_key = {normalize_value(label): rank for rank, label in enumerate(labels)}
    by_bounds = {bounds: rank for rank, label in enumerate(labels) if (bounds := parse_bounds(label))}
    meanings, ends = [get_meaning(label, {}) for label in labels], {NEGATIVE: 0, POSITIVE: len(labels) - 1}
    by_meaning = {meaning: rank for meaning, rank in ends.items() if meanings[rank] == meaning}
    if meanings.count(EQUIVOCAL) == 1:
        by_meaning[EQUIVOCAL] = meanings.index(EQUIVOCAL)

    def find_rank(value: CodedValue) -> tuple[CodedValue, int]:
        if value.source not in ("layout", "cutoff"):
            keys = [value.key, *(map(normalize_value, value.text.split("^")[1::-1]) if "^" in value.key else ())]
            matches = [by_key[key] for key in keys if key in by_key]
            if not matches and (bounds := parse_bounds(value.text)) in by_bounds:
                matches = [by_bounds[bounds]]
            if matches:
                return value._replace(meaning=GRADED, source="scale"), matches[0]
        if value.meaning == MISSING:
            return value, MISSING
        if (rank := (by_meaning | ends if value.source == "layout" else by_meaning).get(value.meaning)) is None:
            return value._replace(meaning=UNKNOWN), UNKNOWN_RANK
        return value, rank

    values, ranks = map(list, zip(*map(find_rank, values), strict=True))
    negative_count = sum(value.subject_count for value, rank in zip(values, ranks, strict=True) if rank == 0)
    return values, Grading(list(test["levels"]), np.array(ranks), negative_count)


def rank_measurements(
    values: list[CodedValue], test: TestLayout, layout: FileLayout
) -> tuple[list[CodedValue], Grading]:
    """A word that means negative, such as "not detected", lies beyond every number on the negative side."""
    sign = -1 if test.get("direction") == "lower" else 1
    excluded_units = set(map(normalize_key, test.get("unit_cutoffs", ())))
    texts = ["" if math.isnan(value.number) else value.text for value in values]
    all_bounds = parse_measurements(texts, test["name"], layout)
    doubtful_keys = _find_doubtful_numbers(values, all_bounds, sign) - {
        key for key, meaning in get_given_meanings(layout, test).items() if meaning == "number"
    }
    coded, scores = [], []
    for value, bounds in zip(values, all_bounds, strict=True):
        meaning, source = _get_word_meaning(value), value.source
        if not math.isnan(value.number):
            meaning, source = GRADED if bounds and value.key not in doubtful_keys else UNKNOWN, "scale"
            if excluded_units and normalize_key(value.unit) in excluded_units:
                meaning = MISSING
        coded.append(CodedValue(*value[:-2], meaning, source))
        scores.append(_orient(bounds, sign) if bounds and meaning == GRADED else None)

    if not any(scores) and all(value.meaning != UNKNOWN for value in coded):
        message = f"{quote(test['name'])} is continuous, but none of its results is a number: remove its `type`."
        raise FileImportError("no_results", message, "tests")
    needs_end = layout.get("absent_results") == "negative" or any(value.meaning in _END_SCORES for value in coded)
    if needs_end and "direction" not in test:
        raise _ask_for_direction(test, layout)
    scores = [score or _END_SCORES.get(value.meaning) for value, score in zip(coded, scores, strict=True)]
    ordered = sorted({*filter(None, scores), *_END_SCORES.values()})
    rank_by_score = {score: rank for rank, score in enumerate(ordered)}
    ranks = [
        rank_by_score[score] if score else MISSING if value.meaning == MISSING else UNKNOWN_RANK
        for value, score in zip(coded, scores, strict=True)
    ]
    negative_count = sum(
        value.subject_count for value, score in zip(coded, scores, strict=True) if score and score[0] == -math.inf
    )
    results = ["negative", *(_to_result(_orient(score, sign)) for score in ordered[1:-1]), "positive"]
    return coded, Grading(results, np.array(ranks), negative_count)


def _orient(bounds: Bounds, sign: int) -> Bounds:
    return bounds if sign > 0 else (0.0 - bounds[1], 0.0 - bounds[0])


def _to_result(bounds: Bounds) -> float | dict[str, float]:
    lower, upper = bounds
    return lower if lower == upper else {"above": lower} if upper == math.inf else {"below": upper}


def _get_word_meaning(value: CodedValue) -> int:
    """Only the layout can put a positive word on the scale, since "detected" need not exceed the numbers."""
    is_clear = value.meaning in (MISSING, UNKNOWN) or (value.meaning == NEGATIVE and len(value.key) != 1)
    return value.meaning if is_clear or (value.source == "layout" and value.meaning != EQUIVOCAL) else UNKNOWN


def _find_doubtful_numbers(values: list[CodedValue], all_bounds: list[Bounds | None], sign: int) -> set[str]:
    """Return the keys of the numbers that may be codes, or that a spreadsheet may have converted."""
    numbers = [(value, bounds[0]) for value, bounds in zip(values, all_bounds, strict=True) if bounds]
    plain = [(value, number) for value, number in numbers if may_be_code(value.text)]
    frequencies: Counter[float] = Counter()
    for value, number in plain:
        frequencies[number] += value.subject_count
    codes = find_sentinels(frequencies)
    if sign < 0 and min(frequencies.keys() - codes - {0}, default=0) > 1:
        codes.add(0)  # Many thermocyclers write a Ct of 0 for no amplification.
    has_titres = len(plain) < len(numbers) and any(is_titre(value.text) for value, _ in numbers)
    has_percent_signs = any("%" in value.text for value, _ in numbers)
    return {
        value.key
        for value, number in plain
        if number in codes
        or (has_titres and not number.is_integer())
        or (has_percent_signs and "%" not in value.text and 0 < number <= 1)
    }


def _ask_for_direction(test: TestLayout, layout: FileLayout) -> FileImportError:
    name = quote(test["name"])
    options = [
        Option(f"In {name}, {label}", change_test(layout, test["name"], {"direction": direction}))
        for direction, label in DIRECTION_LABELS.items()
    ]
    message = (
        f"Some results of {name} lie beyond all of its numbers, so its `direction` is needed: lower if low values "
        "suggest disease, as for a Ct, and otherwise higher."
    )
    return FileImportError("direction_needed", message, "tests", list(DIRECTION_LABELS), options=options)


def split_near_median(values: list[CodedValue], grading: Grading) -> Patterns:
    """Return each value as positive or negative, which the checks of a reading need."""
    ranks = grading.ranks
    sizes = np.bincount(ranks[ranks >= 0], np.array([value.subject_count for value in values])[ranks >= 0], 1)
    highest_negative = np.abs(np.cumsum(sizes) - sizes.sum() / 2).argmin()
    return np.select([ranks == MISSING, ranks < 0], [MISSING, UNKNOWN], ranks > highest_negative).astype(np.int8)
