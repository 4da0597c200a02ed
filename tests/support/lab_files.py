"""Writers and readers of laboratory files. A subject is (population, results), with None for no result."""

import csv
import io
import json
import zipfile
from collections import Counter
from itertools import starmap
from xml.sax.saxutils import quoteattr

import openpyxl
import pytest
import xlwt
from openpyxl.utils import range_boundaries

from goldless.schemas.files.ledger import LedgerSchema
from goldless.schemas.files.upload import FileValidationError, QuestionSchema, attach_file, read_file

DETECTED, NOT_DETECTED = "260373001^Detected^SCT", "260415000^Not detected^SCT"
PATIENT_NAME = "Zzyzx-Synthetic"


def expand_lines(text):
    return text.replace(" / ", "\n")


def write_csv(rows, separator=",", line_end="\n", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode(encoding)


def write_xlsx(rows=None, merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(list(row))
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _parse_ranges(merged):
    """Return 0-based (top, bottom, left, right) for ranges such as "A2:A3"."""
    return [(top - 1, bottom - 1, left - 1, right - 1) for left, top, right, bottom in map(range_boundaries, merged)]


def write_xls(rows=None, merged=(), **sheets):
    book = xlwt.Workbook()
    for name, content in (sheets or {"Sheet1": rows}).items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        for row_index, row in enumerate(content):
            for column_index, cell in enumerate(row):
                sheet.write(row_index, column_index, cell)
        for top, bottom, left, right in _parse_ranges(merged):
            sheet.write_merge(top, bottom, left, right, content[top][left])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def write_ods(rows=None, merged=(), **sheets):
    spans = {
        (
            top,
            left,
        ): f' table:number-rows-spanned="{bottom - top + 1}" table:number-columns-spanned="{right - left + 1}"'
        for top, bottom, left, right in _parse_ranges(merged)
    }

    def format_cell(index, cell):
        if cell is None:
            return "<table:covered-table-cell/>"
        value = (
            f'"string" office:string-value={quoteattr(cell)}'
            if isinstance(cell, str)
            else f'"float" office:value="{cell}"'
        )
        if isinstance(cell, bool):
            value = f'"boolean" office:boolean-value="{str(cell).lower()}"'
        return f"<table:table-cell{spans.get(index, '')} office:value-type={value}/>"

    def format_row(row_index, row):
        cells = "".join(format_cell((row_index, index), cell) for index, cell in enumerate(row))
        return f"<table:table-row>{cells}</table:table-row>"

    return pack_ods(
        {
            name: "".join(starmap(format_row, enumerate(content)))
            for name, content in (sheets or {"Sheet1": rows}).items()
        }
    )


def pack_ods(xml_by_sheet):
    tables = "".join(
        f"<table:table table:name={quoteattr(name)}>{xml}</table:table>" for name, xml in xml_by_sheet.items()
    )
    namespaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {namespaces}>{body}</office:document-content>")
    return buffer.getvalue()


def make_wide_rows(tests, subjects, words=(0, 1)):
    spelling = {None: "", 0: words[0], 1: words[1]}
    rows = [
        [f"ZQ{n:05}", PATIENT_NAME, population, *map(spelling.get, results)]
        for n, (population, results) in enumerate(subjects)
    ]
    return [["specimen", "name", "population", *tests], *rows]


def make_long_rows(tests, subjects, words=("Not detected", "Detected")):
    rows = [
        [*row[:3], test, result]
        for row in make_wide_rows(tests, subjects, words)[1:]
        for test, result in zip(tests, row[3:], strict=True)
    ]
    return [["specimen", "name", "population", "test", "result"], *rows]


def make_count_rows(tests, subjects, words=("-", "+")):
    spelling = {None: "", 0: words[0], 1: words[1]}
    rows = [
        [population, *map(spelling.get, results), count] for (population, results), count in Counter(subjects).items()
    ]
    return [["population", *tests, "count"], *rows]


def make_segment(kind, **fields):
    """`make_segment("OBX", f3="PCR")` fills OBX-3."""
    numbered = {int(name[1:]): value for name, value in fields.items()}
    return "|".join([kind, *(numbered.get(number, "") for number in range(1, max(numbered) + 1))])


def make_obx(test, value, status="F", kind="CWE", **fields):
    return make_segment("OBX", f1="1", f2=kind, f3=test, f5=value, f11=status, **fields)


def make_message(specimen, *results, patient=None, sender="LAB", sent="20240101", collected="20240101", control=""):
    return "\r".join(
        [
            f"MSH|^~\\&|LIS|{sender}|||{sent}||ORU^R01^ORU_R01|{control}|P|2.5.1",
            f"PID|1||{patient or 'ZP' + specimen}||{PATIENT_NAME}^Test",
            make_segment("OBR", f1="1", f7=collected),
            *results,
            f"SPM|1|^{specimen}\r",
        ]
    )


def write_hl7(tests, subjects):
    spelling = {None: "455371000124106^Invalid result^SCT", 0: NOT_DETECTED, 1: DETECTED}
    return "".join(
        make_message(
            f"ZQ{n:05}", *map(make_obx, tests, map(spelling.get, results), strict=True), sender=population, control=n
        )
        for n, (population, results) in enumerate(subjects)
    ).encode()


def make_observation(specimen, test, result, status="final", **more):
    coding = {"system": "http://snomed.info/sct", "code": "10828004" if result else "260385009"}
    return {
        "resourceType": "Observation",
        "status": status,
        "code": {"coding": [{"code": test}]},
        "subject": {"reference": f"Patient/ZP{specimen}", "display": PATIENT_NAME},
        **({"specimen": {"reference": f"Specimen/{specimen}"}} if specimen else {}),
        **({} if result is None else {"valueCodeableConcept": {"coding": [coding]}}),
        **more,
    }


def make_observations(tests, subjects):
    return [
        make_observation(f"ZQ{n:05}", test, result, performer=[{"type": "Organization", "display": population}])
        for n, (population, results) in enumerate(subjects)
        for test, result in zip(tests, results, strict=True)
    ]


def write_bundle(resources):
    entries = [{"resource": resource} for resource in resources]
    return json.dumps({"resourceType": "Bundle", "type": "collection", "entry": entries}, indent=1).encode()


def write_ndjson(resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources).encode()


def _encode(content):
    return content.encode() if isinstance(content, str) else content


def read_table(content, **layout):
    """Read text or bytes, and assert the invariants of the ledger, its layout and its questions."""
    table = read_file(_encode(content), layout)
    ledger = table["ledger"]
    assert ledger["read"] == ledger["used"] + sum(ledger["left_out"].values())
    assert ledger["subjects"] == sum(row["count"] for row in table["data"])
    reread = read_file(_encode(content), json.loads(json.dumps(ledger["layout"])))
    assert (reread["tests"], reread["data"]) == (table["tests"], table["data"])
    assert get_open_codes(reread) == get_open_codes(table)
    assert bool(LedgerSchema().validate(ledger)) == bool(get_open_codes(table))
    return table


def read_job(content, **layout):
    """Like `read_table`, for a file that must raise no question."""
    table = read_table(content, **layout)
    assert "questions" not in table["ledger"], table["ledger"]["questions"][0]["message"]
    return table


def get_open_codes(table):
    return [question["code"] for question in table["ledger"].get("questions", ())]


def count_patterns(table):
    """Return the counts over all populations, by patterns such as "+-." for positive, negative, missing."""
    counts = Counter()
    for row in table["data"]:
        counts["".join({1: "+", 0: "-", None: "."}[row["results"][test]] for test in table["tests"])] += row["count"]
    return dict(counts)


def count_cells(table):
    """Return the counts by (population, results)."""
    counts = Counter()
    for row in table["data"]:
        counts[row["population"], tuple(row["results"][test] for test in table["tests"])] += row["count"]
    return counts


def get_question(content, job=None, **layout):
    """Return the question that stops POST /v1/tables or, with `job`, POST /v1/jobs."""
    with pytest.raises(FileValidationError) as error:
        read_file(_encode(content), layout) if job is None else attach_file(job, _encode(content), layout)
    assert QuestionSchema().validate(error.value.question) == {}
    return error.value.question


def answer_question(content, code, label, job=None, **layout):
    """Assert that a job gets the question `code`, and return the layout of the option that contains `label`."""
    question = get_question(content, job=job or {}, **layout)
    assert question["code"] == code, question["message"]
    (option,) = [option for option in question["options"] if label in option["label"]]
    return option["layout"]


def read_after_answer(content, code, label, **layout):
    return read_job(content, **answer_question(content, code, label, **layout))
