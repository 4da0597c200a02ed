"""Loads a job from the files named on the command line."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import click
from marshmallow import ValidationError

from goldless.schemas.errors import escape_unprintable, flatten_errors, make_validation_error
from goldless.schemas.job import Job, load_job
from goldless.schemas.json_parsing import parse_json

_FHIR_KEY = re.compile(r'"resourceType"\s*:\s*"')


class InvalidJobError(Exception):
    """Its message lists each invalid field and how to correct it."""


def read_job(input_file: BinaryIO | None, data_file: BinaryIO | None, layout_file: BinaryIO | None) -> Job:
    """`input_file` is a job or, if there is no `data_file`, possibly a file of results."""
    document, data = {}, data_file.read() if data_file else None
    if input_file:
        content = input_file.read()
        if data_file or _is_job(input_file, content):
            document = _parse_json_file(input_file, content)
        else:
            data = content
    if layout_file and data is None:
        raise click.UsageError("--layout requires a file of results.")
    layout = _parse_json_file(layout_file, layout_file.read()) if layout_file else None
    with _translate_validation_errors("The job"):
        if data is not None:
            # Reading a table needs pandas, which takes longer to import than a small job takes to run.
            from goldless.schemas.files.upload import attach_file

            if not isinstance(document, dict):
                raise make_validation_error("A job is a JSON object.")
            document = attach_file(document, data, layout)
            click.echo("\n".join(_describe_reading(document["ledger"])), err=True)
        return load_job(document)


def _get_name(file: BinaryIO) -> str:
    return escape_unprintable(str(getattr(file, "name", "The input")))


def _is_job(file: BinaryIO, content: bytes) -> bool:
    """A job is JSON, even if malformed, and the only results in JSON are FHIR's."""
    text = content.decode(json.detect_encoding(content), "replace")
    is_json = _get_name(file).lower().endswith(".json") or text.lstrip().startswith("{")
    return is_json and not _FHIR_KEY.search(text)


def _parse_json_file(file: BinaryIO, content: bytes) -> Any:
    with _translate_validation_errors(_get_name(file)):
        return parse_json(content)


@contextmanager
def _translate_validation_errors(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        lines = [
            f"  {''.join(f'/{step}' for step in path)}: {message}" if path else f"  {message}"
            for path, message in flatten_errors(error.messages)
        ]
        raise InvalidJobError("\n".join([f"{subject} was refused:", *lines, *_format_options(error)])) from None


def _describe_reading(ledger: Mapping[str, Any]) -> Iterator[str]:
    """Yield what was used and what was left out, so that the caller can check the reading."""
    left_out = "".join(f"; {count:,} left out as {reason}" for reason, count in ledger["left_out"].items() if count)
    yield f"Read {ledger['read']:,} records; used {ledger['used']:,}{left_out}."
    for test, counts in ledger["tests"].items():
        kinds = ("graded", "missing") if "graded" in counts else ("positive", "negative", "missing")
        items = [f"{counts[kind]:,} {kind}" for kind in kinds]
        if counts.get("equivocal"):
            items.append(f"{counts['equivocal']:,} equivocal (counted as {counts['equivocal_as']})")
        yield f"  test {test}: {', '.join(items)}"
    for column in ledger.get("columns", ()):
        if column["use"] != "results":
            use = "left out" if column["use"] == "left" else f"taken as {column['use']}"
            name = escape_unprintable(column.get("heading") or str(column["position"]))
            yield f"  column {name}: {use}. {column['why']}"
    for assay in ledger.get("assays", ()):
        if assay["use"] == "left":
            yield f"  assay {escape_unprintable(assay['name'])}: left out. {assay['why']}"
    for note in ledger.get("notes", ()):
        yield f"  note: {note['message']}"


def _format_options(error: ValidationError) -> Iterator[str]:
    """Yield the answers to a question about a file, each with the contents of its --layout file."""
    for option in getattr(error, "question", {}).get("options", ()):
        yield f"    {escape_unprintable(option['label'])}: --layout with {json.dumps(option['layout'])}"
