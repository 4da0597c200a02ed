"""Reads a file of any supported format, detected from its content, into a dataset and a ledger."""

import re
from collections.abc import Collection
from typing import Any

from goldless import limits
from goldless.intake.aggregation.counting import count_subjects
from goldless.intake.aggregation.result_coding import code_results, describe_values
from goldless.intake.aggregation.subjects import group_subjects
from goldless.intake.context import ReadContext
from goldless.intake.detection.sheets import select_sheets
from goldless.intake.detection.table_records import TableReading, extract_records, prepare_table
from goldless.intake.errors import FileImportError, make_size_error
from goldless.intake.formats.delimited import read_delimited
from goldless.intake.formats.encoding import convert_to_utf8
from goldless.intake.formats.fhir.observations import read_fhir
from goldless.intake.formats.hl7.observations import read_hl7
from goldless.intake.formats.hl7.segments import HEADER_SEGMENT, decode_messages
from goldless.intake.formats.workbooks.workbook import OLE_SIGNATURE, ZIP_SIGNATURE, open_workbook
from goldless.intake.layout import FileLayout
from goldless.intake.limits import MAX_FILE_BYTES
from goldless.intake.records import Records
from goldless.intake.summary import summarize_reading
from goldless.intake.validation.runner import check_reading

_FORMAT_HINT = "Save it as CSV, TSV, xlsx, xls or ods, or send HL7 v2 or FHIR JSON."
_UNSUPPORTED_SIGNATURES = {b"%PDF": "a PDF", b"\x1f\x8b": "compressed with gzip"}
_JSON = re.compile(r'\A\s*(?:\[\s*)?\{\s*["}]|"resourceType"\s*:')
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_MARKUP = re.compile(r"\s*<[?!\w][^,;\t\n]*>")
_PREVIEW_BYTES = 4_000
# These errors result from a wrong grouping of rows, so an open question about the grouping is asked first.
_GROUPING_ERRORS = (
    "conflicting_results",
    "two_populations",
    "two_patients",
    "patient_came_back",
    "no_population",
    "conflicting_covariate",
)
_GROUPING_SETTINGS = ("sheet", "population", "id", "id_scope", "filter", "test", "status")


def read_table(content: bytes, layout: FileLayout, job_covariates: Collection[str] | None = None) -> dict[str, Any]:
    """Return the keys of a job that a file supplies: `tests`, `data`, `ledger` and any `dropped_subjects`.

    `job_covariates` names the covariates that a job uses, and is None for a preview. Raises FileImportError if the
    file cannot be read or, for a job, if any question remains open.
    """
    context = ReadContext(layout, layout.copy(), job_covariates)
    try:
        table, counts = _read(content, context)
        if context.doubts and not context.is_preview:
            raise context.doubts[0]
    except FileImportError as error:
        raise _complete_error(error, context) from None
    except Exception as error:
        # An unexpected error is logged, and its message may quote a cell, so only its type and traceback are kept.
        raise RuntimeError(f"{type(error).__name__} in reading a file").with_traceback(error.__traceback__) from None
    ledger = {**counts, "notes": context.get_notes(), **context.ledger_entries, "layout": context.get_settled_layout()}
    ledger["summary"] = summarize_reading(ledger, context.layout)
    if context.doubts:
        ledger["questions"] = [doubt.to_question(layout) for doubt in context.doubts]
    return {**table, "ledger": ledger}


def _complete_error(error: FileImportError, context: ReadContext) -> FileImportError:
    settled_layout = context.get_settled_layout(error)
    if error.code in _GROUPING_ERRORS:
        error = next((doubt for doubt in context.doubts if doubt.setting in _GROUPING_SETTINGS), error)
    error.details |= {**context.ledger_entries, "notes": context.get_notes(), "layout": settled_layout}
    return error


def _read(content: bytes, context: ReadContext) -> tuple[dict[str, Any], dict[str, Any]]:
    records, reading = _parse_records(content, context)
    _check_test_count(records)
    context.layout["tests"] = [test.layout for test in records.tests]
    codings = code_results(records, context.layout)
    context.ledger_entries["values"] = list(map(describe_values, records.tests, codings, strict=True))
    subjects = group_subjects(records, codings, context)
    check_reading(records, reading, codings, subjects, context)
    return count_subjects(records, subjects, context)


def _parse_records(content: bytes, context: ReadContext) -> tuple[Records, TableReading | None]:
    layout, entries = context.given_layout, context.ledger_entries
    if len(content) > MAX_FILE_BYTES:
        raise make_size_error("bytes", MAX_FILE_BYTES)
    if len(content) < 4:
        raise FileImportError("no_results", "The file is empty: export it again.")
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if content.startswith(signature):
            raise FileImportError("unknown_format", f"The file is {description}. {_FORMAT_HINT}")
    if content.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)):
        workbook = open_workbook(content)
        entries |= {"format": workbook.format, "sheets": workbook.sheet_names}
        table = select_sheets(workbook, lambda name: prepare_table(workbook.load_table(name, layout), layout), context)
        return extract_records(table, context)

    text = convert_to_utf8(content)
    preview = text[:_PREVIEW_BYTES].decode(errors="ignore")
    if _MARKUP.match(preview) or len(_CONTROL_CHARACTER.findall(preview)) > len(preview) / 50:
        raise FileImportError("unknown_format", f"The file is HTML, XML or binary data. {_FORMAT_HINT}")
    if _JSON.search(preview):
        entries["format"] = "fhir"
        return read_fhir(text, context), None
    if HEADER_SEGMENT.search(preview):
        entries["format"] = "hl7"
        return read_hl7(decode_messages(content, text), context), None
    entries["format"] = "csv"
    return extract_records(prepare_table(read_delimited(text, layout), layout), context)


def _check_test_count(records: Records) -> None:
    if not records.tests:
        raise FileImportError(
            "no_results",
            "Nothing in the file holds results such as positive and negative, or 1 and 0. Name the tests in the "
            "layout's `tests`, with a `cutoff` or a `type` for numbers, or `values` for other words.",
            "tests",
        )
    if len(records.tests) > limits.MAX_TESTS:
        message = f"The file has {len(records.tests):,} tests: name at most {limits.MAX_TESTS} in `tests`."
        raise FileImportError("too_large", message, "tests")
