"""Assigns the records of a long table or a feed to tests. An assay is a code, a method and a device."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from goldless import limits
from goldless.arrays import Ints
from goldless.intake.column import Column
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import is_number
from goldless.intake.detection.suggestions import MAX_SUGGESTED_COLUMNS, suggest_graded_test
from goldless.intake.errors import FileImportError, Option, make_size_error, quote, quote_list
from goldless.intake.layout import FileLayout, TestLayout
from goldless.intake.ledger import describe_use
from goldless.intake.normalization import normalize_key
from goldless.intake.records import TestRecords
from goldless.intake.vocabulary import FLAGS, UNKNOWN, get_layout_meanings, get_meaning, is_missing

_MAX_ASSAYS = 5_000
_MAX_RESULT_LENGTH = 60


class Assay(NamedTuple):
    """Each field holds a code followed by its aliases, of which the last is the display name."""

    code: tuple[str, ...]
    method: tuple[str, ...] = ("",)
    device: tuple[str, ...] = ("",)

    def to_layout(self) -> TestLayout:
        return {"code": self.code[0], "method": self.method[0], "device": self.device[0]}


def select_assays(
    assays: Sequence[Assay],
    assay_codes: Ints,
    values: Column,
    flags: Column | None,
    context: ReadContext,
    *,
    asks_about_numbers: bool = False,
) -> list[TestRecords]:
    """`assay_codes` holds each record's index in `assays`, or NO_ID."""
    if len(assays) > _MAX_ASSAYS:
        raise make_size_error("different tests", _MAX_ASSAYS)
    layout, names = context.given_layout, _make_names(assays)
    order = np.argsort(assay_codes.astype(np.int16), kind="stable")
    record_indices = np.split(order, np.searchsorted(assay_codes[order], np.arange(len(assays))))[1:]
    columns = [(values.take(indices), flags.take(indices) if flags else None) for indices in record_indices]
    reasons = [_classify(*pair, name, layout) for pair, name in zip(columns, names, strict=True)]
    descriptions: list[TestLayout] = [
        {"name": name, **assay.to_layout()} for name, assay in zip(names, assays, strict=True)
    ]
    selected: list[tuple[TestLayout, list[int]]] = []

    def update_ledger() -> None:
        used = {index for _, indices in selected for index in indices}
        context.ledger_entries["assays"] = [
            {**description, "records": len(record_indices[index])}
            | describe_use("results" if index in used else "left", reasons[index])
            for index, description in enumerate(descriptions)
        ]

    update_ledger()
    if context.is_preview:
        context.ledger_entries["graded_columns"] = [
            suggestion
            for description, (column, _) in zip(descriptions[:MAX_SUGGESTED_COLUMNS], columns, strict=False)
            if (suggestion := suggest_graded_test(description, column))
        ]
    if "tests" in layout:
        reasons = ["not_named" if reason == "results" else reason for reason in reasons]
        for test in layout["tests"]:
            indices = _match_assays(test, assays, descriptions, layout)
            for index in indices:
                if reasons[index] == "named":
                    message = f"{quote(names[index])} is named as two tests: give each its own `code` or `method`."
                    raise FileImportError("ambiguous_test", message, "tests", names)
                reasons[index] = "named"
            selected.append((test | assays[indices[0]].to_layout() if len(indices) == 1 else test, indices))
    else:
        selected = [(descriptions[index], [index]) for index, reason in enumerate(reasons) if reason == "results"]
        if asks_about_numbers and selected:
            min_count = min(len(record_indices[index]) for _, (index,) in selected) / 2
            numeric = [
                n for n, reason in enumerate(reasons) if reason == "numbers" and len(record_indices[n]) >= min_count
            ]
            _ask_about_numeric_assays([test for test, _ in selected], [descriptions[n] for n in numeric], context)
    update_ledger()
    tests = []
    for test, (first, *others) in selected:
        selection, (test_values, test_flags) = record_indices[first], columns[first]
        if others:
            selection = np.sort(np.concatenate([record_indices[index] for index in (first, *others)]))
            test_values, test_flags = values.take(selection), flags.take(selection) if flags else None
        tests.append(TestRecords(test, selection, test_values, flags=test_flags))
    return tests


def _ask_about_numeric_assays(selected: list[TestLayout], numeric: list[TestLayout], context: ReadContext) -> None:
    if not numeric:
        return
    names = quote_list(test["name"] for test in numeric)
    options = [
        Option(f"Count {quote(test['name'])} as a test, with a cut-off or as it is", {"tests": [*selected, test]})
        for test in numeric
    ]
    message = (
        f"The results of {names} are numbers, and were left out. Name the tests in `tests`, with a `cutoff` or a "
        "`type` for each numeric one that is to be counted."
    )
    question = FileImportError(
        "unused_results",
        message,
        "tests",
        [test["name"] for test in (*selected, *numeric)],
        options=[*options, Option(f"Leave out {names}", {"tests": selected})],
    )
    context.add_doubt(question, f"{len(numeric):,} of the tests in the file have numeric results and were left out.")


def _make_names(assays: Sequence[Assay]) -> list[str]:
    """Return the shortest names that distinguish the assays."""
    max_length = limits.MAX_NAME_LENGTH // 2 - 10
    base_names = [assay.code[-1][:max_length] or "(no code)" for assay in assays]
    names = list(base_names)
    for attribute in ("method", "device", "code", "position"):
        occurrences = Counter(map(normalize_key, names))
        if len(occurrences) == len(names):
            break
        for index, assay in enumerate(assays):
            suffix = str(index + 1) if attribute == "position" else getattr(assay, attribute)[-(attribute != "code")]
            if occurrences[normalize_key(names[index])] > 1 and suffix and suffix != base_names[index]:
                names[index] = f"{base_names[index]} ({suffix[:max_length]})"
    return names


def _match_assays(
    test: TestLayout, assays: Sequence[Assay], descriptions: list[TestLayout], layout: FileLayout
) -> list[int]:
    def matches(expected: str | None, aliases: tuple[str, ...]) -> bool:
        return expected is None or normalize_key(expected) in map(normalize_key, aliases)

    code, names = test.get("code", test["name"]), [description["name"] for description in descriptions]
    indices = [
        index
        for index, assay in enumerate(assays)
        if matches(code, (*assay.code, names[index]))
        and matches(test.get("method"), assay.method)
        and matches(test.get("device"), assay.device)
    ]
    if not indices and test.keys().isdisjoint({"code", "method", "device"}):
        indices = [index for index, assay in enumerate(assays) if matches(code, assay.method + assay.device)]
    if not indices:
        message = f"The file has no results for {quote(test['name'])}. It has {quote_list(names)}."
        raise FileImportError("unknown_test", message, "tests", names)
    if len(indices) == 1 or test.get("pool"):
        return indices

    def make_option(label: str, changes: TestLayout) -> Option:
        return Option(label, {"tests": [other | changes if other is test else other for other in layout["tests"]]})

    message = (
        f"{quote(test['name'])} covers {len(indices)} assays: {quote_list(names[index] for index in indices)}. "
        "In the layout's `tests`, give it the `code`, `method` and `device` of one, or set `pool`."
    )
    options = [make_option(f"Use only {quote(names[index])}", assays[index].to_layout()) for index in indices]
    options.append(make_option("Count them as one test", {"pool": True}))
    raise FileImportError("ambiguous_test", message, "tests", [descriptions[n] for n in indices], options=options)


def _classify(values: Column, flags: Column | None, name: str, layout: FileLayout) -> str:
    """Return a key of COLUMN_REASONS."""
    if flags is not None and any(normalize_key(flag) in FLAGS for flag in flags.values):
        return "results"
    meanings = get_layout_meanings(layout, {"name": name})
    filled = [
        value for value in (values.sample if values.has_high_cardinality else values).values if not is_missing(value)
    ]
    unknown = [value for value in filled if get_meaning(value, meanings) == UNKNOWN]
    if not filled:
        return "empty"
    if 2 * sum(map(is_number, unknown)) > len(unknown) and len(filled) - len(unknown) <= 2:
        pairs = zip(values.sample.values, values.sample.frequencies, strict=True)
        code_count = sum(frequency for value, frequency in pairs if normalize_key(value) in ("0", "1", "2"))
        if all(map(is_number, filled)) or len(unknown) > 8:
            return "results" if len(unknown) <= 2 and 2 * code_count >= len(values.sample) else "numbers"
    is_prose = unknown == filled and all(len(value) > _MAX_RESULT_LENGTH and "^" not in value for value in filled)
    return "text" if is_prose else "results"
