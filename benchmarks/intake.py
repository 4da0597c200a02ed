"""The CPU time and memory of reading a file, compared with a plain parser of the same bytes."""

import argparse
import io
import json
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import openpyxl
import pandas as pd

from goldless.schemas.files.upload import read_file

TESTS = ("culture", "IHA", "IgM_ICT", "IgG_ICT", "ELISA")
_SNOMED = ("260415000", "260373001")
_WORDS = ("Not detected", "Detected")


def _simulate_results(subject_count: int) -> list[list[int]]:
    rng = np.random.default_rng(1)
    probability = np.where(rng.random((subject_count, 1)) < 0.3, 0.8, 0.1)
    return list((rng.random((subject_count, len(TESTS))) < probability).astype(int).tolist())


def write_digits(row_count: int) -> bytes:
    lines = (f"{index},{','.join(map(str, row))}\n" for index, row in enumerate(_simulate_results(row_count)))
    return f"id,{','.join(TESTS)}\n{''.join(lines)}".encode()


def write_export(row_count: int) -> bytes:
    lines = (
        f"S{index:08},Name{index} Given{index % 977},{index % 90},Site {index % 40},"
        f"{','.join(_WORDS[y] for y in row)}\r\n"
        for index, row in enumerate(_simulate_results(row_count))
    )
    return f"specimen,name,age,site,{','.join(TESTS)}\r\n{''.join(lines)}".encode()


def write_without_ids(row_count: int) -> bytes:
    """Every unused column is checked for ids, controls, results and populations."""
    lines = (
        f"{index * 7919 % 100_003},{index % 997 / 10},Pen {index % 7},{','.join(_WORDS[y] for y in row)}\n"
        for index, row in enumerate(_simulate_results(row_count))
    )
    return f"Zellzahl,Milch,Bucht,{','.join(TESTS)}\n{''.join(lines)}".encode()


def write_unlabelled_long(row_count: int) -> bytes:
    return write_long(row_count).replace(b"specimen,test,result", b"Tier-Kennung,Verfahren,Urteil", 1)


def write_long(row_count: int) -> bytes:
    results = enumerate(_simulate_results(row_count // len(TESTS)))
    lines = (f"S{index:08},{test},{_WORDS[y]}\n" for index, row in results for test, y in zip(TESTS, row, strict=True))
    return f"specimen,test,result\n{''.join(lines)}".encode()


def write_duplicated(row_count: int) -> bytes:
    header, body = write_long(row_count // 2).split(b"\n", 1)
    return header + b"\n" + body * 2


def write_workbook(row_count: int) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["specimen", *TESTS])
    for index, row in enumerate(_simulate_results(row_count)):
        sheet.append([f"S{index:08}", *(_WORDS[y] for y in row)])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def write_hl7(row_count: int) -> bytes:
    segments = []
    for index, row in enumerate(_simulate_results(row_count // len(TESTS))):
        segments += [f"MSH|^~\\&|LIS|LAB|||20240101||ORU^R01|{index}|P|2.5.1", f"PID|1||P{index}", f"OBR|1||O{index}"]
        for test, y in zip(TESTS, row, strict=True):
            segments.append(f"OBX|1|CWE|{test}^{test}^L||{_SNOMED[y]}^{_WORDS[y]}^SCT||||||F")
        segments.append(f"SPM|1|^S{index}")
    return "\r".join(segments).encode()


def write_ndjson(row_count: int) -> bytes:
    observations = (
        {
            "resourceType": "Observation",
            "id": f"{index}-{test}",
            "status": "final",
            "code": {"coding": [{"code": test}]},
            "subject": {"reference": f"Patient/{index}"},
            "specimen": {"reference": f"Specimen/{index}"},
            "valueCodeableConcept": {"coding": [{"system": "http://snomed.info/sct", "code": _SNOMED[y]}]},
        }
        for index, row in enumerate(_simulate_results(row_count // len(TESTS)))
        for test, y in zip(TESTS, row, strict=True)
    )
    return "\n".join(map(json.dumps, observations)).encode()


PARSERS: dict[str, Callable[[bytes], object]] = {
    "pandas.read_csv": lambda content: pd.read_csv(io.BytesIO(content)),
    "pandas.read_excel": lambda content: pd.read_excel(io.BytesIO(content)),
    "json.loads": lambda content: [json.loads(line) for line in content.splitlines()],
    "str.split": lambda content: [line.split("|") for line in content.decode().split("\r")],
}
# The name, the writer, the fraction of --rows, and the parser to compare with.
FILES: list[tuple[str, Callable[[int], bytes], float, str]] = [
    ("CSV, wide, 1 and 0", write_digits, 1, "pandas.read_csv"),
    ("CSV, wide, words, names and 40 sites", write_export, 1, "pandas.read_csv"),
    ("CSV, wide, no ids, unknown headings", write_without_ids, 1, "pandas.read_csv"),
    ("CSV, long, unknown headings", write_unlabelled_long, 1, "pandas.read_csv"),
    ("CSV, long", write_long, 1, "pandas.read_csv"),
    ("CSV, long, all sent twice", write_duplicated, 1, "pandas.read_csv"),
    ("CSV, wide, small", write_export, 0.0005, "pandas.read_csv"),
    ("xlsx, wide", write_workbook, 0.02, "pandas.read_excel"),
    ("HL7 v2", write_hl7, 0.1, "str.split"),
    ("FHIR NDJSON", write_ndjson, 0.1, "json.loads"),
]


def _measure_cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def _measure_file(content: bytes, parser: str, repeats: int) -> tuple[float, float, float]:
    reader_seconds = min(_measure_cpu_seconds(partial(read_file, content, None)) for _ in range(repeats))
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        reader_seconds,
        min(_measure_cpu_seconds(partial(PARSERS[parser], content)) for _ in range(repeats)),
        peak_megabytes,
    )


def _run_in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """Peak memory is that of a whole process, and is inherited by its children."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--rows", type=int, default=1_000_000, help="of the large CSV files")
    argument_parser.add_argument("--repeats", type=int, default=3, help="the fastest is reported")
    arguments = argument_parser.parse_args()
    print("| file | records | MB | CPU s | parser | its CPU s | ratio | peak MB |\n" + "| --- " * 8 + "|")
    for name, write, row_fraction, parser in FILES:
        row_count = max(int(arguments.rows * row_fraction), 100)
        content = _run_in_new_process(write, row_count)
        reader_seconds, parser_seconds, peak_megabytes = _run_in_new_process(
            _measure_file, content, parser, arguments.repeats
        )
        print(
            f"| {name} | {row_count:,} | {len(content) / 1e6:.1f} | {reader_seconds:.3f} | `{parser}` "
            f"| {parser_seconds:.3f} | {reader_seconds / parser_seconds:.1f} | {peak_megabytes:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
