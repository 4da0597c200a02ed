"""Writes the OpenAPI document, JSON Schemas and example jobs: `python -m goldless.api.export DIRECTORY`."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from goldless.api.app import build_openapi_document
from goldless.examples import describe_example, list_examples, load_example

_COMPONENTS_BY_FILE = {
    "job": "Job",
    "job-state": "JobState",
    "result": "AnalysisResult",
    "layout": "Layout",
    "problem": "Problem",
}
_COMPONENT_PREFIX = "#/components/schemas/"
_REFERENCE_PATTERN = re.compile(f'"{_COMPONENT_PREFIX}([^"]+)"')


def build_published_files() -> dict[str, str]:
    """Return the content of each file, keyed by its relative path."""
    openapi = build_openapi_document()
    components = openapi["components"]["schemas"]
    documents = {
        "openapi.json": openapi,
        **{
            f"{file}.schema.json": _build_standalone_schema(name, components)
            for file, name in _COMPONENTS_BY_FILE.items()
        },
        **{f"examples/{name}.json": load_example(name) for name in list_examples()},
    }
    files = {path: json.dumps(document, indent=2, ensure_ascii=False) + "\n" for path, document in documents.items()}
    return {**files, "examples/README.md": _format_example_index()}


def _build_standalone_schema(name: str, components: dict[str, Any]) -> Any:
    """Return a component as a JSON Schema that includes every schema that it references."""
    required_names = [name]
    for component_name in required_names:
        required_names += sorted(
            set(_REFERENCE_PATTERN.findall(json.dumps(components[component_name]))) - set(required_names)
        )
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$ref": _COMPONENT_PREFIX + name,
        "$defs": {component_name: components[component_name] for component_name in required_names},
    }
    return json.loads(json.dumps(schema).replace(_COMPONENT_PREFIX, "#/$defs/"))


def _format_example_index() -> str:
    row = "| [{0.name}.json]({0.name}.json) | {0.description} | {0.citation} |\n"
    rows = "".join(row.format(describe_example(name)) for name in list_examples())
    return (
        f"# Example jobs\n\nWritten by `make schemas`.\n\n| file | what it is | source |\n| --- | --- | --- |\n{rows}"
    )


def export_schemas(output_directory: Path) -> None:
    for path, text in build_published_files().items():
        (output_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (output_directory / path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    export_schemas(Path(sys.argv[1]))
