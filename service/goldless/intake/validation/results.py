"""Checks of each test's results: missing negatives, units, the scale of a cut-off, and unrelated tests."""

import math
from collections import Counter
from itertools import combinations

import numpy as np

from goldless.arrays import Patterns
from goldless.data.patterns import MISSING
from goldless.intake.aggregation.coded_values import CodedValue, TestCoding, has_negatives
from goldless.intake.column import NULL_NAMES, get_sample_indices
from goldless.intake.context import ReadContext
from goldless.intake.cutoffs import Cutoff
from goldless.intake.detection import headings
from goldless.intake.detection.result_columns import ask_about_columns
from goldless.intake.errors import FileImportError, Option, make_question, quote, quote_list
from goldless.intake.layout import CutoffLayout, TestLayout, change_test
from goldless.intake.normalization import normalize_key
from goldless.intake.records import Records, TestRecords
from goldless.intake.statistics import compute_correlation
from goldless.intake.validation.evidence import TableEvidence, average_scores, to_scores
from goldless.intake.vocabulary import GRADED, NEGATIVE, POSITIVE, UNKNOWN

_MIN_BLANKS = 3
_MIN_BLANK_FRACTION = 0.1
_MIN_LISTED_POSITIVES = 5
_MIN_SCALE_RATIO = 5
_MAX_FRACTION = 3
"""A sample-to-positive ratio may exceed 100%."""
_MIN_MINORITY_RESULTS = 8
_MAX_UNRELATED_Z, _MIN_RELATED_Z = 2.5, 3.5
_MAX_REFERENCE_TESTS = 8


def check_blank_results(records: Records, codings: list[TestCoding], context: ReadContext) -> None:
    """Laboratories often leave a negative result, or a Ct without amplification, blank."""
    blanks_by_test = {}
    for test, coding in zip(records.tests, codings, strict=True):
        counts: Counter[int] = Counter()
        for value in coding.values:
            counts[value.meaning] += value.subject_count
        blanks = [v for v in coding.values if v.key in (*NULL_NAMES, "<na>") and v.source == "vocabulary"]
        blank_count = sum(value.subject_count for value in blanks)
        if not counts[UNKNOWN] and _may_be_negatives(blank_count, counts, test, coding):
            blanks_by_test[test.name] = [value.text.strip() for value in blanks]
    if not blanks_by_test:
        return
    names = quote_list(blanks_by_test)
    texts = quote_list(dict.fromkeys(text for texts in blanks_by_test.values() for text in texts))
    options = [
        Option(
            f"A blank in {names} is {meaning}",
            {"test_values": {test: dict.fromkeys(texts, meaning) for test, texts in blanks_by_test.items()}},
        )
        for meaning in ("negative", "missing")
    ]
    message = (
        f"There are many blanks ({texts}) and few or no negative results in {names}. Does a blank mean negative, or "
        "not tested? Give its meaning in `test_values`, as negative or missing."
    )
    question = FileImportError("blank_results", message, "test_values", ["negative", "missing"], options=options)
    context.add_doubt(
        question, "A test has many blanks and few or no negative results; the blanks were read as missing."
    )


def _may_be_negatives(blank_count: int, counts: Counter[int], test: TestRecords, coding: TestCoding) -> bool:
    """`counts` holds the number of the test's results with each meaning."""
    layout, negative_count = test.layout, coding.grading.negative_count if coding.grading else counts[NEGATIVE]
    is_ct = "cutoff" in layout and Cutoff.parse(layout["cutoff"]).is_cycle_threshold
    if layout.get("type") == "continuous":
        is_ct = layout.get("direction") == "lower" or headings.names_cycle_threshold(test.heading or test.name)
        if is_ct and blank_count and not negative_count:
            return True
    lacks_negatives = negative_count < blank_count if is_ct else negative_count <= blank_count // 50
    has_many_blanks = blank_count >= max(_MIN_BLANKS, _MIN_BLANK_FRACTION * counts.total())
    return counts[POSITIVE] + counts[GRADED] > negative_count * (not is_ct) and lacks_negatives and has_many_blanks


def check_absent_results(records: Records, codings: list[TestCoding], results: Patterns, context: ReadContext) -> None:
    """A long table or a feed may list only the positive results of a test."""
    if "absent_results" in context.given_layout:
        return
    names = []
    for test, coding, row in zip(records.tests, codings, results, strict=True):
        if isinstance(test.selection, slice) or has_negatives(coding.grading, row):
            continue
        subject_count = np.count_nonzero((results != MISSING).any(axis=0))
        absent_count = subject_count - len(test.selection)
        is_many = absent_count >= max(_MIN_BLANKS, _MIN_BLANK_FRACTION * subject_count)
        if is_many and np.count_nonzero(row != MISSING if coding.grading else row == POSITIVE) >= _MIN_LISTED_POSITIVES:
            names.append(test.name)
    if names:
        message = (
            f"The file lists only positive results for {quote_list(names)}, and nothing for many subjects. Set "
            "`absent_results` to negative if those subjects were tested, or to missing if they were not. A subject "
            "that has no record at all cannot be counted."
        )
        labels = [("negative", "Subjects with no record of it are negative"), ("missing", "They were not tested")]
        note = "A test lists only positive results; subjects with no record of it were read as not tested."
        context.add_doubt(make_question("absent_results", message, "absent_results", labels), note)


def check_unmatched_tests(evidence: TableEvidence, context: ReadContext) -> None:
    """Sheets or blocks may head one test differently, which gives two tests that share no subject."""
    table = evidence.table
    if evidence.roles.shape == "long":
        return
    partial_tests = [
        (test["name"], results != MISSING)
        for (index, test), results in zip(evidence.selection.tests.items(), evidence.results, strict=True)
        if index in table.presence_masks and not table.presence_masks[index].all()
    ]
    for (first, has_first), (second, has_second) in combinations(partial_tests, 2):
        if not (has_first & has_second).any():
            message = (
                f"The tests {quote(first)} and {quote(second)} are in different sheets or blocks, and no subject has "
                "both. If they are one test, give it the same heading everywhere."
            )
            note = "Two tests in different sheets or blocks share no subject, and may be one test."
            context.add_doubt(FileImportError("unmatched_tests", message), note, "They are different tests")
            return


def _make_test_option(label: str, test: TestRecords, changes: TestLayout, context: ReadContext) -> Option:
    return Option(label, change_test(context.given_layout, test.name, changes))


def check_cutoffs(records: Records, codings: list[TestCoding], context: ReadContext) -> None:
    for test, coding in zip(records.tests, codings, strict=True):
        if test.layout.get("type") == "continuous":
            _check_units(test, [value for value in coding.values if value.meaning == GRADED], context)
        if "cutoff" not in test.layout:
            continue
        own_units = set(map(normalize_key, test.layout.get("unit_cutoffs", ())))
        measurements = [
            value
            for value in coding.values
            if value.source == "cutoff" and value.meaning != UNKNOWN and normalize_key(value.unit) not in own_units
        ]
        if measurements:
            _check_units(test, measurements, context)
            _check_scale(test, measurements, context)


def _check_units(test: TestRecords, measurements: list[CodedValue], context: ReadContext) -> None:
    units = list({normalize_key(value.unit): value.unit for value in measurements if value.unit}.values())
    if len(units) < 2:
        return
    has_cutoff = "cutoff" in test.layout
    options = [
        _make_test_option(
            f"{'The cut-off is' if has_cutoff else 'Use the results'} in {unit}: leave out results in other units",
            test,
            {"unit_cutoffs": test.layout.get("unit_cutoffs", {}) | {other: None for other in units if other != unit}},
            context,
        )
        for unit in units[:20]
    ]
    message = (
        f"{quote(test.name)} has results in several units ({quote_list(units)}){', but one cut-off' * has_cutoff}. In "
        f"the test's `unit_cutoffs`, give each other unit {'its own cut-off, or ' * has_cutoff}null to leave its "
        "results out."
    )
    question = FileImportError("mixed_units", message, "tests", units, options=options)
    note = "One cut-off was applied to results in several units." if has_cutoff else "A test has several units."
    context.add_doubt(question, note, "These units are equivalent")


def _check_scale(test: TestRecords, measurements: list[CodedValue], context: ReadContext) -> None:
    """A spreadsheet stores 45% as 0.45, so a cut-off and its results may differ by a factor of 100."""
    layout = test.layout["cutoff"]
    cutoff, largest = Cutoff.parse(layout), max(value.number for value in measurements)
    threshold, is_percentage = cutoff.positive.value, "%" in layout["positive"]
    if any("%" in value.text for value in measurements):
        factor: float = 100 if not is_percentage and 0 < threshold <= 1 < largest else 1
    else:
        are_fractions = largest <= _MAX_FRACTION and any(not math.isclose(v.number % 1, 0) for v in measurements)
        is_out_of_range = threshold > largest * (1 if is_percentage else _MIN_SCALE_RATIO)
        factor = 0.01 if are_fractions and is_out_of_range and not cutoff.is_titre else 1
    if factor == 1:
        return
    scaled = CutoffLayout(positive=f"{cutoff.positive.comparison} {threshold * factor:g}")
    if cutoff.negative:
        scaled["negative"] = f"{cutoff.negative.comparison} {cutoff.negative.value * factor:g}"
    message = (
        f"The cut-off of {quote(test.name)} is {quote(layout['positive'])}, but its largest result is {largest:g}. If "
        f"one is a percentage and the other a fraction, set `cutoff` to {quote(scaled['positive'])}."
    )
    option = _make_test_option(f"Positive is {scaled['positive']}", test, {"cutoff": scaled}, context)
    question = FileImportError("cutoff_scale", message, "tests", options=[option])
    context.add_doubt(question, "A cut-off may be on a different scale from its results.", "The cut-off is right")


def check_unrelated_tests(evidence: TableEvidence, context: ReadContext) -> None:
    """Tests of one disease are positively correlated, so any other column may be a covariate or reverse-coded."""
    if len(evidence.selection.tests) < 3:
        return
    counts = evidence.records.counts
    indices = get_sample_indices(evidence.results.shape[1])
    scores, weights = to_scores(evidence.results[:, indices]), None if counts is None else counts[indices]
    # With many tests, the first few suffice as the reference.
    references = range(min(len(scores), _MAX_REFERENCE_TESTS))
    pairs = {(a, b): compute_correlation(scores[a], scores[b], weights) for a, b in combinations(references, 2)}
    unrelated = []
    for position, (index, row) in enumerate(zip(evidence.selection.tests, scores, strict=True)):
        best_pair = max((pair for pair in pairs if position not in pair), key=lambda pair: pairs[pair].z_score)
        related = [
            other
            for other in references
            if other != position
            and (other in best_pair or pairs[min(other, best_pair[0]), max(other, best_pair[0])].z_score > 0)
        ]
        own = compute_correlation(row, average_scores(scores[related]), weights)
        minority_count = min(np.sum((row == result) * (1 if weights is None else weights)) for result in (0, 1))
        # The reference pair is compared on the same subjects, since a reflex design restricts both correlations.
        reference = compute_correlation(
            np.where(np.isnan(row), np.nan, scores[best_pair[0]]), scores[best_pair[1]], weights
        )
        deficit_z = (reference.coefficient - own.coefficient) * math.sqrt(own.sample_size)
        if (
            own.z_score < _MAX_UNRELATED_Z
            and reference.z_score >= _MIN_RELATED_Z
            and deficit_z >= _MAX_UNRELATED_Z
            and minority_count >= _MIN_MINORITY_RESULTS
            and evidence.selection.reasons[index] != "doubtful"
        ):
            unrelated.append(index)
    if unrelated:
        names = quote_list(map(evidence.table.get_column_name, unrelated))
        text = (
            f"The results in {names} do not agree with the other tests more than by chance, so it may describe the "
            "subject, test for another disease or be coded in reverse. "
        )
        ask_about_columns(evidence.table, evidence.selection.tests, unrelated, text, context, "unrelated_column")
