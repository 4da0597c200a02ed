"""Asks about the values whose meaning is not known."""

import math
from dataclasses import replace
from itertools import permutations
from typing import Any

import numpy as np

from goldless.arrays import Bools
from goldless.intake.aggregation.graded_coding import (
    DIRECTION_LABELS,
)
from goldless.intake.aggregation.result_coding import MAX_VALUE_LENGTH
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import parse_bounds, parse_number
from goldless.intake.detection.suggestions import suggest_scale
from goldless.intake.errors import FileImportError, Option, quote
from goldless.intake.layout import MEANINGS, TestLayout, change_test, is_graded
from goldless.intake.normalization import normalize_value, normalize_whitespace
from goldless.intake.records import Records, TestRecords
from goldless.intake.vocabulary import (
    AMBIGUOUS_ABBREVIATIONS,
    UNCALCULATED_FORMULA,
)

_MAX_UNKNOWN_VALUES = 50
_MAX_VALUES_IN_MESSAGE = 20


def reject_unknown_values(
    records: Records, unknown_masks: list[Bools], uncoded_tests: set[str], context: ReadContext
) -> None:
    """`unknown_masks` marks, for each test, the records whose meaning is required and unknown.

    `uncoded_tests` names the tests that have no positive or negative result yet.
    """
    entries: list[dict[str, Any]] = []
    locations: dict[str, list[str]] = {}
    for test, is_unknown in zip(records.tests, unknown_masks, strict=True):
        if not is_unknown.any():
            continue
        indices = records.get_indices(test)[is_unknown]
        values = Column.from_cells(test.values.take(np.flatnonzero(is_unknown)).to_list())
        codes_by_key: dict[str, list[int]] = {}
        for code, value in enumerate(values.values[: _MAX_UNKNOWN_VALUES - len(entries)]):
            codes_by_key.setdefault(normalize_value(value), []).append(code)
        for codes in codes_by_key.values():
            value_indices, text = indices[np.isin(values.codes, codes)], normalize_whitespace(values.values[codes[0]])
            entries.append(
                {
                    "word": text[:MAX_VALUE_LENGTH],
                    "test": test.name,
                    "column": test.heading,
                    "rows": records.get_first_rows(value_indices),
                    "count": len(value_indices),
                }
            )
            source = f"column {quote(test.heading)}" if test.heading else f"test {quote(test.name)}"
            locations.setdefault(text, []).append(f"{source}, {records.format_location(value_indices)}")
    if entries:
        items = [f"{quote(text)} in {' and in '.join(sources[:3])}" for text, sources in locations.items()]
        ending = "; and more" if len(items) > _MAX_VALUES_IN_MESSAGE else ""
        message = f"The meaning of some results is not known: {'; '.join(items[:_MAX_VALUES_IN_MESSAGE])}{ending}. "
        test = next(test for test in records.tests if test.name == entries[0]["test"])
        if is_graded(test.layout):
            hint, options = _make_graded_answers(test.layout, entries[0]["word"])
        else:
            hint, options = _make_hint(list(locations)), _make_options(entries, uncoded_tests)
            options = [*_make_scale_options(test, context), *options]
        raise FileImportError("unknown_words", message + hint, "values", MEANINGS, {"words": entries}, options)


def _make_scale_options(test: TestRecords, context: ReadContext) -> list[Option]:
    """Return the options to use the results as they are, or raise an open question that they would close."""
    scale = suggest_scale(test.heading or test.name, test.values)
    if not scale or "cutoff" in test.layout:
        return []
    if doubt := next((doubt for doubt in context.doubts if doubt.setting == "tests"), None):
        raise replace(doubt, details={})  # Each option names the tests.
    if "levels" in scale:
        label = f"Use {test.name} as grades: {' < '.join(scale['levels'])}"
        return [Option(label, change_test(context.layout, test.name, scale))]
    return [
        Option(
            f"Use the numbers of {test.name} with no cut-off: {DIRECTION_LABELS[direction]}",
            change_test(context.layout, test.name, scale | {"direction": direction}),
        )
        for direction in sorted(DIRECTION_LABELS, key=scale["direction"].__ne__)
    ]


def _make_graded_answers(test: TestLayout, word: str) -> tuple[str, list[Option]]:
    """Return the hint and the options for an unknown value of a graded test."""
    if test["type"] == "ordinal":
        hint = (
            "Add each to the test's `levels`, or give it in `test_values` as missing, or as negative or positive "
            "for the lowest or the highest level."
        )
        labels = {"negative": f"is {test['levels'][0]}", "positive": f"is {test['levels'][-1]}"}
    else:
        hint = (
            "Give each in `test_values`: as negative or positive if it lies beyond every number on that side, as a Ct "
            "with no amplification does; as missing; or as number if it is a measurement and not a code."
        )
        labels = {meaning: f"is more {meaning} than every number" for meaning in ("negative", "positive")}
        if parse_bounds(word):
            labels["number"] = "is a measurement"
    return hint, [
        Option(f"{quote(word)} in {test['name']} {label}", {"test_values": {test["name"]: {word: meaning}}})
        for meaning, label in (labels | {"missing": "is missing"}).items()
    ]


def _make_options(entries: list[dict[str, Any]], uncoded_tests: set[str]) -> list[Option]:
    keys_by_test: dict[str, set[str]] = {}
    for entry in entries:
        keys_by_test.setdefault(entry["test"], set()).add(normalize_value(entry["word"]))
    # Two words that make up a whole test are its positive and its negative, in every test that has just those.
    keys = keys_by_test[entries[0]["test"]]
    if len(keys) == 2 and entries[0]["test"] in uncoded_tests:
        tests = [test for test in keys_by_test if keys_by_test[test] == keys and test in uncoded_tests]
        return [
            Option(
                f"{quote(positive)} is positive and {quote(negative)} is negative",
                {"test_values": {test: {positive: "positive", negative: "negative"} for test in tests}},
            )
            for positive, negative in permutations(sorted(keys))
        ]
    test, word = entries[0]["test"], entries[0]["word"]
    if sum(not math.isnan(parse_number(key)) for key in keys_by_test[test]) > 8:
        return []  # These are measurements, which need a cut-off.
    return [
        Option(f"{quote(word)} in {test} is {meaning}", {"test_values": {test: {word: meaning}}})
        for meaning in MEANINGS
    ]


def _make_hint(texts: list[str]) -> str:
    hint = (
        "Give each as positive, negative, equivocal or missing: in the layout's `values` for all tests, or in "
        "`test_values` for one."
    )
    if any("^" in text for text in texts):
        hint += " For a coded value, the code before the first ^ is enough."
    if {*AMBIGUOUS_ABBREVIATIONS, "-"} & set(map(normalize_value, texts)):
        hint += " ND, NR and a dash can mean negative, but also not done or no result."
    if UNCALCULATED_FORMULA in texts:
        hint += f" {UNCALCULATED_FORMULA} is a formula with no stored result: open the workbook and save it again."
    if not all(math.isnan(parse_number(text)) for text in texts):
        hint += (
            " Measurements need a `cutoff` in `tests`, or the `type` ordinal or continuous. A cut-off does not"
            " decide a Ct of 0, an outlying code such as 999 or -1, a titre that a spreadsheet converted to a fraction,"
            " an ambiguous number such as 1,250, or a bound such as <40 that spans it."
        )
    return hint + " If it is no test, name the tests in `tests`."
