"""Gives each subject one value of each covariate."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from goldless.arrays import Bools, Ints
from goldless.intake.aggregation.subjects import Subjects
from goldless.intake.column import NO_ID, NULL_NAMES, Column
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import find_sentinels
from goldless.intake.detection import headings
from goldless.intake.detection.suggestions import detect_covariate_type
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.identifying_values import classify_levels, classify_numbers, explain_rejection
from goldless.intake.layout import CovariateLayout, FileLayout
from goldless.intake.ledger import RecordDisposition
from goldless.intake.measurements import may_be_code, parse_measurements
from goldless.intake.normalization import normalize_key, normalize_whitespace
from goldless.intake.records import Records
from goldless.intake.vocabulary import UNCALCULATED_FORMULA, is_missing

_BLANK_LEVEL = "(blank)"
_MAX_VALUES_ASKED = 20


@dataclass(frozen=True)
class SubjectCovariate:
    name: str
    values: list[Any]
    """The distinct numbers, ascending, or the levels."""
    codes: Ints
    """An index into `values` for each subject; NO_ID if it has none."""
    is_numeric: bool


def assign_covariates(
    records: Records, subjects: Subjects, weights: Ints, context: ReadContext
) -> tuple[list[SubjectCovariate], int]:
    """Return the covariates, and the number of subjects that were left out because they lack one.

    `weights` holds the number of subjects that each subject id stands for.
    """
    if not records.covariates:
        return [], 0
    is_used = np.zeros(len(subjects.ids), dtype=bool)
    for outcomes in subjects.tests:
        is_used[outcomes.indices[outcomes.is_used]] = True
    is_counted = (np.bincount(subjects.ids[is_used], minlength=len(weights)) > 0) & (weights > 0)
    covariates = []
    for layout, column in records.covariates:
        values, codes, is_numeric = _code_values(layout, column, is_counted[subjects.ids], records, context)
        subject_codes = _select_subject_codes(layout["name"], codes, subjects.ids, is_used, records)
        covariate = SubjectCovariate(layout["name"], values, np.where(is_counted, subject_codes, NO_ID), is_numeric)
        _reject_identifying_values(covariate, weights)
        if context.layout.get("missing_covariates") == "separate" and not is_numeric:
            covariate.codes[covariate.codes == NO_ID] = len(values)
            values.append(_BLANK_LEVEL)
        covariates.append(covariate)
    incomplete = [covariate for covariate in covariates if (is_counted & (covariate.codes == NO_ID)).any()]
    if not incomplete:
        return covariates, 0
    is_dropped = is_counted & np.logical_or.reduce([covariate.codes == NO_ID for covariate in incomplete])
    if context.layout.get("missing_covariates") != "drop":
        raise _ask_about_missing(incomplete, np.flatnonzero(is_dropped[subjects.ids] & is_used), records)
    for outcomes in subjects.tests:
        is_affected = outcomes.is_used & is_dropped[subjects.ids[outcomes.indices]]
        outcomes.dispositions[is_affected] = RecordDisposition.NO_COVARIATE
    return covariates, int(weights[is_dropped].sum())


def _code_values(
    layout: CovariateLayout, column: Column, is_counted: Bools, records: Records, context: ReadContext
) -> tuple[list[Any], Ints, bool]:
    """Return the distinct values, each record's index into them, and whether they are numbers."""
    is_blank = ~is_counted
    if missing_keys := set(map(normalize_key, layout.get("missing", ()))):
        is_blank |= column.where(lambda text: normalize_key(text) in missing_keys)
    column = Column(np.where(is_blank, len(column.values), column.codes), [*column.values, ""])
    column = column.take(np.arange(len(column)))
    if UNCALCULATED_FORMULA in column.values:
        message = f"{quote(layout['name'])} has formulas with no stored result: open the workbook and save it again."
        raise FileImportError("unknown_words", message)
    if (layout.get("type") or _detect_type(layout, column, context)) == "categorical":
        codes, levels = column.factorize_names(NULL_NAMES)
        return levels, codes, False
    all_bounds = parse_measurements(column.values, layout["name"], context.layout)
    numbers = np.array([bounds[0] if bounds and bounds[0] == bounds[1] else math.nan for bounds in all_bounds])
    if words := [text for text, number in zip(column.values, numbers, strict=True) if math.isnan(number)]:
        _reject_words(layout, [word for word in words if not is_missing(word)], column, records, context)
    _check_codes(layout, column, numbers, context)
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return distinct.tolist(), np.where(np.isnan(numbers), NO_ID, np.searchsorted(distinct, numbers))[column.codes], True


def _change_covariate(layout: CovariateLayout, changes: CovariateLayout, file_layout: FileLayout) -> FileLayout:
    covariates = file_layout["covariates"]
    return {"covariates": [other | changes if other["name"] == layout["name"] else other for other in covariates]}


def _make_missing_option(layout: CovariateLayout, texts: list[str], context: ReadContext) -> Option:
    missing = [*layout.get("missing", ()), *map(normalize_whitespace, texts)]
    return Option(f"{quote_list(texts)} means missing", _change_covariate(layout, {"missing": missing}, context.layout))


def _detect_type(layout: CovariateLayout, column: Column, context: ReadContext) -> str:
    covariate_type = detect_covariate_type(column)
    are_integers = all(text.strip().isdecimal() or is_missing(text) for text in column.sample.values)
    if covariate_type == "numeric" and are_integers and headings.names_group(layout["name"]):
        name = quote(layout["name"])
        options = [
            Option(f"The numbers in {name} {label}", _change_covariate(layout, {"type": choice}, context.layout))
            for choice, label in (("categorical", "name groups"), ("numeric", "are measurements"))
        ]
        message = f"Do the numbers in {name} name groups, or measure something? Give the covariate its `type`."
        question = FileImportError("covariate_type", message, "covariates", options=options)
        context.add_doubt(question, "A covariate that is named like a group was read as a number.")
    return covariate_type


def _reject_words(
    layout: CovariateLayout, words: list[str], column: Column, records: Records, context: ReadContext
) -> None:
    if not words:
        return
    location = records.format_location(np.flatnonzero(column.where(set(words).__contains__)))
    message = (
        f"The covariate {quote(layout['name'])} is numeric, but has {quote_list(words)} in {location}. Correct that, "
        "list it in the covariate's `missing`, or set its `type` to categorical."
    )
    options = [_make_missing_option(layout, words, context)] if len(words) <= _MAX_VALUES_ASKED else []
    raise FileImportError("covariate_words", message, "covariates", options=options)


def _check_codes(layout: CovariateLayout, column: Column, numbers: np.ndarray, context: ReadContext) -> None:
    frequencies: Counter[float] = Counter()
    for number, frequency in zip(numbers.tolist(), column.frequencies, strict=True):
        if not math.isnan(number):
            frequencies[number] += frequency
    sentinels = find_sentinels(frequencies)
    if texts := [text for text, n in zip(column.values, numbers.tolist(), strict=True) if n in sentinels]:
        message = (
            f"{quote_list(texts)} in the covariate {quote(layout['name'])} lies far from its other values. If it is a "
            "code for a missing value, list it in the covariate's `missing`."
        )
        options = [_make_missing_option(layout, list(filter(may_be_code, texts)), context)]
        question = FileImportError("covariate_codes", message, "covariates", options=options)
        context.add_doubt(question, "A covariate has outlying values that may be codes.", "It is a real value")


def _select_subject_codes(name: str, codes: Ints, ids: Ints, is_used: Bools, records: Records) -> Ints:
    """A subject's used records give its value. If they are blank, its others do, as on a sheet of demographics."""
    subject_codes = np.full(int(ids.max()) + 1, NO_ID)
    for is_source in (is_used, ~is_used):
        indices = np.flatnonzero(is_source & (codes != NO_ID) & (subject_codes[ids] == NO_ID))
        subject_codes[ids[indices]] = codes[indices]
        if (conflicts := indices[subject_codes[ids[indices]] != codes[indices]]).size:
            indices = indices[np.isin(ids[indices], ids[conflicts])]
            message = (
                f"One subject has different values of the covariate {quote(name)} "
                f"({records.format_location(indices)}): make them agree."
            )
            raise FileImportError("conflicting_covariate", message, details={"rows": records.get_first_rows(indices)})
    return subject_codes


def _reject_identifying_values(covariate: SubjectCovariate, weights: Ints) -> None:
    has_value = covariate.codes != NO_ID
    if not has_value.any():
        message = f"No subject with results has a value of the covariate {quote(covariate.name)}."
        raise FileImportError("unknown_column", message, "covariates")
    subject_count = int(weights[has_value].sum())
    values = [covariate.values[code] for code in np.unique(covariate.codes[has_value]).tolist()]
    if covariate.is_numeric:
        kind = classify_numbers(covariate.name, np.array(values), subject_count)
    else:
        kind = classify_levels(values, subject_count)
    if kind:
        raise FileImportError("identifying_covariate", explain_rejection(quote(covariate.name), kind), "covariates")


def _ask_about_missing(covariates: list[SubjectCovariate], indices: Ints, records: Records) -> FileImportError:
    labels = [("drop", "Leave these subjects out")]
    hint = "Fill it in, or set `missing_covariates` to drop"
    if not any(covariate.is_numeric for covariate in covariates):
        labels.append(("separate", "Count a blank as a level of its own"))
        hint += " or separate"
    names = quote_list(covariate.name for covariate in covariates)
    message = f"The covariate {names} is missing in {records.format_location(indices)}. {hint}."
    return make_question(
        "missing_covariates", message, "missing_covariates", labels, rows=records.get_first_rows(indices)
    )
