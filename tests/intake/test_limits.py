"""Files that are too large, or of another kind."""

import gzip
import io
import struct
import zipfile

import openpyxl
import pytest

from goldless.intake import limits
from tests.support.lab_files import count_patterns, get_question, pack_ods, read_table, write_csv, write_xlsx


def make_padded_workbook(size):
    buffer = io.BytesIO(write_xlsx([["PCR"], [1]]))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/padding.xml", bytes(size))
    return buffer.getvalue()


def set_declared_size(content, size):
    """Rewrite the unpacked size that the archive's directory gives for its last part."""
    entry = content.rindex(b"PK\x01\x02")
    return content[: entry + 24] + struct.pack("<I", size) + content[entry + 28 :]


def test_a_workbook_that_unpacks_to_gigabytes_is_rejected_unopened():
    assert get_question(set_declared_size(make_padded_workbook(10), 3 * 2**30))["code"] == "too_large"


@pytest.mark.parametrize("value", ['office:value-type="float" office:value="1"', ""])
def test_repeated_ods_cells_count_only_if_they_have_a_value(value):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = [f"<table:table-row>{cell.format(text)}</table:table-row>" for text in ("PCR", "pos")]
    repeated = f'<table:table-cell table:number-columns-repeated="1000" {value}/>'
    content = pack_ods(
        {"A": f'{"".join(rows)}<table:table-row table:number-rows-repeated="1000000">{repeated}</table:table-row>'}
    )
    if value:
        assert get_question(content)["code"] == "too_large"
    else:
        assert count_patterns(read_table(content)) == {"+": 1}


def test_a_workbook_that_understates_its_size_is_rejected():
    assert get_question(set_declared_size(make_padded_workbook(2**20), 10))["code"] == "malformed"


@pytest.mark.parametrize("filled", [True, False])
def test_a_distant_cell_counts_only_if_it_has_a_value(filled):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "PCR", 1
    book.active["XFD1048576"].number_format = "0.00"
    book.active["XFD1048576"] = 1 if filled else None
    book.save(buffer := io.BytesIO())
    if filled:
        assert get_question(buffer.getvalue())["code"] == "too_large"
    else:
        assert count_patterns(read_table(buffer.getvalue())) == {"+": 1}


@pytest.mark.parametrize("last_row", [3, 1_000_000])
def test_cells_with_no_address_are_counted_too(last_row):
    cells = "<c><v>1</v></c>" * 20
    rows = f'<row><c t="str"><v>PCR</v></c></row><row r="{last_row}">{cells}</row>'
    original, buffer = zipfile.ZipFile(io.BytesIO(write_xlsx([]))), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in original.namelist():
            sheet = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
            archive.writestr(name, sheet if name.endswith("sheet1.xml") else original.read(name))
    if last_row > 3:
        assert get_question(buffer.getvalue())["code"] == "too_large"
    else:
        assert count_patterns(read_table(buffer.getvalue(), header_row=1)) == {"+": 1}


@pytest.mark.parametrize(
    "write",
    [
        lambda: bytes(limits.MAX_FILE_BYTES + 1),
        lambda: b"PCR\n" + b"1\n" * (limits.MAX_RECORDS + 1_000),
        lambda: write_csv([[f"T{index}" for index in range(limits.MAX_COLUMNS + 1)], [1]]),
        lambda: write_csv([[f"T{index}" for index in range(100)]]) + b"1\n" * (limits.MAX_TEXT_CELLS // 100 + 1),
        lambda: write_csv([[f"T{index}" for index in range(65)], [1] * 65]),
    ],
)
def test_text_past_a_limit_is_rejected(write):
    assert get_question(write())["code"] == "too_large"


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.7", gzip.compress(b"PCR\n1"), b"<html><table>", bytes(range(256))],
)
def test_other_formats_are_named_as_such(content):
    assert get_question(content)["code"] == "unknown_format"
