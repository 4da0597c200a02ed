"""Runs the checks that apply to a reading. The order of the checks is the order of the questions."""

from goldless.intake.aggregation.coded_values import TestCoding
from goldless.intake.aggregation.subjects import Subjects
from goldless.intake.context import ReadContext
from goldless.intake.detection.table_records import TableReading
from goldless.intake.errors import FileImportError
from goldless.intake.records import Records
from goldless.intake.validation.controls import check_controls
from goldless.intake.validation.evidence import TableEvidence
from goldless.intake.validation.identifiers import check_repeated_subjects, check_restarting_ids, check_suffixed_ids
from goldless.intake.validation.results import (
    check_absent_results,
    check_blank_results,
    check_cutoffs,
    check_unmatched_tests,
    check_unrelated_tests,
)
from goldless.intake.validation.unused_columns import check_unused_groups, check_unused_results
from goldless.intake.vocabulary import NEGATIVE, get_layout_meanings


def check_reading(
    records: Records, reading: TableReading | None, codings: list[TestCoding], subjects: Subjects, context: ReadContext
) -> None:
    """`reading` is None for a feed."""
    results = subjects.build_results()
    check_blank_results(records, codings, context)
    check_absent_results(records, codings, results, context)
    check_cutoffs(records, codings, context)
    if reading is None:
        return
    evidence, layout = TableEvidence(*reading, records, subjects, results), context.given_layout
    if not reading.roles.has_counts:
        _check_empty_rows(evidence, context)
        check_restarting_ids(evidence, context)
        check_repeated_subjects(evidence, context)
        asked_indices = check_controls(evidence, context)
        check_suffixed_ids(evidence, context)
        if reading.roles.shape == "wide" and "tests" not in layout:
            asked_indices.update(check_unused_results(evidence, asked_indices, context))
        is_asked = any(doubt.setting in ("population", "id") for doubt in context.doubts)
        if "population" not in layout and len(subjects.population_names) == 1 and not is_asked:
            check_unused_groups(evidence, asked_indices, context)
    if "tests" not in layout:
        check_unmatched_tests(evidence, context)
        check_unrelated_tests(evidence, context)


def _check_empty_rows(evidence: TableEvidence, context: ReadContext) -> None:
    """If a blank is negative and no other column is filled in, a subject negative in every test is an empty row."""
    table, tests = evidence.table, evidence.records.tests
    if evidence.roles.indices or any(
        get_layout_meanings(context.layout, test.layout).get("") != NEGATIVE for test in tests
    ):
        return
    skipped_count = sum(len(rows) for _, rows in table.skipped_rows)
    if (empty_count := int(table.rows.max()) - table.header.last_row - len(table) - skipped_count) > 0:
        note = f"{empty_count:,} empty rows were skipped, although a blank means negative in every test."
        message = f"{note} If they are subjects, add a column of ids so that they are counted."
        context.add_doubt(FileImportError("empty_rows", message), note, "The empty rows are not subjects")
