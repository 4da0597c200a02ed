"""Converts a file and its layout to a job's `tests`, `data` and `ledger`."""

from typing import Any, cast

from marshmallow import Schema, ValidationError, fields

from goldless.intake.errors import FileImportError
from goldless.intake.layout import SCALE_KEYS, FileLayout
from goldless.schemas.errors import make_validation_error, nest_errors
from goldless.schemas.files.layout import LayoutSchema
from goldless.schemas.files.ledger import (
    AssaySchema,
    ColumnUseSchema,
    CovariateColumnSchema,
    GradedColumnSchema,
    LedgerSchema,
    NoteSchema,
    OpenQuestionSchema,
    PopulationColumnSchema,
    TestTallySchema,
    TestValuesSchema,
)
from goldless.schemas.job import normalize_job
from goldless.schemas.requests.data import Rows
from goldless.schemas.requests.tests import DeclaredTests

_LAYOUT_SCHEMA = LayoutSchema()


class TableSchema(Schema):
    """A valid job, unless its ledger has `questions`."""

    tests = DeclaredTests()
    data = Rows(required=True)
    dropped_subjects = fields.Integer(metadata={"description": "Subjects left out because they lack a covariate."})
    ledger = fields.Nested(LedgerSchema, required=True)


class UnknownWordSchema(Schema):
    word = fields.String()
    test = fields.String()
    column = fields.String(allow_none=True)
    rows = fields.List(fields.Integer(), metadata={"description": "The first rows that hold it."})
    count = fields.Integer()


class QuestionSchema(OpenQuestionSchema):
    """A question that stops the reading, with what was detected before it. It is never stored or logged."""

    layout = fields.Nested(
        LayoutSchema, metadata={"description": "The settings detected so far: add the answer to it."}
    )
    words = fields.List(fields.Nested(UnknownWordSchema))
    rows = fields.List(fields.Integer())
    tests = fields.Dict(fields.String(), fields.Nested(TestTallySchema))
    format = fields.String()
    shape = fields.String()
    sheets = fields.List(fields.String())
    columns = fields.List(fields.Nested(ColumnUseSchema))
    assays = fields.List(fields.Nested(AssaySchema))
    values = fields.List(fields.Nested(TestValuesSchema))
    population_columns = fields.List(fields.Nested(PopulationColumnSchema))
    covariate_columns = fields.List(fields.Nested(CovariateColumnSchema))
    graded_columns = fields.List(fields.Nested(GradedColumnSchema))
    notes = fields.List(fields.Nested(NoteSchema))


class FileValidationError(ValidationError):
    def __init__(self, error: FileImportError, layout: FileLayout) -> None:
        super().__init__({"file": [error.message]})
        self.question = error.to_question(layout)


def read_file(content: bytes, layout: dict[str, Any] | None) -> dict[str, Any]:
    """Return the response body of POST /v1/tables."""
    return _read_table(content, _load_layout(layout), None)


def attach_file(job: dict[str, Any], content: bytes, layout: dict[str, Any] | None) -> dict[str, Any]:
    """Return the job with the file's table in it. The job's own tests and covariates choose among the file's."""
    for key in ("data", "ledger", "dropped_subjects"):
        if key in job:
            raise make_validation_error(f"`{key}` comes from the file: leave it out of the job, or send no file.", key)
    job, loaded = normalize_job(job), _load_layout(layout)
    declared: dict[str, dict[str, Any]] = {}
    if "tests" in job:
        with nest_errors("tests"):
            declared = DeclaredTests().deserialize(job["tests"])
        layouts_by_name = {test["name"]: test for test in loaded.get("tests", ())}
        tests = [
            {**layouts_by_name.get(name, {"name": name}), **{key: test[key] for key in SCALE_KEYS if key in test}}
            for name, test in declared.items()
        ]
        loaded["tests"] = _load_layout({"tests": tests})["tests"]
    covariate_names = _find_covariate_names(job)
    listed = loaded.get("covariates", [])
    if unlisted := [name for name in covariate_names if name not in {covariate["name"] for covariate in listed}]:
        loaded["covariates"] = _load_layout({"covariates": [*listed, *unlisted]})["covariates"]
    if job.get("missing_covariates") == "drop":
        loaded.setdefault("missing_covariates", "drop")
    table = _read_table(content, loaded, covariate_names)
    entries = [{"name": test} if isinstance(test, str) else test for test in table["tests"]]
    entries = [entry | declared.get(entry["name"], {}) for entry in entries]
    return {**job, **table, "tests": [entry if len(entry) > 1 else entry["name"] for entry in entries]}


def _find_covariate_names(job: dict[str, Any]) -> list[str]:
    """Return the covariates that a job names. It is not yet validated, so any value may have the wrong type."""

    def get_child(parent: Any, key: str, child_type: type) -> Any:
        return parent[key] if isinstance(parent, dict) and isinstance(parent.get(key), child_type) else child_type()

    owners = [job, *get_child(job, "models", dict).values()]
    names = [get_child(effect, "covariate", str) for owner in owners for effect in get_child(owner, "effects", list)]
    names += get_child(job.get("reporting"), "by_covariate", list)
    return list(dict.fromkeys(name for name in names if name and isinstance(name, str)))


def _load_layout(layout: dict[str, Any] | None) -> FileLayout:
    with nest_errors("layout"):
        return cast(FileLayout, _LAYOUT_SCHEMA.load({} if layout is None else layout))


def _read_table(content: bytes, layout: FileLayout, job_covariates: list[str] | None) -> dict[str, Any]:
    # Imported here so that a process that receives no file does not import pandas.
    from goldless.intake.reader import read_table

    try:
        return read_table(content, layout, job_covariates)
    except FileImportError as error:
        raise FileValidationError(error, layout) from None
